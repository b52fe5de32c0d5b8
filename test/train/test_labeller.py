import zipfile

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from im2pano3d_ros import Config, InputError
from im2pano3d_ros.classes import Label
from im2pano3d_train.cli import main
from im2pano3d_train.labeller import points, views
from im2pano3d_train.labeller.photographs import Photographs, cropped

OBJ = "v 0 0 0\nv 1 0 0\nv 1 2 0\nv 0 2 1\nusemtl red\nf 1/1 2/2 3/3 4/4\n"
CATALOGUE = "name#1=Corner sofa\nmodel#1=/a/a.obj\nwidth#1=200\ndepth#1=90\nheight#1=80\n"


@pytest.fixture
def folder(tmp_path):
    """Photographs that are green sofa on the left and blue wall on the right, in NYU40's numbers."""
    for part, name, halves in ("rgb", "a.JPG", [(0, 200, 0), (0, 0, 200)]), ("labels", "a.png", [6, 1]):
        (tmp_path / part).mkdir()
        Image.fromarray(np.array([halves], np.uint8).repeat(60, 0).repeat(40, 1)).save(tmp_path / part / name)
    with zipfile.ZipFile(tmp_path / "library.sh3f", "w") as library:
        library.writestr("PluginFurnitureCatalog.properties", CATALOGUE)
        library.writestr("a/a.obj", OBJ)
        library.writestr("a/a.mtl", "newmtl red\nKd 1 0 0\n")
    return tmp_path


def test_crops_keep_labels_on_their_pixels(folder):
    for seed in range(8):
        color, labels = cropped(*Photographs(folder, "nyu40")[0], (28, 42), 1.3, np.random.default_rng(seed))
        assert ((color[..., 1] > color[..., 2]) == (labels == Label.SOFA)).mean() > 0.95


def test_a_photograph_with_no_labels_is_named(folder):
    (folder / "labels/a.png").unlink()
    with pytest.raises(InputError, match=r"a\.JPG has no labels"):
        Photographs(folder, "")


@pytest.mark.slow
def test_a_head_trains_resumes_and_labels(folder, monkeypatch):
    transformers = pytest.importorskip("transformers")
    monkeypatch.setattr(views, "_RENDERS", 3)
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=1, patch_size=14, image_size=28
    )
    transformers.Dinov2Model(config).save_pretrained(folder / "backbone")
    settings = f"""network.backbone={folder}/backbone network.layers=[1] network.features=16 network.patches=48
        network.width=16 data.path={folder} data.classes=nyu40 data.furniture={folder} data.cache={folder}/cache
        run.steps=40 run.checkpoint_steps=20 run.batch_size=4 run.warmup_steps=1 run.learning_rate=0.03
        run.precision=float32 run.workers=0""".split()
    for out, more in ("whole", []), ("resumed", ["--minutes", "0"]), ("resumed", []):
        assert main(["fit", "--config", "color", "--out", str(folder / out), *settings, *more]) == 0
    whole, resumed = (load_file(folder / out / "weights.safetensors") for out in ("whole", "resumed"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)

    (folder / "points.csv").write_text(
        "image,x,y,label\r\na.JPG,0.2,0.5,sofa\r\na.JPG,0.8,0.5,wall\r\n", "utf-8-sig"
    )
    config = Config(labeller="color", labeller_weights=str(folder / "whole/weights.safetensors"))
    table = points.score_photographs(folder / "rgb", points.read_points(folder / "points.csv"), config)
    assert table["color"]["accuracy"] == 1


def test_scores_count_unknown_as_wrong_and_average_over_true_classes():
    scores = points.scores([(1, 1), (1, 255), (2, 2), (2, 7)])
    assert (scores["accuracy"], scores["IoU"], scores["unknown"]) == (0.5, 0.5, 0.25)


def test_a_bad_row_of_points_is_named(tmp_path, capsys):
    (tmp_path / "points.csv").write_text("image,x,y,label\na.jpg,120,0.5,wall\n")
    assert main(["labels", "--photographs", str(tmp_path), "--points", str(tmp_path / "points.csv")]) == 1
    assert "line 2" in capsys.readouterr().err
