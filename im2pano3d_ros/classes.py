"""The paper's 13 classes and 8 room types, and the colours that every output draws them in."""

from enum import IntEnum

import numpy as np


class Label(IntEnum):
    CEILING = 0
    FLOOR = 1
    WALL = 2
    WINDOW = 3
    CHAIR = 4
    BED = 5
    SOFA = 6
    TABLE = 7
    TV = 8
    DOOR = 9
    CABINET = 10
    FURN = 11
    OBJS = 12


PERSON = 254
"""In an image of labels: no part of the room, but still an obstacle."""
UNLABELLED = 255
CLASS_NAMES = tuple(label.name.lower() for label in Label)
DISPLAY_NAMES = tuple({"furn": "furniture", "objs": "object"}.get(name, name) for name in CLASS_NAMES)
"""For whatever people read. `CLASS_NAMES` are the paper's, and are kept in files and messages."""
ROOM_TYPES = ("living room", "kitchen", "bedroom", "dining room", "bathroom", "hallway", "office", "garage")

CLASS_COLORS = np.array(
    [
        (226, 226, 214),
        (150, 200, 130),
        (160, 180, 210),
        (60, 200, 230),
        (245, 200, 40),
        (240, 130, 180),
        (140, 80, 190),
        (40, 100, 200),
        (110, 110, 25),
        (150, 90, 50),
        (245, 130, 40),
        (20, 135, 110),
        (215, 50, 60),
    ],
    dtype=np.uint8,
)
