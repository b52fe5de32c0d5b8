import sys

import numpy as np
import pytest
import torch
from mapping_rooms import Robot, room

from im2pano3d_ros import Config, InputError
from im2pano3d_ros.classes import PERSON, UNLABELLED, Label
from im2pano3d_ros.labelling.sources import load_labeller
from im2pano3d_ros.networks.segmentation.shapes import describe
from im2pano3d_ros.sim.camera import DepthCamera, optical_pose
from im2pano3d_ros.sim.house import generate_house

FRAME = Robot(room()).frame()


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


def segformer(transformers, folder, names, biases):
    sizes = {
        "depths": [1] * 4,
        "hidden_sizes": [8] * 4,
        "num_attention_heads": [1] * 4,
        "decoder_hidden_size": 8,
    }
    config = transformers.SegformerConfig(id2label=dict(enumerate(names)), **sizes)
    model = transformers.SegformerForSemanticSegmentation(config).requires_grad_(False)
    model.decode_head.classifier.weight.zero_()
    model.decode_head.classifier.bias.copy_(torch.tensor(biases))
    model.save_pretrained(folder)
    transformers.SegformerImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)
    return str(folder)


def test_the_default_needs_no_transformers_and_the_others_say_that_they_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert load_labeller(Config()) is None
    for name in "color", "owner/model":
        with pytest.raises(InputError, match="pip install transformers"):
            load_labeller(Config(labeller=name))


def test_a_model_that_cannot_be_had_is_one_sentence(transformers, tmp_path):
    transformers.Dinov2Config().save_pretrained(tmp_path / "backbone")
    for settings, message in (
        ({"labeller": "colour"}, "must be geometry, color"),
        ({"labeller": str(tmp_path / "absent")}, "no model folder"),
        ({"labeller": str(tmp_path)}, "cannot be loaded"),
        ({"labeller": str(tmp_path / "backbone")}, "does no semantic segmentation"),
        ({"labeller": "color", "labeller_backbone": str(tmp_path / "backbone")}, "cannot be loaded"),
    ):
        with pytest.raises(InputError, match=message) as caught:
            load_labeller(Config(**settings))
        assert "\n" not in str(caught.value)


def test_classes_that_share_a_label_add_up(transformers, tmp_path):
    folder = segformer(transformers, tmp_path, ["wall", "chair", "armchair"], [0.3, 0.0, 0.0])
    labels = load_labeller(Config(labeller=folder))(FRAME, 0.0)
    assert labels.shape == FRAME.depth.shape
    assert (labels == Label.CHAIR).all()


def test_a_model_with_no_names_needs_a_class_map(transformers, tmp_path):
    folder = segformer(transformers, tmp_path, ["LABEL_0", "LABEL_1"], [0.0, 1.0])
    with pytest.raises(InputError, match="set class_map"):
        load_labeller(Config(labeller=folder))
    assert (load_labeller(Config(labeller=folder, class_map="coco"))(FRAME, 0.0) == PERSON).all()


def test_a_model_that_predicts_masks(transformers, tmp_path):
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[1, 2, 3, 4], layer_type="basic"
    )
    sizes = {
        "feature_size": 32,
        "mask_feature_size": 32,
        "hidden_dim": 32,
        "dim_feedforward": 8,
        "num_queries": 2,
    }
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        encoder_layers=1,
        decoder_layers=2,
        id2label={0: "wall", 1: "couch"},
        **sizes,
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config).requires_grad_(False)
    model.class_predictor.weight.zero_()
    model.class_predictor.bias.copy_(torch.tensor([0.0, 2.0, 3.0]))
    model.save_pretrained(tmp_path)
    transformers.Mask2FormerImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    assert (load_labeller(Config(labeller=str(tmp_path)))(FRAME, 0.0) == Label.SOFA).all()


def test_shape_is_height_and_slope_and_nothing_in_holes():
    depth = FRAME.depth.copy()
    depth[:20], depth[20:30] = 0, np.inf
    known, upness, height = describe(Robot(room()).frame(depth=depth), 0.0, (48, 64))
    assert not known[:15].any()
    assert np.allclose([upness[-3], height[-3]], [[1], [0]], atol=0.01)
    assert np.allclose(upness[20, 20:40], 0, atol=0.01)


@pytest.mark.slow
def test_the_bundled_head_labels_a_house_with_and_without_depth(transformers):
    """Downloads the backbone, the first time."""
    labeller, house, right = load_labeller(Config(labeller="color")), generate_house("labels", "home"), []
    for xy in house.standing_places(np.random.default_rng(0), 3):
        frame = DepthCamera(320, 240).capture(house.scene, optical_pose((*xy, 1.2), 0.7, -0.2), labels=True)
        flat = labeller(frame, 0.0)
        frame.color[:, ::8] ^= 2
        frame.color[:, :40] = 0
        with_depth = labeller(frame, 0.0)
        assert (flat == UNLABELLED)[:, 40:].mean() > (with_depth == UNLABELLED)[:, 40:].mean()
        frame.depth[:] = np.nan
        assert (with_depth[:, :32] == UNLABELLED).all()
        right.append([(each == frame.labels)[:, 40:].mean() for each in (with_depth, labeller(frame, 0.0))])
    assert (np.mean(right, axis=0) > (0.7, 0.6)).all()
