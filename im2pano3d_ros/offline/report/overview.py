"""overview.png: the last moment in one picture, for a slide or a message."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from im2pano3d_ros.display.building import GUESS_COLOR, GUESS_TEXT_COLOR, INK, NEXT_VIEW_COLOR, PATH_COLOR
from im2pano3d_ros.display.labels import NUDGES, LabelPlacer
from im2pano3d_ros.display.meshes import Mesh
from im2pano3d_ros.offline.report.dollhouse import (
    BACKGROUND,
    CUT_M,
    ELEVATION,
    LEAST_NAMED_PX,
    Dollhouse,
    Tag,
    seen_cells,
    view_axes,
)
from im2pano3d_ros.offline.report.raster import Raster
from im2pano3d_ros.offline.report.summary import Moment

_FINE = 2
"""All is drawn this many times too large and then shrunk, which smooths the edges."""
_PLAN, _MODEL = _FINE * np.array([(480, 370), (1000, 790)])
_GAP, _TITLE, _LEGEND = _FINE * np.array([20, 50, 44])
_WHITE, _UNKNOWN = (255, 255, 255), (228, 230, 235)
_KEYS = {
    "measured": INK,
    "guessed": GUESS_COLOR,
    "the robot and its path": PATH_COLOR,
    "the next view": NEXT_VIEW_COLOR,
}


def write_overview(path: Path, moment: Moment, house: Dollhouse) -> None:
    """Two small panels on the left, without the guesses and with them, and the dollhouse on the right."""
    layers = {
        name: paints.get(house.paint, paints["source"]) for name, paints in house.layers(moment).items()
    }
    layers["walls"] = _lowered(layers["walls"])
    surfaces = [house.surface.mesh] if house.surface else [layers["measured"], layers["predicted"]]
    model = Raster(_MODEL, view_axes(house.yaw, ELEVATION), 1.04 * house.outline, BACKGROUND)
    model.draw(
        house.ground(),
        layers["floors"],
        layers["walls"],
        *map(_cut, surfaces),
        layers["path"],
        layers["view"],
    )
    model.shade_corners()
    title = (
        "The measured mesh, inside the layout's walls"
        if house.surface
        else "The room, with what is predicted"
    )
    panels = _plans(moment, house, layers) if moment.observed.any() else _panoramas(moment)
    panels[title] = _tagged(model, (tag for tag in house.tags(moment) if tag.layer != "objects"))

    page = Image.new("RGB", (_PLAN[0] + _MODEL[0] + 3 * _GAP, _TITLE + _MODEL[1] + _LEGEND), _WHITE)
    pen = ImageDraw.Draw(page)
    corners = (_GAP, _TITLE), (_GAP, 2 * _TITLE + _PLAN[1]), (2 * _GAP + _PLAN[0], _TITLE)
    for (title, picture), (left, top) in zip(panels.items(), corners, strict=True):
        page.paste(picture, (left, top))
        pen.text((left, top - 12 * _FINE), title, INK, _font(23), "ls")
    left, middle = _GAP, page.height - _LEGEND // 2
    for name, color in _KEYS.items():
        pen.rounded_rectangle(
            (left, middle - 8 * _FINE, left + 16 * _FINE, middle + 8 * _FINE), 3 * _FINE, color
        )
        pen.text((left + 24 * _FINE, middle), name, INK, _font(19), "lm")
        left += pen.textlength(name, _font(19)) + 56 * _FINE
    # Two bits less of each colour cannot be seen, and save a third of the file.
    page.reduce(_FINE).point(lambda value: value | 3).save(path)


def _plans(moment: Moment, house: Dollhouse, layers: dict[str, Mesh]) -> dict[str, Image.Image]:
    seen = [
        house.placed(seen_cells(moment, occupied, moment.floor_z, color), moment)
        for occupied, color in ((False, _WHITE), (True, (96, 102, 116)))
    ]
    from_above = view_axes(np.pi / 2, np.pi / 2)
    before, after = (Raster(_PLAN, from_above, 1.04 * house.outline, _UNKNOWN) for _ in range(2))
    before.draw(*seen, layers["path"])
    after.draw(layers["floors"], *seen, layers["walls"], layers["path"], layers["view"])
    return {
        "What the camera measured": Image.fromarray(before.picture),
        "The building as guessed, and the next view": Image.fromarray(after.picture),
    }


def _panoramas(moment: Moment) -> dict[str, Image.Image]:
    """For a photograph, which measures no distance."""
    titles = {"color": "What the camera saw", "labels": "The classes"}
    return {
        title: ImageOps.pad(Image.fromarray(moment.pictures[name]), tuple(_PLAN.tolist()), color=_UNKNOWN)
        for name, title in titles.items()
    }


def _cut(mesh: Mesh) -> Mesh:
    return _lowered(mesh.keeping((mesh.vertices[:, 2] < CUT_M)[mesh.faces].any(axis=1))[0])


def _lowered(mesh: Mesh) -> Mesh:
    return mesh._replace(vertices=np.minimum(mesh.vertices, (np.inf, np.inf, CUT_M)))


def _tagged(raster: Raster, tags: Iterable[Tag]) -> Image.Image:
    picture = Image.fromarray(raster.picture)
    pen, placer, font = ImageDraw.Draw(picture), LabelPlacer(picture.size), _font(18)
    for tag in (tag for tag in tags if tag.span_m * raster.px_per_m > LEAST_NAMED_PX * _FINE):
        size = np.array([pen.textlength(tag.text, font) + 18 * _FINE, 28 * _FINE])
        if (middle := placer.place(size + 2 * _FINE, raster.at(tag.at)[:2] + NUDGES * size)) is not None:
            color = NEXT_VIEW_COLOR if tag.layer == "view" else GUESS_TEXT_COLOR if tag.is_guess else INK
            pen.rounded_rectangle((*(middle - size / 2), *(middle + size / 2)), size[1] / 2, color)
            pen.text(tuple(middle), tag.text, _WHITE, font, "mm")
    return picture


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _FINE)
