"""Rates, drops and the reason for any silence: in /diagnostics, and in the log."""

import logging
import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from im2pano3d_ros.ros.common.subscription import lean_publisher, qos
from im2pano3d_ros.ros.node.inputs import Inputs
from im2pano3d_ros.ros.node.pipeline import Pipeline
from im2pano3d_ros.sensing.assembler import Problem

_log = logging.getLogger(__name__)

PERIOD_S = 1.0
_REPEAT_S = 30.0
_CONNECT_S = 1.5
_CLOCK_GRACE_S = 2.5
_WARMING = (
    "Starting: loading the compiled code. Unless `im2pano3d compile` has been run, that takes a minute."
)


class _RecentWarnings(logging.Handler):
    """While open, keeps the last warning of each kind that a package has logged."""

    def __init__(self, package: str) -> None:
        super().__init__(logging.WARNING)
        self._source = logging.getLogger(package)
        self._source.addHandler(self)
        self._last: dict[tuple[str, int], tuple[float, str]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self._last[record.pathname, record.lineno] = time.monotonic(), record.getMessage()

    def since(self, monotonic_s: float) -> list[str]:
        return [text for logged_s, text in sorted(self._last.copy().values()) if logged_s >= monotonic_s]

    def close(self) -> None:
        self._source.removeHandler(self)
        super().close()


class Diagnostics:
    """Goes by wall time, so that it works while simulated time stands still."""

    def __init__(self, node: Node, pipeline: Pipeline, depth_topics: list[str]) -> None:
        self._node, self._pipeline, self._depth_topics = node, pipeline, depth_topics
        self._publisher = lean_publisher(node, DiagnosticArray, "/diagnostics", qos(10))
        self._logged_s: dict[str, float] = {}
        self._began_s = time.monotonic()
        self._warnings = _RecentWarnings("im2pano3d_ros.mapping")

    def publish(self, inputs: Inputs | None) -> None:
        """`inputs` is None until the node is warm enough to subscribe."""
        problems = [Problem(topic, text, True) for topic, text in (inputs.problems if inputs else {}).items()]
        problems += self._input_problems(inputs)
        self._log(problems)
        failures = [Problem("failure", text, True) for text in self._pipeline.failures]
        statuses = [
            self._status("input", problems, self._input_values()),
            self._mapping_status(),
            self._status("prediction", failures, self._prediction_values()),
        ]
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=statuses))

    def close(self) -> None:
        self._warnings.close()
        self._node.destroy_publisher(self._publisher)

    def _mapping_status(self) -> DiagnosticStatus:
        """A warning is the status for a while, and stays among the values."""
        recent = self._warnings.since(time.monotonic() - _REPEAT_S)
        values = {
            f"warning {number}": text for number, text in enumerate(self._warnings.since(self._began_s), 1)
        }
        return self._status("mapping", [Problem(text, text, False) for text in recent], values)

    def _input_problems(self, inputs: Inputs | None) -> list[Problem]:
        node, pipeline = self._node, self._pipeline
        own = f"{node.get_fully_qualified_name()}/"
        published = {
            topic: types[0]
            for topic, types in node.get_topic_names_and_types()
            if not topic.startswith(own) and node.count_publishers(topic)
        }
        problems = pipeline.assembler.diagnose(published)
        # A camera that is there must not be blamed before the node has had a chance to hear it.
        if any(topic in published for topic in self._depth_topics):
            if inputs is None:
                problems = [Problem("warming", _WARMING, False)]
            elif time.monotonic() - inputs.opened_s < _CONNECT_S:
                problems = [problem for problem in problems if not problem.blocking]
        if silent := pipeline.silent_cameras:
            text = (
                f"No obstacles go to Nav2, which stops it, until frames come from {', '.join(silent)} again."
            )
            problems.append(Problem("silent camera", text, True))
        if pipeline.slam_map.problem:
            problems.append(Problem("map", pipeline.slam_map.problem, False))
        if node.get_clock().now().nanoseconds == 0 and time.monotonic() - self._began_s > _CLOCK_GRACE_S:
            text = "use_sim_time is true, but nothing has come on /clock. Play with --clock, or unset it."
            problems.append(Problem("clock", text, False))
        return problems

    def _log(self, problems: list[Problem]) -> None:
        now = time.monotonic()
        for problem in problems:
            ours = problem.key in ("warming", "map", "clock")  # The assembler logs its own lesser ones.
            if (problem.blocking or ours) and now - self._logged_s.get(problem.key, -_REPEAT_S) >= _REPEAT_S:
                self._logged_s[problem.key] = now
                _log.log(logging.INFO if problem.key == "warming" else logging.WARNING, problem.text)

    def _input_values(self) -> dict[str, object]:
        counts, fused = self._pipeline.assembler.counts(), self._pipeline.fused.read()
        measured = self._pipeline.measured.read()
        return {
            "frames received": counts.received,
            "frames fused": self._pipeline.fused.total,
            "frames dropped": sum(counts.dropped.values()),
            **{f"dropped: {cause}": count for cause, count in counts.dropped.items()},
            "fusion rate (Hz)": f"{fused.rate_hz:.1f}",
            "fusion time (ms)": f"{1e3 * fused.median_s:.1f}",
            "obstacle rate (Hz)": f"{measured.rate_hz:.1f}",
            "obstacle latency (ms)": f"{1e3 * measured.median_s:.0f}",
            "worst obstacle latency (ms)": f"{1e3 * measured.worst_s:.0f}",
        }

    def _prediction_values(self) -> dict[str, object]:
        predicted, completed = self._pipeline.predicted.read(), self._pipeline.completed.read()
        return {
            "predictions": self._pipeline.predicted.total,
            "prediction rate (Hz)": f"{predicted.rate_hz:.1f}",
            "latency (ms)": f"{1e3 * predicted.median_s:.0f}",
            "worst latency (ms)": f"{1e3 * predicted.worst_s:.0f}",
            "completions": self._pipeline.completed.total,
            "completion time (ms)": f"{1e3 * completed.median_s:.0f}",
            "keyframes labelled": self._pipeline.labelled.total,
            "labelling time (ms)": f"{1e3 * self._pipeline.labelled.read().median_s:.0f}",
            "backend": self._pipeline.config.backend,
        }

    def _status(self, part: str, problems: list[Problem], values: Mapping[str, object]) -> DiagnosticStatus:
        name = self._node.get_fully_qualified_name()
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        return DiagnosticStatus(
            name=f"{name.lstrip('/')}: {part}",
            hardware_id=name,
            level=DiagnosticStatus.ERROR if any(problem.blocking for problem in problems) else level,
            message=" ".join(problem.text for problem in problems) or "OK",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
