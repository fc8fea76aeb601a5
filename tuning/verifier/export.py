"""Round a trained verifier to the file that edgetrack.tracking.methods.verifier reads, and read that back."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from edgetrack.tracking.methods.lookup import LANES
from tuning.verifier.network import Verifier

_ACTIVATION_ONE, _WEIGHT_ONE, _LARGEST_STEP = 2**10, 2**15, 127
_KERNEL_NORM = 1.7
"""About where weight decay holds the length of one output's kernel in training."""


def _layers_of(model: Verifier) -> list[nn.Module]:
    return [*model.encoder, model.embedder, *model.mixer, *model.head]


def save_weights(model: Verifier, path: Path) -> None:
    """Weights are kept in 8 bits, with a 16-bit step for each output."""
    model.eval()
    arrays = {}
    for number, layer in enumerate(_layers_of(model)):
        rectified = isinstance(layer, nn.Sequential)
        convolution = fuse_conv_bn_eval(layer[0], layer[1]) if rectified else layer
        padding = 0, -convolution.out_channels % LANES
        weights = np.pad(convolution.weight.detach().permute(2, 3, 1, 0).numpy(), [(0, 0)] * 3 + [padding])
        biases = np.pad(convolution.bias.detach().numpy(), padding)
        # A gain of at least two leaves room in 16 bits for a sum that is far below zero.
        gain = max(2 ** int(np.ceil(np.log2(abs(weights).max() * 1.01))), 2)
        weights = weights * (_WEIGHT_ONE / gain)
        steps = np.ceil(abs(weights).max(axis=(0, 1, 2)) / _LARGEST_STEP).clip(1)
        kernel, _, inputs, outputs = weights.shape
        stride = convolution.stride[0] if kernel == 3 else kernel
        arrays[f"header{number}"] = np.array([kernel, stride, inputs, outputs, rectified, gain], "<i2")
        arrays[f"biases{number}"] = np.rint(biases * _ACTIVATION_ONE / gain).astype("<i2")
        arrays[f"steps{number}"] = steps.astype("<i2")
        arrays[f"weights{number}"] = np.rint(weights / steps).astype(np.int8)
    record = np.dtype([(name, array.dtype, array.shape) for name, array in arrays.items()])
    np.save(path, np.array(tuple(arrays.values()), record))


@torch.no_grad()
def load_weights(path: Path, channels: Tensor) -> Verifier:
    """The file has each normalisation folded into its layer. Its statistics are measured again, on `channels`."""
    model, stored = Verifier().eval(), np.load(path)

    def unfold(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        norm.running_var, norm.running_mean = torch.var_mean(inputs[0], (0, 2, 3))
        norm.bias += norm.weight * norm.running_mean
        norm.weight *= (norm.running_var + norm.eps).sqrt()

    hooks = []
    for number, layer in enumerate(_layers_of(model)):
        convolution, gain = layer[0] if isinstance(layer, nn.Sequential) else layer, int(stored[f"header{number}"][-1])
        outputs = slice(convolution.out_channels)
        weights = torch.tensor(stored[f"weights{number}"] * (stored[f"steps{number}"] / _WEIGHT_ONE * gain))
        convolution.weight.copy_(weights.permute(3, 2, 0, 1)[outputs])
        layer_biases = layer.bias if layer is convolution else layer[1].bias
        layer_biases.copy_(torch.tensor(stored[f"biases{number}"] / _ACTIVATION_ONE * gain)[outputs])
        if layer is not convolution:
            layer[1].weight.copy_(convolution.weight.flatten(1).norm(dim=1).clamp(min=1e-6) / _KERNEL_NORM)
            convolution.weight /= layer[1].weight.view(-1, 1, 1, 1)
            hooks.append(layer[1].register_forward_pre_hook(unfold))
    model(channels)
    for hook in hooks:
        hook.remove()
    return model
