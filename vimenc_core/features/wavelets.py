"""Where each wavelet of the Gabor pyramid sits (Kay et al. 2008, doi:10.1038/nature06713)."""

import numpy as np

N_ORIENTATIONS = 8
ENVELOPE_SD = 0.562  # In wavelengths: a bandwidth of one octave.


def frequencies(levels: int) -> list[int]:
    """Cycles per image. Frequency f is laid out on an f x f grid."""
    return [2**level for level in range(levels)]


def wavelet_table(levels: int = 6) -> dict[str, np.ndarray]:
    """The frequency, orientation and centre of each feature. The last, luminance, has frequency 0.

    Centres run from 0 to 1, `x` from the left and `y` from the top. Orientation is the direction of
    the carrier in radians: 0 answers to vertical stripes.
    """
    rows = [
        (f, k * np.pi / N_ORIENTATIONS, (column + 0.5) / f, (row + 0.5) / f)
        for f in frequencies(levels)
        for k in range(N_ORIENTATIONS)
        for row in range(f)
        for column in range(f)
    ]
    columns = np.array([*rows, (0, np.nan, 0.5, 0.5)]).T
    return dict(zip(("frequency", "orientation", "x", "y"), columns, strict=True))
