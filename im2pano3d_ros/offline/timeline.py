"""What is kept along a run, for the results that show all of it: a few predictions, the path, and the mesh's frames."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.display.colorings import camera_picture
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import wrap
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.offline.hindsight import Hindsight
from im2pano3d_ros.offline.mesh.builder import why_no_open3d, write_surface
from im2pano3d_ros.offline.mesh.keyframes import Keyframes, ViewChanges
from im2pano3d_ros.offline.output_settings import MESH, OutputSettings
from im2pano3d_ros.offline.report.summary import Moment, Summary, moment_spacing_s
from im2pano3d_ros.prediction import Prediction

_PATH_STEP_M = 0.05
_LOOK_MOTION = 2.0
"""Objects are looked for each time that the metres driven and radians turned add up to this."""
_MOST_WAITING = 32


class _Background:
    """Makes calls in order on one other thread. The caller waits when it falls behind, so memory is bounded."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool, self._waiting = pool, deque[Future[object]]()

    def submit(self, call: Callable[[], object]) -> None:
        self._waiting.append(self._pool.submit(call))
        self.wait(leaving=_MOST_WAITING)

    def wait(self, leaving: int = 0) -> None:
        while len(self._waiting) > leaving:
            self._waiting.popleft().result()


class Timeline:
    """Follows an Extrapolator's frames. `pool` has one thread, which works beside the fusion.

    Its predictions are made by another Extrapolator: a planner remembers what it has proposed, and the result
    of a replay must not depend on its report.
    """

    def __init__(
        self,
        extrapolator: Extrapolator,
        pool: ThreadPoolExecutor,
        keyframes: Keyframes | None,
        duration_s: float,
    ) -> None:
        self._extrapolator, self._background, self.keyframes = extrapolator, _Background(pool), keyframes
        self._spacing_s, self._next_moment_s = moment_spacing_s(duration_s), -math.inf
        self.hindsight = Hindsight(extrapolator.config, self._spacing_s)
        self._views, self._motion, self._next_look = ViewChanges(), 0.0, 0.0
        self._poses: list[tuple[float, float, float, int]] = []
        """The base's x, y and yaw, each with the version of the snapshot whose frame they are in."""
        self._previewers: dict[int, Extrapolator] = {}
        self._moments: list[tuple[Moment, int]] = []
        self._newest: tuple[Frame, float] | None = None

    def follow(self, frame: Frame, fused: Frame, elapsed_s: float) -> Snapshot | None:
        """Call with each frame, and what `Extrapolator.add` made of it. Returns the snapshot if it is a keyframe."""
        self._newest = frame, elapsed_s
        self._background.submit(partial(self.hindsight.add, frame, elapsed_s))
        if not self._views.is_new(fused, elapsed_s) or not (snapshot := self._extrapolator.snapshot()):
            return None
        self._extend_path(snapshot)
        if self.keyframes:
            self.keyframes.add(fused, snapshot, elapsed_s)
        if elapsed_s >= self._next_moment_s:
            self._next_moment_s = elapsed_s + self._spacing_s
            self._background.submit(
                partial(self._keep_moment, snapshot, self._path(snapshot), frame, elapsed_s)
            )
        elif self._motion >= self._next_look:
            self._background.submit(partial(self._preview, snapshot))
        else:
            return snapshot
        self._next_look = self._motion + _LOOK_MOTION
        return snapshot

    def finish(self) -> None:
        """Call after the last frame, so that what is left is done while the caller makes the mesh."""
        self._background.submit(self.hindsight.finish)

    def wait(self) -> None:
        """Until the other thread has done all that it was given."""
        self._background.wait()

    def with_all_objects(self, prediction: Prediction, snapshot: Snapshot) -> Prediction:
        """With the ids that they had at earlier moments, and with those that have gone out of sight."""
        return replace(prediction, objects=self._preview(snapshot).objects)

    def moments(self, last: Moment, snapshot: Snapshot) -> list[Moment]:
        """Those that were kept, and then `last`, which was made from `snapshot`.

        It is given the previews' layout, which also knows how high things stood in places that were left long ago.
        """
        assert self._newest
        self._extend_path(snapshot)
        (frame, elapsed_s), anchors = self._newest, snapshot.anchors
        earlier = [
            replace(moment, final_from_then=anchors.motion_since(version))
            for moment, version in self._moments
            if moment.elapsed_s < elapsed_s
        ]
        last = replace(last, path=self._path(snapshot), camera=camera_picture(frame), elapsed_s=elapsed_s)
        return [*earlier, replace(last, layout=self._preview(snapshot).layout)]

    def _preview(self, snapshot: Snapshot) -> Prediction:
        if snapshot.storey not in self._previewers:
            self._previewers[snapshot.storey] = self._extrapolator.with_empty_maps()
        return self._previewers[snapshot.storey].predict(snapshot)

    def _keep_moment(self, snapshot: Snapshot, path: np.ndarray, frame: Frame, elapsed_s: float) -> None:
        moment = Moment.of(self._preview(snapshot), self._previewers[snapshot.storey].complete(snapshot))
        moment = replace(moment, path=path, camera=camera_picture(frame), elapsed_s=elapsed_s)
        self._moments.append((moment, snapshot.version))

    def _extend_path(self, snapshot: Snapshot) -> None:
        (x, y), yaw = snapshot.base_position.tolist(), snapshot.base_yaw
        last = self._poses[-1] if self._poses else (math.inf, math.inf, yaw, 0)
        moved = math.dist((x, y), last[:2]) + abs(wrap(yaw - last[2]))
        if moved > _PATH_STEP_M:
            self._motion += min(moved, _LOOK_MOTION)
            self._poses.append((x, y, yaw, snapshot.version))

    def _path(self, snapshot: Snapshot) -> np.ndarray:
        poses = np.array(self._poses)
        versions = poses[:, 3].astype(np.int64)
        return snapshot.anchors.relocate(poses[:, :2], versions)[snapshot.anchors.is_mapped(versions)]


