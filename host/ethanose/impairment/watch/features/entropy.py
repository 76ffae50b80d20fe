"""Approximate and sample entropy, exactly as tsfresh defines them, 62 comparisons at a time.

Both count, for each run of two or three samples, the runs that lie within a tolerance of it.
The samples near a given one form a range in sorted order, so a running XOR over that order gives
their positions as the bits of a word. ANDing the words of consecutive samples, each shifted by
its lag, leaves the matching runs. Time is n^2 / 62 and memory is linear.
It is plain numpy, because starting numba would cost more than scoring a short drive does.
"""

from collections.abc import Callable

import numpy as np

_RUNS_A_WORD = 62  # of 64 bits: a run of three reaches two samples beyond its start
_WORDS_AT_ONCE = 32_768  # few enough to stay in the processor's cache


def approximate_entropy(x: np.ndarray, m: int, r: float) -> float:
    if m != 2:
        raise NotImplementedError("tsfresh's comprehensive settings use runs of two")
    if len(x) <= m + 1:
        return 0.0
    pairs, triples = _matches(x, r * np.std(x))
    return abs(np.log(pairs / len(pairs)).mean() - np.log(triples / len(triples)).mean())


def sample_entropy(x: np.ndarray) -> float:
    if len(x) < 3:
        return np.nan
    pairs, triples = _matches(x, 0.2 * np.std(x))
    return -np.log((triples - 1).sum() / (pairs - 1).sum())  # a run's match with itself is left out


def _matches(x: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Count the runs of two, and the runs of three, that lie near each such run."""
    order = np.argsort(x)
    first = _count_leading(x[order], lambda others: x - others > tolerance)
    past = _count_leading(x[order], lambda others: others - x <= tolerance)
    pairs, triples = np.zeros(len(x) - 1, int), np.zeros(len(x) - 2, int)
    blocks = np.arange(0, len(x), _RUNS_A_WORD)
    at_once = 1 + _WORDS_AT_ONCE // len(x)
    for some in np.split(blocks, range(at_once, len(blocks), at_once)):
        bits = np.uint64(1) << (order - some[:, None]).astype(np.uint64)  # 0 outside the block
        seen = np.pad(np.bitwise_xor.accumulate(bits, axis=1), ((0, 0), (1, 0)))
        near = seen.take(past, axis=1) ^ seen.take(first, axis=1)
        two = near[:, :-1] & near[:, 1:] >> 1 & (1 << _RUNS_A_WORD) - 1
        pairs += np.bitwise_count(two).sum(axis=0, dtype=np.uint16)
        triples += np.bitwise_count(two[:, :-1] & near[:, 2:] >> 2).sum(axis=0, dtype=np.uint16)
    return pairs, triples


def _count_leading(rising: np.ndarray, holds: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Bisect for every sample at once. Unlike `searchsorted`, this rounds ties as tsfresh does."""
    count = np.zeros(len(rising), int)
    for step in 1 << np.arange(len(rising).bit_length())[::-1]:
        tried = count + step
        count += step * ((tried <= len(rising)) & holds(rising.take(tried - 1, mode="clip")))
    return count
