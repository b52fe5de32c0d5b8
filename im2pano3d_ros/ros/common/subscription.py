"""Subscriptions that follow what their publishers offer."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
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
    latching publishers sent before it existed.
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
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.problem = ""
        """Why the publishers that exist cannot be heard, if so."""
        self._node, self._callback, self._depth = node, callback, depth
        self._kinds: Mapping[str, type] = {_type_name(kind): kind for kind in kinds}
        self._history, self._reliability = history, reliability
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
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )


class TransformSubscriptions:
    """Hands `callback(message, static)` the TF of one robot.

    A robot in a namespace often has its own `tf` and `tf_static` there. Once one is published in the
    namespace of `near` (a full name) or above it, it replaces the global one for good, and `on_switch` is
    called if that had been heard. A remapped /tf is obeyed.
    """

    def __init__(
        self,
        node: Node,
        near: Sequence[str],
        callback: Callable[[TFMessage, bool], None],
        on_switch: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._callback, self._on_switch = node, callback, on_switch
        above = {name[:end] for name in near for end in range(1, len(name)) if name[end] == "/"}
        self._namespaces = sorted(above, key=len, reverse=True)
        self._heard: set[str] = set()
        self._open: dict[str, list[MatchedSubscription]] = {}
        self.match()

    def match(self) -> None:
        chosen = {name: self._choose(name) for name in ("/tf", "/tf_static")}
        if any(copies[0].topic != chosen[name] for name, copies in self._open.items()):
            heard_other = any(self._open[name][0].topic != chosen[name] for name in self._heard)
            self.close()
            if heard_other:
                self._on_switch()
        self._open = self._open or {name: self._subscribe(name, topic) for name, topic in chosen.items()}
        for subscription in chain(*self._open.values()):
            subscription.match()

    def close(self) -> None:
        for subscription in chain(*self._open.values()):
            subscription.close()
        self._open, self._heard = {}, set()

    def _choose(self, name: str) -> str:
        topic = self._open[name][0].topic if self._open else self._node.resolve_topic_name(name)
        if topic != name:
            return topic
        nearby = (namespace + name for namespace in self._namespaces)
        return next((each for each in nearby if self._node.count_publishers(each)), name)

    def _subscribe(self, name: str, topic: str) -> list[MatchedSubscription]:
        def copy(admits: Callable[[TransformStamped], bool], **terms: Any) -> MatchedSubscription:
            def receive(message: TFMessage) -> None:
                self._heard.add(name)
                message.transforms = list(filter(admits, message.transforms))
                if message.transforms:
                    self._callback(message, name == "/tf_static")

            return MatchedSubscription(self._node, topic, [TFMessage], receive, depth=100, **terms)

        if name == "/tf_static":
            return [copy(lambda _: True, history=True)]
        merge = TfMerge()
        return [copy(merge.admits_reliable), copy(merge.admits_best_effort, reliability="best_effort")]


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