def with_frames(summary: Summary, frames: Iterable[Frame], config: Config) -> Summary:
    """Add what the node's topics lack: the mesh, the camera's pictures and the score. It fuses `frames` again.

    Their stamps are on the clock of the moments', and those after the last moment are not read.
    """
    extrapolator, views = Extrapolator(config), ViewChanges()
    start_s, duration_s = summary.moments[0].stamp, summary.moments[-1].stamp - summary.moments[0].stamp
    hindsight, missing = Hindsight(config, moment_spacing_s(duration_s)), why_no_open3d()
    waiting, seen = deque(summary.moments), list[tuple[Moment, int]]()
    with TemporaryDirectory(prefix="im2pano3d-") as scratch:
        keyframes, snapshot = Keyframes(Path(scratch), config), None
        for frame in frames:
            elapsed_s = frame.stamp - start_s
            with suppress(FrameError):
                fused = extrapolator.add(frame)
                hindsight.add(frame, elapsed_s)
                is_new, is_due = views.is_new(frame, elapsed_s), waiting[0].stamp < frame.stamp + 1e-3
                if fused and (is_new or is_due) and (snapshot := extrapolator.snapshot()):
                    keyframes.add(fused, snapshot, elapsed_s)
                    while waiting and waiting[0].stamp < frame.stamp + 1e-3:
                        seen.append(
                            (replace(waiting.popleft(), camera=camera_picture(frame)), snapshot.version)
                        )
            if not waiting:
                break
        if snapshot is None:
            return summary
        hindsight.finish()
        placed, voxel_m = keyframes.placed(snapshot.anchors), OutputSettings.mesh_resolution
        surface = None if missing else write_surface(Path(scratch, MESH), placed, voxel_m)
    moments = [
        replace(each, final_from_then=snapshot.anchors.motion_since(version)) for each, version in seen
    ]
    return replace(
        summary,
        moments=[replace(each, elapsed_s=each.stamp - start_s) for each in (*moments, *waiting)],
        surface=surface,
        hindsight=hindsight,
        notes=[*summary.notes, *([f"The report has no mesh, because {missing}."] if missing else [])],
    )
