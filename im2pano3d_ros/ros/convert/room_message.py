"""The room's type, objects and likeliest places as a message, and back."""

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import Header

from im2pano3d_ros import msg
from im2pano3d_ros.classes import ROOM_TYPES
from im2pano3d_ros.planning.objects.results import OBJECT_LABELS, Place, RoomObject
from im2pano3d_ros.planning.results import Pose
from im2pano3d_ros.prediction import Prediction
from im2pano3d_ros.ros.convert.messages import planar_pose, point, position_and_yaw, xyz


def room_to_message(prediction: Prediction, floor_z: float, header: Header) -> msg.Room:
    return msg.Room(
        header=header,
        viewpoint=point(prediction.center),
        floor_z=float(floor_z),
        type=ROOM_TYPES[prediction.room_type.argmax()],
        type_probabilities=prediction.room_type.astype(np.float32),
        objects=[_object_message(each) for each in prediction.objects],
        places=[_place_message(prediction.where(label), floor_z) for label in OBJECT_LABELS],
    )


def object_from_message(message: msg.RoomObject) -> RoomObject:
    box = xyz(message.pose.position), xyz(message.size), position_and_yaw(message.pose)[1]
    return RoomObject(
        message.id, message.label, *box, message.confidence, message.observed_share, message.in_view
    )


def place_from_message(message: msg.Place) -> Place:
    approach = Pose(*position_and_yaw(message.approach)) if message.has_approach else None
    position = xyz(message.position)
    return Place(message.label, position, message.probability, message.observed, message.object_id, approach)


def _object_message(found: RoomObject) -> msg.RoomObject:
    length, width, height = found.size.tolist()
    return msg.RoomObject(
        id=found.id,
        label=found.label,
        name=found.name,
        pose=planar_pose(found.center, found.yaw, found.center[2]),
        size=Vector3(x=length, y=width, z=height),
        confidence=found.confidence,
        observed_share=found.observed_share,
        in_view=found.in_view,
    )


def _place_message(place: Place, floor_z: float) -> msg.Place:
    message = msg.Place(
        label=place.label,
        name=place.name,
        position=point(place.position),
        probability=place.probability,
        observed=place.observed,
        object_id=place.object_id,
    )
    if approach := place.approach:
        message.has_approach, message.approach = True, planar_pose(approach.position, approach.yaw, floor_z)
    return message
