"""The extent of the building's grid.

Nav2 starts a costmap afresh whenever its map changes size, so the grid grows rarely and by whole tiles.
"""

import math

import numpy as np

from im2pano3d_ros.mapping.grid.cells import Corner, Layers

TILE_M = 6.4


def empty_layers(resolution: float, column: int = 0, row: int = 0, columns: int = 0, rows: int = 0) -> Layers:
    whole, recent, settled = np.zeros((3, rows, columns), np.uint8)
    return Layers(whole, recent, settled, column, row, resolution)


def covering(layers: Layers, low: Corner, high: Corner, robot: np.ndarray, max_size_m: float) -> Layers:
    """`layers`, or a copy grown to hold a box. Past the greatest size, the tiles furthest from the robot go."""
    (x0, y0), (x1, y1) = ((x / layers.resolution, y / layers.resolution) for x, y in (low, high))
    rows, columns = layers.whole.shape
    if layers.column <= x0 <= x1 < layers.column + columns and layers.row <= y0 <= y1 < layers.row + rows:
        return layers
    tile = round(TILE_M / layers.resolution)
    most = int(max_size_m / (tile * layers.resolution)) * tile
    old = [
        (layers.column, layers.column + layers.whole.shape[1]),
        (layers.row, layers.row + layers.whole.shape[0]),
    ]
    new = []
    for span, *along_axis in zip(old, low, high, robot, strict=True):
        first, last, here = (math.floor(at / layers.resolution) for at in along_axis)
        new.append(_grown(span, first, last + 1, here, tile, most))
    if new == old:
        return layers

    (left, right), (bottom, top) = new
    grown = empty_layers(layers.resolution, left, bottom, right - left, top - bottom)
    x0, x1, y0, y1 = max(left, old[0][0]), min(right, old[0][1]), max(bottom, old[1][0]), min(top, old[1][1])
    if x0 < x1 and y0 < y1:
        for source, target in zip(layers[:3], grown[:3], strict=True):
            kept = source[y0 - layers.row : y1 - layers.row, x0 - layers.column : x1 - layers.column]
            target[y0 - bottom : y1 - bottom, x0 - left : x1 - left] = kept
    return grown


def holds(outer: Layers, inner: Layers) -> bool:
    low = np.array([inner.row - outer.row, inner.column - outer.column])
    return not inner.whole.size or bool(np.all((low >= 0) & (low + inner.whole.shape <= outer.whole.shape)))


def _grown(span: tuple[int, int], first: int, end: int, here: int, tile: int, most: int) -> tuple[int, int]:
    """Along one axis, in cells."""
    low, high = span
    if low == high or not low - most < here < high + most:
        low, high = min(first, here - tile) // tile * tile, -(-max(end, here + tile) // tile) * tile
    if first < low:
        low = (first // tile - 1) * tile
    if end > high:
        high = (-(-end // tile) + 1) * tile
    while high - low > most:
        low, high = (low + tile, high) if here - low > high - here else (low, high - tile)
    return low, high
