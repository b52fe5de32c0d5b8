"""Weights files: safetensors whose metadata says which network they fit, and where they came from."""

import hashlib
import json
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, uint8

from im2pano3d_ros.classes import CLASS_NAMES
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.files import write_atomically
from im2pano3d_ros.networks.base import Network
from im2pano3d_ros.networks.runtime.device import thread_limit

FORMAT_VERSION = 1
N = TypeVar("N", bound=Network)
NETWORKS = {
    "planes": "panorama.planes.PlanesNetwork",
    "paper": "reference.im2pano3d.PaperNetwork",
    "columns": "completion.columns.ColumnsNetwork",
    "sketch": "reference.sketch.SketchNetwork",
    "floor_plan": "floor_plan.unet.FloorPlanNetwork",
    "color": "segmentation.head.ColorHead",
}
"""Where each network's class is, so that loading one imports no other."""
WEIGHTS_NAME = "weights.safetensors"
"""In a training run's folder."""


def bundled(job: str) -> Path:
    return Path(__file__).parents[1] / "weights" / f"{job}.safetensors"


def network_type(name: str) -> type[Network]:
    if str(name) not in NETWORKS:
        raise InputError(f"there is no network '{name}'; choose from {', '.join(NETWORKS)}")
    module, _, kind = NETWORKS[name].rpartition(".")
    return getattr(import_module(f"im2pano3d_ros.networks.{module}"), kind)


def weights_path(path: str | Path) -> Path:
    """The file that a user means by a file or by a run's folder."""
    path = Path(path).expanduser()
    return path / WEIGHTS_NAME if path.is_dir() else path


def save_network(network: Network, path: Path, origin: dict[str, Any], half: bool = False) -> None:
    """Write atomically. `origin` records how it was trained; `half` stores the matrices as float16."""
    tensors = {name: value.detach().cpu().contiguous() for name, value in network.state_dict().items()}
    tensors = {name: value.half() if half and value.ndim > 1 else value for name, value in tensors.items()}
    description = {
        "format_version": FORMAT_VERSION,
        "network": network.name,
        "settings": asdict(network.settings),
        "classes": CLASS_NAMES,
        "origin": origin,
        "sha256": checksum(tensors),
    }
    write_atomically(path, save(tensors, {"im2pano3d": json.dumps(description)}))


def checksum(tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(uint8).numpy().data)
    return digest.hexdigest()


def describe_weights(path: str | Path) -> dict[str, Any]:
    """The metadata that `save_network` wrote."""
    path = weights_path(path)
    if not path.is_file():
        raise InputError(f"there is no weights file at {path}")
    try:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["im2pano3d"])
        newer = description["format_version"] > FORMAT_VERSION
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not weights from im2pano3d-train ({error})") from error
    if newer:
        raise InputError(f"{path} is from a newer release (format {description['format_version']}); upgrade")
    return description


def load_for(kind: type[N], path: str | Path) -> N:
    """The network in a file, which must do `kind`'s job. An empty path means the bundled one."""
    network = load_network(path or bundled(kind.job))
    if not isinstance(network, kind):
        raise InputError(f"{path} holds {network.job} weights, where {kind.job} weights are needed")
    return network


@thread_limit(1)
def load_network(path: str | Path) -> Network:
    """A network in evaluation mode, on the CPU."""
    path = weights_path(path)
    description = describe_weights(path)
    try:
        if tuple(description["classes"]) != CLASS_NAMES:
            raise InputError("its classes are not this project's 13")
        kind = network_type(description["network"])
        network = kind(kind.settings_type.from_mapping(description["settings"]))
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise InputError("some weights are not finite")
        # Files from release 0.2.0 have no checksum.
        if "sha256" in description and description["sha256"] != checksum(tensors):
            raise InputError("it is damaged, for its weights do not match its checksum; copy it again")
        network.load_state_dict(tensors)
    except (InputError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} cannot be used: {' '.join(str(error).split())[:200]}") from error
    return network.eval()
