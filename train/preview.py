"""`im2pano3d-train preview`"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from im2pano3d_ros.classes import CLASS_COLORS, ROOM_TYPES, UNLABELLED, Label
from im2pano3d_ros.display.colorings import DEPTH_SCALE
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.completion.base import CompletionNetwork
from im2pano3d_ros.networks.completion.measured import SEEN_FREE, SURFACE
from im2pano3d_ros.networks.floor_plan import inputs
from im2pano3d_ros.networks.floor_plan.unet import FloorPlanNetwork
from im2pano3d_ros.networks.runtime.checkpoint import network_type
from im2pano3d_train.arguments import add_experiment_arguments, read_experiment
from im2pano3d_train.completion.dataset import VolumeTensors
from im2pano3d_train.completion.truth import is_matter, sketch
from im2pano3d_train.data.examples import Examples
from im2pano3d_train.data.room import UNKNOWN_ROOM
from im2pano3d_train.floor_plan.dataset import FloorPlanTensors
from im2pano3d_train.floor_plan.examples import SAMPLES

Row = tuple[str, dict[str, np.ndarray]]
"""A caption, and six images by their titles."""

_HEIGHT, _DOOR_LAYER = 128, 22
_STRIDE = 17
"""Between the examples that are drawn, so that they come from different buildings."""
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
    network, series = (
        network_type(experiment.network_name)(experiment.network),
        f"train {experiment.run.seed}",
    )
    if isinstance(network, CompletionNetwork):
        rows = _volumes(VolumeTensors(experiment.data, network, series), args.count)
    elif isinstance(network, FloorPlanNetwork):
        rows = _floor_plans(FloorPlanTensors(experiment.data, network, series), args.count)
    elif network.job == "labeller":
        raise InputError("panoramas, volumes and floor plans can be drawn, but not a labeller's examples")
    else:
        rows = _panoramas(Examples(experiment.data, _HEIGHT, series), args.count)
    figure = _draw(list(rows))
    args.out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.out, dpi=100)
    print(f"wrote {args.out}")
    return 0


def _draw(rows: list[Row]) -> Figure:
    height, width = next(iter(rows[0][1].values())).shape[:2]
    figure = Figure(figsize=(18, 3.1 * height / width * len(rows) + 0.3), layout="constrained")
    for number, (panels, (caption, images)) in enumerate(
        zip(figure.subplots(len(rows), 6, squeeze=False), rows, strict=True)
    ):
        for axes, (title, image) in zip(panels, images.items(), strict=True):
            axes.imshow(image, cmap=DEPTH_SCALE[0], vmin=0, vmax=DEPTH_SCALE[1])
            axes.set(xticks=[], yticks=[], title=title if number == 0 else "")
        panels[0].set_ylabel(caption)
    return figure


def _panoramas(examples: Examples, count: int) -> Iterator[Row]:
    for example in (examples[number * _STRIDE] for number in range(count)):
        seen, truth = example.observed, example.truth
        room = "" if example.room_type == UNKNOWN_ROOM else ROOM_TYPES[example.room_type]
        yield (
            f"{room}\n{truth.center[2] - truth.floor_z:.1f} m up",
            {
                "observed depth": np.ma.masked_equal(seen.range_m, 0),
                "observed labels": _PALETTE[seen.labels],
                "true colour": truth.colors,
                "true depth": np.ma.masked_equal(truth.range_m, 0),
                "true normals": (truth.normals.clip(-1, 1) + 1) / 2,
                "true labels": _PALETTE[truth.labels],
            },
        )


def _volumes(examples: VolumeTensors, count: int) -> Iterator[Row]:
    for example in (examples.example(number * _STRIDE) for number in range(count)):
        evidence, classes = example.evidence, example.classes
        yield (
            "from above",
            {
                "seen through": _from_above(Label.FLOOR, evidence.state == SEEN_FREE),
                "seen surfaces": _from_above(np.minimum(classes, Label.OBJS), evidence.state == SURFACE),
                "the panorama's guess": _from_above(evidence.expected.labels, evidence.expected.near > 100),
                "truth": _from_above(classes, is_matter(classes)),
                "true sketch": _from_above(classes, sketch(classes) & is_matter(classes)),
                "scored": _from_above(classes, example.scored & is_matter(classes)),
            },
        )


def _floor_plans(examples: FloorPlanTensors, count: int) -> Iterator[Row]:
    for example in (examples[number] for number in range(count)):
        image, rooms = example["inputs"]["image"], example["room_type"]
        floor, wall, furniture, door = example["kinds"] / SAMPLES
        # The first two channels of the sightings are heights, and of the true classes ceiling and floor.
        seen, true = image[..., inputs.SIGHTINGS][..., Label.WALL :], example["classes"][Label.WALL :]
        yield (
            "from above",
            {
                "free, and occupied in red": np.maximum(
                    image[..., :1], image[..., 2:3] * np.array([1, 0, 0], np.uint8)
                ),
                "classes seen": _PALETTE[np.where(seen.any(2), seen.argmax(2) + Label.WALL, UNLABELLED)],
                "the panorama's clear sight": image[..., inputs.PANORAMA][..., 1:],
                "true floor, wall, furniture": np.dstack(
                    [floor + furniture, floor - door, floor + wall]
                ).clip(0, 1),
                "true classes": _PALETTE[np.where(true.any(0), true.argmax(0) + Label.WALL, UNLABELLED)],
                "true rooms": _PALETTE[np.where(rooms.any(0), rooms.argmax(0) + 1, UNLABELLED)],
            },
        )


def _from_above(classes: np.ndarray | int, shown: np.ndarray) -> np.ndarray:
    """The colour of the highest of the shown voxels, below the height of a door."""
    lower = np.where(shown, classes, UNLABELLED)[..., _DOOR_LAYER::-1]
    top = (lower != UNLABELLED).argmax(2)[..., None]
    return _PALETTE[np.take_along_axis(lower, top, 2)[..., 0].T[::-1]]
