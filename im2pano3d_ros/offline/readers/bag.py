"""A ROS 1 or ROS 2 bag, in one file or many, as one stream of ROS 2 messages."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import zstandard

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.readers.bag_files import BagFile, McapFile, Ros1File, SqliteFile
from im2pano3d_ros.offline.readers.recorded import TYPES, Recorded
from im2pano3d_ros.sensing.topics import TF_MESSAGE, absolute

_READERS: dict[str, type[BagFile]] = {"mcap": McapFile, "db3": SqliteFile, "bag": Ros1File}
_FILE_NAME = re.compile(
    r"(?P<stem>.*?(?:_(?P<piece>\d+))?)\.(?P<kind>mcap|db3|bag)(?P<extra>\.zstd|\.active)?", re.I
)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Bag:
    """`scratch` is a folder for files that must be unpacked or repaired first."""

    def __init__(self, path: Path, scratch: Path) -> None:
        names = _pieces(path)
        self._files = [_open(match, path if path.is_dir() else path.parent, scratch) for match in names]
        self._numbers = {int(match["piece"]) for match in names if match["piece"]}
        self._unreadable: set[str] = set()
        filled = self._filled = sorted(
            (file for file in self._files if file.topics), key=lambda file: file.start_ns
        )
        if not filled:
            damage = next((f" ({file.damage})" for file in self._files if file.damage), "")
            raise InputError(f"{path} holds no messages that can be read{damage}")
        self.topics = {
            absolute(topic): TF_MESSAGE if kind == "tf/msg/tfMessage" else kind
            for file in filled
            for topic, kind in file.topics.items()
        }
        self.start_ns, self.end_ns = filled[0].start_ns, max(file.end_ns for file in filled)

    def read(self, topics: Collection[str]) -> Iterator[Recorded]:
        for file in self._filled:
            for name, _, time_ns, data in file.read(
                [name for name in file.topics if absolute(name) in topics]
            ):
                topic = absolute(name)
                try:
                    recorded = _unpack(topic, self.topics[topic], time_ns, data, file.ros1)
                except Exception:  # The generated deserialisers raise whatever they trip over.
                    self._unreadable.add(topic)
                else:
                    yield recorded

    def warnings(self) -> list[str]:
        """What could not be read so far."""
        found = [
            f"{file.path.name} is damaged or cut short ({file.damage}); it was read up to that point."
            for file in self._files
            if file.damage
        ]
        if self._numbers and max(self._numbers) - min(self._numbers) >= len(self._numbers):
            found.append("The bag's numbered files have a gap, so a part of the recording is missing.")
        return found + [
            f"Skipped messages on {topic} that are damaged." for topic in sorted(self._unreadable)
        ]


def _pieces(path: Path) -> list[re.Match[str]]:
    """The folder is listed rather than its metadata.yaml read, as a crash leaves none."""
    names = sorted(file.name for file in path.iterdir()) if path.is_dir() else [path.name]
    by_stem: dict[str, re.Match[str]] = {}
    for match in filter(None, (_FILE_NAME.fullmatch(name) for name in names if not name.startswith("._"))):
        # A file that is there both plain and compressed was being compressed when the recorder died.
        by_stem.setdefault(f"{match['stem']}.{match['kind']}", match)
    found = list(by_stem.values())
    if not found:
        inside = [str(file.parent) for file in sorted(path.glob("*/metadata.yaml"))[:8]]
        raise InputError(
            f"{path} is not a recording: expected a bag's folder, a .mcap, .db3 or .bag file, "
            "or a folder with depth.txt" + (f"; bags in it: {', '.join(inside)}" if inside else "")
        )
    one_series = len({match["piece"] for match in found} - {None}) == len(found)
    if len(found) > 1 and not one_series and not (path / "metadata.yaml").is_file():
        raise InputError(
            f"{path} holds several recordings; choose one of {', '.join(m.string for m in found)}"
        )
    return found


def _open(name: re.Match[str], folder: Path, scratch: Path) -> BagFile:
    path = folder / name.string
    if name["extra"] == ".zstd":
        packed, path = path, scratch / path.stem
        # What comes out before any damage is then read as a file that was cut short.
        with packed.open("rb") as source, path.open("wb") as target, suppress(zstandard.ZstdError):
            shutil.copyfileobj(
                zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True), target
            )
    return _READERS[name["kind"].lower()](path, scratch)


def _unpack(topic: str, kind: str, time_ns: int, data: bytes, ros1: bool) -> Recorded:
    if ros1:
        data = bytes(TYPES.ros1_to_cdr(data, kind))
    elif data.startswith(_ZSTD_MAGIC):
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return Recorded(topic, kind, time_ns, TYPES.deserialize_cdr(data, kind), data)
