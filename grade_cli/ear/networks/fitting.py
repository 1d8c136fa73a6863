"""Trains a torch network so that a run can be repeated and resumed, and keeps it as plain arrays."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from grade_cli.ear.networks.picture import Squares
from grade_cli.features.torch_network import device, repeatable
from grade_cli.progress import progress
from grade_cli.storage.cache import Arrays, Cache

Network = TypeVar("Network", bound=nn.Module)
Steps = Iterator[tuple[Tensor, float]]  # the loss of each batch, and the learning rate for it

CHECKPOINT_SECONDS = 30
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


@repeatable()
def train_network(
    build: Callable[[], Network],
    epoch_steps: Callable[[Network, int, np.random.Generator], Steps],
    epochs: int,
    seed: int,
    checkpoint: tuple[Cache, str] | None,
) -> Arrays:
    """The weights after Adam. Each epoch has its own seed, so that resuming changes no random draw."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = build().to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        saved = checkpoint[0].get(checkpoint[1]) if checkpoint else None
        first = _restore(network, optimiser, saved) if saved else 0
        last_saved = time.monotonic()
        for epoch in progress(range(first, epochs), "epochs", epochs - first):
            random = np.random.default_rng([seed, epoch])
            torch.manual_seed(int(random.integers(2**31)))
            for loss, rate in epoch_steps(network, epoch, random):
                optimiser.param_groups[0]["lr"] = rate
                optimiser.zero_grad()
                torch.autograd.backward(loss)
                optimiser.step()
            if checkpoint and (epoch + 1 == epochs or time.monotonic() - last_saved >= CHECKPOINT_SECONDS):
                checkpoint[0].put(checkpoint[1], _snapshot(network, optimiser, epoch + 1))
                last_saved = time.monotonic()
    return _weights(network)


@repeatable()
def trained(build: Callable[[], Network], weights: Arrays) -> Network:
    """Ready to run on the processor, where one picture is done before a GPU has started."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    _load_weights(network, weights)
    return network.eval().requires_grad_(False)


def as_batch(pictures: Squares, network: nn.Module) -> Tensor:
    """(images, planes, side, side) in [0, 1], stored channels last, which convolves fastest."""
    return torch.tensor(pictures, device=next(network.parameters()).device).permute(0, 3, 1, 2) / 255


def fast_arithmetic() -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device() == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported())


def _weights(network: nn.Module) -> Arrays:
    return {name: each.cpu().numpy().copy() for name, each in network.state_dict().items()}


def _load_weights(network: nn.Module, weights: Arrays) -> None:
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})


def _snapshot(network: nn.Module, optimiser: torch.optim.Adam, epochs_done: int) -> Arrays:
    adam = {
        f"{name}/{part}": optimiser.state[parameter][part].cpu().numpy()
        for name, parameter in network.named_parameters()
        for part in _ADAM_STATE
    }
    return {"epochs_done": np.array([epochs_done])} | _weights(network) | adam


def _restore(network: nn.Module, optimiser: torch.optim.Adam, saved: Arrays) -> int:
    _load_weights(network, saved)
    for name, parameter in network.named_parameters():
        step, *moments = (torch.tensor(saved[f"{name}/{part}"]).to(parameter.device) for part in _ADAM_STATE)
        # Fused Adam walks memory in order, so the moments must be laid out as their parameter is.
        moments = [torch.empty_like(parameter).copy_(moment) for moment in moments]
        optimiser.state[parameter] = dict(zip(_ADAM_STATE, (step, *moments), strict=True))
    return int(saved["epochs_done"][0])
