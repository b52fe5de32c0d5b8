import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from capture import assert_capturable
from torch import nn

from im2pano3d_ros import Config, InputError
from im2pano3d_ros.networks.layers import WrapConv
from im2pano3d_ros.networks.runtime import gpu, runner
from im2pano3d_ros.networks.runtime.device import thread_limit
from im2pano3d_ros.networks.runtime.runner import Runner

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
]


class Small(nn.Module):
    def __init__(self, gain=1.0, finish=lambda logits: logits):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(WrapConv(3, 8), nn.ReLU(), nn.ConvTranspose2d(8, 5, 2), nn.BatchNorm2d(5))
        self.layers(3 * torch.randn(4, 3, 8, 8) + 1)
        self.gain, self.finish = gain, finish

    def forward(self, image):
        logits = self.finish((self.layers(image) * self.gain).float())
        return logits, logits.argmax(1)


def picture(seed=0, width=8):
    return np.random.default_rng(seed).standard_normal((1, 3, 6, width), np.float32)


def expected(module, image):
    with torch.no_grad():
        return module.eval()(torch.from_numpy(image))[0].numpy()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("half", "tolerance"), [(False, 5e-3), (True, 0.1)])
@pytest.mark.parametrize("capture", [False, True])
def test_results_are_the_modules_own_from_any_thread(device, half, tolerance, capture):
    module = Small()
    run = Runner("test", module, Config(device=device, half_precision=half), capture)
    assert module.training and isinstance(module.layers[3], nn.BatchNorm2d)
    images = [picture(seed, 8 + seed % 2) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda image: run(image=image), images))
    for image, (logits, labels) in zip(images, results, strict=True):
        assert logits.dtype == np.float32 and np.array_equal(labels, logits.argmax(1))
        assert abs(logits - expected(module, image)).max() < tolerance


def test_an_overflow_in_float16_falls_back_to_float32(monkeypatch, caplog):
    monkeypatch.setattr(runner, "fastest_precision", lambda device: torch.float16)
    module = Small(gain=1e6)
    logits, _ = Runner("test", module, Config(device="cpu"))(image=picture())
    assert np.allclose(logits, expected(module, picture()), atol=10) and "overflowed" in caplog.text
    with pytest.raises(RuntimeError, match="test's output is not finite"):
        Runner("test", Small(gain=np.inf), Config(device="cpu"))(image=picture())


def test_the_log_says_which_device_and_why(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with caplog.at_level(logging.INFO, "im2pano3d_ros"):
        Runner("test", Small(), Config(half_precision=False))
    assert "runs on cpu in float32: 'device' is auto, and torch" in caplog.text
    with pytest.raises(InputError, match="'device' is cuda, but torch"):
        Runner("test", Small(), Config(device="cuda"))


def test_the_thread_limit_is_the_calling_threads_alone():
    before = torch.get_num_threads()
    with thread_limit(1), ThreadPoolExecutor(1) as pool:
        assert (torch.get_num_threads(), pool.submit(torch.get_num_threads).result()) == (1, before)
    with thread_limit(before + 1):
        assert torch.get_num_threads() == before


@pytest.mark.slow
def test_a_replayed_graph_sees_new_inputs_and_leaves_old_results(monkeypatch):
    """With stand-ins for CUDA: a graph runs the same work on the same tensors."""
    state = SimpleNamespace(replays=0, graph=None)

    def doubled(image):
        output = 2 * image
        if state.graph:
            state.graph.work = lambda: output.copy_(2 * image)
        return [output]

    class Graph:
        def replay(self):
            state.replays += 1
            self.work()

    @contextmanager
    def capturing(graph, stream, capture_error_mode):
        state.graph = graph
        yield
        state.graph = None

    waits = SimpleNamespace(device="cpu", synchronize=lambda: None, record=lambda stream: None)
    stand_ins = {"CUDAGraph": Graph, "graph": capturing, "Event": lambda blocking: waits}
    for name, stand_in in (stand_ins | {"device": nullcontext, "stream": nullcontext}).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(gpu, "_pinned_like", torch.empty_like)
    call = gpu.GpuCall(doubled, {"image": torch.zeros(2)}, waits, capture=True)
    results = [call({"image": torch.full((2,), value)})[0].tolist for value in (1.0, 3.0)]
    assert [each() for each in results] == [[2, 2], [6, 6]] and state.replays == 2


@pytest.mark.parametrize(
    "finish",
    [lambda x: x / x.max().item(), lambda x: x + x.new_tensor([1.0]), lambda x: x * torch.ones(x.shape)],
)
def test_what_a_graph_cannot_hold_is_noticed(finish):
    assert_capturable(Small(), image=picture())
    with pytest.raises((AssertionError, RuntimeError)):
        assert_capturable(Small(finish=finish), image=picture())


@pytest.fixture
def faulty_gpu(monkeypatch):
    """A stand-in that computes on the CPU, and fails at whichever steps are put in `failing`."""
    state = SimpleNamespace(failing=set(), tried=[])

    def attempt(step):
        state.tried.append(step)
        if step in state.failing:
            raise RuntimeError("CUDA error: no kernel image is available\nand more")

    def gpu_module(module, function, device):
        def call(inputs, capture):
            attempt("graph" if capture else "eager")
            return [each.numpy() for each in module(**inputs)]

        attempt("move")
        return call

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(gpu, "GpuModule", gpu_module)
    return state


@pytest.mark.parametrize(
    ("failing", "tried", "words"),
    [
        ("graph", "move graph eager eager", "runs with no CUDA graph: CUDA error"),
        ("graph eager", "move graph eager", "runs on cpu in float32: torch"),
        ("move", "move", "failed on cuda:0 (CUDA error: no kernel image is available)"),
    ],
)
def test_with_auto_a_gpu_that_fails_is_given_up_once(faulty_gpu, caplog, failing, tried, words):
    faulty_gpu.failing, module = set(failing.split()), Small()
    run = Runner("test", module, Config(half_precision=False))
    for seed in range(2):
        assert abs(run(image=picture(seed))[0] - expected(module, picture(seed))).max() < 5e-3
    assert faulty_gpu.tried == tried.split() and words in caplog.text


def test_a_gpu_that_was_asked_for_and_fails_is_named(faulty_gpu):
    faulty_gpu.failing = {"graph", "eager"}
    with pytest.raises(InputError, match=r"no kernel image.*auto or cpu"):
        Runner("test", Small(), Config(device="cuda", half_precision=False))(image=picture())
