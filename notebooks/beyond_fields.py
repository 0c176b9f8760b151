# %% [markdown]
# # Receptive fields and maps
#
# **Where does each voxel look?** RF-kernel predicts a voxel from a few Gaussian windows on the image, so its receptive
# field is simply their weighted mean: a centre and a radius of one SD. The same likelihoods say how far the true centre
# may lie from that one. We call a field *determined* if that distance is under 0.15 of the image's width.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
seeds = None
hierarchy = None
unit = None

# %% tags=["hide-input"]
import gzip

import numpy as np
import pandas as pd
from matplotlib.patches import Circle

from vimenc_core.analysis.accuracy import by_area
from vimenc_core.data.maps import surface_meshes, to_nifti
from vimenc_core.figures.charts import plot_lines
from vimenc_core.figures.style import GREY, INK, add_legend, colour, panels
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
accuracy = run.accuracy("rf-kernel")
items = ("x", "y", "radius", "spread", "determined")
every_field = pd.DataFrame({item: run.per_voxel("rf-kernel", item) for item in items})
fields = every_field[(every_field["determined"] > 0) & (accuracy > run.threshold)]

# %% tags=["remove-input"]
page.require(
    len(fields),
    "RF-kernel determines the receptive field of no voxel that it predicts significantly.",
)
page.say(
    "Fields are determined for {n:,} of the {m:,} voxels that the model predicts significantly. Only those are shown.",
    n=len(fields),
    m=(accuracy > run.threshold).sum(),
)

# %%
areas = by_area(fields)
outline = {"fill": False, "color": colour("RF-kernel"), "alpha": 0.25}
figure, axes = panels(list(areas), height=2.3)
for ax, table in zip(axes, areas.values(), strict=True):
    for x, y, radius in table.nsmallest(150, "spread")[["x", "y", "radius"]].to_numpy():
        ax.add_patch(Circle((x, y), radius, **outline))
    ax.plot(table["x"], table["y"], ".", color=INK, markersize=2)
    ax.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(True)

# %% tags=["remove-input"]
page.figure(
    figure,
    "receptive-fields",
    "Receptive fields on the image. Dots are centres, and circles the radii of up to 150 fields.",
)

# %% [markdown]
# ## Size and eccentricity
#
# In human cortex, fields grow with their distance from the point of fixation, their *eccentricity*, and from one area to
# the next {cite:p}`styves2018`. We take the centre of the image as that point. The radius is that of the window on the
# feature maps. Deep features see beyond their own position, so it can be smaller than the patch of pixels that matters.
# It is also far less certain than the centre, so read these slopes with caution.

# %%
scale, units = (run.data.degrees, "degrees") if run.data.degrees else (1, "widths")
figure, axes = panels(list(areas), share_y=True)
for ax, table in zip(axes, areas.values(), strict=True):
    eccentricity = scale * np.hypot(table["x"] - 0.5, table["y"] - 0.5)
    size = scale * table["radius"]
    ax.plot(eccentricity, size, ".", color=GREY, markersize=3, label="a voxel")
    if len(table) > 2 and eccentricity.std() > 1e-6:
        line = np.polynomial.Polynomial.fit(eccentricity, size, 1)
        ax.plot(*line.linspace(2), color=INK, label="least-squares line")
    ax.set_xlabel(f"Eccentricity\n({units})")
    ax.locator_params(axis="x", integer=bool(run.data.degrees), nbins=3)
axes[0].set(ylabel=f"Radius ({units})", ylim=(0, None))
add_legend(figure)

# %% tags=["remove-input"]
page.figure(
    figure, "size-by-eccentricity", "The radius of each field against its eccentricity."
)

# %% [markdown]
# ## Preferred layers
#
# {cite:t}`guclu2015` found that higher areas are best predicted by deeper layers. Here each significant voxel votes with
# the layer that its ridge regression uses.

