"""What a notebook shows: prose with numbers from the run, figures and tables.

Everything goes into the notebook's own outputs, files for download included, so running one writes
nothing but `out.ipynb` and the store.
"""

import ast
import base64
import io
import textwrap
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from vimenc_core.analysis.published import item_name, item_title
from vimenc_core.data.sources import Source
from vimenc_core.errors import check_choice
from vimenc_core.figures.style import use_style
from vimenc_core.publish.markup import escape, fill, flatten, markdown_table, to_csv
from vimenc_core.runs.run import Run
from vimenc_core.runs.selection import HELD_OUT
from vimenc_core.runs.settings import Settings


def open_page(namespace: Mapping[str, Any], all_subjects: bool = False) -> "Page":
    """Start a page from the notebook's parameters, and say what it is made with."""
    _check_parameters(namespace)
    options = {f.name: namespace[f.name] for f in fields(Settings) if namespace.get(f.name) is not None}
    subjects = namespace["subject"] if isinstance(namespace["subject"], list) else [namespace["subject"]]
    if all_subjects and subjects == [None]:
        subjects = Source(options["data"]).subjects
    use_style()
    page = Page([Run(subject=subject, **options) for subject in subjects])
    page.banner("both" if all_subjects else None)
    return page


def _check_parameters(namespace: Mapping[str, Any]) -> None:
    """papermill only warns about a parameter that the notebook does not declare, and runs the defaults."""
    declared: list[str] = []
    for cell in namespace.get("In", []):
        injected = cell.startswith("# Parameters\n")
        if injected or cell.startswith("subject ="):
            statements = [node for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
            for name in (ast.unparse(node.targets[0]) for node in statements):
                if injected:
                    check_choice("parameter", name, declared)
                else:
                    declared.append(name)


class Page:
    """`run` is the page's subject; the pages about the whole book use all of `runs`."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs, self.run = runs, runs[0]

    def made_with(self, protocol: str | None = None) -> str:
        """The data, profile, backbone and protocol, in one line."""
        run, subjects = self.run, ", ".join(run.data.subject for run in self.runs)
        return (
            f"Data: {run.data.label}, subject {subjects}. Profile: {run.settings.profile}. "
            f"Backbone: {run.backbone['name']} ({run.backbone['weights']}). "
            f"Protocol: {protocol or run.settings.protocol}."
        )

    def banner(self, protocol: str | None) -> None:
        """Put `made_with` on the page, and warn where the numbers could be taken for a reproduction."""
        run = self.run
        faithful = run.data.kind == "vim-1" and run.settings.profile == "paper"
        faithful = faithful and run.backbone["name"] == "alexnet" and run.backbone["published"]
        text = escape(self.made_with(protocol))
        if not faithful:
            text += " The papers used vim-1, AlexNet and full-size models, so **this page is no reproduction**."
        if run.settings.protocol != HELD_OUT:
            text += " **Layers and epochs were chosen on the test images**, which inflates accuracy."
        self._show({"text/markdown": text}, kind="banner", warning=not faithful or run.settings.protocol != HELD_OUT)

    def say(self, template: str, **values: Any) -> None:
        """A paragraph with values filled in, as `markup.fill` does it. The site hides the cell's code."""
        self._show({"text/markdown": fill(template, **values)}, kind="prose")

    def require(self, condition: object, reason: str, **values: Any) -> None:
        """End the chapter here, with a reason, unless the data supports it. Must be last in its cell."""
        if not condition:
            self._show({"text/markdown": fill(reason, **values)}, kind="unsupported")
            get_ipython().input_transformers_cleanup.append(_unless_restarting)

    def figure(self, figure: Figure, name: str, caption: str, protocol: str | None = None) -> None:
        """Show a figure with its provenance written on it. The caption's first sentence is its alt text."""
        name = item_name(name, self.run.data.subject)
        footer = textwrap.fill(self.made_with(protocol), int(19 * figure.get_figwidth()))
        figure.supxlabel(footer, size=6.5, color="0.4", x=0.01, ha="left")
        files = {}
        for suffix in ("png", "pdf"):
            figure.savefig(buffer := io.BytesIO(), format=suffix, dpi=120)
            figure.set_layout_engine("none")  # Laying out takes as long as drawing, and once is enough.
            files[f"{name}.{suffix}"] = buffer.getvalue()
        image = base64.b64encode(files.pop(f"{name}.png")).decode()
        self._show({"image/png": image}, files, kind="figure", **_captioned(name, caption))

    def table(
        self,
        table: pd.DataFrame,
        name: str,
        caption: str,
        digits: int | Mapping[str, int] = 3,
        protocol: str | None = None,
    ) -> None:
        """Show a table, with a CSV file to download."""
        files = {f"{name}.csv": to_csv(flatten(table).assign(**{"made with": self.made_with(protocol)}))}
        self._show({"text/markdown": markdown_table(table, digits)}, files, kind="table", **_captioned(name, caption))

    def download(self, content: bytes, filename: str, text: str) -> None:
        """Offer a file."""
        self._show(
            {"text/plain": f"{text}: {filename}"}, {filename: content}, kind="download", caption=escape(f"{text}:")
        )

    def _show(self, data: dict[str, str], files: Mapping[str, bytes] | None = None, **about: Any) -> None:
        encoded = {name: base64.b64encode(content).decode() for name, content in (files or {}).items()}
        display(data, raw=True, metadata={"vimenc": {**about, "files": encoded}})


def _captioned(name: str, caption: str) -> dict[str, str]:
    title = f"**{item_title(name)}.** " if item_title(name) else ""
    return {"name": name, "caption": title + escape(caption), "alt": caption.split(". ")[0]}


def _unless_restarting(lines: list[str]) -> list[str]:
    """Blank each later cell, until a reader in Jupyter runs the parameters again."""
    if lines and lines[0].startswith("subject ="):
        get_ipython().input_transformers_cleanup.remove(_unless_restarting)
        return lines
    return []
