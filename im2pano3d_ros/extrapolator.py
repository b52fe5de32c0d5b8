"""The pipeline: frames in, a whole room out."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame, PanoramaFrame
from im2pano3d_ros.frozen import read_only
from im2pano3d_ros.geometry.grid import UNKNOWN, Grid
from im2pano3d_ros.labelling.class_maps import class_table
from im2pano3d_ros.labelling.sources import load_labeller
from im2pano3d_ros.labelling.step import Labelling
from im2pano3d_ros.labelling.surround import Surroundings
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.memory import MapMemory, Memories
from im2pano3d_ros.networks.completion.completer import Completer
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.networks.floor_plan.predictor import FloorPlanPredictor
from im2pano3d_ros.networks.panorama.predictor import PanoramaPredictor
from im2pano3d_ros.prediction import PredictedBuilding, Prediction


class Extrapolator:
    """Fuses RGB-D frames, and predicts the part of the building that they do not show.

    `add` takes a frame into the maps, `snapshot` copies them, and `predict` and `complete` work from that copy.
    Any method may be called from any thread, and those four do not hold each other up. Results are read-only.
    """

    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        self._class_table = class_table(config.class_map) if config.class_map else None
        self._labeller = load_labeller(config)
        predictor = PanoramaPredictor(config)
        self._box_calibration = predictor.box_calibration
        # Two, since `complete` may still be at the canvas before the one that `predict` has.
        self._panorama = lru_cache(maxsize=2)(predictor)
        self._completer = Completer(config)
        self._floor_plan = FloorPlanPredictor(config, config.robot_height)
        self._start_maps()

    def _start_maps(self) -> None:
        self._mapper = Mapper(self.config)
        self._labelling = self._new_labelling()
        self._surroundings = Surroundings(self.config, self._labeller, self._class_table)
        self._memories = Memories(self.config, self._box_calibration)
        self._resetting = Lock()
        self._slam_map: Grid | None = None
        self._restarts: int | None = None

    def _new_labelling(self) -> Labelling:
        return Labelling(
            self._labeller, self._class_table, self.config.labeller_rate, self._mapper.floor_under
        )

    def add(
        self, frame: Frame | PanoramaFrame, label_later: Callable[[Frame], object] | None = None
    ) -> Frame | None:
        """Fuse one frame. One that cannot be used raises `FrameError`, and leaves the maps as they were.

        A keyframe is labelled first. With `label_later`, it is fused at once and passed there, for `label`.
        Returns a `Frame` as it was fused, with its labels and its people marked.
        """
        if isinstance(frame, PanoramaFrame):
            self._surroundings.add(frame)
            return None
        if self._restarts is not None and frame.restarts > self._restarts:
            self.reset()
        self._restarts = frame.restarts
        labelling = self._labelling
        labelled = labelling.label(frame, defer=label_later is not None)
        self._mapper.add(labelled.frame)
        if labelled.people is not None:
            # Earlier frames may have shown them before any label had named them.
            self._mapper.relabel(labelled.people_alone)
        labelling.remember(labelled)
        if label_later and labelled.is_keyframe:
            label_later(labelled.frame)
        return labelled.frame

    def snapshot(self) -> Snapshot | None:
        """What has been measured, or None before the first frame. It is the same object until that changes."""
        with self._resetting:
            measured = self._mapper.snapshot()
            snapshot = self._surroundings.over(measured and self._labelling.holes.over(measured))
            if snapshot:
                self._memories.follow(snapshot)
        return snapshot

    def predict(self, snapshot: Snapshot | None = None) -> Prediction:
        """The room and the building, as of `snapshot` or else as of now."""
        snapshot = snapshot or self._newest()
        memory = self._memories.of(snapshot)
        inputs = snapshot, memory.volume.result, self._slam_map, self.config
        return memory.prediction.get(
            lambda: read_only(self._predict(*inputs, memory)), *inputs, memory.news_count
        )

    def _predict(
        self,
        snapshot: Snapshot,
        volume: Volume | None,
        slam_map: Grid | None,
        config: Config,
        memory: MapMemory,
    ) -> Prediction:
        panorama = self._panorama(snapshot.canvas)
        objects, room_type = memory.contents(snapshot, panorama)
        sightings = memory.sightings.update(snapshot, panorama)
        floor_plan = self._floor_plan(
            snapshot, panorama, volume, sightings, slam_map, last_run=memory.floor_plan
        )
        whole_building = partial(self._floor_plan.whole_building, snapshot, panorama, sightings, slam_map)
        plan = memory.informed_planner(config).plan(snapshot, floor_plan, objects)
        return Prediction(
            **vars(replace(panorama, room_type=room_type)),
            **vars(plan),
            stamp=snapshot.stamp,
            floor_z=snapshot.canvas.floor_z,
            objects=objects,
            floor_plan=floor_plan,
            _building=PredictedBuilding(snapshot, floor_plan, whole_building, slam_map, config),
        )

    def complete(self, snapshot: Snapshot | None = None) -> Volume:
        """The space round the robot, hidden parts included. Later predictions' occupancy and views use it."""
        snapshot = snapshot or self._newest()
        canvas, latest = snapshot.canvas, self._memories.of(snapshot).volume
        return latest.get(lambda: read_only(self._completer(snapshot, self._panorama(canvas))), canvas)

    def label(self, keyframe: Frame) -> None:
        """Label the surfaces that a keyframe from `label_later` shows, and remove its people. It adds none.

        A keyframe from before a reset is ignored.
        """
        labelled = self._labelling.label_keyframe(keyframe)
        with self._resetting:
            if keyframe in self._labelling.deferred:
                self._mapper.relabel(labelled.frame)
                self._labelling.remember(labelled)

    def canvas_from(self, center: np.ndarray) -> Canvas:
        """What has lately been measured, as seen from any point. Both are in the world frame, never the map's."""
        return self._mapper.canvas_from(center)

    def set_slam_map(self, grid: Grid | None) -> None:
        """Give another mapper's grid, in the output frame. Its obstacles override what the camera saw."""
        self._mapper.set_slam_map(grid)
        self._slam_map = grid and Grid(
            np.nan_to_num(grid.cells, nan=UNKNOWN).astype(np.int8),
            np.array(grid.origin, float),
            grid.resolution,
        )
        self._memories.current.news_count += 1

    def reject_view(self, position: Sequence[float]) -> None:
        """Stop proposing views near (x, y), because the robot could not get there."""
        try:
            point = np.array(position, float).reshape(2)
        except (TypeError, ValueError):
            point = np.full(2, np.nan)
        if not np.isfinite(point).all():
            raise InputError(f"a rejected view's position must be a finite (x, y), not {position!r}")
        memory = self._memories.current
        memory.tell_planner(partial(memory.planner.reject, point.tolist()))

    def retry_views(self) -> None:
        """Forget which views were rejected or could not be reached."""
        memory = self._memories.current
        memory.tell_planner(memory.planner.retry)

    def configure(self, **changes: object) -> None:
        """Change settings that are declared `live`, and keep the maps."""
        for name, declared in self.config.declared().items():
            if name in changes and not declared.live:
                raise InputError(f"'{name}' cannot change while running")
        self.config = self._mapper.settings = self.config.from_mapping(vars(self.config) | changes)

    def reset(self) -> None:
        """Forget everything that the cameras have seen."""
        with self._resetting:
            self._mapper.reset()
            self._surroundings.reset()
            self._memories.reset()
            self._labelling = self._new_labelling()

    def with_empty_maps(self) -> "Extrapolator":
        """Another extrapolator, which has this one's settings and shares its networks."""
        other = copy(self)
        other._start_maps()
        return other

    def save(self, path: str | Path) -> None:
        """Write the building's observed grid and its measured objects. The file is replaced whole, or not at all."""
        storeys = self._memories.storeys
        self._mapper.save(Path(path).expanduser(), lambda snapshot: storeys[snapshot.storey].saved(snapshot))

    def load(self, path: str | Path) -> None:
        """Read a saved grid. It counts as measured once frames are localised and their depth agrees with it."""
        self._mapper.load(Path(path).expanduser())

    def _newest(self) -> Snapshot:
        if (snapshot := self.snapshot()) is None:
            raise InputError("there is nothing to predict from: add a frame first")
        return snapshot
