"""Furniture modelled by people, from Sweet Home 3D libraries (.sh3f). Its class is told from its name and size."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

import numpy as np

from im2pano3d_ros.classes import PERSON, Label
from im2pano3d_ros.errors import InputError

# Each pattern is sought in "category/name", and the first that is found gives the kind and the class.
_NAMED = {
    "person": (PERSON, r"/((fe)?male|boy|girl)$"),
    "": (
        Label.OBJS,
        r"^(exterior|vehicles|staircases|characters|trees?)/|rail|roof|fence|street|park |post$",
    ),
    "door": (Label.DOOR, r"/(double |exterior |glass |front )?door( with panes| glass)?$"),
    "curtain": (Label.WINDOW, r"/curtain$|blind$"),
    "office chair": (Label.CHAIR, r"^office/(office |arm)?chair$"),
    "armchair": (Label.CHAIR, r"armchair( ottoman)?$|rocking chair|/puff"),
    "chair": (Label.CHAIR, r"(?<!wheel)chair( with cushion)?$|stool$|class seat|/(piano )?bench$"),
    "bunk bed": (Label.BED, r"(bunk|loft|mezzanine|baby) bed|/crib"),
    "bed": (Label.BED, r"(?<!sofa )bed( cherry)?$|/futon$|opened.* sofa"),
    "sofa": (Label.SOFA, r"sofa|couch"),
    "screen": (Label.TV, r"/tv( 16:9)?$|flat tv|imac|monitor"),
    "cabinet": (
        Label.CABINET,
        r"cabinet|wardrobe|cupboard|chest$|drawer|dresser|bedside table|/locker|tv (stand|center|shelf)|"
        r"sideboard|pantry|island(?! bath)|vanity|china$|contemporary living room|/sink$|room/box$|office/box$",
    ),
    "shelves": (Label.FURN, r"bookcase|shel(f|ves|ving)|rack .*height|cd rack"),
    "table": (Label.TABLE, r"(?<!changing )(?<!football )table( on .*| with .*)?$|desk$|workbench"),
    "bathtub": (Label.FURN, r"bath( l shape)?$|bathtub"),
    "shower": (Label.FURN, r"shower (stall|cabin|curtain)"),
    "basin": (Label.FURN, r"washbasin|lavatory"),
    "toilet": (Label.OBJS, r"toilets? unit|hanged toilet|bidet"),
    "fridge": (Label.OBJS, r"fridge|refrid?gerator"),
    "appliance": (
        Label.OBJS,
        r"(washing|dryer) machine|washer|large stove|freezer|copier|water cooler|furnace",
    ),
    "plant": (Label.OBJS, r"plant$|ficus|yucca|spathiphyllum|tree$"),
    "radiator": (Label.OBJS, r"radiator"),
    "clothes": (Label.OBJS, r"/(dress|jacket|short|skirt|trousers|folded clothes|pillow)$"),
}
_SMALLEST_M, _SMALL_M, _LARGEST_M, _FLAT_M = 0.2, 0.55, 2.8, 0.08


@dataclass(frozen=True)
class CatalogueEntry:
    archive: Path
    member: str
    kind: str
    label: int
    size_m: tuple[float, float, float]
    """Width, depth and height."""
    elevation_m: float
    rotation: tuple[float, ...]
    """A 3 x 3 matrix, row by row, that stands the file's mesh upright."""


def read_catalogues(folder: Path) -> list[CatalogueEntry]:
    """The indoor models of every library in a folder."""
    entries = []
    for archive in sorted(folder.glob("*.sh3f")):
        for fields in _catalogue(archive):
            try:
                width, depth, height, elevation = (
                    float(fields.get(key, 0)) / 100 for key in ("width", "depth", "height", "elevation")
                )
                rotation = tuple(map(float, fields.get("modelRotation", "1 0 0 0 1 0 0 0 1").split()))
                title, member = f"{fields.get('category', '')}/{fields['name']}", fields["model"].lstrip("/")
            except (KeyError, ValueError) as error:
                raise InputError(f"{archive} has a damaged entry in its catalogue: {error}") from error
            size_m = width, depth, height
            kind, label = _classify(title.lower(), size_m, elevation)
            if kind and member.endswith(".obj") and min(size_m) > 0:
                entries.append(CatalogueEntry(archive, member, kind, label, size_m, elevation, rotation))
    if not entries:
        raise InputError(f"there is no Sweet Home 3D furniture library (.sh3f) in {folder}")
    return entries


