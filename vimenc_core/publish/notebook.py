"""Turning an executed notebook into a page of the site, and into a notebook that readers can download and rerun."""

import base64
import re
from copy import deepcopy
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from vimenc_core.data.sources import NAMED_SOURCES
from vimenc_core.features.weights import split_backbone
from vimenc_core.files import replacing
from vimenc_core.publish.markup import escape, label, slug, with_unit

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_PHONE_INCHES = 7  # A wider figure's labels could not be read if it were shrunk to a phone's screen.


def title_of(notebook: NotebookNode) -> str:
    """The heading that a notebook begins with."""
    return notebook.cells[0].source.partition("\n")[0].lstrip("# ")


def has_content(notebook: NotebookNode) -> bool:
    """Whether any cell showed more than the banner."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return any(_about(output).get("kind") != "banner" for output in outputs if output.get("name") != "stderr")


def publish(
    notebook: NotebookNode, page: Path, files: Path, subject: str | None, stopped: str, own_words: bool
) -> None:
    """Write `page`, and its figures and downloads into the folder `files`.

    `stopped` says why the chapter ends early, if it does. With `own_words`, the prose takes the data's word for
    a voxel; the papers' chapters keep the papers' word.
    """
    _tidy(notebook)
    if stopped:
        notebook.cells.append(
            new_markdown_cell(f"**This data cannot support the rest of the chapter.** {escape(stopped)}")
        )
    files.mkdir(parents=True)
    download = f"{slug(subject)}-{page.name}" if subject else page.name
    nbformat.write(_for_download(notebook), files / download)

    folder, unit, title = files.relative_to(page.parent).as_posix(), "voxel", None
    for cell in notebook.cells:
        if "parameters" in cell.metadata.tags:
            cell.metadata.tags.append("remove-cell")
        for about in map(_about, cell.get("outputs", [])):
            unit, title = about.get("unit", unit), about.get("title", title)
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if _about(output).get("kind") not in ("caption", "title")]
        for output in filter(_about, cell.get("outputs", [])):
            output.update(data={"text/markdown": _as_myst(output, files, folder, subject, download)}, metadata={})
    for cell in notebook.cells:
        if own_words and cell.cell_type == "markdown":
            cell.source = with_unit(cell.source, unit)
    # The theme puts titles into HTML unescaped, so a user's names stand there without HTML's special characters.
    heading = title_of(notebook) if title is None else escape(re.sub(r"[<>&\"']", "", title))
    heading += f" ({slug(subject)})" if subject else ""
    notebook.cells[0].source = f"# {heading}\n" + notebook.cells[0].source.partition("\n")[2]
    with replacing(page) as scratch:
        nbformat.write(notebook, scratch)


def _about(output: NotebookNode) -> dict[str, Any]:
    return output.get("metadata", {}).get("vimenc", {})


def _tidy(notebook: NotebookNode) -> None:
    """Leave one cell of parameters, and no trace of the machine that ran the notebook."""
    parameters = _without_paths(dict(notebook.metadata.papermill.parameters))
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    for cell in notebook.cells:
        cell.metadata = nbformat.from_dict({"tags": list(cell.metadata.get("tags", []))})
        if "parameters" in cell.metadata.tags:
            given = re.compile(rf"^({'|'.join(parameters)}) *=.*\n?", re.MULTILINE)
            lines = [f"{name} = {value!r}" for name, value in parameters.items()]
            cell.source = "\n".join([*lines, given.sub("", cell.source)]).strip()
        if cell.cell_type == "code":  # Warnings name local files.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    notebook.metadata = nbformat.from_dict({"kernelspec": _KERNEL, "language_info": notebook.metadata.language_info})


def _without_paths(parameters: dict[str, Any]) -> dict[str, Any]:
    """The names of files, but not where they lie."""
    if parameters["data"] not in NAMED_SOURCES:
        parameters["data"] = Path(parameters["data"]).name
    architecture, weights = split_backbone(parameters["backbone"])
    return parameters | {"backbone": f"{architecture}:{weights.name}" if weights else architecture, "device": None}


def _for_download(notebook: NotebookNode) -> NotebookNode:
    """Ordinary outputs, and Markdown that Jupyter can show."""

    def plain(text: str) -> str:
        text = re.sub(r"\{cite:p\}(`[^`]*`)", r"({cite:t}\1)", text)
        text = re.sub(r"\{cite:t\}`([^`]*)`", lambda m: re.sub(r"(\d{4}),?", r" \1; ", m[1]).title().rstrip("; "), text)
        return re.sub(r"\{(?:doc|bdg-\w+)\}`([^`<]*?) ?(<[^`]*>)?`", r"\1", text)

    notebook = deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = plain(cell.source)
        for output in filter(_about, cell.get("outputs", [])):
            output.metadata = nbformat.from_dict({})
            if "text/markdown" in output.data:
                output.data["text/markdown"] = plain(output.data["text/markdown"])
    return notebook


def _as_myst(output: NotebookNode, files: Path, folder: str, subject: str | None, notebook: str) -> str:
    about, text = _about(output), output.data.get("text/markdown", "")
    contents = dict(about["files"])
    if about["kind"] == "figure":
        contents = {f"{about['name']}.png": output.data["image/png"], **contents}
    links = []
    for name, content in contents.items():
        saved = f"{slug(subject)}-{name}" if subject else name  # Two subjects' downloads must not share a name.
        (files / saved).write_bytes(base64.b64decode(content))
        links.append(f"{{download}}`{name.partition('.')[2].upper()} <{folder}/{saved}>`")
    caption, named = " ".join([about.get("caption", ""), *links]), {"name": label(subject, about.get("name", ""))}
    match about["kind"]:
        case "banner":
            text += f" {{download}}`Download this notebook <{folder}/{notebook}>`"
            return _directive("container", "made-with caution" if about["warning"] else "made-with", text, {})
        case "figure":
            picture = f"{folder}/{f'{slug(subject)}-' if subject else ''}{about['name']}.png"
            options = {"alt": re.sub(r"[^\w ,.()+-]", "", about["alt"]), "width": f"{about['inches'] * 90:.0f}px"}
            options |= {"figclass": "wide"} if about["inches"] > _PHONE_INCHES else {}
            return _directive("figure", picture, caption, named | options)
        case "table" if about["folded"]:
            return _directive("dropdown", about["caption"], f"{text}\n\n{' '.join(links)}", named)
        case "table":  # A caption inside the table would scroll off a phone's screen with it.
            return _directive("container", "book-table", f"{caption}\n\n{text}", named)
        case "claim":
            return _directive("admonition", about["caption"], text, named | {"class": "claim"})
        case "download":
            return caption
    return text


def _directive(kind: str, argument: str, body: str, options: dict[str, str]) -> str:
    lines = [f"~~~{{{kind}}} {argument}", *(f":{name}: {value}" for name, value in options.items())]
    return "\n".join([*lines, "", body, "~~~"])
