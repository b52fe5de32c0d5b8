"""For each network, where its examples come from and what its loss is."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import nn
from torch.utils.data import Dataset

from im2pano3d_train.completion.dataset import VolumeTensors
from im2pano3d_train.completion.losses import ColumnsObjective, SketchObjective
from im2pano3d_train.config import DataSettings, LossSettings
from im2pano3d_train.data.dataset import PanoramaTensors
from im2pano3d_train.floor_plan.dataset import FloorPlanTensors
from im2pano3d_train.floor_plan.objective import FloorPlanObjective
from im2pano3d_train.labeller.objective import ColorObjective
from im2pano3d_train.labeller.views import LabelledViews
from im2pano3d_train.losses.paper import PaperObjective
from im2pano3d_train.losses.planes import PlanesObjective


class Task(NamedTuple):
    dataset: Callable[[DataSettings, Any, str], Dataset]
    """Of (settings, network, series). Item `i` depends only on those and `i`; its `inputs` go to the network."""
    objective: Callable[[Any, LossSettings], nn.Module]
    """Of (network, weights). It keeps `.network`, and maps (batch, step) to named terms."""


TASKS = {
    "planes": Task(PanoramaTensors, PlanesObjective),
    "paper": Task(PanoramaTensors, PaperObjective),
    "columns": Task(VolumeTensors, ColumnsObjective),
    "sketch": Task(VolumeTensors, SketchObjective),
    "floor_plan": Task(FloorPlanTensors, FloorPlanObjective),
    "color": Task(LabelledViews, ColorObjective),
}
