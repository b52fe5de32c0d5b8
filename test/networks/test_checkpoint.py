import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

from im2pano3d_ros import Config, Extrapolator, InputError
from im2pano3d_ros.networks.panorama.extents import EXTENT_CHANNELS
from im2pano3d_ros.networks.runtime import checkpoint

BUNDLED = sorted(checkpoint.bundled("panorama").parent.glob("*.safetensors"))


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_weights_whose_second_half_is_zeros_are_refused(path, tmp_path):
    content = path.read_bytes()
    (tmp_path / "torn").write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(InputError, match="checksum"):
        checkpoint.load_network(tmp_path / "torn")


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_weights_with_no_checksum_as_in_release_0_2_open_whole(path, tmp_path):
    description, tensors = checkpoint.describe_weights(path), load_file(path)
    del description["sha256"]
    save_file(tensors, tmp_path / "old", {"im2pano3d": json.dumps(description)})
    loaded = checkpoint.load_network(tmp_path / "old").state_dict()
    assert all(torch.equal(value, tensors[name].to(value.dtype)) for name, value in loaded.items())


def test_a_panorama_network_of_release_0_2_opens_and_ignores_the_inputs_that_it_never_had(tmp_path):
    path, first_layers = checkpoint.bundled("panorama"), ("stem.0.weight", "skip.weight")
    description, tensors = checkpoint.describe_weights(path), load_file(path)
    del description["sha256"], tensors["box_calibration"]
    tensors |= {name: tensors[name][:, :-EXTENT_CHANNELS].contiguous() for name in first_layers}
    assert tensors["stem.0.weight"].shape == (32, 64)
    save_file(tensors, tmp_path / "old", {"im2pano3d": json.dumps(description)})
    loaded = checkpoint.load_network(tmp_path / "old").state_dict()
    for name in first_layers:
        assert torch.equal(loaded[name][:, :-EXTENT_CHANNELS], tensors[name].float())
        assert not loaded[name][:, -EXTENT_CHANNELS:].any()


def test_a_runs_folder_is_accepted_as_weights(tmp_path):
    with pytest.raises(InputError, match=r"no weights file at .*weights.safetensors"):
        Extrapolator(Config(weights=str(tmp_path)))
    shutil.copy(checkpoint.bundled("panorama"), tmp_path / checkpoint.WEIGHTS_NAME)
    Extrapolator(Config(weights=str(tmp_path)))


def test_each_network_is_listed_under_its_own_name():
    assert [checkpoint.network_type(name).name for name in checkpoint.NETWORKS] == list(checkpoint.NETWORKS)


def test_a_missing_torch_is_one_sentence():
    script = "import sys; sys.modules['torch'] = None; from im2pano3d_ros.cli import main; sys.exit(main(['compile']))"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 1 and "cannot import torch" in ended.stderr and ended.stderr.count("\n") == 1
