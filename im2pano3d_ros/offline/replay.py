"""A recording through the pipeline, to files and a report."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.output_settings import OutputSettings
from im2pano3d_ros.offline.outputs import write_results
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.offline.report.summary import moment_spacing_s
from im2pano3d_ros.offline.timeline import MomentRecorder
from im2pano3d_ros.sensing.assembler import Restart


class Replay:
    def __init__(self, recording: Recording, config: Config, outputs: OutputSettings | None = None) -> None:
        self._recording, self._extrapolator = recording, Extrapolator(config)
        # It fuses nothing, and has the core that fusion leaves free.
        self._previewer = Extrapolator(replace(config, labeller="geometry", threads=1))
        self._restart_note = ""
        self._spent_ns: Counter[str] = Counter()

    def run(self, folder: Path, on_frame: Callable[[], object] = lambda: None) -> dict[str, str]:
        """Fuse every frame, and write the results for where the recording ends. Returns counts and timings."""
        with ThreadPoolExecutor(1) as pool:
            timeline = self._fuse_all(pool, on_frame)
            snapshot = self._extrapolator.snapshot()
            if snapshot is None:
                raise InputError(" ".join(["No frame could be fused.", *self._recording.warnings()]))
            moments, seen_later = timeline.finish(snapshot.stamp)
        with self._timed("prediction"):
            prediction = self._extrapolator.predict()
        with self._timed("completion"):
            volume = self._extrapolator.complete()
        # With the ids that they had earlier in the report, and with those that have gone out of sight.
        prediction = replace(prediction, objects=self._previewer.predict(snapshot).objects)

        assembler = self._recording.assembler
        frame_id = assembler.map_frame if timeline.localised else assembler.world_frame
        facts = self._facts(frame_id)
        write_results(
            folder,
            prediction,
            volume,
            frame_id,
            path=timeline.path,
            earlier=moments,
            title=self._recording.path.resolve().name,
            seen_later=seen_later,
            facts=facts,
            notes=[note for note in (*self._recording.warnings(), self._restart_note) if note],
        )
        return facts

    def _fuse_all(self, pool: ThreadPoolExecutor, on_frame: Callable[[], object]) -> MomentRecorder:
        def begin() -> MomentRecorder:
            left_s = self._recording.duration_s - self._recording.position_s
            return MomentRecorder(self._extrapolator, self._previewer, pool, moment_spacing_s(left_s))

        timeline, items = begin(), self._recording.frames_and_restarts()
        while True:
            with self._timed("reading"):
                item = next(items, None)
            if item is None:
                return timeline
            if isinstance(item, Restart):
                self._restart(item)
                timeline.cancel()
                timeline = begin()
            elif self._fuse(item):
                timeline.follow(item, self._recording.position_s)
            on_frame()

    def _fuse(self, frame: Frame) -> bool:
        try:
            with self._timed("fusion"):
                self._extrapolator.add(frame)
        except FrameError as error:
            self._recording.assembler.reject(error)
            return False
        return True

    def _restart(self, restart: Restart) -> None:
        self._extrapolator.reset()
        at_s = self._recording.position_s
        self._restart_note = f"At {at_s:.1f} s, {restart.reason}; the results show only what came after."
        self._recording.warn(self._restart_note)

    def _facts(self, frame_id: str) -> dict[str, str]:
        counts, cameras = self._recording.assembler.counts(), self._recording.cameras
        dropped = ", ".join(f"{count} {cause}" for cause, count in sorted(counts.dropped.items()))
        spent_ms = {stage: spent / 1e6 for stage, spent in self._spent_ns.items()}
        return {
            "Recording": f"{self._recording.duration_s:.1f} s",
            "Depth": ", ".join(camera.depth for camera in cameras),
            "Colour": ", ".join(camera.color or "none" for camera in cameras),
            "Frame of the results": frame_id,
            "Frames fused": f"{counts.assembled} of {counts.received}",
            "Frames dropped": dropped or "none",
            "Reading and decoding": f"{spent_ms['reading'] / counts.received:.1f} ms a frame",
            "Fusion": f"{spent_ms['fusion'] / counts.assembled:.1f} ms a frame, start-up included",
            "Last prediction": f"{spent_ms['prediction']:.0f} ms",
            "Last completion": f"{spent_ms['completion']:.0f} ms",
        }

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter_ns()
        yield
        self._spent_ns[stage] += time.perf_counter_ns() - began
