# %% [markdown]
# # Provenance
#
# What made this site. A fit is stored under a hash of its data, parameters, weights, seed and code, so each
# of these results was computed by the code that drew it, though perhaps on another machine.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
device = None
hierarchy = None
seeds = 1

# %%
import platform
from importlib.metadata import version

import pandas as pd

from vimenc_core.analysis.records import fit_records
from vimenc_core.publish.page import open_page

page = open_page(globals(), all_subjects=True)

# %% [markdown]
# ## Data

# %%
checksums = [
    {"subject": run.data.subject, "of": name, "checksum": value}
    for run in page.runs
    for name, value in {**run.data.checksums, "the arrays as read": run.data.digest}.items()
]
page.table(
    pd.DataFrame(checksums),
    "checksums",
    "Checksums of the files, and of what was read from them.",
)

# %% [markdown]
# ## Software and devices

# %%
fits = fit_records(page.runs)
setups = (
    fits.drop(columns=["subject", "fit", "model", "seed", "seconds"])
    .value_counts()
    .rename("fits")
)
page.table(setups.to_frame(), "fitted-with", "What the fits ran on.")

# %%
page.say(
    "The pages were drawn with Python {python}, {packages}.",
    python=platform.python_version(),
    packages=[
        f"{name} {version(name)}"
        for name in ("vimenc", "jupyter-book", "papermill", "matplotlib")
    ],
)

# %% [markdown]
# ## Seeds and time
#
# A fit's seed sets its validation split, its initial weights and the order of its batches. Permutations,
# resamples and the simulator use seed 0. Features are computed once, in the time of the first fit that
# needs them.

# %%
totals = fits.groupby("model", sort=False)["seconds"].agg(fits="size", seconds="sum")
page.table(totals, "time-per-model", "Time per model.", digits=1, protocol="both")
page.table(
    fits[["subject", "fit", "seed", "device", "seconds"]],
    "time-per-fit",
    "Time per fit.",
    digits=1,
    protocol="both",
)
