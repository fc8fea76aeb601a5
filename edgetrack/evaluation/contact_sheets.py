"""A contact sheet: a sample of a run's frames with every tracker's box, to see how a track fails."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgetrack.evaluation.label_files import Boxes, labelled
from edgetrack.evaluation.runs import Run
from edgetrack.evaluation.variations import Plan
from edgetrack.tracking.frames import Pixels

_COLUMNS, _ROWS = 6, 4
_TILE_SIDE = 320
_LINE_HEIGHT = 20
_WHITE = (255, 255, 255)
_COLOURS = ((0, 255, 0), (60, 60, 255), (255, 200, 0), (0, 255, 255), (255, 0, 255), (0, 150, 255), (255, 110, 110))


class ContactSheet:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # Evenly spaced, and moved to a labelled frame where one is nearer than half the spacing.
        wanted, spacing = np.linspace(0, len(plan.order) - 1, _COLUMNS * _ROWS, retstep=True)
        known = labelled(plan.labels)
        nearest = known[np.abs(known - wanted[:, None]).argmin(axis=1)]
        self._positions = set(np.where(np.abs(nearest - wanted) < spacing / 2, nearest, wanted.round()).tolist())
        self._tiles: dict[int, Pixels] = {}
        self._scale = 1.0

    def offer(self, position: int, frame: Pixels) -> None:
        """Keep a small copy of the frame if the sheet shows it."""
        import cv2

        if position in self._positions:
            height, width = frame.shape[:2]
            self._scale = _TILE_SIDE / max(width, height)
            size = max(round(width * self._scale), 1), max(round(height * self._scale), 1)
            self._tiles[position] = np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), np.uint8)

    def save(self, runs: Sequence[Run], path: Path) -> None:
        import cv2

        colours = [_COLOURS[i % len(_COLOURS)] for i in range(len(runs))]
        tiles = []
        for position, picture in self._tiles.items():
            tile = picture.copy()
            if not np.isnan(self._plan.labels[position, 0]):
                self._outline(tile, self._plan.labels[position], _WHITE, crossed=False)
            for run, colour in zip(runs, colours, strict=True):
                self._outline(tile, run.boxes[position], colour, crossed=bool(run.lost[position]))
            tiles.append(np.vstack([_caption(f"frame {self._plan.order[position]}", _WHITE, tile.shape[1]), tile]))
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
        rows = [np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)]
        key = {"label (a crossed box is reported lost)": _WHITE} | {
            run.spec.name: colour for run, colour in zip(runs, colours, strict=True)
        }
        captions = [_caption(text, colour, rows[0].shape[1]) for text, colour in key.items()]
        path.write_bytes(cv2.imencode(path.suffix, np.vstack(captions + rows))[1].tobytes())

    def _outline(self, tile: Pixels, box: Boxes, colour: tuple[int, int, int], crossed: bool) -> None:
        import cv2

        corners = np.clip(np.r_[box[:2], box[:2] + box[2:]] * self._scale, -10 * _TILE_SIDE, 10 * _TILE_SIDE)
        left, top, right, bottom = corners.round().astype(int).tolist()
        cv2.rectangle(tile, (left, top), (right, bottom), colour)
        if crossed:
            cv2.line(tile, (left, top), (right, bottom), colour)
            cv2.line(tile, (left, bottom), (right, top), colour)


def _caption(text: str, colour: tuple[int, int, int], width: int) -> Pixels:
    import cv2

    strip = np.zeros((_LINE_HEIGHT, width, 3), np.uint8)
    cv2.putText(strip, text, (4, _LINE_HEIGHT - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
    return strip
