"""Pixel layouts, invalid depth, wrong units and destroyed data."""

import struct
from dataclasses import replace

import camera_rig as rig
import numpy as np
import pytest
from camera_rig import image, millimetres


def with_step(message, step):
    return replace(message, step=step)


DEPTH_LAYOUTS = {
    "16UC1": lambda d, h: image(millimetres(d), "16UC1", h),
    "mono16": lambda d, h: image(millimetres(d), "mono16", h),
    "32FC1": lambda d, h: image(d, "32FC1", h),
    "32FC": lambda d, h: image(d, "32FC", h),
    "64FC1": lambda d, h: image(d.astype(float), "64FC1", h),
    "big-endian": lambda d, h: image(millimetres(d), "16UC1", h, big_endian=True),
    "big-endian float, padded": lambda d, h: image(d, "32FC1", h, big_endian=True, padding=8),
    "odd padding": lambda d, h: image(millimetres(d), "16UC1", h, padding=3),
    "no step": lambda d, h: with_step(image(d, "32FC1", h), 0),
    "step in pixels": lambda d, h: with_step(image(d, "32FC1", h), d.shape[1]),
    "png": lambda d, h: rig.compressed_depth(d, "16UC1", "png", h),
    "png, unnamed": lambda d, h: rig.compressed_depth(d, "16UC1", "", h),
    "png, float": lambda d, h: rig.compressed_depth(d, "32FC1", "png", h),
    "rvl": lambda d, h: rig.compressed_depth(d, "16UC1", "rvl", h),
    "rvl, float": lambda d, h: rig.compressed_depth(d, "32FC1", "rvl", h),
    "compressed png": lambda d, h: rig.compressed(
        rig.picture_file(millimetres(d)), "16UC1; png compressed ", h
    ),
    "compressed tiff": lambda d, h: rig.compressed(rig.picture_file(d, "TIFF"), "32FC1; tiff compressed ", h),
}


def yuv(rgb):
    matrix = [[0.2568, 0.5041, 0.0979], [-0.1482, -0.2910, 0.4392], [0.4392, -0.3678, -0.0714]]
    return (rgb @ np.transpose(matrix) + (16, 128, 128)).round().astype(np.uint8).transpose(2, 0, 1)


def packed(rgb, luma_first):
    y, u, v = yuv(rgb)
    chroma = np.where(np.arange(y.shape[1]) % 2, v, u)
    return np.dstack([y, chroma] if luma_first else [chroma, y])


def planar(rgb, head, encoding, shared, order):
    y, *chroma = yuv(rgb)
    second = np.dstack(chroma[::order])[::shared, ::shared].reshape(-1, y.shape[1])
    return image(np.vstack([y, second]), encoding, head, height=len(y))


