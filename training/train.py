"""Train the tissue mask's two networks: `python -m training.train ../shared/data`"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.numpy import save
from torch.nn import functional

from grade_cli.features.tissue.network import WEIGHTS
from training.examples import FOCUS, write_examples
from training.sources import UNKNOWN
from training.unet import Muon, UNet

SCREENS, SHARD = 12000, 1000
cross_entropy = functional.binary_cross_entropy_with_logits


def layout_losses(network, overviews, layouts, is_air):
    field, unknown, ink, unknown_ink = (layouts / 255).split(1, dim=1)
    is_field, has_ink, in_air = network(overviews).split(1, dim=1)
    # Writing beside the field must stay out, and bright echoes in. Where all is black, little is at stake.
    level = overviews[:, None, ..., 0] / 255
    weight = (0.5 + 3 * level.clamp(max=0.5) + 3 * (ink > 0) * (1 - field)) * (unknown == 0)
    losses = cross_entropy(
        functional.interpolate(is_field, scale_factor=2, mode="bilinear"), field, weight, reduction="none"
    )
    inked = (functional.max_pool2d(ink, 2) > 0.02).float()
    weight = (
        (1 + 2 * inked)
        * (0.2 + functional.max_pool2d(field, 2))
        * ((functional.max_pool2d(unknown_ink, 2) == 0) | (inked > 0))
    )
    ink_losses = cross_entropy(has_ink, inked, weight, reduction="none")
    air_losses = cross_entropy(in_air.mean((1, 2, 3)), is_air.float(), reduction="none")
    return losses.mean((1, 2, 3)) + 0.6 * ink_losses.mean((1, 2, 3)) + 0.1 * air_losses


def ink_losses(network, tiles, labels):
    middle = np.s_[:, 1:-1, 1:-1]
    ink = (labels == 255).float()
    # A mark's exact rim matters little; a thin mark and a calcification matter much.
    nearby = functional.avg_pool2d(ink, 3, 1, 1)
    weight = torch.where(ink > 0, 3.5 - 2.5 * nearby, torch.where(nearby > 0, 0.3, 1 + 4 * (labels == FOCUS)))
    losses = cross_entropy(
        network(tiles[..., None])[:, 0], ink, weight * (labels != UNKNOWN), reduction="none"
    )
    return losses[middle].mean((1, 2))


def mirrored(name, batch):
    if name == "layout":
        return batch[0].flip(2), batch[1].flip(3), batch[2]
    return batch[0].flip(2), batch[1].flip(2)


# Input channels, widths, outputs; the arrays that it learns from, its losses, its batch and its steps.
NETWORKS = {
    "layout": ((7, (16, 24, 32, 40, 40), 3), ("overviews", "layouts", "is_air"), layout_losses, 16, 9000),
    "ink": ((1, (16, 24, 32), 1), ("tiles", "tile_labels"), ink_losses, 64, 16000),
}


def train(name, shards, network, steps, rate=0.012):
    _, keys, losses_of, batch_size, _ = NETWORKS[name]
    arrays = [torch.from_numpy(np.concatenate([np.load(shard)[key] for shard in shards])) for key in keys]
    network.train().to(memory_format=torch.channels_last)
    matrices = [each for key, each in network.named_parameters() if each.ndim == 4 and "head" not in key]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    optimisers = Muon(matrices, rate), torch.optim.AdamW(others, rate / 3, weight_decay=0)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min(step / 50, 1, 1.4 * (1 - step / steps)))
        for each in optimisers
    ]
    recent, hardness = [], torch.full((len(arrays[0]),), 0.15)
    for step in range(steps):
        offered = torch.randint(len(hardness), (16 * batch_size,))
        chosen = offered[torch.multinomial(hardness[offered] + 0.03, batch_size)]  # the hard ones more often
        batch = [array[chosen] for array in arrays]
        losses = losses_of(network, *(mirrored(name, batch) if step % 3 == 0 else batch))
        loss, hardness[chosen] = losses.mean(), losses.detach().clamp(max=0.4)
        network.zero_grad()
        loss.backward()
        for each in (*optimisers, *schedules):
            each.step()
        recent.append(loss.item())
        if (step + 1) % 500 == 0:
            print(f"{name}: step {step + 1} of {steps}, loss {np.mean(recent[-500:]):.4f}", flush=True)
    return {f"{name}.{part}": matrix for part, matrix in network.matrices()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds hc18, breast, placenta, liver and eardrum")
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    weights = {}
    with tempfile.TemporaryDirectory() as folder:
        shards = {first: Path(folder, f"{first}.npz") for first in range(0, SCREENS, SHARD)}
        for first, shard in shards.items():
            write_examples(data, shard, first, SHARD)
        for name, (shape, *_, steps) in NETWORKS.items():
            weights |= train(name, shards.values(), UNet(*shape), steps)
    WEIGHTS.write_bytes(save(weights))


if __name__ == "__main__":
    main()
