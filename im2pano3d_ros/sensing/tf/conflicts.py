"""Noticing that two nodes publish one TF link. Messages do not say who sent them, so it shows only in the values."""

import math

from im2pano3d_ros.geometry.poses import PoseVector

_JUMP = 0.08
"""Metres or radians between two samples, beyond what slow motion explains."""
_SLOW_MOTION_PER_S = 0.5
_TILT_WEIGHT = 0.3
"""Roll and pitch count for less, since a legged robot rocks to and fro."""
_SAME_INSTANT_NS = 30_000_000
_REVERSALS_TO_CONFIRM = 3
_MEMORY_NS = 2_500_000_000
_WAIT_S = 0.6


class FlipDetector:
    """Two publishers make a link jump and jump back, again and again. A reset or a loop closure jumps once."""

    def __init__(self) -> None:
        self._jump: tuple[float, ...] = ()
        self._reversals = 0
        self._first_jump_ns = self._last_jump_ns = 0
        self._suspected_at = -math.inf
        self._conflict_ns = (0, -1)

    def update(
        self, before: PoseVector, after: PoseVector, before_ns: int, after_ns: int, now: float
    ) -> None:
        """Take two samples, in the order of their arrival."""
        apart_ns = abs(after_ns - before_ns)
        step = _step(before, after)
        size = math.hypot(*step)
        if size < _JUMP + _SLOW_MOTION_PER_S * min(apart_ns / 1e9, 0.3):
            if not self._reversals:  # A lone jump that the next sample keeps to holds up no frame.
                self._suspected_at = -math.inf
            return
        last_size = math.hypot(*self._jump) if after_ns - self._last_jump_ns < _MEMORY_NS else 0.0
        if last_size and math.dist(step, [-part for part in self._jump]) < 0.35 * last_size:
            self._reversals += 1
        elif size > 0.5 * last_size:
            self._reversals, self._first_jump_ns = 0, min(before_ns, after_ns)
        else:
            return
        self._jump, self._last_jump_ns = step, after_ns
        if self._reversals >= _REVERSALS_TO_CONFIRM:
            self._conflict_ns = self._first_jump_ns, after_ns + _MEMORY_NS
        elif self._reversals or apart_ns < _SAME_INSTANT_NS:
            self._suspected_at = now

    def is_undecided(self, stamp_ns: int, now: float) -> bool:
        """Whether the next few samples may yet show a conflict at this stamp."""
        recent = now - self._suspected_at < _WAIT_S and stamp_ns >= self._first_jump_ns
        return recent and not self.is_conflict(stamp_ns)

    def is_conflict(self, stamp_ns: int) -> bool:
        return self._conflict_ns[0] <= stamp_ns <= self._conflict_ns[1]


def difference(first: PoseVector, second: PoseVector) -> float:
    """Metres and radians together."""
    return math.dist(first[:3], second[:3]) + 2 * math.hypot(*_turn(first, second))


def _step(before: PoseVector, after: PoseVector) -> tuple[float, ...]:
    roll, pitch, yaw = (2 * part for part in _turn(before, after))
    shift = after[0] - before[0], after[1] - before[1], after[2] - before[2]
    return *shift, _TILT_WEIGHT * roll, _TILT_WEIGHT * pitch, yaw


def _turn(before: PoseVector, after: PoseVector) -> tuple[float, float, float]:
    """The vector part of the quaternion that takes one rotation to the other, in the parent's axes."""
    (a, b, c, d), (x, y, z, w) = before[3:], after[3:]
    sign = math.copysign(1, a * x + b * y + c * z + d * w)
    return (
        sign * (x * d - w * a - y * c + z * b),
        sign * (y * d - w * b - z * a + x * c),
        sign * (z * d - w * c - x * b + y * a),
    )
