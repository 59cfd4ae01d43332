"""The little that is read from the bytes of a file, where FFmpeg alone would lose sound."""

import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_TRAILER = re.compile(rb"LIST|id3 |ID3[ \x02-\x04]|cue |bext|iXML|axml|smpl|JUNK|_PMX|cart|acid|TAG|APETAGEX")
_TRAILER_REACH = 1 << 22  # enough for cover art
_OGG_FIRST_PAGE = re.compile(rb"OggS\0\x02\0{8}.{4}\0{4}", re.DOTALL)
_MP3_SUMMARY = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)


@dataclass(frozen=True)
class Extent:
    """The true end of the samples in bytes, their duration, and the duration that the header claims."""

    end: int
    duration: float
    claimed: float | None


def corrected_extent(file: BinaryIO) -> Extent | None:
    """Where the samples really end, if this is a WAV file whose length field is wrong.

    A recorder that crashes or writes to a pipe leaves such a field, and FFmpeg trusts it.
    """
    size = file.seek(0, 2)
    head = _read(file, 0, 12)
    if head[:4] != b"RIFF" or head[8:] != b"WAVE":
        return None
    start, byte_rate = 12, 0
    while True:
        header = _read(file, start, 20)
        if len(header) < 8 or not _CHUNK_NAME.match(header):
            return None
        name, length = struct.unpack_from("<4sI", header)
        start += 8
        if name == b"data":
            break
        if name == b"fmt ":
            byte_rate = int.from_bytes(header[16:], "little")
        start += length + length % 2
    if not byte_rate or any(_only_tags(file, start + length + pad, size) for pad in {0, length % 2}):
        return None
    tail = max(start, size - _TRAILER_REACH)
    trailers = (tail + match.start() for match in _TRAILER.finditer(_read(file, tail, _TRAILER_REACH)))
    end = next((place for place in trailers if _only_tags(file, place, size)), size)
    is_placeholder = length >= 0x7FFF0000
    return Extent(end, (end - start) / byte_rate, None if is_placeholder else length / byte_rate)


def _read(file: BinaryIO, place: int, count: int) -> bytes:
    file.seek(place)
    return file.read(count)


def _only_tags(file: BinaryIO, place: int, size: int) -> bool:
    """Whether whole chunks and tags lead from `place` to the end of the file."""
    for _ in range(64):
        if place >= size:
            return place == size
        header = _read(file, place, 10)
        if header[:1] == b"\0":  # chunks of odd length are padded, by most writers
            place, header = place + 1, header[1:]
        if place == size or header.startswith(b"APETAGEX") or (header[:3] == b"TAG" and size - place == 128):
            return True
        if tag := id3_length(header):
            place += tag
        elif len(header) >= 8 and _CHUNK_NAME.match(header):
            place += 8 + int.from_bytes(header[4:8], "little")
        else:
            return False
    return False


def id3_length(header: bytes) -> int:
    """The length of the ID3v2 tag that these bytes begin, or 0."""
    if not re.match(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}", header, re.DOTALL):
        return 0
    return 10 + sum(byte << shift for byte, shift in zip(header[6:10], (21, 14, 7, 0), strict=True))


def ogg_links(file: BinaryIO) -> list[int]:
    """Where each of the Ogg files that were joined into this one begins; [0] for any other file.

    FFmpeg stops at a link whose sample rate or channels differ from those of the one before.
    """
    starts, step, page_end = [0], 1 << 20, 0
    if _read(file, 0, 4) == b"OggS":
        for offset in range(0, file.seek(0, 2), step):
            for match in _OGG_FIRST_PAGE.finditer(_read(file, offset, step + 21)):
                place = offset + match.start()
                if place != page_end:  # first pages in a row open the streams of a single link
                    starts.append(place)
                segments = _read(file, place + 27, int.from_bytes(_read(file, place + 26, 1)))
                page_end = place + 27 + len(segments) + sum(segments)
    return starts


def states_its_duration(file: BinaryIO) -> bool:
    """Whether an MP3 opens with its encoder's summary, and has had nothing joined to it since."""
    start = id3_length(_read(file, 0, 10))
    summary = _MP3_SUMMARY.search(_read(file, start, 64))
    return summary is not None and file.seek(0, 2) - start < 1.05 * int.from_bytes(summary[1])
