import pytest

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.settings.formats.yaml_file import MAX_BYTES, read_parameters

PLAIN = "/**:\n  ros__parameters:\n    max_range: 5  # métres\n    depth_scale: 1e-4\n"


def read(tmp_path, content, *node):
    (tmp_path / "p.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_parameters(tmp_path / "p.yaml", *node)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").rstrip(),
        PLAIN.encode("utf-16"),
        PLAIN.replace("/**", "/robot1/im2pano3d"),
        PLAIN.replace("/**", "im2pano3d") + "planner_server:\n  ros__parameters:\n    other: 1\n",
        "---\nmax_range: 5\ndepth_scale: 0.0001\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == {"max_range": 5, "depth_scale": 0.0001}


def test_sections_apply_by_name_and_in_order(tmp_path):
    content = """
/**: {ros__parameters: {a: all, b: all}}
/*/im2pano3d: {ros__parameters: {b: any robot}}
left: {im2pano3d: {ros__parameters: {a: left}}}
/right/im2pano3d: {ros__parameters: {a: right}}
"""
    assert read(tmp_path, content, "/im2pano3d") == {"a": "all", "b": "all"}
    assert read(tmp_path, content, "/left/im2pano3d") == {"a": "left", "b": "any robot"}
    with pytest.raises(InputError, match="/left/im2pano3d, /right/im2pano3d"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (PLAIN + "    max_range: 3\n", "line 5: 'max_range' is given twice"),
        (PLAIN.replace("    depth", "\tdepth"), "line 4"),
        (PLAIN.replace("    depth", "  depth"), "'depth_scale' is not under"),
        (PLAIN.replace("ros__", "ros_"), "ros__parameters"),
        (PLAIN.encode("latin-1"), "UTF-8"),
        ("max_range:5", "a space after each colon"),
        ("a: !!python/object/apply:os.getpid []", "line 1"),
        ("a: &loop {b: *loop}", "p.yaml"),
        ("a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
        ("[" * 5000, "p.yaml"),
        ("#" * (MAX_BYTES + 1), "not a settings file"),
    ],
    ids=range(11),
)
def test_what_cannot_be_told_is_refused(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content)
