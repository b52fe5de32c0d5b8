"""`im2pano3d-train labels`"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from im2pano3d_ros import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_train.arguments import weights_file
from im2pano3d_train.evaluation.figures import markdown
from im2pano3d_train.evaluation.study import Table
from im2pano3d_train.labeller.points import read_points, score_photographs, score_recording
from im2pano3d_train.labeller.worlds import score_worlds

_HERE = Path(__file__).parent


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    args = _parse(parser, argv)
    table: Table = {}
    for labeller in args.labeller or (["color"] if args.photographs else ["geometry", "color"]):
        config = Config(
            labeller="geometry" if labeller == "true" else labeller,
            labeller_weights=str(weights_file(args.weights, "labeller")),
            class_map=args.class_map if labeller not in ("true", "color") else "",
        )
        if args.worlds:
            table |= score_worlds(args.worlds, config, give_labels=labeller == "true")
        elif args.recording:
            table |= score_recording(args.recording, read_points(args.points or _HERE / "lounge.csv"), config)
        else:
            table |= score_photographs(
                args.photographs, read_points(args.points or _HERE / "coco.csv"), config
            )
    print(markdown("Labels", table))
    return 0


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source(
        "--recording", type=Path, metavar="BAG", help="score the fused labels at some points of its frames"
    )
    source(
        "--photographs", type=Path, metavar="DIR", help="score a labeller alone at some points of its images"
    )
    source(
        "--worlds", type=Path, metavar="DIR", help="score half views and colour panoramas of the .npz meshes"
    )
    add = parser.add_argument
    add(
        "--points",
        type=Path,
        metavar="CSV",
        help="rows of image,x,y,label (default: the shipped ones, for the lounge recording or COCO's val2017)",
    )
    add(
        "--labeller",
        action="append",
        metavar="NAME",
        help="as the setting, or 'true' for a world's own labels; repeat to compare (default: geometry and color)",
    )
    add(
        "--weights",
        default="bundled",
        metavar="RUN",
        help="the color labeller's head: a run's folder or a file",
    )
    add(
        "--class-map",
        default="",
        metavar="MAP",
        help="for a Hugging Face model whose class names are unknown",
    )
    args = parser.parse_args(argv)
    if "true" in (args.labeller or ()) and not args.worlds:
        raise InputError("only --worlds has true labels to give")
    return args
