"""A recording through the pipeline, to files and a report."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline import outputs
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.offline.report import write_report
from im2pano3d_ros.offline.summary import Summary
from im2pano3d_ros.prediction import Prediction
from im2pano3d_ros.sensing.assembler import Restart

_PATH_STEP_M = 0.05


class Replay:
    def __init__(self, recording: Recording, extrapolator: Extrapolator) -> None:
        self._recording, self._extrapolator = recording, extrapolator
        self._path: list[np.ndarray] = []
        self._localised = False
        self._restart_note = ""
        self._fusing_s = self._reading_s = self._predicting_s = 0.0

    def run(self, on_frame: Callable[[], object] = lambda: None) -> Prediction:
        """Fuse every frame, and predict from where the recording ends."""
        started = time.perf_counter()
        for item in self._recording.frames_and_restarts():
            if isinstance(item, Restart):
                self._restart(item)
            else:
                self._fuse(item)
                on_frame()
        self._reading_s = time.perf_counter() - started - self._fusing_s
        if not self._recording.assembler.counts().assembled:
            raise InputError(" ".join(["No frame could be fused.", *self._recording.warnings()]))
        started = time.perf_counter()
        prediction = self._extrapolator.predict()
        self._predicting_s = time.perf_counter() - started
        return prediction

    def write(self, folder: Path, prediction: Prediction) -> None:
        outputs.write_arrays(folder / "prediction.npz", prediction, self._frame_id)
        outputs.write_cloud(folder / "observed.ply", prediction, prediction.observed)
        outputs.write_cloud(folder / "predicted.ply", prediction, ~prediction.observed)
        outputs.write_map(folder / "map.yaml", prediction.occupancy)
        notes = [*self._recording.warnings(), self._restart_note, prediction.no_view_reason]
        summary = Summary.of_prediction(
            prediction,
            title=self._recording.path.resolve().name,
            path=np.array(self._path)[:, :2],
            facts=self.facts(),
            notes=[note for note in notes if note],
        )
        write_report(folder / "report.html", summary)

    def facts(self) -> dict[str, str]:
        counts, cameras = self._recording.assembler.counts(), self._recording.cameras
        dropped = ", ".join(f"{count} {cause}" for cause, count in sorted(counts.dropped.items()))
        return {
            "Recording": f"{self._recording.duration_s:.1f} s",
            "Depth": ", ".join(camera.depth for camera in cameras),
            "Colour": ", ".join(camera.color or "none" for camera in cameras),
            "Frame of the results": self._frame_id,
            "Frames fused": f"{counts.assembled} of {counts.received}",
            "Frames dropped": dropped or "none",
            "Reading and decoding": f"{1000 * self._reading_s / counts.received:.1f} ms a frame",
            "Fusion": f"{1000 * self._fusing_s / counts.assembled:.1f} ms a frame, start-up included",
            "Prediction": f"{1000 * self._predicting_s:.0f} ms, start-up included",
        }

    @property
    def _frame_id(self) -> str:
        assembler = self._recording.assembler
        return assembler.map_frame if self._localised else assembler.world_frame

    def _restart(self, restart: Restart) -> None:
        self._extrapolator.reset()
        self._path, self._localised = [], False
        at_s = self._recording.position_s
        self._restart_note = f"At {at_s:.1f} s, {restart.reason}; the results show only what came after."
        self._recording.warn(self._restart_note)

    def _fuse(self, frame: Frame) -> None:
        started = time.perf_counter()
        try:
            self._extrapolator.add(frame)
        except FrameError as error:
            self._recording.assembler.reject(error)
        else:
            self._extend_path(frame)
        self._fusing_s += time.perf_counter() - started

    def _extend_path(self, frame: Frame) -> None:
        position = (frame.pose if frame.base_pose is None else frame.base_pose)[:, 3]
        if frame.map_from_world is not None:
            if not self._localised:
                self._path, self._localised = [frame.map_from_world @ point for point in self._path], True
            position = frame.map_from_world @ position
        if not self._path or np.linalg.norm(position - self._path[-1]) > _PATH_STEP_M:
            self._path.append(position)
