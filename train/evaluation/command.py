"""`im2pano3d-train evaluate`"""

import argparse
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from im2pano3d_ros import Config
from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.runtime.checkpoint import describe_weights, network_type
from im2pano3d_ros.offline.output_folder import OutputFolder
from im2pano3d_train.arguments import add_experiment_arguments, read_experiment, weights_file
from im2pano3d_train.completion.benchmark import benchmark
from im2pano3d_train.completion.worlds import worlds_test as completion_worlds_test
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.examples import Examples
from im2pano3d_train.data.observing import LABEL_MODES
from im2pano3d_train.data.room import UNKNOWN_ROOM
from im2pano3d_train.evaluation import figures, methods
from im2pano3d_train.evaluation.hindsight import hindsight_test
from im2pano3d_train.evaluation.inception import RoomClassifier
from im2pano3d_train.evaluation.study import Study, Table
from im2pano3d_train.evaluation.worlds import worlds_test
from im2pano3d_train.floor_plan import scoring


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    args = _parse(parser, argv)
    data = read_experiment(args.config, args.changes).data
    files = {name: str(weights_file(name)) for name in args.weights}
    job = network_type(describe_weights(files[args.weights[0]])["network"]).job
    for name, file in files.items():
        if (other := network_type(describe_weights(file)["network"]).job) != job:
            raise InputError(f"{name} holds {other} weights, which cannot be compared with {job} weights")
    if job == "labeller":
        raise InputError("a labeller is scored by `im2pano3d-train labels`")
    tables_only = job != "panorama" or args.worlds or data.source == "recording"
    plots = [] if tables_only else ["by_class", "by_distance", "error_map"]
    plots += ["by_camera", "by_field_of_view"] if plots and not args.brief else []
    folder = OutputFolder(args.out, ["results.md", "results.json", *(f"{name}.png" for name in plots)])
    with folder.staging() as staged:
        if job == "completion":
            tables = _completion_tables(args, data, files)
        elif job == "floor_plan":
            tables = _floor_plan_tables(args, data, files)
        else:
            tables = _panorama_tables(args, data, files, staged)
        sections = [figures.markdown(title, table) for title, table in tables.items()]
        (staged / "results.md").write_text("\n".join(sections), "utf-8")
        (staged / "results.json").write_text(json.dumps(_without_nan(tables), indent=1))
    print(*(sections if job == "floor_plan" else sections[:2]), f"All results are in {args.out}", sep="\n")
    return 0


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    parser.epilog = (
        "To score your own data, give data.source (recording, sscnet, torchssc and others) and data.path."
    )
    add_experiment_arguments(parser)
    add = parser.add_argument
    add(
        "--weights",
        action="append",
        metavar="RUN",
        help="a run's folder, a file, 'bundled' (the default), or as in 'bundled:floor_plan'; repeat to compare",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="where to write the tables and plots")
    add("--worlds", type=Path, metavar="DIR", help="run the worlds test on the .npz meshes there")
    add("--labels", choices=LABEL_MODES, default="absent", help="labels given for the observed pixels")
    add("--rooms", type=int, default=160, help="test rooms (default: %(default)s)")
    add("--buildings", type=int, default=20, help="floor plan: held-out buildings (default: %(default)s)")
    add("--starts", type=int, default=8, help="floor plan: drives in each building (default: %(default)s)")
    add(
        "--baseline-rooms",
        type=int,
        default=800,
        metavar="N",
        help="training rooms for the baselines (default: %(default)s)",
    )
    add(
        "--height",
        type=int,
        choices=(32, 64, 128, 256),
        default=64,
        help="rows to score at (default: %(default)s)",
    )
    add(
        "--inpaint",
        nargs=2,
        type=weights_file,
        metavar=("RGB2RGB", "RGB2PNS"),
        help="add the inpaint baseline",
    )
    add("--plane-fitting", action="store_true", help="fit planes to each prediction first")
    add("--brief", action="store_true", help="skip the tests by camera and by field of view")
    args = parser.parse_intermixed_args(argv)
    args.weights = args.weights or ["bundled"]
    if min(args.rooms, args.buildings, args.starts) < 1 or args.baseline_rooms < 0:
        raise InputError(
            "--rooms, --buildings and --starts must be at least 1, and --baseline-rooms at least 0"
        )
    if args.worlds and args.labels == "noisy":
        raise InputError("the worlds test takes --labels absent or right")
    return args


