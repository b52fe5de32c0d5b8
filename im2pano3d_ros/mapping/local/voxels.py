"""A sparse set of voxels, each with one record: a hash table of 4 x 4 x 4 blocks."""

from typing import NamedTuple

import numpy as np

from im2pano3d_ros.compiled import index, inline

RECORDS, BLOCKS = 0, 1
_BIAS = 2**20
_CACHE_LINE = 64


class Voxels(NamedTuple):
    """Pages that are never written take no memory. Nothing is removed but by `clear`."""

    records: np.ndarray
    used: np.ndarray
    """How many RECORDS and BLOCKS there are."""
    table: np.ndarray
    """(T, 2) each block's key and number; a key of 0 is a free place."""
    slots: np.ndarray
    """(B, 64) for each voxel of a block, its record's number plus 1."""
    members: np.ndarray
    """(B, 65) how many records a block has, then their numbers."""
    landmarks: np.ndarray
    """(B, 3) a point in each block."""


def allocate(record: np.dtype, capacity: int) -> Voxels:
    """`capacity` is a power of two."""
    blocks = capacity // 4
    return Voxels(
        _aligned_zeros(capacity, record),
        np.zeros(2, np.int64),
        # Written now: keys fall all over it, so the first frames would wait for every page.
        np.full((2 * blocks, 2), 0, np.int64),
        np.zeros((blocks, 64), np.int32),
        np.zeros((blocks, 65), np.int32),
        np.zeros((blocks, 3), np.float32),
    )


def _aligned_zeros(count: int, record: np.dtype) -> np.ndarray:
    """So that a record of a cache line's size lies in one."""
    raw = np.zeros(count * record.itemsize + _CACHE_LINE, np.uint8)
    return np.frombuffer(raw, record, count, -raw.ctypes.data % _CACHE_LINE)


def fullness(voxels: Voxels) -> float:
    records, blocks = voxels.used.tolist()
    return max(records / len(voxels.records), blocks / len(voxels.slots))


def copy_records(voxels: Voxels) -> np.ndarray:
    # As bytes, since NumPy copies records field by field.
    return voxels.records[: voxels.used[RECORDS]].view(np.uint8).copy().view(voxels.records.dtype)


def clear(voxels: Voxels) -> None:
    voxels.table[:] = 0
    voxels.slots[: voxels.used[BLOCKS]] = 0
    voxels.used[:] = 0


@inline
def block_key(i: int, j: int, k: int) -> int:
    return (((i >> 2) + _BIAS) << 42) | (((j >> 2) + _BIAS) << 21) | ((k >> 2) + _BIAS)


@inline
def _place_of(table: np.ndarray, key: int) -> int:
    """Where a key is in the table, or else where it belongs."""
    mask = np.uint64(len(table) - 1)
    place = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(42)) & mask
    while table[place, 0] != key and table[place, 0] != 0:
        place = (place + np.uint64(1)) & mask
    return index(place)


@inline
def _slot(i: int, j: int, k: int) -> int:
    return index((i & 3) * 16 + (j & 3) * 4 + (k & 3))


@inline
def find_record(voxels: Voxels, i: int, j: int, k: int) -> int:
    """The number of a voxel's record, or -1 if it has none."""
    place = _place_of(voxels.table, block_key(i, j, k))
    return voxels.slots[voxels.table[place, 1], _slot(i, j, k)] - 1 if voxels.table[place, 0] else -1


@inline
def claim_block(voxels: Voxels, key: int, x: float, y: float, z: float) -> int:
    """The number of a block, made if need be round the point (x, y, z); -1 if there is no room."""
    table, place = voxels.table, _place_of(voxels.table, key)
    if table[place, 0] == 0:
        block = voxels.used[BLOCKS]
        if block == len(voxels.slots):
            return -1
        table[place, 0], table[place, 1] = key, block
        voxels.landmarks[block, 0], voxels.landmarks[block, 1], voxels.landmarks[block, 2] = x, y, z
        voxels.members[block, 0] = 0
        voxels.used[BLOCKS] += 1
    return table[place, 1]


@inline
def claim_record(voxels: Voxels, block: int, i: int, j: int, k: int) -> int:
    """The number of a voxel's record, made if need be with a weight of 0; -1 if there is no room."""
    if block < 0:
        return -1
    at, slot = index(block), _slot(i, j, k)
    number = voxels.slots[at, slot] - 1
    if number < 0 and voxels.used[RECORDS] < len(voxels.records):
        number = voxels.used[RECORDS]
        voxels.used[RECORDS] += 1
        voxels.slots[at, slot] = number + 1
        voxels.members[at, 0] += 1
        voxels.members[at, voxels.members[at, 0]] = number
        voxels.records[number].weight = 0
    return number
