"""Runs the real node over DDS, and makes a report of what it published."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import IO, Any

from rclpy.node import Node
from tqdm import tqdm

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.output_folder import OutputFolder
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.offline.report import OVERVIEW, PAGE, write_report
from im2pano3d_ros.offline.report.summary import Summary, moment_spacing_s
from im2pano3d_ros.offline.timeline import with_frames
from im2pano3d_ros.ros.common.launching import checked, parameters_by_node
from im2pano3d_ros.ros.demo import harness
from im2pano3d_ros.ros.demo.moments import TOPICS, Moments
from im2pano3d_ros.ros.demo.sources import DemoSource, RecordedSource, SimulatedSource
from im2pano3d_ros.settings.node import NodeConfig
from im2pano3d_ros.settings.simulator import SimulatorSettings

_TOUR_S = 12.0
_SETTLE_S = 1.0
_RESULT_TIMEOUT_S = 300.0


def run_demo(options: argparse.Namespace) -> Path:
    """Return the report's path."""
    given = parameters_by_node(options.params_file)["im2pano3d"] if options.params_file else {}
    given |= {"device": options.device} if options.device else {}
    parameters = checked("im2pano3d", given | {"cloud_stride": 1, "use_sim_time": False})
    config = NodeConfig.from_mapping(
        {name: parameters[name] for name in parameters.keys() & NodeConfig.declared()}
    )
    folder = OutputFolder(options.out, [PAGE, OVERVIEW])
    if options.bag:
        with Recording(options.bag, config) as recording:
            source = partial(RecordedSource, recording=recording, speed=options.speed)
            summary = _watch(source, parameters, options.seconds, config)
    else:
        simulator, seconds = (
            SimulatorSettings(seed=options.seed, camera_height=options.camera_height),
            options.seconds or _TOUR_S,
        )
        summary = _watch(
            partial(SimulatedSource, settings=simulator, duration_s=seconds), parameters, None, config
        )
    with folder.staging() as staged:
        write_report(staged, summary)
    return options.out / PAGE


def _watch(
    make_source: Callable[[Node], DemoSource],
    parameters: dict[str, Any],
    seconds: float | None,
    config: NodeConfig,
) -> Summary:
    harness.keep_to_this_machine()
    apart = harness.namespace_arguments(f"/demo_{os.getpid()}")
    with ExitStack() as stack:
        node = stack.enter_context(harness.background_node(partial(Node, "demo"), apart))
        source = make_source(node)
        duration_s = min(seconds or source.duration_s, source.duration_s)
        has_ended = Event()
        log = stack.enter_context(_relayed_log(has_ended))
        process = stack.enter_context(harness.node_process(parameters | source.parameters, apart, log))
        listener = harness.Listener(node, TOPICS, process)
        moments = Moments(node, listener, moment_spacing_s(duration_s), completes=config.completion_rate > 0)
        _play(source, listener, moments, duration_s)
        has_ended.set()
        # They cover only the last seconds, so they are taken before the node falls idle.
        timings = {name: value for name, value in listener.values.items() if name.endswith("(ms)")}
        listener.wait_until(
            lambda: _is_quiet(listener) and moments.is_whole(), "the last prediction", _RESULT_TIMEOUT_S
        )
    summary = Summary(title=source.title, moments=moments.finish(), facts=_facts(listener.values | timings))
    return with_frames(summary, source.frames(), config)


@contextmanager
def _relayed_log(has_ended: Event) -> Iterator[IO[str]]:
    """A file for the node's log, which is printed. Once the input has ended, warnings of its silence are left out."""
    reading, writing = os.pipe()

    def relay() -> None:
        with os.fdopen(reading, errors="replace") as lines:
            for line in lines:
                if not (has_ended.is_set() and "WARN" in line):
                    tqdm.write(line, sys.stderr, end="")

    thread = Thread(target=relay, daemon=True)
    thread.start()
    try:
        with os.fdopen(writing, "w") as log:
            yield log
    finally:
        thread.join()


def _play(source: DemoSource, listener: harness.Listener, moments: Moments, duration_s: float) -> None:
    listener.wait_until(lambda: harness.is_heard(source.publishers), "it subscribed", harness.START_TIMEOUT_S)
    with tqdm(total=round(duration_s), unit="s", desc="Playing", disable=None) as bar:
        for seconds in source.play():
            bar.update(min(int(seconds), round(duration_s)) - bar.n)
            listener.check_node("the end")
            moments.poll(seconds)
            if seconds > duration_s:
                break


def _is_quiet(listener: harness.Listener) -> bool:
    """Whether the node has nothing more to say."""
    before = listener.counts.total()
    time.sleep(_SETTLE_S)
    values = listener.values
    if values.get("frames fused") == "0" and values["frames received"] == values["frames dropped"] != "0":
        raise InputError(" ".join(["the node could use no frame.", *listener.problems]))
    if (status := listener.statuses.get("prediction")) and status.level == status.ERROR:
        raise InputError(status.message)
    return listener.counts.total() == before


def _facts(values: dict[str, str]) -> dict[str, str]:
    shown = ("frames", "dropped", "predictions", "completion", "keyframes", "fusion time", "latency")
    return {
        "Made from": f"the node's topics, with the {values['backend']} backend",
        **{name.capitalize(): value for name, value in values.items() if name.startswith(shown)},
    }
