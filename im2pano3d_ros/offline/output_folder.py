"""A folder of results in which only our own, unedited files are ever replaced."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from im2pano3d_ros.errors import InputError

MANIFEST = ".im2pano3d.json"
_VERSION = 1
_STAGING = ".im2pano3d-writing-"


class OutputFolder:
    """Making one checks the folder, so that a clash is found before the work and not after it."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path, self._names = path, names
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is not a folder; choose another --out")
        self._ours()

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to write the files in. They take their places together, once all are whole.

        An earlier run's file that this run does not write is removed, since it would be taken for this run's.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=_STAGING, dir=self.path) as scratch:
            staged = Path(scratch)
            yield staged
            # Old digests are kept too, so that the files are still known if the moves are interrupted.
            digests = self._ours()
            written = [name for name in self._names if (staged / name).exists()]
            for name in written:
                digests[name] = [_digest(staged / name), *digests.get(name, [])[:1]]
            (staged / MANIFEST).write_text(json.dumps({"version": _VERSION, "sha256": digests}))
            for name in (MANIFEST, *written):
                (staged / name).replace(self.path / name)
            for name in set(self._names).difference(written):
                (self.path / name).unlink(missing_ok=True)
        for left_by_a_kill in self.path.glob(f"{_STAGING}*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)

    def _ours(self) -> dict[str, list[str]]:
        """The manifest, narrowed to what is there now. Raises if a file in the way is someone else's."""
        digests, foreign = self._manifest(), []
        for name in self._names:
            file = self.path / name
            if (
                file.is_file()
                and not file.is_symlink()
                and (digest := _digest(file)) in digests.get(name, [])
            ):
                digests[name] = [digest]
            elif file.exists() or file.is_symlink():
                foreign.append(name)
        if foreign:
            raise InputError(
                f"{self.path} holds {', '.join(foreign)}, which this command did not write, or changed since; "
                "move that away, or choose another --out"
            )
        return digests

    def _manifest(self) -> dict[str, list[str]]:
        file = self.path / MANIFEST
        if not file.exists():
            return {}
        try:
            manifest = json.loads(file.read_bytes())
            if manifest["version"] == _VERSION:
                return {name: list(digests) for name, digests in manifest["sha256"].items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise InputError(f"{file} is damaged or from a newer release; choose another --out")


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
