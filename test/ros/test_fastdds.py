from pathlib import Path

import pytest

from im2pano3d_ros.ros.common.fastdds import profile_environment


def test_the_profile_is_installed():
    assert "33554432" in Path(profile_environment({})["FASTRTPS_DEFAULT_PROFILES_FILE"]).read_text()


@pytest.mark.parametrize(
    "own",
    [
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"},
        {"ROS_LOCALHOST_ONLY": "1"},
    ],
)
def test_the_users_own_choice_is_never_displaced(own):
    assert profile_environment(own) == {}


def test_nor_is_a_profile_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert profile_environment({}) == {}
