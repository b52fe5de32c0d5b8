"""Which files replay writes. This loads nothing heavy, so that a mistake in the options is reported at once."""

from dataclasses import dataclass
from importlib.util import find_spec

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.settings.base import Settings, setting

MESH, RERUN_LOG, PAGE, OVERVIEW = "mesh.ply", "run.rrd", "report.html", "overview.png"
LAYOUT_FILES = ("layout.json", "layout.svg", "layout.glb")
FILES = (
    PAGE,
    OVERVIEW,
    MESH,
    *LAYOUT_FILES,
    "map.yaml",
    "map.pgm",
    "predicted.yaml",
    "predicted.png",
    "prediction.npz",
    "observed.ply",
    "predicted.ply",
    "completed.ply",
)


@dataclass(frozen=True, kw_only=True)
class OutputSettings(Settings):
    """Results"""

    mesh: bool = setting(True, f"Write {MESH}, which is the slowest of the results.")
    mesh_resolution: float = setting(
        0.0,
        "Side of the mesh's voxels, in metres. 0 takes 0.025 for a few rooms, and up to 0.05 for a large building.",
        limits=(0, 0.2),
    )
    rerun: bool = setting(
        False, f"Also write {RERUN_LOG}, a recording of the whole run for the Rerun viewer."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.mesh_resolution < 0.01:
            raise InputError(f"'mesh_resolution' must be 0 or from 0.01 to 0.2, not {self.mesh_resolution:g}")

    def files(self) -> tuple[str, ...]:
        """The names that replay may write. Raises if it could not write one that was asked for."""
        if self.rerun and not find_spec("rerun"):
            raise InputError("--rerun needs Rerun's library: pip install rerun-sdk")
        return (*FILES, RERUN_LOG) if self.rerun else FILES
