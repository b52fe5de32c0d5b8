"""The measured mesh inside the layout's walls, with the top cut off. The page and overview.png both draw this."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from im2pano3d_ros.classes import CLASS_COLORS
from im2pano3d_ros.display import meshes
from im2pano3d_ros.display.building import (
    DOOR_COLOR,
    FLOOR_COLORS,
    GUESS_COLOR,
    HIGHEST_CUT_M,
    INK,
    NEXT_VIEW_COLOR,
    PATH_COLOR,
    WALL_COLORS,
    WALL_THICKNESS_M,
    length_of,
    main_direction,
    middle_of,
    slab_corners,
    view_fan,
)
from im2pano3d_ros.display.labels import is_guess, name_of
from im2pano3d_ros.display.meshes import Color, Mesh, Surface
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.poses import inverse, level_pose
from im2pano3d_ros.offline.export.drawing import outline_points
from im2pano3d_ros.offline.report.panorama_surface import Paints, panorama_mesh, voxel_mesh
from im2pano3d_ros.offline.report.summary import Moment, Summary
from im2pano3d_ros.planning.layout.result import Layout
from im2pano3d_ros.planning.objects.results import EDGES

BACKGROUND: Color = (243, 243, 247)
CUT_M = 1.3
"""How far above the floor the model is cut at first."""
SNAP_M = 0.2
"""A measured surface this near a wall, and parallel to it, is drawn on the wall, which would otherwise hide it."""
LEAST_NAMED_PX = 85
_STRETCH_M = 1.0
ELEVATION, _ASKEW = np.radians([50, 16])
_SUNK_M = 0.08
"""The layout's floor lies this far down, so that it fills the gaps in a noisy measured floor and never covers it."""
_BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.8).astype(np.uint8)
"""A camera exposes for the windows, which leaves a room dark beside the white of the layout."""


class Tag(NamedTuple):
    """A name, and the point that it is written at."""

    layer: str
    text: str
    at: np.ndarray
    is_guess: bool = False
    span_m: float = 3.0
    """How large the thing is. Its name is left out until that takes `LEAST_NAMED_PX`."""


