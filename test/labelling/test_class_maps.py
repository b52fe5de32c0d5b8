import numpy as np
import pytest

from im2pano3d_ros import InputError
from im2pano3d_ros.classes import PERSON, UNLABELLED, Label
from im2pano3d_ros.labelling.class_maps import class_table, labels_named


@pytest.mark.parametrize(
    ("name", "wall", "sofa", "tv", "person", "nothing"),
    [
        ("", 2, 6, 8, 254, 13),
        ("ADE20K", 0, 23, 89, 12, 150),
        ("ade20k_from_1", 1, 24, 90, 13, 0),
        ("coco", 172, 63, 72, 1, 0),
        ("coco133", 131, 57, 62, 0, 133),
        ("nyu40", 1, 6, 25, 31, 0),
        ("mpcat40", 1, 10, 22, None, 41),
    ],
)
def test_a_shipped_map_follows_its_data_set(name, wall, sofa, tv, person, nothing):
    table = class_table(name)
    assert table[[wall, sofa, tv, nothing, 255]].tolist() == [Label.WALL, Label.SOFA, Label.TV, 255, 255]
    assert set(Label) <= set(table)
    assert table[person] == PERSON if person is not None else PERSON not in table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_map_in_yaml(tmp_path, encoding):
    path = tmp_path / "map.yaml"
    path.write_bytes("# Ours.\r\n0: wall\r\n'7': Sofa \r\n010: person\r\n9: unknown\r\n".encode(encoding))
    assert class_table(str(path))[[0, 7, 10, 9, 11]].tolist() == [Label.WALL, Label.SOFA, PERSON, 255, 255]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no 'number: class' lines"),
        ("3: couch", "3 maps to 'couch', which is not one of ceiling"),
        ("wall: 3", "'wall' is not"),
        ("300: wall", "from 0 to 255"),
        ("3: wall\n3: door", "given twice"),
    ],
)
def test_a_faulty_map_is_named(tmp_path, text, message):
    (tmp_path / "map.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        class_table(str(tmp_path / "map.yaml"))


def test_an_unknown_map_lists_the_shipped_ones():
    with pytest.raises(InputError, match="ade20k"):
        class_table("ade")


def test_a_model_is_understood_by_its_names():
    names = ["wall-brick", "bed ", "sofa, couch, lounge", "Person", "sky", "tv_monitor", "teddy bear"]
    expected = [Label.WALL, Label.BED, Label.SOFA, PERSON, UNLABELLED, Label.TV, Label.OBJS]
    assert np.array_equal(labels_named(dict(enumerate(names))), expected)
    assert labels_named({0: "background", 1: "LABEL_1"}) is None
