"""Malformed messages end in a FrameError or a sound result, and in nothing else."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import camera_rig as rig
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.fault_log import FaultLog
from im2pano3d_ros.sensing.images.camera_model import camera_model
from im2pano3d_ros.sensing.images.decoding import decode_color, decode_depth, decode_labels
from im2pano3d_ros.sensing.images.registration import register, undistort
from im2pano3d_ros.sensing.images.rvl import decode_rvl
from im2pano3d_ros.sensing.portable import PortableBackend
from im2pano3d_ros.sensing.tf.tree import TfTree

seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)
LENS = rig.Lens(16, 12, 12)
DEPTH, COLOR = LENS.render(rig.optical_at(rig.START))
SOUND = [
    *(
        rig.compressed_depth(DEPTH, source, codec)
        for source in ("16UC1", "32FC1")
        for codec in ("png", "rvl")
    ),
    *(rig.compressed(rig.picture_file(COLOR, kind), "rgb8; compressed") for kind in ("JPEG", "PNG", "TIFF")),
]
ENCODINGS = [
    "16UC1",
    "32FC1",
    "64FC1",
    "32SC1",
    "8SC3",
    "16UC4",
    "8UC2",
    "mono8",
    "mono16",
    "bgra8",
    "rgb16",
    "yuyv",
    "nv12",
    "nv21",
    "nv24",
    "bayer_rggb16",
    "x",
]
sizes = st.integers(0, 8) | st.sampled_from([4096, 4097, 2**32 - 1])
numbers = st.floats() | st.floats(-2, 60)


def decode_every_way(message):
    for decode, dtype in ((decode_depth, np.float32), (decode_color, np.uint8), (decode_labels, np.uint8)):
        with suppress(FrameError):
            pixels = decode(message, PortableBackend())
            assert pixels.dtype == dtype
            assert pixels.shape[2:] == ((3,) if decode is decode_color else ())
            assert (pixels >= 0).all()


@settings(seeded, max_examples=500)
@given(sizes, sizes, st.sampled_from(ENCODINGS), st.integers(0, 2), st.integers(0, 33), st.integers(0, 300))
def test_raw_images(height, width, encoding, big_endian, step, size):
    data = np.random.default_rng(size).integers(0, 256, size, np.uint8)
    decode_every_way(
        rig.make("sensor_msgs/Image", rig.header(0), height, width, encoding, big_endian, step, data)
    )


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@seeded
@given(
    st.sampled_from(SOUND),
    st.dictionaries(st.integers(0, 700), st.integers(0, 255), max_size=4),
    st.integers(0, 2000),
)
def test_compressed_images(message, changes, size):
    data = message.data.copy()
    for index, value in changes.items():
        data[index % len(data)] = value
    decode_every_way(replace(message, data=data[: len(data) - size] if size < 500 else data))


@seeded
@given(
    st.lists(st.sampled_from([0, 0, 1, 65535]) | st.integers(0, 65535), min_size=1, max_size=40),
    st.binary(max_size=64),
)
def test_rvl_is_lossless_and_stays_in_bounds(values, noise):
    pixels = np.array([values], np.uint16)
    assert (decode_rvl(rig.rvl(pixels)) == pixels).all()
    with suppress(FrameError):
        assert decode_rvl(rig.rvl(pixels)[:8] + noise).shape == pixels.shape


def test_rvl_against_a_stream_worked_out_from_the_format():
    # Two empty, two filled, +5 and -1: nibbles 2, 2, A 1, 1. Then one empty and none filled: 1, 0.
    assert decode_rvl(bytes.fromhex("05000000 01000000 0011a122")).tolist() == [[0, 0, 5, 4, 0]]


@seeded
@given(
    numbers,
    numbers,
    st.lists(numbers, max_size=14),
    st.booleans(),
    sizes,
    st.lists(numbers, min_size=3, max_size=3),
)
def test_calibrations_and_poses(focal, centre, distortion, fisheye, binning, shift):
    k = np.array([focal, 0, centre, 0, 12, 5.5, 0, 0, 1])
    info = replace(LENS, fisheye=fisheye).info(
        k=k, d=np.array(distortion), binning_x=binning, binning_y=binning
    )
    with suppress(FrameError):
        model = camera_model(info, DEPTH.shape, "raw")
        assert set(undistort(DEPTH, model).ravel()) <= {0, *DEPTH.ravel()}
        sound = camera_model(LENS.info(), DEPTH.shape, "raw")
        for pair in ((model, DEPTH, sound), (sound, DEPTH, model)):
            assert register(COLOR, *pair, rig.pose(shift)).shape == COLOR.shape


names = st.sampled_from(["a", "b", "c", "/d", "", "x" * 300])
times = st.integers(-1, 30).map(lambda n: n * 0.4) | st.just(2e9)
faults = st.none() | st.tuples(st.sampled_from(["translation", "rotation"]), st.floats())


@seeded
@given(st.lists(st.tuples(names, names, times, st.booleans(), faults), max_size=25))
def test_transforms(links):
    tree = TfTree(PortableBackend(), FaultLog(lambda text: None, lambda: 0))
    for parent, child, stamp, static, fault in links:
        transform = rig.transform(stamp, parent, child, rig.pose((1, stamp % 7, 0), yaw=stamp))
        if fault:
            getattr(transform.transform, fault[0]).x = fault[1]
        tree.add(transform, static, 0)
        tree.moving_links(parent, child)
        for at in (None, round(stamp * 1e9) - 10**8):
            if (pose := tree.lookup("a", "d", at)) is not None:
                assert np.isfinite(pose).all()
                assert pose[:3, :3] @ pose[:3, :3].T == pytest.approx(np.eye(3))


@pytest.mark.slow
def test_the_compiled_loops_stay_in_bounds():
    """Compiled code does not check an index, so the same cases run again as Python, which does."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "rvl or calibrations or raw",
    ]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(
        command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-3000:]
