"""Views of generated houses, flat-coloured as the simulator draws them, or textured and lit."""

import math
from dataclasses import replace
from functools import lru_cache, reduce
from operator import add

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from im2pano3d_ros.classes import Label
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.networks.segmentation.shapes import world_points
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import House, generate_house
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_train.data.readers.sweet_home import CatalogueEntry
from im2pano3d_train.labeller.furniture import furnish

_VIEWS_PER_HOUSE = 4
_TRIES = 4
"""At a view that is neither bare walls nor one thing from too close."""
_FLAT_SHARE, _REFURNISHED_SHARE = 0.35, 0.65
_SHELL = Label.CEILING, Label.FLOOR, Label.WALL, Label.WINDOW, Label.DOOR


def rendered_view(
    series: str,
    index: int,
    rng: np.random.Generator,
    size: tuple[int, int],
    camera_m: tuple[float, ...],
    pieces: dict[int, list[CatalogueEntry]],
) -> tuple[Frame, bool]:
    """A labelled frame with a real camera's errors in depth and pose, and whether it is flat-coloured."""
    house, is_flat = _house(f"{series}/{index // _VIEWS_PER_HOUSE}"), rng.random() < _FLAT_SHARE
    camera = DepthCamera(size[1], size[0], math.radians(rng.uniform(*((80, 125) if is_flat else (55, 95)))))
    pieces = pieces if rng.random() < _REFURNISHED_SHARE else {}
    for _ in range(_TRIES):
        scene, pose = _staged(house, pieces, camera_m, rng)
        frame = camera.capture(scene, pose, labels=True)
        assert frame.labels is not None
        if 0.15 < np.mean(frame.labels > Label.WALL) < 0.8:
            break
    color = frame.color if is_flat else _textured(frame, rng)
    believed = pose.copy()
    believed[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.012, 3)).as_matrix() @ pose[:3, :3]
    believed[2, 3] += rng.normal(0, 0.04)
    grain = gaussian_filter(rng.standard_normal(size, np.float32), 3) * rng.uniform(0, 0.04)
    depth = frame.depth * (1 + grain * np.minimum(frame.depth, 5))
    return replace(frame, depth=depth, pose=believed, color=color), is_flat


@lru_cache(maxsize=2)
def _house(seed: str) -> House:
    return generate_house(seed, closed_doors=0.6)


def _staged(
    house: House,
    pieces: dict[int, list[CatalogueEntry]],
    camera_m: tuple[float, ...],
    rng: np.random.Generator,
) -> tuple[Scene, np.ndarray]:
    """The house and a camera's pose in it. With `pieces`, they replace its furniture and the camera faces one."""
    low, high = camera_m
    height_m = rng.uniform(low, high) if rng.random() < 0.5 else np.clip(rng.normal(1.4, 0.15), low, high)
    eye, scene, pitch = (
        np.array([*house.standing_places(rng, 1)[0], height_m]),
        house.scene,
        rng.normal(-0.08, 0.2),
    )
    room = house.room_at(*eye[:2])
    if not (room and pieces and (placed := furnish(pieces, tuple(room.bounds), eye, rng))):
        return scene, optical_pose(eye, rng.uniform(0, math.tau), pitch)
    kept = np.isin(scene.face_class, _SHELL)
    shell = Scene(scene.triangles[kept], scene.face_class[kept], scene.face_color[kept])
    x, y, z = placed[0].triangles.mean((0, 1)) - eye
    yaw, pitch = math.atan2(y, x) + rng.normal(0, 0.25), 0.7 * math.atan2(z, math.hypot(x, y)) + 0.4 * pitch
    return reduce(add, placed, shell), optical_pose(eye, yaw, pitch)


def _textured(frame: Frame, rng: np.random.Generator) -> np.ndarray:
    """Blocks of noise, stretched at random for each class, pass for planks, tiles, grain and weave."""
    assert frame.color is not None
    assert frame.labels is not None
    points = np.nan_to_num(world_points(frame, frame.depth.shape))
    noise, shade = rng.standard_normal((32, 32, 32), np.float32), np.ones(frame.depth.shape, np.float32)
    for fewest, most in (0.7, 9), (6, 150):
        cells_a_metre = np.exp(rng.uniform(math.log(fewest), math.log(most), (256, 3))).astype(np.float32)
        strength = 0.09 * rng.random(256, np.float32) ** 2 * (0.25 if most < 10 else 1)
        strength[Label.FLOOR], strength[Label.WALL] = rng.uniform(0, 0.14), strength[Label.WALL] / 2
        i, j, k = np.moveaxis(((points + 100.013) * cells_a_metre[frame.labels]).astype(np.int32) & 31, 2, 0)
        shade += strength[frame.labels] * noise[i, j, k]
    lamp = frame.pose[:3, 3] + (*rng.normal(0, 1.5, 2), 0.8)
    shade *= 0.55 + 0.75 / (1 + np.square(points - lamp.astype(np.float32)).sum(2) / rng.uniform(3, 20))
    # What lies behind its surroundings is in their shadow.
    nearness = 1 / frame.depth
    shade *= 1 - (4 * (gaussian_filter(nearness, 7) - nearness) / (nearness + 0.05)).clip(-0.03, 0.45)
    tints = rng.lognormal(0, 0.1, (256, 3)) * np.where(
        rng.random((256, 1)) < 0.2, rng.uniform(0.15, 1, (256, 1)), 1
    )
    return (
        (frame.color * tints.astype(np.float32)[frame.labels] * shade[..., None])
        .clip(1, 255)
        .astype(np.uint8)
    )
