"""The plan as a picture, with the path and the next view placed on it."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.offline.summary import Summary

LEGEND = {
    "Seen free": (255, 255, 255),
    "Seen occupied": (30, 34, 44),
    "Predicted free": (150, 205, 245),
    "Predicted occupied": (232, 168, 116),
    "No estimate": (226, 228, 232),
}
_MARGIN_M = 0.6


class PlanView(NamedTuple):
    """Lengths are metres on the page: from the picture's top left corner, with y down."""

    picture: np.ndarray
    width: float
    height: float
    path: np.ndarray
    next_view: tuple[float, float, float] | None
    """x, y and degrees clockwise."""


def plan_view(summary: Summary) -> PlanView:
    occupancy, cell = summary.occupancy, summary.occupancy.resolution
    margin = round(_MARGIN_M / cell)
    probability = np.pad(occupancy.probability, margin, constant_values=np.nan)
    observed = np.pad(occupancy.observed, margin)
    rows, columns = (_span(np.isfinite(probability).any(axis=axis), margin) for axis in (1, 0))
    picture = _paint(probability[rows, columns], observed[rows, columns])[::-1]
    top_left = np.asarray(occupancy.origin) + cell * (np.array([columns.start, rows.stop]) - margin)

    def on_page(xy: np.ndarray) -> np.ndarray:
        return (xy - top_left) * (1, -1)

    view = summary.next_view
    next_view = (*on_page(np.asarray(view.position)), -np.degrees(view.yaw)) if view else None
    return PlanView(
        picture,
        picture.shape[1] * cell,
        len(picture) * cell,
        on_page(np.reshape(summary.path, (-1, 2))),
        next_view,
    )


def _span(filled: np.ndarray, margin: int) -> slice:
    where = np.flatnonzero(filled)
    return slice(where[0] - margin, where[-1] + 1 + margin) if len(where) else slice(0, len(filled))


def _paint(probability: np.ndarray, observed: np.ndarray) -> np.ndarray:
    seen_free, seen_occupied, free, occupied, unknown = np.array(list(LEGEND.values()), np.float32)
    chance = probability[..., None]
    predicted = np.where(np.isnan(chance), unknown, free + chance * (occupied - free))
    return np.where(observed[..., None], np.where(chance > 0.5, seen_occupied, seen_free), predicted).astype(
        np.uint8
    )
