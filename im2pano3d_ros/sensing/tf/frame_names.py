"""Finding the camera, the fixed frame, the map and the base in a TF tree, under whatever prefix."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from im2pano3d_ros.errors import FrameError
from im2pano3d_ros.sensing.tf.buffer import ancestry
from im2pano3d_ros.sensing.tf.tree import TfTree
from im2pano3d_ros.settings.sensing import SensingSettings


class FrameNames(NamedTuple):
    """Names in the tree. `map` and `base` are empty where there is none."""

    camera: str
    world: str
    map: str
    base: str


def find_frames(tree: TfTree, frame_id: str, settings: SensingSettings) -> FrameNames:
    """Raises a FrameError that names the missing link."""
    camera = find_frame(tree, frame_id)
    if not camera:
        raise FrameError("tf_missing", _unknown_frame(tree, frame_id))
    above = ancestry(tree.links, camera)
    beside = sorted(
        frame for frame in tree.frames - set(above) if ancestry(tree.links, frame)[-1] == above[-1]
    )

    def first(*tests: Callable[[str], object]) -> str:
        """The nearest frame above the camera that fits; else the only one elsewhere in its tree."""
        found = [frame for test in tests for frame in above if test(frame)]
        found += [_only(filter(test, beside)) for test in tests]
        return next(filter(None, found), "")

    def chosen(name: str, *defaults: Callable[[str], object]) -> str:
        name = name.lstrip("/")
        return name if name in above + beside else first(*([_named(name)] if name else defaults))

    world = chosen(settings.odom_frame, _named("odom"), _ODOMETRY.search, _named("map"), _named("world"))
    if not world:
        raise FrameError("tf_missing", _no_fixed_frame(tree, above, settings.odom_frame))
    map_frame = chosen(settings.map_frame, _named("map"))
    base = chosen(settings.base_frame, _named("base_footprint"), _named("base_link"))
    # A localiser's frame is above the odometry's; any other map is another robot's.
    if not settings.map_frame and map_frame not in ancestry(tree.links, world):
        map_frame = ""
    return FrameNames(camera, world, map_frame, base)


def find_frame(tree: TfTree, frame_id: str) -> str:
    """The tree's name for a message's frame, where only one of the two has a prefix; else empty."""
    name = frame_id.lstrip("/")
    if name in tree.frames or not name:
        return name
    return _only(frame for frame in tree.frames if _named(name)(frame) or _named(frame)(name))


_ODOMETRY = re.compile(r"(^|[/_])odom(etry)?(_[^/]*)?$")


def _named(name: str) -> Callable[[str], bool]:
    return lambda frame: frame == name or frame.endswith(f"/{name}")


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
