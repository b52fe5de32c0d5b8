"""NYU and NYUCAD volumes, as SSCNet and TorchSSC store them."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from im2pano3d_ros.classes import UNLABELLED, Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.networks.completion.base import EMPTY, Evidence
from im2pano3d_ros.networks.completion.expected import Expected
from im2pano3d_ros.networks.completion.lattice import LAYERS, SIDE, Lattice
from im2pano3d_ros.networks.completion.measured import HIDDEN, SEEN_FREE, SURFACE, UNSEEN
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.offline.readers.images import read_depth, read_image
from im2pano3d_ros.settings.mapping import MappingSettings
from im2pano3d_train.completion.truth import VolumeExample, shell
from im2pano3d_train.config import DataSettings

NYU_CLASSES = [label for label in Label if label not in (Label.DOOR, Label.CABINET)]
AS_NYU = np.arange(256, dtype=np.uint8)
AS_NYU[[Label.DOOR, Label.CABINET]] = Label.OBJS, Label.FURN
"""NYU's volumes have 11 classes, and count the other two among these."""

_FROM_12 = np.full(256, UNLABELLED, np.uint8)
_FROM_12[:12] = EMPTY, *NYU_CLASSES
_FROM_37 = np.full(256, UNLABELLED, np.uint8)
_FROM_37[:37] = _FROM_12[
    [
        0,
        1,
        2,
        3,
        4,
        11,
        5,
        6,
        7,
        8,
        8,
        10,
        10,
        10,
        11,
        11,
        9,
        8,
        *[11] * 9,
        10,
        10,
        11,
        8,
        10,
        11,
        9,
        11,
        11,
        11,
    ]
]
_INTRINSICS = np.array([[518.8579, 0, 320], [0, 518.8579, 240], [0, 0, 1]])
_STORED = SIDE, LAYERS, SIDE
"""Both keep height on the middle axis."""
_FINE, _HEADER = 4, 19


class SscnetFiles:
    """A folder of NAME.bin and NAME.png, with the colour in NAME_color.jpg where there is any."""

    def __init__(self, root: Path) -> None:
        self.paths = sorted(root.glob("*.bin"))

    def __len__(self) -> int:
        return len(self.paths)

    def example(self, index: int, predictor: PanoramaPredictor | None) -> VolumeExample:
        path = self.paths[index]
        origin, pose, classes = _read_bin(path)
        packed, color = (
            read_depth(path.with_suffix(".png")).astype(np.uint16),
            path.with_name(f"{path.stem}_color.jpg"),
        )
        depth = ((packed >> 3) | (packed << 13)) * np.float32(0.001)
        mapper = Mapper(MappingSettings(max_range=10.0))
        mapper.add(
            Frame(depth, _INTRINSICS, pose, color=read_image(color, "RGB") if color.exists() else None)
        )
        snapshot = mapper.snapshot()
        assert snapshot is not None
        panorama = predictor(snapshot.canvas) if predictor else None
        evidence = Evidence.gather(Lattice(origin), snapshot.space, snapshot.canvas, panorama, color=True)
        known = classes != UNLABELLED
        scored = known & np.isin(evidence.state, (HIDDEN, SURFACE))
        return VolumeExample(
            evidence if color.exists() else replace(evidence, image=None),
            classes,
            shell(classes),
            known,
            scored,
        )


class TorchSscFiles:
    """The folders TSDF, Label, Mapping and RGB. They hold no camera, so no panorama can be predicted."""

    def __init__(self, root: Path, listing: Path) -> None:
        self.root, self.names = root, listing.read_text("utf-8-sig").split()

    def __len__(self) -> int:
        return len(self.names)

    def example(self, index: int, predictor: PanoramaPredictor | None) -> VolumeExample:
        name = self.names[index]
        tsdf, weight = self._volumes("TSDF", name, 2)
        (labels,), (pixel,) = self._volumes("Label", name, 1), self._volumes("Mapping", name, 1)
        image = read_image(self.root / "RGB" / f"NYU{name}_colors.png", "RGB")
        classes, hit = _FROM_12[labels.astype(np.uint8)], pixel < image[..., 0].size
        state = np.select([hit, tsdf > 0, tsdf < 0], [SURFACE, SEEN_FREE, HIDDEN], UNSEEN).astype(np.uint8)
        unlabelled, nothing = np.full(state.shape, UNLABELLED, np.uint8), Expected.nothing(state.shape)
        evidence = Evidence(
            state, unlabelled, nothing, image, (pixel * hit).astype(int), tsdf.astype(np.float32)
        )
        scored = (weight > 0) & (classes != UNLABELLED)
        return VolumeExample(evidence, classes, shell(classes), scored, scored)

    def _volumes(self, folder: str, name: str, count: int) -> list[np.ndarray]:
        path = self.root / folder / f"{name}.npz"
        try:
            with np.load(path) as file:
                return [_z_last(file[f"arr_{n}"].reshape(_STORED)) for n in range(count)]
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} does not hold TorchSSC's 60 x 36 x 60 volumes: {error}") from error


def open_nyu(settings: DataSettings) -> SscnetFiles | TorchSscFiles:
    root = Path(settings.path).expanduser()
    if settings.source not in ("sscnet", "torchssc"):
        raise InputError(f"completion reads generated, sscnet or torchssc volumes, not '{settings.source}'")
    if not root.is_dir():
        raise InputError(f"data.path: there is no folder {root}")
    listing = Path(settings.listing).expanduser()
    files = SscnetFiles(root) if settings.source == "sscnet" else TorchSscFiles(root, listing)
    if not len(files):
        raise InputError(f"there are no volumes in {root if settings.source == 'sscnet' else listing}")
    return files


def _z_last(volume: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(volume.transpose(0, 2, 1))


def _read_bin(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lattice's origin, the camera's pose, and the classes at 0.08 m."""
    words = np.fromfile(path, "<u4")
    header, values, counts = (
        words[:_HEADER].view("<f4").astype(float),
        words[_HEADER::2],
        words[_HEADER + 1 :: 2],
    )
    if len(values) != len(counts) or counts.sum() != np.prod(_STORED) * _FINE**3 or values.max() > UNLABELLED:
        raise InputError(f"{path} does not hold SSCNet's 240 x 144 x 240 volume")
    fine = np.repeat(_FROM_37[values], counts).reshape(SIDE, _FINE, LAYERS, _FINE, SIDE, _FINE)
    blocks = fine.transpose(0, 4, 2, 1, 3, 5).reshape(-1, _FINE**3)
    votes = np.stack([(blocks == value).sum(1) for value in (*range(EMPTY + 1), UNLABELLED)], 1)
    # A block is matter unless over 95% of it is not.
    nothing = np.where(votes[:, EMPTY] >= votes[:, -1], EMPTY, UNLABELLED)
    classes = np.where(votes[:, EMPTY:].sum(1) > 0.95 * _FINE**3, nothing, votes[:, :EMPTY].argmax(1))
    return header[:3], header[3:].reshape(4, 4), classes.astype(np.uint8).reshape(SIDE, SIDE, LAYERS)
