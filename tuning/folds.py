"""Split the clips in two, so that each can be scored by a verifier that has not seen it."""

import string
import zlib
from pathlib import Path

FOLDS = 2


def fold_of(clip_name: str) -> int:
    """Clips whose names differ only in a final number often share footage, so they share a fold."""
    return zlib.crc32(clip_name.rstrip(string.digits + "_").encode()) % FOLDS


def weights_without(fold: int, folder: Path) -> Path:
    return folder / f"without-fold-{fold}.npy"
