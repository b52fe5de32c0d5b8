"""Coloured triangle meshes, and the simple solids that the layout is built from."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

Color = tuple[int, int, int]

NO_COLOR: Color = (190, 187, 180)
"""For a measured surface that no camera gave a colour."""
_LIGHT = np.array([0.42, -0.22, 0.62])
_BOX_SIDES = np.array([(3, 2, 1, 0), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)])


class Mesh(NamedTuple):
    vertices: np.ndarray = np.zeros((0, 3))
    """(N, 3) metres."""
    faces: np.ndarray = np.zeros((0, 3), np.int32)
    """(M, 3) indices of vertices, anticlockwise as seen from the front."""
    colors: np.ndarray = np.zeros((0, 3), np.uint8)
    """(N, 3) uint8 sRGB."""

    def keeping(self, faces: np.ndarray) -> tuple["Mesh", np.ndarray]:
        """The mesh of the faces in a mask, and a mask of the vertices that it still has."""
        kept, used = self.faces[faces], np.zeros(len(self.vertices), bool)
        used[kept] = True
        return Mesh(self.vertices[used], (np.cumsum(used) - 1)[kept], self.colors[used]), used

    def moved(self, pose: np.ndarray) -> "Mesh":
        return self._replace(vertices=self.vertices @ pose[:3, :3].T + pose[:3, 3])

    def lit(self, strength: float = 1.0) -> "Mesh":
        """Shaded by a light that is fixed in the world, so that a renderer needs none. Level faces stay as they are."""
        shade = 1 + strength * 0.3 * (self.vertex_normals() @ _LIGHT - _LIGHT[2]).clip(-1, 0)
        return self._replace(colors=(self.colors * shade[:, None]).astype(np.uint8))

    def vertex_normals(self) -> np.ndarray:
        """(N, 3) unit normals, from the faces round each vertex, weighted by their area."""
        a, b, c = (self.vertices[corner] for corner in self.faces.T)
        areas = np.repeat(np.cross(b - a, c - a), 3, axis=0)
        sums = np.column_stack(
            [np.bincount(self.faces.ravel(), each, len(self.vertices)) for each in areas.T]
        )
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)


class Surface(NamedTuple):
    """What was measured over a run."""

    mesh: Mesh = Mesh()
    first_seen_s: np.ndarray = np.zeros(0, np.float32)
    """(N,) when, in the run, each vertex was first measured."""

    def keeping(self, faces: np.ndarray) -> "Surface":
        mesh, used = self.mesh.keeping(faces)
        return Surface(mesh, self.first_seen_s[used])


def joined(meshes: Iterable[Mesh]) -> Mesh:
    parts = [Mesh(), *meshes]
    firsts = np.cumsum([len(part.vertices) for part in parts])
    return Mesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate(
            [part.faces + end - len(part.vertices) for part, end in zip(parts, firsts, strict=True)]
        ),
        np.concatenate([part.colors for part in parts]),
    )


def from_quads(quads: np.ndarray, colors: np.ndarray | Color) -> Mesh:
    """(N, 4, 3) anticlockwise corners, with one colour or (N, 3). They share no vertex, so edges look sharp."""
    faces = 4 * np.arange(len(quads))[:, None] + (0, 1, 2, 0, 2, 3)
    each = np.broadcast_to(np.asarray(colors, np.uint8), (len(quads), 3))
    return Mesh(quads.reshape(-1, 3), faces.reshape(-1, 3), np.repeat(each, 4, axis=0))


def box(corners: np.ndarray, color: Color, top: Color | None = None) -> Mesh:
    """(..., 8, 3) corners: anticlockwise round the bottom, then round the top."""
    quads = corners[..., _BOX_SIDES, :].reshape(-1, 4, 3)
    return from_quads(quads, np.resize([color, top or color, *[color] * 4], (len(quads), 3)))


def post(place: np.ndarray, radius: float, low_z: float, high_z: float, color: Color) -> Mesh:
    """An upright cylinder at (x, y)."""
    angles = np.linspace(0, 2 * np.pi, 21)
    ring = place + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    low, high = (np.insert(ring, 2, z, axis=1) for z in (low_z, high_z))
    top = np.broadcast_to((*place, high_z), high[1:].shape)
    quads = (
        np.stack([low[:-1], low[1:], high[1:], high[:-1]], axis=1),
        np.stack([high[:-1], high[1:], top, top], axis=1),
    )
    return from_quads(np.concatenate(quads), color)


def rods(starts: np.ndarray, ends: np.ndarray, width: float, color: Color) -> Mesh:
    """Square bars between (N, 3) pairs of points. They stand in for lines, which renderers draw differently."""
    along = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True).clip(1e-9)
    side = np.cross(along, np.where(abs(along[:, 2:]) > 0.9, (1, 0, 0), (0, 0, 1)))
    side /= np.linalg.norm(side, axis=1, keepdims=True).clip(1e-9)
    ring = np.stack([side, np.cross(along, side), -side, -np.cross(along, side)], axis=1)
    ring = (ring + np.roll(ring, 1, axis=1)) * width / 2
    return box(np.concatenate([starts[:, None] + ring, ends[:, None] + ring], axis=1), color)


def flat(polygon: np.ndarray, z: float, color: Color) -> Mesh:
    """A level polygon of (N, 2) corners that faces up. It may be concave."""
    shape = shapely.make_valid(shapely.Polygon(polygon))
    low_y, high_y = polygon[:, 1].min(), polygon[:, 1].max()
    # Between the x of one corner and of the next, the polygon is a set of trapezoids, which are convex.
    strips = [shapely.box(left, low_y, right, high_y) for left, right in pairwise(np.unique(polygon[:, 0]))]
    pieces = shapely.get_parts(shapely.intersection(shape, np.array(strips, object)))
    triangles = shapely.get_parts(shapely.delaunay_triangles(pieces))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    clockwise = ~shapely.is_ccw(shapely.get_exterior_ring(triangles))
    corners[clockwise] = corners[clockwise, ::-1]
    vertices = np.insert(corners.reshape(-1, 2), 2, z, axis=1)
    colors = np.tile(np.array(color, np.uint8), (len(vertices), 1))
    return Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3), colors)
