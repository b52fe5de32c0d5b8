"""A camera in an empty painted room, as the messages that a driver would send. The truth is analytic."""

import io
import struct
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from im2pano3d_ros.offline.readers.recorded import TYPES

LOW, HIGH = np.array([-2.5, -2.0, 0.0]), np.array([2.5, 2.0, 2.6])
START = 1000.0
DEPTH, DEPTH_INFO, COLOR, COLOR_INFO = (
    "/depth/image",
    "/depth/camera_info",
    "/color/image",
    "/color/camera_info",
)
OPTICAL = "camera_optical_frame"


def pose(xyz=(0, 0, 0), yaw=0.0, pitch=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("ZY", [yaw, pitch]).as_matrix(), xyz
    return matrix


BASE_FROM_LINK = pose((0.1, 0, 0.9), pitch=0.15)
LINK_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def base_at(stamp):
    return pose((0.1 * (stamp - START), 0.2, 0), yaw=0.5 * (stamp - START))


def optical_at(stamp):
    return base_at(stamp) @ BASE_FROM_LINK @ LINK_FROM_OPTICAL


def paint(points):
    return (30 + 200 * (points - LOW) / (HIGH - LOW)).round().astype(np.uint8)


def make(kind, *fields, **named):
    return TYPES.types[kind.replace("/", "/msg/")](*fields, **named)


def header(stamp, frame=OPTICAL):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9)), frame)


def transform(stamp, parent, child, matrix):
    translation = make("geometry_msgs/Vector3", *matrix[:3, 3].tolist())
    rotation = make("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist())
    inner = make("geometry_msgs/Transform", translation, rotation)
    return make("geometry_msgs/TransformStamped", header(stamp, parent), child, inner)


def tf(*transforms):
    return make("tf2_msgs/TFMessage", list(transforms))


def image(pixels, encoding, head=None, padding=0, big_endian=False, height=None):
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(rows.view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)), constant_values=171)
    size = (height or len(pixels), pixels.shape[1])
    return make(
        "sensor_msgs/Image", head or header(0), *size, encoding, int(big_endian), rows.shape[1], rows.ravel()
    )


def compressed(payload, description, head=None):
    return make(
        "sensor_msgs/CompressedImage", head or header(0), description, np.frombuffer(payload, np.uint8)
    )


