"""The network of edgetrack/acquire/extent.py in PyTorch, and its training."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval
from tqdm import tqdm

from edgetrack.acquire.extent import LAYERS
from edgetrack.acquire.log_polar import CHANNELS, RAYS, RINGS
from tuning.extent.examples import CELL_ONE
from tuning.verifier.muon import Muon

_BATCH = 64
_KERNEL_RATE, _OTHER_RATE, _WEIGHT_DECAY = 0.015, 0.005, 0.2


class Extent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs = [CHANNELS, *(outputs for *_, outputs in LAYERS)]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(count, outputs, (rays, rings), (stride, 1), (0, rings // 2))
            for count, (rays, rings, stride, outputs) in zip(inputs, LAYERS, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(count) for count in inputs[1:-1])
        self.prior = nn.Parameter(torch.zeros(RINGS))

    def forward(self, cells: Tensor) -> Tensor:
        """From (example, ray, ring, channel) to (example, ring, output)."""
        cells = cells.permute(0, 3, 1, 2)
        for convolution, norm in zip(self.convolutions, self.norms, strict=False):
            if convolution.kernel_size[0] == 3:
                cells = torch.cat([cells[:, :, -1:], cells, cells[:, :, :1]], 2)
            cells = norm(convolution(cells)).relu_()
        return self.convolutions[-1](cells)[:, :, 0].mT + functional.pad(self.prior[:, None], (0, 3))

    def save(self, path: Path) -> None:
        self.eval()
        arrays = {"prior": self.prior}
        for number, layer in enumerate([*map(fuse_conv_bn_eval, self.convolutions, self.norms), self.convolutions[-1]]):
            arrays |= {f"weights{number}": layer.weight.permute(1, 2, 3, 0), f"biases{number}": layer.bias}
        record = np.dtype([(name, "<f2", tuple(array.shape)) for name, array in arrays.items()])
        np.save(path, np.array(tuple(array.detach().numpy() for array in arrays.values()), record))


def _varied(examples: NDArray) -> tuple[Tensor, Tensor]:
    """Some are mirrored, and a few transposed."""
    cells, answers = torch.from_numpy(examples["cells"].copy()), torch.from_numpy(examples["answer"].copy())
    chosen = torch.rand(len(cells)) < 0.5
    cells[chosen] = cells[chosen].flip(1).roll(RAYS // 2, 1)
    answers[chosen, 2] *= -1
    chosen = torch.rand(len(cells)) < 0.15
    cells[chosen] = cells[chosen].flip(1).roll(RAYS // 4, 1)
    answers[chosen] = answers[chosen][:, [0, 1, 3, 2]] * torch.tensor([1, -1, 1, 1])
    return cells / CELL_ONE, answers


def train(model: Extent, examples: NDArray, steps: int, random: np.random.Generator) -> None:
    model.train().to(memory_format=torch.channels_last)
    kernels = [convolution.weight for convolution in model.convolutions[:-1]]
    others = [weights for weights in model.parameters() if all(weights is not kernel for kernel in kernels)]
    optimisers = [Muon(kernels, _KERNEL_RATE, _WEIGHT_DECAY, 0.9), torch.optim.Adam(others, _OTHER_RATE, fused=True)]
    schedules = [torch.optim.lr_scheduler.LambdaLR(each, lambda step: 1 - step / steps) for each in optimisers]
    for _ in tqdm(range(steps), "Training", mininterval=5):
        cells, answers = _varied(examples[random.integers(len(examples), size=_BATCH)])
        outputs = model(cells)
        wanted = (-((torch.arange(RINGS) - answers[:, :1]) ** 2) / 2).softmax(1)
        errors = (outputs[..., 1:] - answers[:, None, 1:]).abs().sum(-1)
        model.zero_grad()
        (functional.cross_entropy(outputs[..., 0], wanted) + 2 * (wanted * errors).sum(1).mean()).backward()
        for part in (*optimisers, *schedules):
            part.step()
