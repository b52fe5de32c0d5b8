import os

import pytest

from im2pano3d_ros.files import write_atomically


def test_the_next_write_clears_what_a_killed_one_left_and_nothing_else(tmp_path):
    others = {".other.map.0123abcd.partial", ".a[1].map.my-notes.partial"}
    for name in (".a[1].map.0123abcd.partial", *others):
        (tmp_path / name).write_bytes(b"ha")
    write_atomically(tmp_path / "a[1].map", b"whole")
    assert {file.name for file in tmp_path.iterdir()} == {"a[1].map", *others}


def test_two_writers_at_once_both_succeed_and_leave_one_whole_file(tmp_path, monkeypatch):
    def overtake(_):
        monkeypatch.undo()
        write_atomically(tmp_path / "map", b"second")

    monkeypatch.setattr(os, "fsync", overtake)
    write_atomically(tmp_path / "map", b"first")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"map": b"second"}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_atomically(tmp_path / "map", b"old")
    with pytest.raises(TypeError):
        write_atomically(tmp_path / "map", "not bytes")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"map": b"old"}
