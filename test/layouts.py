"""A layout and objects whose sizes are known, for the tests of the files and the report."""

import numpy as np

from im2pano3d_ros.classes import Label
from im2pano3d_ros.planning.layout.result import Layout, Room, Segment
from im2pano3d_ros.planning.objects.results import RoomObject


def _segments(*rows):
    return tuple(Segment(np.array(row[:2], float), np.array(row[2:4], float), row[4]) for row in rows)


def _room(left, right, kind, observed_share):
    return Room(np.array([(left, -3), (right, -3), (right, 1.5), (left, 1.5)], float), kind, observed_share)


FLAT = Layout(
    _segments(
        *(
            (-2, -3, 4, -3, 1),
            (-2, 1.5, 4, 1.5, 0.9),
            (-2, -3, -2, 1.5, 0.6),
            (4, -3, 4, -0.4, 1),
            (4, 0.5, 4, 1.5, 1),
        ),
        *((4, -3, 7, -3, 0), (4, 1.5, 7, 1.5, 0.1), (7, -3, 7, 1.5, 0.4)),
    ),
    _segments((4, -0.4, 4, 0.5, 1)),
    (_room(-2, 4, "living room", 0.8), _room(4, 7, "bedroom", 0.1)),
)
"""The room of `canvases.box_scene`, with a guessed bedroom beyond a door."""
SOFA = RoomObject(7, int(Label.SOFA), np.array([2, -2.5, 0.4]), np.array([2, 1, 0.8]), 0.0, 0.9, 0.75)
GUESSED_BED = RoomObject(9, int(Label.BED), np.array([5.8, -2, 0.3]), np.array([2, 1.5, 0.6]), 0.0, 0.5, 0.2)
CROWD = tuple(
    RoomObject(20 + number, int(label), np.array([*xy, 0.3]), np.full(3, 0.6), 0.3, 0.4, 1.0)
    for number, (label, xy) in enumerate(
        zip([Label.FURN, Label.OBJS] * 10, np.random.default_rng(0).normal(0, 0.4, (20, 2)), strict=True)
    )
)
"""Too many for all to be named where they stand."""
