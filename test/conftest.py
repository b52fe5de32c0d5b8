import gc
import os
from pathlib import Path

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# The tests' networks are tiny, and on a busy machine torch's threads spend minutes waiting for each other.
os.environ["OMP_NUM_THREADS"] = "1"


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that other workers do the rest meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_compiled.py")


def pytest_collection_finish():
    """Each ROS test ends with a collection, which would otherwise walk all that has been imported."""
    gc.freeze()


@pytest.fixture(scope="session")
def shared_data():
    """Third-party recordings and worlds, which are kept beside the checkout and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party test data (../shared/data) is not here")
    return folder
