"""Notice that the robot is no longer where odometry says: it was carried off, or odometry started again.

Fusion soon overwrites what is in view. So when a frame contradicts the map, a sample of the map is put
aside, and the next frames are held against that.
"""

from typing import Any

import numpy as np

from im2pano3d_ros.compiled import inline, kernel
from im2pano3d_ros.mapping.clearing import DRIFT, SweepContext
from im2pano3d_ros.mapping.depth import view as v
from im2pano3d_ros.mapping.depth.view import View
from im2pano3d_ros.mapping.local.surfels import SURFEL
from im2pano3d_ros.mapping.local.voxels import BLOCKS, Voxels

UNSEEN, AGREES, SEEN_THROUGH, HIDDEN = range(4)

FRAMES_TO_CONFIRM = 4
_PROBES = 4096
_ENOUGH_PROBES = 60
"""One for each block of the map, so about 2 square metres: more than a person or a door."""
_TOLERANCE_M = 0.12
_PASSER_BY_M = 1.0
"""Something this close can hide the whole room."""
_JUST_NOW_M, _JUST_NOW_S = 0.3, 1.0
_SUSPICION_S = 10.0


class KidnapDetector:
    def __init__(self) -> None:
        self.mismatches = 0
        """For how many frames in a row depth has contradicted the map."""
        self._room = np.empty(_PROBES, SURFEL)
        self._probes = self._room[:0]
        self._camera, self._since_s, self._since_m = "", 0.0, 0.0

    def update(self, local: Voxels, view: View, context: SweepContext, camera: str, now_s: float) -> bool:
        """Call before the view is fused."""
        if self.mismatches and now_s - self._since_s < _SUSPICION_S:
            if camera == self._camera:
                self.mismatches = (
                    self.mismatches + 1 if self._is_contradicted(view, context, _ENOUGH_PROBES // 3) else 0
                )
        else:
            self._probes = self._room[: _pick(local, view, context, self._room)]
            self._camera, self._since_s, self._since_m = camera, now_s, float(context.odometer_m)
            self.mismatches = int(self._is_contradicted(view, context, _ENOUGH_PROBES))
        is_kidnapped = self.mismatches >= FRAMES_TO_CONFIRM
        self.mismatches *= not is_kidnapped
        return is_kidnapped

    def _is_contradicted(self, view: View, context: SweepContext, enough: int) -> bool:
        """A robot that slides along a wall sees no change in it, so walls are judged by the way they face."""
        tally = np.zeros((4, 2), np.int64)
        _tally(self._probes, view, context, self._since_s - _JUST_NOW_S, self._since_m - _JUST_NOW_M, tally)
        by_facing = tally.tolist()
        wrong = sum(against for agree, against in by_facing if against > 5 * agree)
        return wrong >= max(enough, 0.4 * sum(map(sum, by_facing)))


def judge_all(records: np.ndarray, view: View, context: SweepContext) -> np.ndarray:
    verdicts = np.empty(len(records), np.uint8)
    _judge_all(records, view, context, verdicts)
    return verdicts


@inline
def _judge(record: Any, view: View, context: SweepContext) -> int:
    x, y, z = v.transform(context.optical_from_map, record.x, record.y, record.z)
    nx, ny, nz = v.rotate(context.optical_from_map, record.nx, record.ny, record.nz)
    seen = v.sight(view, x, y, z)
    kind = view.kind[seen.sample]
    if kind < v.EMPTY:
        return UNSEEN
    tolerance = _TOLERANCE_M + v.noise_m(view, z) + DRIFT * max(context.odometer_m - record.seen_m, 0)
    if v.clearance_m(view, seen) > tolerance:
        return SEEN_THROUGH
    if kind == v.EMPTY or nx * x + ny * y + nz * z > 0:
        return UNSEEN
    if abs(v.in_front_m(view, seen)) < tolerance:
        return AGREES
    return HIDDEN if seen.per_depth * z > 1 and seen.per_depth * _PASSER_BY_M < 1 else UNSEEN


@kernel
def _judge_all(records: np.ndarray, view: View, context: SweepContext, verdicts: np.ndarray) -> None:
    for number in range(len(records)):
        verdicts[number] = _judge(records[number], view, context)


@kernel
def _tally(
    probes: np.ndarray, view: View, context: SweepContext, recent_s: float, recent_m: float, tally: np.ndarray
) -> None:
    for probe in probes:
        verdict = _judge(probe, view, context)
        facing = int(probe.nx > 0) if abs(probe.nx) > abs(probe.ny) else 2 + int(probe.ny > 0)
        # To be hidden counts only against what was in plain sight a moment ago.
        vanished = verdict == HIDDEN and probe.seen_s >= recent_s and probe.seen_m >= recent_m
        tally[facing, 0] += verdict == AGREES
        tally[facing, 1] += verdict == SEEN_THROUGH or vanished


@kernel
def _pick(local: Voxels, view: View, context: SweepContext, probes: np.ndarray) -> int:
    """An upright surfel from each block in view. Floors and ceilings look the same from anywhere."""
    count = 0
    for block in range(local.used[BLOCKS]):
        landmark, members = local.landmarks[block], local.members[block]
        seen = v.sight(view, *v.transform(context.optical_from_map, landmark[0], landmark[1], landmark[2]))
        if view.kind[seen.sample] < v.EMPTY or seen.depth > context.reach_m or count == len(probes):
            continue
        for member in range(members[0], 0, -1):
            surfel = local.records[members[member]]
            if surfel.weight:
                probes[count] = surfel
                count += abs(surfel.nz) < 0.5
                break
    return count
