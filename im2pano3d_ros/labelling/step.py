"""The labelling step: a frame's own labels are translated, keyframes are labelled, and people are marked."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from im2pano3d_ros.classes import PERSON
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.labelling.holes import Holes
from im2pano3d_ros.labelling.keyframes import LabelledKeyframe
from im2pano3d_ros.labelling.people import People, only_people, with_margin
from im2pano3d_ros.labelling.sources import Labeller
from im2pano3d_ros.mapping.validation import checked


class Labelled(NamedTuple):
    """A frame that is ready for the mapper."""

    frame: Frame
    has_classes: bool = False
    """Whether its labels name surfaces. Otherwise they at most mark where people could be."""
    people: np.ndarray | None = None
    """The mask of the people that those labels name, if there are any."""
    is_keyframe: bool = False

    @property
    def people_alone(self) -> Frame:
        """The frame with no label but its people's."""
        assert self.people is not None
        return replace(self.frame, labels=only_people(self.people))


class Labelling:
    """Labels the frames of one map. What it remembers, it keeps for each camera."""

    def __init__(
        self,
        labeller: Labeller | None,
        class_table: np.ndarray | None,
        rate_hz: float,
        floor_under: Callable[[Frame], float],
    ) -> None:
        self.holes = Holes()
        self.deferred: WeakSet[Frame] = WeakSet()
        """The keyframes that were left for `label_keyframe`."""
        self._labeller, self._table, self._period_s = labeller, class_table, 1 / rate_hz
        self._floor_under = floor_under
        self._keyframes: dict[str, LabelledKeyframe] = {}
        self._people: dict[str, People] = {}

    def label(self, frame: Frame, defer: bool) -> Labelled:
        """With `defer`, a keyframe is only marked as one. Nothing is remembered until `remember` is called."""
        if frame.labels is None and self._labeller is None and not self._people:
            return Labelled(frame)
        frame = checked(frame)
        if (given := frame.labels) is not None:
            return _with_labels(frame, given if self._table is None else self._table.take(given))
        if not self._is_keyframe(frame):
            return Labelled(self._with_last_people(frame, may_have_walked=True))
        if not defer:
            return self.label_keyframe(frame)._replace(is_keyframe=True)
        # If they were allowed to have walked here too, nothing near a person would ever be mapped.
        keyframe = self._with_last_people(frame, may_have_walked=False)
        self.deferred.add(keyframe)
        return Labelled(keyframe, is_keyframe=True)

    def label_keyframe(self, keyframe: Frame) -> Labelled:
        """Run the labeller's network."""
        assert self._labeller is not None
        return _with_labels(keyframe, self._labeller(keyframe, self._floor_under(keyframe)))

    def remember(self, labelled: Labelled) -> None:
        """Call once the mapper has accepted the frame."""
        frame = labelled.frame
        if labelled.is_keyframe:
            self._keyframes[frame.camera] = LabelledKeyframe(frame)
        if not labelled.has_classes:
            return
        self.holes.note(frame)
        if labelled.people is None:
            self._people.pop(frame.camera, None)
        else:
            self._people[frame.camera] = People(frame, labelled.people)

    def _is_keyframe(self, frame: Frame) -> bool:
        if self._labeller is None or frame.color is None:
            return False
        last = self._keyframes.get(frame.camera)
        return not last or last.is_outdated_by(frame, self._period_s, frame.camera in self._people)

    def _with_last_people(self, frame: Frame, may_have_walked: bool) -> Frame:
        people = self._people.get(frame.camera)
        if people and people.are_recent(frame.stamp):
            return replace(frame, labels=people.labels_for(frame, may_have_walked))
        return frame


def _with_labels(frame: Frame, labels: np.ndarray) -> Labelled:
    if not (people := labels == PERSON).any():
        return Labelled(replace(frame, labels=labels), has_classes=True)
    people = with_margin(frame, people)
    labels = np.where(people, np.uint8(PERSON), labels)
    return Labelled(replace(frame, labels=labels), has_classes=True, people=people)
