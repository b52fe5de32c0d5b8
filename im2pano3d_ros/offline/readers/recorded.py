"""What every kind of recording yields."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from rosbags.typesys import Stores, get_typestore

from im2pano3d_ros.sensing.backend import Message

# The messages that are read here are the same in every ROS 2 release.
TYPES = get_typestore(Stores.ROS2_HUMBLE)


class Recorded(NamedTuple):
    topic: str
    type: str
    time_ns: int
    """When the recorder received it."""
    message: Message
    stored: bytes | None = None
    """Its serialised form, where the recording has that."""

    @property
    def cdr(self) -> bytes:
        """The message as ROS 2 serialises it."""
        return self.stored or bytes(TYPES.serialize_cdr(self.message, self.type))


class Source(Protocol):
    topics: dict[str, str]
    """The type of each topic that has messages."""
    start_ns: int
    end_ns: int

    def read(self, topics: Collection[str]) -> Iterator[Recorded]:
        """In order of time, and in constant memory."""

    def warnings(self) -> list[str]:
        """What was assumed, and what could not be read so far."""

    def close(self) -> None: ...
