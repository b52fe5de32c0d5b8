import gc
import logging
import os
from contextlib import ExitStack
from unittest import mock

import pytest


class RosModule(pytest.Module):
    def collect(self):
        for name in "rclpy", "im2pano3d_ros.msg":
            pytest.importorskip(name, reason=f"{name} is missing: run these tests with ./run test")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return RosModule.from_parent(parent, path=module_path)


@pytest.fixture(autouse=True)
def own_domain(tmp_path):
    """Keeps a test's traffic on this machine and apart from all others, and its files out of ~/.ros."""
    from domain_coordinator import domain_id

    from im2pano3d_ros.ros.demo.harness import keep_to_this_machine

    with (
        domain_id() as number,
        mock.patch.dict(os.environ, ROS_DOMAIN_ID=str(number), ROS_HOME=str(tmp_path)),
    ):
        keep_to_this_machine()
        yield
        # rclpy keeps a destroyed lifecycle node's services on the network until Python collects it. A later
        # test in the same domain then finds several servers, and its client may never count as ready.
        gc.collect()


@pytest.fixture(autouse=True)
def ordinary_loggers():
    """Importing `launch`, as its pytest plugins do, stops new loggers from handing their records on."""
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("im2pano3d_ros"):
            logging.getLogger(name).propagate = True


@pytest.fixture
def stack(own_domain):
    """Closes the nodes and processes that a test starts."""
    with ExitStack() as entered:
        yield entered
