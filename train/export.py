"""`im2pano3d-train export`"""

import argparse
import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.runtime.checkpoint import describe_weights, load_network, save_network
from im2pano3d_train.arguments import weights_file
from im2pano3d_train.config import DataSettings
from im2pano3d_train.tasks import TASKS


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.add_argument(
        "weights",
        type=weights_file,
        help="a run's folder, a weights file, 'bundled', 'bundled:completion' or 'bundled:floor_plan'",
    )
    parser.add_argument("out", type=Path, help="a .safetensors file (float16, for the node) or an .onnx file")
    parser.add_argument("--licence", default="", help="recorded in the weights")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    args = parser.parse_args(argv)
    if args.out.suffix not in (".safetensors", ".onnx"):
        raise InputError(f"{args.out} must end in .safetensors or .onnx")
    if args.out.exists() and not args.force:
        raise InputError(f"{args.out} exists; pass --force to replace it")
    network = load_network(args.weights)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    if args.out.suffix == ".onnx":
        export_onnx(network, args.out)
    else:
        origin = describe_weights(args.weights)["origin"] | (
            {"licence": args.licence} if args.licence else {}
        )
        save_network(network, args.out, origin, half=True)
    print(f"wrote {args.out} ({args.out.stat().st_size / 2**20:.1f} MiB)")
    return 0


class _Estimator(nn.Module):
    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network.estimate(**dict(zip(self.names, inputs, strict=True))))


def export_onnx(network: Network, path: Path) -> None:
    """The graph takes what `network.encode` gives, as a batch of one, and returns the fields of its estimate."""
    if not find_spec("onnxscript"):
        raise InputError("ONNX export needs `pip install onnx onnxscript`")
    example = TASKS[network.name].dataset(DataSettings(), network, "export")[0]["inputs"]
    inputs = {name: torch.from_numpy(np.ascontiguousarray(value))[None] for name, value in example.items()}
    program = torch.onnx.export(
        _Estimator(network, list(inputs)).eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=list(network.estimate(**inputs)._fields),
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    program.model.metadata_props["classes"] = json.dumps(CLASS_NAMES)
    program.save(path)
