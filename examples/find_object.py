#!/usr/bin/env python3
"""Asks a running im2pano3d node where something is most likely to be, and has it look there.

    python3 find_object.py bed [--drive]

It prints each better answer, and ends once a camera has seen the thing. The explorer does the looking, or your own
code on `im2pano3d/next_view`. With --drive it then MOVES THE ROBOT: Nav2 takes it up to the thing, and the
explorer, seeing a goal that is not its own, stops.
"""

import argparse
import math
import sys

import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from im2pano3d_ros.msg import Room

LIKELY = 0.5


class Finder(Node):
    def __init__(self, wanted: str) -> None:
        super().__init__("find_object")
        self.found = False
        self.approach: PoseStamped | None = None
        """Where the robot can stand and face the thing, once that is found and a way to it is known."""
        self._wanted, self._said = wanted, ""
        self._parameters = self.create_client(SetParameters, "im2pano3d/set_parameters")
        self.create_subscription(Room, "im2pano3d/room", self._report, 1)

    def seek(self, name: str) -> str:
        """Bias the next views towards a class, or with "" towards none. Returns why that failed, if it did."""
        request = SetParameters.Request(parameters=[Parameter("seek_class", value=name).to_parameter_msg()])
        # DDS can lose the first answer to a new client.
        for _ in range(4):
            if self._parameters.wait_for_service(5.0):
                answer = self._parameters.call_async(request)
                rclpy.spin_until_future_complete(self, answer, timeout_sec=5.0)
                if answer.done():
                    return answer.result().results[0].reason
        return (
            f"nothing answers on {self.resolve_service_name(self._parameters.srv_name)}: is the node running?"
        )

    def drive(self) -> str:
        """Go to `approach`. Returns why that failed, if it did."""
        navigator = ActionClient(self, NavigateToPose, "navigate_to_pose")
        if not navigator.wait_for_server(10.0):
            return "nothing serves navigate_to_pose: is Nav2 running?"
        answer = navigator.send_goal_async(NavigateToPose.Goal(pose=self.approach))
        rclpy.spin_until_future_complete(self, answer, timeout_sec=10.0)
        if not (answer.done() and answer.result().accepted):
            return "Nav2 did not accept the goal"
        result = answer.result().get_result_async()
        try:
            while not result.done():
                rclpy.spin_once(self, timeout_sec=0.2)
        except KeyboardInterrupt:
            # Nav2 drives on after its client has gone.
            rclpy.spin_until_future_complete(self, answer.result().cancel_goal_async(), timeout_sec=3.0)
            raise
        return "" if result.result().status == GoalStatus.STATUS_SUCCEEDED else "Nav2 did not get there"

    def _report(self, room: Room) -> None:
        # There are no places just after a reset.
        for place in (each for each in room.places if each.name == self._wanted and not self.approach):
            at, here = place.position, room.viewpoint
            self.found = bool(place.object_id) and place.observed and place.probability > LIKELY
            if self.found and place.has_approach:
                self.approach = PoseStamped(pose=place.approach)
                self.approach.header.frame_id = room.header.frame_id
            text = (
                f"{'Found' if self.found else 'Best guess'}: {place.name} at ({at.x:.1f}, {at.y:.1f}) in "
                f"{room.header.frame_id}, {math.hypot(at.x - here.x, at.y - here.y):.1f} m away, "
                f"with a chance of {place.probability:.1f}."
            )
            if self.found and not place.has_approach:
                text += " No way to it has been seen yet."
            if text != self._said:
                self._said = text
                print(text, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    classes = "window", "chair", "bed", "sofa", "table", "tv", "door", "cabinet", "furn", "objs"
    parser.add_argument("name", choices=classes)
    parser.add_argument("--drive", action="store_true", help="have Nav2 drive up to it")
    options = parser.parse_args(remove_ros_args()[1:])
    # Without rclpy's handlers, ROS is still up after Ctrl-C, so that the bias can be taken back.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    finder = Finder(options.name)
    if refusal := finder.seek(options.name):
        sys.exit(refusal)
    try:
        while not (finder.approach if options.drive else finder.found):
            rclpy.spin_once(finder, timeout_sec=0.2)
        if options.drive and (failure := finder.drive()):
            sys.exit(failure)
    except KeyboardInterrupt:
        return 130
    finally:
        finder.seek("")
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
