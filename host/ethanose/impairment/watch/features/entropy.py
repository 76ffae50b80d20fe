"""Approximate and sample entropy, exactly as tsfresh defines them, 62 comparisons at a time.

Both count, for each run of two or three samples, the runs that lie within a tolerance of it.
The samples near a given one form a range in sorted order, so a running XOR over that order gives
their positions as the bits of a word. ANDing the words of consecutive samples, each shifted by
its lag, leaves the matching runs. Time is n^2 / 62 and memory is linear.
"""

import numba
import numpy as np

_RUNS_A_WORD = 62  # of 64 bits: a run of three reaches two samples beyond its start


def approximate_entropy(x: np.ndarray, m: int, r: float) -> float:
    if m != 2:
        raise NotImplementedError("tsfresh's comprehensive settings use runs of two")
    if len(x) <= m + 1:
        return 0.0
    pairs, triples = _matches(x, np.argsort(x), r * np.std(x))
    return abs(np.log(pairs / len(pairs)).mean() - np.log(triples / len(triples)).mean())


def sample_entropy(x: np.ndarray) -> float:
    if len(x) < 3:
        return np.nan
    pairs, triples = _matches(x, np.argsort(x), 0.2 * np.std(x))
    return -np.log((triples - 1).sum() / (pairs - 1).sum())  # a run's match with itself is left out


@numba.njit(cache=True)
def _matches(x: np.ndarray, order: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    n = len(x)
    first, past = np.empty(n, np.uintp), np.empty(n, np.uintp)
    low = high = 0
    for i in order:  # tsfresh's own subtraction, so that a tie at the tolerance falls the same way
        while x[i] - x[order[low]] > tolerance:
            low += 1
        while high < n and x[order[high]] - x[i] <= tolerance:
            high += 1
        first[i], past[i] = low, high

    pairs, triples = np.zeros(n - 1, np.int64), np.zeros(n - 2, np.int64)
    seen, near = np.zeros(n + 1, np.int64), np.empty(n, np.int64)
    starts = (1 << _RUNS_A_WORD) - 1
    for block in range(0, n, _RUNS_A_WORD):
        for rank in range(n):
            bit = order[rank] - block
            seen[rank + 1] = seen[rank] ^ (1 << bit if 0 <= bit < 64 else 0)
        for i in range(n):
            near[i] = seen[past[i]] ^ seen[first[i]]
        for i in range(n - 1):
            pairs[i] += _bits(near[i] & near[i + 1] >> 1 & starts)
        for i in range(n - 2):
            triples[i] += _bits(near[i] & near[i + 1] >> 1 & near[i + 2] >> 2 & starts)
    return pairs, triples


@numba.njit(cache=True)
def _bits(word: int) -> int:
    count = 0
    while word:  # LLVM turns this loop into one population count
        word &= word - 1
        count += 1
    return count
