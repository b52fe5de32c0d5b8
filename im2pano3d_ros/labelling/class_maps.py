"""Tables from a source's class numbers to this project's labels."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import yaml

from im2pano3d_ros.classes import CLASS_NAMES, PERSON, UNLABELLED, Label
from im2pano3d_ros.errors import InputError
from im2pano3d_ros.labelling.vocabularies import BY_NAME, BY_NUMBER, OWN, table_of
from im2pano3d_ros.settings.formats.yaml_file import load_mapping

_TARGETS = {name: i for i, name in enumerate(CLASS_NAMES)} | {"person": PERSON, "unknown": UNLABELLED}


def class_table(class_map: str) -> np.ndarray:
    """(256,) uint8 labels, from a shipped map's name or a YAML file of `number: class` lines."""
    if not class_map or class_map.lower() in BY_NUMBER:
        return BY_NUMBER.get(class_map.lower(), OWN)
    if not (path := Path(class_map).expanduser()).is_file():
        raise InputError(f"'class_map' must be one of {', '.join(BY_NUMBER)} or a file, not {class_map!r}")
    if not load_mapping(path):
        raise InputError(f"{path} has no 'number: class' lines")
    numbers: dict[int, list[int]] = {}
    # Read again as text, since YAML takes 010 for 8.
    for number, name in yaml.load(path.read_bytes(), yaml.BaseLoader).items():
        if not number.isdecimal() or int(number) > 255:
            raise InputError(
                f"{path}: each line must be 'number: class', from 0 to 255, and {number!r} is not"
            )
        if (label := _TARGETS.get(str(name).strip().lower())) is None:
            raise InputError(f"{path}: {number} maps to {name!r}, which is not one of {', '.join(_TARGETS)}")
        numbers.setdefault(label, []).append(int(number))
    return table_of(numbers)


def labels_named(names: Mapping[int, str]) -> np.ndarray | None:
    """The label for each of a model's classes, or None if it has no name that is known here."""
    known = [BY_NAME.get(_plain(names[number])) for number in sorted(names)]
    if all(label in (None, UNLABELLED) for label in known):
        return None
    return np.array([Label.OBJS if label is None else label for label in known], np.uint8)


def _plain(name: str) -> str:
    """ADE20K lists synonyms after a comma, and COCO writes a kind after a hyphen, as in `wall-brick`."""
    return re.split("[,;-]", name.lower())[0].replace("_", " ").strip()
