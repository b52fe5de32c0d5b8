"""TF messages for the sensing tests, as (time, topic, message)."""

import camera_rig as rig
import numpy as np
from camera_rig import START

SMALL = rig.Lens(16, 12, 12)


def fixed(parent, child, matrix=None):
    link = rig.transform(0, parent, child, np.eye(4) if matrix is None else matrix)
    return [(START - 1, "/tf_static", rig.tf(link))]


def later(events, seconds):
    return [(time + seconds, topic, message) for time, topic, message in events]


def localising(until, shift=(3, 0, 0), since=0.0, period=0.1):
    times = START + np.arange(since, until, period)
    return [(t, "/tf", rig.tf(rig.transform(t + 0.2, "map", "odom", rig.pose(shift)))) for t in times]
