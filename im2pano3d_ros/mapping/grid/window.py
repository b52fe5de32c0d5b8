"""The part of the grid round the robot, as plain arrays that frames are written into.

Its frame has its origin at its low corner, so that float32 is exact enough wherever the building is.
"""

from collections.abc import Iterator

import numpy as np

from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.mapping.grid.cells import OBSTACLES, Layers
from im2pano3d_ros.mapping.grid.obstacles import Obstacles
from im2pano3d_ros.mapping.grid.submaps import Gathered, Submap
from im2pano3d_ros.mapping.grid.tiles import Box


class ActiveWindow:
    def __init__(
        self, box: Box, bits: np.ndarray, standing: Gathered, obstacles: Obstacles, resolution: float
    ) -> None:
        self.box, self.obstacles, self._standing = box, obstacles, standing
        self.layers = Layers(bits, np.zeros_like(bits), resolution)
        self._corner = np.array(box[:2]) * resolution
        self.window_from_map = level_pose(np.append(-self._corner, 0), 0)
        obstacles.replace(standing.points, self.layers)

    def cut_submap(self, node: int, written: Box) -> Submap:
        """What frames have added within a box since the last cut. What they removed is noted with its owners."""
        points, owners, ends, indices = self._standing
        doubts = points["doubt"].copy()
        is_gone = self.obstacles.are_gone(points, node, self.layers)
        gone, doubted = np.flatnonzero(is_gone), np.flatnonzero((points["doubt"] != doubts) & ~is_gone)
        for owner, part in self._by_owner(gone):
            removals, at = owner.removals, indices[part]
            removals["x"][at] = points["x"][part].astype(float) + self._corner[0]
            removals["y"][at] = points["y"][part].astype(float) + self._corner[1]
            removals["by"][at] = node
        for owner, part in self._by_owner(doubted):
            owner.points["doubt"][indices[part]] = points["doubt"][part]

        fresh = self.obstacles.points()
        fresh = fresh.compress(fresh["submap"] == node)
        submap = self._cropped(node, written, fresh.copy())
        ends = ends - np.searchsorted(gone, ends)
        self._standing = Gathered(
            np.concatenate([points.compress(~is_gone), fresh]),
            [*owners, submap],
            np.append(ends, len(points) - len(gone) + len(fresh)),
            np.append(indices[~is_gone], np.arange(len(fresh))),
        )
        return submap

    def _by_owner(self, chosen: np.ndarray) -> Iterator[tuple[Submap, np.ndarray]]:
        """Split some rising places in the standing points by the submaps that they are from."""
        cuts = np.append(0, np.searchsorted(chosen, self._standing.ends))
        for each in np.flatnonzero(np.diff(cuts)):
            yield self._standing.owners[each], chosen[cuts[each] : cuts[each + 1]]

    def _cropped(self, node: int, written: Box, points: np.ndarray) -> Submap:
        part, resolution = written.slices(self.box), self.layers.resolution
        used = self.layers.recent[part] | (self.layers.whole[part] & OBSTACLES)
        rows, columns = np.flatnonzero(used.any(axis=1)), np.flatnonzero(used.any(axis=0))
        if len(rows):
            left, bottom = written[:2]
            written = Box(left + columns[0], bottom + rows[0], left + columns[-1] + 1, bottom + rows[-1] + 1)
        bits = self.layers.recent[written.slices(self.box)].copy()
        self.layers.recent[:] = 0
        points["x"] -= (written.left - self.box.left) * resolution
        points["y"] -= (written.bottom - self.box.bottom) * resolution
        return Submap.at(node, np.array(written[:2]) * resolution, bits, points)