class Dollhouse:
    """It has a frame of its own: the origin is on the floor under the last viewpoint, and x runs along the walls."""

    def __init__(self, summary: Summary) -> None:
        last = summary.moments[-1]
        self.direction, self.yaw = _facing_the_measured(summary)
        """The yaw of x in the output frame, and the direction of the first view, which is a little askew to y."""
        self._from_final = inverse(level_pose(np.array([*last.center[:2], last.floor_z]), self.direction))
        self.surface: Surface | None = None
        if summary.surface and len(summary.surface.mesh.faces):
            mesh = _on_walls(summary.surface.mesh, last.layout).moved(self._from_final)
            self.surface = summary.surface._replace(
                mesh=mesh._replace(colors=_BRIGHTER[mesh.colors]).lit(0.5)
            )
        photographed = last.pictures["color"][~last.observed].any(axis=1).sum() > (~last.observed).sum() / 2
        self.paint = "color" if photographed else "source"
        """How the predicted room is coloured at first. A 360-degree photograph is laid on it."""
        self.outline = self._outline(last)
        """(N, 3) points that a first view should hold."""

    def layers(self, moment: Moment) -> dict[str, Paints]:
        """All but `surface`. Where there is none, the measured layer is the moment's own panorama."""
        plain = {
            "floors": _floors(moment),
            "walls": _walls(moment),
            "objects": _boxes(moment),
            "path": _path(moment),
            "view": _next_view(moment),
        }
        layers = {name: {"source": meshes.joined(parts)} for name, parts in plain.items()}
        layers["predicted"] = panorama_mesh(moment, observed=False)
        if not self.surface:
            layers["measured"] = panorama_mesh(moment, observed=True)
        if moment.hidden:
            layers["completed"] = voxel_mesh(moment.hidden, moment.floor_z)
        placed = {
            name: {paint: self.placed(mesh, moment) for paint, mesh in paints.items()}
            for name, paints in layers.items()
        }
        # Lit in the model's own frame, so that the walls which face the first view are the bright ones.
        return placed | {"walls": {"source": placed["walls"]["source"].lit()}}

    def placed(self, mesh: Mesh, moment: Moment) -> Mesh:
        return mesh.moved(self._from_final @ moment.final_from_then)

    def tags(self, moment: Moment) -> list[Tag]:
        """The most important first."""
        z, view = moment.floor_z, moment.next_view
        tags = [Tag("view", "next view", np.array([*view.position, z + 1.2]), span_m=1e3)] if view else []
        shapes = {room: shapely.Polygon(room.polygon) for room in moment.layout.rooms}
        for room, shape in sorted(shapes.items(), key=lambda each: -each[1].area):
            middle = np.array([*middle_of(shape, tolerance=0.1), z + 0.9])
            tags.append(Tag("walls", name_of(room), middle, is_guess(room), shape.area**0.5))
        for each in sorted(moment.objects, key=lambda each: -each.confidence):
            tags.append(Tag("objects", name_of(each), each.corners[4:].mean(axis=0), is_guess(each)))
        points = self.placed(Mesh(np.reshape([tag.at for tag in tags], (-1, 3))), moment).vertices
        return [tag._replace(at=point) for tag, point in zip(tags, points, strict=True)]

    def ground(self) -> Mesh:
        """It has the background's colour, and shows only as a shadow round the building."""
        (x0, y0, _), (x1, y1, _) = self.outline.min(axis=0) - 3, self.outline.max(axis=0) + 3
        corners = np.insert([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], 2, -2 * _SUNK_M, axis=1)
        return meshes.from_quads(corners[None], BACKGROUND)

    def _outline(self, last: Moment) -> np.ndarray:
        points = np.vstack([outline_points(last), last.path, last.center[:2]])
        points = self.placed(Mesh(np.insert(points, 2, 0, axis=1)), last).vertices[:, :2]
        shown = (
            self.surface.mesh
            if self.surface
            else self.placed(Mesh(last.points[::8, ::8].reshape(-1, 3)), last)
        )
        if len(shown.vertices) and (self.surface or not last.layout.walls):
            # Without the farthest few, since what is glimpsed through a window would shrink the rest.
            low, high = np.percentile(shown.vertices[:, :2], [0.5, 99.5], axis=0)
            points = np.vstack([points, shown.vertices[::50, :2].clip(low, high)])
        ring = shapely.get_coordinates(shapely.MultiPoint(points).convex_hull.buffer(0.2, quad_segs=1))
        return np.vstack([np.insert(ring, 2, z, axis=1) for z in (0, CUT_M)])


def view_axes(yaw: float, elevation: float) -> np.ndarray:
    """(3, 3) whose columns are right, down and ahead, for a view along `yaw` from above."""
    right = np.array([np.sin(yaw), -np.cos(yaw), 0])
    ahead = np.array([np.cos(yaw) * np.cos(elevation), np.sin(yaw) * np.cos(elevation), -np.sin(elevation)])
    return np.column_stack([right, np.cross(ahead, right), ahead])


def seen_cells(moment: Moment, occupied: bool, z: float, color: Color) -> Mesh:
    """The measured free or occupied cells, joined into a strip for each run along a row."""
    occupancy = moment.occupancy
    chosen = occupancy.observed & ((occupancy.probability > 0.5) == occupied)
    rows, columns = np.nonzero(np.diff(chosen, axis=1, prepend=False, append=False))
    left, right, low = columns[::2], columns[1::2], rows[::2]
    cells = np.stack([left, low, right, low, right, low + 1, left, low + 1], axis=1).reshape(-1, 4, 2)
    return meshes.from_quads(np.insert(occupancy.origin + cells * occupancy.resolution, 2, z, axis=2), color)


def _facing_the_measured(summary: Summary) -> tuple[float, float]:
    """A surface shows only from its front, so the model is looked at the way that the camera mostly looked."""
    last = summary.moments[-1]
    direction = main_direction(last.layout)
    looks = -summary.surface.mesh.vertex_normals() if summary.surface else skybox.rays()[last.observed]
    x, y, _ = looks.sum(axis=0) @ level_pose(np.zeros(3), direction)[:3, :3]
    return direction + np.pi * (y < 0), np.pi / 2 + (_ASKEW if x * y <= 0 else -_ASKEW)


def _floors(moment: Moment) -> Iterator[Mesh]:
    """Violet, except where it was measured."""
    z = moment.floor_z - _SUNK_M
    under_the_panorama = moment.center[:2] + (skybox.rays()[-1] * moment.range_m[-1, :, None])[::-40, :2]
    for polygon in [room.polygon for room in moment.layout.rooms] or [under_the_panorama]:
        yield meshes.flat(polygon, z - 0.01, FLOOR_COLORS[True])
    for occupied in False, True:
        yield seen_cells(moment, occupied, z, FLOOR_COLORS[False])


