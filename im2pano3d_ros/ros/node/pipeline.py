"""The node's threads. One fuses; the others label, map, predict, complete and mask, each from what is newest."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from std_msgs.msg import Header

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.ros.common.meter import Meter
from im2pano3d_ros.ros.convert.messages import make_header
from im2pano3d_ros.ros.node.arrivals import Arrivals
from im2pano3d_ros.ros.node.outputs import Outputs
from im2pano3d_ros.ros.node.slam_map import SlamMap
from im2pano3d_ros.ros.node.warm_up import warm_up
from im2pano3d_ros.ros.node.worker import Worker
from im2pano3d_ros.sensing.assembler import Assembler
from im2pano3d_ros.settings.node import NodeConfig

_log = logging.getLogger(__name__)
_TAKE_TIMEOUT_S = 0.1


class _Job(NamedTuple):
    snapshot: Snapshot
    header: Header
    slam_map: Grid | None
    arrived_s: float
    resets: int


class Pipeline:
    """From the assembler's frames to the outputs. Its public methods are for the executor."""

    def __init__(
        self, config: NodeConfig, extrapolator: Extrapolator, assembler: Assembler, outputs: Outputs
    ) -> None:
        self.config, self.assembler = config, assembler
        self.arrivals, self.slam_map = Arrivals(), SlamMap(extrapolator.set_slam_map)
        self.fused, self.predicted, self.completed, self.labelled = Meter(), Meter(), Meter(), Meter()
        self.warm = False
        """Whether the compiled code is loaded, so that frames would not pile up."""
        self._extrapolator, self._outputs = extrapolator, outputs
        self._fusion = Worker("fusion", self._fuse)
        self._labelling = Worker("labelling", self._label)
        self._mapping = Worker("mapping", self._map, lambda: 1 / self.config.prediction_rate)
        self._prediction = Worker("prediction", self._predict)
        self._completion = Worker("completion", self._complete, lambda: 1 / config.completion_rate)
        self._masking = Worker("masking", self._poll_mask)
        self._workers = [self._fusion, self._labelling, self._mapping, self._prediction, self._masking]
        if config.completion_rate:
            self._workers.append(self._completion)
        # Held round every publication, so that nothing from before a reset is sent after it.
        self._publishing = Lock()
        self._resets = 0
        self._keyframes: dict[str, Frame] = {}
        self._job: _Job | None = None
        self._predicted_job: _Job | None = None
        self._predicted_stamp: float | None = None
        self._volume: Volume | None = None

    @property
    def failures(self) -> list[str]:
        return [worker.failure for worker in self._workers if worker.failure]

    def start(self) -> None:
        for worker in self._workers:
            worker.start()
        self._fusion.wake()

    def stop(self) -> None:
        with self._publishing:
            self._resets += 1
            self._outputs.withdraw_mask()
            for worker in self._workers:
                worker.stop()
        for worker in self._workers:
            worker.join()

    def close(self) -> None:
        self._outputs.close()

    def poll(self) -> None:
        """Call a few times a second."""
        if self._outputs.has_new_subscriber():
            self.refresh()
        self._masking.wake()

    def refresh(self) -> None:
        """Publish again, even if no frame comes."""
        self._mapping.wake()

    def configure(self, config: NodeConfig) -> None:
        live = [name for name, declared in Config.declared().items() if declared.live]
        self._extrapolator.configure(**{name: getattr(config, name) for name in live})
        self.assembler.configure(config, config.max_range)
        self._outputs.configure(config)
        self.config = config
        self.refresh()

    def reset(self) -> None:
        with self._publishing:
            self._extrapolator.reset()
            self._keyframes.clear()
            self._resets += 1
            self._outputs.publish_reset()

    def save(self, path: Path) -> None:
        self._extrapolator.save(path)

    def load(self, path: Path) -> None:
        self._extrapolator.load(path)
        self.refresh()

    def reject_view(self, position: Sequence[float]) -> None:
        self._extrapolator.reject_view(position)
        self.refresh()

    def _fuse(self) -> None:
        self._fusion.wake()  # It waits on the assembler, and not to be woken.
        if not self.warm:
            warm_up(self._extrapolator)
            self.warm = True
        item = self.assembler.take(_TAKE_TIMEOUT_S)
        if isinstance(item, Frame):
            self._add(item)
        elif item is not None:
            _log.warning(f"Starting a new map: {item.reason}")
            self.reset()

    def _add(self, frame: Frame) -> None:
        began = time.monotonic()
        try:
            self._extrapolator.add(frame, label_later=self._offer)
        except FrameError as error:
            self.assembler.reject(error)
        else:
            self.fused.note(time.monotonic() - began)
            self._mapping.wake()

    def _offer(self, keyframe: Frame) -> None:
        self._keyframes[keyframe.camera] = keyframe
        self._labelling.wake()

    def _label(self) -> None:
        """Each camera's newest keyframe in turn."""
        for camera in list(self._keyframes):
            if keyframe := self._keyframes.pop(camera, None):
                began = time.monotonic()
                self._extrapolator.label(keyframe)
                self.labelled.note(time.monotonic() - began)
                self.refresh()

    def _map(self) -> None:
        resets = self._resets
        snapshot = self._extrapolator.snapshot()
        if snapshot is None:
            return
        frame = self.assembler.world_frame if snapshot.map_from_world is None else self.assembler.map_frame
        if self.slam_map.update(frame):
            snapshot = self._extrapolator.snapshot() or snapshot
        arrival = self.arrivals.find(snapshot.stamp)
        header = make_header(frame, arrival.stamp_ns)
        job = self._job = _Job(snapshot, header, self.slam_map.grid, arrival.monotonic_s, resets)
        self._prediction.wake()
        grid = snapshot.grid
        with self._publishing:
            if job.resets == self._resets:
                self._outputs.publish_observed_grid(grid, job.header)

    def _predict(self) -> None:
        job = self._job
        if job is None:
            return
        try:
            prediction = self._extrapolator.predict(job.snapshot)
        except Exception:
            with self._publishing:
                self._predicted_job = None
                if job.resets == self._resets:
                    self._outputs.publish_measurements(job.snapshot, job.header)
            raise
        with self._publishing:
            if job.resets != self._resets:
                return
            self._outputs.publish_prediction(job.snapshot, prediction, job.header)
            # A repeat must not bring back a mask that was withdrawn as stale.
            if prediction.stamp != self._predicted_stamp:
                self._predicted_stamp = prediction.stamp
                self._outputs.update_mask(prediction, job.slam_map, job.header)
                self.predicted.note(time.monotonic() - job.arrived_s)
            self._predicted_job = job
        self._completion.wake()

    def _complete(self) -> None:
        """From the snapshot that was predicted last, whose panorama is then at hand."""
        job, began = self._predicted_job, time.monotonic()
        if job is None or job.resets != self._resets:
            return
        try:
            volume = self._extrapolator.complete(job.snapshot)
        except Exception:
            with self._publishing:
                if job.resets == self._resets:
                    self._outputs.withdraw_volume(job.header)
            raise
        with self._publishing:
            if job.resets == self._resets and self._predicted_job:
                self._outputs.publish_volume(volume, job.header)
        if volume is not self._volume:
            self._volume = volume
            self.completed.note(time.monotonic() - began)
            self.refresh()  # The occupancy takes it in, even if the camera has stopped.

    def _poll_mask(self) -> None:
        with self._publishing:
            self._outputs.poll_mask()
