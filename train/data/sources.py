"""Opening the source that the settings name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from tqdm import tqdm

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.hindsight import glimpses_of
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.readers.equirectangular import EquirectangularPanoramas
from im2pano3d_train.data.readers.released import ReleasedPanoramas
from im2pano3d_train.data.room import PanoramaExample, TrueRoom

_OTHER_JOBS = {"sscnet": "completion or sketch", "torchssc": "completion or sketch", "photographs": "color"}


class Panoramas(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> TrueRoom: ...


def open_panoramas(settings: DataSettings) -> Panoramas:
    root = Path(settings.path).expanduser()
    if config := _OTHER_JOBS.get(settings.source):
        raise InputError(f"the '{settings.source}' source holds no panoramas: use it with --config {config}")
    if not root.is_dir():
        raise InputError(f"data.path: there is no folder {root}")
    classes = settings.classes
    if classes == "auto":
        classes = "mpcat40" if settings.source == "released" else "im2pano3d"
    if settings.source != "released":
        return EquirectangularPanoramas(root, settings.source, classes)
    panoramas = ReleasedPanoramas(root, Path(settings.listing).expanduser(), classes)
    if not len(panoramas):
        raise InputError(f"{settings.listing} lists no panorama")
    return panoramas


def read_recording(settings: DataSettings) -> Iterator[PanoramaExample]:
    # Bags need packages that a machine which only trains may lack.
    from im2pano3d_ros.offline.recording import Recording
    from im2pano3d_ros.offline.replay_command import ReplaySettings, settings_in

    replay = ReplaySettings(
        **(settings_in(Path(settings.params_file).expanduser()) if settings.params_file else {})
    )
    example = None
    with Recording(Path(settings.path).expanduser(), replay, max_range=replay.max_range) as recording:
        frames = tqdm(recording.frames_and_restarts(), "reading the recording", unit=" frames", mininterval=1)
        for glimpse in glimpses_of(frames, replay.for_camera(replay.camera)):
            yield (example := PanoramaExample(glimpse.observed, glimpse.truth))
    if example is None:
        raise InputError(f"the camera in {settings.path} never turns or moves far enough to see anything new")