def mosaic(rgb, pattern):
    channels = np.tile(np.reshape(["rgb".index(c) for c in pattern], (2, 2)), np.array(rgb.shape[:2]) // 2)
    return np.take_along_axis(rgb, channels[..., None], axis=2)[..., 0]


def with_alpha(pixels):
    return np.dstack([pixels, np.full_like(pixels[..., 0], 255)])


COLOR_LAYOUTS = {
    "rgb8, padded": lambda c, h: image(c, "rgb8", h, padding=4),
    "bgr8": lambda c, h: image(c[..., ::-1], "bgr8", h),
    "BGR8": lambda c, h: image(c[..., ::-1], "BGR8", h),
    "8UC3": lambda c, h: image(c[..., ::-1], "8UC3", h),
    "rgba8": lambda c, h: image(with_alpha(c), "rgba8", h),
    "bgra8": lambda c, h: image(with_alpha(c[..., ::-1]), "bgra8", h),
    "rgb16": lambda c, h: image(c.astype(np.uint16) << 8, "rgb16", h, big_endian=True),
    "yuv422": lambda c, h: image(packed(c, False), "yuv422", h),
    "uyvy": lambda c, h: image(packed(c, False), "uyvy", h),
    "yuv422_yuy2": lambda c, h: image(packed(c, True), "yuv422_yuy2", h),
    "yuyv": lambda c, h: image(packed(c, True), "yuyv", h),
    "nv12": lambda c, h: planar(c, h, "nv12", 2, 1),
    "nv21": lambda c, h: planar(c, h, "nv21", 2, -1),
    "nv24": lambda c, h: planar(c, h, "nv24", 1, 1),
    **{p: lambda c, h, p=p: image(mosaic(c, p), f"bayer_{p}8", h) for p in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer png": lambda c, h: rig.compressed(
        rig.picture_file(mosaic(c, "grbg")), "bayer_grbg8; png compressed ", h
    ),
    "jpeg": lambda c, h: rig.compressed(
        rig.picture_file(c, "JPEG", quality=95), "rgb8; jpeg compressed bgr8", h
    ),
    "bare png": lambda c, h: rig.compressed(rig.picture_file(c), "png", h),
    "tiff of rgb8": lambda c, h: rig.compressed(
        rig.picture_file(c[..., ::-1], "TIFF"), "rgb8; tiff compressed ", h
    ),
}


@pytest.mark.parametrize("layout", DEPTH_LAYOUTS)
def test_every_depth_layout_gives_the_same_room(sense, layout):
    run = sense(rig.robot(0) + rig.depth_stream(rig.stamps(1), encode=DEPTH_LAYOUTS[layout]))
    rig.assert_room(run.frames, 1)
    assert not run.said


@pytest.mark.parametrize("layout", COLOR_LAYOUTS)
def test_every_colour_layout_gives_the_same_colours(sense, layout):
    once = rig.stamps(1)
    run = sense(rig.robot(0) + rig.depth_stream(once) + rig.color_stream(once, encode=COLOR_LAYOUTS[layout]))
    rig.assert_room(run.frames, 1, color_within=3)


def test_a_grey_camera_gives_grey(sense):
    grey = rig.color_stream(encode=lambda color, head: image(color[..., 0], "mono8", head))
    frame = sense(rig.robot() + rig.depth_stream() + grey, color_topic=rig.COLOR).frames[0]
    assert np.abs(frame.color.astype(int) - rig.paint(rig.points_of(frame))[..., :1]).max() <= 1


@pytest.mark.parametrize(
    ("encoding", "sent", "expected"),
    [
        ("32FC1", [np.nan, -np.inf, np.inf, -1, 0], [0, 0, np.inf, 0, 0]),
        ("16UC1", [0, 65535, 1500], [0, 0, 1.5]),
    ],
)
def test_only_plus_infinity_says_that_nothing_is_in_range(sense, encoding, sent, expected):
    def encode(depth, head):
        pixels = depth if encoding == "32FC1" else millimetres(depth)
        pixels[0, : len(sent)] = sent
        return image(pixels, encoding, head)

    frame = sense(rig.robot() + rig.depth_stream(encode=encode)).frames[0]
    assert frame.depth[0, : len(sent)] == pytest.approx(expected)


def test_a_blind_camera_is_reported(sense):
    run = sense(
        rig.robot() + rig.depth_stream(encode=lambda depth, head: image(depth * np.nan, "32FC1", head))
    )
    assert len(run.frames) == 4
    assert not any(frame.depth.any() for frame in run.frames)
    assert run.said.count("no valid depth") == 1


def test_wrong_units_are_reported_and_cured_by_the_scale(sense):
    events = rig.robot() + rig.depth_stream(encode=lambda d, head: image(millimetres(d * 10), "mono16", head))
    assert "set depth_scale" in sense(events).said
    cured = sense(events, depth_scale=0.0001)
    rig.assert_room(cured.frames)
    assert not cured.said


def test_a_glance_into_the_distance_is_not_taken_for_wrong_units(sense):
    far = rig.depth_stream(rig.stamps(6)[4:], encode=lambda depth, head: image(depth + 10, "32FC1", head))
    assert not sense(rig.robot() + rig.depth_stream() + far).said


def cut(message, size):
    return replace(message, data=message.data[:size])


def grey(depth):
    return (depth * 40).astype(np.uint8)


RUINS = {
    "short": (lambda d, h: cut(image(d, "32FC1", h), -1), "damaged_image", "too few"),
    "short png": (lambda d, h: cut(rig.compressed_depth(d, head=h), 300), "damaged_image", "cut short"),
    "short rvl": (
        lambda d, h: cut(rig.compressed_depth(d, codec="rvl", head=h), 300),
        "damaged_image",
        "cut short",
    ),
    "empty": (
        lambda d, h: rig.compressed(b"", "32FC1; jpeg compressed ", h),
        "damaged_image",
        "compressedDepth",
    ),
    "jpeg": (
        lambda d, h: rig.compressed(rig.picture_file(grey(d), "JPEG"), "mono16; jpeg compressed mono8", h),
        "ruined_depth",
        "use compressedDepth",
    ),
    "8 bits": (lambda d, h: image(grey(d), "mono8", h), "ruined_depth", "16UC1 or 32FC1"),
    "unknown": (lambda d, h: image(d, "z16", h), "encoding", "z16"),
    "huge": (lambda d, h: replace(image(d, "32FC1", h), width=2**31), "image_size", "4096"),
    "huge rvl": (
        lambda d, h: rig.compressed(struct.pack("<12xII8x", 60000, 60000), "16UC1; compressedDepth rvl", h),
        "image_size",
        "4096",
    ),
}


@pytest.mark.parametrize("ruin", RUINS)
def test_destroyed_depth_costs_one_frame_and_names_the_cause(sense, ruin):
    encode, cause, words = RUINS[ruin]
    transport = isinstance(getattr(encode(np.ones((48, 64), np.float32), None), "format", None), str)
    sound = DEPTH_LAYOUTS["png" if transport else "16UC1"]
    events = rig.depth_stream(encode=sound) + rig.depth_stream([rig.START + 0.15], encode=encode)
    run = sense(rig.robot() + events)
    rig.assert_room(run.frames)
    assert run.dropped == {cause: 1}
    assert words in run.said


def test_destroyed_colour_costs_only_the_colour(sense):
    broken = rig.color_stream(encode=lambda color, head: cut(image(color, "rgb8", head), 100))
    run = sense(rig.robot() + rig.depth_stream() + broken)
    rig.assert_room(run.frames)
    assert all(frame.color is None for frame in run.frames)
    assert run.said.count(f"without {rig.COLOR}") == 1


def test_a_large_jpeg_colours_small_depth(sense):
    def as_jpeg(color, head):
        return rig.compressed(rig.picture_file(color, "JPEG", quality=95), "jpeg", head)

    colors = rig.color_stream(lens=rig.Lens(322, 242, 240), encode=as_jpeg)
    rig.assert_room(sense(rig.robot() + rig.depth_stream() + colors).frames, color_within=2.5)


def test_a_negative_fy_gives_the_same_points(sense):
    k = rig.Lens().k * [[1, 1, 1], [1, -1, 1], [1, 1, 1]]
    events = rig.depth_stream(encode=lambda depth, head: rig.image(depth[::-1], "32FC1", head))
    y_up = rig.Lens().info(k=k.ravel(), p=np.pad(k, ((0, 0), (0, 1))).ravel())
    events = [(time, topic, y_up if topic == rig.DEPTH_INFO else message) for time, topic, message in events]
    rig.assert_room(sense(rig.robot() + events).frames)
