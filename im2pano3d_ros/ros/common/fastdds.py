"""Points Fast DDS at the bundled profile for large messages."""

from collections.abc import Mapping
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

# Fast DDS 3 reads the second, and earlier ones the first.
_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_FILES_IN_WORKING_FOLDER = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def profile_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to add. There are none if the user has set up Fast DDS's transports in any way."""
    if any(map(environment.get, (*_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))):
        return {}
    if environment.get("ROS_LOCALHOST_ONLY") == "1":
        return {}  # It works by confining UDP, which the profile's own UDP would undo.
    if any(Path(name).exists() for name in _FILES_IN_WORKING_FOLDER):
        return {}
    profile = Path(get_package_share_directory("im2pano3d_ros"), "config", "fastdds.xml")
    return dict.fromkeys(_VARIABLES, str(profile))
