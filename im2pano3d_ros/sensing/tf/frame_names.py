"""Finding the camera, the fixed frame, the map and the base in a TF tree, under whatever prefix."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.tf.buffer import ancestry
from im2pano3d_ros.sensing.tf.pose_topic import PoseTopic
from im2pano3d_ros.sensing.tf.tree import TfTree
from im2pano3d_ros.settings.sensing import SensingSettings


class FrameNames(NamedTuple):
    """Names in the tree. `map` and `base` are empty where there is none."""

    camera: str
    world: str
    map: str
    base: str
    tracked: str = ""
    """The frame whose pose `pose_topic` gives; empty where the poses are in TF."""


def find_frames(tree: TfTree, frame_id: str, settings: SensingSettings) -> FrameNames:
    """Raises a FrameError that names the missing link."""
    camera = find_frame(tree, frame_id)
    if not camera:
        raise FrameError("tf_missing", _unknown_frame(tree, frame_id))
    linked = _Linked(tree, camera)
    world = linked.find(settings.odom_frame, *_FIXED_FRAME_TESTS)
    if not world:
        raise FrameError("tf_missing", _no_fixed_frame(tree, linked.above, settings.odom_frame))
    return FrameNames(camera, world, _map_frame(tree, world, settings), _base_frame(tree, linked, settings))


def find_frames_for_poses(
    tree: TfTree, frame_id: str, settings: SensingSettings, poses: PoseTopic
) -> FrameNames:
    """The same where a topic gives the poses. TF, if there is any, gives only the camera's mount."""
    if poses.link is None:
        raise FrameError("tf_missing", f"no pose has arrived on {poses.topic}; check pose_topic")
    camera = find_frame(tree, frame_id) or frame_id.lstrip("/") or "camera"
    linked, world = _Linked(tree, camera), poses.link.parent
    named = settings.pose_frame or poses.child_frame
    if named:
        tracked = linked.find(named)
    elif poses.looks_optical:
        tracked = camera
    else:
        mounted = [frame for frame in linked.above if not is_fixed_frame(frame)]
        tracked = linked.find("", _named("base_link")) or (mounted or [camera])[-1]
    if not tracked:
        raise FrameError(
            "tf_missing",
            f"TF has no link from {named[:255]}, whose pose {poses.topic} gives, to the camera's frame "
            f"{camera[:255]}; publish that link, or if the poses are the camera's own, set pose_frame to it",
        )
    base = _base_frame(tree, linked, settings)
    return FrameNames(camera, world, _map_frame(tree, world, settings), base, tracked)


def is_fixed_frame(frame: str) -> bool:
    """Whether a name is one of those that odom_frame stands for when it is empty."""
    return any(test(frame) for test in _FIXED_FRAME_TESTS)


class _Linked:
    """The frames that TF joins to one frame."""

    def __init__(self, tree: TfTree, frame: str) -> None:
        self.above = ancestry(tree.links, frame)
        others = tree.frames - set(self.above)
        self._beside = sorted(other for other in others if ancestry(tree.links, other)[-1] == self.above[-1])

    def find(self, name: str, *defaults: Callable[[str], object]) -> str:
        """The frame of that name; or with none, the first that passes one of the tests; else empty.

        Frames above come first, the nearest of them first. One elsewhere counts only if no other fits.
        """
        name = name.lstrip("/")
        if name in self.above + self._beside:
            return name
        tests = [_named(name)] if name else defaults
        found = [frame for test in tests for frame in self.above if test(frame)]
        found += [_only(filter(test, self._beside)) for test in tests]
        return next(filter(None, found), "")


def _map_frame(tree: TfTree, world: str, settings: SensingSettings) -> str:
    linked = _Linked(tree, world)
    found = linked.find(settings.map_frame, _named("map"))
    # A localiser's frame is above the odometry's; any other map is another robot's.
    return found if settings.map_frame or found in linked.above else ""


def _base_frame(tree: TfTree, linked: _Linked, settings: SensingSettings) -> str:
    """base_footprint is preferred even where it hangs below base_link, since it is on the floor."""
    base = linked.find(settings.base_frame, _named("base_footprint"), _named("base_link"))
    children = (link.child for link in tree.links.values() if link.parent == base and link.static)
    return base if settings.base_frame else _only(filter(_named("base_footprint"), children)) or base


def find_frame(tree: TfTree, frame_id: str) -> str:
    """The tree's name for a message's frame, where only one of the two has a prefix; else empty."""
    name = frame_id.lstrip("/")
    if name in tree.frames or not name:
        return name
    return _only(frame for frame in tree.frames if _named(name)(frame) or _named(frame)(name))


def _named(name: str) -> Callable[[str], bool]:
    return lambda frame: frame == name or frame.endswith(f"/{name}")


_ODOMETRY = re.compile(r"(^|[/_])odom(etry)?(_[^/]*)?$")
_FIXED_FRAME_TESTS = _named("odom"), _ODOMETRY.search, _named("map"), _named("world")


def _only(frames: Iterable[str]) -> str:
    found = list(frames)
    return found[0] if len(found) == 1 else ""


def _unknown_frame(tree: TfTree, frame_id: str) -> str:
    if not tree.frames:
        return "no TF has arrived; start the odometry and robot_state_publisher, or remap /tf"
    if not frame_id:
        return "the images have no frame_id; set camera_frame to the camera's TF frame"
    close = difflib.get_close_matches(frame_id[:255], sorted(tree.frames), n=3, cutoff=0.3)
    return (
        f"TF has no link to the camera's frame {frame_id[:255]}"
        + (f" (it has {', '.join(close)})" if close else "")
        + "; publish that link, or set camera_frame"
    )


def _no_fixed_frame(tree: TfTree, above: list[str], wanted: str) -> str:
    root = above[-1]
    elsewhere = sorted({ancestry(tree.links, frame)[-1] for frame in tree.frames} - {root})
    return (
        f"TF has no link from {wanted or 'odom'} to {root}, the top of the tree that holds {above[0]}"
        + (f" (other trees start at {', '.join(elsewhere[:4])})" if elsewhere else "")
        + "; publish that link, or set odom_frame to the fixed frame"
    )
