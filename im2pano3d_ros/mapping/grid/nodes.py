"""The robot's path as a table, with a row for each submap that there has ever been.

The table alone says where each submap lies and which grid it is part of. So a correction is a changed copy of
the table, and is taken back by returning to the old values. What was measured is never rewritten.
"""

import numpy as np

NODE = np.dtype(
    [
        ("number", "i8"),  # Rises along the path. It is negative for the places of a loaded map.
        ("version", "i8"),  # The first `Snapshot.version` that shows it.
        ("start_m", "f8"),  # The odometer at its first frame,
        ("end_m", "f8"),  # and at its last.
        (
            "position",
            "f8",
            3,
        ),  # Of the floor under the base at its first frame, in the map frame as it is now.
        ("motion", "f8", (4, 4)),  # How it has been moved since it was made.
        ("jumps", "f8", (4, 4)),  # The product of all the localiser's jumps before it was made.
        ("slack_m", "f8"),  # The sum of the drift corrections since, by which its walls may be misplaced.
        ("grid", "i4"),  # There is one for each storey, and one for each stretch on which the robot was lost.
        ("change", "u1"),  # How much depth was changing, as a `continuity.Change`.
        ("on_storey", "?"),  # Whether its height is a storey's. It is not in a lift or on stairs.
    ]
)
SET_ASIDE = -1
"""The `grid` of a submap that is in none, because its poses were wrong."""

MOVABLE = 300
"""At least this many of the newest submaps are kept apart, so that a loop closure can bend the path."""
NUMBERED = 1300
"""No more are kept apart, and this many of the newest rows have consecutive numbers. Older ones are thinned."""

_PLACE_M = 2.0
_SAME_MOTION_M = 0.1


def new_nodes(positions: np.ndarray, **columns: object) -> np.ndarray:
    """Unmoved rows at (N, 3) positions."""
    nodes = np.zeros(len(positions), NODE)
    nodes["position"], nodes["motion"], nodes["jumps"] = positions, np.eye(4), np.eye(4)
    for name, values in columns.items():
        nodes[name] = values
    return nodes


def moved(nodes: np.ndarray, rows: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """A copy in which some rows have made one (4, 4) motion, or one each."""
    nodes = nodes.copy()
    nodes["motion"][rows] = motions @ nodes["motion"][rows]
    nodes["position"][rows] = _applied(motions, nodes["position"][rows])
    return nodes


def regrouped(nodes: np.ndarray, rows: np.ndarray, grid: int) -> np.ndarray:
    """A copy in which some rows are part of another grid."""
    nodes = nodes.copy()
    nodes["grid"][rows] = grid
    return nodes


def one_for_each_place(nodes: np.ndarray) -> np.ndarray:
    """A mask of the first row that gives each grid's height at each place."""
    rows = np.flatnonzero(nodes["on_storey"])
    places = np.column_stack([nodes["grid"][rows], nodes["position"][rows] // _PLACE_M])
    return np.isin(np.arange(len(nodes)), rows[np.unique(places, axis=0, return_index=True)[1]])


def thinned(nodes: np.ndarray, needed: list[int]) -> np.ndarray:
    """Without the old rows that the row before can stand in for. Those with the `needed` numbers stay."""
    then = _applied(np.linalg.inv(nodes["motion"]), nodes["position"])
    stand_in = _applied(np.roll(nodes["motion"], 1, axis=0), then)
    kept = np.linalg.norm(stand_in - nodes["position"], axis=1) > _SAME_MOTION_M
    kept |= (nodes["grid"] != np.roll(nodes["grid"], 1)) | one_for_each_place(nodes)
    kept |= np.isin(nodes["number"], [0, *needed])
    kept[-NUMBERED:] = True
    return nodes[kept]


def _applied(motions: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", motions[..., :3, :3], points) + motions[..., :3, 3]
