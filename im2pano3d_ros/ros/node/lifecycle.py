"""The `im2pano3d` lifecycle node."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.ros.common.paced_clock import pace_clock
from im2pano3d_ros.ros.common.parameters import Parameters
from im2pano3d_ros.ros.common.process import RosLog, spin, wall_timer
from im2pano3d_ros.ros.common.subscription import MATCH_PERIOD_S
from im2pano3d_ros.ros.convert.backends import make_backend
from im2pano3d_ros.ros.node import diagnostics
from im2pano3d_ros.ros.node.inputs import Inputs
from im2pano3d_ros.ros.node.measured import MeasuredOutputs
from im2pano3d_ros.ros.node.outputs import Outputs
from im2pano3d_ros.ros.node.pipeline import Pipeline
from im2pano3d_ros.ros.node.services import Services
from im2pano3d_ros.sensing.assembler import Assembler
from im2pano3d_ros.sensing.topics import camera_topics
from im2pano3d_ros.settings.node import NodeConfig

_log = logging.getLogger(__name__)


class Im2Pano3DNode(LifecycleNode):
    """Configured, it holds the network, maps, publishers and services. Active, it also listens."""

    def __init__(self, **options: Any) -> None:
        super().__init__("im2pano3d", **options)
        self._configured, self._active = ExitStack(), ExitStack()
        self._pipeline: Pipeline | None = None
        self._inputs: Inputs | None = None
        self._options = Parameters(self, NodeConfig, self._reconfigure)
        self._options.in_use = False
        self._ros_log = RosLog(self)
        pace_clock(self)
        if self._options.settings.autostart:
            for transition in self.trigger_configure, self.trigger_activate:
                if transition() != TransitionCallbackReturn.SUCCESS:
                    self.destroy_node()
                    raise SystemExit(1)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._enter(self._configure, self._configured)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._enter(self._activate, self._active)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        self._active.close()
        self._configured.close()
        self._pipeline, self._options.in_use = None, False
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self.on_cleanup()
        self._ros_log.close()
        super().destroy_node()

    def _enter(self, build: Callable[[], None], undo: ExitStack) -> TransitionCallbackReturn:
        try:
            build()
        except Exception as error:
            # rclpy would swallow it without a word.
            _log.error(str(error), exc_info=not isinstance(error, InputError | OSError))
            undo.close()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        config = self._options.settings
        backend = make_backend(config.backend)
        self._cameras = camera_topics(config, self._resolve)
        extrapolator = Extrapolator(config.for_camera(config.camera))
        assembler = Assembler(config, self._cameras, backend, max_range=config.max_range, warn=_log.warning)
        self._pipeline = Pipeline(
            config, extrapolator, assembler, MeasuredOutputs(self, backend), Outputs(self, backend, config)
        )
        self._configured.callback(self._pipeline.close)
        self._configured.callback(Services(self, self._pipeline).close)
        self._options.in_use = True

    def _activate(self) -> None:
        pipeline, undo = self._pipeline, self._active
        assert pipeline is not None
        depth_topics = [camera.depth for camera in self._cameras]
        pipeline.start()
        undo.callback(pipeline.stop)
        undo.callback(self._stop_listening)
        monitor = diagnostics.Diagnostics(self, pipeline, depth_topics)
        undo.callback(monitor.close)
        for period_s, tick in (
            (MATCH_PERIOD_S, lambda: self._listen(pipeline)),
            (diagnostics.PERIOD_S, lambda: monitor.publish(self._inputs)),
        ):
            undo.callback(self.destroy_timer, wall_timer(self, period_s, tick))
        _log.info(f"Waiting for {', '.join(depth_topics)}, with the {pipeline.config.backend} backend.")

    def _listen(self, pipeline: Pipeline) -> None:
        if self._inputs:
            self._inputs.match()
        elif pipeline.warm:
            self._inputs = Inputs(self, self._cameras, pipeline)
        pipeline.poll()

    def _stop_listening(self) -> None:
        if self._inputs:
            self._inputs.close()
        self._inputs = None

    def _reconfigure(self, config: NodeConfig) -> None:
        if self._pipeline:
            self._pipeline.configure(config)

    def _resolve(self, topic: str) -> str:
        try:
            return self.resolve_topic_name(topic)
        except (RuntimeError, ValueError):
            raise InputError(f"'{topic}' is not a valid topic name") from None


def main(argv: Sequence[str] | None = None) -> int:
    return spin(Im2Pano3DNode, argv)
