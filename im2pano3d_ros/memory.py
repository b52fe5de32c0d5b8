"""What the pipeline remembers between calls."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import count
from threading import Lock
from typing import Generic, TypeVar

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.networks.floor_plan.predictor import LastRun
from im2pano3d_ros.networks.floor_plan.sightings import SightingMemory
from im2pano3d_ros.networks.panorama.result import Panorama
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.planning.objects.room_type import RoomTypeFilter
from im2pano3d_ros.planning.objects.tracker import ObjectTracker
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.prediction import Prediction

T = TypeVar("T")


class Latest(Generic[T]):
    """The newest result of one step. Only one thread at a time makes it."""

    def __init__(self) -> None:
        self.result: T | None = None
        self._inputs: tuple[object, ...] = ()
        self._lock = Lock()

    def get(self, make: Callable[[], T], *inputs: object) -> T:
        """The last result if `inputs` equal those that it was made from, or else a new one from `make`."""
        with self._lock:
            if self.result is None or inputs != self._inputs:
                self.result, self._inputs = make(), inputs
            return self.result


class ObjectMemory:
    """The objects of one storey: those that were found there, and those that were saved with its map."""

    def __init__(self, tracker: ObjectTracker) -> None:
        self._tracker, self._lock = tracker, Lock()
        self._restored: Mapping[str, np.ndarray] | None = None

    def update(self, snapshot: Snapshot, panorama: Panorama) -> tuple[RoomObject, ...]:
        with self._lock:
            self._restore(snapshot)
            return self._tracker.update(snapshot, panorama)

    def saved(self, snapshot: Snapshot) -> dict[str, np.ndarray]:
        with self._lock:
            self._restore(snapshot)
            return self._tracker.saved(snapshot)

    def _restore(self, snapshot: Snapshot) -> None:
        if snapshot.saved_arrays and snapshot.saved_arrays is not self._restored:
            self._restored = snapshot.saved_arrays
            self._tracker.restore(snapshot.saved_arrays, snapshot)


class MapMemory:
    """All that has been worked out from one map. A reset, or a move to another storey, starts a new one."""

    def __init__(self, config: Config, objects: ObjectMemory) -> None:
        self.planner, self.objects, self._room_type = Planner(config), objects, RoomTypeFilter()
        self.sightings, self.floor_plan = SightingMemory(), LastRun()
        self._contents: Latest[tuple[tuple[RoomObject, ...], np.ndarray]] = Latest()
        self.volume: Latest[Volume] = Latest()
        self.prediction: Latest[Prediction] = Latest()
        self._planner_news: list[Callable[[], None]] = []
        """Calls to the planner that wait for its next plan, since only the predicting thread may touch it."""
        self.news_count = 0

    def tell_planner(self, call: Callable[[], None]) -> None:
        self._planner_news.append(call)
        self.news_count += 1

    def informed_planner(self, config: Config) -> Planner:
        """The planner, once it has heard all that has happened since its last plan."""
        self.planner.config = config
        while self._planner_news:
            self._planner_news.pop(0)()
        return self.planner

    def contents(self, snapshot: Snapshot, panorama: Panorama) -> tuple[tuple[RoomObject, ...], np.ndarray]:
        """The objects and the room's type. A snapshot has one vote on them, however often it is predicted from."""
        return self._contents.get(
            lambda: (self.objects.update(snapshot, panorama), self._room_type.update(snapshot, panorama)),
            snapshot,
        )


class Memories:
    """Gives each snapshot the memory of its own map, so that one from before a reset cannot affect the next."""

    def __init__(self, config: Config, box_calibration: np.ndarray | None) -> None:
        ids = count(1)  # Shared, so that an object's id is never used again.
        self._config, self._new_objects = config, lambda: ObjectMemory(ObjectTracker(box_calibration, ids))
        self._ended: set[int] = set()
        self._epoch: int | None = None
        self.reset()

    def follow(self, newest: Snapshot) -> None:
        """Call with each snapshot, as it is taken."""
        if self._epoch not in (None, newest.epoch) or self.current.objects is not self.storeys[newest.storey]:
            self._start(newest.storey)
        self._epoch = newest.epoch
        self._ended.discard(newest.epoch)

    def of(self, snapshot: Snapshot) -> MapMemory:
        current = self.current  # Read first, so that a reset in between cannot give it to an old snapshot.
        return MapMemory(self._config, self._new_objects()) if snapshot.epoch in self._ended else current

    def reset(self) -> None:
        self.storeys: dict[int, ObjectMemory] = defaultdict(self._new_objects)
        self._start(storey=0)

    def _start(self, storey: int) -> None:
        if self._epoch is not None:
            self._ended.add(self._epoch)
        self.current, self._epoch = MapMemory(self._config, self.storeys[storey]), None
