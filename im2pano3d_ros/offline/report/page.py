"""report.html: one file that needs no network. The page draws itself from one record for each moment."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from im2pano3d_ros.classes import CLASS_COLORS, DISPLAY_NAMES, ROOM_TYPES
from im2pano3d_ros.display import building, colorings
from im2pano3d_ros.display.labels import NUDGES, name_of
from im2pano3d_ros.offline.hindsight import CLOSE_M, Hindsight, Score
from im2pano3d_ros.offline.report import dollhouse, plan
from im2pano3d_ros.offline.report.dollhouse import Dollhouse
from im2pano3d_ros.offline.report.packing import data_url, packed_mesh
from im2pano3d_ros.offline.report.panorama_surface import HIDDEN_COLOR, composite
from im2pano3d_ros.offline.report.summary import Moment, Summary
from im2pano3d_ros.planning.objects.results import RoomObject

_UNCHECKED = np.array((229, 231, 235), np.uint8)
_MOST_CHART_POINTS = 100
_COLORS = {
    "ink": building.INK,
    "guess": building.GUESS_COLOR,
    "guess-text": building.GUESS_TEXT_COLOR,
    "hidden": HIDDEN_COLOR,
    "path": building.PATH_COLOR,
    "next": building.NEXT_VIEW_COLOR,
    "background": dollhouse.BACKGROUND,
}


def write_page(path: Path, summary: Summary, house: Dollhouse) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"png": partial(data_url, kind="png"), "css": colorings.css}
    with ThreadPoolExecutor(2) as pool:
        surface = pool.submit(_surface, summary, house)
        records = list(pool.map(partial(_record, summary=summary, house=house), summary.moments))
    page = templates.get_template("page.html").render(
        summary=summary,
        house=house,
        plans=plan.draw_plans(summary.moments, house.direction),
        hindsight=summary.hindsight and _hindsight(summary.hindsight),
        scales={
            name: (colorings.palette(palette)[None], top) for name, (palette, top) in colorings.SCALES.items()
        },
        classes=dict(zip(DISPLAY_NAMES, CLASS_COLORS, strict=True)),
        plan_legend=plan.LEGEND,
        colors=_COLORS,
        sizes={
            "close": CLOSE_M,
            "cut": dollhouse.CUT_M,
            "highest": building.HIGHEST_CUT_M,
            "snap": dollhouse.SNAP_M,
        },
        data={
            "moments": records,
            "surface": surface.result(),
            "ground": packed_mesh({"source": house.ground()}),
            "outline": _listed(house.outline),
            "yaw": house.yaw,
            "elevation": dollhouse.ELEVATION,
            "background": dollhouse.BACKGROUND,
            "leastNamed": dollhouse.LEAST_NAMED_PX,
            "nudges": NUDGES.tolist(),
        },
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _surface(summary: Summary, house: Dollhouse) -> dict[str, Any] | None:
    times_s = np.array([moment.elapsed_s for moment in summary.moments[:-1]], np.float32)
    surface = house.surface
    return surface and packed_mesh({"source": surface.mesh}, np.searchsorted(times_s, surface.first_seen_s))


def _record(moment: Moment, summary: Summary, house: Dollhouse) -> dict[str, Any]:
    view, occupancy = moment.next_view, moment.occupancy
    free_m2 = (occupancy.probability < 0.5) * occupancy.resolution**2
    return {
        "seconds": moment.elapsed_s,
        "observedShare": float(moment.observed.mean()),
        "floorArea": _listed([free_m2[occupancy.observed].sum(), free_m2[~occupancy.observed].sum()]),
        "room": [ROOM_TYPES[moment.room_type.argmax()], float(moment.room_type.max())],
        "pictures": _pictures(moment),
        "layers": {name: packed_mesh(paints) for name, paints in house.layers(moment).items()},
        "tags": [tag._asdict() | {"at": _listed(tag.at)} for tag in house.tags(moment)],
        "nextView": view and _listed([*view.position, view.yaw, view.gain]),
        "noViewReason": moment.no_view_reason,
        "objects": [_object(each) for each in moment.objects],
        "places": {
            DISPLAY_NAMES[each.label]: {
                "at": _listed(each.position),
                "chance": float(each.probability),
                "seen": bool(each.observed and each.object_id > 0),
            }
            for each in moment.places
        },
        "checked": summary.hindsight and _nearest_check(summary.hindsight, moment.elapsed_s),
    }


def _pictures(moment: Moment) -> dict[str, str]:
    veil = np.dstack([np.broadcast_to(colorings.UNSEEN, (*moment.observed.shape, 3)), 255 * ~moment.observed])
    photographs = {
        **{name: moment.pictures[name] for name in ("depth", "normals", "error")},
        "composite": composite(moment),
        "heat": colorings.shade(moment.heat_maps / np.float32(255), "probability"),
        **({} if moment.camera is None else {"camera": moment.camera}),
    }
    return {
        **{name: data_url(picture, "jpeg") for name, picture in photographs.items()},
        "labels": data_url(moment.pictures["labels"], "png"),
        "veil": data_url(veil.astype(np.uint8), "png"),
    }


def _hindsight(hindsight: Hindsight) -> dict[str, Any]:
    """The whole run's score, and the chart's points, which pool neighbours if there are many."""
    if not hindsight.scores:
        return {}
    times_s, scores = zip(*hindsight.scores, strict=True)
    size = len(scores) // _MOST_CHART_POINTS + 1
    chart = [
        (times_s[first], Score.pooled(scores[first : first + size])) for first in range(0, len(scores), size)
    ]
    top_m = 0.4 * np.ceil(max(max(score.mean_m, score.expected_m) for _, score in chart) / 0.4)
    return {"whole": Score.pooled(scores), "count": len(scores), "chart": chart, "top_m": top_m}


def _nearest_check(hindsight: Hindsight, elapsed_s: float) -> dict[str, Any] | None:
    if not hindsight.errors_m:
        return None
    seconds = min(hindsight.errors_m, key=lambda each: abs(each - elapsed_s))
    errors_m = hindsight.errors_m[seconds]
    picture = np.where(
        np.isnan(errors_m)[..., None], _UNCHECKED, colorings.shade(np.nan_to_num(errors_m), "error")
    )
    return {
        "seconds": seconds,
        "picture": data_url(picture, "png"),
        **dict(hindsight.scores)[seconds]._asdict(),
    }


def _object(each: RoomObject) -> dict[str, Any]:
    return {
        "id": int(each.id),
        "name": name_of(each),
        "color": colorings.css(CLASS_COLORS[each.label]),
        **{name: _listed(getattr(each, name)) for name in ("center", "size", "confidence", "observed_share")},
    }


def _listed(values: Any) -> Any:
    return np.round(np.asarray(values, float), 3).tolist()
