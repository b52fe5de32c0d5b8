import pytest
import torch
from torch.utils.data import default_collate

from im2pano3d_ros.networks.reference.im2pano3d import PaperNetwork, PaperSettings
from im2pano3d_train.config import DataSettings, LossSettings
from im2pano3d_train.data.dataset import PanoramaTensors
from im2pano3d_train.losses.common import class_loss, error_loss
from im2pano3d_train.losses.paper import PaperObjective, distribution_loss, smoothed_labels


def pixels(*rows):
    return torch.tensor(rows).T[None, :, None]


def test_real_labels_are_raised_to_the_floor_and_keep_the_rest_in_proportion():
    smoothed = smoothed_labels(pixels([0.2, 0.6, 0.2], [0.05, 0.9, 0.05]), torch.tensor([[[0, 1]]]), 0.8)
    assert torch.allclose(smoothed, pixels([0.8, 0.15, 0.05], [0.05, 0.9, 0.05]))


def test_the_distribution_loss_compares_shares_and_not_places():
    predicted = pixels([0, 0, 1.0], [0, 1, 0], [0, 1, 0])
    assert distribution_loss(predicted, torch.tensor([[[1, 2, 0]]])) == 0
    assert distribution_loss(predicted, torch.tensor([[[1, 1, 0]]])) == 1


def test_the_error_loss_is_least_at_the_mean_miss():
    misses, tried = torch.tensor([0.1, 0.1, 1.0]), torch.linspace(0.1, 1, 91)
    losses = torch.stack([error_loss(error.log(), misses, torch.ones(3)) for error in tried])
    assert tried[losses.argmin()].item() == pytest.approx(0.4, abs=0.011)


def test_a_batch_with_no_labels_costs_nothing():
    assert class_loss(torch.randn(1, 13, 2, 2), torch.full((1, 2, 2), 255)) == 0


def test_each_term_of_the_papers_loss_reaches_only_its_own_weights():
    network = PaperNetwork(PaperSettings(height=32, channels=2))
    objective, examples = (
        PaperObjective(network, LossSettings()),
        PanoramaTensors(DataSettings(), network, "t"),
    )
    batch = default_collate([examples[0], examples[9]])
    assert objective(batch, 999)["points"] == 0
    terms = objective(batch, 1000)

    def reached(term):
        names, weights = zip(*objective.named_parameters(), strict=True)
        gradients = torch.autograd.grad(terms[term], weights, retain_graph=True, allow_unused=True)
        return " ".join(name for name, gradient in zip(names, gradients, strict=True) if gradient is not None)

    assert "network" not in reached("discriminator") and "discriminator" not in reached("adversarial")
    assert all(f"heads.{kind}" in reached("adversarial") for kind in "pns")
    assert "heads.p" in reached("points") and "heads.n" in reached("points")
    assert "encoder" in reached("room_type") and "decoder" not in reached("room_type")
    assert reached("error") == "network.error_head.weight network.error_head.bias"
