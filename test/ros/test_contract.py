"""What both backends must do alike."""

import array

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp
from sensor_msgs.msg import Image, PointField

from im2pano3d_ros.ros.convert import clouds
from im2pano3d_ros.ros.convert.backends import make_backend
from im2pano3d_ros.ros.convert.messages import make_header
from im2pano3d_ros.ros.demo.driver import transform
from im2pano3d_ros.sensing.backend import stamp_ns

SECOND = 1_000_000_000
HEADER = make_header("camera", 5 * SECOND + 7)
LAYOUTS = {
    "mono8": ("u1", 1),
    "mono16": ("u2", 1),
    "8UC1": ("u1", 1),
    "8UC3": ("u1", 3),
    "16UC1": ("u2", 1),
    "16SC1": ("i2", 1),
    "32SC1": ("i4", 1),
    "32FC1": ("f4", 1),
    "64FC1": ("f8", 1),
    "rgb8": ("u1", 3),
    "bgr8": ("u1", 3),
    "rgba8": ("u1", 4),
    "bgra8": ("u1", 4),
    "rgb16": ("u2", 3),
    "bgra16": ("u2", 4),
}


@pytest.fixture(scope="module", params=["portable", "standard"])
def backend(request):
    if request.param == "standard":
        for name in "cv_bridge", "message_filters", "sensor_msgs_py", "tf2_ros", "tf_transformations":
            pytest.importorskip(name, reason=f"the standard backend needs {name}, from a ROS install")
    return make_backend(request.param)


def pixels(encoding, height=3, width=5):
    kind, channels = LAYOUTS[encoding]
    values = np.random.default_rng(0).uniform(0, 255 if kind == "u1" else 30000, (height, width, channels))
    return (values[..., 0] if channels == 1 else values).astype(kind)


def pose(x=0.0, y=0.0, z=0.0, turn=(0.0, 0.0, 0.0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), (x, y, z)
    return matrix


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(sorted(LAYOUTS)), st.integers(1, 6), st.integers(1, 6), st.integers(0, 9), st.booleans()
)
def test_images_are_read_in_any_padding_and_byte_order(backend, encoding, height, width, padding, big_endian):
    expected = pixels(encoding, height, width)
    rows = expected.astype(expected.dtype.newbyteorder(">" if big_endian else "<")).reshape(height, -1)
    padded = np.pad(rows.view(np.uint8), [(0, 0), (0, padding)], constant_values=255)
    image = Image(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=padded.shape[1],
        data=array.array("B", padded.tobytes()),
    )
    np.testing.assert_array_equal(backend.image_to_array(image), expected, strict=True)


@pytest.mark.parametrize("encoding", ["rgb8", "mono8", "16UC1", "32FC1"])
def test_images_are_written_packed_even_from_a_strided_array(backend, encoding):
    source = pixels(encoding, 4, 10)[:, ::2]
    image = backend.array_to_image(source, encoding, HEADER)
    assert (image.header, image.encoding, image.height, image.width) == (HEADER, encoding, 4, 5)
    assert (image.step, image.is_bigendian, bytes(image.data)) == (source[0].nbytes, 0, source.tobytes())


@pytest.mark.parametrize("shape", [(0,), (7,), (2, 3)])
def test_clouds_keep_their_fields_shape_and_bytes(backend, shape):
    points = np.frombuffer(np.random.default_rng(0).bytes(28 * np.prod(shape)), clouds.POINT).reshape(shape)
    cloud = backend.array_to_cloud(points, HEADER)
    assert [(field.name, field.offset, field.count) for field in cloud.fields] == [
        (name, 4 * index, 1)
        for index, name in enumerate(["x", "y", "z", "rgb", "label", "confidence", "error"])
    ]
    assert [field.datatype for field in cloud.fields[3:5]] == [PointField.FLOAT32, PointField.UINT32]
    assert (cloud.height, cloud.width) == (1, *shape)[-2:]
    assert (cloud.point_step, cloud.row_step, cloud.is_bigendian) == (28, 28 * shape[-1], False)
    assert (cloud.header, bytes(cloud.data)) == (HEADER, points.tobytes())


