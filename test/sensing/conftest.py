from importlib import import_module
from importlib.util import find_spec
from itertools import count
from types import SimpleNamespace

import camera_rig as rig
import pytest

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.offline.readers.recorded import TYPES
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.sensing.assembler import Assembler
from im2pano3d_ros.sensing.portable import PortableBackend
from im2pano3d_ros.sensing.topics import camera_topics
from im2pano3d_ros.settings.sensing import SensingSettings


class Bench:
    """An assembler on a clock that follows the events."""

    def __init__(self, backend=PortableBackend, **settings):
        self.now, self.warnings, self.items = rig.START - 1, [], []
        settings = SensingSettings(**settings)
        self.assembler = Assembler(
            settings,
            camera_topics(settings),
            backend(),
            max_range=6,
            warn=self.warnings.append,
            clock=lambda: self.now,
        )

    def play(self, events, taking=True):
        for self.now, topic, message in rig.in_order(events):
            if topic.startswith("/tf"):
                self.assembler.receive_transforms(message, topic == "/tf_static")
            elif hasattr(message, "pose"):
                self.assembler.receive_pose(message)
            else:
                self.assembler.receive(topic, message)
            if taking:
                self.wait(0)
        return self

    def wait(self, seconds):
        self.now += seconds
        self.items += iter(self.assembler.take, None)
        return self


@pytest.fixture
def bench():
    return Bench


def as_rclpy(message):
    package, _, name = message.__msgtype__.split("/")
    kind = getattr(import_module(f"{package}.msg"), name)
    data = bytes(TYPES.serialize_cdr(message, message.__msgtype__))
    return import_module("rclpy.serialization").deserialize_message(data, kind)


@pytest.fixture(params=["live", "replay", *(["standard"] if find_spec("tf_transformations") else [])])
def sense(request, tmp_path):
    """Runs events as the node gets them, in rclpy's classes, or from a bag. `said` is all that the user is told.

    Where ROS's own packages are installed, the live route also runs on the standard backend.
    """
    numbers = count()

    def live(events, settings):
        pytest.importorskip("rclpy", reason="ROS 2 is not sourced")
        standard = request.param == "standard"
        backend = (
            import_module("im2pano3d_ros.ros.convert.standard").StandardBackend
            if standard
            else PortableBackend
        )
        run = Bench(backend, **settings).play(
            [(time, topic, as_rclpy(message)) for time, topic, message in events]
        )
        run.wait(0.7).wait(3)
        return run.items, run.warnings, run.assembler.counts().dropped

    def replay(events, settings):
        items, said, dropped = [], [], {}
        path = rig.write_bag(tmp_path / f"bag{next(numbers)}", events)
        try:
            with Recording(path, SensingSettings(**settings), max_range=6, warn=said.append) as recording:
                try:
                    items += recording.frames_and_restarts()
                finally:
                    dropped = recording.assembler.counts().dropped
        except InputError as error:
            said.append(str(error))
        return items, said, dropped

    def run(events, **settings):
        items, said, dropped = (replay if request.param == "replay" else live)(events, settings)
        frames = [item for item in items if isinstance(item, Frame)]
        return SimpleNamespace(items=items, frames=frames, said="\n".join(said), dropped=dropped)

    return run
