"""The report, as a file and in a real browser."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from canvases import box_scene
from PIL import Image

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, Label
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.offline.report import dollhouse, scores, write_report
from im2pano3d_ros.offline.report.plan import LEGEND, draw_plan
from im2pano3d_ros.offline.report.summary import Moment, Summary
from im2pano3d_ros.planning.objects.results import RoomObject
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose

TEXT = '</script><img src="x" onerror="alert(1)">{{ 7 * 7 }}'
SOFA = RoomObject(7, int(Label.SOFA), np.array([2, -2.5, 0.4]), np.array([2, 1, 0.8]), 0.0, 0.9, 0.75)
PILLAR = np.array([(-0.5 + 0.4 * x, 0.0, 0.2 + 0.4 * z) for x in range(2) for z in range(3)])


@pytest.fixture(scope="module")
def summary():
    """Two moments. The first's guesses were all 0.5 m too near; the last has an object and hidden voxels."""
    extrapolator, moments = Extrapolator(), []
    for step in range(2):
        pose = optical_pose((0, 0, 1.2), -1.2 * step, -0.2)
        extrapolator.add(DepthCamera(160, 120).capture(box_scene(), pose, 100.0 + 3 * step))
        moments.append(Moment.of(extrapolator.predict(), None, np.zeros((step + 1, 2))))
    hidden = Hidden(PILLAR, np.full(len(PILLAR), Label.TABLE, np.uint8), np.ones(len(PILLAR)), 0.4)
    first, last = replace(moments[0], objects=()), replace(moments[1], objects=[SOFA], hidden=hidden)
    seen_later = {first.stamp: first.range_m + 0.5}
    return Summary(title=TEXT, moments=[first, last], seen_later=seen_later, facts={TEXT: TEXT}, notes=[TEXT])


@pytest.fixture(scope="module")
def folder(summary, tmp_path_factory):
    write_report(folder := tmp_path_factory.mktemp("report"), summary)
    return folder


@pytest.fixture
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the browser test needs playwright")
    with api.sync_playwright() as driver:
        paths = (*map(shutil.which, ("chromium", "google-chrome")), driver.chromium.executable_path)
        path = next((each for each in paths if each and Path(each).exists()), None)
        if path is None:
            pytest.skip("the browser test needs chromium on PATH, or `playwright install chromium`")
        yield driver.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])


def test_the_page_links_to_nothing_and_keeps_text_as_text(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    markup = re.sub(r"<script.*?</script>", "", page, flags=re.S)
    assert '<img src="x"' not in page
    assert markup.count("{{ 7 * 7 }}") == 5
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', markup))
    assert all("#{:02x}{:02x}{:02x}".format(*color) in markup for color in CLASS_COLORS)


def test_the_page_works_in_a_browser_with_no_network(browser, folder, summary, tmp_path):
    page, faults = browser.new_page(viewport={"width": 500, "height": 700}, offline=True), []
    page.set_default_timeout(300_000)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request", lambda each: each.url.startswith(("file:", "data:", "blob:")) or faults.append(each.url)
    )

    def shown(moment):
        """The 3D view's pixels, and the names of its layers."""
        page.wait_for_selector(f'body[data-shown="{moment}"]')
        page.locator("#view").screenshot(path=tmp_path / "scene.png")
        layers = page.evaluate(
            "document.getElementById('view').data.filter((t) => t.visible).map((t) => t.name)"
        )
        return np.asarray(Image.open(tmp_path / "scene.png").convert("RGB"), int), set(layers)

    def share_of(color, pixels):
        hues = pixels / np.maximum(pixels.max(axis=2, keepdims=True), 60)
        return (abs(hues - np.divide(color, max(color))).max(axis=2) < 0.05).mean()

    page.goto((folder / "report.html").as_uri())
    pixels, layers = shown(1)
    assert layers == {"observed", "predicted", "completed", "objects"}
    assert share_of(dollhouse.GUESS_COLOR, pixels) > 0.03
    assert share_of(dollhouse.HIDDEN_COLOR, pixels) > 0.002
    assert page.inner_text("h1") == TEXT
    assert page.inner_text("#objects tbody").split()[:4] == ["sofa", "7", "90%", "75%"]
    assert "0.50 m off on average" in page.inner_text("#hindsight")
    assert page.locator("#heat figure").count() == len(CLASS_NAMES)
    assert page.evaluate("[...document.images].every((each) => each.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 500

    page.uncheck("[name=predicted]")
    page.press("#time", "ArrowLeft")
    pixels, layers = shown(0)
    assert layers == {"observed"}
    assert share_of(dollhouse.GUESS_COLOR, pixels) < 0.001
    assert page.inner_text("#seconds") == "0.0 of 3.0 s"
    assert page.inner_text("#observed-share") == f"{summary.moments[0].observed.mean():.0%}"
    assert "0.50 m off on average and 0% within" in page.inner_text("#score")
    assert not faults


def test_the_overview_adds_the_prediction_on_its_right_half_only(folder):
    picture = np.asarray(Image.open(folder / "overview.png"))[40:440]
    left, right = ((half != picture[0, 0]).any(axis=2).mean() for half in np.array_split(picture, 2, axis=1))
    assert 0.02 < left < right - 0.02


def test_the_plan_lies_where_its_corners_say(summary):
    plan = draw_plan(summary.moments[0].occupancy)

    def color_at(*point):
        column, row = ((point - plan.low) / (plan.high - plan.low) * plan.picture.shape[1::-1]).astype(int)
        return tuple(plan.picture[row, column])

    assert color_at(2.5, 0.5) == LEGEND["Seen free"]
    assert color_at(-0.6, -0.5) not in (LEGEND["Seen free"], LEGEND["Seen occupied"])


def test_hindsight_leaves_out_what_was_observed_and_what_was_never_seen(summary):
    moment = summary.moments[0]
    later = np.where(moment.observed, 50, moment.range_m + 0.1)
    later[:, 300:340] = 0
    score = scores.score(moment, scores.misses_m(moment, later))
    assert (score.mean_m, score.close_share) == (pytest.approx(0.1, abs=1e-4), 1)
    assert 0.5 < score.checked_share < 1 - moment.observed.mean() - 40 / 640
    assert scores.score(moment, scores.misses_m(moment, 0 * later)) is None
