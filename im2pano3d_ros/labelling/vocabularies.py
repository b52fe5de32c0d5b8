"""Other data sets' classes as this project's, by number and by name."""

from collections.abc import Iterable, Mapping

import numpy as np

from im2pano3d_ros.classes import PERSON, UNLABELLED, Label


def table_of(numbers: Mapping[int, Iterable[int]]) -> np.ndarray:
    """(256,) the label for each number. A later entry overrides an earlier one."""
    table = np.full(256, UNLABELLED, np.uint8)
    for label, sources in numbers.items():
        table[list(sources)] = label
    return table


_ADE20K = table_of(
    {
        Label.OBJS: range(1, 151),
        Label.CEILING: (6,),
        Label.FLOOR: (4, 7, 12, 14, 29, 53, 54, 55, 60, 97, 102, 122),
        Label.WALL: (1, 33, 39, 43, 50, 96, 145),
        Label.WINDOW: (9, 19, 64),
        Label.CHAIR: (20, 31, 32, 70, 76, 98, 111),
        Label.BED: (8, 118),
        Label.SOFA: (24,),
        Label.TABLE: (16, 34, 57, 65),
        Label.TV: (90, 142, 144),
        Label.DOOR: (15, 59),
        Label.CABINET: (11, 36, 45, 46, 71, 74, 78, 100),
        Label.FURN: (25, 38, 41, 48, 56, 63, 89, 146),
        PERSON: (13,),
        UNLABELLED: (2, 3, 5, 10, 17, 22, 26, 27, 30, 47, 49, 61, 62, 69, 80, 85, 92, 95, 114, 129, 141),
    }
)
_COCO_OUTDOORS = (95, 96, 106, 111, 120, 124, 125, 127, 128, 135, 136, 147, 148, 151, 154, 155, 157, 158, 159)
_COCO = table_of(
    {
        Label.OBJS: range(1, 201),
        Label.CEILING: (102, 103, 186),
        Label.FLOOR: (101, *range(114, 119), 126, 131, 140, 144, 145, 149, 152, 161, 190, 191, 200),
        Label.WALL: (113, 146, 164, *range(171, 178), 185, 199),
        Label.WINDOW: (68, 109, 180, 181),
        Label.CHAIR: (15, 62),
        Label.BED: (65,),
        Label.SOFA: (63,),
        Label.TABLE: (67, 69, 110, 165, 189),
        Label.TV: (72,),
        Label.DOOR: (71, 112),
        Label.CABINET: (98, 107, 108, 188),
        Label.FURN: (81, 123, 156),
        PERSON: (1, 32),
        UNLABELLED: (*_COCO_OUTDOORS, 169, 178, 183, 184, 187, 192, 193, 194, 197),
    }
)
_COCO_PANOPTIC_IDS = (
    *sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}),
    *(92, 93, 95, 100, 107, 109, 112, 118, 119, 122, 125, 128, 130, 133, 138, 141, 144, 145, 147, 148, 149),
    *(151, 154, 155, 156, 159, 161, 166, 168, 171, 175, 176, 177, 178, 180, 181, *range(184, 201)),
)

OWN = table_of({label: (label,) for label in (*Label, PERSON)})
BY_NUMBER = {
    "im2pano3d": OWN,
    "ade20k": np.roll(_ADE20K, -1),
    "ade20k_from_1": _ADE20K,
    "coco": _COCO,
    "coco133": _COCO[np.pad(_COCO_PANOPTIC_IDS, (0, 256 - len(_COCO_PANOPTIC_IDS)))],
    "mpcat40": table_of(
        {
            Label.OBJS: range(1, 41),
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
        }
    ),
    "nyu40": table_of(
        {
            Label.OBJS: range(1, 41),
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
            PERSON: (31,),
        }
    ),
}

_NAMES: dict[int, str] = {
    Label.CEILING: "ceiling",
    Label.FLOOR: "floor, floor mat, mat, rug, carpet, stairs, stairway, step, escalator, stage, platform, road, "
    "sidewalk, pavement, path, runway, earth, ground, playingfield",
    Label.WALL: "wall, column, beam, fireplace, fence, railing, bannister, bulletin board, board panel, "
    "otherstructure, structural",
    Label.WINDOW: "window, windowpane, curtain, blind, blinds",
    Label.CHAIR: "chair, armchair, swivel chair, seat, seating, bench, stool, ottoman",
    Label.BED: "bed, cradle",
    Label.SOFA: "sofa, couch",
    Label.TABLE: "table, desk, dining table, diningtable, coffee table, pool table",
    Label.TV: "tv, television, television receiver, tvmonitor, tv monitor, monitor, crt screen",
    Label.DOOR: "door, screen door",
    Label.CABINET: "cabinet, cupboard, wardrobe, dresser, chest of drawers, night stand, counter, countertop, "
    "kitchen island, bar, buffet",
    Label.FURN: "furn, furniture, otherfurniture, shelf, shelves, shelving, bookcase, bookshelf, case, base, "
    "booth, sink, bathtub, shower, shower curtain, gym equipment",
    Label.OBJS: "objs",
    PERSON: "person, people, human, pedestrian, rider, tie",
    UNLABELLED: "unknown, unlabeled, unlabelled, void, background, sky, clouds, fog, building, house, hovel, "
    "skyscraper, tower, roof, bridge, pier, railroad, tree, grass, field, land, dirt, dirt track, gravel, sand, "
    "mud, snow, hill, mountain, water, waterfall, river, lake, sea",
}
BY_NAME = {name: label for label, names in _NAMES.items() for name in names.split(", ")}
