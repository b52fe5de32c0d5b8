"""A PointCloud2's points and colours, whatever the order, types and padding of its fields."""

import numpy as np

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.backend import Message
from im2pano3d_ros.sensing.limits import MAX_CLOUD_POINTS
from im2pano3d_ros.sensing.portable import FIELD_TYPES


def decode_cloud(cloud: Message) -> tuple[np.ndarray, np.ndarray | None]:
    """(H, W, 3) float points in metres, and (H, W, 3) uint8 RGB or None. H is 1 for an unorganised cloud."""
    height, width, point_step = int(cloud.height), int(cloud.width), int(cloud.point_step)
    if max(height * width, height, width) > MAX_CLOUD_POINTS:
        raise FrameError(
            "image_size", f"the cloud has {width} x {height} points, and the limit is {MAX_CLOUD_POINTS}"
        )
    fields = {field.name: field for field in cloud.fields}
    if not height * width:
        return np.zeros((1, 0, 3), np.float32), None
    if not fields.keys() >= set("xyz"):
        raise FrameError("encoding", f"a cloud needs the fields x, y and z, and has {', '.join(fields)[:80]}")
    # Some publishers leave the row_step at 0, or at its value before a filter dropped points.
    row_step = width * point_step if height == 1 else max(int(cloud.row_step), width * point_step)
    if len(cloud.data) < (height - 1) * row_step + width * point_step:
        raise FrameError(
            "damaged_image",
            f"{len(cloud.data)} bytes are too few for {width} x {height} points of {point_step}; "
            "fix the publisher's header, or the link that cuts the payload short",
        )

    def column(name: str, kind: type | None = None) -> np.ndarray:
        field = fields[name]
        known = 1 <= field.datatype <= len(FIELD_TYPES)
        dtype = np.dtype(kind or (FIELD_TYPES[field.datatype - 1] if known else np.uint8))
        if not known or field.offset + dtype.itemsize > point_step:
            raise FrameError(
                "encoding", f"the cloud's field {name} has no known type, or lies outside its point"
            )
        dtype = dtype.newbyteorder(">" if cloud.is_bigendian else "<")
        return np.ndarray((height, width), dtype, cloud.data, field.offset, (row_step, point_step))

    axes = [column(name) for name in "xyz"]
    # Doubles are kept, since a cloud in a map's frame may be far from its origin.
    points = np.stack(axes, axis=2, dtype=np.result_type(np.float32, *axes))
    if packed := next((name for name in ("rgb", "rgba") if name in fields), None):
        # The bits are 0xAARRGGBB, even where the field claims to be a float.
        bgra = column(packed, np.uint32).astype("<u4").view(np.uint8).reshape(height, width, 4)
        return points, np.stack([bgra[..., 2], bgra[..., 1], bgra[..., 0]], axis=2)
    if fields.keys() >= set("rgb") and column("r").dtype == np.uint8:
        return points, np.stack([column(name).astype(np.uint8) for name in "rgb"], axis=2)
    return points, None
