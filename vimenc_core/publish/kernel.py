"""Running notebooks through papermill, one after another in a kernel that stays alive.

Starting Python and importing torch take longer than most chapters do.
"""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import jupytext
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, NotebookExecutionManager, papermill_engines

from vimenc_core.errors import InputError

# A reset collects garbage. Freezing what survives, most of it torch's, saves searching it again after each notebook.
_FORGET = "get_ipython().reset(); __import__('gc').freeze()"
# Imports and plots make many small objects and few cycles, and Python by default looks for cycles every 700 objects.
_AT_START = "__import__('gc').set_threshold(100_000)"


class _InGivenKernel(Engine):
    @classmethod
    def execute_managed_notebook(
        cls, nb_man: NotebookExecutionManager, kernel_name: str, manager: KernelManager, **_: Any
    ) -> None:
        client = PapermillNotebookClient(nb_man, km=manager, timeout=None)
        try:
            client.execute()
        finally:
            if client.kc is not None:
                client.kc.stop_channels()


papermill_engines.register("vimenc", _InGivenKernel)
logging.getLogger("papermill").setLevel(logging.ERROR)  # It warns of each option that a notebook does not list.


class Kernel:
    """A kernel of this very Python, limited to `n_threads`. Each notebook starts with an empty namespace."""

    def __init__(self, n_threads: int = 1) -> None:
        self._manager = KernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # With none to find, Jupyter uses this Python.
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        self._manager.start_kernel(
            extra_arguments=[
                "--HistoryManager.enabled=False",
                "--log-level=CRITICAL",
                f"--IPKernelApp.exec_lines={_AT_START}",
            ],
            env={"OMP_NUM_THREADS": str(n_threads), **os.environ},
        )

    def close(self) -> None:
        """Stop at once. Asked politely, ipykernel often hangs for three seconds."""
        self._manager.shutdown_kernel(now=True)

    def execute(self, source: Path, parameters: dict[str, Any]) -> tuple[NotebookNode, str]:
        """Run a notebook. Returns it with "" if every cell ran, or with the reason why the data stopped it."""
        where = f"The notebook {source.name} ({parameters['subject']})"
        with tempfile.TemporaryDirectory() as scratch:
            executed = str(Path(scratch) / "out.ipynb")
            try:
                options = {"progress_bar": False, "request_save_on_cell_execute": False, "manager": self._manager}
                notebook = papermill.execute_notebook(_read(source), executed, parameters, "vimenc", **options)
            except papermill.PapermillExecutionError as error:
                if error.ename != "Unsupported":
                    raise InputError(
                        f"{where} failed in cell {error.exec_count}: {error.ename}: {error.evalue}"
                    ) from error
                notebook, reason = _before_error(papermill.iorw.load_notebook_node(executed)), error.evalue
            except RuntimeError as error:
                raise InputError(f"{where} lost its kernel, perhaps for lack of memory: {error}") from error
            else:
                reason = ""
        for cell in notebook.cells:
            # papermill counts `sys.exit()`, and a last cell whose kernel died, as success.
            if cell.cell_type == "code" and cell.source.strip():
                finished = "shell.execute_reply" in cell.metadata.get("execution", {})
                if not finished or any(output.output_type == "error" for output in cell.outputs):
                    raise InputError(f"{where} stopped early, in the cell that begins {cell.source[:60]!r}.")
        self._forget()
        return notebook, reason

    def _forget(self) -> None:
        client = self._manager.blocking_client()
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        client.execute(_FORGET, silent=True, reply=True, timeout=60)
        client.stop_channels()


def _read(source: Path) -> NotebookNode:
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata.setdefault("kernelspec", {"name": "vimenc", "display_name": "vimenc", "language": "python"})
    return notebook


def _before_error(notebook: NotebookNode) -> NotebookNode:
    """The cells that ran, without the notices that papermill adds."""
    cells = [cell for cell in notebook.cells if "papermill-error-cell-tag" not in cell.metadata.get("tags", [])]
    failed = [any(output.output_type == "error" for output in cell.get("outputs", [])) for cell in cells]
    notebook.cells = cells[: failed.index(True)]
    return notebook
