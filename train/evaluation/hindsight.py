"""Scoring a recording: earlier predictions against what the camera saw later."""

from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.offline.hindsight import unseen_and_holes
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.examples import Examples
from im2pano3d_train.data.room import PanoramaExample
from im2pano3d_train.data.sources import read_recording
from im2pano3d_train.evaluation.methods import Method, average_room
from im2pano3d_train.evaluation.metrics import Guess, Tally
from im2pano3d_train.evaluation.study import Table

_AVERAGED_ROOMS = 100


def hindsight_test(settings: DataSettings, methods: dict[str, Method]) -> dict[str, Table]:
    methods = methods | {"average room": _AverageRoom()}
    tallies = {part: {name: Tally() for name in methods} for part in ("unseen", "holes")}
    for example in read_recording(settings):
        unseen, holes = unseen_and_holes(example.observed)
        for name, method in methods.items():
            guess = method(example)
            tallies["unseen"][name].add(guess, example.truth, unseen)
            tallies["holes"][name].add(guess, example.truth, holes)
    return {
        part: {name: tally.summary() | {"examples": tally.rooms} for name, tally in rows.items()}
        for part, rows in tallies.items()
    }


class _AverageRoom:
    """The mean of generated rooms, from the height of the first example's camera."""

    _guess: Guess | None = None

    def __call__(self, example: PanoramaExample) -> Guess:
        if self._guess is None:
            height_m = min(max(example.observed.center[2] - example.observed.floor_z, 0.1), 1.95)
            rooms = Examples(
                DataSettings(camera_height=(height_m, height_m)), skybox.HEIGHT, "average"
            ).rooms(_AVERAGED_ROOMS)
            self._guess = average_room(list(rooms))
        return self._guess
