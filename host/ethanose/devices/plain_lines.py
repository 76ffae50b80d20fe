"""Reading lines such as `212,187`, which any Arduino or ESP32 sketch can print."""

import re

from ethanose.devices.frames import Frame
from ethanose.devices.source import CHANNELS

# A number may follow a label, as in `A0:212`, which is the Arduino IDE's format for its plotter.
_FIELD = re.compile(r"(?:([A-Za-z][\w .()-]{0,30}?) *[:=][ \t]*)?(\d{1,8}(?:\.\d{1,8})?)")
_SEPARATOR = r"[ \t]*[,;|][ \t]*|[ \t]+|$"  # two commas in a row would hide which sensor is missing
_LINE = re.compile(rf"[ \t]*(?>{_FIELD.pattern}(?:{_SEPARATOR}))+")
_LONGEST_CHARS = 256


class PlainDecoder:
    """Takes bytes, cut anywhere, and gives a frame for each line that can be trusted.

    These lines have no checksum. One is trusted only if it has the same fields as the line of
    numbers before it, which rules out half a line, a stray number in a greeting, and a sketch
    that prints each sensor on a line of its own.
    """

    def __init__(self, top_count: int) -> None:
        self.problem: str | None = None  # why the latest line was not taken, and the cure
        self._top_count = top_count
        self._labels: list[str] = []
        self._lines = 0
        self._rest = ""

    def feed(self, data: bytes) -> list[Frame]:
        *lines, rest = re.split("[\r\n]", self._rest + data.decode("ascii", errors="replace"))
        self._rest = rest[: _LONGEST_CHARS + 1]
        frames = (self._frame(line) for line in lines if line.strip())
        return [frame for frame in frames if frame]

    def expect_half_a_line(self) -> None:
        """Call when bytes have been dropped. The next line may have lost its start."""
        self._rest, self._labels = "", []

    def _frame(self, line: str) -> Frame | None:
        if len(line) > _LONGEST_CHARS or not _LINE.fullmatch(line):
            if line.isascii() and line.isprintable() and "$ETH" not in line:
                self.problem = (
                    "the board prints text, not counts such as 212,187; change its sketch"
                )
            return None
        fields = _FIELD.findall(line)
        counts = tuple(float(number) for _, number in fields)
        before, self._labels = self._labels, [label for label, _ in fields]
        if len(counts) > CHANNELS:
            self.problem = f"the board prints over {CHANNELS} numbers a line; print one a sensor"
        elif max(counts) > self._top_count:
            self.problem = (
                f"the board prints numbers above {self._top_count}; print only the sensors' "
                "counts, and for an ESP32 set bits = 12 under [circuit]"
            )
        elif self._labels != before:
            differ = "the board's lines differ from each other; print all the sensors on one line"
            self.problem = differ if before else None
        else:
            self.problem, self._lines = None, self._lines + 1
            return Frame(self._lines, 0, counts)
        return None
