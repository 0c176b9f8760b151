# %% [markdown]
# # Voxel explorer
#
# Pick two models and an area, then click a dot, or step through the voxels with the slider. You see the
# voxel's receptive field as RF-kernel estimates it, each model's predictions against the measured
# responses, and the test images that drove it most and least.

# %% tags=["parameters"]
subject = None
data = "demo"
profile = None
backbone = None
protocol = "held-out"
device = None
all_images = False

# %%
from IPython.display import HTML

from vimenc_core.publish.explorer import explorer_html
from vimenc_core.publish.page import open_page

page = open_page(globals())
run = page.run

# %%
HTML(explorer_html(run))
