"""The report, as a file and in a real browser."""

import re
import shutil
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from canvases import box_scene
from layouts import CROWD, FLAT, GUESSED_BED, SOFA
from PIL import Image

from im2pano3d_ros import Extrapolator
from im2pano3d_ros.classes import CLASS_COLORS, CLASS_NAMES, Label
from im2pano3d_ros.display import meshes
from im2pano3d_ros.display.building import GUESS_COLOR
from im2pano3d_ros.display.hidden import Hidden
from im2pano3d_ros.geometry.poses import level_pose
from im2pano3d_ros.offline.hindsight import Score
from im2pano3d_ros.offline.report import write_report
from im2pano3d_ros.offline.report.dollhouse import Dollhouse
from im2pano3d_ros.offline.report.panorama_surface import HIDDEN_COLOR
from im2pano3d_ros.offline.report.plan import LEGEND, draw_plans, occupancy_picture
from im2pano3d_ros.offline.report.summary import Moment, Summary
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose

pytestmark = pytest.mark.slow

TEXT = '</script><img src="x" onerror="alert(1)">{{ 7 * 7 }}'
PILLAR = np.array([(-0.5 + 0.4 * x, -1.5, 0.2 + 0.4 * z) for x in range(2) for z in range(3)])
EARLY, LATE = (220, 40, 30), (230, 200, 20)


@pytest.fixture(scope="module")
def summary():
    """Two moments. Each has measured one rug, and the last has a layout, objects and hidden voxels."""
    extrapolator, moments = Extrapolator(), []
    for step in range(2):
        frame = DepthCamera(160, 120).capture(
            box_scene(), optical_pose((0, 0, 1.2), -1.2 * step, -0.2), 3.0 * step
        )
        extrapolator.add(frame)
        moment = Moment.of(extrapolator.predict(), None)
        moments.append(
            replace(moment, path=np.zeros((step + 1, 2)), elapsed_s=frame.stamp, camera=frame.color)
        )
    hidden = Hidden(PILLAR, np.full(len(PILLAR), Label.TABLE, np.uint8), np.ones(len(PILLAR)), 0.4)
    square = np.array([(0, -2), (1.4, -2), (1.4, 0.5), (0, 0.5)])
    rugs = [meshes.flat(square + np.array([x, 0]), 0.0, color) for x, color in ((0.5, EARLY), (2.2, LATE))]
    return Summary(
        title=TEXT,
        moments=[
            replace(moments[0], objects=()),
            replace(moments[1], layout=FLAT, objects=[SOFA, GUESSED_BED, *CROWD], hidden=hidden),
        ],
        surface=meshes.Surface(meshes.joined(rugs), np.repeat(np.float32([0, 2]), len(rugs[0].vertices))),
        hindsight=SimpleNamespace(
            scores=[(0.0, Score(100, 0.5, 0.25, 0.4))], errors_m={0.0: np.full((128, 320), 0.5)}
        ),
        facts={TEXT: TEXT},
        notes=[TEXT],
    )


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
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', markup))
    assert all("#{:02x}{:02x}{:02x}".format(*color) in markup for color in CLASS_COLORS)


def share_of(color, pixels):
    hues = pixels / np.maximum(pixels.max(axis=2, keepdims=True), 60)
    return (abs(hues - np.divide(color, max(color))).max(axis=2) < 0.08).mean()


