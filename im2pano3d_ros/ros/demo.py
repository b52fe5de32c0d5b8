"""Runs the real node over DDS, and makes a report of what it published."""

import argparse
import os
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from rclpy.node import Node
from tqdm import tqdm
from visualization_msgs.msg import MarkerArray

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.colorings import PICTURES
from im2pano3d_ros.offline.output_folder import OutputFolder
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.offline.report import write_report
from im2pano3d_ros.offline.summary import Cloud, Summary
from im2pano3d_ros.ros import clouds, harness
from im2pano3d_ros.ros.launching import checked, parameters_by_node
from im2pano3d_ros.ros.messages import grid_from_message, occupancy_from_grid, view_from_message
from im2pano3d_ros.ros.sources import RecordedSource, SimulatedSource, Source
from im2pano3d_ros.ros.subscription import qos
from im2pano3d_ros.sensing.backend import stamp_ns
from im2pano3d_ros.sensing.portable import PortableBackend
from im2pano3d_ros.settings.node import NodeConfig
from im2pano3d_ros.settings.simulator import SimulatorSettings

_TOPICS = (
    "cloud/observed",
    "cloud/predicted",
    "occupancy/predicted",
    "next_view",
    *(f"panorama/{name}" for name in (*PICTURES, "observed")),
)
_REPORT = "report.html"
_TOUR_S = 12.0
_SETTLE_S = 1.5
_RESULT_TIMEOUT_S = 120.0


def run_demo(options: argparse.Namespace) -> Path:
    """Return the report's path."""
    given = parameters_by_node(options.params_file)["im2pano3d"] if options.params_file else {}
    parameters = checked("im2pano3d", {"cloud_stride": 1} | given | {"use_sim_time": False})
    config = NodeConfig.from_mapping(
        {name: parameters[name] for name in parameters.keys() & NodeConfig.declared()}
    )
    folder = OutputFolder(options.out, [_REPORT])
    harness.keep_to_this_machine()
    apart = harness.namespace_arguments(f"/demo_{os.getpid()}")
    with ExitStack() as stack:
        node = stack.enter_context(harness.background_node(partial(Node, "demo"), apart))
        source: Source
        if options.bag:
            recording = stack.enter_context(Recording(options.bag, config))
            source = RecordedSource(node, recording, options.bag.resolve().name, options.speed)
        else:
            source = SimulatedSource(node, SimulatorSettings(seed=options.seed), options.seconds or _TOUR_S)
        process = stack.enter_context(harness.node_process(parameters | source.parameters, apart))
        listener, path = harness.Listener(node, _TOPICS, process), _follow_robot(node)
        _play(source, listener, min(options.seconds or source.duration_s, source.duration_s))
        summary = _summarise(source.title, listener, path)
    with folder.staging() as staged:
        write_report(staged / _REPORT, summary)
    return options.out / _REPORT


def _follow_robot(node: Node) -> list[tuple[float, float]]:
    path: list[tuple[float, float]] = []

    def note(markers: MarkerArray) -> None:
        path.extend(
            (each.pose.position.x, each.pose.position.y) for each in markers.markers if each.ns == "robot"
        )

    node.create_subscription(MarkerArray, "im2pano3d/markers", note, qos(10))
    return path


def _play(source: Source, listener: harness.Listener, duration_s: float) -> None:
    listener.wait_until(lambda: harness.is_heard(source.publishers), "it subscribed", harness.START_TIMEOUT_S)
    with tqdm(total=round(duration_s), unit="s", desc="Playing", disable=None) as bar:
        for seconds in source.play():
            bar.update(min(int(seconds), round(duration_s)) - bar.n)
            listener.check_node("the end")
            if seconds > duration_s:
                break
    listener.wait_until(lambda: _is_settled(listener), "the last prediction", _RESULT_TIMEOUT_S)


def _is_settled(listener: harness.Listener) -> bool:
    """Whether every output shows the same moment, and the node has nothing more to say."""
    before = listener.counts.total()
    time.sleep(_SETTLE_S)
    values = listener.values
    if values.get("frames fused") == "0" and values["frames received"] == values["frames dropped"] != "0":
        raise InputError(" ".join(["the node could use no frame.", *listener.problems]))
    stamps = {stamp_ns(message) for message in list(listener.latest.values())}
    return len(listener.latest) == len(_TOPICS) and len(stamps) == 1 and listener.counts.total() == before


def _summarise(title: str, listener: harness.Listener, path: list[tuple[float, float]]) -> Summary:
    latest, values = listener.latest, listener.values

    def picture(name: str) -> np.ndarray:
        return PortableBackend().image_to_array(latest[f"panorama/{name}"])

    def cloud(name: str) -> Cloud:
        return Cloud(*clouds.unpack(np.frombuffer(latest[f"cloud/{name}"].data, clouds.POINT)))

    counted = {name: value for name, value in values.items() if name.startswith(("frames", "dropped"))}
    return Summary(
        title=title,
        pictures={name: picture(name) for name in PICTURES},
        observed=picture("observed") > 0,
        observed_cloud=cloud("observed"),
        predicted_cloud=cloud("predicted"),
        occupancy=occupancy_from_grid(grid_from_message(latest["occupancy/predicted"])),
        path=np.reshape(path, (-1, 2)),
        next_view=view_from_message(latest["next_view"]),
        facts={
            "Made from": f"the node's topics, with the {values['backend']} backend",
            **{name.capitalize(): value for name, value in counted.items()},
            "Predictions received": str(listener.counts["cloud/predicted"]),
        },
        notes=[latest["next_view"].reason] if latest["next_view"].reason else [],
    )
