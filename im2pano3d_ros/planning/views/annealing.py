"""The order of views that sees the most for its time: a prize-collecting tour, found by simulated annealing.

A view is the number `place * yaws + yaw`, and a tour is a list of views that begins at the robot's own pose.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from im2pano3d_ros.compiled import jit

_LONGEST = 28
_PRICE_SHARE = 0.5
"""A second is never priced above this share of the best rate on offer, so that the last of a building is seen."""
_START_TEMPERATURE_S = 1.0
_FIRST, _RECORD = cast(int, np.int64(1)), np.True_
"""numba would compile a function again for each plain literal that it is called with."""


class TourProblem(NamedTuple):
    sights: np.ndarray
    """(views, words) uint64, with a bit for each target in view."""
    corner: np.ndarray
    """(places, places) the place to head straight for, on the way from one to another."""
    heading: np.ndarray
    """(places, places) the yaw that points from one to another."""
    drive_s: np.ndarray
    """(places, places) seconds of driving."""
    nearby: np.ndarray
    """(places, n) the nearest places to each."""
    may_be_first: np.ndarray
    """(places, yaws) bool: the robot can be sent there now."""
    start: int
    """The robot's pose, as a view."""
    held: int
    """The view that the robot is on its way to, or -1."""
    hysteresis_s: float
    """Taken off the time of a tour that begins with that view."""
    turn_s: float
    """For one step of yaw."""
    sweep_steps: int
    """Views this many steps of yaw apart cover all that lies between."""
    stop_s: float
    """What any view costs."""
    discount_s: float
    """A target's worth falls by a factor of e in this time."""


@jit()
def best_tour(problem: TourProblem, last: np.ndarray, price: float, draws: np.ndarray) -> np.ndarray:
    """The views after the robot's own. `price` is the targets that a second is worth.

    One search starts from `last`, an earlier answer, and one afresh. They share `draws`, which are
    (moves, 4) random numbers from 0 to 1.
    """
    seen, totals = np.zeros((_LONGEST + 3, problem.sights.shape[1]), np.uint64), np.zeros((_LONGEST + 3, 2))
    totals[0, 0] = problem.hysteresis_s
    fresh = _extended(problem, [problem.start], seen, totals)
    best_rate = max([totals[k, 1] / (totals[k, 0] + 1) for k in range(1, len(fresh))])
    price = max(min(price, _PRICE_SHARE * best_rate), 1e-3)
    earlier = _extended(problem, [problem.start] + [view for view in last[: _LONGEST - 2]], seen, totals)  # noqa: C416
    split = len(draws) * 2 // 3
    best, best_value = fresh, -np.inf
    for tour, moves in (earlier, draws[:split]), (fresh, draws[split:]):
        tour, value = _annealed(problem, tour, price, moves, seen, totals)
        if value > best_value:
            best, best_value = tour, value
    return np.array(best[1:])


@jit()
def _annealed(
    problem: TourProblem,
    tour: list[int],
    price: float,
    draws: np.ndarray,
    seen: np.ndarray,
    totals: np.ndarray,
) -> tuple[list[int], float]:
    _follow(problem, tour, _FIRST, seen, totals, _RECORD)
    end = 1
    for k in range(2, len(tour)):
        if totals[k, 1] - price * totals[k, 0] > totals[end, 1] - price * totals[end, 0]:
            end = k
    best = tour = tour[: end + 1]
    best_value = value = totals[end, 1] - price * totals[end, 0]
    temperature = _START_TEMPERATURE_S * (price + totals[end, 1] / problem.discount_s)
    for k in range(len(draws)):
        other = _moved(problem, tour, seen[len(tour) - 1], draws[k, 0], draws[k, 1], draws[k, 2])
        if not 1 < len(other) <= _LONGEST:
            continue
        _make_startable(problem, other)
        same = _FIRST
        while same < min(len(tour), len(other)) and tour[same] == other[same]:
            same += 1
        seconds, worth = _follow(problem, other, same, seen, totals, not _RECORD)
        if worth - price * seconds - value > temperature * (1 - k / len(draws)) ** 2 * math.log(draws[k, 3]):
            _follow(problem, other, same, seen, totals, _RECORD)
            tour, value = other, worth - price * seconds
            if value > best_value:
                best, best_value = tour, value
    return best, best_value


@jit()
def _moved(
    problem: TourProblem, tour: list[int], seen: np.ndarray, kind: float, u: float, v: float
) -> list[int]:
    """A tour that differs by one random move; or the robot's pose alone, if the move is of no use."""
    (places, yaws), other = problem.may_be_first.shape, tour.copy()
    # The first views matter most, since the rest will be planned again.
    at = 1 + int((len(tour) - 1) * (u * u if kind < 0.5 else u))
    place, yaw, w = tour[at] // yaws, tour[at] % yaws, v * 1000 % 1
    if kind < 0.15:
        other[at] = place * yaws + (yaw + (1 + int(4 * v)) * (1 if w < 0.5 else -1)) % yaws
    elif kind < 0.45:
        near = problem.nearby[place, int(v * v * problem.nearby.shape[1])]
        other[at] = near * yaws + (yaw + int(7 * w) - 3) % yaws
    elif kind < 0.58:
        other.pop(at)
    elif kind < 0.76:
        place = problem.nearby[place, int(v * problem.nearby.shape[1])] if w < 0.4 else int(v * places)
        view, gain = _best_view(problem, place, seen)
        other.insert(_cheapest_gap(problem, tour, place) if w > 0.1 else at, view)
        return other if gain else tour[:1]
    else:
        end = 1 + int((len(tour) - 1) * v)
        low, high = min(at, end), max(at, end) + 1
        part, turn = tour[low:high], 1 + int((high - low - 1) * w)
        for k in range(high - low):
            other[low + k] = part[-1 - k] if kind < 0.86 else part[(k + turn) % len(part)]
    return other


