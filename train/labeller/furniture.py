"""Rooms furnished with whole, coloured meshes, for the colour head's renders."""

import math
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from im2pano3d_ros.classes import PERSON, Label
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_train.data.readers.sweet_home import CatalogueEntry, read_catalogues, read_mesh

_mesh = lru_cache(maxsize=512)(read_mesh)


def read_libraries(folder: Path) -> dict[int, list[CatalogueEntry]]:
    """The pieces that stand on a floor or a table, by class."""
    pieces = defaultdict(list)
    for entry in read_catalogues(folder):
        if not entry.elevation_m or entry.label == Label.TV:
            pieces[entry.label].append(entry)
    return dict(pieces)


def furnish(
    pieces: dict[int, list[CatalogueEntry]],
    bounds: tuple[float, ...],
    eye: np.ndarray,
    rng: np.random.Generator,
) -> list[Scene]:
    """Pieces that stand within (x0, y0, x1, y1), clear of each other and of `eye`."""
    labels = [*pieces, *(label for label in (Label.SOFA, Label.CHAIR, Label.TABLE) * 2 if label in pieces)]
    small = [piece for piece in pieces.get(Label.OBJS, []) if piece.kind == "small object"]
    scenes, taken = [], [(eye[:2], np.full(2, 0.35))]
    for label in rng.choice(labels, 14):
        piece = pieces[label][rng.integers(len(pieces[label]))]
        center, half, yaw = _place(piece, bounds, eye, rng)
        if any((abs(center - other) < half + reach).all() for other, reach in taken):
            continue
        taken.append((center, half))
        scenes.append(_placed(piece, (*center, rng.uniform(0.6, 1.3) if label == Label.TV else 0), yaw, rng))
        if label in (Label.TABLE, Label.CABINET) and small and rng.random() < 0.6:
            scenes.append(_placed(small[rng.integers(len(small))], (*center, piece.size_m[2]), yaw, rng))
    return scenes


def _place(
    piece: CatalogueEntry, bounds: tuple[float, ...], eye: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """The centre, half the sides of the footprint, and the yaw. At yaw 0 a piece's back is towards +y."""
    quarter = rng.integers(4)
    half = np.roll(piece.size_m[:2], quarter) / 2
    low, high = bounds[:2] + half + 0.08, bounds[2:] - half - 0.08
    center = np.clip(eye[:2] + rng.uniform(-3, 3, 2), low, high)
    if piece.label in (Label.CHAIR, Label.TABLE, Label.OBJS, PERSON) or (
        piece.label == Label.SOFA and rng.random() < 0.4
    ):
        return center, half, quarter * math.pi / 2 + rng.normal(0, 0.15)
    axis = 1 - quarter % 2
    center[axis] = (high if quarter in (0, 3) else low)[axis]
    return center, half, quarter * math.pi / 2


def _placed(piece: CatalogueEntry, base: tuple[float, ...], yaw: float, rng: np.random.Generator) -> Scene:
    triangles, material, colors = _mesh(piece)
    cos, sin = math.cos(yaw + math.pi), math.sin(yaw + math.pi)
    turned = triangles @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32) + np.array(
        base, np.float32
    )
    # A textured material has no one colour, and upholstery and paint come in any.
    is_painted = piece.label not in (Label.TV, Label.OBJS) and rng.random() < 0.5
    drawn = rng.uniform(0.08, 0.85, (len(colors), 1)) * rng.lognormal((0.1, 0, -0.15), 0.15, colors.shape)
    colors = np.where(np.isnan(colors) | is_painted, drawn, colors)
    face_color = (255 * colors).clip(8, 255).astype(np.uint8)[material]
    return Scene(turned, np.full(len(turned), piece.label, np.uint8), face_color)
