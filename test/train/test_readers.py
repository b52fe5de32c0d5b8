"""Each layout is written here from its own conventions, for a room whose panorama is known."""

import json

import numpy as np
import pytest
from canvases import box_canvas
from PIL import Image

from im2pano3d_ros import InputError
from im2pano3d_ros.classes import ROOM_TYPES, Label
from im2pano3d_train.config import DataSettings
from im2pano3d_train.data.examples import Examples
from im2pano3d_train.data.sources import open_panoramas

TRUTH = box_canvas(256)
BARE = TRUTH.labels != Label.SOFA


def trace(rays):
    """Distance in units of each ray, the normal, and 0 wall, 1 floor or 2 ceiling, in `box_scene` less its sofa."""
    with np.errstate(divide="ignore"):
        hits = abs(np.where(rays > 0, [4, 1.5, 1.3], [2, 3, 1.2]) / rays)
    axis = hits.argmin(2)
    return hits.min(2), -np.sign(rays) * np.eye(3)[axis], np.where(axis < 2, 0, 1 + (rays[..., 2] > 0))


def sphere():
    """The middle of the image looks along +x, and columns run to the right."""
    right, up = np.meshgrid((np.arange(1024) - 511.5) * np.pi / 512, (255.5 - np.arange(512)) * np.pi / 512)
    return trace(np.dstack([np.cos(up) * np.cos(right), -np.cos(up) * np.sin(right), np.sin(up)]))


def save(path, array, dtype=np.uint8):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.round(array).astype(dtype)).save(path)


def colors_of(part):
    return np.array([(200, 0, 0), (0, 200, 0), (0, 0, 200)])[part]


def write_released(root, listing=b"/house/pano/id,3\n"):
    u, v = np.meshgrid((np.arange(160) - 79) / 80, (np.arange(256) - 127) / 80)
    forwards = np.array([(1, 0, 0), (0, 0, 1), (-1, 0, 0), (0, 0, -1)])
    y_up = np.hstack(
        [forwards[k] + forwards[(k + 1) % 4] * u[..., None] - v[..., None] * (0, 1, 0) for k in range(4)]
    )
    depth, normals, part = trace(np.dstack([y_up[..., 0], -y_up[..., 2], y_up[..., 1]]))
    stem = root / "house/pano"
    save(stem / "id_d_r0.4.png", depth * 4000, np.uint16)
    save(
        stem / "id_n_r0.4.png", (np.dstack([normals[..., 0], normals[..., 2], -normals[..., 1]]) + 1) * 127.5
    )
    save(stem / "id_i_r0.4.jpg", colors_of(part))
    save(stem / "id_s_r0.4.png", np.array([1, 2, 17])[part])
    (root / "list.txt").write_bytes(listing)
    return DataSettings(source="released", path=root, listing=root / "list.txt"), "bedroom"


def write_stanford(root):
    distance, _, part = sphere()
    names = ["<UNK>_0_<UNK>_0_0"] * 300 + [
        f"{name}_1_conferenceRoom_1_1" for name in ("wall", "floor", "ceiling")
    ]
    (root / "assets").mkdir()
    (root / "assets/semantic_labels.json").write_text(json.dumps(names))
    name = "area_1/pano/{0}/camera_0a2b_conferenceRoom_1_frame_equirectangular_domain_{0}.png".format
    distance[:20] = 65535 / 512
    save(root / name("depth"), distance * 512, np.uint16)
    save(root / name("rgb"), np.dstack([colors_of(part), 255 + 0 * part]))
    save(root / name("semantic"), np.dstack([0 * part, 1 + 0 * part, 44 + part]))
    return DataSettings(source="stanford", path=root / "area_1"), "office"


def write_structured3d(root):
    distance, _, part = sphere()
    folder = root / "scene_00000/2D_rendering/485/panorama/full"
    save(folder / "depth.png", distance * 1000, np.uint16)
    save(folder / "rgb_rawlight.png", colors_of(part))
    labels = Image.fromarray(np.uint8([1, 2, 22])[part])
    labels.putpalette(bytes(range(256)) * 3)
    labels.save(folder / "semantic.png")
    rooms = [{"ID": 7, "type": "door"}, {"ID": 485, "type": "corridor"}]
    (root / "scene_00000/annotation_3d.json").write_text(json.dumps({"semantics": rooms}))
    return DataSettings(source="structured3d", path=root), "hallway"


def write_plain(root):
    distance, _, part = sphere()
    save(root / "depth/a room.png", distance * 1000, np.uint16)
    save(root / "rgb/a room.jpg", colors_of(part)[::2, ::2])
    save(root / "labels/a room.png", np.array([Label.WALL, Label.FLOOR, Label.CEILING])[part])
    return DataSettings(source="equirectangular", path=root), None


@pytest.mark.parametrize("write", [write_released, write_stanford, write_structured3d, write_plain])
def test_a_layout_reads_as_the_room_that_it_shows(tmp_path, write):
    settings, room_type = write(tmp_path)
    panoramas = open_panoramas(settings)
    room = panoramas[0]
    canvas = room.truth
    assert len(panoramas) == 1 and room.room_type == (ROOM_TYPES.index(room_type) if room_type else -1)
    assert np.quantile(abs(canvas.range_m - TRUTH.range_m)[BARE], 0.97) < 0.005
    assert np.quantile((canvas.normals * TRUTH.normals).sum(2)[BARE], 0.05) > 0.99
    assert (canvas.labels == TRUTH.labels)[BARE].mean() > 0.98
    assert np.median(canvas.colors[TRUTH.labels == Label.FLOOR], axis=0) == pytest.approx((0, 200, 0), abs=4)
    assert canvas.center[2] - canvas.floor_z == pytest.approx(1.2, abs=0.01)
    assert Examples(settings, 32, "any")[0].observed.observed.any()


def test_a_list_saved_by_a_spreadsheet_reads_the_same(tmp_path):
    settings, _ = write_released(tmp_path, b'\xef\xbb\xbf"/house/pano/id", 3,\r\n,\r\n\r\n')
    assert [open_panoramas(settings)[0].room_type, len(open_panoramas(settings))] == [2, 1]


def test_a_bad_row_is_named(tmp_path):
    with pytest.raises(InputError, match=r"list\.txt, line 2"):
        open_panoramas(write_released(tmp_path, b"/house/pano/id,3\n/house/pano/id,9\n")[0])


@pytest.mark.parametrize(
    ("shape", "dtype", "cause"),
    [((8, 16), np.uint8, "16-bit"), ((8, 8), np.uint16, "2 to 1"), ((8, 16, 3), np.uint8, "one channel")],
)
def test_an_image_that_is_not_a_depth_panorama_is_named(tmp_path, shape, dtype, cause):
    save(tmp_path / "depth/bad.png", np.ones(shape), dtype)
    with pytest.raises(InputError, match=rf"bad\.png.*{cause}"):
        open_panoramas(DataSettings(source="equirectangular", path=tmp_path))[0]
