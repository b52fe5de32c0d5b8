"""report.html: one file that needs no network. The page draws itself from one record for each moment."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image
from plotly.offline import get_plotlyjs

from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.display import colorings
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.offline.report import dollhouse, plan, scores
from im2pano3d_ros.offline.report.summary import Moment, Summary
from im2pano3d_ros.planning.objects.results import EDGES, RoomObject

_MOST_PATH_POINTS = 2000
_UNCHECKED = np.array(plan.LEGEND["No estimate"], np.uint8)


def write_page(path: Path, summary: Summary) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"png": _png, "css": _css}
    with ThreadPoolExecutor(2) as pool:
        records = list(pool.map(partial(_record, summary=summary), summary.moments))
    page = templates.get_template("page.html").render(
        summary=summary,
        hindsight=scores.pooled([scores.Score(**each["score"]) for each in records if each["score"]]),
        close_m=scores.CLOSE_M,
        scales={
            name: (colorings.palette(palette)[None], top) for name, (palette, top) in colorings.SCALES.items()
        },
        classes=dict(zip(CLASS_NAMES, CLASS_COLORS, strict=True)),
        plan_legend=plan.LEGEND,
        colors={"guess": dollhouse.GUESS_COLOR, "hidden": dollhouse.HIDDEN_COLOR},
        data={
            "moments": records,
            "rays": _packed(dollhouse.rays() * 32767, "<i2"),
            "shape": dollhouse.rays().shape[:2],
            "stride": dollhouse.STRIDE,
            "cut": dollhouse.CUT_M,
            "edges": EDGES.tolist(),
            "classColors": CLASS_COLORS.tolist(),
            "guessColor": dollhouse.GUESS_COLOR,
            "groundColor": dollhouse.GROUND_COLOR,
            "hiddenColor": dollhouse.HIDDEN_COLOR,
        },
        plotly=get_plotlyjs(),
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _record(moment: Moment, summary: Summary) -> dict[str, Any]:
    later_m = (summary.seen_later or {}).get(moment.stamp)
    misses = None if later_m is None else scores.misses_m(moment, later_m)
    score = None if misses is None else scores.score(moment, misses)
    view, drawn = moment.next_view, plan.draw_plan(moment.occupancy)
    return {
        "seconds": moment.stamp - summary.moments[0].stamp,
        "observedShare": float(moment.observed.mean()),
        "room": [ROOM_TYPES[moment.room_type.argmax()], float(moment.room_type.max())],
        "pictures": _pictures(moment, misses),
        "surface": _surface(moment),
        "hidden": moment.hidden and _hidden(moment.hidden, moment.floor_z),
        "plan": {"low": _listed(drawn.low), "high": _listed(drawn.high), "picture": _png(drawn.picture)},
        "cell": float(moment.occupancy.resolution),
        "path": _listed(moment.path[:: -1 - len(moment.path) // _MOST_PATH_POINTS][::-1]),
        "nextView": view and _listed([*view.position, view.yaw, view.gain]),
        "noViewReason": moment.no_view_reason,
        "objects": [_object(each) for each in moment.objects],
        "places": {
            each.name: {
                "at": _listed(each.position),
                "chance": each.probability,
                "seen": each.observed and each.object_id > 0,
            }
            for each in moment.places
        },
        "score": score and score._asdict(),
    }


def _pictures(moment: Moment, misses: np.ndarray | None) -> dict[str, str]:
    veil = np.dstack([np.broadcast_to(colorings.UNSEEN, (*moment.observed.shape, 3)), 255 * ~moment.observed])
    return {
        **{name: _jpeg(moment.pictures[name]) for name in ("depth", "normals", "error")},
        "composite": _jpeg(dollhouse.composite(moment)),
        "labels": _png(moment.pictures["labels"]),
        "veil": _png(veil.astype(np.uint8)),
        "heat": _jpeg(colorings.shade(moment.heat_maps / np.float32(255), "probability")),
        **({} if misses is None else {"misses": _png(_misses_picture(misses))}),
    }


def _misses_picture(misses: np.ndarray) -> np.ndarray:
    shades = colorings.shade(np.nan_to_num(misses), "error")
    return np.where(np.isnan(misses)[..., None], _UNCHECKED, shades)


def _surface(moment: Moment) -> dict[str, Any]:
    house = dollhouse.build(moment)
    return {
        "center": _listed(moment.center),
        "floor": float(moment.floor_z),
        "millimetres": _packed((house.range_m * 1000).clip(0, 65535), "<u2"),
        "quads": _packed(house.quads, "u1"),
        "ground": _packed(dollhouse.ground(moment), "<f4"),
    }


def _hidden(hidden: Hidden, floor_z: float) -> dict[str, Any]:
    faces, labels = dollhouse.voxel_faces(hidden, floor_z)
    low = faces.min(axis=(0, 1)) if len(faces) else np.zeros(3)
    steps = _packed(np.rint((faces - low) / (hidden.side_m or 1)), "u1")
    return {"low": _listed(low), "side": hidden.side_m, "steps": steps, "labels": _packed(labels, "u1")}


def _object(each: RoomObject) -> dict[str, Any]:
    return {
        **{
            name: getattr(each, name) for name in ("id", "label", "name", "confidence", "observed", "in_view")
        },
        **{name: _listed(getattr(each, name)) for name in ("center", "size", "corners", "observed_share")},
    }


def _listed(values: Any) -> Any:
    return np.round(np.asarray(values, float), 3).tolist()


def _packed(array: np.ndarray, kind: str) -> str:
    return base64.b64encode(array.astype(kind).tobytes()).decode()


def _png(picture: np.ndarray) -> str:
    return _data_url(picture, "png", compress_level=1)


def _jpeg(picture: np.ndarray) -> str:
    return _data_url(picture, "jpeg", quality=88, subsampling=0)


def _data_url(picture: np.ndarray, kind: str, **options: int) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _css(rgb: tuple[int, int, int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*rgb)
