"""What a video file's outermost structure tells, and OpenCV does not: is it whole, and has it any timestamps?"""

import os
import re
import struct
from typing import BinaryIO

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MATROSKA = b"\x1a\x45\xdf\xa3"
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_START_CODE = re.compile(rb"\0{2,}\x01[\0-\x7f]")  # MPEG program streams have the top bit set.
_MAX_BOXES = 100_000


def is_bare_stream(file: BinaryIO) -> bool:
    """Raw H.264, H.265 or MJPEG: pictures one after another, with no times."""
    head = _read(file, 0, 16)
    return head.startswith(_JPEG_START) or (head[4:8] not in _FIRST_BOXES and bool(_START_CODE.match(head)))


def is_cut_short(file: BinaryIO) -> bool:
    """True if the file is shorter than it says. Raw H.264 and transport streams do not say."""
    head, length = _read(file, 0, 256), file.seek(0, os.SEEK_END)
    if head[4:8] in _FIRST_BOXES:
        return _boxes_are_cut(file, length)
    if head.startswith(b"RIFF"):
        return _chunks_are_cut(file, length)
    if head.startswith(_MATROSKA):
        return _element_end(head, _element_end(head, 0)) > length  # The header, then the one segment.
    return head.startswith(_JPEG_START) and _JPEG_END not in _read(file, max(length - 64, 0), 64)


def _boxes_are_cut(file: BinaryIO, length: int) -> bool:
    """MP4 and QuickTime. A recorder writes the index, `moov`, last, so one that was stopped dead leaves none."""
    at, indexed = 0, False
    for _ in range(_MAX_BOXES):
        size, kind, long_size = struct.unpack(">I4sQ", _read(file, at, 16).ljust(16, b"\0"))
        size = long_size if size == 1 else size
        indexed |= kind == b"moov"
        if size < 8 or not kind.isalnum():  # The end, a box that runs to the end, or a phone's own trailer.
            return not indexed
        at += size
        if at > length:
            return True
    return False


def _chunks_are_cut(file: BinaryIO, length: int) -> bool:
    """AVI, which begins a new chunk after each gigabyte."""
    at = 0
    for _ in range(_MAX_BOXES):
        head = _read(file, at, 8)
        if not head.startswith(b"RIFF"):
            break
        at += 8 + int.from_bytes(head[4:], "little")
    return at > length


def _element_end(head: bytes, at: int) -> int:
    """Of a Matroska element with a four-byte name. Zero where a live recorder left the size open."""
    field = head[at + 4 : at + 12]
    if not field or not field[0]:
        return 0
    width = 9 - field[0].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(field[:width]) & unknown
    return 0 if size == unknown else at + 4 + width + size


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)
