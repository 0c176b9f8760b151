"""The voxel explorer: one block of HTML with its data inside, so that it works from `file://`."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vimenc_core.figures.pictures import MAX_SHOWN
from vimenc_core.figures.style import colour
from vimenc_core.pixels import as_float
from vimenc_core.runs.plan import COMPARED, RECOMMENDED, VARIANTS
from vimenc_core.runs.run import Run

_MAX_RESPONSES = 1_000_000  # Per model. vim-1 fits; beyond it, voxels are taken at even steps.


def explorer_html(run: Run) -> str:
    """The markup, script and data. Only simulated images may all be shown without being asked for."""
    data = run.data
    scored = run.accuracy(RECOMMENDED).dropna().index.get_level_values("voxel").to_numpy()
    columns = scored[:: int(np.ceil(len(scored) * len(data.test_images) / _MAX_RESPONSES))]
    mean, spread = data.test_responses[:, columns].mean(axis=0), data.test_responses[:, columns].std(axis=0)

    def per_voxel(name: str, item: str) -> list[float]:
        return run.per_voxel(name, item).droplevel("area")[columns].fillna(0).round(3).tolist()

    def packed(responses: np.ndarray) -> str:
        """One byte per response, voxel by voxel: 25 steps to the SD of the measured ones."""
        steps = np.nan_to_num(25 * (responses[:, columns] - mean) / spread).clip(-127, 127).round()
        return base64.b64encode(steps.T.astype(np.int8).tobytes()).decode()

    shown = data.test_images if run.settings.all_images or data.kind == "simulated" else data.test_images[:MAX_SHOWN]
    payload: dict[str, Any] = {
        "areas": data.areas[columns].tolist(),
        "voxels": data.voxels[columns].tolist(),
        "total": len(scored),
        "threshold": run.threshold,
        "nImages": len(data.test_images),
        "images": [_thumbnail(image) for image in shown],
        "measured": packed(data.test_responses),
        "field": {item: per_voxel(RECOMMENDED, item) for item in ("x", "y", "radius")},
        "models": [
            {
                "title": VARIANTS[name].title,
                "colour": colour(VARIANTS[name].title),
                "r": per_voxel(name, "accuracy"),
                "predicted": packed(run.predictions(name)),
            }
            for name in reversed(COMPARED)
        ],
    }
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return template.replace("/*DATA*/", json.dumps(payload).replace("<", "\\u003c"))  # A name cannot end the script.


def _thumbnail(image: np.ndarray) -> str:
    picture = Image.fromarray((as_float(image).clip(0, 1) * 255).round().astype(np.uint8))
    picture.thumbnail((80, 80))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
