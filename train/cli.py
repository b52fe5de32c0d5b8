"""The `im2pano3d-train` command."""

from collections.abc import Sequence

from im2pano3d_ros.cli import dispatch

COMMANDS = {
    "fit": ("im2pano3d_train.fit", "train a network, or resume or fine-tune one"),
    "evaluate": (
        "im2pano3d_train.evaluation.command",
        "score weights on held-out rooms, worlds or a recording",
    ),
    "labels": (
        "im2pano3d_train.labeller.command",
        "score sources of labels on real frames, photographs or worlds",
    ),
    "pack-furniture": (
        "im2pano3d_train.data.pack",
        "simplify Sweet Home 3D's furniture into a library for data.library",
    ),
    "objects": (
        "im2pano3d_train.evaluation.objects",
        "score boxes against the truth, or calibrate their confidence",
    ),
    "preview": ("im2pano3d_train.preview", "draw training examples"),
    "speed": ("im2pano3d_train.speed", "time training, and the share of it spent rendering"),
    "export": ("im2pano3d_train.export", "write a run's weights for the node, or as ONNX"),
}


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch("im2pano3d-train", COMMANDS, argv)
