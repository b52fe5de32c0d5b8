"""The text files of a folder. Spaces, commas or semicolons separate fields, and `#` starts a comment."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NamedTuple

from im2pano3d_ros.errors import InputError

_FIELD = re.compile(r"[^\s,;\"'\[\]]+")
_COMMENT = re.compile(r"(?:^\"?|\s)#.*")
_DECIMAL_COMMA = re.compile(r'(^|[;"\t])\s*-?\d+,\d+\s*([;"\t]|$)')
_NUMBER = re.compile(r"[-+]?(\d|\.\d|nan$|inf$)", re.I)


class Row(NamedTuple):
    where: str
    """The file and line, for messages."""
    text: str
    fields: list[str]

    def numbers(self, names: str, *counts: int) -> list[float]:
        """All fields as numbers: as many as there are `names`, or else one of `counts`."""
        try:
            if len(self.fields) in (counts or [len(names.split())]):
                return [float(field) for field in self.fields]
        except ValueError:
            pass
        raise self.error(names if counts else f"the numbers '{names}'")

    def stamp_ns(self) -> int:
        """The first field. A float would round an epoch time to a quarter of a microsecond."""
        try:
            if 0 <= (seconds := Decimal(self.fields[0])) < 2**31:
                return int(seconds * 10**9)
        except InvalidOperation:
            pass
        raise self.error("a time in seconds first")

    def error(self, expected: str) -> InputError:
        return InputError(
            f"{self.where}: expected {expected}, with dots for decimals, not {self.text[:80]!r}"
        )


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8; save it as that") from None


def read_rows(path: Path) -> Iterator[Row]:
    """Every line that holds data. Headings above the first such line are passed over."""
    has_begun = False
    for number, line in enumerate(read_text(path).split("\n"), 1):
        text = _COMMENT.sub("", line.strip())
        fields = _FIELD.findall(text)
        if fields and (has_begun := has_begun or not _is_heading(fields)):
            row = Row(f"{path}, line {number}", text, fields)
            if _DECIMAL_COMMA.search(text):
                raise row.error("numbers")
            yield row


def _is_heading(fields: list[str]) -> bool:
    are_numbers = [bool(_NUMBER.match(field)) for field in fields]
    return not are_numbers[0] and 2 * sum(are_numbers) <= len(fields)


def read_whole(path: Path) -> Row:
    """A small file as one row, such as a matrix."""
    rows = list(read_rows(path))
    return Row(str(path), " ".join(row.text for row in rows), [field for row in rows for field in row.fields])


def read_listing(path: Path) -> dict[int, Path]:
    """Lines of `timestamp filename`, by their stamps in nanoseconds."""
    listing = {}
    for row in read_rows(path):
        name = row.text.partition(row.fields[0])[2].strip().strip(" \t,;\"'")
        if not name or re.match(r"\d+[\s;,\"]", name):
            raise row.error("'timestamp filename'")
        listing[row.stamp_ns()] = path_beside(path, name)
    return listing


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold a JSON object")
    return content


def path_beside(path: Path, name: str) -> Path:
    """A file that another names, perhaps with Windows' backslashes."""
    return path.parent / name.replace("\\", "/")