def picture_file(pixels, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def rvl(pixels):
    nibbles, previous, flat = [], 0, pixels.ravel().tolist()

    def put(number):
        while number > 7:
            nibbles.append(8 | number & 7)
            number >>= 3
        nibbles.append(number)

    at = 0
    while at < len(flat):
        filled = next((i for i in range(at, len(flat)) if flat[i]), len(flat))
        end = next((i for i in range(filled, len(flat)) if not flat[i]), len(flat))
        put(filled - at)
        put(end - filled)
        for value in flat[filled:end]:
            put(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        at = end
    digits = "".join(f"{nibble:x}" for nibble in nibbles)
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *pixels.shape[::-1], *words)


def millimetres(depth):
    return (depth * 1000).round().astype(np.uint16)


def compressed_depth(depth, source="16UC1", codec="png", head=None):
    a, b = (10100.0, -1009.0) if source == "32FC1" else (np.nan, -1e30)
    pixels = (a / depth + b).round().astype(np.uint16) if source == "32FC1" else millimetres(depth)
    body = rvl(pixels) if codec == "rvl" else picture_file(pixels)
    return compressed(struct.pack("<iff", 0, a, b) + body, f"{source}; compressedDepth {codec}".strip(), head)


@dataclass(frozen=True)
class Lens:
    width: int = 64
    height: int = 48
    focal: float = 50.0
    k1: float = 0.0
    fisheye: bool = False

    @property
    def k(self):
        return np.array(
            [[self.focal, 0, self.width / 2 - 0.5], [0, self.focal, self.height / 2 - 0.5], [0, 0, 1]]
        )

    def info(self, head=None, **changes):
        message = make(
            "sensor_msgs/CameraInfo",
            head or header(0),
            self.height,
            self.width,
            "equidistant" if self.fisheye else "plumb_bob",
            np.array([self.k1, 0, 0, 0, 0.0][: 4 if self.fisheye else 5]),
            self.k.ravel(),
            np.eye(3).ravel(),
            np.column_stack([self.k, np.zeros(3)]).ravel(),
            0,
            0,
            make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
        )
        return replace(message, **changes)

    def render(self, world_from_optical):
        """Depth in metres, and colour."""
        rays = pinhole_rays(self.k, (self.height, self.width))
        bent = straight = np.linalg.norm(rays[..., :2], axis=2, keepdims=True)
        for _ in range(30 if self.k1 else 0):
            straight = bent / (1 + self.k1 * straight**2)
        rays[..., :2] *= (np.tan(straight) if self.fisheye else straight) / bent
        rays, origin = rays @ world_from_optical[:3, :3].T, world_from_optical[:3, 3]
        depth = ((np.where(rays > 0, HIGH, LOW) - origin) / np.where(rays == 0, -1e-12, rays)).min(axis=2)
        return depth.astype(np.float32), paint(origin + rays * depth[..., None])


def pinhole_rays(k, shape):
    columns, rows = np.meshgrid(np.arange(shape[1]), np.arange(shape[0]))
    return np.dstack([columns, rows, np.ones(shape)]) @ np.linalg.inv(k).T


def static_tf(prefix="", time=START - 1):
    mount = transform(0, f"{prefix}base_link", f"{prefix}camera_link", BASE_FROM_LINK)
    optical = transform(0, f"{prefix}camera_link", prefix + OPTICAL, LINK_FROM_OPTICAL)
    return [(time, "/tf_static", tf(mount, optical))]


def odometry(until=1.0, period=0.05, delay=0.0, prefix="", since=-0.2):
    stamps = START + np.arange(since, until + period + 0.1, period)
    return [
        (t + delay, "/tf", tf(transform(t, f"{prefix}odom", f"{prefix}base_link", base_at(t))))
        for t in stamps
    ]


def stamps(count=4, period=0.1):
    return START + period * np.arange(count)


def depth_stream(
    times=None, lens=None, frame=OPTICAL, encode=None, topics=(DEPTH, DEPTH_INFO), mount=None, skew=0.0
):
    """Events, each (time of arrival, topic, message)."""
    lens, events = lens or Lens(), []
    for stamp in stamps() if times is None else times:
        head = header(stamp + skew, frame)
        depth = lens.render(optical_at(stamp) if mount is None else base_at(stamp) @ mount)[0]
        message = encode(depth, head) if encode else image(millimetres(depth), "16UC1", head)
        events += [(stamp + 0.01, topics[1], lens.info(head)), (stamp + 0.02, topics[0], message)]
    return events


def color_stream(
    times=None, lens=None, frame=OPTICAL, encode=None, topics=(COLOR, COLOR_INFO), offset=None, delay=0.03
):
    lens, events = lens or Lens(), []
    for stamp in stamps() if times is None else times:
        head = header(stamp, frame)
        color = lens.render(optical_at(stamp) @ (np.eye(4) if offset is None else offset))[1]
        message = encode(color, head) if encode else image(color, "rgb8", head)
        events += [(stamp + 0.01, topics[1], lens.info(head)), (stamp + delay, topics[0], message)]
    return events


def pose_stream(kind="Odometry", child="base_link", pose_at=base_at, until=1.0, topic="/odom"):
    events = []
    for stamp in START + np.arange(-0.2, until + 0.15, 0.05):
        link = transform(stamp, "odom", child, pose_at(stamp))
        shift = link.transform.translation
        bare = make(
            "geometry_msgs/Pose",
            make("geometry_msgs/Point", shift.x, shift.y, shift.z),
            link.transform.rotation,
        )
        uncertain = make("geometry_msgs/PoseWithCovariance", bare, np.zeros(36))
        if kind == "Odometry":
            still = make("geometry_msgs/Twist", *[make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)] * 2)
            twist = make("geometry_msgs/TwistWithCovariance", still, np.zeros(36))
            message = make("nav_msgs/Odometry", link.header, child, uncertain, twist)
        else:
            message = make(f"geometry_msgs/{kind}", link.header, bare if kind == "PoseStamped" else uncertain)
        events.append((stamp, topic, message))
    return events


