# %% [markdown]
# # Voxel explorer
#
# Pick two models, then click a dot, step through the voxels with the slider, or type a voxel's name. The receptive
# field is the one that RF-kernel uses, as a circle of one SD. It is drawn only where the model predicts the voxel
# significantly and the data pin the field down. The grey dot is the centre of the image.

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
all_images = False

# %% tags=["remove-input"]
from IPython.display import HTML

from vimenc_core.publish.explorer import explorer_html
from vimenc_core.publish.page import open_page

page = open_page(globals())
HTML(explorer_html(page.run, page.unit))
