import numpy as np
import pytest
import torch
from canvases import box_canvas, left_half

from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.geometry.normals import normals_from_range
from im2pano3d_ros.networks.base import pn_layer, ray_tensor
from im2pano3d_ros.networks.layers import wrap
from im2pano3d_ros.networks.panorama.continuation import continue_planes
from im2pano3d_ros.networks.panorama.mixture import PlaneMixture
from im2pano3d_ros.networks.panorama.plane_fitting import fit_planes
from im2pano3d_ros.networks.panorama.turning import facing_yaw, turned


def test_each_ray_projects_to_its_own_pixel():
    rays = skybox.rays(32)
    found = np.array([[skybox.project(*map(float, ray), 32) for ray in row] for row in rays])
    assert np.allclose(found, np.moveaxis(np.indices((32, 80)), 0, 2) + 0.5, atol=1e-3)


def test_the_pn_layer_gives_back_the_range():
    canvas = box_canvas()
    normals, distance = (
        torch.from_numpy(canvas.normals).permute(2, 0, 1),
        torch.from_numpy(canvas.plane_distance),
    )
    assert np.allclose(pn_layer(normals, distance, ray_tensor(64)), canvas.range_m, rtol=1e-4)


@pytest.mark.parametrize("yaw", [0.0, 0.3, 0.8, 2.5, -1.2])
def test_turning_finds_the_walls_and_keeps_the_surface(yaw):
    canvas = box_canvas(256, yaw)
    found = facing_yaw(left_half(canvas))
    assert abs(np.sin(2 * (found + yaw))) < 0.005
    small, exact = turned(canvas, found, 64), box_canvas(64, yaw + found)
    assert np.isclose(small.range_m, exact.range_m, rtol=0.002)[small.observed].mean() > 0.98
    assert np.isclose(small.normals, exact.normals, atol=0.01)[small.observed].mean() > 0.98


def test_normals_from_range_are_the_surfaces():
    canvas = box_canvas()
    assert ((normals_from_range(canvas.range_m, canvas.rays) * canvas.normals).sum(2) > 0.999).mean() > 0.92


def test_seen_walls_and_the_ceiling_are_carried_on():
    canvas = left_half(box_canvas())
    outer, _, left, right = continue_planes(canvas.range_m, canvas.normals, canvas.rays, 1.2)[:, :4]
    assert np.allclose(outer[:, 0, 60], (0, 0, -1, 1.3), atol=0.01)
    assert np.allclose(outer[:, -1, 60], (0, 0, 1, 1.2), atol=0.01)
    assert np.allclose(left[:, 10, 45], (1, 0, 0, 2), atol=0.02)
    assert np.allclose(right[:, 10, 75], (0, -1, 0, 1.5), atol=0.02)


def test_the_mixture_agrees_with_sampling_it():
    rng = np.random.default_rng(0)
    means, scales, weights = np.log([4, 1.5, 3]), np.array([0.05, 0.1, 0.3]), np.array([0.3, 0.25, 0.45])
    draws = rng.logistic(means, scales, (200_000, 3))
    plane = rng.choice(3, len(draws), p=weights)
    samples = np.minimum(draws[:, 0], draws[np.arange(len(draws)), plane])
    mixture = PlaneMixture(None, *(torch.tensor(v).view(1, 3, 1, 1) for v in (means, 1 / scales, weights)))
    for level in 0.1, 0.5, 0.9:
        assert mixture.quantile(level).item() == pytest.approx(np.quantile(samples, level), abs=0.015)
    density = mixture.densities(torch.full((1, 1, 1), 1.3, dtype=torch.float64)).sum().item()
    assert density == pytest.approx((abs(samples - 1.3) < 0.01).mean() / 0.02, rel=0.05)


def test_wrapping_has_the_right_gradient():
    assert torch.autograd.gradcheck(wrap, torch.randn(1, 2, 3, 4, dtype=torch.float64, requires_grad=True))


def test_plane_fitting_flattens_rough_walls():
    canvas, rng = box_canvas(), np.random.default_rng(0)
    distance = canvas.plane_distance + rng.normal(0, 0.03, canvas.range_m.shape)
    points = canvas.rays * (canvas.range_m * distance / canvas.plane_distance)[..., None]
    normals, fitted = fit_planes(canvas.normals, distance, points)
    assert np.quantile(abs(fitted - canvas.plane_distance), 0.9) < 0.02
    assert np.quantile((normals * canvas.normals).sum(2), 0.1) > 0.999
