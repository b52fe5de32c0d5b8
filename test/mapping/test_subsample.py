import numpy as np
import pytest

from im2pano3d_ros.mapping.depth.subsample import NOTHING_M, subsample
from im2pano3d_ros.mapping.depth.view import PAD
from im2pano3d_ros.mapping.validation import read_only


def is_reading(values):
    return (values > 0.02) & (values != np.float32(65.535))


def plainly(block):
    """One block's depth, with no thought for speed."""
    readings = np.minimum(block[is_reading(block)], NOTHING_M)
    if len(readings) < 0.4 * block.size:
        return 0
    if np.ptp(readings) <= readings.min() * min(0.05 + 0.015 * readings.min(), 0.15):
        return readings.mean()
    diagonals = np.append(block.diagonal(), block[::-1].diagonal())
    ordered = np.sort(np.minimum(diagonals[is_reading(diagonals)], NOTHING_M))
    near, far = ordered[[(len(ordered) - 1) // 2, len(ordered) // 2]] if len(ordered) else (0, 0)
    return (near + far) / 2 if far < 1.05 * near else near


@pytest.mark.parametrize(("width", "stride"), [(1, 1), (7, 3), (8, 8), (9, 2), (43, 5), (77, 11), (20, 19)])
def test_every_width_and_stride_gives_the_plain_answer(width, stride):
    rng = np.random.default_rng(width)
    depth = rng.uniform(2, 2.05, (6 * stride + 1, width)).astype(np.float32)
    is_odd = rng.random(depth.shape) < np.linspace(0, 0.9, len(depth))[:, None] ** 2
    depth[is_odd] = rng.choice([0, -1, np.nan, np.inf, -np.inf, 65.535, 1, 4, 4], is_odd.sum())
    typical = subsample(read_only(depth, np.float32), stride)[0][PAD:-PAD, PAD:-PAD]
    assert typical.shape == (len(depth) // stride, width // stride)
    for (row, column), value in np.ndenumerate(typical):
        block = depth[row * stride :, column * stride :][:stride, :stride]
        assert value == pytest.approx(plainly(block), rel=1e-5)
