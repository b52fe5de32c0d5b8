"""Frames on their way into the map: given labels are translated, and keyframes are labelled."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from im2pano3d_ros.classes import PERSON
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.labelling.class_maps import class_table
from im2pano3d_ros.labelling.holes import Holes
from im2pano3d_ros.labelling.keyframes import LabelledKeyframe
from im2pano3d_ros.labelling.people import People, only_people, with_margin
from im2pano3d_ros.labelling.sources import load_labeller
from im2pano3d_ros.mapping.mapper import Mapper
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.mapping.validation import checked
from im2pano3d_ros.settings.labelling import LabellingSettings


class Intake:
    """Its methods are described in `Extrapolator`. What it remembers, it keeps for each camera."""

    def __init__(self, settings: LabellingSettings, mapper: Mapper) -> None:
        self.table = class_table(settings.class_map) if settings.class_map else None
        self.labeller = load_labeller(settings)
        self._mapper, self._period_s = mapper, 1 / settings.labeller_rate
        self._keyframes: dict[str, LabelledKeyframe] = {}
        self._people: dict[str, People] = {}
        self._holes = Holes()

    def add(self, frame: Frame, label_later: Callable[[Frame], object] | None) -> None:
        if frame.labels is None and self.labeller is None and not self._people:
            self._mapper.add(frame)
            return
        frame = checked(frame)
        if (given := frame.labels) is not None:
            self._add_labelled(frame, given if self.table is None else self.table.take(given))
        elif self._is_keyframe(frame):
            self._add_keyframe(frame, label_later)
        else:
            self._add_unlabelled(frame, may_have_walked=True)

    def label(self, keyframe: Frame) -> None:
        labelled, people = _find_people(keyframe, self._run_labeller(keyframe))
        self._mapper.relabel(labelled)
        self._remember(labelled, people)

    def snapshot(self) -> Snapshot | None:
        measured = self._mapper.snapshot()
        return measured and self._holes.over(measured)

    def reset(self) -> None:
        self._keyframes, self._people, self._holes = {}, {}, Holes()

    def _is_keyframe(self, frame: Frame) -> bool:
        if self.labeller is None or frame.color is None:
            return False
        last = self._keyframes.get(frame.camera)
        return not last or last.is_outdated_by(frame, self._period_s, frame.camera in self._people)

    def _add_keyframe(self, frame: Frame, label_later: Callable[[Frame], object] | None) -> None:
        if label_later:
            # With a wider guard, nothing near a person would ever be added.
            self._add_unlabelled(frame, may_have_walked=False)
            label_later(frame)
        else:
            self._add_labelled(frame, self._run_labeller(frame))
        self._keyframes[frame.camera] = LabelledKeyframe(frame)

    def _run_labeller(self, frame: Frame) -> np.ndarray:
        assert self.labeller is not None
        return self.labeller(frame, self._mapper.floor_under(frame))

    def _add_labelled(self, frame: Frame, labels: np.ndarray) -> None:
        labelled, people = _find_people(frame, labels)
        self._mapper.add(labelled)
        if people is not None:
            # Earlier frames may have shown them before any source had named them.
            self._mapper.relabel(replace(frame, labels=only_people(people)))
        self._remember(labelled, people)

    def _add_unlabelled(self, frame: Frame, may_have_walked: bool) -> None:
        people = self._people.get(frame.camera)
        if people and people.are_recent(frame.stamp):
            frame = replace(frame, labels=people.labels_for(frame, may_have_walked))
        self._mapper.add(frame)

    def _remember(self, frame: Frame, people: np.ndarray | None) -> None:
        self._holes.note(frame)
        if people is None:
            self._people.pop(frame.camera, None)
        else:
            self._people[frame.camera] = People(frame, people)


def _find_people(frame: Frame, labels: np.ndarray) -> tuple[Frame, np.ndarray | None]:
    """The frame with these labels, and its mask of people if it has any."""
    if not (people := labels == PERSON).any():
        return replace(frame, labels=labels), None
    people = with_margin(frame, people)
    return replace(frame, labels=np.where(people, np.uint8(PERSON), labels)), people
