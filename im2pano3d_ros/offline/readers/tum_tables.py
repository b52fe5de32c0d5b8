"""The text files of a TUM-style folder."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.poses import PoseVector


def read_listing(path: Path) -> list[tuple[int, Path]]:
    """Lines of `timestamp filename`, in order of time."""
    listing = []
    for where, line in _lines(path):
        stamp, *rest = re.split(r"[\s,;]+", line, maxsplit=1)
        name = "".join(rest).strip(" \t,;\"'").replace("\\", "/")
        if not name or re.match(r"\d+[\s;]", name):
            raise InputError(
                f"{where}: expected 'timestamp filename', with a dot for decimals, not {line[:80]!r}"
            )
        listing.append((_nanoseconds(stamp, where), path.parent / name))
    return sorted(listing)


def read_trajectory(path: Path) -> list[tuple[int, PoseVector]]:
    """Lines of `timestamp tx ty tz qx qy qz qw`, in order of time."""
    trajectory = []
    for where, line in _lines(path):
        pose = read_numbers(line, "timestamp tx ty tz qx qy qz qw", where)[1:]
        trajectory.append((_nanoseconds(_fields(line)[0], where), pose))
    return sorted(trajectory)


def read_calibration(path: Path) -> tuple[float, ...]:
    return read_numbers(" ".join(line for _, line in _lines(path)), "fx fy cx cy", str(path))


def read_numbers(text: str, names: str, where: str) -> tuple[float, ...]:
    try:
        numbers = tuple(float(field) for field in _fields(text))
    except ValueError:
        numbers = ()
    if len(numbers) != len(names.split()):
        raise InputError(
            f"{where}: expected the numbers '{names}', with dots for decimals, not {text[:80]!r}"
        )
    return numbers


def _fields(line: str) -> list[str]:
    return re.findall(r"[^\s,;\"']+", line)


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                text = re.split(r"(?:^|\s)#", line.strip().lstrip('"'), maxsplit=1)[0]
                if _fields(text):
                    yield f"{path}, line {number}", text
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8; save it as that") from None


def _nanoseconds(text: str, where: str) -> int:
    # A float would round an epoch time to a quarter of a microsecond, differently in each file.
    try:
        seconds = Decimal(text.strip("\"'"))
        if math.isfinite(seconds) and 0 <= seconds < 2**31:
            return int(seconds * 10**9)
    except (InvalidOperation, ValueError):
        pass
    raise InputError(f"{where}: {text[:40]!r} is not a time in seconds; start a heading or comment with #")
