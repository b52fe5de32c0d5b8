"""overview.png: the last moment in one picture, for a slide or a message."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from im2pano3d_ros.display.building import GUESS_COLOR, GUESS_TEXT_COLOR, INK, NEXT_VIEW_COLOR, PATH_COLOR
from im2pano3d_ros.display.labels import NUDGES, LabelPlacer
from im2pano3d_ros.offline.report.dollhouse import (
    BACKGROUND,
    CUT_M,
    ELEVATION,
    YAW,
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
_WHITE = (255, 255, 255)
_KEYS = {
    "measured": INK,
    "guessed": GUESS_COLOR,
    "the robot and its path": PATH_COLOR,
    "the next view": NEXT_VIEW_COLOR,
}


def write_overview(path: Path, moment: Moment, house: Dollhouse) -> None:
    """Two plans on the left, without the guesses and with them, and the dollhouse on the right."""
    layers = {
        name: paints.get(house.paint, paints["source"]) for name, paints in house.layers(moment).items()
    }
    measured = house.surface.mesh if house.surface else layers["measured"]
    walls = layers["walls"]._replace(vertices=np.minimum(layers["walls"].vertices, (np.inf, np.inf, CUT_M)))
    seen = [
        house.placed(seen_cells(moment, occupied, moment.floor_z, color), moment)
        for occupied, color in ((False, _WHITE), (True, (96, 102, 116)))
    ]
    surfaces = [measured] if house.surface else [measured, layers["predicted"]]
    cut = [mesh.keeping(mesh.vertices[mesh.faces[:, 0], 2] < CUT_M)[0] for mesh in surfaces]

    tags, from_above = (
        [tag for tag in house.tags(moment) if tag.layer != "objects"],
        view_axes(np.pi / 2, np.pi / 2),
    )
    before, after = (Raster(_PLAN, from_above, 1.04 * house.outline, (228, 230, 235)) for _ in range(2))
    model = Raster(_MODEL, view_axes(YAW, ELEVATION), 1.04 * house.outline, BACKGROUND)
    for raster, drawn in (
        (before, [*seen, layers["path"]]),
        (after, [layers["floors"], *seen, walls, layers["path"], layers["view"]]),
        (model, [house.ground(), layers["floors"], walls, *cut, layers["path"], layers["view"]]),
    ):
        for mesh in drawn:
            raster.draw(mesh)
    model.shade_corners()

    page = Image.new("RGB", (_PLAN[0] + _MODEL[0] + 3 * _GAP, _TITLE + _MODEL[1] + _LEGEND), _WHITE)
    pen = ImageDraw.Draw(page)
    for title, picture, left, top in (
        ("What the camera measured", _tagged(before, []), _GAP, _TITLE),
        ("The building as guessed, and the next view", _tagged(after, []), _GAP, 2 * _TITLE + _PLAN[1]),
        ("The measured mesh inside the layout's walls", _tagged(model, tags), 2 * _GAP + _PLAN[0], _TITLE),
    ):
        page.paste(picture, (left, top))
        pen.text((left, top - 12 * _FINE), title, INK, _font(23), "ls")
    left, middle = _GAP, page.height - _LEGEND // 2
    for name, color in _KEYS.items():
        pen.rounded_rectangle(
            (left, middle - 8 * _FINE, left + 16 * _FINE, middle + 8 * _FINE), 3 * _FINE, color
        )
        pen.text((left + 24 * _FINE, middle), name, INK, _font(19), "lm")
        left += pen.textlength(name, _font(19)) + 56 * _FINE
    page.reduce(_FINE).save(path, compress_level=3)


def _tagged(raster: Raster, tags: Iterable[Tag]) -> Image.Image:
    picture = Image.fromarray(raster.picture)
    pen, placer, font = ImageDraw.Draw(picture), LabelPlacer(picture.size), _font(18)
    for tag in tags:
        size = np.array([pen.textlength(tag.text, font) + 18 * _FINE, 28 * _FINE])
        if (middle := placer.place(size + 2 * _FINE, raster.at(tag.at)[:2] + NUDGES * size)) is not None:
            color = NEXT_VIEW_COLOR if tag.layer == "view" else GUESS_TEXT_COLOR if tag.is_guess else INK
            pen.rounded_rectangle((*(middle - size / 2), *(middle + size / 2)), size[1] / 2, color)
            pen.text(tuple(middle), tag.text, _WHITE, font, "mm")
    return picture


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _FINE)
