"""Pictures and meshes as text, so that the page can hold them. viewer.js unpacks the meshes."""

import base64
import io
import zlib
from typing import Any

import numpy as np
from PIL import Image

from im2pano3d_ros.offline.report.panorama_surface import Paints

_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"compress_level": 1},
    "jpeg": {"quality": 88, "subsampling": 0},
}


def data_url(picture: np.ndarray | Image.Image, kind: str) -> str:
    file = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(
        file, kind, **_OPTIONS[kind]
    )
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def packed_mesh(paints: Paints, first_moment: np.ndarray | None = None) -> dict[str, Any]:
    """`first_moment` is the number of the moment at which each vertex appears."""
    vertices, faces, _ = paints["source"]
    return {
        "millimetres": _packed(np.rint(1000 * vertices), 3),
        "faces": _packed(faces, 3),
        "paints": {name: _packed(mesh.colors, 3) for name, mesh in paints.items()},
        "firstMoment": None if first_moment is None else _packed(first_moment, 1),
    }


def _packed(rows: np.ndarray, width: int) -> str:
    """Whole numbers, each less the one in the row before, split into four planes of bytes and deflated."""
    steps = np.diff(rows.astype("<i4").reshape(-1, width), axis=0, prepend=np.int32(0))
    zigzag = (steps << 1) ^ (steps >> 31)  # So that small negative steps, too, have three bytes of zeros.
    return base64.b64encode(zlib.compress(zigzag.reshape(-1, 1).view(np.uint8).T.tobytes(), 1)).decode()
