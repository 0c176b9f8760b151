"""What a notebook shows: prose with numbers from the run, figures, tables and claims.

Everything goes into the notebook's own outputs, files for download included, so running one writes
nothing but `out.ipynb` and the store.
"""

import base64
import io
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib.text import Text

from vimenc_core.claims.evidence import Evidence
from vimenc_core.claims.published import item_name, item_title
from vimenc_core.claims.scorecard import Scorecard
from vimenc_core.data.sources import Source
from vimenc_core.errors import InputError
from vimenc_core.figures.style import use_style
from vimenc_core.publish import verdicts
from vimenc_core.publish.markup import escape, fill, flatten, markdown_table, to_csv, with_unit
from vimenc_core.runs.run import Run, run_wide_parameters
from vimenc_core.runs.selection import HELD_OUT
from vimenc_core.runs.settings import OPTIONS

_PLAIN = str | int | float | list | tuple | dict | None


class Unsupported(InputError):
    """The data cannot support the rest of a chapter."""


def open_page(namespace: Mapping[str, Any], all_subjects: bool = False) -> Page:
    """Start a page from the notebook's parameters, and say what it is made with.

    Every plain value that is defined by now is a parameter: an option of `Run`, or a parameter of the models. Any
    other is an error, so that a misspelt one is never ignored.
    """
    options = {name: namespace[name] for name in OPTIONS if namespace.get(name) is not None}
    # Names in capitals are imported constants, or IPython's own. `left_out` is for the pages about the whole book.
    names = [name for name in namespace if name[0].islower() and name not in (*OPTIONS, "subject", "left_out")]
    others: dict[str, Any] = {name: namespace[name] for name in names if isinstance(namespace[name], _PLAIN)}
    if "page" in namespace:  # The notebook is being run again, and the namespace holds its later variables too.
        others = {name: value for name, value in others.items() if name in run_wide_parameters()}
    subjects = namespace["subject"] if isinstance(namespace["subject"], list) else [namespace["subject"]]
    if all_subjects and subjects == [None]:
        subjects = Source(options["data"]).subjects
    use_style()
    page = Page([Run(subject=subject, **options, **others) for subject in subjects])
    page.banner()
    return page


