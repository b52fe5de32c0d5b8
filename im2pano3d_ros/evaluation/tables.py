"""Results as text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(markdown_lines(header, rows))


def markdown_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """A line at a time, so that each row can be shown as soon as it is measured."""
    for row in chain([header, ["---"] * len(header)], rows):
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
