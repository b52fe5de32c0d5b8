"""run.rrd: a whole run for the Rerun viewer, written by Rerun's own library."""

from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.display.building import GUESS_COLOR, NEXT_VIEW_COLOR, PATH_COLOR, wall_height
from im2pano3d_ros.display.labels import is_guess, name_of
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.poses import level_pose, to_vector
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.offline.report.summary import Moment, Summary

_MEASURED_COLOR = (235, 235, 235)
_ROOM_STRIDE = 4


class RerunLog:
    """Use it in a `with` block. Every entity is under `measured/`, `guessed/` or `robot/`, on the timeline `run`."""

    def __init__(self, path: Path) -> None:
        self._rr: Any = import_module("rerun")
        self._stream = self._rr.RecordingStream("im2pano3d")
        self._stream.save(path)
        self._stream.log("/", self._rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)

    def __enter__(self) -> "RerunLog":
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.flush()
        self._stream.disconnect()

    def add_frame(self, frame: Frame, snapshot: Snapshot, elapsed_s: float) -> None:
        """Its pose is the one that the robot had at the time."""
        rr, log, camera = self._rr, self._stream.log, ["robot", frame.camera]
        pose = frame.pose if snapshot.map_from_world is None else snapshot.map_from_world @ frame.pose
        self._stream.set_time("run", duration=elapsed_s)
        log(camera, rr.Transform3D(translation=pose[:3, 3], mat3x3=pose[:3, :3]))
        lens = {"image_from_camera": frame.intrinsics, "resolution": frame.depth.shape[::-1]}
        log([*camera, "image"], rr.Pinhole(**lens, image_plane_distance=0.4))
        log(
            [*camera, "image", "depth"],
            rr.DepthImage(np.rint(1000 * frame.depth).astype(np.uint16), meter=1000),
        )
        if frame.color is not None:
            log([*camera, "image", "color"], rr.Image(frame.color).compress(jpeg_quality=85))

    def add_results(self, summary: Summary) -> None:
        """Each moment's prediction, and the mesh in the pieces that were first seen between moments."""
        for moment in summary.moments:
            self._stream.set_time("run", duration=moment.elapsed_s)
            self._add_moment(moment)
        if surface := summary.surface:
            seen_s = surface.first_seen_s[surface.mesh.faces].max(axis=1)
            times_s = [*(moment.elapsed_s for moment in summary.moments[:-1]), np.inf]
            for number, (after_s, until_s) in enumerate(pairwise([-np.inf, *times_s])):
                vertices, faces, colors = surface.keeping((after_s < seen_s) & (seen_s <= until_s)).mesh
                self._stream.set_time("run", duration=summary.moments[number].elapsed_s)
                if len(faces):
                    piece = self._rr.Mesh3D(
                        vertex_positions=vertices, triangle_indices=faces, vertex_colors=colors
                    )
                    self._stream.log(f"measured/mesh/{number}", piece)

    def _add_moment(self, moment: Moment) -> None:
        rr, log, floor_z = self._rr, self._stream.log, moment.floor_z
        heights = floor_z + wall_height(moment) * np.array([0, 0, 1, 1, 0])
        for group, guessed, color in ("measured", False, _MEASURED_COLOR), ("guessed", True, GUESS_COLOR):
            walls = [wall for wall in moment.layout.walls if is_guess(wall) == guessed]
            outlines = [
                np.c_[[each.start, each.end, each.end, each.start, each.start], heights] for each in walls
            ]
            log(f"{group}/walls", rr.LineStrips3D(outlines, colors=color, radii=0.02))
            rooms = [room for room in moment.layout.rooms if is_guess(room) == guessed]
            rings = [np.insert(np.r_[room.polygon, room.polygon[:1]], 2, floor_z, axis=1) for room in rooms]
            log(f"{group}/rooms", rr.LineStrips3D(rings, colors=color, labels=list(map(name_of, rooms))))
            objects = [each for each in moment.objects if is_guess(each) == guessed]
            boxes = rr.Boxes3D(
                centers=np.reshape([each.center for each in objects], (-1, 3)),
                sizes=np.reshape([each.size for each in objects], (-1, 3)),
                quaternions=np.reshape(
                    [to_vector(level_pose(each.center, each.yaw))[3:] for each in objects], (-1, 4)
                ),
                colors=CLASS_COLORS[[each.label for each in objects]],
                labels=list(map(name_of, objects)),
            )
            log(f"{group}/objects", boxes)
        sampled = np.s_[::_ROOM_STRIDE, ::_ROOM_STRIDE]
        unseen = moment.points[sampled][~moment.observed[sampled]]
        log("guessed/room", rr.Points3D(unseen, colors=GUESS_COLOR, radii=0.015))
        log(
            "robot/path",
            rr.LineStrips3D([np.insert(moment.path, 2, floor_z, axis=1)], colors=PATH_COLOR, radii=0.02),
        )
        if view := moment.next_view:
            ahead = (np.cos(view.yaw), np.sin(view.yaw), 0)
            arrow = rr.Arrows3D(
                origins=[(*view.position, floor_z)], vectors=[ahead], colors=NEXT_VIEW_COLOR, radii=0.04
            )
            log("robot/next_view", arrow)
        else:
            log("robot/next_view", rr.Clear(recursive=False))
