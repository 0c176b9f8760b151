"""Every published number that the book sets beside its own. All are for S1 unless they name a subject."""

ADVANTAGE = 53.0

# Zhang et al. 2019, doi:10.1016/j.jneumeth.2019.108318
BETTER_THAN_GWP = {"V1": 73.2, "LO": 98.6}
LEVEL_WITH_LINEAR = ("V1", "V2")
PERCENT_SIGNIFICANT = {"V1": 39.5, "V2": 31.5, "V3": 21.0, "V4": 19.4, "LO": 22.3}
LINEAR_TOP_VOXELS_WIN = ("V1", "V2", "V3")

# Xiao et al. 2022, doi:10.3390/brainsci12081101. Top-300 accuracy by target, then source; where the two
# are the same area, the model is the GaborNet-VE control.
TOP_300 = {
    "s2v2v": {
        "V2": {"V1": 0.6284, "V2": 0.6561},
        "V4": {"V1": 0.3731, "V2": 0.3761, "V4": 0.3540},
        "LO": {"V1": 0.2647, "V2": 0.2594, "V4": 0.2626, "LO": 0.2234},
    },
    "s2f2v": {
        "V2": {"V1": 0.6411, "V2": 0.6561},
        "V4": {"V1": 0.3717, "V2": 0.3771, "V4": 0.3540},
        "LO": {"V1": 0.2673, "V2": 0.2645, "V4": 0.2577, "LO": 0.2234},
    },
}
HIERARCHY_WINS = ("V4", "LO")
VOXELS_BEAT_GABORNET = (62.0, 70.0)
FEATURES_BEAT_GABORNET = 72.0  # A lower bound.
BEST_BY_HIERARCHY = 80.0

# Each of the papers' figures and tables: its name in the site, what it shows, and its chapter.
ITEMS = {
    "zhang-fig-1": ("Three encoding models", "zhang_2_2_dnn_tl"),
    "zhang-fig-2": ("The DNN-TL networks", "zhang_2_2_dnn_tl"),
    "zhang-fig-3": ("DNN-TL against GWP", "zhang_3_1_gwp"),
    "zhang-fig-4": ("DNN-TL against DNN-linear", "zhang_3_2_dnn_linear"),
    "zhang-fig-5": ("Voxels sorted by accuracy", "zhang_3_3_sorted"),
    "zhang-fig-6": ("The best model per voxel", "zhang_3_4_dynamic_loss"),
    "xiao-fig-1": ("The hierarchical framework", "xiao_2_2_framework"),
    "xiao-fig-2": ("GaborNet-VE and the readouts", "xiao_2_3_models"),
    "xiao-table-1": ("Top-300 accuracy of S2V2V-EM", "xiao_3_1_s2v2v"),
    "xiao-fig-3": ("S2V2V-EM against the controls", "xiao_3_1_s2v2v"),
    "xiao-table-2": ("Top-300 accuracy of S2F2V-EM", "xiao_3_2_s2f2v"),
    "xiao-fig-4": ("S2F2V-EM against the controls", "xiao_3_2_s2f2v"),
    "xiao-fig-5": ("The best source per voxel", "xiao_3_3_best_source"),
}
APPENDIX = {"zhang-fig-3": "zhang-fig-a1", "zhang-fig-4": "zhang-fig-a2", "zhang-fig-5": "zhang-fig-a3"}


def item_name(name: str, subject: str) -> str:
    """Zhang shows S2's results in an appendix, under numbers of their own."""
    return APPENDIX.get(name, name) if subject == "S2" else name


def item_title(name: str) -> str:
    """`zhang-fig-a1` is `Zhang, Fig. A.1`. The book's own figures have no title."""
    if name not in ITEMS and name not in APPENDIX.values():
        return ""
    paper, kind, number = name.split("-")
    return f"{paper.title()}, {'Fig.' if kind == 'fig' else 'Table'} {number.replace('a', 'A.')}"
