"""Reading the Nano's lines, which firmware/README.md describes."""

import re
from binascii import crc_hqx
from typing import NamedTuple

from ethanose.devices.source import TOP_COUNT

BAUD = 38_400
VERSION = 1

_LINE = re.compile(rb"\$(ETH(\d{1,3}),([^$*\n]{1,200}))\*([0-9A-F]{4})")
_FIELDS = re.compile(rb"\d{1,10},\d{1,10}(,\d{1,4}\.\d){8}")
_LONGEST_BYTES = 256


class Frame(NamedTuple):
    sequence: int
    uptime_ms: int
    counts: tuple[float, ...]  # from A0 onwards


class Decoder:
    """Takes bytes, cut anywhere, and gives a frame for each line whose checksum is right."""

    def __init__(self) -> None:
        self.other_version: int | None = None  # set while the sketch has another protocol
        self._rest = b""

    def feed(self, data: bytes) -> list[Frame]:
        data = self._rest + data
        frames, end = [], 0
        for line in _LINE.finditer(data):
            end = line.end()
            body, version, fields, checksum = line.groups()
            if crc_hqx(body, 0xFFFF) != int(checksum, 16):
                continue
            self.other_version = None if int(version) == VERSION else int(version)
            if self.other_version is None and _FIELDS.fullmatch(fields):
                sequence, uptime_ms, *rest = fields.split(b",")
                counts = tuple(map(float, rest))
                if max(counts) <= TOP_COUNT:
                    frames.append(Frame(int(sequence), int(uptime_ms), counts))
        self._rest = data[end:][-_LONGEST_BYTES:]
        return frames
