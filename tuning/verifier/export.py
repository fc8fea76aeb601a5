"""Round a trained verifier to the file that edgetrack.tracking.methods.verifier reads."""

from pathlib import Path

import numpy as np
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from edgetrack.tracking.methods.lookup import LANES
from tuning.verifier.network import Verifier

_ACTIVATION_ONE, _WEIGHT_ONE, _LARGEST_STEP = 2**10, 2**15, 127


def save_weights(model: Verifier, path: Path) -> None:
    """Weights are kept in 8 bits, with a 16-bit step for each output."""
    model.eval()
    arrays = {}
    for number, layer in enumerate([*model.encoder, model.embedder, *model.mixer, *model.head]):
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
