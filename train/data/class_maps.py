"""Other data sets' classes and room types, as this project's."""

import numpy as np

from im2pano3d_ros.classes import ROOM_TYPES, UNLABELLED, Label
from im2pano3d_train.data.room import UNKNOWN_ROOM


def _table(ids: dict[Label, tuple[int, ...]]) -> np.ndarray:
    table = np.full(256, UNLABELLED, np.uint8)
    for label, sources in ids.items():
        table[list(sources)] = label
    return table


CLASS_MAPS = {
    "im2pano3d": _table({label: (label,) for label in Label}),
    "mpcat40": _table(
        {
            Label.CEILING: (17,),
            Label.FLOOR: (2, 16),
            Label.WALL: (1, 24, 27, 29, 30, 35),
            Label.WINDOW: (9, 12, 32),
            Label.CHAIR: (3, 19, 34),
            Label.BED: (11,),
            Label.SOFA: (10,),
            Label.TABLE: (5,),
            Label.TV: (22,),
            Label.DOOR: (4,),
            Label.CABINET: (7, 13, 26),
            Label.FURN: (15, 23, 25, 31, 33, 36),
            Label.OBJS: (6, 8, 14, 18, 20, 21, 28, 37, 38, 39, 40),
        }
    ),
    "nyu40": _table(
        {
            Label.CEILING: (22,),
            Label.FLOOR: (2, 20),
            Label.WALL: (1, 38),
            Label.WINDOW: (9, 13, 16),
            Label.CHAIR: (5,),
            Label.BED: (4,),
            Label.SOFA: (6,),
            Label.TABLE: (7, 14),
            Label.TV: (25,),
            Label.DOOR: (8,),
            Label.CABINET: (3, 12, 17, 32),
            Label.FURN: (10, 15, 28, 34, 36, 39),
            Label.OBJS: (11, 18, 19, 21, 23, 24, 26, 27, 29, 30, 31, 33, 35, 37, 40),
        }
    ),
}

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
