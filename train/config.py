"""The settings of a training run: a YAML file with the sections `network`, `data`, `loss` and `run`."""

from dataclasses import asdict, dataclass
from typing import Any

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.networks.runtime.checkpoint import network_type
from im2pano3d_ros.settings.base import Settings, setting
from im2pano3d_train.data.readers.class_maps import CLASS_MAPS
from im2pano3d_train.data.views import COLOR_ALL_ROUND, VIEWS

SOURCES = (
    "generated",
    "released",
    "stanford",
    "structured3d",
    "equirectangular",
    "recording",
    "sscnet",
    "torchssc",
    "photographs",
    "plans",
)
_ROBOT_VIEWS = (
    ("half",) * 7
    + ("one_frame", "pan", "motion", "hand_held") * 3
    + ("all_round", "random", *COLOR_ALL_ROUND)
)


@dataclass(frozen=True, kw_only=True)
class DataSettings(Settings):
    """data"""

    source: str = setting("generated", "Where rooms come from.", choices=SOURCES)
    path: str = setting("", "The source's folder, or the recording.")
    listing: str = setting("", "`released`, `torchssc`: the file that lists the examples.")
    classes: str = setting(
        "auto",
        "What label images hold; `auto` is mpcat40 for `released`, else the 13.",
        choices=("auto", *CLASS_MAPS),
    )
    params_file: str = setting(
        "", "`recording`: the node's parameter file, if its topics or frames need saying."
    )
    generated_share: float = setting(
        0.0, "Share of generated rooms mixed into another source.", limits=(0, 1)
    )
    views: tuple[str, ...] = setting(
        _ROBOT_VIEWS, "How rooms are seen; repeat a name to make it commoner.", choices=tuple(VIEWS)
    )
    camera_height: tuple[float, ...] = setting(
        (0.2, 1.8), "Lowest and highest camera in generated rooms, in metres.", item=float, limits=(0.1, 1.95)
    )
    noisy_share: float = setting(
        0.6, "Share of examples with a real camera's noise and holes.", limits=(0, 1)
    )
    label_shares: tuple[float, ...] = setting(
        (0.5, 0.22, 0.28),
        "Shares of examples whose input labels are absent, right and noisy.",
        item=float,
        limits=(0, 1),
    )
    library: str = setting(
        "",
        "Panoramas: furniture from `im2pano3d-train pack-furniture`, for generated rooms. Empty means solids alone.",
    )
    plans: str = setting(
        "", "Panoramas, completion: a folder of real floor plans, for some of the generated rooms."
    )
    house_views: int = setting(16, "Examples from each generated building.", limits=(1, 1024))
    house_pool: int = setting(
        1,
        "Generated buildings that take turns, which varies a batch. Each worker builds all.",
        limits=(1, 64),
    )
    furniture: str = setting(
        "", "`color`: a folder of Sweet Home 3D libraries (.sh3f), to furnish the renders."
    )
    cache: str = setting("~/.cache/im2pano3d", "`color`: where the backbone's features are kept.")
    volume_side: int = setting(
        64, "Completion: voxels along a generated volume's side.", choices=tuple(range(16, 132, 4))
    )
    plan_side: int = setting(
        64, "`floor_plan`: cells of 0.2 m along an example's side.", choices=tuple(range(32, 144, 16))
    )
    mapped_share: float = setting(
        0.0, "`floor_plan`: share of examples from the real mapper, panorama and volume.", limits=(0, 1)
    )
    mapped_drives: int = setting(
        400, "`floor_plan`: how many such drives are made, and kept in `cache`.", limits=(1, 1e6)
    )
    repeats: int = setting(
        1, "Completion, `floor_plan`: times that each example is used, turned and mirrored.", limits=(1, 8)
    )
    panorama: str = setting(
        "", "Completion: the panorama weights that it builds on. Empty means the bundled ones."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.source == "generated") == bool(self.path):
            raise InputError("data.source and data.path go together: only 'generated' takes no path")
        if self.source in ("released", "torchssc") and not self.listing:
            raise InputError(
                f"the '{self.source}' source needs data.listing, such as trainlist_mp3.txt or train.txt"
            )
        if not self.views:
            raise InputError("'views' must name at least one view")
        if len(self.camera_height) != 2 or self.camera_height[0] > self.camera_height[1]:
            raise InputError(f"'camera_height' must be [lowest, highest], not {list(self.camera_height)}")
        if len(self.label_shares) != 3 or not sum(self.label_shares):
            raise InputError(
                f"'label_shares' must be three shares, not all 0, and not {list(self.label_shares)}"
            )


