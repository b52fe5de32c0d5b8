"""One file of a bag. rosbags reads it, and `salvage` takes over where that fails."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from rosbags import rosbag1, rosbag2

from im2pano3d_ros.offline.readers.bags import salvage
from im2pano3d_ros.offline.readers.bags.salvage import Record

_Reader = rosbag1.Reader | rosbag2.Reader


class BagFile:
    """`kind` is mcap, db3 or bag. Parsers that are fed a damaged file raise whatever they happen to trip over."""

    def __init__(self, path: Path, kind: str, scratch: Path) -> None:
        path.open("rb").close()  # A file that may not be read is an error, and not damage.
        self.path, self.is_ros1, self._scan = path, kind == "bag", salvage.SCANNERS[kind]
        self.topics: dict[str, str] = {}
        """The type of each topic that has messages."""
        self.start_ns = self.end_ns = 0
        self.damage = ""
        """Why the file could not be read to its end."""
        # rosbags goes by the suffix, and puts the path into a URI unescaped.
        self._alias = Path(mkdtemp(dir=scratch), f"file.{kind}")
        self._idle: list[_Reader] = []
        self._is_whole = not salvage.copy_with_journal(path, self._alias)
        if self._is_whole:
            self._alias.symlink_to(path.resolve())
            with suppress(Exception), self._reader() as reader:
                self.start_ns, self.end_ns = reader.start_time, reader.end_time
                self.topics = {each.topic: each.msgtype for each in reader.connections if each.msgcount}
        if not self.topics:
            self._is_whole = False
            for topic, its_type, time_ns, _ in self._salvaged():
                self.start_ns = min(self.start_ns, time_ns) if self.topics else time_ns
                self.end_ns, self.topics[topic] = max(self.end_ns, time_ns), its_type

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        if not (wanted := self.topics.keys() & topics):
            return
        given: Counter[str] = Counter()
        if self._is_whole:
            with suppress(Exception), self._reader() as reader:
                for each, time_ns, data in reader.messages(
                    [c for c in reader.connections if c.topic in wanted]
                ):
                    given[each.topic] += 1
                    yield each.topic, each.msgtype, time_ns, data
                return
        for record in self._salvaged():
            given[record[0]] -= 1
            if record[0] in wanted and given[record[0]] < 0:
                yield record

    def close(self) -> None:
        """Free the file's index and handle. A later `read` opens it again."""
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _reader(self) -> Iterator[_Reader]:
        """Opening reads the whole index, so a reader is kept for the next use. No two uses share one at a time."""
        if self._idle:
            reader = self._idle.pop()
        else:
            reader = (rosbag1.Reader if self.is_ros1 else rosbag2.Reader)(self._alias)
            reader.open()
        try:
            yield reader
        finally:
            self._idle.append(reader)

    def _salvaged(self) -> Iterator[Record]:
        try:
            yield from self._scan(self._alias)
        except Exception as error:
            self.damage = str(error)[:200] or type(error).__name__
