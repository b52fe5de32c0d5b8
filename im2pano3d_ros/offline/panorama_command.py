"""`im2pano3d panorama`."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame, PanoramaFrame
from im2pano3d_ros.offline.output_folder import OutputFolder
from im2pano3d_ros.offline.output_settings import FILES
from im2pano3d_ros.offline.readers.images import read_channel, read_depth, read_image
from im2pano3d_ros.settings.formats.options import add_options, given_options
from im2pano3d_ros.settings.labelling import LabellingSettings

_HEIGHTS_M = 0.1, 2.4
_UNREAD = "The panorama was not labelled, so it does not shape the room: add --labeller color, or --labels."


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    args = _parse(parser, argv)
    config, folder = Config(**given_options(args, LabellingSettings)), OutputFolder(args.out, FILES)
    frames: list[Frame | PanoramaFrame] = [_panorama(args), *([_depth_frame(args)] if args.depth else [])]
    notes = [_UNREAD] if config.labeller == "geometry" and not args.labels else []

    # torch takes seconds to import, so a mistake in the arguments is reported first.
    from im2pano3d_ros.display.colorings import camera_picture
    from im2pano3d_ros.extrapolator import Extrapolator
    from im2pano3d_ros.offline.outputs import write_results
    from im2pano3d_ros.offline.report.summary import Moment, Summary

    extrapolator = Extrapolator(config)
    for frame in frames:
        extrapolator.add(frame)
    room = extrapolator.predict()
    facts = {
        "Labels": str(args.labels or config.labeller),
        "Depth": f"{args.depth}, on {room.observed.mean():.0%} of the panorama" if args.depth else "none",
        "Expected error": f"{room.error.mean():.2f} m on average",
    }
    volume = extrapolator.complete()
    moment = replace(Moment.of(room, volume), camera=camera_picture(frames[0]))
    summary = Summary(title=args.image.name, moments=[moment], facts=facts, notes=notes)
    with folder.staging() as staged:
        write_results(staged, room, volume, "world", summary)
    sys.stderr.writelines(f"{note}\n" for note in notes)
    print(
        *(f"{name}: {value}" for name, value in facts.items()),
        f"Report: {args.out / 'report.html'}",
        sep="\n",
    )
    return 0


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).expanduser()

    parser.usage = "%(prog)s IMAGE --height M --out DIR [options]"
    parser.epilog = (
        "Results have their origin on the floor under the camera, and x through the image's middle."
    )
    add = parser.add_argument
    add("image", type=path, metavar="IMAGE", help="a level equirectangular photograph, twice as wide as high")
    add(
        "--height",
        type=float,
        required=True,
        metavar="M",
        help="of the camera above the floor; it sets the scale",
    )
    add("--out", type=path, required=True, metavar="DIR", help="where to write what replay writes")
    add("--labels", type=path, metavar="PNG", help="a class number for each of the photograph's pixels")
    add(
        "--depth",
        type=path,
        metavar="PNG",
        help="one depth camera's image: 16-bit millimetres along its axis",
    )
    add("--intrinsics", type=float, nargs=4, metavar=("FX", "FY", "CX", "CY"), help="of the depth image")
    add(
        "--depth-pose",
        type=float,
        nargs=5,
        default=(0,) * 5,
        metavar=("X", "Y", "Z", "YAW", "PITCH"),
        help="the depth camera's metres ahead of, left of and above the panorama's centre, then its degrees "
        "left of the image's middle and up (default: all 0)",
    )
    add_options(parser, LabellingSettings)
    args = parser.parse_args(argv)
    if not _HEIGHTS_M[0] <= args.height <= _HEIGHTS_M[1]:
        raise InputError(
            "--height must be from {:g} to {:g} metres, not {:g}".format(*_HEIGHTS_M, args.height)
        )
    if bool(args.depth) != bool(args.intrinsics):
        raise InputError("--depth and --intrinsics go together")
    return args


def _panorama(args: argparse.Namespace) -> PanoramaFrame:
    pose = np.eye(4)
    pose[2, 3] = args.height
    labels = read_channel(args.labels).clip(0, UNLABELLED).astype(np.uint8) if args.labels else None
    return PanoramaFrame(read_image(args.image, "RGB"), pose, labels=labels)


def _depth_frame(args: argparse.Namespace) -> Frame:
    (x, y, z, yaw, pitch), (fx, fy, cx, cy), pose = args.depth_pose, args.intrinsics, np.eye(4)
    # The optical frame of a camera that faces +x is a quarter turn back about each of z and x.
    pose[:3, :3] = Rotation.from_euler("ZX", (yaw - 90, pitch - 90), degrees=True).as_matrix()
    pose[:3, 3] = x, y, z + args.height
    return Frame(
        read_depth(args.depth) / np.float32(1000), np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), pose
    )
