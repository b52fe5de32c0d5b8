"""Walls, doors and rooms as a message, and back."""

import numpy as np
from std_msgs.msg import Header

from im2pano3d_ros import msg
from im2pano3d_ros.planning.layout.result import Layout, Room, Segment
from im2pano3d_ros.ros.convert.messages import point, xyz


def layout_to_message(layout: Layout, floor_z: float, header: Header) -> msg.Layout:
    def segment(each: Segment) -> msg.Segment:
        start, end = (point((*xy, floor_z)) for xy in (each.start, each.end))
        return msg.Segment(start=start, end=end, observed_share=float(each.observed_share))

    def outline(room: Room) -> msg.RoomOutline:
        corners = [point((*xy, floor_z)) for xy in room.polygon]
        return msg.RoomOutline(polygon=corners, type=room.type, observed_share=float(room.observed_share))

    return msg.Layout(
        header=header,
        walls=list(map(segment, layout.walls)),
        doors=list(map(segment, layout.doors)),
        rooms=list(map(outline, layout.rooms)),
    )


def layout_from_message(message: msg.Layout) -> Layout:
    walls, doors = (
        tuple(Segment(xyz(each.start)[:2], xyz(each.end)[:2], each.observed_share) for each in segments)
        for segments in (message.walls, message.doors)
    )
    rooms = tuple(
        Room(np.array([xyz(corner)[:2] for corner in each.polygon]), each.type, each.observed_share)
        for each in message.rooms
    )
    return Layout(walls, doors, rooms)
