"""From a snapshot to a completed volume: turn to the walls, run the network, and lay the measurements over it."""

import numpy as np

from im2pano3d_ros.classes import UNLABELLED
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.snapshot import Snapshot
from im2pano3d_ros.networks.completion.base import CompletionNetwork, Evidence
from im2pano3d_ros.networks.completion.lattice import VOXEL_M, Lattice
from im2pano3d_ros.networks.completion.measured import SEEN_FREE, SURFACE, measure
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.networks.panorama.result import GIVEN_LABEL_WEIGHT, Panorama
from im2pano3d_ros.networks.panorama.turning import facing_yaw
from im2pano3d_ros.networks.runtime.checkpoint import load_for
from im2pano3d_ros.networks.runtime.runner import Estimator, Runner
from im2pano3d_ros.settings.network import NetworkSettings

_MOST_SURE = 0.99
"""Only a measurement is certain."""


class Completer:
    def __init__(self, settings: NetworkSettings) -> None:
        self.network = load_for(CompletionNetwork, settings.completion_weights)
        self._run = Runner("completion network", Estimator(self.network), settings)

    def __call__(self, snapshot: Snapshot, panorama: Panorama) -> Volume:
        network, canvas = self.network, snapshot.canvas
        if network.oracle != "none":
            raise InputError(
                "these completion weights must be given the true sketch, so they can only be evaluated"
            )
        lattice = Lattice.around(canvas.center, canvas.floor_z)
        turned = lattice.turned(facing_yaw(canvas))
        expected = panorama if network.reads_panorama else None
        evidence = Evidence.gather(turned, snapshot.space, canvas, expected, network.reads_color)
        wanted = np.ravel_multi_index(turned.nearest_columns(lattice), turned.shape[:2])
        occupied, labels, confidence, *_ = self.estimate(network.encode(evidence) | {"wanted": wanted})

        state, given = measure(lattice, snapshot.space, canvas)
        observed, named = state >= SEEN_FREE, given != UNLABELLED
        agreeing = np.where(labels == given, confidence, 0)
        return Volume(
            occupied=np.where(observed, state == SURFACE, np.minimum(occupied, _MOST_SURE)),
            labels=np.where(named, given, labels),
            confidence=np.where(named, GIVEN_LABEL_WEIGHT + (1 - GIVEN_LABEL_WEIGHT) * agreeing, confidence),
            observed=observed,
            origin=lattice.origin,
            resolution=VOXEL_M,
            floor_z=canvas.floor_z,
            stamp=snapshot.stamp,
            version=snapshot.version,
        )

    def estimate(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        """The fields of a `VolumeEstimate`, for one encoded lattice."""
        return [each[0] for each in self._run(**{name: each[None] for name, each in inputs.items()})]
