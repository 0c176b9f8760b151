"""Helpers that several test files need."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent


def command(program, *arguments, cwd=None, **env):
    """Run an installed program as a user would."""
    result = subprocess.run(
        [BIN / program, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=os.environ | env
    )
    result.output = result.stdout + result.stderr
    return result


def write_study(folder, data):
    """Save a simulation as a clean study, with less noise so that tiny fits find the signal."""
    (folder / "images").mkdir(parents=True)
    images = np.concatenate([data.train_images, data.test_images])
    names = [f"{i + 1}.png" for i in range(len(images))]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image).save(folder / "images" / name)
    voxels = [f"v{name}" for name in data.voxels]
    responses = np.concatenate([data.train_responses, data.test_responses])
    contrast = images[:, 8:24, 8:24].std(axis=(1, 2))
    responses[:, ::2] += 1.5 * ((contrast - contrast.mean()) / contrast.std())[:, None]
    table = pd.DataFrame(responses.round(4), pd.Index(names, name="image"), voxels)
    table.insert(0, "split", ["train"] * len(data.train_images) + ["test"] * len(data.test_images))
    table.to_csv(folder / "responses.csv")
    pd.DataFrame({"voxel": voxels, "area": data.areas}).to_csv(folder / "voxels.csv", index=False)
    return folder


def small_network(seed=0):
    """A user's own backbone, with the in-place activations and batch statistics that trip extractors up."""
    torch.manual_seed(seed)
    return nn.Sequential(
        nn.Conv2d(3, 6, 7, 4),
        nn.ReLU(inplace=True),
        nn.BatchNorm2d(6),
        nn.Conv2d(6, 8, 3, 2),
        nn.ReLU(inplace=True),
        nn.AvgPool2d(2),
    )


def local_contrast(images, x, y, radius=0.12):
    """A planted voxel: the z-scored edge energy under a Gaussian field."""
    rows, columns = np.gradient(images.astype(float), axis=(1, 2))
    yy, xx = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in images.shape[1:]], indexing="ij")
    signal = (np.hypot(rows, columns) * np.exp(-((xx - x) ** 2 + (yy - y) ** 2) / (2 * radius**2))).sum(axis=(1, 2))
    return (signal - signal.mean()) / signal.std()
