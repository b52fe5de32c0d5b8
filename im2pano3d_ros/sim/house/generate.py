"""From a seed to a whole furnished building."""

from dataclasses import dataclass
from random import Random

import numpy as np

from im2pano3d_ros.sim.house.builder import HouseBuilder
from im2pano3d_ros.sim.house.furnish import furnish
from im2pano3d_ros.sim.house.library import Library
from im2pano3d_ros.sim.house.plan import BUILDING_KINDS, Border, PlannedRoom, draw_plan
from im2pano3d_ros.sim.house.shell import Shell
from im2pano3d_ros.sim.scene import Scene

_CEILING_M = {"home": (2.3, 3.3, 2.45), "office": (2.45, 3.8, 2.7), "hall": (2.6, 4.8, 3.0)}
_LIVED_IN_SCALES = (0.85, 0.92, 1, 1, 1, 1.1, 1.35)
_CROWDING = {"bedroom": 2.0, "bathroom": 1.5, "office": 1.5, "open office": 1.5}


@dataclass(frozen=True, eq=False)
class House:
    """A closed building with its floor at z = 0 and its walls along the axes."""

    scene: Scene
    rooms: list[PlannedRoom]
    obstacles: np.ndarray
    """(N, 4) rectangles (x0, y0, x1, y1) round every wall and group of furniture."""
    ceilings: dict[PlannedRoom, float]
    """Each room's height."""

    def clearance(self, xy: np.ndarray) -> np.ndarray:
        """Distance from each of (M, 2) places to the nearest obstacle."""
        gaps = np.maximum(
            np.maximum(self.obstacles[:, :2] - xy[:, None], xy[:, None] - self.obstacles[:, 2:]), 0
        )
        return np.hypot(gaps[..., 0], gaps[..., 1]).min(axis=1)

    def standing_places(self, rng: np.random.Generator, count: int, clearance_m: float = 0.4) -> np.ndarray:
        """(count, 2) places on the open floor. Small and crowded rooms get more than their share by area."""
        bounds = np.array([room.bounds for room in self.rooms])
        weights = np.array([room.bounds.area**0.7 * _CROWDING.get(room.use, 1) for room in self.rooms])
        places = np.empty((0, 2))
        while len(places) < count:
            chosen = bounds[rng.choice(len(bounds), 4 * count + 4, p=weights / weights.sum())]
            xy = rng.uniform(chosen[:, :2], chosen[:, 2:])
            places = np.vstack([places, xy[self.clearance(xy) > clearance_m]])
            clearance_m *= 1 if len(places) else 0.98
        return places[:count]

    def room_at(self, x: float, y: float) -> PlannedRoom | None:
        inside = (
            r for r in self.rooms if r.bounds.x0 <= x <= r.bounds.x1 and r.bounds.y0 <= y <= r.bounds.y1
        )
        return next(inside, None)


def generate_house(
    seed: int | str,
    kind: str | None = None,
    closed_doors: float = 0.0,
    *,
    lived_in: bool = False,
    library: Library | None = None,
    plan: tuple[list[PlannedRoom], list[Border]] | None = None,
) -> House:
    """Build a home, office or hall (by default, any). `closed_doors` is the chance that an inner door is shut.

    One that is `lived_in` is fuller and untidy, varies more in size, and has walls that are not square. A robot
    may find its way blocked there. With a `library`, most furniture is its meshes, which need not be closed.
    A `plan` takes the place of a drawn one.
    """
    rng = Random(seed)
    kind = kind or rng.choices(list(BUILDING_KINDS), list(BUILDING_KINDS.values()))[0]
    rooms, borders = plan or draw_plan(rng, kind, rng.choice(_LIVED_IN_SCALES) if lived_in else 1.0)
    builder = HouseBuilder(library, mess=rng.uniform(0.2, 1.7) if lived_in else 0.0)
    shell = Shell(builder, rng, rooms, ceiling_z=rng.triangular(*_CEILING_M[kind]))
    for border in borders:
        shell.add(border, closed_doors)
    fullness = rng.lognormvariate(0.15, 0.45)
    for space in shell.spaces.values():
        furnish(space, fullness)
    obstacles = shell.wall_footprints + [rect for space in shell.spaces.values() for rect in space.obstacles]
    ceilings = {room: space.ceiling_z for room, space in shell.spaces.items()}
    return House(builder.build(), rooms, np.array(obstacles), ceilings)
