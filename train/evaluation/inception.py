"""The paper's inception score: how often a classifier of true label maps finds the room's type in a predicted one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from im2pano3d_ros.classes import CLASS_NAMES, ROOM_TYPES
from im2pano3d_ros.geometry import skybox
from im2pano3d_ros.networks.layers import WrapConv
from im2pano3d_train.data.room import UNKNOWN_ROOM, TrueRoom

_SIZE = skybox.shape(16)
_STEPS, _BATCH = 300, 32


class RoomClassifier:
    """Two convolutions, trained in seconds. The paper's is a ResNet-50, so the scores do not compare with its own."""

    def __init__(self, rooms: Sequence[TrueRoom]) -> None:
        rooms = [room for room in rooms if room.room_type != UNKNOWN_ROOM]
        maps = torch.stack([_shares(room.truth.labels) for room in rooms])
        types = torch.tensor([room.room_type for room in rooms])
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self._network = nn.Sequential(
                WrapConv(len(CLASS_NAMES), 24, 2),
                nn.ReLU(),
                WrapConv(24, 48, 2),
                nn.ReLU(),
                nn.AdaptiveAvgPool2d(1),
                nn.Flatten(),
                nn.Linear(48, len(ROOM_TYPES)),
            )
            optimizer = torch.optim.AdamW(self._network.parameters(), 0.005, weight_decay=0.1)
            for chosen in torch.randint(len(rooms), (_STEPS, _BATCH)):
                optimizer.zero_grad()
                rolled = maps[chosen].roll(int(chosen[0]), -1)
                functional.cross_entropy(self._network(rolled), types[chosen]).backward()
                optimizer.step()
        self._network.eval()

    @torch.inference_mode()
    def __call__(self, labels: np.ndarray) -> int:
        return int(self._network(_shares(labels)[None]).argmax())


def _shares(labels: np.ndarray) -> torch.Tensor:
    """The root of each class's share of each block, so that small things count."""
    one_hot = torch.from_numpy(labels == np.arange(len(CLASS_NAMES))[:, None, None]).float()
    return functional.adaptive_avg_pool2d(one_hot, _SIZE).sqrt()
