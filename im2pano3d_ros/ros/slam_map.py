"""The optional `map` input."""

from nav_msgs.msg import OccupancyGrid

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.mapping.snapshot import Grid
from im2pano3d_ros.ros.messages import grid_from_message


class SlamMap:
    """Keeps the latest good map. A bad one leaves it in place, since its obstacles are still there."""

    def __init__(self) -> None:
        self._latest: tuple[str, Grid] | None = None
        self._refusal = self._mismatch = ""

    @property
    def problem(self) -> str:
        return self._refusal or self._mismatch

    def receive(self, message: OccupancyGrid) -> None:
        try:
            self._latest = message.header.frame_id.lstrip("/"), grid_from_message(message)
            self._refusal = ""
        except InputError as error:
            self._refusal = f"The latest message on the map topic is ignored: {error}."

    def in_frame(self, output_frame: str) -> Grid | None:
        frame, grid = self._latest or (output_frame, None)
        if frame != output_frame:
            self._mismatch = (
                f"The map topic is ignored: it is in '{frame}', but the outputs are in '{output_frame}'. "
                f"TF must link the two, and 'map_frame' must be '{frame}'."
            )
            return None
        self._mismatch = ""
        return grid
