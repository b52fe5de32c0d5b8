"""Results as Markdown tables and plots."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from im2pano3d_ros.evaluation import tables
from im2pano3d_train.evaluation.study import Table


def markdown(title: str, table: Table) -> str:
    """Columns with no value in any row are left out."""
    columns = list(
        dict.fromkeys(name for row in table.values() for name, value in row.items() if not math.isnan(value))
    )
    rows = [[name, *(_cell(row.get(column, math.nan)) for column in columns)] for name, row in table.items()]
    return f"## {title}\n\n{tables.markdown(['', *columns], rows)}\n"


def _cell(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}" if abs(value) < 10 else f"{value:.4g}"


def plot_series(
    path: Path, series: dict[str, Table], x_label: str, metrics: tuple[str, ...], bars: bool = False
) -> None:
    """One panel for each metric, with a line or a set of bars for each method."""
    figure = Figure(figsize=(max(5.0, 4.0 + 4 * bars) * len(metrics), 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
        for k, (name, table) in enumerate(series.items()):
            values, name = [row.get(metric, math.nan) for row in table.values()], _plain(name)
            if bars:
                width = 0.8 / len(series)
                axes.bar(np.arange(len(table)) - 0.4 + (k + 0.5) * width, values, width, label=name)
                axes.set_xticks(range(len(table)), list(table), rotation=45, ha="right")
            else:
                axes.plot([float(key) for key in table], values, "o-", label=name)
        axes.set(xlabel=x_label, ylabel=metric, ylim=(0, None))
        axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)


def plot_error_maps(path: Path, maps: dict[str, dict[str, np.ndarray]]) -> None:
    figure = Figure(figsize=(12, 2.4 * len(maps)), layout="constrained")
    for row, (name, images) in zip(figure.subplots(len(maps), 2, squeeze=False), maps.items(), strict=True):
        for axes, (title, image), top in zip(row, images.items(), (1.5, 1.0), strict=True):
            figure.colorbar(axes.imshow(image, cmap="magma", vmin=0, vmax=top), ax=axes)
            axes.set(title=f"{_plain(name)}: {title}", xticks=[], yticks=[])
    figure.savefig(path, dpi=100)


def _plain(text: str) -> str:
    """A run's name is text, and matplotlib would read dollars as mathematics."""
    return text.replace("$", r"\$")
