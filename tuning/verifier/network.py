"""The verifier in floating point, for training. cython_src/fields/verifier.pxd computes the same in integers."""

import torch
from torch import Tensor, nn

from tuning.verifier.crops import SIDE
from tuning.verifier.examples import KEYFRAMES

LUMA_LEVELS, CHROMA_LEVELS = 16, 11
GRID = SIDE // 4
EMBEDDING = 16
LARGEST_ACTIVATION = 15.0
OUTPUTS = 8
"""The log odds of the target, of its being unoccluded and of the corrected box's overlap; the correction; identity."""

_BOX = slice(SIDE // 4, -SIDE // 4)
_TARGET_CELLS = GRID * GRID // 4
_OUTSIDE_BOX = (2 * torch.arange(GRID) + 1 - GRID).abs() > GRID // 2
_CELL_ORDER = (_OUTSIDE_BOX | _OUTSIDE_BOX[:, None]).flatten().int().argsort(stable=True)
"""The cells in the box, and then those around it."""


def _pixel_weights() -> Tensor:
    """How much each pixel of a keyframe counts as target and as background."""
    offsets = 2 * torch.arange(SIDE) + 1 - SIDE
    target = ((SIDE * SIDE * 5 // 16 - offsets**2 - offsets[:, None] ** 2) // 32).clamp(min=0)
    background = torch.ones(SIDE, SIDE)
    target, background[_BOX, _BOX] = target * 1.0, 0
    return torch.stack([target * (1 - background), background]).flatten(1)


def _blur_matrix(size: int, share: float) -> Tensor:
    neighbours = torch.ones(size - 1) * share
    return torch.eye(size) * (1 - 2 * share) + neighbours.diag(1) + neighbours.diag(-1)


_PIXEL_WEIGHTS = _pixel_weights()
_LUMA_BLUR = _blur_matrix(LUMA_LEVELS, 0.25)
_CHROMA_BLUR = torch.kron(*[_blur_matrix(CHROMA_LEVELS, 0.125)] * 2)


def colour_bins(crops: Tensor) -> Tensor:
    """`crops` is (..., 3, SIDE * SIDE): Y, then U and V about zero."""
    chroma = crops[..., 1:, :]
    levels = ((3 * chroma.clamp(-31, 31) + 2 * chroma) * (630 / 2**15) + 5.5).clamp(0, CHROMA_LEVELS - 1).floor()
    return (
        ((crops[..., 0, :] / 16).floor() * CHROMA_LEVELS + levels[..., 0, :]) * CHROMA_LEVELS + levels[..., 1, :]
    ).long()


def colour_histograms(bins: Tensor, inside: Tensor) -> Tensor:
    """(example, keyframe, target or background, bin), each summing to about one."""
    weights = _PIXEL_WEIGHTS * inside[:, :, None]
    weights = weights / weights.sum(-1, keepdim=True).clamp(min=1)
    counts = weights.new_zeros(*weights.shape[:3], LUMA_LEVELS * CHROMA_LEVELS**2)
    counts.scatter_add_(-1, bins[:, :, None].expand_as(weights), weights)
    return (_LUMA_BLUR @ counts.unflatten(-1, (LUMA_LEVELS, -1)) @ _CHROMA_BLUR).flatten(-2)


def colour_likelihoods(histograms: Tensor) -> Tensor:
    """From -1 for the background's colours to 1 for the target's, and 0 for a colour that neither has."""
    target, background = histograms.unbind(-2)
    return (target - background) / (target + background + 1 / 1024)


def input_channels(crops: Tensor, inside: Tensor) -> Tensor:
    """(example, crop, channel, pixel). A keyframe's likelihoods are its own; a query's are the keyframes'."""
    bins = colour_bins(crops)
    histograms = colour_histograms(bins[:, :KEYFRAMES], inside[:, :KEYFRAMES])
    own = colour_likelihoods(histograms).gather(-1, bins[:, :KEYFRAMES])
    query_bins = bins[:, KEYFRAMES:].flatten(1)
    likelihoods = [
        torch.cat([own, colour_likelihoods(pooled).gather(-1, query_bins).view(len(bins), -1, SIDE * SIDE)], 1)
        for pooled in (histograms[:, 0], histograms[:, 1:].mean(1))
    ]
    luma, u, v = crops.unbind(-2)
    count = inside.sum(-1, keepdim=True).clamp(min=1)
    centred = (luma - (luma * inside).sum(-1, keepdim=True) / count) * inside
    spread = (centred.square().sum(-1, keepdim=True) / count).sqrt() + 6
    return torch.stack([centred / spread, luma / 128, u / 16, v / 16, *likelihoods], 2).mul_(inside[:, :, None])


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, int(side == 3), bias=False),
        nn.BatchNorm2d(outputs),
        nn.Hardtanh(0, LARGEST_ACTIVATION, inplace=True),
    )


def _largest(values: Tensor) -> Tensor:
    """The maximum along the second of four axes. Pooling does this several times as fast as `amax`."""
    return nn.functional.max_pool2d(values.permute(0, 3, 1, 2), (values.shape[1], 1)).permute(0, 2, 3, 1)[:, 0]


class Verifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(_layer(6, 16, stride=2), _layer(16, 32, stride=2), _layer(32, 32))
        self.embedder = nn.Conv2d(32, EMBEDDING, 1)
        # A layer earns more here, after the correlation, than in the encoder.
        self.mixer = nn.Sequential(_layer(32 + 2 * (_TARGET_CELLS + 2), 32, side=1), _layer(32, 32), _layer(32, 32))
        self.head = nn.Sequential(_layer(32, 32, stride=2), _layer(32, 96, side=GRID // 2), nn.Conv2d(96, OUTPUTS, 1))
        # Which cells lie in the target's box. Only training uses this: it gives the early layers a denser signal.
        self.segmenter = nn.Conv2d(32, 1, 1)

    def forward(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """Return each query's outputs, and its cells' log odds of lying in the box."""
        examples, crops = channels.shape[:2]
        pictures = channels.flatten(0, 1).unflatten(-1, (SIDE, SIDE))
        features = self.encoder(pictures.contiguous(memory_format=torch.channels_last))
        cells = self.embedder(features).permute(0, 2, 3, 1).reshape(examples, crops, GRID * GRID, EMBEDDING)
        cells = cells * (cells.square().sum(-1, keepdim=True) + 1 / 16).rsqrt().to(cells.dtype)
        keys, queries = cells.split([KEYFRAMES, crops - KEYFRAMES], 1)
        keys = keys[:, :, _CELL_ORDER]
        queries = queries.flatten(1, 2).mT
        matches = []
        for group in keys[:, :1], keys[:, 1:]:
            to_target = _largest(
                (group[:, :, :_TARGET_CELLS].flatten(1, 2) @ queries).unflatten(1, (-1, _TARGET_CELLS))
            )
            to_background = group[:, :, _TARGET_CELLS:].flatten(1, 2) @ queries
            matches += [to_target, _largest(to_target[:, :, None]), _largest(to_background[:, :, None])]
        own = features.permute(0, 2, 3, 1).reshape(examples, crops, GRID * GRID, -1)[:, KEYFRAMES:].flatten(1, 2)
        mixed = torch.cat([own, torch.cat(matches, 1).mT.contiguous()], -1)
        mixed = self.mixer(mixed.view(-1, GRID, GRID, mixed.shape[-1]).permute(0, 3, 1, 2))
        return self.head(mixed).view(examples, -1, OUTPUTS).float(), self.segmenter(mixed).view(
            examples, -1, GRID, GRID
        ).float()