@dataclass(frozen=True, kw_only=True)
class LossSettings(Settings):
    """loss"""

    likelihood: float = setting(1.0, "`planes`: likelihood of the true range.", limits=(0, 1e3))
    points: float = setting(2.0, "Distance between the PN layer's points and the true ones.", limits=(0, 1e3))
    normals: float = setting(1.0, "One minus the cosine between normals.", limits=(0, 1e3))
    classes: float = setting(1.5, "Cross-entropy of each pixel's class.", limits=(0, 1e3))
    things: float = setting(
        1.8,
        "Weight in `classes` of all but ceiling, floor and wall, which are most of a room.",
        limits=(0.1, 100),
    )
    seen: float = setting(2.0, "`planes`: weight in `classes` of the pixels that were seen.", limits=(0, 100))
    room_type: float = setting(0.2, "Cross-entropy of the room type.", limits=(0, 1e3))
    pixels: float = setting(
        0.4, "`paper`: L1 on the scaled plane distance, depth or colour.", limits=(0, 1e3)
    )
    points_after: int = setting(1000, "`paper`: the step from which `points` counts.", limits=(0, 1e9))
    adversarial: float = setting(0.01, "`paper`: fooling the PatchGAN.", limits=(0, 1e3))
    real_label_floor: float = setting(
        0.8, "`paper`: the true class's least share in real label maps.", limits=(0, 1)
    )
    distribution: float = setting(0.01, "`paper`: L1 on each class's share of the pixels.", limits=(0, 1e3))
    occupancy: float = setting(4.0, "`columns`: cross-entropy of each voxel's occupancy.", limits=(0, 1e3))
    sketch: float = setting(1.0, "Completion: cross-entropy of the sketch, or other prior.", limits=(0, 1e3))
    error: float = setting(0.3, "Likelihood of the miss under the predicted error.", limits=(0, 1e3))


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """run"""

    seed: int = setting(0, "Seeds the weights and the data.", limits=(0, 2**31))
    steps: int = setting(7000, "Optimiser steps; a multiple of `checkpoint_steps`.", limits=(1, 1e9))
    checkpoint_steps: int = setting(100, "Steps between checkpoints.", limits=(1, 1e9))
    batch_size: int = setting(48, "Examples a step in each process.", limits=(1, 65536))
    optimizer: str = setting(
        "muon",
        "`muon`, or the papers' `adam` (beta1 0.5) and `sgd` (momentum 0.9).",
        choices=("muon", "adam", "sgd"),
    )
    learning_rate: float = setting(0.004, "At its peak.", limits=(0, 1))
    weight_decay: float = setting(
        0.03, "On matrices with `muon`, and on everything with `sgd`.", limits=(0, 1)
    )
    warmup_steps: int = setting(50, "Steps over which the learning rate rises.", limits=(0, 1e9))
    decay_share: float = setting(
        0.5, "Share of the run, at its end, over which it falls to 0.", limits=(0, 1)
    )
    decay_power: float = setting(1.0, "The power of that fall; 1 is a straight line.", limits=(0.1, 10))
    init: str = setting("", "Weights to fine-tune: a file, or `bundled`. Their network replaces `network`.")
    precision: str = setting(
        "auto", "`auto` is bf16 where the hardware has it.", choices=("auto", "bf16", "float32")
    )
    workers: int = setting(
        -1, "Processes that make examples; -1 is the spare cores with a GPU, else none.", limits=(-1, 256)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps % min(self.checkpoint_steps, self.steps):
            raise InputError(
                f"'steps' ({self.steps}) must be a multiple of 'checkpoint_steps' ({self.checkpoint_steps})"
            )


@dataclass(frozen=True)
class Experiment:
    network_name: str
    network: Any
    data: DataSettings
    loss: LossSettings
    run: RunSettings

    @classmethod
    def from_sections(cls, sections: dict[str, dict[str, Any]]) -> "Experiment":
        for section, values in sections.items():
            if section not in ("network", "data", "loss", "run"):
                raise InputError(f"there is no section '{section}'; use network, data, loss or run")
            if not isinstance(values, dict):
                raise InputError(f"section '{section}' must hold 'name: value' lines")
        network = dict(sections.get("network", {}))
        name = network.pop("name", "planes")
        return cls(
            name,
            network_type(name).settings_type.from_mapping(network),
            DataSettings.from_mapping(sections.get("data", {})),
            LossSettings.from_mapping(sections.get("loss", {})),
            RunSettings.from_mapping(sections.get("run", {})),
        )

    def sections(self) -> dict[str, dict[str, Any]]:
        network = {"name": self.network_name} | asdict(self.network)
        return {
            "network": network,
            "data": asdict(self.data),
            "loss": asdict(self.loss),
            "run": asdict(self.run),
        }
