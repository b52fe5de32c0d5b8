"""Whole programs, each in a process of its own: start-up, replay and training."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from im2pano3d_ros.config import Config
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.evaluation.bench.cases import first_frames
from im2pano3d_ros.evaluation.bench.timing import figure
from im2pano3d_ros.offline.recording import Recording
from im2pano3d_ros.settings.formats.options import option_name

_FIRST_PREDICTION = """
import pickle, sys, time
from im2pano3d_ros import Extrapolator
config, frame = pickle.load(sys.stdin.buffer)
extrapolator = Extrapolator(config)
extrapolator.add(frame)
extrapolator.predict()
print(time.time())
"""
_COMMAND = "import sys; from im2pano3d_ros.cli import main; sys.exit(main())"


def start(config: Config, cold: bool) -> Iterator[str]:
    given = pickle.dumps((config, first_frames().frames(1)[0]))
    with TemporaryDirectory() as empty:
        # The first run fills the caches, if they are not yet.
        for _ in range(1 if cold else 2):
            began = time.time()
            ended = _python(
                "-c", _FIRST_PREDICTION, given=given, **{"NUMBA_CACHE_DIR": empty} if cold else {}
            )
    caches = "with nothing compiled yet" if cold else "with warm caches"
    yield f"From starting Python to the first prediction, {caches}: {figure(float(ended) - began)} s."


def replay(path: Path | None, config: Config) -> Iterator[str]:
    if path is None:
        yield "Replay is timed when a recording is given."
        return
    with Recording(path) as recording, TemporaryDirectory() as folder:
        began = time.perf_counter()
        _python("-c", _COMMAND, "replay", str(path.absolute()), "--out", folder, *_options(config))
        took_s, lasts_s = time.perf_counter() - began, recording.duration_s
    pace = figure(lasts_s / took_s)
    yield f"Replay, with its report: {figure(took_s)} s for {figure(lasts_s)} s, {pace} x real time."


def training() -> Iterator[str]:
    for arguments in (), ("--config", "completion"):
        yield _python("-m", "im2pano3d_train", "speed", *arguments).strip()


def _options(config: Config) -> Iterator[str]:
    for name, declared in config.declared().items():
        if (value := getattr(config, name)) != declared.default:
            yield (
                option_name(name if value else f"no_{name}")
                if isinstance(value, bool)
                else f"{option_name(name)}={value}"
            )


def _python(*arguments: str, given: bytes = b"", **environment: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], input=given, capture_output=True, env=os.environ | environment
    )
    if done.returncode:
        *_, cause = [f"status {done.returncode}", *done.stderr.decode(errors="replace").splitlines()]
        raise InputError(f"a program that was being timed failed: {cause}")
    return done.stdout.decode()
