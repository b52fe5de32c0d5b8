"""Subscriptions that follow what their publishers offer."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from tf2_msgs.msg import TFMessage

from im2pano3d_ros.ros.common.tf_merge import TfMerge

MATCH_PERIOD_S = 0.25
"""How often to call `match`."""


class _Terms(NamedTuple):
    kind: type
    reliable: bool
    latched: bool


class MatchedSubscription:
    """Reliable where every publisher offers that, else best effort; either alone would miss some cameras.

    `kinds` are the acceptable message types, the likeliest first. With `history`, it also asks for what
    latching publishers sent before it existed. `on_lost` is told how many messages the middleware has missed.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        kinds: Sequence[type],
        callback: Callable[[Any], None],
        *,
        depth: int,
        history: bool = False,
        reliability: str = "auto",
        on_lost: Callable[[int], None] | None = None,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.problem = ""
        """Why the publishers that exist cannot be heard, if so."""
        self._node, self._callback, self._depth = node, callback, depth
        self._kinds: Mapping[str, type] = {_type_name(kind): kind for kind in kinds}
        self._history, self._reliability = history, reliability
        self._on_lost = (lambda status: on_lost(status.total_count_change)) if on_lost else None
        self._open: dict[_Terms, Subscription] = {}
        self.match()
        if not self._open:
            self._subscribe({_Terms(kinds[0], reliability != "best_effort", False)})

    def match(self) -> None:
        """Subscribe anew if the publishers have changed their terms."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self.problem = ""
        if not publishers:
            return
        usable = [each for each in publishers if each.topic_type in self._kinds]
        if not usable:
            self.problem = f"{self.topic} carries {publishers[0].topic_type}, not {' or '.join(self._kinds)}."
            return
        offers = [each.qos_profile for each in usable]
        offered = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        reliable = offered if self._reliability == "auto" else self._reliability == "reliable"
        if reliable and not offered:
            self.problem = f"{self.topic} is published best effort; set 'reliability' to auto."
        # No one subscription gets both the history of a latching publisher and a volatile one's messages.
        latches = {self._history and offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers}
        self._subscribe({_Terms(self._kinds[usable[0].topic_type], reliable, latched) for latched in latches})

    def close(self) -> None:
        self._subscribe(set())

    def _subscribe(self, wanted: set[_Terms]) -> None:
        for terms in self._open.keys() - wanted:
            self._node.destroy_subscription(self._open.pop(terms))
        for terms in wanted - self._open.keys():
            self._open[terms] = self._node.create_subscription(
                terms.kind,
                self.topic,
                self._callback,
                qos(self._depth, reliable=terms.reliable, latched=terms.latched),
                # The default callback warns that nothing will arrive, which the next `match` puts right.
                event_callbacks=SubscriptionEventCallbacks(
                    message_lost=self._on_lost, use_default_callbacks=False
                ),
            )


class TfSubscription:
    """Hands `callback(message, static)` all that comes on /tf and /tf_static.

    A robot whose TF is in a namespace remaps those two, as it does for Nav2.
    """

    def __init__(self, node: Node, callback: Callable[[TFMessage, bool], None]) -> None:
        def subscribe(
            topic: str, admits: Callable[[TransformStamped], bool], **terms: Any
        ) -> MatchedSubscription:
            def receive(message: TFMessage) -> None:
                message.transforms = list(filter(admits, message.transforms))
                if message.transforms:
                    callback(message, topic == "/tf_static")

            return MatchedSubscription(node, topic, [TFMessage], receive, depth=100, **terms)

        merge = TfMerge()
        self._subscriptions = [
            subscribe("/tf_static", lambda _: True, history=True),
            subscribe("/tf", merge.admits_reliable),
            subscribe("/tf", merge.admits_best_effort, reliability="best_effort"),
        ]

    def match(self) -> None:
        for subscription in self._subscriptions:
            subscription.match()

    def close(self) -> None:
        for subscription in self._subscriptions:
            subscription.close()


def message_class(type_name: str) -> type:
    """Of a name such as sensor_msgs/msg/Image."""
    package, _, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def lean_publisher(node: Node, kind: type, topic: str, terms: QoSProfile) -> Publisher:
    """One without rclpy's default event handlers, which slow every turn of the executor."""
    return node.create_publisher(
        kind, topic, terms, event_callbacks=PublisherEventCallbacks(use_default_callbacks=False)
    )


def qos(depth: int, *, reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
