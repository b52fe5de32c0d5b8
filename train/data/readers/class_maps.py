"""Other data sets' classes and room types, as this project's."""

import numpy as np

from im2pano3d_ros.classes import PERSON, ROOM_TYPES, UNLABELLED, Label
from im2pano3d_ros.labelling.vocabularies import BY_NUMBER
from im2pano3d_train.data.room import UNKNOWN_ROOM

CLASS_MAPS = {
    name: np.where(table == PERSON, np.uint8(UNLABELLED), table) for name, table in BY_NUMBER.items()
}
"""For rooms, of which people are no part."""

STANFORD_CLASSES = {
    "beam": Label.WALL,
    "board": Label.WALL,
    "bookcase": Label.FURN,
    "ceiling": Label.CEILING,
    "chair": Label.CHAIR,
    "clutter": Label.OBJS,
    "column": Label.WALL,
    "door": Label.DOOR,
    "floor": Label.FLOOR,
    "sofa": Label.SOFA,
    "table": Label.TABLE,
    "wall": Label.WALL,
    "window": Label.WINDOW,
}

_ROOM_SYNONYMS = {
    "balcony": "hallway",
    "conferenceroom": "office",
    "corridor": "hallway",
    "lobby": "hallway",
    "lounge": "living room",
    "pantry": "kitchen",
    "study": "office",
    "wc": "bathroom",
}


def room_type_named(name: str) -> int:
    name = _ROOM_SYNONYMS.get(name.lower(), name.lower())
    return ROOM_TYPES.index(name) if name in ROOM_TYPES else UNKNOWN_ROOM
