"""The builder that a house's pieces are given: solids, and meshes where there is a library of them."""

from random import Random

from im2pano3d_ros.sim.house import colors
from im2pano3d_ros.sim.house.library import FurnitureMesh, Library
from im2pano3d_ros.sim.scene import SceneBuilder
from im2pano3d_ros.sim.shapes import SHAPES

_MESH_SHARE = 0.7
"""A library has only a dozen beds or sofas, so solids of random sizes keep a share for their variety."""


class HouseBuilder(SceneBuilder):
    def __init__(self, library: Library | None = None, mess: float = 0.0) -> None:
        """`mess` is 0 for a tidy building, and about 1 for one that is lived in."""
        super().__init__(SHAPES | library.shapes if library else SHAPES)
        self.library, self.mess = library, mess

    def untidy(self, rng: Random, chance: float) -> bool:
        """True with `chance` at a mess of 1. A tidy building draws no random number."""
        return bool(self.mess) and rng.random() < chance * self.mess

    def choose(self, rng: Random, kind: str, *size_m: float) -> FurnitureMesh | None:
        """A mesh of about that size, or None if the thing is to be made of solids."""
        return self.library.choose(rng, kind, size_m) if self.library and rng.random() < _MESH_SHARE else None

    def fit(self, rng: Random, kind: str, width: float, depth: float, height: float = 0.0) -> float:
        """Stand a mesh on the origin, stretched to that size. Returns its height, or 0 if none was built."""
        size = (width, depth, height) if height else (width, depth)
        if (mesh := self.choose(rng, kind, *size)) is None:
            return 0.0
        height = height or mesh.size_m[2] * rng.uniform(0.9, 1.1)
        mirror = rng.choice([-1, 1])
        self.solid(mesh.name, (0, 0, 0), (mirror * width, depth, height), mesh.label, colors.cloth(rng))
        return height
