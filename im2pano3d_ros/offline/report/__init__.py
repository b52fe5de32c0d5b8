"""report.html and overview.png: a run, for people to look at."""

from pathlib import Path

from im2pano3d_ros.offline.output_settings import OVERVIEW, PAGE
from im2pano3d_ros.offline.report.dollhouse import Dollhouse
from im2pano3d_ros.offline.report.overview import write_overview
from im2pano3d_ros.offline.report.page import write_page
from im2pano3d_ros.offline.report.summary import Summary


def write_report(folder: Path, summary: Summary) -> None:
    house = Dollhouse(summary)
    write_page(folder / PAGE, summary, house)
    write_overview(folder / OVERVIEW, summary.moments[-1], house)


__all__ = ["OVERVIEW", "PAGE", "summary", "write_report"]