@jit()
def _follow(
    problem: TourProblem, tour: list[int], first: int, seen: np.ndarray, totals: np.ndarray, record: bool
) -> tuple[float, float]:
    """The tour's seconds, and the discounted count of the targets that it sees, on the way as well.

    `seen` and `totals` hold the same after each view before number `first`. With `record` they get the rest.
    """
    sights, yaws, now = problem.sights, problem.may_be_first.shape[1], seen[first - 1].copy()
    seconds, worth, count = totals[first - 1, 0], totals[first - 1, 1], _count(now)
    for k in range(first, len(tour)):
        place, yaw, goal = tour[k - 1] // yaws, tour[k - 1] % yaws, tour[k] // yaws
        seconds += problem.stop_s - (problem.hysteresis_s if k == 1 and tour[k] == problem.held else 0)
        while True:
            began, is_there = seconds, problem.drive_s[place, goal] == 0
            corner = goal if is_there else problem.corner[place, goal]
            facing = tour[k] % yaws if is_there else problem.heading[place, corner]
            turn = (facing - yaw + yaws + yaws // 2) % yaws - yaws // 2
            for step in range(abs(turn), 0, -problem.sweep_steps):
                view = place * yaws + (yaw + yaws + (step if turn > 0 else -step)) % yaws
                for word in range(len(now)):
                    now[word] |= sights[view, word]
            seconds += abs(turn) * problem.turn_s + problem.drive_s[place, corner]
            place, yaw = corner, facing
            for word in range(len(now)):
                now[word] |= sights[place * yaws + yaw, word]
            before, count = count, _count(now)
            if count > before:
                worth += (count - before) * math.exp(-(began + seconds) / 2 / problem.discount_s)
            if is_there:
                break
        if record:
            totals[k, 0], totals[k, 1] = seconds, worth
            for word in range(len(now)):
                seen[k, word] = now[word]
    return seconds, worth


@jit()
def _extended(problem: TourProblem, tour: list[int], seen: np.ndarray, totals: np.ndarray) -> list[int]:
    """Append the view that adds the most for its time, again and again."""
    places, yaws = problem.may_be_first.shape
    done = _FIRST
    while True:
        if len(tour) > 1:
            _make_startable(problem, tour)
        _follow(problem, tour, done, seen, totals, _RECORD)
        done, best, best_rate = len(tour), tour[-1], 0.0
        for place in range(places):
            view, gain = _best_view(problem, place, seen[done - 1])
            rate = gain / (
                problem.drive_s[tour[-1] // yaws, place] + problem.stop_s + yaws / 3 * problem.turn_s
            )
            if rate > best_rate:
                best, best_rate = view, rate
        if done >= _LONGEST or (done > 1 and not best_rate):
            return tour
        tour.append(best)


@jit()
def _make_startable(problem: TourProblem, tour: list[int]) -> None:
    """If the robot cannot be sent to the first view, put one before it: the last on the way that it can."""
    (places, yaws), drive_s = problem.may_be_first.shape, problem.drive_s
    goal, facing = tour[1] // yaws, tour[1] % yaws
    if problem.may_be_first[goal, facing]:
        return
    here, best, least = problem.start // yaws, 0, np.inf
    for place in range(places):
        seconds = 0.9 * drive_s[here, place] + drive_s[goal, place]
        onward = problem.heading[place, problem.corner[place, goal]] if drive_s[goal, place] else facing
        for yaw in range(yaws if seconds < least else 0):
            turn_s = abs((yaw - onward + yaws + yaws // 2) % yaws - yaws // 2) * problem.turn_s
            if problem.may_be_first[place, yaw] and seconds + turn_s < least:
                best, least = place * yaws + yaw, seconds + turn_s
    tour.insert(1, best)


@jit()
def _cheapest_gap(problem: TourProblem, tour: list[int], place: int) -> int:
    yaws, drive_s = problem.may_be_first.shape[1], problem.drive_s
    best, least = len(tour), drive_s[tour[-1] // yaws, place]
    for k in range(1, len(tour)):
        before, after = tour[k - 1] // yaws, tour[k] // yaws
        detour = drive_s[before, place] + drive_s[place, after] - drive_s[before, after]
        if detour < least:
            best, least = k, detour
    return best


@jit(inline="always")
def _best_view(problem: TourProblem, place: int, seen: np.ndarray) -> tuple[int, int]:
    """The view from a place that adds the most targets, among every other yaw, and how many."""
    yaws, best, most = problem.may_be_first.shape[1], 0, -1
    for view in range(place * yaws, (place + 1) * yaws, 2):
        gain = 0
        for word in range(len(seen)):
            gain += _bit_count(problem.sights[view, word] & ~seen[word])
        if gain > most:
            best, most = view, gain
    return best, most


@jit(inline="always")
def _count(words: np.ndarray) -> int:
    count = 0
    for word in range(len(words)):
        count += _bit_count(words[word])
    return count


@jit()
def _bit_count(word: np.uint64) -> int:
    """The compiler turns this loop into one instruction."""
    count = 0
    while word:
        word, count = word & (word - np.uint64(1)), count + 1
    return count
