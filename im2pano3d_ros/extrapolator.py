"""The pipeline: frames in, a whole room out."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from threading import Lock

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.mapping.snapshot import Grid, Snapshot
from im2pano3d_ros.networks.predictor import PanoramaPredictor
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.prediction import Prediction


class Extrapolator:
    """Fuses RGB-D frames, and predicts the part of the room that they do not show.

    Any method may be called from any thread, and `predict` does not hold up `add`.
    """

    def __init__(self, config: Config | None = None) -> None:
        self.config = config or Config()
        self._mapper = Mapper(self.config)
        self._predictor = PanoramaPredictor(self.config)
        self._planner = Planner(self.config)
        self._planner_epoch = 0
        self._rejected: deque[Sequence[float]] = deque(maxlen=64)
        self._predicting = Lock()
        self._latest: tuple[Snapshot, Prediction] | None = None

    def add(self, frame: Frame) -> None:
        """Fuse one frame. One that cannot be used raises `FrameError`, and leaves the maps as they were."""
        self._mapper.add(frame)

    def snapshot(self) -> Snapshot | None:
        """What has been measured, or None before the first frame. It is the same object until that changes."""
        return self._mapper.snapshot()

    def predict(self, snapshot: Snapshot | None = None) -> Prediction:
        """The whole room, as of `snapshot` or else as of now."""
        snapshot = snapshot or self.snapshot()
        if snapshot is None:
            raise InputError("there is nothing to predict from: add a frame first")
        with self._predicting:
            is_current = self._update_planner(snapshot.epoch)
            if self._latest and self._latest[0] is snapshot and is_current:
                return self._latest[1]

            panorama = self._predictor(snapshot.canvas)
            plan = self._planner.plan(snapshot, panorama)
            prediction = Prediction(**vars(panorama), **vars(plan), stamp=snapshot.stamp)

            self._latest = snapshot, prediction
            return prediction

    def set_slam_map(self, grid: Grid | None) -> None:
        """Give another mapper's grid, in the output frame. Its obstacles override what the camera saw."""
        self._mapper.set_slam_map(grid)

    def reject_view(self, position: Sequence[float]) -> None:
        """Stop proposing views near (x, y), because the robot could not get there."""
        self._rejected.append(position)

    def configure(self, **changes: object) -> None:
        """Change settings that are declared `live`, and keep the maps."""
        for name, declared in self.config.declared().items():
            if name in changes and not declared.live:
                raise InputError(f"'{name}' cannot change while running")
        self.config = self._mapper.settings = self.config.from_mapping(vars(self.config) | changes)

    def reset(self) -> None:
        """Forget everything that the cameras have seen."""
        self._mapper.reset()

    def save(self, path: str | Path) -> None:
        """Write the building's observed grid. The file is replaced whole, or not at all."""
        self._mapper.save(Path(path).expanduser())

    def load(self, path: str | Path) -> None:
        """Read a saved grid. It counts as measured once frames are localised and their depth agrees with it."""
        self._mapper.load(Path(path).expanduser())

    def _update_planner(self, epoch: int) -> bool:
        """Tell the planner what has happened since it last ran. Returns whether its last plan still holds."""
        unchanged = self._planner.config is self.config and not self._rejected
        if epoch != self._planner_epoch:
            self._planner, self._planner_epoch = Planner(self.config), epoch
        self._planner.config = self.config
        while self._rejected:
            self._planner.reject(self._rejected.popleft())
        return unchanged