@pytest.mark.parametrize(
    ("asked", "found"), [(-1, [20]), (5, [20]), (20, [20, 20]), (25, [20, 30]), (40, [40, 40]), (99, [40])]
)
def test_the_cache_gives_the_neighbours_among_the_newest(backend, asked, found):
    cache = backend.image_cache(3)
    assert cache.around(asked * SECOND) == []
    for seconds in 10, 20, 30, 40:
        cache.add(Image(header=make_header("camera", seconds * SECOND)))
    assert [stamp_ns(each) // SECOND for each in cache.around(asked * SECOND)] == found


@pytest.fixture
def tree(backend):
    buffer = backend.transform_buffer(10.0)
    buffer.add(transform("base", "camera", pose(0.1, 0, 0.6, (0.3, -1, 0.2)), 0), True)
    buffer.add(transform("base", "laser", pose(-0.2), 0), True)
    for seconds, base in (2, pose(1, 2)), (4, pose(3, 2, turn=(0, 0, 1))):
        buffer.add(transform("odom", "base", base, seconds * SECOND), False)
    return buffer


def test_transforms_chain_invert_and_interpolate(tree):
    mount = pose(0.1, 0, 0.6, (0.3, -1, 0.2))
    expected = pose(1.5, 2, turn=(0, 0, 0.25)) @ mount
    np.testing.assert_allclose(tree.lookup("odom", "camera", 5 * SECOND // 2), expected, atol=1e-9)
    np.testing.assert_allclose(
        tree.lookup("camera", "odom", 5 * SECOND // 2) @ expected, np.eye(4), atol=1e-9
    )
    np.testing.assert_allclose(tree.lookup("laser", "camera", 99 * SECOND), pose(0.2) @ mount, atol=1e-9)
    np.testing.assert_allclose(tree.lookup("base", "base", 3 * SECOND), np.eye(4))


@pytest.mark.parametrize("stamp", [-1, 0, 2 * SECOND - 1, 4 * SECOND + 1])
def test_transforms_are_never_extrapolated(tree, stamp):
    assert tree.lookup("odom", "camera", stamp) is None


def test_unknown_and_unconnected_frames_give_none(tree):
    tree.add(transform("elsewhere", "island", pose(), 0), True)
    assert tree.lookup("odom", "nowhere", 3 * SECOND) is None
    assert tree.lookup("odom", "island", 3 * SECOND) is None


def test_the_latest_time_is_the_one_that_every_link_has_reached(tree):
    for seconds in 2, 3:
        tree.add(transform("map", "odom", pose(z=seconds), seconds * SECOND), False)
    np.testing.assert_allclose(tree.lookup("map", "base", None), pose(2, 2, 3, (0, 0, 0.5)), atol=1e-9)


def test_a_late_transform_takes_its_place_and_old_ones_are_forgotten(tree):
    tree.add(transform("odom", "base", pose(7), 3 * SECOND), False)
    np.testing.assert_allclose(tree.lookup("odom", "base", 3 * SECOND), pose(7), atol=1e-9)
    for seconds in range(5, 30):
        tree.add(transform("odom", "base", pose(seconds), seconds * SECOND), False)
    assert tree.lookup("odom", "base", 3 * SECOND) is None
    np.testing.assert_allclose(tree.lookup("odom", "base", 20 * SECOND), pose(20), atol=1e-9)


def test_a_static_transform_is_replaced_by_a_newer_one(tree):
    tree.add(transform("base", "laser", pose(5), 0), True)
    np.testing.assert_allclose(tree.lookup("base", "laser", SECOND), pose(5), atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_rotations_go_the_short_way_round(backend, seed):
    rng, buffer = np.random.default_rng(seed), backend.transform_buffer(10.0)
    turns, share = Rotation.from_quat(rng.normal(size=(2, 4))), rng.integers(1, 100) / 100
    for index in range(2):
        buffer.add(
            transform("odom", "base", pose(turn=turns[index].as_rotvec()), (1 + index) * SECOND), False
        )
    found = buffer.lookup("odom", "base", round((1 + share) * SECOND))
    np.testing.assert_allclose(found[:3, :3], Slerp([0, 1], turns)(share).as_matrix(), atol=1e-6)
