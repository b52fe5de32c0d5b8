from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from capture import assert_capturable

from im2pano3d_ros import Config, Extrapolator, InputError
from im2pano3d_ros.classes import Label
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.completion.base import EMPTY, Evidence
from im2pano3d_ros.networks.completion.completer import Completer
from im2pano3d_ros.networks.completion.lattice import Lattice
from im2pano3d_ros.networks.reference.sketch import SketchNetwork, SketchSettings
from im2pano3d_ros.networks.runtime.checkpoint import bundled, save_network
from im2pano3d_ros.networks.runtime.runner import Estimator
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.scene import SceneBuilder
from im2pano3d_ros.sim.voxelise import voxelise

CAMERA = DepthCamera(320, 240)


def bedroom(yaw=0.0, with_bed=True):
    builder = SceneBuilder()
    with builder.at(0, 0, yaw=yaw):
        builder.box((-2, -2, -0.1), (2.2, 2, 0), Label.FLOOR)
        builder.box((-2, -2, 2.5), (2.2, 2, 2.6), Label.CEILING)
        for low, high in (
            ((2.1, -2), (2.2, 2)),
            ((-2, -2), (-1.9, 2)),
            ((-2, 1.9), (2.2, 2)),
            ((-2, -2), (2.2, -1.9)),
        ):
            builder.box((*low, 0), (*high, 2.5), Label.WALL)
        if with_bed:
            builder.box((0.7, -0.1, 0), (2.1, 1.9, 0.5), Label.BED)
    return builder.build()


def seen(scene, yaws, position=(0, 0, 1.2), extrapolator=None, start=0.0, **extras):
    extrapolator = extrapolator or Extrapolator()
    for stamp, yaw in enumerate(yaws):
        frame = CAMERA.capture(
            scene, optical_pose(position, yaw), start + stamp, labels=extras.get("labels", False)
        )
        extrapolator.add(replace(frame, map_from_world=extras.get("map_from_world")))
    return extrapolator


