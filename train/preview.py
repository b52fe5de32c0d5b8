"""`im2pano3d-train preview`"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from im2pano3d_ros.classes import CLASS_COLORS, ROOM_TYPES
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.colorings import DEPTH_SCALE
from im2pano3d_train.arguments import add_experiment_arguments, read_experiment
from im2pano3d_train.data.examples import Examples
from im2pano3d_train.data.generated import ROOMS_PER_HOUSE
from im2pano3d_train.data.room import UNKNOWN_ROOM

_HEIGHT = 128
_PALETTE = np.pad(CLASS_COLORS, [(0, 256 - len(CLASS_COLORS)), (0, 0)], constant_values=255)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    add_experiment_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="PNG", help="the picture to write")
    parser.add_argument(
        "--count", type=int, default=8, choices=range(1, 65), metavar="1-64", help="examples to draw"
    )
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    args = parser.parse_intermixed_args(argv)
    experiment = read_experiment(args.config, args.changes)
    if args.out.suffix.lower() != ".png":
        raise InputError(f"{args.out} must end in .png")
    if args.out.exists() and not args.force:
        raise InputError(f"{args.out} exists; pass --force to replace it")
    examples = Examples(experiment.data, _HEIGHT, f"train {experiment.run.seed}")
    figure = Figure(figsize=(18, 1.25 * args.count + 0.3), layout="constrained")
    for number, row in enumerate(figure.subplots(args.count, 6, squeeze=False)):
        example = examples[number * ROOMS_PER_HOUSE]
        seen, truth = example.observed, example.truth
        images = {
            "observed depth": np.ma.masked_equal(seen.range_m, 0),
            "observed labels": _PALETTE[seen.labels],
            "true colour": truth.colors,
            "true depth": np.ma.masked_equal(truth.range_m, 0),
            "true normals": (truth.normals.clip(-1, 1) + 1) / 2,
            "true labels": _PALETTE[truth.labels],
        }
        for axes, (title, image) in zip(row, images.items(), strict=True):
            axes.imshow(image, cmap=DEPTH_SCALE[0], vmin=0, vmax=DEPTH_SCALE[1])
            axes.set(xticks=[], yticks=[], title=title if number == 0 else "")
        room = "" if example.room_type == UNKNOWN_ROOM else ROOM_TYPES[example.room_type]
        row[0].set_ylabel(f"{room}\n{truth.center[2] - truth.floor_z:.1f} m up")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.out, dpi=100)
    print(f"wrote {args.out}")
    return 0
