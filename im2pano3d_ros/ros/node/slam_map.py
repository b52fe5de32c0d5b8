"""The optional `map` input."""

from collections.abc import Callable

from nav_msgs.msg import OccupancyGrid

from im2pano3d_ros.errors import InputError
from im2pano3d_ros.geometry.grid import Grid
from im2pano3d_ros.ros.convert.messages import grid_from_message


class SlamMap:
    """Hands the latest map to `use`, which may refuse it. The last good one then stays, as its obstacles do."""

    def __init__(self, use: Callable[[Grid | None], None]) -> None:
        self.grid: Grid | None = None
        """The one in use."""
        self.problem = ""
        self._use = use
        self._latest: OccupancyGrid | None = None
        self._handled: tuple[OccupancyGrid | None, str] = None, ""

    def receive(self, message: OccupancyGrid) -> None:
        self._latest = message

    def update(self, output_frame: str) -> bool:
        """Act on a new message, or on a change of the output frame. Returns whether `use` took anything."""
        message = self._latest
        if message is None or (message is self._handled[0] and output_frame == self._handled[1]):
            return False
        self._handled = message, output_frame
        frame = message.header.frame_id.lstrip("/")
        try:
            grid = grid_from_message(message) if frame == output_frame else None
            self._use(grid)
        except InputError as error:
            self.problem = f"The latest message on the map topic is ignored: {error}."
            return False
        self.grid, self.problem = grid, ""
        if grid is None:
            self.problem = (
                f"The map topic is ignored: it is in '{frame}', but the outputs are in '{output_frame}'. "
                f"TF must link the two, and 'map_frame' must be '{frame}'."
            )
        return True
