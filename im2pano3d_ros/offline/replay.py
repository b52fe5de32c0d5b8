"""A recording through the pipeline, to files and a report."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from im2pano3d_ros.config import Config
from im2pano3d_ros.display.meshes import Surface
from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.offline.export.rerun_log import RerunLog
from im2pano3d_ros.offline.mesh.builder import why_no_open3d, write_surface
from im2pano3d_ros.offline.mesh.keyframes import Keyframes, thinned
from im2pano3d_ros.offline.output_settings import MESH, RERUN_LOG, OutputSettings
from im2pano3d_ros.offline.outputs import write_results
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.offline.report.summary import Moment, Summary
from im2pano3d_ros.offline.timeline import Timeline
from im2pano3d_ros.sensing.assembler import Restart


class Replay:
    def __init__(self, recording: Recording, config: Config, outputs: OutputSettings | None = None) -> None:
        self._recording, self._extrapolator = recording, Extrapolator(config)
        self._outputs = outputs or OutputSettings()
        self._notes: dict[str, str] = {}
        self._spent_ns: Counter[str] = Counter()
        self._log: RerunLog | None = None
        self._makes_mesh = self._outputs.mesh
        if self._makes_mesh and (reason := why_no_open3d()):
            self._makes_mesh = False
            self._note("mesh", f"{MESH} is left out, because {reason}.")

    def run(self, folder: Path, on_frame: Callable[[], object] = lambda: None) -> dict[str, str]:
        """Fuse every frame, and write the results for where the recording ends. Returns counts and timings."""
        with ThreadPoolExecutor(1) as pool, ExitStack() as stretch:
            timeline = self._fuse_all(lambda: self._begin(folder, pool, stretch), on_frame)
            snapshot = self._extrapolator.snapshot()
            if snapshot is None:
                raise InputError(" ".join(["No frame could be fused.", *self._recording.warnings()]))
            timeline.finish()
            surface = self._write_mesh(folder, timeline.keyframes, snapshot) if timeline.keyframes else None
            timeline.wait()
            with self._timed("prediction"):
                prediction = self._extrapolator.predict()
            with self._timed("completion"):
                volume = self._extrapolator.complete()
            prediction = timeline.with_all_objects(prediction, snapshot)

            frame_id = self._recording.frame_id(is_localised=snapshot.frame == "map")
            summary = Summary(
                title=self._recording.path.resolve().name,
                moments=timeline.moments(Moment.of(prediction, volume), snapshot),
                surface=surface,
                hindsight=timeline.hindsight,
                facts=self._facts(frame_id),
                notes=[*self._recording.warnings(), *self._notes.values()],
            )
            write_results(folder, prediction, volume, frame_id, summary)
            if self._log:
                self._log.add_results(summary)
        return dict(summary.facts)

    def _begin(self, folder: Path, pool: ThreadPoolExecutor, stretch: ExitStack) -> Timeline:
        """Start on a stretch of the recording, and drop all that was kept of the one before."""
        stretch.close()
        keyframes = None
        if self._makes_mesh:
            scratch = stretch.enter_context(TemporaryDirectory(prefix=".keyframes-", dir=folder))
            keyframes = Keyframes(Path(scratch), self._extrapolator.config)
        if self._outputs.rerun:
            self._log = stretch.enter_context(RerunLog(folder / RERUN_LOG))
        left_s = self._recording.duration_s - self._recording.position_s
        return Timeline(self._extrapolator, pool, keyframes, left_s)

    def _fuse_all(self, begin: Callable[[], Timeline], on_frame: Callable[[], object]) -> Timeline:
        timeline, items = begin(), self._recording.frames_and_restarts()
        while True:
            with self._timed("reading"):
                item = next(items, None)
            if item is None:
                return timeline
            elapsed_s = min(self._recording.position_s, self._recording.duration_s)
            if isinstance(item, Restart):
                timeline.wait()
                self._extrapolator.reset()
                self._note(
                    "restart", f"At {elapsed_s:.1f} s, {item.reason}; the results show only what came after."
                )
                timeline = begin()
            elif (
                (fused := self._fuse(item))
                and (snapshot := timeline.follow(item, fused, elapsed_s))
                and self._log
            ):
                self._log.add_frame(thinned(fused), snapshot, elapsed_s)
            on_frame()

    def _fuse(self, frame: Frame) -> Frame | None:
        try:
            with self._timed("fusion"):
                return self._extrapolator.add(frame)
        except FrameError as error:
            self._recording.assembler.reject(error)
            return None

    def _write_mesh(self, folder: Path, keyframes: Keyframes, snapshot: Snapshot) -> Surface:
        placed = keyframes.placed(snapshot.anchors)
        if len(placed) < len(keyframes.all()):
            self._note(
                "mesh", f"{MESH} leaves out what the map does: other storeys, and stretches set aside."
            )
        with self._timed("mesh"):
            return write_surface(folder / MESH, placed, self._outputs.mesh_resolution)

    def _note(self, subject: str, text: str) -> None:
        """Say it now, and again in the report."""
        self._notes[subject] = text
        self._recording.warn(text)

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
            "Mesh": f"{spent_ms['mesh'] / 1000:.1f} s" if self._makes_mesh else "none",
        }

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter_ns()
        yield
        self._spent_ns[stage] += time.perf_counter_ns() - began
