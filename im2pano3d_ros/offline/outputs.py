"""The files that replay and `panorama` write, and the writers that a program may call by themselves."""

from pathlib import Path

from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.networks.completion.volume import Volume
from im2pano3d_ros.offline.export.arrays import write_arrays
from im2pano3d_ros.offline.export.layout import write_layout
from im2pano3d_ros.offline.export.maps import write_map, write_predicted_map
from im2pano3d_ros.offline.export.ply import write_cloud, write_hidden
from im2pano3d_ros.offline.mesh.builder import write_mesh
from im2pano3d_ros.offline.output_settings import LAYOUT_FILES
from im2pano3d_ros.offline.report import write_report
from im2pano3d_ros.offline.report.summary import Summary
from im2pano3d_ros.prediction import Prediction

__all__ = ["write_layout", "write_map", "write_mesh", "write_predicted_map", "write_results"]


def write_results(
    folder: Path, prediction: Prediction, volume: Volume, frame_id: str, summary: Summary
) -> None:
    write_arrays(folder / "prediction.npz", prediction, volume, frame_id)
    write_cloud(folder / "observed.ply", prediction, prediction.observed)
    write_cloud(folder / "predicted.ply", prediction, ~prediction.observed)
    write_hidden(folder / "completed.ply", Hidden.of(volume))
    write_map(folder / "map.yaml", prediction.occupancy)
    write_predicted_map(folder / "predicted.yaml", prediction.occupancy)
    for name in LAYOUT_FILES:
        write_layout(folder / name, summary.moments[-1], frame_id)
    write_report(folder, summary)
