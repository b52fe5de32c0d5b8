"""The robot and its next views, for rviz."""

from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from im2pano3d_ros.msg import NextBestView

_BEST = ColorRGBA(r=1.0, g=0.2, b=0.6, a=1.0)
_ALTERNATIVE = ColorRGBA(r=1.0, g=0.7, b=0.2, a=0.6)
_ROBOT = ColorRGBA(r=0.2, g=0.5, b=1.0, a=0.7)


def no_markers(header: Header) -> MarkerArray:
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def make_markers(view: NextBestView, base: Pose, robot_radius: float) -> MarkerArray:
    markers = no_markers(view.header)

    def add(name: str, shape: int, pose: Pose, size: Vector3, color: ColorRGBA) -> None:
        number = len(markers.markers)
        markers.markers.append(
            Marker(header=view.header, ns=name, id=number, type=shape, pose=pose, scale=size, color=color)
        )

    add("robot", Marker.CYLINDER, base, Vector3(x=2 * robot_radius, y=2 * robot_radius, z=0.05), _ROBOT)
    if view.found:
        add("next view", Marker.ARROW, view.pose, Vector3(x=0.7, y=0.12, z=0.12), _BEST)
    for other in view.alternatives:
        add("alternatives", Marker.ARROW, other.pose, Vector3(x=0.4, y=0.06, z=0.06), _ALTERNATIVE)
    return markers