def cloud(points, colors=None, head=None, kind="<f4", color_field="rgb", padding=0):
    """Of (H, W, 3) or (N, 3) points. The colour comes first, and rows may be padded."""
    points = points.reshape(-1, *points.shape[-2:]) if points.size else points[None]
    order, size = kind[0], np.dtype(kind).itemsize
    layout = {"names": ["rgb", *"xyz"], "formats": [f"{order}u4", kind, kind, kind]}
    table = np.zeros(points.shape[:2], {**layout, "offsets": [0, 4, 4 + size, 4 + 2 * size], "itemsize": 32})
    table["x"], table["y"], table["z"] = np.moveaxis(points, 2, 0)
    fields = [(name, 4 + size * n, 7 if size == 4 else 8) for n, name in enumerate("xyz")]
    if colors is not None:
        table["rgb"] = colors.reshape(points.shape) @ np.array([1 << 16, 1 << 8, 1])
        fields += (
            [(name, 2 - n, 2) for n, name in enumerate("rgb")]
            if color_field == "r g b"
            else [(color_field, 0, 7)]
        )
    rows = np.pad(table.view(np.uint8), ((0, 0), (0, padding)))
    fields = [make("sensor_msgs/PointField", *field, 1) for field in fields]
    sizes = order == ">", 32, rows.shape[1]
    return make(
        "sensor_msgs/PointCloud2", head or header(0), *table.shape, fields, *sizes, rows.ravel(), False
    )


def robot(until=1.0, **options):
    return static_tf(options.get("prefix", "")) + odometry(until, **options)


def in_order(events):
    return sorted(events, key=lambda event: event[0])


def write_bag(path, events, storage="MCAP", compression=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    return _write(writer, events, TYPES, TYPES.serialize_cdr)


def write_ros1_bag(path, events, compression=None, tf_type="tf2_msgs/msg/TFMessage"):
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", tf_type))
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 30_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    return _write(
        writer,
        events,
        types,
        lambda message, kind: TYPES.cdr_to_ros1(TYPES.serialize_cdr(message, kind), kind),
        {"tf2_msgs/msg/TFMessage": tf_type},
    )


def _write(writer, events, types, serialize, renamed=None):
    connections = {}
    with writer:
        for time, topic, message in in_order(events):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, (renamed or {}).get(kind, kind), typestore=types
                )
            writer.write(connections[topic], round(time * 1e9), bytes(serialize(message, kind)))
    return writer.path


def points_of(frame):
    local = (
        pinhole_rays(frame.intrinsics, frame.depth.shape) * np.nan_to_num(frame.depth, posinf=0)[..., None]
    )
    return local @ frame.pose[:3, :3].T + frame.pose[:3, 3]


def wall_error(frame):
    """Of the valid pixels, how far the worst but a hundredth are from the room's surface."""
    points = points_of(frame)[(frame.depth > 0) & np.isfinite(frame.depth)]
    return np.percentile(np.abs(np.maximum(LOW - points, points - HIGH).max(axis=1)), 99)


def color_error(frame):
    colored = frame.color.any(axis=2) & (frame.depth > 0)
    assert colored.mean() > 0.3
    return np.abs(frame.color.astype(int) - paint(points_of(frame)))[colored].max(axis=1).mean()


def assert_room(frames, count=4, within_m=0.004, color_within=None):
    assert len(frames) == count
    assert all((frame.depth > 0).mean() > 0.6 for frame in frames)
    assert max(map(wall_error, frames)) < within_m
    if color_within:
        assert max(map(color_error, frames)) < color_within
