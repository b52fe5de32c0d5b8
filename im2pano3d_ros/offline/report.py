"""report.html: one file that needs no network."""

import base64
import io
from os import PathLike
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image
from plotly.offline import get_plotlyjs

from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, Label
from im2pano3d_ros.offline import colorings
from im2pano3d_ros.offline.plan_view import LEGEND, plan_view
from im2pano3d_ros.offline.summary import Cloud, Summary

_UNSEEN = np.array((38, 41, 50), np.uint8)
_CUT_M = 2.0
"""The 3D view leaves out what is higher above the floor, so that one can look in."""
_VOXEL_M = 0.03
_MAX_POINTS = 50_000


def write_report(path: str | PathLike, summary: Summary) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"png": _png_url, "css": _css_color}
    seen = summary.observed[..., None]
    colors = summary.pictures["color"]
    page = templates.get_template("report.html").render(
        summary=summary,
        seen_share=summary.observed.mean(),
        seen_pictures={name: np.where(seen, picture, _UNSEEN) for name, picture in summary.pictures.items()},
        # The network predicts no colour, so what was not seen is drawn from its class and shape.
        composite=np.where(seen & colors.any(axis=2, keepdims=True), colors, _shaded_classes(summary)),
        scales={
            name: (colorings.palette(palette)[None], top)
            for name, (palette, top) in (("depth", colorings.DEPTH_SCALE), ("error", colorings.ERROR_SCALE))
        },
        classes=dict(zip(CLASS_NAMES, CLASS_COLORS, strict=True)),
        plan=plan_view(summary),
        plan_legend=LEGEND,
        scene=_scene(summary),
        plotly=get_plotlyjs(),
    )
    Path(path).write_text(page, encoding="utf-8", errors="replace")


def _shaded_classes(summary: Summary) -> np.ndarray:
    normals = summary.pictures["normals"] / np.float32(127.5) - 1
    light = 0.88 + normals @ np.array([0.14, 0.07, 0], np.float32)
    return (summary.pictures["labels"] * light[..., None]).clip(0, 255).astype(np.uint8)


def _scene(summary: Summary) -> dict[str, object]:
    clouds = {"observed": summary.observed_cloud, "predicted": summary.predicted_cloud}
    sample = np.concatenate([cloud.points[::7] for cloud in clouds.values()])
    floor_z = float(np.percentile(sample[:, 2], 3))
    # A few far points would shrink the room to a corner of the view.
    low, high = np.percentile(sample, [0.3, 99.7], axis=0) + np.array([[-0.5], [0.5]])
    high[2] = floor_z + _CUT_M
    view = summary.next_view
    return {
        **{name: _packed(cloud, low, high) for name, cloud in clouds.items()},
        "classColors": CLASS_COLORS.tolist(),
        "floorZ": floor_z,
        "path": np.round(summary.path, 2).tolist(),
        "nextView": view and [*map(float, view.position), float(view.yaw)],
    }


def _packed(cloud: Cloud, low: np.ndarray, high: np.ndarray) -> dict[str, str]:
    """A panorama is dense near its centre, so one point of each voxel is kept."""
    inside = ((cloud.points > low) & (cloud.points < high)).all(axis=1)
    kept = np.flatnonzero(inside & (cloud.labels != Label.CEILING))
    voxels = np.floor(cloud.points[kept] / _VOXEL_M).astype(np.int64) @ (1 << 42, 1 << 21, 1)
    kept = kept[np.unique(voxels, return_index=True)[1]]
    kept = np.random.default_rng(0).permutation(kept)[:_MAX_POINTS]
    arrays = {
        "xyz": cloud.points[kept].T.astype("<f4"),
        "rgb": cloud.colors[kept],
        "labels": cloud.labels[kept].astype(np.uint8),
    }
    return {name: base64.b64encode(array.tobytes()).decode() for name, array in arrays.items()}


def _png_url(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _css_color(rgb: tuple[int, int, int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*rgb)