def _classify(title: str, size_m: tuple[float, ...], elevation_m: float) -> tuple[str, int]:
    """The kind, which is empty for what has no place in a room, and the class."""
    for kind, (label, pattern) in _NAMED.items():
        if re.search(pattern, title):
            hangs = elevation_m > 0.7 and kind in ("cabinet", "shelves")
            return f"hanging {kind}" if hangs else kind, label
    if title.startswith("doors and windows/") or not _SMALLEST_M < max(size_m) < _LARGEST_M:
        return "", Label.OBJS
    if elevation_m > 0:
        is_overhead = elevation_m + size_m[2] > 2.3 and re.search("^lights/|ceiling", title)
        return "ceiling lamp" if is_overhead else "hanging object", Label.OBJS
    if size_m[2] < _FLAT_M:
        return "", Label.OBJS
    if title.startswith("lights/"):
        return "lamp", Label.OBJS
    label = (
        Label.FURN if re.search("piano|organ|table|clothes rack", title) and max(size_m) > 1 else Label.OBJS
    )
    label = Label.WALL if re.search("fireplace|/screen$", title) else label
    return "small object" if max(size_m) < _SMALL_M else "large object", label


def _catalogue(archive: Path) -> list[dict[str, str]]:
    try:
        with ZipFile(archive) as file:
            text = file.read("PluginFurnitureCatalog.properties").decode("latin-1")
    except (BadZipFile, KeyError) as error:
        raise InputError(f"{archive} is not a furniture library: {error}") from error
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries[number][key] = value
    return list(entries.values())


def read_mesh(entry: CatalogueEntry) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Triangles in metres, the material of each, and the materials' colours (NaN if textured).

    The mesh stands on the origin, with z up and its front towards +y.
    """
    try:
        with ZipFile(entry.archive) as file:
            text, mtl = (
                file.read(entry.member).decode("latin-1"),
                PurePosixPath(entry.member).with_suffix(".mtl"),
            )
            materials = file.read(str(mtl)).decode("latin-1") if str(mtl) in file.namelist() else ""
        faces, names = [], {"": 0}
        for part in f"usemtl -\n{text}".split("usemtl")[1:]:
            number = names.setdefault(part.split(None, 1)[0], len(names))
            for line in re.findall(r"^f (.*)", re.sub(r"/\S*", "", part), re.MULTILINE):
                first, *rest = map(int, line.split())
                faces += [(first, *pair, number) for pair in pairwise(rest)]
        vertices = np.loadtxt(re.findall(r"^v (.*)", text, re.MULTILINE), np.float32, usecols=(0, 1, 2))
        # The files have y up, and their fronts towards +z.
        vertices = (vertices @ np.reshape(entry.rotation, (3, 3)).T)[:, [0, 2, 1]] * (-1, 1, 1)
        table = np.array(faces)
        corners = vertices[table[:, :3] - 1]
    except (BadZipFile, IndexError, KeyError, ValueError) as error:
        raise InputError(f"{entry.member} in {entry.archive} cannot be read: {error}") from error
    plain = {
        block.split()[0]: tuple(map(float, found.groups()))
        for block in materials.split("newmtl")[1:]
        if (found := re.search(r"^\s*Kd\s+(\S+)\s+(\S+)\s+(\S+)", block, re.MULTILINE))
        and "map_Kd" not in block
    }
    unit = (corners - corners.min((0, 1))) / np.ptp(corners, (0, 1)).clip(1e-9) - (0.5, 0.5, 0)
    colors = np.array([plain.get(name, (np.nan,) * 3) for name in names])
    return (unit * entry.size_m).astype(np.float32), table[:, 3], colors
