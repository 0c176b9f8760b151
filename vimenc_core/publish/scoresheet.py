"""The scorecard and the index of figures, laid out for their pages."""

from collections.abc import Sequence

import pandas as pd

from vimenc_core.analysis.published import APPENDIX, ITEMS, item_name, item_title
from vimenc_core.analysis.scorecard import NOT_TESTED
from vimenc_core.publish.markup import PAGES, Link, slug
from vimenc_core.runs.run import Run
from vimenc_core.runs.selection import PROTOCOLS


def with_links(card: pd.DataFrame) -> pd.DataFrame:
    """Turn each row's chapter into a link to that subject's page."""
    rows = zip(card["claim"], card["subject"], card["chapter"], strict=True)
    return card.assign(chapter=[_link(*row) for row in rows])


def for_page(card: pd.DataFrame, paper: str) -> tuple[pd.DataFrame, str, str]:
    """One paper's rows, narrow enough to read, with a name and a caption. Reasons become numbered notes."""
    rows = card[card["paper"] == paper]
    notes = {reason: i + 1 for i, reason in enumerate(rows["reason"][rows["reason"] != ""].unique())}

    def verdict(row: pd.Series) -> str:
        verdicts = dict.fromkeys(row[f"verdict {protocol}"] for protocol in PROTOCOLS)
        if row["reason"]:
            return f"{NOT_TESTED} ({notes[row['reason']]})"
        return (
            next(iter(verdicts)) if len(verdicts) == 1 else "; ".join(f"{p}: {row[f'verdict {p}']}" for p in PROTOCOLS)
        )

    table = rows[["chapter", "published", *PROTOCOLS, "tolerance"]].rename(columns={"chapter": "claim"})
    caption = f"Our values are for {rows['subject'].iloc[0]}. "
    caption += " ".join(f"({number}) This run has {reason}." for reason, number in notes.items())
    return table.assign(verdict=rows.apply(verdict, axis=1)), f"claims-{paper.split()[0].lower()}", caption


def figure_index(runs: Sequence[Run]) -> pd.DataFrame:
    """Each of the papers' items, with a link for each subject."""
    rows = []
    for name, (shows, chapter) in ITEMS.items():
        row: dict[str, object] = {"in the paper": item_title(name), "shows": shows}
        if name in APPENDIX:
            row["in the paper"] = f"{item_title(name)} and {item_title(APPENDIX[name]).split()[-1]}"
        for run in runs:
            subject = run.data.subject
            drawn = name.startswith("zhang") or run.plan.targets
            text = item_title(item_name(name, subject)) if drawn else "not drawn, see why"
            row[f"ours, {subject}"] = _link(text, subject, chapter)
        rows.append(row)
    return pd.DataFrame(rows)


def _link(text: str, subject: str, chapter: str) -> Link:
    return Link(text, f"/{PAGES}/{slug(subject)}/{chapter}")
