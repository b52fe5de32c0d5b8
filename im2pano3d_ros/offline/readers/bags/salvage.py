"""Reading a bag's file in the order it was written, with no index, up to any damage: as a crash leaves it."""

import bz2
import io
import shutil
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import lz4.frame
from mcap import records
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader

Record = tuple[str, str, int, bytes]
"""Topic, type, the recorder's time in nanoseconds, and the serialised message."""

_MCAP_CHUNK_HEAD = struct.Struct("<BQ28xI8x")
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_ROS1_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"none": bytes,
    b"bz2": bz2.decompress,
    b"lz4": lz4.frame.decompress,
}


def copy_with_journal(path: Path, target: Path) -> bool:
    """Copy a database that has a journal beside it, since SQLite recovers one by writing. False if it has none."""
    ends = [
        end for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).is_file() and log.stat().st_size
    ]
    for end in ["", *ends] if ends else []:
        shutil.copyfile(f"{path}{end}", f"{target}{end}")
    return bool(ends)


def _scan_sqlite(path: Path) -> Iterator[Record]:
    uri = path.resolve().as_uri() + ("?immutable=1" if path.is_symlink() else "")
    with closing(sqlite3.connect(uri, uri=True)) as database:
        # Without this, a file that is shorter than its header says is refused outright.
        database.execute("PRAGMA writable_schema = ON")
        yield from database.execute(
            "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics ON topic_id = topics.id "
            "ORDER BY messages.id"
        )


def _scan_mcap(path: Path) -> Iterator[Record]:
    schemas, channels = {}, {}
    for record in _mcap_records(path):
        if isinstance(record, records.Schema):
            schemas[record.id] = record.name
        elif isinstance(record, records.Channel) and record.message_encoding == "cdr":
            channels[record.id] = record.topic, schemas.get(record.schema_id, "")
        elif isinstance(record, records.Message) and record.channel_id in channels:
            yield *channels[record.channel_id], record.log_time, record.data


def _mcap_records(path: Path) -> Iterator[records.McapRecord]:
    size, whole_until = path.stat().st_size, 0
    with path.open("rb") as file:
        try:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=size).records:
                whole_until = file.tell()
                yield record
        except Exception:
            # The records of a chunk that was cut can still be read, unless it is compressed.
            file.seek(whole_until)
            head = file.read(_MCAP_CHUNK_HEAD.size).ljust(_MCAP_CHUNK_HEAD.size)
            opcode, length, compression_name_length = _MCAP_CHUNK_HEAD.unpack(head)
            if opcode == Opcode.CHUNK and not compression_name_length and whole_until + length > size:
                yield from StreamReader(file, skip_magic=True, record_size_limit=size).records
            raise


def _scan_ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise ValueError("it does not begin as a ROS 1 bag")
        yield from _ros1_records(file, {})


def _ros1_records(file: io.BufferedIOBase, connections: dict[bytes, tuple[str, str]]) -> Iterator[Record]:
    """A record is a header and a body, and a chunk's body is more records."""
    blocks = _blocks(file)
    for head, body in zip(blocks, blocks, strict=True):
        header = _ros1_fields(head)
        if header[b"op"] == _ROS1_CHUNK and body:
            yield from _ros1_records(
                io.BytesIO(_ROS1_DECOMPRESSORS[header[b"compression"]](body)), connections
            )
        elif header[b"op"] == _ROS1_CONNECTION:
            kind = _ros1_fields(body)[b"type"].decode().replace("/", "/msg/")
            connections[header[b"conn"]] = header[b"topic"].decode(), kind
        elif header[b"op"] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield *connections[header[b"conn"]], seconds * 10**9 + nanoseconds, body


def _ros1_fields(header: bytes) -> dict[bytes, bytes]:
    return dict(field.partition(b"=")[::2] for field in _blocks(io.BytesIO(header)))


def _blocks(file: io.BufferedIOBase) -> Iterator[bytes]:
    """Runs of bytes, each after its length."""
    while prefix := file.read(4):
        length = int.from_bytes(prefix, "little")
        if len(prefix) < 4 or len(block := file.read(length)) < length:
            raise EOFError("it ends in the middle of a record")
        yield block


SCANNERS = {"mcap": _scan_mcap, "db3": _scan_sqlite, "bag": _scan_ros1}
