"""Many runs, and the table that compares them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from im2pano3d_ros.sim.exploration.trial import Trial

Results = Mapping[str, Mapping[str, Sequence[Trial]]]
"""By world, then policy, one for each start."""


def table(results: Results, policies: Sequence[str]) -> str:
    """Markdown. A run that did not finish counts with the time at which it ended, and is marked."""
    runs = {policy: [trial for world in results.values() for trial in world[policy]] for policy in policies}
    rows = [["mean time, s", *policies], ["---"] * (len(policies) + 1)]
    rows += [[name, *(_mean(world[policy]) for policy in policies)] for name, world in results.items()]
    if len(results) > 1:
        rows.append(["all", *map(_mean, runs.values())])
    for baseline in "frontier", "no-prediction":
        if baseline in runs and len(runs) > 1:
            savings = (
                "" if each is runs[baseline] else _saving(each, runs[baseline]) for each in runs.values()
            )
            rows.append([f"saved against {baseline}", *savings])
    rows.append(["finished", *(f"{len(each) - _unfinished(each)} of {len(each)}" for each in runs.values())])
    rows.append(["collisions", *(str(sum(trial.collisions for trial in each)) for each in runs.values())])
    return markdown(rows)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _unfinished(trials: Sequence[Trial]) -> int:
    return sum(trial.ending != "covered" for trial in trials)


def _mean(trials: Sequence[Trial]) -> str:
    mean = f"{np.mean([trial.seconds for trial in trials]):.0f}"
    return f"{mean} ({_unfinished(trials)} unfinished)" if _unfinished(trials) else mean


def _saving(trials: Sequence[Trial], baseline: Sequence[Trial]) -> str:
    """The geometric mean over the starts from which both finished, and its standard error."""
    pairs = [(a.seconds, b.seconds) for a, b in zip(trials, baseline, strict=True) if not _unfinished([a, b])]
    logs = [math.log(a / b) for a, b in pairs if a and b]
    if not logs:
        return ""
    ratio = math.exp(np.mean(logs))
    error = f" ± {100 * ratio * np.std(logs, ddof=1) / math.sqrt(len(logs)):.0f}" if len(logs) > 1 else ""
    return f"{100 * (1 - ratio):.0f}{error}%"
