"""What the pipeline remembers between calls, and how its results are kept from being changed."""

from collections.abc import Callable
from copy import copy
from dataclasses import fields, is_dataclass
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np

from im2pano3d_ros.config import Config
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.planning.objects.results import RoomObject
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


class MapMemory:
    """All that has been worked out from one map. A reset starts a new one."""

    def __init__(self, config: Config) -> None:
        self.planner, self.tracker = Planner(config), ObjectTracker()
        self.objects: Latest[tuple[RoomObject, ...]] = Latest()
        self.volume: Latest[Volume] = Latest()
        self.prediction: Latest[Prediction] = Latest()
        self.planner_news: list[Callable[[], None]] = []
        """Calls to the planner that wait for its next plan, since only the predicting thread may touch it."""
        self.news_count = 0

    def tell_planner(self, call: Callable[[], None]) -> None:
        self.planner_news.append(call)
        self.news_count += 1


class Memories:
    """Gives each snapshot the memory of its own map, so that one from before a reset cannot affect the next."""

    def __init__(self, config: Config) -> None:
        self.current = MapMemory(config)
        self._config = config
        self._epoch: int | None = None
        self._ended: set[int] = set()

    def follow(self, newest: Snapshot) -> None:
        """Call with each snapshot, as it is taken."""
        if self._epoch not in (None, newest.epoch):
            self.reset()
        self._epoch = newest.epoch
        self._ended.discard(newest.epoch)

    def of(self, snapshot: Snapshot) -> MapMemory:
        current = self.current  # Read first, so that a reset in between cannot give it to an old snapshot.
        return MapMemory(self._config) if snapshot.epoch in self._ended else current

    def reset(self) -> None:
        if self._epoch is not None:
            self._ended.add(self._epoch)
        self.current, self._epoch = MapMemory(self._config), None


def read_only(result: Any) -> Any:
    """A result whose arrays, however deeply they are held, cannot be written to. No data is copied."""
    if isinstance(result, np.ndarray):
        view = result.view()
        view.flags.writeable = False
        return view
    if type(result) is tuple:
        return tuple(map(read_only, result))
    if is_dataclass(result):
        result = copy(result)
        for field in fields(result):
            object.__setattr__(result, field.name, read_only(getattr(result, field.name)))
    return result
