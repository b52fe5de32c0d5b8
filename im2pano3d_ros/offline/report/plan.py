"""The report's plan: the layout's drawing, over the occupancy and under the robot."""

from collections.abc import Sequence

import numpy as np
import shapely
from PIL import Image

from im2pano3d_ros.display.building import FLOOR_COLORS, NEXT_VIEW_COLOR, PATH_COLOR, view_fan
from im2pano3d_ros.display.colorings import css
from im2pano3d_ros.offline.export.drawing import Sheet, draw_layout, outline_points
from im2pano3d_ros.offline.report.packing import data_url
from im2pano3d_ros.offline.report.summary import Moment
from im2pano3d_ros.planning.results import Occupancy

LEGEND = {
    "Seen free": (255, 255, 255),
    "Seen occupied": (140, 146, 158),
    "Predicted free": FLOOR_COLORS[True],
}
_SIDE_PX, _SHADES = 660, 16


def draw_plans(moments: Sequence[Moment], direction: float) -> list[str]:
    """An SVG for each. They share one sheet, whose rightward yaw is `direction`, so that the plan grows in place."""
    last = moments[-1]
    seen = (
        last.occupancy.origin
        + np.argwhere(last.occupancy.observed[::4, ::4])[:, ::-1] * 4 * last.occupancy.resolution
    )
    outlines = (
        np.vstack([outline_points(each), each.center[:2]]) @ each.final_from_then[:2, :2].T
        + each.final_from_then[:2, 3]
        for each in moments
    )
    sheet = Sheet(direction, np.vstack([seen, *outlines]), _SIDE_PX, least_px_per_m=0)
    sheets = (sheet.of_frame(each.final_from_then) for each in moments)
    return [
        draw_layout(each, own, _occupancy(each.occupancy, own), _robot(each, own))
        for each, own in zip(moments, sheets, strict=True)
    ]


def occupancy_picture(occupancy: Occupancy) -> Image.Image:
    """Rows run along y. A predicted cell is clear if it is likely to be occupied."""
    seen_free, seen_occupied, free = LEGEND.values()
    predicted = np.nan_to_num((_SHADES - 1) * (2 - 3 * occupancy.probability).clip(0, 1)).round()
    shades = np.where(occupancy.observed, _SHADES + (occupancy.probability > 0.5), predicted)
    picture = Image.fromarray(shades.astype(np.uint8))
    fading = [(*free, 255 * step // (_SHADES - 1)) for step in range(_SHADES)]
    picture.putpalette(
        np.array([*fading, (*seen_free, 255), (*seen_occupied, 255)], np.uint8).tobytes(), "RGBA"
    )
    return picture


def _occupancy(occupancy: Occupancy, sheet: Sheet) -> str:
    corner, *steps = sheet.at(occupancy.origin + occupancy.resolution * np.array([(0, 0), (1, 0), (0, 1)]))
    matrix = " ".join(f"{value:.6f}" for value in np.append(steps - corner, corner))
    picture = occupancy_picture(occupancy)
    return (
        f'<image width="{picture.width}" height="{picture.height}" transform="matrix({matrix})" '
        f'pointer-events="none" href="{data_url(picture, "png")}"/>'
    )


def _robot(moment: Moment, sheet: Sheet) -> str:
    def dot(place: np.ndarray, color: str) -> str:
        x, y = sheet.at(place)
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="6" fill="{color}" stroke="#fff" stroke-width="2"/>'

    blue, pink, parts = css(PATH_COLOR), css(NEXT_VIEW_COLOR), []
    if len(moment.path):
        line = shapely.LineString(np.vstack([moment.path, moment.path[-1:]])).simplify(0.5 / sheet.px_per_m)
        points = sheet.points(shapely.get_coordinates(line))
        parts += [
            f'<polyline points="{points}" fill="none" stroke="{blue}" stroke-width="1.6" opacity="0.6"/>'
        ]
        parts += [dot(moment.path[-1], blue)]
    if view := moment.next_view:
        parts += [
            f'<polygon points="{sheet.points(view_fan(view))}" fill="{pink}" opacity="0.3"/>',
            dot(view.position, pink),
        ]
    return "".join(parts)
