"""Train the verifier on examples, each shown turned, mirrored and recoloured anew every time."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from tuning.verifier.examples import KEYFRAMES
from tuning.verifier.muon import Muon
from tuning.verifier.network import GRID, OUTPUTS, Verifier, input_channels

BATCH = 32
_KERNEL_RATE, _OTHER_RATE, _WEIGHT_DECAY = 0.01, 0.003, 0.015
_SEARCH_ODDS = 20
_PRESENT_FROM, _ABSENT_BELOW = 0.5, 0.3
"""Shares of the target that show. Between them either answer is fair."""


class Batch(NamedTuple):
    channels: Tensor
    corrections: Tensor
    visible: Tensor
    is_turned: Tensor


def _chance(probability: float, *shape: int) -> Tensor:
    return (torch.rand(*shape) < probability).float()


def _recoloured(crops: Tensor) -> Tensor:
    """Each example gets new colours, and each of its crops a smaller change of light."""
    examples, count = crops.shape[:2]
    angle = torch.randn(examples) * torch.where(torch.rand(examples) < 0.5, 0.1, 3)
    saturation = (0.3 * torch.randn(examples)).exp() * _chance(0.85, examples)
    contrast = (0.2 * torch.randn(examples) - 0.08 - _chance(0.08, examples)).exp() * (1 - 2 * _chance(0.15, examples))
    cos, sin, zero = saturation * angle.cos(), saturation * angle.sin(), torch.zeros(examples)
    leak = 0.3 * torch.randn(2, examples)
    mixing = torch.stack([contrast, *leak, zero, cos, -sin, zero, sin, cos], -1).view(examples, 1, 3, 3)
    offset = torch.stack([110 * (1 - contrast.abs()) + 255 * (contrast < 0) * contrast.abs(), zero, zero], -1)
    offset += torch.randn(examples, 3) * torch.stack([zero + 10, 3 * saturation, 3 * saturation], -1)

    amount = torch.tensor([0.02, 0.06, 0.2])[torch.randint(3, (examples, 1, 1))]
    light = (
        torch.randn(examples, 1, 3)
        * torch.linspace(1, 0, KEYFRAMES + 1)[torch.arange(count).clamp(max=KEYFRAMES), None] ** 2
    )
    light = amount * (1.5 * light + 0.6 * torch.randn(examples, count, 3))
    relight = torch.eye(3).repeat(examples, count, 1, 1)
    relight[..., 1:, 0] = 0.15 * light[..., 1:] * (saturation > 0).view(-1, 1, 1)
    relight *= light[..., 0, None, None].exp()
    crops = relight @ mixing @ crops + relight @ offset.view(examples, 1, 3, 1)
    # Highlights that the sensor clipped stay clipped when the exposure is taken out again.
    ceiling = torch.where(torch.rand(examples, 1, 1) < 0.03, torch.rand(examples, 1, 1) * 100 + 120, 255)
    crops[:, KEYFRAMES:, 1:] *= (crops[:, KEYFRAMES:, :1] < ceiling[..., None] + 20).float()
    crops[:, KEYFRAMES:, 0].clamp_(max=ceiling)
    crops[:, :, 0].clamp_(1, 255)
    return crops.clamp_(-128, 255).round_()


def batch_of(examples: NDArray, vary: bool) -> Batch:
    crops = torch.from_numpy(np.ascontiguousarray(examples["crops"])).permute(0, 1, 4, 2, 3)
    corrections = torch.from_numpy(examples["corrections"].copy())
    if vary:
        crops = crops.contiguous()
        for axis, share in enumerate((0.5, 0.25)):
            chosen = torch.rand(len(crops)) < share
            crops[chosen] = crops[chosen].flip(-1 - axis)
            corrections[chosen, :, axis] *= -1
        chosen = torch.rand(len(crops)) < 0.25
        crops[chosen], corrections[chosen] = crops[chosen].mT, corrections[chosen][..., [1, 0, 3, 2]]
    crops = crops.flatten(-2).float() - torch.tensor([0, 128, 128])[:, None]
    inside = crops[:, :, 0].clamp(max=1)
    channels = input_channels(_recoloured(crops) if vary else crops, inside)
    return Batch(channels, corrections, *(torch.from_numpy(examples[name].copy()) for name in ("visible", "is_turned")))


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """Of the boxes that two corrections lead to."""
    sizes = first[..., 2:].exp(), second[..., 2:].exp()
    shared = ((sizes[0] + sizes[1]) / 2 - (first - second)[..., :2].abs()).minimum(torch.minimum(*sizes))
    shared = shared.clamp(min=0).prod(-1)
    return shared / (sizes[0].prod(-1) + sizes[1].prod(-1) - shared)


def _cells_in_box(corrections: Tensor) -> Tensor:
    middles = (torch.arange(GRID) + 0.5) * 2 / GRID - 1
    shares = (corrections[..., 2:, None].exp() / 2 - (middles - corrections[..., :2, None]).abs()) * GRID / 2 + 0.5
    x, y = shares.clamp(0, 1).unbind(-2)
    return y[..., None] * x[..., None, :]


def loss_of(outputs: Tensor, cells: Tensor, batch: Batch) -> Tensor:
    def cross_entropy(log_odds: Tensor, wanted: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(log_odds, wanted, reduction="none")

    present = (batch.visible >= _PRESENT_FROM).float()
    judged = present + (batch.visible < _ABSENT_BELOW)
    predicted = outputs[..., 3:7] / 4
    overlaps = overlap(predicted, batch.corrections)
    segmentation = cross_entropy(cells, _cells_in_box(batch.corrections) * present[..., None, None]).mean((-1, -2))
    errors = (predicted - batch.corrections).abs() * torch.tensor([1.5, 1.5, 1, 1])
    # A search of the whole frame meets thousands of negatives for each positive, and may wait for a clear view.
    identity = _SEARCH_ODDS * (batch.visible == 0) + (batch.visible > 0.8) * ~batch.is_turned[:, None]
    return (
        0.25 * identity * cross_entropy(outputs[..., 7], present)
        + judged * (cross_entropy(outputs[..., 0], present) + 2 * segmentation)
        + 0.5 * (batch.visible > 0) * cross_entropy(outputs[..., 1], ((batch.visible - 0.7) / 0.25).clamp(0, 1))
        + present * (2 * errors.sum(-1) + cross_entropy(outputs[..., 2], overlaps.detach()))
    ).mean()


def train(model: Verifier, examples: NDArray, steps: int, rate: float, random: np.random.Generator) -> None:
    """`rate` scales the learning rates."""
    model.train().to(memory_format=torch.channels_last)
    kernels = [weights for weights in model.parameters() if weights.ndim > 1 and len(weights) > OUTPUTS]
    others = [weights for weights in model.parameters() if all(weights is not kernel for kernel in kernels)]
    optimisers = [
        Muon(kernels, _KERNEL_RATE, _WEIGHT_DECAY, momentum=0.9),
        torch.optim.Adam(others, _OTHER_RATE, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate * min((step + 1) / 50, 1 - step / steps))
        for optimiser in optimisers
    ]
    for _ in tqdm(range(steps), "Training", mininterval=5):
        batch = batch_of(examples[random.integers(len(examples), size=BATCH)], vary=True)
        outputs, cells = model(batch.channels)
        model.zero_grad()
        loss_of(outputs, cells, batch).backward()
        for part in (*optimisers, *schedules):
            part.step()


@torch.no_grad()
def measure(model: Verifier, examples: NDArray) -> dict[str, float]:
    """The overlap before and after correction, and the share of negatives passed at the cost of 3% of positives."""
    model.eval()
    batches = [batch_of(examples[start : start + BATCH], vary=False) for start in range(0, len(examples), BATCH)]
    outputs = torch.cat([model(batch.channels)[0] for batch in batches])
    corrections, visible = (torch.cat(parts) for parts in list(zip(*batches, strict=True))[1:3])
    clear = visible == 1
    threshold = outputs[clear][:, 0].quantile(0.03)
    return {
        "overlap before": overlap(0 * corrections, corrections)[clear].mean().item(),
        "overlap after": overlap(outputs[..., 3:7] / 4, corrections)[clear].mean().item(),
        "negatives passed": (outputs[visible == 0][:, 0] > threshold).float().mean().item(),
    }
