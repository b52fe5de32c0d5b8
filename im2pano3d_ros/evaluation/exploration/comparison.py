"""Many runs, and the table that compares them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from im2pano3d_ros.evaluation.exploration.errands import FINISHED, Trial
from im2pano3d_ros.evaluation.exploration.policies import BASELINES
from im2pano3d_ros.evaluation.tables import markdown

Results = Mapping[str, Mapping[str, Sequence[Trial]]]
"""By world, then policy, one for each start."""


def table(results: Results, policies: Sequence[str]) -> str:
    """Markdown. A run that did not finish counts with the time at which it ended, and is marked."""
    runs = {policy: [trial for world in results.values() for trial in world[policy]] for policy in policies}
    rows = [[name, *(_mean(world[policy]) for policy in policies)] for name, world in results.items()]
    if len(results) > 1:
        rows.append(["all", *map(_mean, runs.values())])
    for rank, baseline in enumerate(BASELINES, 1):
        if baseline in runs and len(runs) > 1:
            savings = (
                "" if name in BASELINES[:rank] else _saving(each, runs[baseline])
                for name, each in runs.items()
            )
            rows.append([f"saved against {baseline}", *savings])
    rows.append(["finished", *(f"{len(each) - _unfinished(each)} of {len(each)}" for each in runs.values())])
    rows.append(["collisions", *(str(sum(trial.collisions for trial in each)) for each in runs.values())])
    if all(goals := [sum(trial.goals for trial in each) for each in runs.values()]):
        preempted = (sum(trial.preempted for trial in each) for each in runs.values())
        rows.append(
            ["goals replaced on the way", *(f"{a} of {b}" for a, b in zip(preempted, goals, strict=True))]
        )
    return markdown(["mean time, s", *policies], rows)


def _unfinished(trials: Sequence[Trial]) -> int:
    return sum(trial.ending != FINISHED for trial in trials)


def _mean(trials: Sequence[Trial]) -> str:
    mean = f"{np.mean([trial.seconds for trial in trials]):.0f}"
    return f"{mean} ({_unfinished(trials)} unfinished)" if _unfinished(trials) else mean


def _saving(trials: Sequence[Trial], baseline: Sequence[Trial]) -> str:
    """Over the starts from which both finished."""
    pairs = [(a.seconds, b.seconds) for a, b in zip(trials, baseline, strict=True) if not _unfinished([a, b])]
    return saving(*np.reshape(pairs, (-1, 2)).T)


def saving(seconds: np.ndarray, baseline_seconds: np.ndarray) -> str:
    """From the geometric mean of paired runs' ratios, with its standard error."""
    took_time = (seconds > 0) & (baseline_seconds > 0)
    logs = np.log(seconds[took_time] / baseline_seconds[took_time])
    if not len(logs):
        return ""
    ratio = math.exp(logs.mean())
    error = f" ± {100 * ratio * logs.std(ddof=1) / math.sqrt(len(logs)):.1f}" if len(logs) > 1 else ""
    return f"{round(100 * (1 - ratio))}{error}%"
