"""Furniture modelled by people, from Sweet Home 3D libraries (.sh3f), and rooms furnished with it."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

import numpy as np

from im2pano3d_ros.classes import PERSON, Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.sim.scene import Scene

_ENDINGS: dict[int, str] = {
    Label.SOFA: r"sofa( \d seats)?|couch",
    Label.CHAIR: "chair( with cushion)?|stool",
    Label.TABLE: "(?<!bedside )(?<!changing )table|desk",
    Label.BED: "bed",
    Label.TV: "^tv( 16:9)?|flat tv|^screen",
    Label.DOOR: "^(double |exterior |glass )?door( with panes)?",
    Label.CABINET: "(?<!upper )cabinet|wardrobe|cupboard|^chest|drawers|bedside table|locker|tv stand",
    Label.FURN: "bookcase|shelves|bath|bathtub|washbasin|shower stall",
    Label.OBJS: "plant|ficus|yucca|lamp|radiator|fridge|box|dustbin|trash can|backpack|suitcase|laptop|"
    "toilets unit|machine|microwave|vase|fruits|basket|crate|scanner",
    PERSON: "^(fe)?male|^boy|^girl",
}
_SMALL_M = 0.55


@dataclass(frozen=True)
class Piece:
    library: Path
    model: str
    label: int
    size_m: tuple[float, ...]
    """Width, depth and height."""


def read_libraries(folder: Path) -> dict[int, list[Piece]]:
    """The pieces whose name gives their class, by class."""
    pieces = defaultdict(list)
    for library in sorted(folder.glob("*.sh3f")):
        for entry in _catalogue(library):
            name = entry["name"].lower()
            label = next((label for label, ends in _ENDINGS.items() if re.search(f"({ends})$", name)), None)
            if label is not None and "modelRotation" not in entry and entry["model"].endswith(".obj"):
                size_m = tuple(float(entry[side]) / 100 for side in ("width", "depth", "height"))
                pieces[label].append(Piece(library, entry["model"].lstrip("/"), label, size_m))
    if not pieces:
        raise InputError(f"there is no Sweet Home 3D furniture library (.sh3f) in {folder}")
    return pieces


def furnish(
    pieces: dict[int, list[Piece]], bounds: tuple[float, ...], eye: np.ndarray, rng: np.random.Generator
) -> list[Scene]:
    """Pieces that stand within (x0, y0, x1, y1), clear of each other and of `eye`."""
    labels = [*pieces, *(label for label in (Label.SOFA, Label.CHAIR, Label.TABLE) * 2 if label in pieces)]
    small = [piece for piece in pieces.get(Label.OBJS, []) if max(piece.size_m) < _SMALL_M]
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
    piece: Piece, bounds: tuple[float, ...], eye: np.ndarray, rng: np.random.Generator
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


def _placed(piece: Piece, base: tuple[float, ...], yaw: float, rng: np.random.Generator) -> Scene:
    triangles, material, colors = _mesh(piece)
    cos, sin = math.cos(yaw), math.sin(yaw)
    turned = triangles @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32) + np.array(
        base, np.float32
    )
    # A textured material has no one colour, and upholstery and paint come in any.
    is_painted = piece.label not in (Label.TV, Label.OBJS) and rng.random() < 0.5
    drawn = rng.uniform(0.08, 0.85, (len(colors), 1)) * rng.lognormal((0.1, 0, -0.15), 0.15, colors.shape)
    colors = np.where(np.isnan(colors) | is_painted, drawn, colors)
    face_color = (255 * colors).clip(8, 255).astype(np.uint8)[material]
    return Scene(turned, np.full(len(turned), piece.label, np.uint8), face_color)


def _catalogue(library: Path) -> list[dict[str, str]]:
    try:
        with ZipFile(library) as archive:
            text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    except (BadZipFile, KeyError) as error:
        raise InputError(f"{library} is not a furniture library: {error}") from error
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries[number][key] = value
    return list(entries.values())


@lru_cache(maxsize=512)
def _mesh(piece: Piece) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Triangles that stand on the origin, the material of each, and the materials' colours (NaN if textured)."""
    with ZipFile(piece.library) as archive:
        text, mtl = (
            archive.read(piece.model).decode("latin-1"),
            str(PurePosixPath(piece.model).with_suffix(".mtl")),
        )
        materials = archive.read(mtl).decode("latin-1") if mtl in archive.namelist() else ""
    plain = {
        block.split()[0]: tuple(map(float, found.groups()))
        for block in materials.split("newmtl")[1:]
        if (found := re.search(r"^\s*Kd\s+(\S+)\s+(\S+)\s+(\S+)", block, re.MULTILINE))
        and "map_Kd" not in block
    }
    faces, names = [], {"": 0}
    for part in f"usemtl -\n{text}".split("usemtl")[1:]:
        number = names.setdefault(part.split(None, 1)[0], len(names))
        for line in re.findall(r"^f (.*)", re.sub(r"/\S*", "", part), re.MULTILINE):
            first, *rest = map(int, line.split())
            faces += [(first, *pair, number) for pair in pairwise(rest)]
    # The files have y up, and their fronts towards +z.
    vertices = np.loadtxt(re.findall(r"^v (.*)", text, re.MULTILINE), np.float32, usecols=(0, 2, 1)) * (
        1,
        -1,
        1,
    )
    table = np.array(faces)
    corners = vertices[table[:, :3] - 1]
    unit = (corners - corners.min((0, 1))) / np.ptp(corners, (0, 1)).clip(1e-9) - (0.5, 0.5, 0)
    colors = np.array([plain.get(name, (np.nan,) * 3) for name in names])
    return (unit * piece.size_m).astype(np.float32), table[:, 3], colors
