"""How well a moment's prediction matched what was seen later."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from im2pano3d_ros.offline.hindsight import HOLE_PIXELS, distance_from_seen
from im2pano3d_ros.offline.report.summary import Moment

CLOSE_M = 0.2
_STRIDE = 2
_FEWEST_CHECKED = 0.005
"""Of the panorama."""


class Score(NamedTuple):
    checked_share: float
    """Of the panorama: not seen at the time, but seen later."""
    mean_m: float
    close_share: float
    expected_m: float
    """What the network said its mean error there would be."""


def misses_m(moment: Moment, seen_later_m: np.ndarray) -> np.ndarray:
    """The error along every second row and column's rays; NaN where there is nothing to check."""
    observed, predicted, truth = (
        image[::_STRIDE, ::_STRIDE] for image in (moment.observed, moment.range_m, seen_later_m)
    )
    checked = (truth > 0) & (distance_from_seen(~observed) > HOLE_PIXELS)
    return np.where(checked, abs(predicted - truth), np.nan)


def score(moment: Moment, misses: np.ndarray) -> Score | None:
    checked = np.isfinite(misses)
    if checked.mean() < _FEWEST_CHECKED:
        return None
    found, expected = misses[checked], moment.error[::_STRIDE, ::_STRIDE][checked]
    return Score(*(float(each.mean()) for each in (checked, found, found < CLOSE_M, expected)))


def pooled(scores: Sequence[Score]) -> Score | None:
    """Over all their pixels."""
    if not scores:
        return None
    return Score(*np.average(scores, axis=0, weights=[each.checked_share for each in scores]).tolist())