def at(volume, point):
    return tuple(((np.array(point) - volume.origin) // volume.resolution).astype(int))


@pytest.mark.parametrize("yaw", np.random.default_rng(0).uniform(0, 6.3, 3))
def test_walls_and_furniture_go_on_where_no_camera_saw_at_any_yaw(yaw):
    scene = bedroom(yaw)
    volume = seen(scene, [yaw - 0.5, yaw + 0.7]).complete()
    assert volume.occupied.shape == volume.labels.shape == volume.observed.shape == (60, 60, 36)
    assert volume.occupied.min() >= 0 and volume.occupied.max() <= 1 and volume.labels.max() < len(Label)
    turn = skybox.rotation(yaw)
    for point, label in (
        ((2.14, 0.8, 2.35), Label.WALL),
        ((1.0, 0.4, 0.47), Label.BED),
        ((0, 0, 0), Label.FLOOR),
    ):
        near = tuple(slice(max(i - 1, 0), i + 2) for i in at(volume, turn @ point))
        best = np.unravel_index(volume.occupied[near].argmax(), volume.occupied[near].shape)
        assert volume.occupied[near][best] > 0.5 and (label == Label.BED or label in volume.labels[near])
    assert volume.occupied[at(volume, turn @ (-0.3, 0, 1.0))] < 0.2


@pytest.mark.slow
def test_space_seen_to_be_free_stays_free_after_the_robot_has_moved_on():
    scene = bedroom()
    extrapolator = seen(scene, [0.0], (-1.2, -1.0, 1.2))
    volume = seen(scene, [np.pi], (-1.3, -1.0, 1.2), extrapolator, start=5.0).complete()
    frame = CAMERA.capture(scene, optical_pose((-1.2, -1.0, 1.2), 0.0))
    everywhere = np.ones(volume.occupied.shape, bool)
    optical = (volume.centers(everywhere) - frame.pose[:3, 3]) @ frame.pose[:3, :3]
    u, v = np.rint(optical @ frame.intrinsics.T / optical[:, 2:]).astype(int)[:, :2].T
    inside = (optical[:, 2] > 0.3) & (u > 3) & (u < 316) & (v > 3) & (v < 236)
    inside[inside] = optical[inside, 2] < frame.depth[v[inside], u[inside]] - 0.3
    free = inside.reshape(everywhere.shape) & (voxelise(scene, Lattice(volume.origin))[1] == EMPTY)
    assert (
        free.sum() > 5000
        and volume.observed[free].mean() > 0.999
        and (volume.occupied[free] > 0.5).mean() < 0.002
    )


def test_measured_surfaces_and_given_labels_are_kept():
    volume = seen(bedroom(), [0.3], labels=True).complete()
    wall = at(volume, (2.1, 0.5, 1.5))
    assert volume.observed[wall] and volume.occupied[wall] == 1 and volume.labels[wall] == Label.WALL
    assert (
        set(np.unique(volume.occupied[volume.observed])) == {0, 1}
        and volume.occupied[~volume.observed].max() < 1
    )


def test_the_volume_is_in_the_map_frame():
    map_from_world = np.eye(4)
    map_from_world[:3, :3], map_from_world[:3, 3] = skybox.rotation(np.pi / 2), (10, 20, 0)
    volume = seen(bedroom(), [0.3], map_from_world=map_from_world).complete()
    assert volume.occupied[at(volume, (10 - 0.5, 20 + 2.1, 1.5))] == 1
    assert (
        volume.observed[at(volume, (10 - 0.3, 21, 1.2))]
        and volume.occupied[at(volume, (10 - 0.3, 21, 1.2))] == 0
    )


@pytest.mark.slow
def test_nothing_is_completed_again_until_the_map_changes():
    with pytest.raises(InputError, match="add a frame first"):
        Extrapolator().complete()
    extrapolator = seen(bedroom(), [0.0])
    first = extrapolator.complete()
    assert extrapolator.complete() is first
    assert seen(bedroom(), [1.0], extrapolator=extrapolator, start=1.0).complete().stamp == 1.0
    extrapolator.reset()
    assert np.array_equal(
        seen(bedroom(), [0.0], extrapolator=extrapolator).complete().occupied, first.occupied
    )


def test_completion_holds_up_neither_fusion_nor_the_panorama(monkeypatch):
    started, release, complete = Event(), Event(), Completer.__call__

    def held_up(*arguments):
        started.set()
        assert release.wait(120)
        return complete(*arguments)

    monkeypatch.setattr(Completer, "__call__", held_up)
    extrapolator = seen(bedroom(), [0.0])
    with ThreadPoolExecutor(1) as worker:
        future = worker.submit(extrapolator.complete)
        assert started.wait(120)
        assert seen(bedroom(), [1.0], extrapolator=extrapolator, start=1.0).predict().stamp == 1.0
        release.set()
    assert future.result().stamp == 0.0


def test_weights_for_another_job_are_refused():
    with pytest.raises(InputError, match="holds panorama weights, where completion"):
        Extrapolator(Config(completion_weights=bundled("panorama")))


@pytest.mark.slow
def test_the_papers_network_can_replace_the_bundled_one_and_is_seeded(tmp_path):
    save_network(SketchNetwork(SketchSettings(width=8, resnet=False)), tmp_path / "w", {})
    first, second = (
        seen(
            bedroom(), [0.0], extrapolator=Extrapolator(Config(completion_weights=tmp_path / "w"))
        ).complete()
        for _ in range(2)
    )
    assert np.array_equal(first.occupied, second.occupied) and first.occupied[~first.observed].std() > 0


def test_the_papers_network_has_the_papers_size():
    network = SketchNetwork(SketchSettings())

    def millions(*parts):
        return sum(weight.numel() for part in parts for weight in part.parameters()) / 1e6

    assert millions(network.read_first, network.first, network.draw) == pytest.approx(1.97, rel=0.1)
    assert millions(network.hallucinate) == pytest.approx(0.07, abs=0.02)
    assert millions(network) == pytest.approx(4.5, rel=0.1)


def test_the_bundled_network_can_be_a_cuda_graph():
    extrapolator = seen(bedroom(), [0.0])
    snapshot, completer = extrapolator.snapshot(), Completer(Config())
    lattice = Lattice.around(np.zeros(2), 0.0, side=16)
    evidence = Evidence.gather(lattice, snapshot.space, snapshot.canvas, extrapolator.predict(), color=False)
    inputs = {name: each[None] for name, each in completer.network.encode(evidence).items()}
    assert_capturable(Estimator(completer.network), **inputs)
    assert_capturable(Estimator(completer.network), **inputs, wanted=np.arange(64).reshape(1, 8, 8))


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_lattice_holds_the_whole_of_the_upright_one(seed):
    rng = np.random.default_rng(seed)
    upright = Lattice.around(rng.uniform(-500, 500, 2), rng.normal())
    turned = upright.turned(rng.uniform(-7, 7))
    assert turned.side % 8 == 0 and turned.origin[2] == pytest.approx(upright.origin[2])
    gaps = turned.columns_xy()[turned.nearest_columns(upright)] - upright.columns_xy()
    assert np.linalg.norm(gaps, axis=2).max() < 0.06