def _completion_tables(
    args: argparse.Namespace, data: DataSettings, files: dict[str, str]
) -> dict[str, Table]:
    configs = {name: Config(weights=data.panorama, completion_weights=file) for name, file in files.items()}
    if args.worlds:
        return completion_worlds_test(args.worlds, configs, give_labels=args.labels == "right")
    return benchmark(data, configs, args.rooms, args.labels)


def _floor_plan_tables(
    args: argparse.Namespace, data: DataSettings, files: dict[str, str]
) -> dict[str, Table]:
    scores = {name: scoring.Scores(file, data.panorama) for name, file in files.items()}
    cases = (
        scoring.world_cases(args.worlds) if args.worlds else scoring.held_out_cases(data.path, args.buildings)
    )
    for case in cases:
        for each in scores.values():
            each.add(case, args.starts)
    return {
        title if len(scores) == 1 else f"{title}: {name}": table
        for name, each in scores.items()
        for title, table in each.tables().items()
    }


def _panorama_tables(
    args: argparse.Namespace, data: DataSettings, files: dict[str, str], folder: Path
) -> dict[str, Table]:
    configs = {name: Config(weights=file, plane_fitting=args.plane_fitting) for name, file in files.items()}
    if args.worlds:
        return worlds_test(args.worlds, configs, give_labels=args.labels == "right")
    networks = {name: methods.network_method(each, args.labels != "absent") for name, each in configs.items()}
    if data.source == "recording":
        return hindsight_test(data, networks)
    return _paper_tables(args, data, networks, folder)


def _paper_tables(
    args: argparse.Namespace, data: DataSettings, networks: dict[str, methods.Method], folder: Path
) -> dict[str, Table]:
    rooms = list(Examples(data, args.height, "held out").rooms(args.rooms))
    known = list(
        Examples(_training_data(args.weights[0]), args.height, "baselines").rooms(args.baseline_rooms)
    )
    baselines = {"avg": methods.average, "avg-type": methods.average_of_type, "nn": methods.nearest_neighbour}
    everyone = networks | {name: make(known) for name, make in baselines.items() if known}
    if args.inpaint:
        everyone["inpaint"] = methods.inpaint(args.inpaint[0], Config(weights=str(args.inpaint[1])))
    classifier = RoomClassifier(known) if any(room.room_type != UNKNOWN_ROOM for room in known) else None
    study = Study(rooms, "noisy" if args.labels == "noisy" else "right", classifier)

    halves = {name: study.half_seen(name, method) for name, method in everyone.items()}
    tables = {"Half seen": {name: half["summary"] for name, half in halves.items()}}
    if any((room.truth.labels != UNLABELLED).any() for room in rooms):
        tables["Seen pixels, in noisy depth"] = {
            name: study.seen_pixels(each) for name, each in networks.items()
        }
    for metric in ("PoG", "IoU", "EMD", "exist", "size"):
        tables[f"{metric} by class"] = {name: half["by_class"][metric] for name, half in halves.items()}
    by_class = {name: _transposed(half["by_class"]) for name, half in halves.items()}
    figures.plot_series(folder / "by_class.png", by_class, "", ("PoG", "IoU"), bars=True)
    figures.plot_error_maps(
        folder / "error_map.png", {name: half["error_maps"] for name, half in halves.items()}
    )

    sweeps = [
        (
            "by_distance",
            "pixels from the observation",
            {name: half["by_distance"] for name, half in halves.items()},
        )
    ]
    if not args.brief:
        sweeps.append(
            ("by_camera", "camera", {name: study.by_camera(method) for name, method in networks.items()})
        )
        by_angle = {name: study.by_field_of_view(method) for name, method in networks.items()}
        sweeps.append(("by_field_of_view", "degrees seen", by_angle))
    for plot, axis, series in sweeps:
        figures.plot_series(
            folder / f"{plot}.png", series, axis, ("surface mean", "IoU", "accuracy"), axis == "camera"
        )
        tables |= {f"{name}, by {axis}": table for name, table in series.items()}
    return tables


def _training_data(weights: str) -> DataSettings:
    """Baselines learn from what the first network did, or from generated rooms if that was a recording."""
    data = describe_weights(weights_file(weights))["origin"].get("experiment", {}).get("data", {})
    if data.get("source") == "recording":
        return DataSettings()
    # The first two name files that may not be here, and the others would give the baselines few buildings.
    left_out = "library", "plans", "house_views", "house_pool"
    return DataSettings.from_mapping({name: value for name, value in data.items() if name not in left_out})


def _transposed(table: Table) -> Table:
    return {
        column: {name: row[column] for name, row in table.items()} for column in next(iter(table.values()))
    }


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(inner) for key, inner in value.items()}
    return None if math.isnan(value) else value
