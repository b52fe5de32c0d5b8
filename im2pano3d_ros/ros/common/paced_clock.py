"""Keeps a fast /clock from eating the executor."""

import time
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node

_PERIOD_S = 0.05


def pace_clock(node: Node) -> None:
    """Read /clock at most 20 times a second. Gazebo sends it at 1 kHz, and each message wakes Python.

    The subscription keeps only the newest message, so none pile up.
    """
    group = PacedGroup()
    clocks: list[Any] = [
        subscription for subscription in node.subscriptions if subscription.topic == "/clock"
    ]
    for subscription in clocks:
        # Under Fast DDS, waiting on a subscription's events also wakes for its data.
        for entity in subscription, *subscription.event_handlers:
            entity.callback_group = group
            group.add_entity(entity)


class PacedGroup(MutuallyExclusiveCallbackGroup):
    """Its callbacks run at most 20 times a second."""

    _due_s = 0.0

    def can_execute(self, entity: Any) -> bool:
        return time.monotonic() >= self._due_s and super().can_execute(entity)

    def ending_execution(self, entity: Any) -> None:
        self._due_s = time.monotonic() + _PERIOD_S
        super().ending_execution(entity)
