"""report.html and overview.png: a run, for people to look at."""

from pathlib import Path

from im2pano3d_ros.offline.report.overview import write_overview
from im2pano3d_ros.offline.report.page import write_page
from im2pano3d_ros.offline.report.summary import Summary

PAGE, OVERVIEW = "report.html", "overview.png"


def write_report(folder: Path, summary: Summary) -> None:
    write_page(folder / PAGE, summary)
    write_overview(folder / OVERVIEW, summary.moments[-1])


__all__ = ["OVERVIEW", "PAGE", "summary", "write_report"]
