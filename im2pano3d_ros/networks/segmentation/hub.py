"""Loading through `transformers`, which is optional, from Hugging Face or a folder."""

from importlib import import_module
from pathlib import Path
from typing import Any

from im2pano3d_ros.errors import InputError


def transformers() -> Any:
    try:
        return import_module("transformers")
    except ImportError as error:
        raise InputError(f"this labeller needs `pip install transformers` ({error})") from error


def pretrained(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`. It downloads once, with progress, and runs no code of a model's."""
    folder, loader = Path(name).expanduser(), getattr(transformers(), kind)
    if not folder.is_dir() and (name.startswith((".", "/", "~")) or name.count("/") > 1):
        raise InputError(f"there is no model folder at {name}")
    try:
        return loader.from_pretrained(folder if folder.is_dir() else name, trust_remote_code=False, **options)
    except Exception as error:  # The hub's client, safetensors and each model raise kinds of their own.
        raise InputError(f"the model {name} cannot be loaded: {one_line(error)}") from error


def whole_model(kind: str, name: str, **options: Any) -> Any:
    """In float32. `transformers` would fill in missing weights at random, and only warn."""
    model, loading = pretrained(kind, name, output_loading_info=True, **options)
    if missing := sorted(loading["missing_keys"]):
        raise InputError(f"{name} was not trained for this: it has no weights for {missing[0]} and others")
    return model.float().eval()


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
