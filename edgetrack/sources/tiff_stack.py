"""Frames from the pages of one TIFF file, as microscopes and thermal cameras save them."""

import contextlib
import itertools
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgetrack.media.pillow import load_pillow
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, check_size
from edgetrack.sources.image_files import imagej_count, tiff_pages
from edgetrack.sources.images import Stills

log = logging.getLogger(__name__)

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PAGES = 20_000  # Pillow's time to list them grows as their square.
_HINT = "save it as a folder of images"


class TiffStack(Stills):
    def __init__(self, path: Path) -> None:
        self._path, self._pillow = path, load_pillow(SourceError)
        self._pages: list[int] = []
        with self._reading(str(path)):
            self._image = self._pillow.open(path, formats=["TIFF"])
        try:
            self._list_pages()
        except SourceError:
            self._image.close()
            raise
        super().__init__(len(self._pages), DEFAULT_RATE)

    def close(self) -> None:
        super().close()
        self._image.close()

    def _list_pages(self) -> None:
        stated, channels = imagej_count(self._image, "images"), imagej_count(self._image, "channels")
        if channels > 1:
            raise SourceError(f"{self._path} has a page for each of {channels} channels", "save one channel")
        try:
            with self._reading(str(self._path)):
                for page in itertools.islice(tiff_pages(self._image), MAX_PAGES + 1):
                    self._pages.append(page)
        except SourceError:
            log.warning("%s ends after %d pages: it is cut short or damaged", self._path, len(self._pages))
        else:
            if len(self._pages) > MAX_PAGES:
                raise SourceError(f"{self._path} has more than {MAX_PAGES} pages", _HINT)
            if stated > len(self._pages):  # As ImageJ saves a stack of over 4 GB.
                raise SourceError(f"{self._path} has {stated} images, but lists only {len(self._pages)}", _HINT)

    def _name(self, number: int) -> str:
        return f"page {number + 1} of {self._path}"

    def _read(self, number: int) -> np.ndarray:
        image = self._image
        with self._reading(self._name(number)):
            image.seek(self._pages[number])
            check_size(self._name(number), *image.size)
            if image.mode.startswith(("I", "F")) or image.mode == "L":
                return np.array(image)
            return np.asarray(image.convert("RGB"))[..., ::-1].copy()

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (OSError, ValueError, TypeError, SyntaxError, KeyError, self._pillow.DecompressionBombError) as error:
            raise SourceError(f"{name} is damaged, or not a kind of TIFF that Pillow reads ({error})") from None
