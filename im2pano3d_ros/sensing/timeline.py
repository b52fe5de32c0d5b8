"""Telling a fresh start, as when a bag loops, from one image that is out of order."""

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.tf.tree import JUMP_NS


class Timeline:
    """Sees only frames that have a pose, so that a wild stamp cannot cost the map."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[int, int]] = {}
        self._suspects: set[str] = set()
        self._world = self._interruption = ""

    def interrupt(self, reason: str) -> None:
        self._interruption = reason if self._world else ""

    def advance(self, camera: str, stamp_ns: int, world: str, tf_rewinds: int) -> str:
        """Why the map must start afresh before this frame, or empty. Raises for a frame to be dropped."""
        last_ns, last_rewinds = self._last.get(camera, (stamp_ns, tf_rewinds))
        back_ns = last_ns - stamp_ns
        reason = ""
        if self._interruption:
            reason, self._interruption = self._interruption, ""
        elif self._world not in ("", world):
            reason = f"the fixed frame changed from {self._world} to {world}"
        elif back_ns > JUMP_NS and (tf_rewinds > last_rewinds or camera in self._suspects):
            reason = f"time jumped back by {back_ns / 1e9:.1f} s"
        elif back_ns > 0:
            if back_ns > JUMP_NS:
                self._suspects.add(camera)
            raise FrameError("out_of_order", f"it is {back_ns / 1e9:.2f} s older than the one before")
        if reason:
            self._last.clear()
        self._suspects.discard(camera)
        self._last[camera], self._world = (stamp_ns, tf_rewinds), world
        return reason
