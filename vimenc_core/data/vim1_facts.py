"""What is known about vim-1's files (doi:10.6080/K0QN64NG)."""

URL = "https://crcnsarchive.s3-us-west-2.amazonaws.com/vim-1/"
RESPONSES, STIMULI, NEUROMATCH = "EstimatedResponses.mat", "Stimuli.mat", "kay_images.npz"
MD5 = {STIMULI: "464676501cb768b005f93a32c70e73c2", RESPONSES: "7b702b34d42ba612118d6ad99e86e217"}
TERMS = (
    "vim-1 (https://doi.org/10.6080/K0QN64NG) is for scientific use only and may not be redistributed. "
    "Publications cite Kay et al. 2008 (doi:10.1038/nature06713) and Naselaris et al. 2009 "
    "(doi:10.1016/j.neuron.2009.09.006), and their authors are asked to notify Kendrick Kay."
)

N_TRAIN, N_TEST, PIXELS, DEGREES = 1750, 120, 128, 20.0
GREY = 0.5355023  # The files store each pixel less this, the level of the surround.
VOLUME_SHAPE, VOXEL_MM = (64, 64, 18), (2.0, 2.0, 2.5)

AREAS = ("other", "V1", "V2", "V3", "V3A", "V3B", "V4", "LO")  # By their code in `roiS1` and `roiS2`.
ALL_VOXELS = {
    "S1": dict(zip(AREAS, (17127, 1331, 2208, 1973, 484, 314, 1550, 928), strict=True)),
    "S2": dict(zip(AREAS, (18626, 1513, 1982, 1780, 556, 492, 1022, 358), strict=True)),
}
USABLE_VOXELS = {
    "S1": dict(zip(AREAS, (14273, 1294, 2083, 1790, 484, 314, 1535, 928), strict=True)),
    "S2": dict(zip(AREAS, (13767, 1399, 1890, 1772, 556, 492, 1022, 358), strict=True)),
}