def test_the_page_works_in_a_browser_with_no_network(browser, folder, summary, tmp_path):
    page, faults = browser.new_page(viewport={"width": 500, "height": 700}, offline=True), []
    page.set_default_timeout(120_000)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda each: each.url.startswith(("file:", "data:")) or faults.append(each.url))

    def model_at(moment):
        page.wait_for_selector(f'body[data-shown="{moment}"]')
        page.locator("#view").screenshot(path=tmp_path / "view.png", style="#tags, .inset { opacity: 0 }")
        return np.asarray(Image.open(tmp_path / "view.png").convert("RGB"), int)

    def names_apart(selector):
        """The visible texts, having checked that none covers another."""
        found = page.eval_on_selector_all(
            selector,
            """(all) => all.filter((each) => each.checkVisibility({ visibilityProperty: true }))
                .map((each) => [each.textContent, each.getBoundingClientRect()])""",
        )
        boxes = [
            shapely.box(box["left"], box["top"], box["right"], box["bottom"]).buffer(-1) for _, box in found
        ]
        assert not any(a.intersects(b) for a, b in combinations(boxes, 2))
        return {text for text, _ in found}

    page.goto((folder / "report.html").as_uri())
    pixels = model_at(1)
    assert min(share_of(color, pixels) for color in (EARLY, LATE, GUESS_COLOR)) > 0.002
    assert share_of(HIDDEN_COLOR, pixels) == 0
    assert page.inner_text("h1") == TEXT
    assert page.inner_text("#objects tbody").split()[:4] == ["sofa", "7", "90%", "75%"]
    assert page.inner_text("header dd >> nth=-1") == "0.50 m"
    assert page.locator("#heat figure").count() == len(CLASS_NAMES)
    assert not re.search(r"\b(furn|objs)\b", page.inner_text("body"))
    assert page.evaluate("[...document.images].every((each) => each.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 500
    assert {"sofa", "bed?", "furniture", "object", "6.00 m"} <= names_apart("#plan .label")
    last_frame = page.get_attribute("#camera img", "src")

    page.evaluate("controls.elements.completed.checked = controls.elements.objects.checked = true; redraw()")
    assert share_of(HIDDEN_COLOR, model_at(1)) > 0.001
    assert {"living room", "bedroom?", "furniture"} <= names_apart("#tags span")

    page.press("#time", "ArrowLeft")
    pixels = model_at(0)
    assert share_of(EARLY, pixels) > 0.002
    assert share_of(LATE, pixels) == 0
    assert page.inner_text("#seconds") == "0.0 of 3.0 s"
    assert page.inner_text("#observed-share") == f"{summary.moments[0].observed.mean():.0%}"
    assert page.get_attribute("#camera img", "src") != last_frame
    assert not faults


def test_the_overview_has_guesses_only_where_it_says_so(folder):
    picture = np.asarray(Image.open(folder / "overview.png").convert("RGB"), int)
    measured, guessed, model = picture[:420, :500], picture[470:840, :500], picture[:840, 520:]
    assert share_of(GUESS_COLOR, measured) == 0
    assert min(share_of(GUESS_COLOR, guessed), share_of(EARLY, model), share_of(LATE, model)) > 0.002


def test_the_plans_picture_lies_under_the_layouts_drawing(summary):
    """Both are of a moment that a loop closure has since turned and moved."""
    moved = replace(summary.moments[-1], final_from_then=level_pose(np.array([1.0, 2, 0]), 0.7))
    plan, picture = (
        draw_plans([moved, summary.moments[-1]], 0.3)[0],
        occupancy_picture(moved.occupancy).convert("RGBA"),
    )
    matrix = np.array(re.search(r"matrix\((.*?)\)", plan)[1].split(), float).reshape(3, 2)
    corners = np.array(re.split("[ ,]", re.search(r'room measured" points="(.*?)"', plan)[1]), float).reshape(
        4, 2
    )
    cells = np.linalg.solve(matrix[:2].T, (corners - matrix[2]).T).T
    assert moved.occupancy.origin + cells * moved.occupancy.resolution == pytest.approx(
        FLAT.rooms[0].polygon, abs=0.01
    )
    assert picture.getpixel(tuple(cells.mean(axis=0).astype(int).tolist()))[:3] == LEGEND["Seen free"]


@pytest.mark.parametrize("error_m", [-0.15, 0.0, 0.15])
def test_a_measured_wall_is_drawn_on_the_inside_of_the_layouts(summary, error_m):
    facing_into_the_room = np.array([[(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)]]) + np.array(
        [0, 1.5 + error_m, 0]
    )
    surface = meshes.Surface(meshes.from_quads(facing_into_the_room, EARLY), np.zeros(4, np.float32))
    drawn = Dollhouse(replace(summary, surface=surface)).surface.mesh.vertices
    assert drawn[:, 1] + summary.moments[-1].center[1] == pytest.approx(1.42, abs=0.025)
