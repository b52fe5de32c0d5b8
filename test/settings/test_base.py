import numpy as np
import pytest

from im2pano3d_ros import Config, InputError


def test_numbers_are_taken_in_any_type():
    config = Config(max_range=5, robot_radius=np.float32(0.25))
    assert (config.max_range, config.robot_radius) == (5.0, 0.25) and type(config.max_range) is float


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"max_range": "far"}, "'max_range' must be a number"),
        ({"max_range": True}, "'max_range' must be a number"),
        ({"max_range": float("nan")}, "'max_range' must be from"),
        ({"robot_radius": -1}, "'robot_radius' must be from"),
        ({"plane_fitting": "yes"}, "'plane_fitting' must be true or false"),
        ({"robot_raduis": 0.2}, "did you mean 'robot_radius'"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(values, message):
    with pytest.raises(InputError, match=message):
        Config.from_mapping(values)
