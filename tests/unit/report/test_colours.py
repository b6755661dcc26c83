"""The palette, for normal vision and for red-green colour blindness."""

import numpy as np
import pytest
from matplotlib.colors import to_rgba_array
from scipy.spatial.distance import pdist

from sigweave.report.colours import MERGED_COLOUR, PALETTE, assign_colours

# Machado et al. 2009, at severity 1, for linear RGB.
VISION_MATRICES = {
    "normal": np.eye(3),
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
}
RGB_TO_RELATIVE_XYZ = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]


def convert_to_lab(colours, vision):
    """Return the CIELAB coordinates of `colours` as they appear with `vision`."""
    rgb = to_rgba_array(colours)[:, :3]
    linear_rgb = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = np.dot(RGB_TO_RELATIVE_XYZ, np.dot(VISION_MATRICES[vision], linear_rgb.T).clip(0, 1))
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.c_[116 * y - 16, 500 * (x - y), 200 * (y - z)]


@pytest.mark.parametrize("vision", VISION_MATRICES)
def test_any_two_palette_colours_differ(vision):
    lab = convert_to_lab([MERGED_COLOUR, *PALETTE], vision)  # 2.3 is just noticeable
    assert pdist(lab).min() > 10
    assert pdist(lab[1:13]).min() > 15
    assert np.linalg.norm(np.diff(lab, axis=0), axis=1).min() > 20


def test_assign_colours_never_repeats_colour():
    colours = assign_colours(f"signature_{index}" for index in range(200))
    assert len(set(colours.values())) == 200
