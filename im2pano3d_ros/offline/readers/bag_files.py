"""The files that bags are made of. A file that a crash has cut short is read as far as it goes."""

import io
import shutil
import sqlite3
import struct
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

from mcap import records
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader
from rosbags import rosbag1
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32

Record = tuple[str, str, int, bytes]
"""Topic, type, the recorder's time in nanoseconds, and the serialised message."""


class BagFile(ABC):
    ros1 = False

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.topics: dict[str, str] = {}
        """The type of each topic that has messages."""
        self.start_ns = self.end_ns = 0
        self.damage = ""
        """Why the file could not be read to its end."""
        # Parsers fed a damaged file raise whatever they happen to trip over.
        try:
            self._indexed = self._read_index()
        except OSError as error:
            if error.filename:
                raise
            self._indexed = False
        except Exception:
            self._indexed = False
        if not self._indexed:
            for topic, kind, time_ns, _ in self._until_damage(self._scan()):
                self._note(topic, kind, time_ns, time_ns)

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        if wanted := self.topics.keys() & topics:
            found = self._until_damage(self._seek(wanted) if self._indexed else self._scan())
            yield from (record for record in found if record[0] in wanted)

    def _note(self, topic: str, kind: str, start_ns: int, end_ns: int) -> None:
        self.start_ns = min(self.start_ns, start_ns) if self.topics else start_ns
        self.end_ns = max(self.end_ns, end_ns)
        self.topics[topic] = kind

    def _until_damage(self, found: Iterator[Record]) -> Iterator[Record]:
        try:
            yield from found
        except Exception as error:
            self.damage = str(error)[:200] or type(error).__name__

    @abstractmethod
    def _read_index(self) -> bool:
        """Note the topics from the file's index, or say that it has none."""

    @abstractmethod
    def _seek(self, topics: Collection[str]) -> Iterator[Record]:
        """Some topics in order of time, through the index."""

    @abstractmethod
    def _scan(self) -> Iterator[Record]:
        """Everything in the order it was written, with no help from an index."""


class McapFile(BagFile):
    _CHUNK_HEAD = struct.Struct("<BQ28xI8x")

    def _read_index(self) -> bool:
        with self.path.open("rb") as file:
            summary = SeekingReader(file).get_summary()
        if not summary or not summary.chunk_indexes or not summary.statistics:
            return False
        counts = summary.statistics
        for number, channel in summary.channels.items():
            if counts.channel_message_counts.get(number) and channel.message_encoding == "cdr":
                kind = summary.schemas[channel.schema_id].name
                self._note(channel.topic, kind, counts.message_start_time, counts.message_end_time)
        return bool(self.topics)

    def _seek(self, topics: Collection[str]) -> Iterator[Record]:
        with self.path.open("rb") as file:
            for _, channel, message in SeekingReader(file, validate_crcs=True).iter_messages(topics):
                yield channel.topic, self.topics[channel.topic], message.log_time, message.data

    def _scan(self) -> Iterator[Record]:
        schemas, channels = {}, {}
        with self.path.open("rb") as file:
            for record in self._records(file):
                if isinstance(record, records.Schema):
                    schemas[record.id] = record.name
                elif isinstance(record, records.Channel) and record.message_encoding == "cdr":
                    channels[record.id] = record.topic, schemas.get(record.schema_id, "")
                elif isinstance(record, records.Message) and record.channel_id in channels:
                    yield *channels[record.channel_id], record.log_time, record.data

    def _records(self, file: io.BufferedReader) -> Iterator[records.McapRecord]:
        size, whole_until = self.path.stat().st_size, 0
        try:
            for record in StreamReader(file, record_size_limit=size).records:
                whole_until = file.tell()
                yield record
        except Exception:
            # The records of a chunk that was cut can still be read, unless it is compressed.
            file.seek(whole_until)
            opcode, length, compression_name_length = self._CHUNK_HEAD.unpack(
                file.read(self._CHUNK_HEAD.size).ljust(self._CHUNK_HEAD.size)
            )
            if opcode == Opcode.CHUNK and not compression_name_length and whole_until + length > size:
                yield from StreamReader(file, skip_magic=True, record_size_limit=size).records
            raise


class SqliteFile(BagFile):
    _MESSAGES = "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics ON topic_id = topics.id"

    def __init__(self, path: Path, scratch: Path) -> None:
        logs = [
            log
            for end in ("-wal", "-journal")
            if (log := Path(f"{path}{end}")).is_file() and log.stat().st_size
        ]
        self._uri = f"{path.resolve().as_uri()}?immutable=1"
        if logs:
            # SQLite recovers a crashed database by writing to it, so it is given a copy.
            folder = Path(mkdtemp(dir=scratch))
            for file in (path, *logs):
                shutil.copyfile(file, folder / file.name)
            self._uri = (folder / path.name).as_uri()
        super().__init__(path, scratch)

    def _query(self, query: str, *values: str) -> Iterator[tuple]:
        with closing(sqlite3.connect(self._uri, uri=True)) as database:
            # Without this, a file that is shorter than its header says is refused outright.
            database.execute("PRAGMA writable_schema = ON")
            yield from database.execute(query, values)

    def _read_index(self) -> bool:
        spans = (
            "SELECT topic_id, min(timestamp) AS first, max(timestamp) AS last FROM messages GROUP BY topic_id"
        )
        for row in list(
            self._query(f"SELECT name, type, first, last FROM ({spans}) JOIN topics ON topic_id = id")
        ):
            self._note(*row)
        return True

    def _seek(self, topics: Collection[str]) -> Iterator[Record]:
        marks = ", ".join("?" * len(topics))
        return self._query(
            f"{self._MESSAGES} WHERE name IN ({marks}) ORDER BY timestamp, messages.id", *topics
        )

    def _scan(self) -> Iterator[Record]:
        return self._query(f"{self._MESSAGES} ORDER BY messages.id")


class Ros1File(BagFile):
    ros1 = True

    def _read_index(self) -> bool:
        with rosbag1.Reader(self.path) as reader:
            for connection in reader.connections:
                if connection.msgcount:
                    self._note(connection.topic, connection.msgtype, reader.start_time, reader.end_time)
        return bool(self.topics)

    def _seek(self, topics: Collection[str]) -> Iterator[Record]:
        with rosbag1.Reader(self.path) as reader:
            for connection, time_ns, data in reader.messages(
                [c for c in reader.connections if c.topic in topics]
            ):
                yield connection.topic, connection.msgtype, time_ns, data

    def _scan(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            if file.readline(20) != b"#ROSBAG V2.0\n":
                raise ValueError("it does not begin as a ROS 1 bag")
            yield from self._records(file, {})

    def _records(self, file: io.BufferedReader, connections: dict[int, tuple[str, str]]) -> Iterator[Record]:
        while file.peek(1):
            header = Header.read(file)
            kind, body = header.get_uint8("op"), read_bytes(file, read_uint32(file))
            if kind == RecordType.CHUNK:
                chunk = decompressors[header.get_string("compression")](body)
                yield from self._records(io.BufferedReader(io.BytesIO(chunk)), connections)
            elif kind == RecordType.CONNECTION:
                details = Header.read(io.BytesIO(len(body).to_bytes(4, "little") + body))
                name = details.get_string("type").replace("/", "/msg/")
                connections[header.get_uint32("conn")] = header.get_string("topic"), name
            elif kind == RecordType.MSGDATA:
                yield *connections[header.get_uint32("conn")], header.get_time("time"), body
