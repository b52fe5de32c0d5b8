"""A stopwatch, and the tables that its readings go into."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from im2pano3d_ros.evaluation.tables import markdown_lines


class Stopwatch:
    """Times calls, by the clock and in CPU time over all of the process's threads."""

    def __init__(self) -> None:
        self.wall_ms: list[float] = []
        self.cpu_ms: list[float] = []

    def time(self, work: Callable[..., object], *arguments: Any) -> None:
        wall, cpu = time.perf_counter(), time.process_time()
        work(*arguments)
        self.wall_ms.append(1e3 * (time.perf_counter() - wall))
        self.cpu_ms.append(1e3 * (time.process_time() - cpu))


def median_ms(work: Callable[[], object], times: int) -> float:
    """After one call that does not count."""
    work()
    watch = Stopwatch()
    for _ in range(times):
        watch.time(work)
    return float(np.median(watch.wall_ms))


def figure(value: float) -> str:
    """NaN stands for something that could not be timed."""
    return "-" if np.isnan(value) else f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> Iterator[str]:
    return markdown_lines(
        header, ([each if isinstance(each, str) else figure(each) for each in row] for row in rows)
    )
