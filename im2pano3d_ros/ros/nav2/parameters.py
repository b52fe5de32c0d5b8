"""Reads a Nav2 parameter file, adds the camera's obstacles to it, and keeps the rest."""

import json
import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.settings.formats.yaml_file import load_mapping

SETUPS = {
    "lidar": "a lidar, with SLAM or a saved map",
    "camera": "no lidar and no map, but a localiser that gives the map frame",
    "odometry": "no map and no map frame",
}
LAYER, MASK = "im2pano3d_layer", "prediction_mask"
_COSTMAPS = "global_costmap", "local_costmap"
_DEFAULT_LAYERS = {
    "static_layer": "nav2_costmap_2d::StaticLayer",
    "obstacle_layer": "nav2_costmap_2d::ObstacleLayer",
    "inflation_layer": "nav2_costmap_2d::InflationLayer",
}
"""What a costmap has if it lists no plugins."""
_STALE_S = 0.8
"""With a costmap's update and the controller's own wait, the robot is told to stop within 1.3 s."""
_ANY_HEIGHT = {"min_obstacle_height": -1e4, "max_obstacle_height": 1e4}
"""The node has already chosen the points by their height above the floor, which need not be at z = 0."""

Section = dict[str, Any]


class Nav2Parameters:
    """One robot's parameter file. `namespace` is the robot's; by default, that of the file's costmaps."""

    def __init__(self, path: Path, namespace: str = "") -> None:
        self._path = path
        # Through JSON, so that sections which YAML's aliases share can be changed apart.
        self._document = json.loads(json.dumps(load_mapping(path), default=str))
        self._sections = dict(_sections(self._document, PurePosixPath("/")))
        for name in _COSTMAPS:
            if (count := len(self._named(name))) != 1:
                raise InputError(
                    f"{path} has {count} sections for {name}; one robot's Nav2 parameters have one"
                )
        [node] = (node for node in self._sections if node.name == "global_costmap")
        self._namespace = PurePosixPath("/", namespace or ("" if "*" in str(node) else node.parent.parent))
        self._global, self._local = (self._named(name)[0] for name in _COSTMAPS)
        for costmap, listing in product((self._global, self._local), ("plugins", "filters")):
            names = costmap.get(listing, [])
            if not (
                isinstance(names, list)
                and all(isinstance(costmap.get(str(each), {}), dict) for each in names)
            ):
                raise InputError(f"{path}: a costmap's {listing} must be a list of the names of its sections")

    def text(self) -> str:
        return yaml.safe_dump(self._document, sort_keys=False, width=math.inf)

    def robot_settings(self) -> dict[str, Any]:
        """What the file says of the robot, as parameters of our nodes."""
        settings: dict[str, Any] = {}
        if radii := [radius for costmap in (self._global, self._local) if (radius := self._radius(costmap))]:
            settings["robot_radius"] = round(max(radii), 3)
        if "robot_base_frame" in self._local:
            settings["base_frame"] = self._local["robot_base_frame"]
        for name in _layers(self._global, "InflationLayer"):
            settings["mask_inflation_radius"] = self._global.get(name, {}).get("inflation_radius", 0.55)
        return settings

    def add_layers(self, setup: str, mask: bool) -> None:
        """`setup` is one of SETUPS. Doing it again changes nothing."""
        for costmap in self._global, self._local:
            if "plugins" not in costmap:
                costmap["plugins"] = list(_DEFAULT_LAYERS)
                for name, kind in _DEFAULT_LAYERS.items():
                    costmap.setdefault(name, {}).setdefault("plugin", kind)
            _remove_ours(costmap)
            # Only the controller waits for the camera, and so ends the goal at once. A planner that times out
            # starts Nav2's recoveries, which clear the costmaps and move the robot. But a mask must not outlive us.
            costmap[LAYER] = self._obstacle_layer(costmap, watched=costmap is self._local or mask)
            inflation = _layers(costmap, "InflationLayer")
            place = costmap["plugins"].index(inflation[-1]) if inflation else len(costmap["plugins"])
            costmap["plugins"].insert(place, LAYER)
        for monitor in self._named("collision_monitor"):
            self._add_watchdog(monitor)
        if mask:
            self._add_mask()
        if setup != "lidar":
            self._use_camera_map()
        if setup == "odometry":
            self._use_odometry()

    def fit_to_simulator(self) -> None:
        """Move every topic into the simulated robot's namespace, where no real robot hears it. Call this first."""
        for group in _groups(self._document):
            is_scan = _is_scan(group)
            for key, value in list(group.items()):
                name = key.rpartition(".")[2]
                if name in ("sensor_frame", "expected_update_rate", "use_sim_time"):
                    del group[key]
                elif name in ("robot_base_frame", "base_frame", "base_frame_id"):
                    group[key] = "base_link"
                elif name in ("cmd_vel_out_topic", "map_topic", "odom_topic"):
                    group[key] = str(self._namespace / name.removesuffix("_topic").removesuffix("_out"))
                elif name == "topic" and is_scan:
                    group[key] = str(self._namespace / "scan")
                elif name.endswith("topic") and str(value).startswith(("/", "<robot_namespace>")):
                    group[key] = str(self._namespace / value.removeprefix("<robot_namespace>").lstrip("/"))

    def _named(self, name: str) -> list[Section]:
        return [section for node, section in self._sections.items() if node.name == name]

    def _topic(self, name: str) -> str:
        # A costmap would look for a relative name under its own.
        return str(self._namespace / "im2pano3d" / name)

    def _radius(self, costmap: Section) -> float:
        """As in Nav2, a footprint wins over a radius."""
        try:
            corners = yaml.safe_load(str(costmap.get("footprint", ""))) or []
            radii = [math.hypot(float(x), float(y)) for x, y in corners]
            return max(radii, default=float(costmap.get("robot_radius", 0)))
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError(
                f"{self._path}: a costmap's footprint or robot_radius is not made of numbers"
            ) from None

    def _obstacle_layer(self, costmap: Section, watched: bool) -> Section:
        base = costmap.get("robot_base_frame", "base_link")
        source = {"data_type": "PointCloud2", "sensor_frame": base, **_ANY_HEIGHT}
        marks = {"marking": True, "clearing": False, "obstacle_max_range": 15.0}
        clears = {"marking": False, "clearing": True, "raytrace_max_range": 15.0}
        return {
            "plugin": "nav2_costmap_2d::ObstacleLayer",
            **_ANY_HEIGHT,
            "observation_sources": "marks clears",
            "marks": {
                "topic": self._topic("obstacles"),
                **source,
                **marks,
                "expected_update_rate": _STALE_S * watched,
            },
            "clears": {"topic": self._topic("obstacles/clearing"), **source, **clears},
        }

    def _add_watchdog(self, monitor: Section) -> None:
        """The monitor stops all motion, recoveries included, when a source is stale. This one marks nothing."""
        monitor["observation_sources"] = [
            *(each for each in monitor.get("observation_sources", ()) if each != LAYER),
            LAYER,
        ]
        monitor[LAYER] = {
            "type": "pointcloud",
            "topic": self._topic("obstacles/clearing"),
            "min_height": 1e4,
            "max_height": 1e4,
            "source_timeout": 1.5,
        }

    def _add_mask(self) -> None:
        planners = (group for server in self._named("planner_server") for group in _groups(server))
        if any(
            key.endswith("allow_unknown") and not value for group in planners for key, value in group.items()
        ):
            raise InputError(
                f"{self._path} forbids paths through unknown space (allow_unknown: false), which the costmap mask "
                "would open: leave the mask off"
            )
        if not self._global.get("track_unknown_space"):
            raise InputError(
                f"{self._path}: the costmap mask needs track_unknown_space: true in the global costmap, since it "
                "works by making predicted floor cheaper than the unknown"
            )
        self._global.setdefault("filters", []).append(MASK)
        topic = self._topic("costmap_filter_info")
        self._global[MASK] = {"plugin": "nav2_costmap_2d::KeepoutFilter", "filter_info_topic": topic}

    def _use_camera_map(self) -> None:
        if not _layers(self._global, "StaticLayer"):
            self._global["plugins"].insert(0, "static_layer")
            self._global["static_layer"] = {"plugin": _DEFAULT_LAYERS["static_layer"]}
        for costmap in self._global, self._local:
            for name in _layers(costmap, "StaticLayer"):
                topic = self._topic("occupancy/observed")
                costmap.setdefault(name, {}).update(map_topic=topic, map_subscribe_transient_local=True)
        # A lidar still counts if there is one, but Nav2 no longer waits for it.
        for group in filter(_is_scan, _groups(self._document)):
            group.pop("expected_update_rate", None)
            if group.get("type") == "scan":
                group["source_timeout"] = 0.0

    def _use_odometry(self) -> None:
        odom = self._local.get("global_frame", "odom")
        if odom == self._global.get("global_frame", "map"):
            odom = odom.removesuffix("map") + "odom" if odom.endswith("map") else odom
        for name in "bt_navigator", "behavior_server":
            if not self._named(name):
                raise InputError(f"{self._path} has no section for {name}, which needs its global_frame set")
        for section in (
            self._global,
            self._local,
            *self._named("bt_navigator"),
            *self._named("behavior_server"),
        ):
            section["global_frame"] = odom


