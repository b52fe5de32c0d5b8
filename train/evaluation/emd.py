"""The paper's earth mover's distance between two weighted clouds."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

CLUSTERS = 50
_MOST_POINTS = 4000


def earth_movers_distance(
    a: np.ndarray, a_weights: np.ndarray, b: np.ndarray, b_weights: np.ndarray
) -> float:
    """Mean distance that mass travels from cloud `a` to cloud `b`, each reduced to 50 centres of total weight 1."""
    (a, supply), (b, demand) = k_center(a, a_weights), k_center(b, b_weights)
    leaving = sparse.kron(sparse.eye(len(a)), np.ones((1, len(b))))
    arriving = sparse.kron(np.ones((1, len(a))), sparse.eye(len(b)))
    # The last equation follows from the others, and with rounding it can contradict them.
    equations, totals = sparse.vstack([leaving, arriving]).tocsr()[:-1], np.concatenate([supply, demand])[:-1]
    return float(linprog(cdist(a, b).ravel(), A_eq=equations, b_eq=totals, options={"presolve": False}).fun)


def k_center(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Farthest-first centres, and the share of the weight that is nearest to each."""
    step = -(-len(points) // _MOST_POINTS)
    points, weights = points[::step].astype(float), weights[::step].astype(float)
    centres, gaps, owner = [0], cdist(points[:1], points)[0], np.zeros(len(points), int)
    while len(centres) < CLUSTERS and gaps.max() > 0:
        centres.append(int(gaps.argmax()))
        to_newest = cdist(points[centres[-1:]], points)[0]
        owner[to_newest < gaps] = len(centres) - 1
        gaps = np.minimum(gaps, to_newest)
    return points[centres], np.bincount(owner, weights) / weights.sum()
