"""`im2pano3d panorama`."""

import argparse
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame, PanoramaFrame
from im2pano3d_ros.geometry.poses import levelling, optical_pose
from im2pano3d_ros.offline.output_folder import OutputFolder
from im2pano3d_ros.offline.output_settings import FILES
from im2pano3d_ros.offline.readers.alignment.photograph import find_up_in_photograph
from im2pano3d_ros.offline.readers.images import read_channel, read_depth, read_image
from im2pano3d_ros.sensing.images.decoding import depth_in_metres
from im2pano3d_ros.settings.base import setting
from im2pano3d_ros.settings.formats.options import add_options, given_options
from im2pano3d_ros.settings.labelling import LabellingSettings

_HEIGHTS_M = 0.1, 2.4
_USE_THE_PHOTOGRAPH = "a photograph shapes the room only through its labels"


@dataclass(frozen=True, kw_only=True)
class PanoramaSettings(LabellingSettings):
    """The photograph"""

    labeller: str = setting(
        "color",
        "What labels a photograph that has no --labels: color (downloads 88 MB once), or a Hugging Face "
        "semantic segmentation model's name or folder.",
    )
    level: bool = setting(True, "Find a tilt of up to 40 degrees from the upright edges, and undo it.")


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    args = _parse(parser, argv)
    given = given_options(args, PanoramaSettings)
    settings = PanoramaSettings.from_mapping(({"labeller": "geometry"} if args.labels else {}) | given)
    config = Config(**{name: getattr(settings, name) for name in LabellingSettings.declared()})
    is_unlabelled = config.labeller == "geometry" and not args.labels
    if is_unlabelled and not args.depth:
        raise InputError(
            f"{_USE_THE_PHOTOGRAPH}, and geometry labels only depth; drop --labeller, or give --labels"
        )
    notes = [f"Only the depth image was used, since {_USE_THE_PHOTOGRAPH}."] if is_unlabelled else []
    folder, panorama = OutputFolder(args.out, FILES), _panorama(args, settings.level, notes)
    frames: list[Frame | PanoramaFrame] = [
        panorama,
        *([_depth_frame(args, panorama.pose)] if args.depth else []),
    ]

    # torch takes seconds to import, so a mistake in the arguments is reported first.
    from im2pano3d_ros.display.colorings import camera_picture
    from im2pano3d_ros.extrapolator import Extrapolator
    from im2pano3d_ros.offline.outputs import write_results
    from im2pano3d_ros.offline.report.summary import Moment, Summary

    try:
        extrapolator = Extrapolator(config)
    except InputError as error:
        if "labeller" in given or args.labels:
            raise
        raise InputError(f"{error}. Without a labeller, give --labels: {_USE_THE_PHOTOGRAPH}") from error
    for frame in frames:
        extrapolator.add(frame)
    snapshot = extrapolator.snapshot()
    if not args.depth and snapshot and np.mean(snapshot.canvas.labels != UNLABELLED) < 0.05:
        raise InputError(
            f"next to nothing in {args.labels or args.image} has a known class, and {_USE_THE_PHOTOGRAPH}"
            + ("; if its numbers are not the 13 classes, give --class-map" if args.labels else "")
        )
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
    add("image", type=path, metavar="IMAGE", help="an equirectangular photograph, twice as wide as high")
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
    add_options(parser, PanoramaSettings)
    args = parser.parse_args(argv)
    if not _HEIGHTS_M[0] <= args.height <= _HEIGHTS_M[1]:
        raise InputError(
            "--height must be from {:g} to {:g} metres, not {:g}".format(*_HEIGHTS_M, args.height)
        )
    if bool(args.depth) != bool(args.intrinsics):
        raise InputError("--depth and --intrinsics go together")
    return args


def _panorama(args: argparse.Namespace, level: bool, notes: list[str]) -> PanoramaFrame:
    color, pose = read_image(args.image, "RGB"), np.eye(4)
    labels = read_channel(args.labels).clip(0, UNLABELLED).astype(np.uint8) if args.labels else None
    if level and (up := find_up_in_photograph(color)) is None:
        notes.append("The photograph has too few upright edges to show a tilt, so it is taken as level.")
    elif level and up is not None and up[2] < 1:
        pose = levelling(up)
        notes.append(
            f"The photograph is tilted by {math.degrees(math.acos(up[2])):.0f} degrees, and was levelled."
        )
    pose[2, 3] = args.height
    return PanoramaFrame(color, pose, labels=labels)


def _depth_frame(args: argparse.Namespace, world_from_panorama: np.ndarray) -> Frame:
    (x, y, z, yaw, pitch), (fx, fy, cx, cy) = args.depth_pose, args.intrinsics
    pose = world_from_panorama @ optical_pose((x, y, z), math.radians(yaw), math.radians(pitch))
    return Frame(
        depth_in_metres(read_depth(args.depth), 0), np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), pose
    )
