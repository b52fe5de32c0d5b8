"""Whether a module can be recorded as a CUDA graph, as far as that shows without a GPU."""

from copy import deepcopy

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_ON_THE_HOST = ("_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "unique", "equal")


class _Watch(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert not any(word in operation.__name__ for word in _ON_THE_HOST), f"{operation} needs the host"
        is_random = torch.Tag.nondeterministic_seeded in operation.tags
        assert not is_random or "attention" in operation.__name__, f"{operation} is random"
        if operation.__name__.startswith("index"):
            indices = args[1] if isinstance(args[1], list | tuple) else []
            assert not any(each is not None and each.dtype == torch.bool for each in indices), "a mask index"
        return operation(*args, **(kwargs or {}))


def assert_capturable(module, **arrays):
    """No value is read on the host or taken from it, and every tensor follows the inputs to their device."""
    module, inputs = deepcopy(module).eval(), {name: torch.tensor(each) for name, each in arrays.items()}
    with torch.no_grad(), _Watch(), torch.device("meta"):
        # A tensor that is made with no device lands on "meta", and cannot be mixed with the others.
        assert all(each.device.type == "cpu" for each in module(**inputs))
