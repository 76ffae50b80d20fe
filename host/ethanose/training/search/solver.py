"""Cross-validated accuracy of an RBF SVM (C = 1, gamma = 1 / columns), compiled with numba.

Sequential minimal optimisation of the dual. Row t has a signed coefficient beta[t] and a residual

    residual[t] = sign[t] - sum(beta[s] * kernel(s, t)) - intercept

where sign is +1 or -1 on training rows and 0 elsewhere, so `sign - residual` is the decision value
of every row, held-out ones included. A step moves weight from a row with a low residual that can
fall to one with a high residual that can rise; the gap between the two is 0 at the optimum.

Every loop over rows is written so that LLVM vectorises it: no branches, 32-bit types spelled out
(numba widens integers), and maxima over integers (those over floats stay scalar). After changing
one, run benchmarks/search.py. It is all one file because numba's cache watches only one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import int32 as i32
from numpy.typing import NDArray

Array = NDArray[Any]

BLOCK = 64  # rows are padded to a multiple of this, so that no loop has a scalar tail

_TOLERANCE = 1e-3  # libsvm's, on the gap
_CLOSE = 0.1  # from this gap down, it bounds the error of a decision value well
_DOUBTFUL_SHARE = 0.004  # of the test rows: so many may still change class when a fit stops
_KERNEL_BYTES = 16 * 2**20  # beyond the processor's cache, computing a row beats fetching it
_LEAST, _MOST = i32(-(2**31)), i32(2**31 - 1)
_SIGN, _RESIDUAL, _RISE, _FALL, _TESTS, _SCRATCH = range(6)

# The kernel is stored in 16-bit fixed point, so twice as much of it fits in the processor's cache.
_UNIT = f32(1 / 65535)
# The minimax polynomial for 2 ** t on [-0.5, 0.5], good to 3e-6, in those units.
_POWER_OF_TWO = tuple(f32(65535 * c) for c in (1, 0.69312419, 0.24024099, 0.05590648, 0.00958288))

# No reassociation, so that a result does not depend on the vector width. No reference counting.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_compiled = njit(**_OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True})


class _Problem(NamedTuple):
    state: Array  # (6, rows): sign, residual, beta's room to rise and fall, times tested, scratch
    points: Array  # (at least 5, rows), scaled so that the kernel is 2 ** -(distance ** 2)
    kernel: Array  # (slots, rows); slots 0 and 1 hold the rows for which there is no room
    slots: Array  # (rows + 1,) each row's slot, or 0; the last entry counts those in use


def fold_accuracies(
    columns: Array, labels: Array, train: Array, test: Array, subsets: Array
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Accuracies of shape (subsets, folds), and which of them hang on rounding.

    `columns` has shape (columns, rows) and `labels` counts from 0. `train` and `test` have shape
    (folds, rows) and say how often each row is used. `subsets` has shape (subsets, length).
    """
    n, length = len(labels), subsets.shape[1]
    whole = _allocate(n, length, columns.dtype)
    part = _allocate(max(1, n // (4 * BLOCK)) * BLOCK, length, columns.dtype)
    members, votes = np.empty(n + 1, i32), np.empty((labels.max() + 1, n), i32)
    out = np.empty((len(subsets), len(train))), np.zeros((len(subsets), len(train)), bool)
    _cross_validate(columns, labels, train, test, subsets, whole, part, members, votes, *out)
    return out


def _allocate(n: int, length: int, dtype: np.dtype) -> _Problem:
    points = _aligned(max(length, 5), n, dtype)
    points[:] = 0
    kernel = _aligned(2 + min(n, _KERNEL_BYTES // (2 * n)), n, np.dtype(np.uint16))
    return _Problem(_aligned(6, n, np.dtype(f32)), points, kernel, np.empty(n + 1, i32))


def _aligned(height: int, width: int, dtype: np.dtype) -> Array:
    """An empty array that starts on a cache line."""
    size = height * width * dtype.itemsize
    raw = np.empty(size + 64, np.uint8)
    return np.ndarray((height, width), dtype, raw, offset=-raw.ctypes.data % 64)


@njit(**_OPTIONS, cache=True)
def _cross_validate(
    columns: Array, labels: Array, train: Array, test: Array, subsets: Array,
    whole: _Problem, part: _Problem, members: Array, votes: Array, accuracy: Array, unsure: Array,
) -> None:  # fmt: skip
    n, state = len(labels), whole.state
    scale = f32(math.sqrt(1 / math.log(2) / subsets.shape[1]))
    for s in range(len(subsets)):
        for k in range(subsets.shape[1]):
            column = columns[subsets[s, k]]
            for t in range(n):
                whole.points[k, t] = column[t] * scale
        _clear(whole.slots)
        for fold in range(len(train)):
            tests = 0
            for t in range(n):
                state[_TESTS, t] = test[fold, t]
                tests += test[fold, t]
            tiny = tests * len(train) < 200  # one row is more than 0.005 of the score
            for a in range(len(votes)):
                _clear(votes[a])
            for a in range(len(votes)):  # one class against one, as libsvm does
                for b in range(a + 1, len(votes)):
                    if _pose(state, labels, train[fold], a, b):
                        unsure[s, fold] |= not _solve(whole, part, members, tests, tiny)
                        for t in range(n):
                            won = state[_SIGN, t] > state[_RESIDUAL, t]
                            votes[a, t] += won
                            votes[b, t] += not won
            accuracy[s, fold] = _correct(votes, labels, test[fold]) / tests


@_compiled
def _clear(values: Array) -> None:
    for t in range(len(values)):
        values[t] = 0


@_compiled
def _pose(state: Array, labels: Array, train: Array, a: int, b: int) -> bool:
    """Start class a against class b from beta = 0; say whether both have training rows."""
    has_a = has_b = i32(0)
    for t in range(len(labels)):
        rise, fall = i32(train[t] * (labels[t] == a)), i32(train[t] * (labels[t] == b))
        state[_RISE, t], state[_FALL, t] = rise, fall
        state[_SIGN, t] = state[_RESIDUAL, t] = i32(i32(rise > 0) - i32(fall > 0))
        has_a, has_b = has_a | rise, has_b | fall
    return bool(has_a > 0 and has_b > 0)


@_compiled
def _correct(votes: Array, labels: Array, test: Array) -> int:
    correct = 0
    for t in range(len(labels)):
        if test[t]:
            winner = 0
            for a in range(1, len(votes)):
                winner = a if votes[a, t] > votes[winner, t] else winner
            correct += test[t] * (winner == labels[t])
    return correct


@_compiled
def _solve(whole: _Problem, part: _Problem, members: Array, tests: int, tiny: bool) -> bool:
    """Fit until nearly all the test rows have a settled class; say whether that was reached.

    Most steps come late and concern the few rows near the margin or the boundary. Those are
    copied out and solved as a small problem, and the result is then checked on the whole.
    """
    state, small = whole.state, part.state
    n, spare = state.shape[1], int(_DOUBTFUL_SHARE * tests)
    close = 0.0 if tiny else _CLOSE
    for _ in range(20):
        reach = _descend(whole, n, spare, close, small.shape[1])
        if reach <= 0:
            return reach == 0 and not _on_the_boundary(state, n, tests, tiny)
        count = 0
        for t in range(n):
            members[count] = t
            count += _matters(state, t, reach)
        padded = -(-count // BLOCK) * BLOCK
        for k in range(_SCRATCH):
            for s in range(padded):
                small[k, s] = state[k, members[s]] if s < count else 0
        for k in range(len(whole.points)):
            for s in range(count):
                part.points[k, s] = whole.points[k, members[s]]
        _clear(part.slots)
        _descend(part, padded, spare, min(close, reach), -n)  # under the gap, so it must progress
        for s in range(count):
            member = members[s]
            step = state[_RISE, member] - small[_RISE, s]
            state[_RISE, member], state[_FALL, member] = small[_RISE, s], small[_FALL, s]
            if step:
                row = whole.kernel[whole.slots[member] or _compute_row(whole, n, member, i32(0))]
                for t in range(n):
                    state[_RESIDUAL, t] -= step * _UNIT * f32(row[t])
    return False


@_compiled
def _descend(problem: _Problem, n: int, spare: int, close: float, room: int) -> float:
    """Take steps on the first n rows. It is done when the gap is under `close` and no more than
    `spare` test rows are in doubt. Return 0 then, or -1 if that takes too long, or, once the rows
    that still matter number `room` or fewer, the reach that picks them."""
    state, kernel, slots = problem.state, problem.kernel, problem.slots
    index_bits = i32(1)
    while index_bits < n:
        index_bits = i32(2 * index_bits + 1)
    row_i = row_j = kernel[0]
    step, next_look = f32(0), 1.0
    for _ in range(100 * n):
        i, j = _step(state, n, row_i, row_j, step, index_bits)
        gap = state[_RESIDUAL, i] - state[_RESIDUAL, j]
        if gap < next_look:
            intercept = state[_RESIDUAL, i] - gap / f32(2)
            for t in range(n):
                state[_RESIDUAL, t] -= intercept
            margin = f32(gap * (0.5 if spare else 2))  # in a small fold every row counts
            if gap < _TOLERANCE or (gap < close and _doubtful(state, n, margin) <= spare):
                return 0
            reach, count = f32(0.6 * gap), i32(0)
            for t in range(n):
                count = i32(count + _matters(state, t, reach))
            if count <= room:
                return float(reach)
            next_look = max(0.7 * gap, _TOLERANCE)
        row_i = kernel[slots[i] or _compute_row(problem, n, i32(i), i32(0))]
        if next_look < 0.2:  # before that the farthest row is as good, and it costs no pass
            j = _best_partner(state, n, row_i, state[_RESIDUAL, i], index_bits)
        row_j = kernel[slots[j] or _compute_row(problem, n, i32(j), i32(1))]
        step = (state[_RESIDUAL, i] - state[_RESIDUAL, j]) / (f32(2) * _curvature(row_i[j]))
        step = min(step, state[_RISE, i], state[_FALL, j])
        state[_RISE, i] -= step
        state[_FALL, i] += step
        state[_RISE, j] += step
        state[_FALL, j] -= step
    return -1


@njit(**_OPTIONS, inline="always")
def _step(
    state: Array, n: int, row_i: Array, row_j: Array, step: f32, index_bits: i32
) -> tuple[i32, i32]:
    """Apply a step; return the highest row that can rise and the lowest that can fall.

    A key is a float's bits, ordered as an integer, with the row's index in place of the lowest.
    """
    top, bottom = _LEAST, _MOST
    for t in range(n):
        residual = f32(state[_RESIDUAL, t] - step * _UNIT * f32(i32(i32(row_i[t]) - i32(row_j[t]))))
        state[_RESIDUAL, t] = residual
        bits = residual.view(i32)
        key = i32(i32(bits ^ _MOST if bits < 0 else bits) & i32(~index_bits) | i32(t))
        top = max(top, key if state[_RISE, t] > 0 else _LEAST)
        bottom = min(bottom, key if state[_FALL, t] > 0 else _MOST)
    return top & index_bits, bottom & index_bits


@_compiled
def _best_partner(state: Array, n: int, row_i: Array, top: f32, index_bits: i32) -> i32:
    """The row that gains the most with row i (Fan, Chen and Lin 2005, second-order selection)."""
    best = i32(0)
    for t in range(n):
        gap = top - state[_RESIDUAL, t]
        key = i32(f32(gap * abs(gap) / _curvature(row_i[t])).view(i32) & ~index_bits | t)
        best = max(best, key if state[_FALL, t] > 0 else i32(0))
    return best & index_bits


@_compiled
def _curvature(kernel: np.uint16) -> f32:
    return f32(1.000001) - _UNIT * f32(kernel)  # above 0 even between two equal rows


@_compiled
def _matters(state: Array, t: int, reach: f32) -> bool:
    """Whether row t may yet move, or is a test row that may yet change class."""
    residual = state[_RESIDUAL, t]
    return (
        (state[_RISE, t] > 0) & (residual > -reach)
        | (state[_FALL, t] > 0) & (residual < reach)
        | (state[_TESTS, t] > 0) & (abs(state[_SIGN, t] - residual) < reach)
    )


@_compiled
def _on_the_boundary(state: Array, n: int, tests: int, tiny: bool) -> bool:
    """Whether enough test rows lie within rounding, or libsvm's own tolerance, to move a score."""
    near = _doubtful(state, n, f32(2 * _TOLERANCE))
    if tiny:
        return bool(near > 0)
    return bool(near > 2 + 0.01 * tests or _doubtful(state, n, f32(3e-4)) > 1 + 0.005 * tests)


@_compiled
def _doubtful(state: Array, n: int, margin: f32) -> i32:
    """How many test rows lie within `margin` of the boundary."""
    count = i32(0)
    for t in range(n):
        near = abs(state[_SIGN, t] - state[_RESIDUAL, t]) < margin
        count = i32(count + i32(state[_TESTS, t] * f32(near)))
    return count


@_compiled
def _compute_row(problem: _Problem, n: int, i: i32, overflow: i32) -> i32:
    """Put row i of the kernel in a free slot, or else in slot `overflow`; return the slot."""
    x, slots, slot = problem.points, problem.slots, overflow
    if slots[-1] + 2 < len(problem.kernel):
        slot = slots[i] = i32(slots[-1] + 2)
        slots[-1] += 1
    distance, row = problem.state[_SCRATCH], problem.kernel[slot]
    a, b, c, d, e = x[0, i], x[1, i], x[2, i], x[3, i], x[4, i]
    for t in range(n):  # the search's five columns in one pass
        near = (x[0, t] - a) ** 2 + (x[1, t] - b) ** 2 + (x[2, t] - c) ** 2
        distance[t] = near + (x[3, t] - d) ** 2 + (x[4, t] - e) ** 2
    for k in range(5, len(x)):
        a = x[k, i]
        for t in range(n):
            distance[t] += (x[k, t] - a) ** 2
    for t in range(n):
        row[t] = _half_to_the(distance[t])
    return slot


@_compiled
def _half_to_the(x: f32) -> i32:
    """2 ** -x in kernel units: a polynomial, with the whole part of x put in the exponent."""
    x = x if x < f32(20) else f32(20)
    whole = f32(f32(1.5 * 2**23) - x)  # rounds -x, and leaves it in the lowest bits
    t = (f32(1.5 * 2**23) - whole) - x
    c0, c1, c2, c3, c4 = _POWER_OF_TWO
    power = f32(c0 + t * (c1 + t * (c2 + t * (c3 + t * c4))))
    value = i32(power.view(i32) + (whole.view(i32) << 23)).view(f32)
    return f32(value + f32(2**23)).view(i32)  # rounded, in the lowest 16 bits
