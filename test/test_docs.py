"""The manual's links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_has_its_target(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_map_of_the_papers_names_real_files():
    names = re.findall(r"`([\w/]+/(?:[\w+]+\.(?:py|yaml))?)`", (ROOT / "docs/paper.md").read_text())
    assert len(names) > 20
    folders = ROOT, ROOT / "im2pano3d_ros", ROOT / "test"
    assert [name for name in names if not any((folder / name).exists() for folder in folders)] == []
