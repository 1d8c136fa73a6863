"""The network of grade_cli/features/tissue/network.py in torch, and its optimiser."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional


def _normalised(inputs, outputs, side, stride=1):
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding=min(side // 2, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    def __init__(self, inputs, widths, outputs):
        super().__init__()
        pairs = list(pairwise(widths))
        self.stem = _normalised(inputs, widths[0], 4, 2)
        self.down = nn.ModuleList(_normalised(fine, coarse, 3, 2) for fine, coarse in pairs)
        self.across = nn.ModuleList(_normalised(coarse, coarse, 3) for _, coarse in pairs)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.merge = nn.ModuleList(
            _normalised(fine, fine, 3 if depth else 1) for depth, (fine, _) in enumerate(pairs)
        )
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, pictures):
        levels = [self.stem(pictures.permute(0, 3, 1, 2) / 255)]
        for down, across in zip(self.down, self.across, strict=True):
            levels.append(across(down(levels[-1])))
        values = levels.pop()
        for depth, finer in reversed(list(enumerate(levels))):
            values = self.merge[depth](finer + functional.interpolate(self.up[depth](values), scale_factor=2))
        return self.head(values)

    def matrices(self):
        """The layers as the package reads them, with batch normalisation folded in."""
        for name, layer in self.eval().named_modules():
            if isinstance(layer, nn.Sequential):
                layer = nn.utils.fuse_conv_bn_eval(layer[0], layer[1])
            elif not isinstance(layer, nn.Conv2d) or layer.bias is None:
                continue
            weight = layer.weight / 255 if name == "stem" else layer.weight
            matrix = torch.vstack([weight.permute(2, 3, 1, 0).flatten(0, 2), layer.bias])
            yield name, matrix.detach().half().contiguous().numpy()


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised steps (Jordan et al. 2024). torch's own takes no convolutions."""

    def __init__(self, parameters, lr):
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                step = weight.grad.lerp(momentum.lerp_(weight.grad, 0.08), 0.92).flatten(1)
                step = step / (step.norm() + 1e-9)
                for _ in range(5):
                    gram = step @ step.T
                    step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
                weight.mul_(1 - 0.03 * group["lr"]).sub_(step.view(weight.shape), alpha=group["lr"])
