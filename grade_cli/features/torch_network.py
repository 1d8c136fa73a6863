"""Runs pretrained vision networks other than DINOv2, and sets torch up. Needs the extra `deep`."""

import importlib.util
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from grade_cli.arrays import Floats
from grade_cli.errors import UsageError

_LAST_NORMS = ("layernorm", "post_layernorm", "norm")  # as ViT, CLIP and DINOv3 name it
_UNUSED_WEIGHTS = ("pooler", "mask_token", "num_batches_tracked")


def require_deep(what: str = "this recipe") -> None:
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise UsageError(
            f"{what} needs the extra `deep`. In a checkout of grade-cli, run: pip install '.[deep]'"
        )


def device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def repeatable() -> Iterator[None]:
    """Around all work in torch. Its settings are global, so a caller in Python gets her own back."""
    import torch

    threads, deterministic = torch.get_num_threads(), torch.backends.cudnn.deterministic
    torch.set_num_threads(1)  # sums over several threads depend on how many there are
    torch.backends.cudnn.deterministic = True
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.deterministic = deterministic


@repeatable()
def all_layers(folder: Path, pixels: Floats) -> list[tuple[Floats, Floats]]:
    """For scaled pixels (H, W, 3), each layer's summary (D,) and its features (rows, columns, D)."""
    import torch

    try:
        network = _load(folder)
        with torch.inference_mode():
            return _layers(network, torch.from_numpy(pixels).permute(2, 0, 1)[None].to(device()))
    except MemoryError:
        raise
    except Exception as error:  # each of the hundreds of architectures fails in its own way
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UsageError(
            f"the backbone {folder} cannot be used: {cause}. "
            "Choose a plain vision transformer or a convolutional network."
        ) from error


def _layers(network: Any, pixels: Any) -> list[tuple[Floats, Floats]]:
    options = {"output_hidden_states": True}
    if "interpolate_pos_encoding" in inspect.signature(network.forward).parameters:
        options["interpolate_pos_encoding"] = True  # or it takes only the size that it was trained at
    output = network(pixels, **options)
    states = output.hidden_states[1:]
    if states[0].ndim == 4:  # a convolutional network
        maps = [state[0].permute(1, 2, 0).cpu().numpy() for state in states]
        return [(features.mean(axis=(0, 1)), features) for features in maps]

    rows, columns = (side // getattr(network.config, "patch_size", 1) for side in pixels.shape[2:])
    norm = next((getattr(network, name) for name in _LAST_NORMS if hasattr(network, name)), None)
    extra = states[-1].shape[1] - rows * columns  # a class token and registers, which come first
    if norm is None or extra < 0 or "ids_restore" in output:  # a masked autoencoder shuffles its patches
        raise ValueError(f"{network.config.model_type} does not keep one token for each patch")
    layers = [norm(state)[0].cpu().numpy() for state in states]
    return [
        (tokens[0] if extra else tokens.mean(axis=0), tokens[extra:].reshape(rows, columns, -1))
        for tokens in layers
    ]


@cache
def _load(folder: Path) -> Any:
    import torch
    import transformers

    with _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
        whole, loading = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    network = getattr(whole, "vision_model", whole)  # CLIP and SigLIP also have a half for text
    if "pixel_values" not in inspect.signature(network.forward).parameters:
        raise ValueError(f"{whole.config.model_type} does not take pictures")
    # transformers would fill these with random numbers, and others in each process.
    if lacking := [key for key in loading["missing_keys"] if not any(map(key.count, _UNUSED_WEIGHTS))]:
        raise ValueError(f"its weights lack {min(lacking)}")
    return network.float().eval().to(device())


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
