import numpy as np
import pytest

from im2pano3d_ros.classes import Label
from im2pano3d_ros.networks.completion.base import EMPTY
from im2pano3d_ros.networks.completion.lattice import VOXEL_M, Lattice
from im2pano3d_ros.sim.scene import SceneBuilder
from im2pano3d_ros.sim.shapes import SHAPES
from im2pano3d_ros.sim.voxelise import voxelise


@pytest.mark.parametrize("seed", range(10))
def test_every_point_of_a_solid_is_in_a_filled_voxel_and_its_outside_is_empty(seed):
    rng, builder = np.random.default_rng(seed), SceneBuilder()
    size = rng.uniform(0.9, 1.4, 3)
    builder.solid(
        list(SHAPES)[seed % len(SHAPES)],
        (0, 0, 0.6),
        size,
        Label.SOFA,
        yaw=rng.normal(),
        tilt=rng.normal(0, 0.2),
    )
    scene, lattice = builder.build(), Lattice.around(rng.normal(0, 0.1, 2), 0.0, rng.normal(), 40)
    surface, solid = voxelise(scene, lattice)

    def voxels(points):
        return tuple(
            np.rint(points @ lattice.index_from_world[:3, :3].T + lattice.index_from_world[:3, 3])
            .astype(int)
            .T
        )

    on = np.einsum("nk,tkc->tnc", rng.dirichlet([1, 1, 1], 50), scene.triangles).reshape(-1, 3)
    middle = scene.triangles.mean((0, 1))
    assert (surface[voxels(on)] == Label.SOFA).all() and surface[voxels(middle[None])] == EMPTY
    assert (solid[voxels(middle + (on - middle) * rng.random((len(on), 1)))] == Label.SOFA).all()
    assert (solid != EMPTY).sum() * VOXEL_M**3 < np.prod(size + 3 * VOXEL_M)
