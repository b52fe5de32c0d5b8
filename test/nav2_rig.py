"""The action server that the stand-ins for Nav2 share."""

from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer, CancelResponse


def navigation_server(node, accept, finish):
    """Takes every goal and cancellation. `accept` holds a goal, and `finish` ends it once it is executed."""
    return ActionServer(
        node,
        NavigateToPose,
        "navigate_to_pose",
        finish,
        handle_accepted_callback=accept,
        cancel_callback=lambda _: CancelResponse.ACCEPT,
    )
