"""Xiao's two-layer head under each reading of the paper: `python -m benchmarks.readouts DATA...`.

A study's units are dealt alternately into a source and a target, both ways round. Data in vim-1's format goes from
V1 to V4. The sizes are the `paper` profile's, but for images of 64 pixels. Every score is a held-out mean r.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from vimenc_core import PROFILES, Dataset, Profile, Run, VoxelRidge, load_dataset
from vimenc_core.correlation import correlate, significance_threshold
from vimenc_core.publish.markup import Marked, markdown_table

SIZES = replace(PROFILES["paper"], net_pixels=64)
READINGS = {
    "**The default**": {},
    "Both squared, raw inputs, noise 1": {"squared": "both", "input_scale": "raw", "noise": 1.0},
    '`squared="both"`': {"squared": "both"},
    '`squared="neither"`': {"squared": "neither"},
    '`input_scale="raw"`': {"input_scale": "raw"},
    "`noise=1`": {"noise": 1.0},
    "`noise=0`": {"noise": 0.0},
    "`start=0.01`": {"start": 0.01},
}
HEADS = {"s2v2v": "S2V2V-EM", "s2f2v": "S2F2V-EM", "gabornet-control": "Control"}


def source_and_target(source: str) -> Iterator[tuple[Dataset, str, str]]:
    """The data with a source and a target area."""
    data = load_dataset(source)
    if {"V1", "V4"} <= data.counts.keys():
        yield data, "V1", "V4"
    else:
        halves = replace(data, areas=np.resize(["even", "odd"], len(data.areas)))
        yield from ((halves, "even", "odd"), (halves, "odd", "even"))


def ridge_on_the_same_inputs(run: Run, source: str, target: str) -> dict[str, float]:
    """For each readout, ridge regression on what it is given, with all the training images."""
    network, data, columns = run.model("gabornet", target=source), run.data, run.data.areas == target
    passed = network.validation_accuracy > significance_threshold(network.n_validation_)
    inputs = {
        "s2v2v": lambda images: (
            network.predict(images)[:, passed] / network.predict(data.train_images)[:, passed].std(0)
        ),
        "s2f2v": lambda images: network.core_features(images).cpu().numpy(),
    }
    scores = {}
    for name, of in inputs.items():
        ridge = VoxelRidge().fit(of(data.train_images), data.train_responses[:, columns])
        scores[name] = np.nanmean(correlate(ridge.predict(of(data.test_images)), data.test_responses[:, columns]))
    return scores


def measure(source: str, sizes: Profile) -> pd.DataFrame:
    """Readings by heads, and the least share of hidden units that switch in any of them."""
    rows = []
    for data, low, high in source_and_target(source):
        run = Run(data, profile=sizes, hierarchy=f"{low},{high}")
        for reading, parameters in READINGS.items():
            scores = {name: run.accuracy(name, target=high, **parameters).mean() for name in HEADS}
            switching = min(run.details(name, target=high, **parameters)["switching"] for name in HEADS)
            rows.append({"reading": reading, **scores, "Units that switch": switching})
        rows.append({"reading": "Ridge on the same inputs", **ridge_on_the_same_inputs(run, low, high)})
        rows.append(
            {"reading": "The one-layer GaborNet-VE", "gabornet-control": run.accuracy("gabornet", target=high).mean()}
        )
    return pd.DataFrame(rows).groupby("reading", sort=False).mean().rename(columns=HEADS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--quick", action="store_true", help="Use the quick profile.")
    arguments = parser.parse_args()
    for name in arguments.data:
        table = measure(name, PROFILES["quick"] if arguments.quick else SIZES)
        table = table.rename(index=lambda reading: Marked(reading, reading))  # They are Markdown already.
        print(f"{name}\n\n{markdown_table(table, 3)}\n", flush=True)
