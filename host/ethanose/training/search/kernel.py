"""The RBF kernel for the solver. A row of it is computed when it is first needed, and then kept.

Entries are 16-bit fixed-point numbers, so that twice as many fit in the processor's cache. A
block of 32 entries is 16 words: the low halves hold the first 16 entries, and the high halves
hold the rest. Subtracting two words then subtracts two pairs of entries at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy.typing import NDArray

from ethanose.training.search.lanes import (
    WIDTH,
    aligned,
    compiled,
    floats,
    inlined,
    load,
    recast,
    store,
)

Array = NDArray[Any]

BLOCK = 2 * WIDTH
_ONE = 32_000  # the entry for two equal rows; a difference of entries must fit in 16 bits
UNIT = f32(1 / _ONE / 2**16)  # turns what `unpacked` returns into values of the kernel
_MOST_BYTES = 16 * 2**20  # beyond the processor's cache, computing a row beats fetching it
_SPARE_SLOTS = 2  # these hold the rows for which there is no room

# A float32 from 256 to 512 has its whole part in bits 15 to 22, and shifting them up by 8 makes
# them a float's exponent, whose bias is 127. The shift also sets the sign bit.
_OFFSET = f32(256 + 127)
# The cubic nearest to 2 ** t from 0 to 1 that is exact at both ends; it is good to 1e-4.
_POWER_OF_TWO = tuple(f32(-_ONE * c) for c in (1, 0.69542435, 0.22630769, 0.07826796))
# Adding 2 ** 23 rounds a float and leaves it in its lowest bits, under the bits 0x4B00_0000. The
# high half's extra 0xB500 cancels those when the two halves are added into one word.
_ROUND_LOW, _ROUND_HIGH = f32(2**23), f32(2**23 + 0xB500)


class Kernel(NamedTuple):
    points: Array  # (at least 5, rows), scaled so that an entry is 2 ** -(distance ** 2)
    words: Array  # (slots, rows / 2)
    slots: Array  # (rows + 1,) each row's slot, or 0; the last number counts the slots in use
    exponents: Array  # (rows,) scratch space


def allocate(rows: int, columns: int, dtype: np.dtype) -> Kernel:
    points = aligned(max(columns, 5), rows, dtype)
    points[:] = 0
    words = aligned(_SPARE_SLOTS + min(rows, _MOST_BYTES // (2 * rows)), rows // 2, i32)
    return Kernel(points, words, np.empty(rows + 1, u32), aligned(1, rows, f32)[0])


@compiled
def fill(values: Array, value: i32) -> None:
    for t in range(len(values)):
        values[t] = value


@compiled
def set_columns(kernel: Kernel, columns: Array, subset: Array) -> None:
    """Start afresh on the `subset` of `columns`."""
    scale = f32(math.sqrt(1 / math.log(2) / len(subset)))
    for k in range(len(subset)):
        for t in range(0, columns.shape[1], WIDTH):
            store(kernel.points[k], t, load(columns[subset[k]], t) * scale)
    fill(kernel.slots, i32(0))


@inlined
def slot(kernel: Kernel, n: int, i: u32, spare: u32) -> u32:
    """Return the slot that holds row i. If there is no room to keep the row, `spare` is used."""
    slots, place = kernel.slots, spare
    if slots[i]:
        return slots[i]
    if slots[-1] + _SPARE_SLOTS < len(kernel.words):
        place = slots[i] = u32(slots[-1] + _SPARE_SLOTS)
        slots[-1] += 1
    _compute(kernel.points, n, i, kernel.exponents, kernel.words[place])
    return place


@inlined
def block(row: Array, t: int) -> Any:
    """Load the words of the block that starts at entry t."""
    return load(row, t >> 1)


@inlined
def unpacked(words: Any) -> Any:
    """Return a block's two halves as floats. The low half disturbs the high one by under a bit."""
    return floats(words << 16), floats(words)


@inlined
def entry(row: Array, t: u32) -> f32:
    word = row[np.uintp(t // BLOCK * WIDTH + t % WIDTH)]
    return f32(word >> (t & WIDTH) & 0xFFFF) * f32(1 / _ONE)


@compiled
def _compute(x: Array, n: int, i: u32, exponents: Array, row: Array) -> None:
    """Two short loops run faster here than one long one, which makes the processor wait."""
    a, b, c, d, e = x[0, i], x[1, i], x[2, i], x[3, i], x[4, i]
    for t in range(0, n, WIDTH):  # the search's five columns take one pass
        p, q, r = load(x[0], t) - a, load(x[1], t) - b, load(x[2], t) - c
        u, v = load(x[3], t) - d, load(x[4], t) - e
        store(exponents, t, floats(_OFFSET - p * p - q * q - r * r - u * u - v * v))
    for k in range(5, len(x)):
        for t in range(0, n, WIDTH):
            p = load(x[k], t) - x[k, i]
            store(exponents, t, load(exponents, t) - floats(p * p))
    for t in range(0, n, BLOCK):
        low = _two_to_the(load(exponents, t), _ROUND_LOW)
        high = _two_to_the(load(exponents, t + WIDTH), _ROUND_HIGH)
        store(row, t >> 1, low + (high << 16))


@inlined
def _two_to_the(x: Any, rounder: f32) -> Any:
    x = max(x, _OFFSET - 20)
    whole = recast(x) & -(2**15)
    t = x - recast(whole)
    c0, c1, c2, c3 = _POWER_OF_TWO
    return recast((c0 + t * (c1 + t * (c2 + t * c3))) * recast(whole << 8) + rounder)
