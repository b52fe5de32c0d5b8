"""The worlds test: exact frames from mesh worlds go in through the public API, and the rest of each room is scored."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from im2pano3d_ros import Config, Extrapolator
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.frame import Frame
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.mapping.local.canvas import Canvas
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import generate_house
from im2pano3d_ros.sim.render import render_panorama
from im2pano3d_ros.sim.scene import Scene
from im2pano3d_ros.sim.world import load_world
from im2pano3d_train.data.room import TrueRoom
from im2pano3d_train.data.visibility import PinholeView, seen_range
from im2pano3d_train.evaluation.methods import average_room
from im2pano3d_train.evaluation.metrics import Guess, Tally
from im2pano3d_train.evaluation.study import Table

CAMERA_M = 1.4
PLACES = 10
YAWS = tuple(0.3 + quarter * math.pi / 2 for quarter in range(4))
_VIEWS = {
    "half": (DepthCamera(320, 512, math.pi / 2), (0.0, -math.pi / 2)),
    "one frame": (DepthCamera(640, 374, math.radians(87)), (0.0,)),
}
_AVERAGED_ROOMS = 100


def worlds_test(folder: Path, configs: dict[str, Config], give_labels: bool) -> dict[str, Table]:
    """For each view, a row for each of `configs`, one for each of its worlds, and one for the average room."""
    extrapolators = {
        name: Extrapolator(replace(config, max_range=math.inf)) for name, config in configs.items()
    }
    average, tallies = average_room(list(_generated_rooms())), {view: dict[str, Tally]() for view in _VIEWS}
    for world, scene, xy in tqdm(list(places(folder)), "worlds", unit="place", mininterval=1):
        center = np.array([*xy, CAMERA_M])
        truth = render_panorama(scene, center)
        for view, (camera, turns) in _VIEWS.items():
            for yaw in YAWS:
                frames = capture(scene, center, view, yaw, give_labels)
                seen = _inside(truth, camera, [yaw + turn for turn in turns])
                for name, extrapolator in extrapolators.items():
                    extrapolator.reset()
                    for frame in frames:
                        extrapolator.add(frame)
                    guess = Guess.of(extrapolator.predict())
                    for row, scored in (
                        (name, ~seen),
                        (f"{name}: {world}", ~seen),
                        (f"{name}: seen pixels", seen),
                    ):
                        tallies[view].setdefault(row, Tally()).add(guess, truth, scored)
                tallies[view].setdefault("average room", Tally()).add(average, truth, ~seen)
    return {view: {row: rows[row].summary() for row in sorted(rows)} for view, rows in tallies.items()}


def capture(scene: Scene, center: np.ndarray, view: str, yaw: float, labels: bool) -> list[Frame]:
    """The frames of "half" or "one frame"."""
    camera, turns = _VIEWS[view]
    poses = (optical_pose(center, yaw + turn) for turn in turns)
    return [camera.capture(scene, pose, 0.1 * i, labels=labels) for i, pose in enumerate(poses)]


def places(folder: Path) -> Iterator[tuple[str, Scene, np.ndarray]]:
    if not (paths := [folder] if folder.is_file() else sorted(folder.glob("*.npz"))):
        raise InputError(f"there is no .npz world in {folder}")
    for path in paths:
        if (world := load_world(str(path))).indoors is None:
            raise InputError(f"{path} has no free_xy, the places to stand in")
        yield from ((world.name, world.scene, xy) for xy in world.indoors[:PLACES])


def _inside(truth: Canvas, camera: DepthCamera, yaws: list[float]) -> np.ndarray:
    vertical = 2 * math.atan(camera.height / 2 / camera.intrinsics[1, 1])
    cameras = [
        PinholeView(yaw, 0.0, (math.degrees(camera.horizontal_fov), math.degrees(vertical))) for yaw in yaws
    ]
    return seen_range(TrueRoom(truth), cameras) > 0


def _generated_rooms() -> Iterator[TrueRoom]:
    rng = np.random.default_rng(0)
    for index in range(_AVERAGED_ROOMS):
        house = generate_house(f"average/{index}")
        center = np.array([*house.standing_places(rng, 1)[0], CAMERA_M])
        yield TrueRoom(render_panorama(house.scene, center, skybox.HEIGHT, rng.uniform(0, math.tau)))
