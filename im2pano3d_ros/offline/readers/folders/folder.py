"""Any folder of images and poses, as the messages that a driver would have sent."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from im2pano3d_ros.errors import FrameError, InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.readers.alignment import reprojection, units
from im2pano3d_ros.offline.readers.alignment.levelling import describe_levelling, find_levelling
from im2pano3d_ros.offline.readers.folders import messages
from im2pano3d_ros.offline.readers.folders.dataset import Dataset, is_rigid
from im2pano3d_ros.offline.readers.folders.pairs import choose_pairs, place_depths
from im2pano3d_ros.offline.readers.images import read_depth, read_image, read_mask, read_video
from im2pano3d_ros.offline.readers.recorded import Recorded
from im2pano3d_ros.sensing.frame_builder import with_y_down
from im2pano3d_ros.sensing.images.camera_model import CameraModel, camera_model, parse_pinhole
from im2pano3d_ros.sensing.images.decoding import depth_in_metres
from im2pano3d_ros.sensing.images.registration import undistort
from im2pano3d_ros.sensing.topics import TF_MESSAGE, CameraTopics
from im2pano3d_ros.settings.sensing import RecordingSettings

_DEPTH, _DEPTH_INFO = "/camera/depth/image_raw", "/camera/depth/camera_info"
_COLOR, _COLOR_INFO = "/camera/color/image_raw", "/camera/color/camera_info"


class Folder:
    """Its poses are levelled, and its depth is in metres."""

    def __init__(self, path: Path, dataset: Dataset, settings: RecordingSettings) -> None:
        self._path, self._dataset = path, dataset
        self._warnings: dict[str, str] = {}
        self._keep_tracked_frames()
        self._shape = self._first_depth().shape
        self._choose_lens(settings.intrinsics)
        self._scale = settings.depth_scale
        self.levelled_from_world = np.eye(4)
        self._align(settings.level)
        self.start_ns, self.end_ns = min(dataset.depths), max(dataset.depths)
        color = _COLOR if dataset.video else f"{_COLOR}/compressed" if dataset.colors else ""
        color = "" if settings.color_topic == "none" else color
        self.camera = CameraTopics(
            _DEPTH, _DEPTH_INFO, color, _COLOR_INFO if color and dataset.color_lens else ""
        )
        self.topics = self.camera.types() | {"/tf": TF_MESSAGE}

    def read(self, topics: Collection[str]) -> Iterator[Recorded]:
        dataset = self._dataset
        lenses = dataset.lenses | {self.start_ns: self._lens_at(self.start_ns)}
        depths = ((stamp, self._depth(stamp, self._scale)) for stamp in sorted(dataset.depths))
        colors = (
            (messages.image, self._video())
            if dataset.video
            else (messages.compressed_image, self._color_files())
        )
        streams: dict[str, tuple[Callable, Iterable[tuple[int, Any]]]] = {
            "/tf": (messages.transforms, ((stamp, dataset.poses[stamp]) for stamp in sorted(dataset.poses))),
            _DEPTH_INFO: (messages.camera_info, sorted(lenses.items())),
            _COLOR_INFO: (messages.camera_info, [(self.start_ns, dataset.color_lens)]),
            self.camera.color: colors,
            _DEPTH: (messages.image, depths),
        }
        chosen = [self._record(topic, *stream) for topic, stream in streams.items() if topic in topics]
        return heapq.merge(*chosen, key=lambda recorded: recorded.time_ns)

    def warnings(self) -> list[str]:
        return list(self._warnings.values())

    def close(self) -> None:
        """No file stays open."""

    def _record(self, topic: str, make: Callable, values: Iterable[tuple[int, Any]]) -> Iterator[Recorded]:
        for stamp, value in values:
            if value is not None:
                yield Recorded(topic, self.topics[topic], stamp, make(stamp, value))

    def _depth(self, stamp: int, scale: float) -> np.ndarray | None:
        try:
            depth = depth_in_metres(read_depth(self._dataset.depths[stamp]), scale)
            if path := self._dataset.confidences.get(stamp):
                depth *= read_mask(path, depth.shape)
        except InputError as error:
            self._warnings.setdefault(
                "depth", f"Skipped depth images that cannot be used; the first: {error}."
            )
            return None
        return depth

    def _video(self) -> Iterator[tuple[int, np.ndarray]]:
        assert self._dataset.video
        try:
            yield from zip(
                self._dataset.video_stamps, read_video(self._dataset.video, self._shape), strict=False
            )
        except InputError as error:
            self._warnings["color"] = f"Going on without colour: {error}."

    def _color_files(self) -> Iterator[tuple[int, bytes]]:
        for stamp, path in sorted(self._dataset.colors.items()):
            try:
                yield stamp, path.read_bytes()
            except (OSError, ValueError) as error:
                self._warnings.setdefault(
                    "color", f"Skipped colour images that cannot be read; the first: {error}."
                )

    def _keep_tracked_frames(self) -> None:
        """A frame whose own pose is invalid is left out, and not placed between its neighbours."""
        dataset = self._dataset
        if not dataset.depths:
            raise InputError(f"{self._path} lists no depth images")
        lost = {stamp for stamp, pose in dataset.poses.items() if not is_rigid(pose)}
        if skipped := len(lost & dataset.depths.keys()):
            self._warnings["poses"] = (
                f"Skipped {skipped} of {len(dataset.depths)} frames, which have no valid pose."
            )
        for table in (dataset.poses, dataset.depths, dataset.colors):
            for stamp in lost:
                table.pop(stamp, None)
        if not dataset.poses or not dataset.depths:
            raise InputError(
                f"{self._path} has no valid pose for any image: each must be a rotation, as a matrix or as a unit "
                "quaternion 'qx qy qz qw', and a translation"
            )

    def _first_depth(self) -> np.ndarray:
        for stamp in sorted(self._dataset.depths):
            if (depth := self._depth(stamp, 1)) is not None:
                return depth
        raise InputError(self._warnings["depth"])

    def _choose_lens(self, intrinsics: str) -> None:
        dataset = self._dataset
        if intrinsics:
            dataset.lens, dataset.lenses = CameraModel(0, 0, parse_pinhole(intrinsics)), {}
        if dataset.lens is None:
            raise InputError(
                f"{self._path} has no calibration: add a calibration.txt with the depth's 'fx fy cx cy', or set "
                "intrinsics (TUM and Redwood use '525 525 319.5 239.5', and 7-Scenes '585 585 320 240')"
            )
        if not dataset.lens.width:
            dataset.lens = replace(dataset.lens, width=self._shape[1], height=self._shape[0])
        if dataset.color_lens and dataset.colors:
            with suppress(InputError):
                height, width, _ = read_image(dataset.colors[min(dataset.colors)], "RGB").shape
                # Colour that is not of its calibration's size has been resized to match the depth.
                is_resized = abs(2 * dataset.color_lens.pinhole[2] / width - 1) > 0.2
                dataset.color_lens = (
                    None if is_resized else replace(dataset.color_lens, width=width, height=height)
                )

    def _lens_at(self, stamp: int) -> CameraModel:
        assert self._dataset.lens
        return self._dataset.lenses.get(stamp, self._dataset.lens)

    def _align(self, level: bool) -> None:
        """Find the poses' convention, the depth's units and the vertical, from a few pairs of images."""
        dataset = self._dataset
        frames, pairs = self._sample()
        if convention := units.find_convention(pairs):
            self._warnings["convention"] = f"The poses fit the depth only as {convention}, and are read so."
            dataset.poses = {
                stamp: units.CONVENTIONS[convention](pose) for stamp, pose in dataset.poses.items()
            }
            frames, pairs = self._sample()
        if not self._scale:
            found = units.find_units(frames, pairs, dataset.units_per_metre)
            self._scale = 1 / found
            if found != dataset.units_per_metre:
                self._warnings["units"] = (
                    f"Depth is read as {found:g} units a metre, which fits the poses; depth_scale overrides."
                )
        error = reprojection.typical_error(reprojection.reprojection_errors(pairs, [1 / self._scale])[0])
        if reprojection.GOOD_FIT < error < np.inf:
            self._warnings["fit"] = (
                "The depth images do not line up with each other, so the map will be blurred or wrong: check "
                "the poses, the intrinsics and the depth's units."
            )
        frames = [with_y_down(replace(frame, depth=frame.depth * self._scale)) for frame in frames]
        if level and (turn := find_levelling(frames, dataset.claims_z_up)) is not None:
            self._warnings["level"], self.levelled_from_world = describe_levelling(turn), turn
            dataset.poses = {stamp: turn @ pose for stamp, pose in dataset.poses.items()}

    def _sample(self) -> tuple[list[Frame], list[reprojection.Pair]]:
        """Some frames, with depth in the files' own unit, and the pairs of them that show the same scene."""
        stamps, poses = place_depths(self._dataset)
        if not stamps:
            raise InputError(
                f"no image in {self._path} has a time within those of its poses; they must share a clock"
            )
        partners, frames = choose_pairs(poses), {}
        for index in sorted({*partners, *partners.values()}):
            if (depth := self._depth(stamps[index], 1)) is not None:
                info = messages.camera_info(0, self._lens_at(stamps[index]))
                try:
                    model = camera_model(info, depth.shape, "raw")
                except FrameError as error:
                    raise InputError(f"the calibration of {self._path} cannot be used: {error}") from None
                frames[index] = reprojection.thinned(
                    Frame(undistort(depth, model), model.intrinsics, poses[index])
                )
        pairs = [(frames[a], frames[b]) for a, b in partners.items() if a != b and {a, b} <= frames.keys()]
        return list(frames.values()), pairs
