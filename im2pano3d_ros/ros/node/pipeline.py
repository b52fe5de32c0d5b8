"""The node's threads. One fuses; each of the others makes one kind of output, from what is newest."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

from std_msgs.msg import Header

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.prediction import Prediction
from im2pano3d_ros.ros.common.meter import Meter
from im2pano3d_ros.ros.convert.messages import make_header
from im2pano3d_ros.ros.node.arrivals import Arrivals
from im2pano3d_ros.ros.node.measured import MeasuredOutputs
from im2pano3d_ros.ros.node.outputs import Outputs
from im2pano3d_ros.ros.node.slam_map import SlamMap
from im2pano3d_ros.ros.node.worker import Worker
from im2pano3d_ros.sensing.assembler import Assembler
from im2pano3d_ros.settings.node import NodeConfig
from im2pano3d_ros.warm_up import warm_up

_log = logging.getLogger(__name__)
_TAKE_TIMEOUT_S = 0.1
_OBSTACLE_PERIOD_S = 0.15
_LAYOUT_PERIOD_S = 2.0
_GRID_CELLS_PER_S = 1e7
"""A grid of over 60 m a side is sent less often than the obstacles, so that it does not flood the network."""
_CAMERA_SILENT_S = 1.0


class _Job(NamedTuple):
    snapshot: Snapshot
    header: Header
    arrived_s: float
    resets: int


class Pipeline:
    """From the assembler's frames to the outputs. Its public methods are for the executor."""

    def __init__(
        self,
        config: NodeConfig,
        extrapolator: Extrapolator,
        assembler: Assembler,
        measured: MeasuredOutputs,
        outputs: Outputs,
    ) -> None:
        self.config, self.extrapolator, self.assembler = config, extrapolator, assembler
        self.arrivals, self.slam_map = Arrivals(), SlamMap(extrapolator.set_slam_map)
        self.fused, self.predicted, self.completed, self.labelled = Meter(), Meter(), Meter(), Meter()
        self.measured = Meter()
        self.warm = False
        """Whether the compiled code is loaded, so that frames would not pile up."""
        self._measured, self._outputs = measured, outputs
        self._grid_cells = 0
        self._workers = {
            name: Worker(name, *how)
            for name, *how in (
                ("fusion", self._fuse),
                ("labelling", self._label),
                ("obstacles", self._send_obstacles, lambda: _OBSTACLE_PERIOD_S),
                ("mapping", self._send_grid, lambda: self._grid_cells / _GRID_CELLS_PER_S),
                ("prediction", self._predict, lambda: 1 / self.config.prediction_rate),
                ("completion", self._complete, lambda: 1 / config.completion_rate),
                ("layout", self._send_layout, lambda: _LAYOUT_PERIOD_S),
                ("polling", self._poll_outputs),
            )
        }
        # One is held round each publication, so that nothing from before a reset is sent after it.
        self._sending_grid, self._sending_prediction = Lock(), Lock()
        self._resets = 0
        self._keyframes: dict[str, Frame] = {}
        self._camera_stamps: dict[str, float] = {}
        self._measured_job: _Job | None = None
        self._latest: tuple[_Job, Prediction] | None = None
        self._measured_stamp = self._predicted_stamp = float("nan")
        self._volume: Volume | None = None

    @property
    def failures(self) -> list[str]:
        return [worker.failure for worker in self._workers.values() if worker.failure]

    @property
    def silent_cameras(self) -> list[str]:
        """Of several cameras, those that have stopped while another goes on."""
        stamps = self._camera_stamps.copy()
        return [name for name, stamp in stamps.items() if max(stamps.values()) - stamp > _CAMERA_SILENT_S]

    @property
    def output_frame(self) -> str:
        """Empty before the first frame."""
        return self._measured_job.header.frame_id if self._measured_job else ""

    def start(self) -> None:
        for worker in self._workers.values():
            worker.start()
        self._wake("fusion")

    def stop(self) -> None:
        with self._ending_jobs():
            self._outputs.withdraw_mask()
            for worker in self._workers.values():
                worker.stop()
        for worker in self._workers.values():
            worker.join()

    def close(self) -> None:
        self._outputs.close()
        self._measured.close()

    def poll(self) -> None:
        """Call a few times a second."""
        self._wake("polling")

    def refresh(self) -> None:
        """Publish again, even if no frame comes."""
        self._wake("obstacles")

    def configure(self, config: NodeConfig) -> None:
        live = [name for name, declared in Config.declared().items() if declared.live]
        self.extrapolator.configure(**{name: getattr(config, name) for name in live})
        self.assembler.configure(config, config.max_range)
        self._outputs.configure(config)
        self.config = config
        self.refresh()

    def reset(self) -> None:
        with self._ending_jobs():
            self.extrapolator.reset()
            self._camera_stamps.clear()
            self._measured.publish_reset()
            self._outputs.publish_reset()

    @contextmanager
    def _ending_jobs(self) -> Iterator[None]:
        """What the threads have in hand is not published, nor is what they take up meanwhile."""
        with self._sending_prediction, self._sending_grid:
            yield
            self._resets += 1
            self._keyframes.clear()
            self._latest = None

    def _wake(self, *names: str) -> None:
        for name in names:
            self._workers[name].wake()

    def _newest_job(self) -> _Job | None:
        resets, snapshot = self._resets, self.extrapolator.snapshot()
        if snapshot is None:
            return None
        frame = self.assembler.world_frame if snapshot.map_from_world is None else self.assembler.map_frame
        arrival = self.arrivals.find(snapshot.stamp)
        return _Job(snapshot, make_header(frame, arrival.stamp_ns), arrival.monotonic_s, resets)

    def _fuse(self) -> None:
        self._wake("fusion")  # It waits on the assembler, and not to be woken.
        if not self.warm:
            try:
                warm_up(self.extrapolator, complete=self.config.completion_rate > 0)
            finally:
                self.warm = True  # A network that fails must not keep the obstacles from Nav2.
        item = self.assembler.take(_TAKE_TIMEOUT_S)
        if isinstance(item, Frame):
            self._add(item)
        elif item is not None:
            _log.warning(f"Starting a new map: {item.reason}")
            self.reset()

    def _add(self, frame: Frame) -> None:
        began = time.monotonic()
        try:
            self.extrapolator.add(frame, label_later=self._offer)
        except FrameError as error:
            self.assembler.reject(error)
        else:
            self.fused.note(time.monotonic() - began)
            # By topic, since a cloud gives a frame only for each side of it that has points.
            self._camera_stamps[frame.camera.partition(" ")[0]] = frame.stamp
            self.refresh()

    def _offer(self, keyframe: Frame) -> None:
        self._keyframes[keyframe.camera] = keyframe
        self._wake("labelling")

    def _label(self) -> None:
        """Each camera's newest keyframe in turn."""
        for camera in list(self._keyframes):
            if keyframe := self._keyframes.pop(camera, None):
                began = time.monotonic()
                self.extrapolator.label(keyframe)
                self.labelled.note(time.monotonic() - began)
                self.refresh()

    def _send_obstacles(self) -> None:
        if (job := self._newest_job()) is None:
            return
        self._measured_job = job
        try:
            if job.snapshot.stamp != self._measured_stamp and not self.silent_cameras:
                self._measured_stamp = job.snapshot.stamp
                header = Header(frame_id=self.assembler.world_frame, stamp=job.header.stamp)
                self._measured.publish_obstacles(job.snapshot, header)
                self.measured.note(time.monotonic() - job.arrived_s)
        finally:
            self._wake("mapping", "prediction")

    def _send_grid(self) -> None:
        if (job := self._measured_job) is None:
            return
        if self.slam_map.update(job.header.frame_id):
            self.refresh()
        grid = job.snapshot.grid
        self._grid_cells = grid.cells.size
        with self._sending_grid:
            if job.resets == self._resets:
                self._measured.publish_grid(grid, job.header)

    def _predict(self) -> None:
        if (job := self._newest_job()) is None:
            return
        try:
            prediction = self.extrapolator.predict(job.snapshot)
        except Exception:
            with self._sending_prediction:
                self._latest = None
                if job.resets == self._resets:
                    self._outputs.publish_measurements(job.snapshot, job.header)
            raise
        with self._sending_prediction:
            if job.resets != self._resets:
                return
            self._outputs.publish_prediction(job.snapshot, prediction, job.header)
            # A repeat must not bring back a mask that was withdrawn as stale.
            if prediction.stamp != self._predicted_stamp:
                self._predicted_stamp = prediction.stamp
                self._outputs.update_mask(prediction, self.slam_map.grid, job.header)
                self.predicted.note(time.monotonic() - job.arrived_s)
            self._latest = job, prediction
        self._wake("layout", *["completion"] * (self.config.completion_rate > 0))

    def _complete(self) -> None:
        """From the snapshot that was predicted last, whose panorama is then at hand."""
        latest, began = self._latest, time.monotonic()
        if latest is None:
            return
        job = latest[0]
        try:
            volume = self.extrapolator.complete(job.snapshot)
        except Exception:
            with self._sending_prediction:
                if job.resets == self._resets:
                    self._outputs.withdraw_volume(job.header)
            raise
        with self._sending_prediction:
            if job.resets == self._resets and self._latest:
                self._outputs.publish_volume(volume, job.header)
        if volume is not self._volume:
            self._volume = volume
            self.completed.note(time.monotonic() - began)
            self.refresh()  # The occupancy takes it in, even if the camera has stopped.

    def _send_layout(self) -> None:
        latest = self._latest
        if latest is None or not self._outputs.is_layout_wanted():
            return
        job, layout = latest[0], latest[1].layout
        with self._sending_prediction:
            if job.resets == self._resets and self._latest:
                self._outputs.publish_layout(layout, job.snapshot.floor_z, job.header)

    def _poll_outputs(self) -> None:
        with self._sending_prediction:
            self._outputs.poll_mask()
            if self._outputs.has_new_subscriber():
                self.refresh()
