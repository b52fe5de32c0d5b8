#!/usr/bin/env python3
"""Asks a running im2pano3d node where something is most likely to be, and has it look there.

    python3 find_object.py bed

It prints each better answer, and ends once a camera has seen the thing. It needs only rclpy and the messages,
and does not move the robot: the explorer does that, or your own code on `im2pano3d/next_view`.
"""

import argparse
import math
import sys

import rclpy
from rcl_interfaces.srv import SetParameters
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

    def _report(self, room: Room) -> None:
        # There are no places just after a reset.
        for place in (each for each in room.places if each.name == self._wanted and not self.found):
            at, here = place.position, room.viewpoint
            self.found = bool(place.object_id) and place.observed and place.probability > LIKELY
            text = (
                f"{'Found' if self.found else 'Best guess'}: {place.name} at ({at.x:.1f}, {at.y:.1f}) in "
                f"{room.header.frame_id}, {math.hypot(at.x - here.x, at.y - here.y):.1f} m away, "
                f"with a chance of {place.probability:.1f}."
            )
            if text != self._said:
                self._said = text
                print(text, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    classes = "window", "chair", "bed", "sofa", "table", "tv", "door", "cabinet", "furn", "objs"
    parser.add_argument("name", choices=classes)
    wanted = parser.parse_args(remove_ros_args()[1:]).name
    # Without rclpy's handlers, ROS is still up after Ctrl-C, so that the bias can be taken back.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    finder = Finder(wanted)
    if refusal := finder.seek(wanted):
        sys.exit(refusal)
    try:
        while not finder.found:
            rclpy.spin_once(finder, timeout_sec=0.2)
    except KeyboardInterrupt:
        return 130
    finally:
        finder.seek("")
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
