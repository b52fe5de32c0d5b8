"""The predicted occupancy as a picture."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.planning.results import Occupancy

LEGEND = {
    "Seen free": (255, 255, 255),
    "Seen occupied": (30, 34, 44),
    "Predicted free": (176, 214, 245),
    "Predicted occupied": (196, 160, 232),
    "No estimate": (229, 231, 235),
}


class PlanPicture(NamedTuple):
    picture: np.ndarray
    """(H, W, 3) uint8, cut down to the cells that have an estimate. Rows run along y."""
    low: np.ndarray
    """(x, y) of the corner of pixel [0, 0]."""
    high: np.ndarray


def draw_plan(occupancy: Occupancy) -> PlanPicture:
    known = np.isfinite(occupancy.probability)
    rows, columns = (_span(known.any(axis=axis)) for axis in (1, 0))
    corners = np.array([[columns.start, rows.start], [columns.stop, rows.stop]])
    picture = _paint(occupancy.probability[rows, columns], occupancy.observed[rows, columns])
    return PlanPicture(picture, *(occupancy.origin + occupancy.resolution * corners))


def _span(filled: np.ndarray) -> slice:
    where = np.flatnonzero(filled)
    return slice(where[0], where[-1] + 1) if len(where) else slice(0, len(filled))


def _paint(probability: np.ndarray, observed: np.ndarray) -> np.ndarray:
    seen_free, seen_occupied, free, occupied, unknown = LEGEND.values()
    shades = np.vstack([np.linspace(free, occupied, 32), unknown, seen_free, seen_occupied]).astype(np.uint8)
    predicted = np.nan_to_num(np.rint(31 * probability), nan=32)
    return shades[np.where(observed, 33 + (probability > 0.5), predicted).astype(np.uint8)]
