"""Lets `papermill` read jupytext's `.py` notebooks. papermill imports this through an entry point."""

import os
import warnings
from pathlib import Path

from papermill.iorw import LocalHandler, papermill_io


class JupytextHandler(LocalHandler):
    """Converts `.py` files, and leaves all other paths to papermill."""

    def read(self, path: str) -> str:
        text = super().read(path)
        if not path.endswith(".py"):
            return text
        import jupytext

        _prefer_this_python()
        notebook = jupytext.reads(text, "py:percent")
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook.metadata.setdefault("kernelspec", kernel)
        return jupytext.writes(notebook, "ipynb")


def _prefer_this_python() -> None:
    """Put first a `python3` kernel whose bare `python` Jupyter resolves to the launcher's own interpreter.

    Otherwise another environment's kernel of that name can run the notebook, without a word.
    """
    ours, others = str(Path(__file__).parent), os.environ.get("JUPYTER_PATH", "")
    if not others.startswith(ours):
        os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [ours, others]))


warnings.filterwarnings("ignore", r"The specified file \(.*\.py\) does not end in")
handler = JupytextHandler()
# papermill matches handlers by prefix, and falls back on the first that was registered as "local": its own.
papermill_io._handlers = [(scheme, handler if scheme == "local" else old) for scheme, old in papermill_io._handlers]