def _walls(moment: Moment) -> Iterator[Mesh]:
    """Their tops are dark, as on a plan, and violet for a guess."""
    low_z = moment.floor_z - 2 * _SUNK_M
    # Where a guessed wall meets a measured one, the measured top is drawn last and so lies over it.
    for wall in sorted(moment.layout.walls, key=is_guess, reverse=True):
        corners = slab_corners(wall, low_z, moment.floor_z + HIGHEST_CUT_M, WALL_THICKNESS_M / 2)
        yield meshes.box(corners, WALL_COLORS[is_guess(wall)], top=GUESS_COLOR if is_guess(wall) else INK)
    for door in moment.layout.doors:
        sill = slab_corners(door, low_z, moment.floor_z + 0.02)
        yield meshes.box(sill, WALL_COLORS[True] if is_guess(door) else DOOR_COLOR)


def _boxes(moment: Moment) -> Iterator[Mesh]:
    """The edges of a guess are dashed."""
    for each in moment.objects:
        starts, ends = each.corners[EDGES].swapaxes(0, 1)
        for first, last in ((0, 0.2), (0.4, 0.6), (0.8, 1)) if is_guess(each) else ((0, 1),):
            dash_starts, dash_ends = (starts + share * (ends - starts) for share in (first, last))
            yield meshes.rods(dash_starts, dash_ends, 0.025, CLASS_COLORS[each.label]).lit()


def _path(moment: Moment) -> Iterator[Mesh]:
    z, path = moment.floor_z + 0.06, moment.path
    if len(path):
        line = shapely.LineString(np.vstack([path, path[-1:]])).simplify(0.02)
        points = np.insert(shapely.get_coordinates(line), 2, z, axis=1)
        yield meshes.rods(points[:-1], points[1:], 0.045, PATH_COLOR)
        yield meshes.post(path[-1], 0.17, z, z + 0.35, PATH_COLOR).lit()


def _next_view(moment: Moment) -> Iterator[Mesh]:
    z = moment.floor_z + 0.06
    if view := moment.next_view:
        yield meshes.flat(view_fan(view), z + 0.04, (246, 160, 200))
        yield meshes.post(view.position, 0.12, z, z + 0.35, NEXT_VIEW_COLOR).lit()


def _on_walls(mesh: Mesh, layout: Layout) -> Mesh:
    vertices, normals = mesh.vertices.copy(), mesh.vertex_normals()
    by_x = vertices[:, 0].argsort()
    xs = vertices[by_x, 0]
    for wall in layout.walls:
        first, stop = xs.searchsorted(np.sort([wall.start[0], wall.end[0]]) + np.array([-2, 2]) * SNAP_M)
        near, length = by_x[first:stop], max(length_of(wall), 1e-9)
        along = (wall.end - wall.start) / length
        left = np.array([-along[1], along[0]])
        ahead, aside = ((mesh.vertices[near, :2] - wall.start) @ np.column_stack([along, left])).T
        beside = (abs(ahead - length / 2) < length / 2) & (abs(aside) < 2 * SNAP_M)
        near, stretch, aside = near[beside], (ahead[beside] // _STRETCH_M).astype(int), aside[beside]
        facing = normals[near, :2] @ left
        # Where only one side was seen, all that is near belongs to that side, or it would show through the other.
        to_left, to_right = (np.bincount(stretch, side * facing > 0.5)[stretch] for side in (1, -1))
        side = np.where(to_left > 4 * to_right, 1, np.where(to_right > 4 * to_left, -1, 0))
        is_flat = (abs(facing) > 0.5) & (abs(aside) < SNAP_M)
        side = np.where(is_flat & (side == 0), np.sign(facing), side)
        # A trace of the true offset is kept, so that a picture stays in front of the wall that it hangs on.
        on_face = side * (WALL_THICKNESS_M / 2 + 0.025) + 0.1 * aside.clip(-SNAP_M, SNAP_M)
        moves = (side != 0) & (is_flat | (side * aside < side * on_face))
        vertices[near[moves], :2] += (on_face - aside)[moves, None] * left
    return mesh._replace(vertices=vertices)
