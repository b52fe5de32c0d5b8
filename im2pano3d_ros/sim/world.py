"""The places to explore: generated houses, meshes and extruded floor plans."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_closing, binary_dilation, binary_opening, minimum_filter

from im2pano3d_ros.classes import Label
from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import OCCUPIED, UNKNOWN, Grid, center_of
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.quick.building import Building, from_scene
from im2pano3d_ros.sim.scene import Scene, SceneBuilder
from im2pano3d_ros.sim.truth import MAX_AREA_M2, SIDE_M, Truth

CONFIG = Config(robot_radius=0.2, robot_height=1.0, max_range=4.0, drive_speed=0.3, turn_speed=1.0)
"""The simulated robot."""

_CEILING_M = 2.6
_FREE_GREY, _WALL_GREY = 250, 190
_FULL_SCALES = 1, 255, 65535, np.inf
_STAIRWELL_CELLS, _GLASS_CELLS = (40, 20), (1, 40)


@dataclass(frozen=True, eq=False)
class World:
    name: str
    scene: Scene
    """What a camera sees."""
    indoors: np.ndarray | None = None
    """(N, 2) places that tell the inside of the building from, say, its terrace."""
    glass: Scene | None = None
    """Solid but invisible."""
    slam_map: Grid | None = None
    """Holds the glass, as a map that was drawn by other means would."""

    @cached_property
    def truth(self) -> Truth:
        return _truth_of(self.scene + self.glass if self.glass else self.scene, self.indoors)

    @cached_property
    def building(self) -> Building:
        """For casting rays in the plan."""
        return from_scene(self.scene)

    def starts(self, count: int) -> np.ndarray:
        """(count, 3) x, y and yaw, which are the same on every call."""
        places = self.truth.standing_places(np.random.default_rng(0), count)
        return np.column_stack([places, np.random.default_rng(1).uniform(-np.pi, np.pi, count)])


def load_world(name: str) -> World:
    """`home:SEED`, `office:SEED` or `hall:SEED`; a mesh's .npz; or a plan's image, with `@X0:X1` for a part."""
    if generated := re.fullmatch(r"(home|office|hall):(\d+)", name):
        return World(name, generate_house(int(generated[2]), generated[1]).scene)
    part = re.fullmatch(r"(.+)@(\d+):(\d+)", name)
    path = Path(part[1] if part else name).expanduser()
    if not path.is_file():
        raise InputError(f"'{name}' is neither a file nor a generated building such as home:3")
    if path.suffix.lower() == ".npz" and not part:
        scene = Scene.load(path)
        with np.load(path) as file:
            return World(path.stem, scene, file.get("free_xy"))
    free = _read_plan(path)
    if part:
        free = free[:, round(int(part[2]) / SIDE_M) : round(int(part[3]) / SIDE_M)]
    free = np.pad(binary_opening(free, np.ones((5, 5))), 3)
    title = f"{path.stem}@{part[2]}:{part[3]}" if part else path.stem
    return World(title, _extrude(free), (np.argwhere(free[::4, ::4])[:, ::-1] * 4 + 0.5) * SIDE_M)


def _extrude(free: np.ndarray) -> Scene:
    """Walls round the true cells of a plan at 0.05 m a cell, between a floor and a ceiling."""
    if not free.any():
        raise InputError("the floor plan has no free (white) pixels")
    builder, (rows, columns) = SceneBuilder(), free.shape
    builder.box((0, 0, -0.1), (columns * SIDE_M, rows * SIDE_M, 0), Label.FLOOR)
    builder.box((0, 0, _CEILING_M), (columns * SIDE_M, rows * SIDE_M, _CEILING_M + 0.1), Label.CEILING)
    began: dict[tuple[int, int], int] = {}
    for row, wall in enumerate(binary_dilation(free, np.ones((5, 5), bool)) & ~free):
        runs = {(x0, x1) for x0, x1 in np.flatnonzero(np.diff(wall)).reshape(-1, 2) + 1}
        for x0, x1 in sorted(began.keys() - runs):
            low = x0 * SIDE_M, began.pop((x0, x1)) * SIDE_M, 0
            builder.box(low, (x1 * SIDE_M, row * SIDE_M, _CEILING_M), Label.WALL)
        began = dict.fromkeys(runs, row) | began
    return builder.build()


def with_hazards(world: World) -> World:
    """Add an unguarded stairwell of 1 x 2 m and a 2 m glass wall, each in the most open place that is left."""
    (x0, y0), (x1, y1) = _most_open(world.truth, _STAIRWELL_CELLS)
    old, builder = world.scene, SceneBuilder()
    (left, front), (right, back) = world.truth.grid.origin, old.triangles[..., :2].max(axis=(0, 1))
    for a, b, c, d in (
        (left, front, x0, back),
        (x1, front, right, back),
        (x0, front, x1, y0),
        (x0, y1, x1, back),
    ):
        builder.box((a, b, -2), (c, d, 0), Label.FLOOR)
    for step, y in enumerate(np.arange(y0, y1, 0.25)):
        builder.box((x0, y, -2), (x1, y + 0.25, -0.18 * (step + 1)), Label.FLOOR)
    kept = old.triangles[..., 2].max(axis=1) > 0.04
    scene = Scene(old.triangles[kept], old.face_class[kept], old.face_color[kept]) + builder.build()

    low, high = _most_open(_truth_of(scene, world.indoors), _GLASS_CELLS)
    builder = SceneBuilder()
    builder.box((*(low + 0.01), 0), (*(high - 0.01), 2), Label.WINDOW)
    cells = np.pad(np.full(_GLASS_CELLS, OCCUPIED, np.int8), 1, constant_values=UNKNOWN)
    return World(
        f"{world.name}+hazards", scene, world.indoors, builder.build(), Grid(cells, low - SIDE_M, SIDE_M)
    )


def _most_open(truth: Truth, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    room_m = minimum_filter(truth.room_m, shape)
    if not room_m.any():
        raise InputError("the world has no open floor large enough for the hazards")
    low = np.array(np.unravel_index(room_m.argmax(), room_m.shape)) - np.array(shape) // 2
    return center_of(truth.grid, low[::-1] - 0.5), center_of(truth.grid, (low + shape)[::-1] - 0.5)


def _truth_of(scene: Scene, indoors: np.ndarray | None) -> Truth:
    return Truth(scene, CONFIG.robot_radius, CONFIG.robot_height, indoors)


def _read_plan(path: Path) -> np.ndarray:
    from PIL import Image

    try:
        with Image.open(path) as image:
            if image.width * image.height * SIDE_M**2 > MAX_AREA_M2:
                raise InputError(f"{path} covers over {MAX_AREA_M2} square metres at {SIDE_M} m a pixel")
            grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA")), -1, 0)
            if image.mode.startswith("I") or image.mode == "F":
                # Pillow clips deeper images to 8 bits, which would turn every grey white.
                values = np.asarray(image, float)
                grey = np.rint(values * 255 / next(m for m in _FULL_SCALES if values.max() <= m))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is neither a world's .npz nor an image of a floor plan: {error}") from error
    white = (grey >= _FREE_GREY) & (alpha > 0)
    # A narrow grey strip between white areas is a doorway, which plans often leave unclassified.
    return (white | (binary_closing(white, np.ones((11, 11))) & (grey > _WALL_GREY)))[::-1]
