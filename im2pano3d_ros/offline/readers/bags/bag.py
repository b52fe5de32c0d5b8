"""A ROS 1 or ROS 2 bag, in one file or many, as one stream of ROS 2 messages."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import zstandard

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.offline.readers.bags.files import BagFile
from im2pano3d_ros.offline.readers.recorded import TYPES, Recorded
from im2pano3d_ros.sensing.topics import TF_MESSAGE, absolute

_FILE_NAME = re.compile(r"(?P<stem>.*)\.(?P<kind>mcap|db3|bag)(?P<extra>\.zstd|\.active)?", re.I)
_PIECE = re.compile(r"(\d+)_.*_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d|.*_(\d+)")
"""The stem of one file of a split bag: {counter}_{prefix}_{time} since Lyrical, and {prefix}_{counter} before."""
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Bag:
    """`scratch` is a folder for files that must be unpacked or repaired first."""

    def __init__(self, path: Path, scratch: Path) -> None:
        names = _pieces(path)
        self._files: list[BagFile] = []
        for match in names:
            self._files.append(_open(match, path if path.is_dir() else path.parent, scratch))
            if len(names) > 1:
                self._files[-1].close()
        self._numbers = {_counter(match) for match in names} - {-1}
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
                    recorded = _unpack(topic, self.topics[topic], time_ns, data, file.is_ros1)
                except Exception:  # The generated deserialisers raise whatever they trip over.
                    self._unreadable.add(topic)
                else:
                    yield recorded
            # The first file is read again and again, and a thousand open files would be too many.
            if file is not self._filled[0]:
                file.close()

    def close(self) -> None:
        for file in self._files:
            file.close()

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


def holds_bag(path: Path) -> bool:
    names = (file.name for file in path.iterdir()) if path.is_dir() else [path.name]
    return any(map(_FILE_NAME.fullmatch, names))


def _counter(name: re.Match[str]) -> int:
    """Of one file of a split bag; else -1."""
    piece = _PIECE.fullmatch(name["stem"])
    return int(piece[1] or piece[2]) if piece else -1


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
            "or a folder of depth images and poses" + (f"; bags in it: {', '.join(inside)}" if inside else "")
        )
    one_series = len(set(map(_counter, found)) - {-1}) == len(found)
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
    return BagFile(path, name["kind"].lower(), scratch)


def _unpack(topic: str, kind: str, time_ns: int, data: bytes, ros1: bool) -> Recorded:
    if ros1:
        data = bytes(TYPES.ros1_to_cdr(data, kind))
    elif data.startswith(_ZSTD_MAGIC):
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return Recorded(topic, kind, time_ns, TYPES.deserialize_cdr(data, kind), data)
