"""The Muon optimiser of Jordan and others: momentum, whose singular values are all brought near 1 before the step.

PyTorch's own works in bfloat16, which many CPUs only emulate. That takes a fifth of the training time.
"""

import torch
from torch import Tensor

_QUINTIC = 3.4445, -4.775, 2.0315


def _orthogonalised(matrix: Tensor) -> Tensor:
    """By Newton and Schulz's iteration. The matrix is no taller than it is wide."""
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: list[Tensor], rate: float, weight_decay: float, momentum: float) -> None:
        super().__init__(kernels, {"lr": rate})
        self._weight_decay, self._momentum = weight_decay, momentum
        self._means = [torch.zeros_like(kernel) for kernel in kernels]

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for kernel, mean in zip(group["params"], self._means, strict=True):
            mean.lerp_(kernel.grad, 1 - self._momentum)
            direction = _orthogonalised(kernel.grad.lerp(mean, self._momentum).flatten(1))
            kernel.mul_(1 - group["lr"] * self._weight_decay).sub_(direction.view(kernel.shape), alpha=group["lr"])