# %%
names = run.details("ridge")["layers"]
chosen = run.per_voxel("ridge", "best_layers")[run.accuracy("ridge") > run.threshold]
votes = {
    area: np.bincount(some.astype(int), minlength=len(names))
    for area, some in by_area(chosen).items()
}
figure, (ax,) = panels([""], height=3)
plot_lines(pd.DataFrame(votes, names).T, ax).set(xlabel="Layer", ylabel="Voxels")
add_legend(figure)

# %% tags=["remove-input"]
page.figure(figure, "preferred-layers", "How many voxels prefer each layer.")

# %% [markdown]
# ## Accuracy in the brain

# %% tags=["hide-input"]
values = run.details("rf-kernel")["accuracy"]
figure = None
if surface_meshes(run.data):
    from vimenc_core.figures.surface import plot_surface

    figure = plot_surface(run.data, values, "r", vmin=0, vmax=0.9)
elif run.data.volume:
    image = to_nifti(run.data, values, f"rf-kernel r; {run.data.label}")
    positions = run.data.volume["positions"]
    first, last = positions.min(axis=0), positions.max(axis=0)
    box = image.get_fdata()[first[0] : last[0] + 1, first[1] : last[1] + 1]
    depths = np.unique(np.linspace(first[2], last[2], 12).round().astype(int))
    width, height = np.linalg.norm(image.affine[:3, :2], axis=0)
    figure, axes = panels([f"slice {z}" for z in depths], height=1.7, columns=6)
    for ax, z in zip(axes, depths, strict=True):
        shown = ax.imshow(
            box[..., z].T, origin="lower", vmin=0, vmax=0.9, aspect=height / width
        )
        ax.set_axis_off()
    figure.colorbar(shown, ax=axes, label="r", shrink=0.7)

# %% tags=["remove-input"]
if figure is None:
    page.say("This data gives no positions in a volume or on a mesh, so there is no map.")
elif surface_meshes(run.data):
    page.figure(
        figure,
        "accuracy-surface",
        "RF-kernel's test accuracy on the cortical surface, seen from behind.",
    )
else:
    page.figure(
        figure, "accuracy-slices", "RF-kernel's test accuracy in the scanner's slices."
    )
    page.download(
        gzip.compress(image.to_bytes(), mtime=0), "accuracy.nii.gz", "The map as NIfTI"
    )

# %% [markdown]
# ## Against what is known
#
# Noise limits any model: even the true signal correlates with the noisy test responses only up to the *noise ceiling*.
# Repeated presentations estimate it. A simulation knows it, and knows the fields too.

# %%
pairs = {}
if run.data.ceiling is not None:
    ceiling = run.data.ceiling[accuracy.index.get_level_values("voxel")]
    pairs["Accuracy"] = ceiling, accuracy.to_numpy(), "Noise ceiling", "RF-kernel (r)"
for item in ("x", "y", "radius") if run.data.truth else ():
    planted = run.data.truth[item][fields.index.get_level_values("voxel")]
    pairs[f"Field {item}"] = planted, fields[item].to_numpy(), "Planted", "Recovered"
if pairs:
    figure, axes = panels(list(pairs))
    for ax, (known, found, *labels) in zip(axes, pairs.values(), strict=True):
        ax.plot(known, found, ".", color=colour("RF-kernel"), ms=2.5, rasterized=True)
        ax.axline((0.1, 0.1), slope=1, color=GREY, linewidth=0.8, label="equal")
        ax.set(xlabel=labels[0], ylabel=labels[1])
    add_legend(figure)

# %% tags=["remove-input"]
if pairs:
    page.figure(figure, "against-truth", "What was recovered, against what is known.")
    page.say(
        "Across voxels, the two correlate at {values}.",
        values=[
            f"{pd.Series(a).corr(pd.Series(b)):.2f} for {name.lower()}"
            for name, (a, b, *_) in pairs.items()
            if len(a) > 2 and np.nanstd(a) > 0
        ]
        or ["no measurable value"],
    )
else:
    page.say(
        "This data has neither repeats nor a supplied ceiling, so there is nothing to compare with."
    )
