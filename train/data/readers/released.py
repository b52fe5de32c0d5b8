"""The format in which Im2Pano3D's Matterport3D and SUNCG panoramas were released."""

import csv
from pathlib import Path

import numpy as np

from im2pano3d_ros.classes import ROOM_TYPES
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.offline.readers.images import read_channel, read_depth, read_image
from im2pano3d_train.data.readers.class_maps import CLASS_MAPS
from im2pano3d_train.data.readers.floor import with_floor
from im2pano3d_train.data.room import TrueRoom

_UNIT_M = 0.00025


class ReleasedPanoramas:
    """`listing` has rows of `house/pano/id,room type`; the houses are under `root`."""

    def __init__(self, root: Path, listing: Path, classes: str) -> None:
        self._classes, self._rooms = CLASS_MAPS[classes], []
        rows = csv.reader(listing.read_text("utf-8-sig", errors="replace").splitlines())
        for line, row in enumerate(([cell.strip() for cell in row if cell.strip()] for row in rows), 1):
            if len(row) == 2 and row[1].isdecimal() and 1 <= int(row[1]) <= len(ROOM_TYPES):
                self._rooms.append((root / row[0].lstrip("/"), int(row[1]) - 1))
            elif row:
                raise InputError(
                    f"{listing}, line {line}: expected 'path,room type from 1 to 8', not {','.join(row)!r}"
                )

    def __len__(self) -> int:
        return len(self._rooms)

    def __getitem__(self, index: int) -> TrueRoom:
        stem, room_type = self._rooms[index]
        depth = read_depth(Path(f"{stem}_d_r0.4.png")) * _UNIT_M
        stored = read_image(Path(f"{stem}_n_r0.4.png"), "RGB") / 127.5 - 1
        colors, ids = read_image(Path(f"{stem}_i_r0.4.jpg"), "RGB"), read_channel(Path(f"{stem}_s_r0.4.png"))
        if {image.shape[:2] for image in (depth, stored, colors, ids)} != {(skybox.HEIGHT, skybox.WIDTH)}:
            raise InputError(f"the images of {stem} must all be {skybox.WIDTH} x {skybox.HEIGHT}")
        # The release has y up, and its faces look along +x, +z, -x and -z.
        normals = stored[..., [0, 2, 1]] * (1, -1, 1)
        lengths = np.linalg.norm(normals, axis=2, keepdims=True)
        valid = (depth > 0) & (abs(lengths[..., 0] - 1) < 0.2)
        normals = (normals / lengths * valid[..., None]).astype(np.float32)
        range_m = (valid * _recentred(depth, normals) / skybox.forwardness()).astype(np.float32)
        canvas = Canvas(
            np.zeros(3), 0.0, range_m, normals, np.maximum(colors, 1), self._classes.take(ids, mode="clip")
        )
        return TrueRoom(with_floor(canvas), room_type)


def _recentred(depth: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """The release's rays are half a pixel right of and below ours, so slide each depth along its plane."""
    ours = skybox.rays() / skybox.forwardness()[..., None]
    right = np.repeat([(0, -1, 0), (-1, 0, 0), (0, 1, 0), (1, 0, 0)], skybox.WIDTH // 4, axis=0)
    theirs = ours + (right - np.array([0, 0, 1])) * 0.5 / skybox.face_intrinsics(skybox.HEIGHT)[0, 0]
    facing_theirs, facing_ours = (np.minimum((normals * rays).sum(2), -0.05) for rays in (theirs, ours))
    return depth * facing_theirs / facing_ours
