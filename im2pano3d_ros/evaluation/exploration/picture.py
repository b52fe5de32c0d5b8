"""A picture of some runs from one start."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from im2pano3d_ros.evaluation.exploration.errands import Trial
from im2pano3d_ros.geometry.grid import FREE, cell_of
from im2pano3d_ros.sim.world import World


def draw(world: World, trials: Mapping[str, Trial], path: Path) -> None:
    """Each policy's path over the floor, coloured by when it was seen, and coverage against time."""
    grid, panels = world.truth.grid, len(trials) + 1
    rows, columns = grid.cells.shape
    extent = (*(grid.origin[0] + np.array([0, columns]) * grid.resolution),)
    extent += (*(grid.origin[1] + np.array([0, rows]) * grid.resolution),)
    across = min(panels, 3)
    down = -(-panels // across)
    figure = Figure(
        (5 * across + 1, down * (np.clip(4.6 * rows / columns, 2.4, 6) + 0.8)), layout="constrained"
    )
    *plans, curves = (figure.add_subplot(down, across, k + 1) for k in range(panels))
    longest_s = max(1.0, *(trial.seconds for trial in trials.values()))
    column, row = cell_of(grid, world.truth.reachable_floor).T // 2
    for axes, (policy, trial) in zip(plans, trials.items(), strict=True):
        seen = np.full(grid.cells[::2, ::2].shape, np.nan)
        seen[row, column] = np.where(np.isfinite(trial.seen_s), trial.seen_s, np.nan)
        axes.imshow(grid.cells != FREE, "Greys", vmin=0, vmax=1.5, origin="lower", extent=extent)
        image = axes.imshow(
            seen, "YlGnBu", vmin=-0.2 * longest_s, vmax=1.3 * longest_s, origin="lower", extent=extent
        )
        axes.plot(*trial.trail.T, "-o", color="crimson", linewidth=1.5, markevery=[0])
        axes.set(title=f"{policy}: {trial.ending} at {trial.seconds:.0f} s", xlabel="m")
        seen_s = np.sort(trial.seen_s[trial.seen_s <= trial.seconds])
        curves.plot(seen_s, 100 * np.arange(len(seen_s)) / len(trial.seen_s), label=policy)
    figure.colorbar(image, ax=plans[-1], label="first seen, s (white: never)").ax.set_ylim(0, longest_s)
    curves.set(xlabel="s", ylabel="reachable floor seen, %", ylim=(0, 100))
    curves.legend(loc="lower right")
    figure.suptitle(world.name, parse_math=False)
    figure.savefig(path, dpi=90)