def _sections(tree: Section, node: PurePosixPath) -> Iterator[tuple[PurePosixPath, Section]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from (
                [(node, value)] if key == "ros__parameters" else _sections(value, node / key.strip("/"))
            )


def _groups(tree: Section) -> Iterator[Section]:
    """A mapping, and every one inside it."""
    yield tree
    for value in list(tree.values()):
        if isinstance(value, dict):
            yield from _groups(value)


def _is_scan(source: Section) -> bool:
    return source.get("data_type") == "LaserScan" or source.get("type") == "scan"


def _layers(costmap: Section, kind: str) -> list[str]:
    def plugin(name: str) -> str:
        given = costmap.get(name, {}).get("plugin") or costmap.get(f"{name}.plugin")
        return given or _DEFAULT_LAYERS.get(name, "")

    return [name for name in costmap.get("plugins", _DEFAULT_LAYERS) if plugin(name).endswith(kind)]


def _remove_ours(costmap: Section) -> None:
    """Layers and filters that read nothing but this package's topics, however they got there."""
    for listing in "plugins", "filters":
        for name in list(costmap.get(listing, ())):
            groups = _groups(costmap.get(name, {}))
            topics = [
                str(group[key]) for group in groups for key in ("topic", "filter_info_topic") if key in group
            ]
            if topics and all("im2pano3d/" in topic for topic in topics):
                costmap[listing].remove(name)
                del costmap[name]
    if costmap.get("filters") == []:
        del costmap["filters"]  # ROS cannot read an empty list.
