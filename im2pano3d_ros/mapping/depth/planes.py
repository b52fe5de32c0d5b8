"""Fit a plane at each sample of inverse depth, and find the flying pixels, which lie on none.

Images are flat and padded. Loops run over shifted slices and do not branch, so that they vectorise.
"""

import numpy as np

from im2pano3d_ros.compiled import f32, inline, kernel, u8
from im2pano3d_ros.mapping.depth.view import (
    BULGE,
    FLYING,
    INVERSE,
    NEAREST,
    PAD,
    PER_COLUMN,
    PER_ROW,
    SURFACE,
    View,
)

_ZERO, _HALF, _ONE = f32(0), f32(0.5), f32(1)
_STEEP = f32(5)
"""The tangent of the angle of incidence beyond which a slope is more likely the gap between two surfaces."""
_CLOSEST_PLANE_M = f32(0.05)


@kernel
def fit_planes(view: View, spare: np.ndarray, doubts: np.ndarray) -> None:
    """Fill in the slopes, given INVERSE with 0 for no reading, and mark the samples that are FLYING.

    `spare` is (2, N) and `doubts` is (N,) uint8, both of zeros.
    """
    inverse, slopes, kind = view.planes[INVERSE], view.planes[PER_COLUMN : PER_ROW + 1], view.kind
    noise = f32(2) * view.noise
    for axis in range(2):
        step, focal = (view.width, view.fy) if axis else (1, view.fx)
        _differentiate(inverse, step, focal, noise, slopes[axis], doubts)
    for reach in 1, 2, PAD:
        for axis in range(2):
            _smooth(inverse, slopes, axis, reach, view.width if axis else 1, noise, spare)
            slopes, spare = spare, slopes
    for i in range(len(kind)):
        kind[i] = u8(FLYING) if (doubts[i] > 2) & (kind[i] == SURFACE) else kind[i]


@inline
def _differentiate(
    inverse: np.ndarray, step: int, focal: float, noise: float, slopes: np.ndarray, doubts: np.ndarray
) -> None:
    """Adds to `doubts` 1 for each side with no neighbour on its surface, or 3 if it hangs between two."""
    before2, before, here, after, after2 = (
        inverse,
        inverse[step:],
        inverse[2 * step :],
        inverse[3 * step :],
        inverse[4 * step :],
    )
    slopes, doubts = slopes[2 * step :], doubts[2 * step :]
    steepness, steepest = _STEEP / focal, _ONE / (_CLOSEST_PLANE_M * focal)
    for i in range(len(after2)):
        back, ahead = here[i] - before[i], after[i] - here[i]
        tolerance, steep = noise + f32(0.015) * here[i], noise + steepness * here[i]
        has_back, has_ahead = before[i] > 0, after[i] > 0
        straight = has_back & has_ahead & (abs(back - ahead) < tolerance)
        # A steep slope is believed only where it goes on.
        back_goes_on = (
            (before2[i] > 0) & (abs(back - before[i] + before2[i]) < tolerance) & (abs(back) < steepest)
        )
        ahead_goes_on = (
            (after2[i] > 0) & (abs(ahead - after2[i] + after[i]) < tolerance) & (abs(ahead) < steepest)
        )
        back_fits = has_back & ((abs(back) < steep) | back_goes_on)
        ahead_fits = has_ahead & ((abs(ahead) < steep) | ahead_goes_on)
        use_back = back_fits & ((not ahead_fits) | (abs(back) < abs(ahead)))
        one_sided = back if use_back else ahead if ahead_fits else _ZERO
        fits = back_fits | ahead_fits
        slopes[i] = ((back + ahead) * _HALF if straight & fits else one_sided) if here[i] > 0 else _ZERO
        hanging = has_back & has_ahead & (back * ahead > 0)
        # Beside the edge of something nearer, it must carry on the surface behind, and not just be close to it.
        far_gap = abs(back) if back > 0 else abs(ahead)
        far_goes_on, near_fits = (back_goes_on, ahead_fits) if back > 0 else (ahead_goes_on, back_fits)
        is_smeared = (not near_fits) & (not far_goes_on) & (far_gap > tolerance)
        doubts[i] += u8(3) if hanging & ((not fits) | is_smeared) else u8(not back_fits) + u8(not ahead_fits)


@inline
def _shares_plane(
    rise: float, expected: float, twist: float, here: float, there: float, reach: float, noise: float
) -> float:
    tolerance = noise + f32(0.005) * here
    alike = (there > 0) & (abs(rise - expected) < tolerance * reach) & (twist < tolerance)
    return _ONE if alike else _ZERO


@inline
def _smooth(
    inverse: np.ndarray, slopes: np.ndarray, axis: int, reach: int, step: int, noise: float, out: np.ndarray
) -> None:
    """Average each sample's slopes with those `reach` samples to either side that share its plane."""
    shift, span = reach * step, f32(reach)
    before, here, after = inverse, inverse[shift:], inverse[2 * shift :]
    along0, along, along2 = slopes[axis], slopes[axis, shift:], slopes[axis, 2 * shift :]
    other0, other, other2 = slopes[1 - axis], slopes[1 - axis, shift:], slopes[1 - axis, 2 * shift :]
    out_along, out_other = out[axis, shift:], out[1 - axis, shift:]
    for i in range(len(after)):
        twist = abs(along0[i] - along[i]) + abs(other0[i] - other[i])
        back = _shares_plane(here[i] - before[i], along[i] * span, twist, here[i], before[i], span, noise)
        twist = abs(along2[i] - along[i]) + abs(other2[i] - other[i])
        ahead = _shares_plane(after[i] - here[i], along[i] * span, twist, here[i], after[i], span, noise)
        share = _ONE / (_ONE + back + ahead) if here[i] > 0 else _ZERO
        out_along[i] = (along[i] + back * along0[i] + ahead * along2[i]) * share
        out_other[i] = (other[i] + back * other0[i] + ahead * other2[i]) * share


@kernel
def measure_bulge(planes: np.ndarray, width: int) -> None:
    """How far the nearest pixel of the 3 x 3 samples round each one sticks out of its plane."""
    first, nearest = width + 1, planes[NEAREST]
    inverse, per_column, per_row = (
        planes[INVERSE, first:],
        planes[PER_COLUMN, first:],
        planes[PER_ROW, first:],
    )
    bulge = planes[BULGE, first:]
    for row in range(-1, 2):
        for column in range(-1, 2):
            neighbour, u, v = nearest[first + row * width + column :], f32(column), f32(row)
            for i in range(len(nearest) - 2 * first):
                within = _HALF * (abs(per_column[i]) + abs(per_row[i]))
                excess = neighbour[i] - (inverse[i] + per_column[i] * u + per_row[i] * v + within)
                bulge[i] = excess if excess > bulge[i] else bulge[i]