class Page:
    """`run` is the page's subject; the pages about the whole book use all of `runs`."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs, self.run = runs, runs[0]
        self.unit = self.run.settings.unit or ("vertex" if self.run.data.surface else "voxel")

    @cached_property
    def scorecard(self) -> Scorecard:
        """The judge of the papers' claims."""
        return Scorecard(self.runs)

    def evidence(self, protocol: str | None = None) -> Evidence:
        """This subject's results for every seed, as the claims are judged on them."""
        return replace(self.scorecard.evidence[self.run], protocol=protocol or self.run.settings.protocol)

    def made_with(self, protocol: str | None = None) -> str:
        """The data, profile, backbone and protocol, in one line."""
        run, subjects = self.run, ", ".join(run.data.subject for run in self.runs)
        changes = "".join(f" {name}: {value}." for name, value in run.changes.items())
        return (
            f"Data: {run.data.label}, subject{'s' if len(self.runs) > 1 else ''} {subjects}. "
            f"Profile: {run.settings.profile_name}. "
            f"Backbone: {run.backbone['name']} ({run.backbone['weights']}). "
            f"Protocol: {protocol or run.settings.protocol}.{changes}"
        )

    def banner(self) -> None:
        """Put `made_with` on the page, and warn where the numbers could be taken for a reproduction."""
        warnings = []
        if self.run.departures() and self.run.data.kind != "study":
            warnings.append("The papers used vim-1, AlexNet and full-size models, so **this page is no reproduction**.")
        if self.run.settings.protocol != HELD_OUT:
            warnings.append("**Layers and epochs were chosen on the test images**, which can inflate accuracy.")
        text = " ".join([escape(self.made_with()), *warnings])
        self._show({"text/markdown": text}, kind="banner", warning=bool(warnings), unit=self.unit)

    def entitle(self, title: str) -> None:
        """Give the page a title that depends on the run."""
        self._show({"text/markdown": f"**{escape(title)}**"}, kind="title", title=title)

    def say(self, template: str, **values: Any) -> None:
        """A paragraph with values filled in, as `markup.fill` does it."""
        self._show({"text/markdown": fill(with_unit(template, self.unit), **values)}, kind="prose")

    def require(self, condition: object, reason: str) -> None:
        """Stop here unless the data supports the rest. The site leaves out a chapter that stops before it starts."""
        if not condition:
            raise Unsupported(with_unit(reason, self.unit))

    def figure(self, figure: Figure, name: str, caption: str, protocol: str | None = None) -> None:
        """Show a figure with its provenance written on it. The caption's first sentence is its alt text."""
        name = self._name(name)
        for text in figure.findobj(Text) if self.unit != "voxel" else ():
            text.set_text(with_unit(text.get_text(), self.unit))
        footer = textwrap.fill(self.made_with(protocol), int(20.5 * figure.get_figwidth()))
        figure.supxlabel(footer, size=6.5, color="0.4", x=0.01, ha="left")
        files = {}
        for suffix in ("png", "pdf"):
            figure.savefig(buffer := io.BytesIO(), format=suffix, dpi=130)
            figure.set_layout_engine("none")  # Laying out takes as long as drawing, and once is enough.
            files[f"{name}.{suffix}"] = buffer.getvalue()
        about = self._captioned(name, caption)
        image = {"image/png": base64.b64encode(files.pop(f"{name}.png")).decode(), "text/plain": about["alt"]}
        self._show(image, files, kind="figure", inches=figure.get_figwidth(), **about)
        self._show({"text/markdown": about["caption"]}, kind="caption")

    def table(
        self,
        table: pd.DataFrame,
        name: str,
        caption: str,
        digits: int | Mapping[str, int] = 3,
        protocol: str | None = None,
        folded: bool = False,
    ) -> None:
        """Show a table, with a CSV file to download. On the site, a `folded` one opens on a click."""
        table, about = flatten(table), self._captioned(name, caption)
        table = table.rename(columns=lambda column: with_unit(column, self.unit) if isinstance(column, str) else column)
        files = {f"{name}.csv": to_csv(table.assign(**{"made with": self.made_with(protocol)}))}
        self._show({"text/markdown": about["caption"]}, kind="caption")
        self._show({"text/markdown": markdown_table(table, digits)}, files, kind="table", folded=folded, **about)

    def claim(self, id: str) -> None:
        """A conclusion's verdict and finding for this subject, with their evidence, as on the scorecard."""
        judgement = self.scorecard.judge(id, only=self.run)
        text, title = verdicts.answers(judgement, self.unit), verdicts.heading(judgement)
        self._show({"text/markdown": f"**{title}**"}, kind="caption")
        self._show({"text/markdown": text}, kind="claim", name=id, caption=title)
        for name, (table, caption, protocol) in verdicts.evidence_tables(judgement).items():
            self.table(table, f"{id}-{name}", caption, 4, protocol, folded=True)

    def numbers(self, chapter: str) -> None:
        """The published numbers that belong to a chapter, beside this subject's."""
        judgements = [self.scorecard.judge(id, only=self.run) for id in verdicts.numbers_of(chapter)]
        if measured := [judgement for judgement in judgements if any(judgement.verdict.pieces.values())]:
            self.table(
                verdicts.numbers_table(measured), f"numbers-{chapter}", verdicts.NUMBERS, protocol="test-selected"
            )

    def download(self, content: bytes, filename: str, text: str) -> None:
        """Offer a file on the site."""
        self._show(
            {"text/plain": f"{text}: {filename}"}, {filename: content}, kind="download", caption=escape(f"{text}:")
        )

    def _name(self, name: str) -> str:
        return name if self.run.data.kind == "study" else item_name(name, self.run.data.subject)

    def _captioned(self, name: str, caption: str) -> dict[str, str]:
        caption = with_unit(caption, self.unit)
        title = f"**{item_title(name)}.** " if item_title(name) else ""
        return {"name": name, "caption": title + escape(caption), "alt": caption.split(". ")[0]}

    def _show(self, data: dict[str, str], files: Mapping[str, bytes] | None = None, **about: Any) -> None:
        encoded = {name: base64.b64encode(content).decode() for name, content in (files or {}).items()}
        display(data, raw=True, metadata={"vimenc": {**about, "files": encoded}})
