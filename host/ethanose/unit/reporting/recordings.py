"""A journalled drive as the messages that carry it to the owner."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, pairwise
from zlib import crc32

from ethanose.detection import Samples
from ethanose.messaging.payloads import RecordingPart, Row
from ethanose.unit.journal.database import PowerOn
from ethanose.unit.reporting.numbers import portable_readings, rounded

_ROWS_A_PART = 60  # for eight sensors this is under 16 kB


def recording_parts(
    drive: PowerOn, blocks: Iterable[Samples], unit_id: str, command_id: str, exposures: int
) -> Iterator[RecordingPart]:
    pieces = (
        block[first : first + _ROWS_A_PART]
        for block in blocks
        for first in range(0, len(block), _ROWS_A_PART)
    )
    for part, (piece, following) in enumerate(pairwise(chain(pieces, [None]))):
        assert piece is not None
        readings, unit = portable_readings(piece.values, drive.front_end)
        time_s, _, *extras = (column.tolist() for column in vars(piece).values())
        rows = zip(time_s, readings, *extras, strict=True)
        yield RecordingPart(
            unit=unit_id,
            time=drive.started or drive.not_before or datetime.fromtimestamp(0, UTC),
            clock_synced=drive.started is not None,
            not_before=None if drive.started else drive.not_before,
            boot_id=drive.boot_id,
            seq=part,
            time_s=0.0,
            id=f"{drive.boot_id}-{crc32(command_id.encode()):08x}-{part}",
            simulated=drive.simulated,
            command_id=command_id,
            part=part,
            last=following is None,
            sensors=drive.sensors,
            reading_unit=unit,
            exposures=exposures,
            rows=tuple(
                Row(round(at_s, 3), values, rounded(c, 2), rounded(pct, 2), rounded(v, 3))
                for at_s, values, c, pct, v in rows
            ),
        )
