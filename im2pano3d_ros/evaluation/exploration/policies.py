"""The ways of choosing a view that are compared."""

import dataclasses
from collections.abc import Callable

import numpy as np

from im2pano3d_ros.evaluation.exploration.frontier import NearestFrontier
from im2pano3d_ros.extrapolator import Extrapolator
from im2pano3d_ros.geometry.grid import FREE
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.planning.planner import Planner
from im2pano3d_ros.planning.results import NextView
from im2pano3d_ros.planning.views.chooser import ViewChooser
from im2pano3d_ros.planning.views.expectation import GainPrior
from im2pano3d_ros.sim.world import World

Policy = Callable[[Snapshot], NextView | None]


def _frontier(extrapolator: Extrapolator, _: World) -> Policy:
    return NearestFrontier(extrapolator.config).choose


def _no_prediction(extrapolator: Extrapolator, _: World) -> Policy:
    chooser = ViewChooser()
    return lambda snapshot: chooser.choose(snapshot, extrapolator.config)[0]


def _constant_error(extrapolator: Extrapolator, _: World) -> Policy:
    planner = Planner(extrapolator.config)

    def choose(snapshot: Snapshot) -> NextView | None:
        room = extrapolator.predict(snapshot)
        error, label_error = (
            np.full_like(e, e[~room.observed].mean()) for e in (room.error, room.label_error)
        )
        return planner.plan(
            snapshot, dataclasses.replace(room, error=error, label_error=label_error)
        ).next_view

    return choose


def _ours(extrapolator: Extrapolator, _: World) -> Policy:
    return lambda snapshot: extrapolator.predict(snapshot).next_view


def _completed(extrapolator: Extrapolator, _: World) -> Policy:
    def choose(snapshot: Snapshot) -> NextView | None:
        # As in the node, the plan gets a volume that is a little older than its panorama.
        view = extrapolator.predict(snapshot).next_view
        extrapolator.complete(snapshot)
        return view

    return choose


def _true_map(extrapolator: Extrapolator, world: World) -> Policy:
    chooser = ViewChooser()
    truth = world.truth.grid
    density = np.float32(1e3) * (truth.cells != FREE)
    prior = GainPrior(np.dstack([density, np.ones_like(density)]), truth.origin, truth.resolution)
    return lambda snapshot: chooser.choose(snapshot, extrapolator.config, prior)[0]


POLICIES = {
    "frontier": _frontier,
    "no-prediction": _no_prediction,
    "constant-error": _constant_error,
    "ours": _ours,
    "ours-completed": _completed,
    "true-map": _true_map,
}
