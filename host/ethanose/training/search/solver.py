"""The cross-validated accuracy of an RBF SVM (C = 1, gamma = 1 / columns), compiled with numba.

The method is sequential minimal optimisation, as in libsvm. Row t has a signed weight beta[t],
and a residual:

    residual[t] = sign[t] - sum(beta[s] * kernel(s, t)) - intercept

The sign is +1 or -1 on training rows and 0 on the others. So `sign - residual` is the decision
value of every row, and held-out rows need no separate prediction. Each step finds the highest
residual whose weight can rise and the lowest whose weight can fall, and moves weight between the
two. The difference between those residuals is the gap, which is 0 when the fit is exact.

The loops that take the time use `lanes`. The others are written so that LLVM vectorises them,
with no branches and with 32-bit types spelled out. After a change, run benchmarks/search.py.
numba's cache watches only this file, so touch it after changing kernel.py or lanes.py.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy.typing import NDArray

from ethanose.training.search import kernel
from ethanose.training.search.kernel import BLOCK, UNIT, Array, Kernel, fill
from ethanose.training.search.lanes import (
    OPTIONS,
    WIDTH,
    aligned,
    compiled,
    floats,
    highest,
    inlined,
    load,
    lowest,
    recast,
    store,
)

_TOLERANCE = 1e-3  # the gap at which libsvm stops
_CLOSE = 0.06  # only below this does the gap say how wrong a decision value can be
_DOUBTFUL_SHARE = 0.004  # of the test rows may still be able to change class when a fit stops
_INSIDE_MARGIN = f32(0.98)  # a row with a smaller decision value probably has its full weight
_OVERSHOOT = f32(1.4)  # steps this much longer than the best single one zigzag less
_PART_SHARE = 0.2  # once so few of the rows still matter, they are solved on their own

# The rows of `_Problem.state`. RISE and FALL say how far each weight can still move, and TESTS how
# often each row is tested.
_SIGN, _RESIDUAL, _RISE, _FALL, _TESTS, _SCRATCH = range(6)


class _Problem(NamedTuple):
    state: Array  # (6, rows)
    tags: Array  # (2, rows): the row's number if its weight can rise (0) or fall (1), or else -1
    blocks: Array  # the first row of each block, starting with the blocks that hold training rows
    kernel: Kernel


def fold_accuracies(
    columns: Array, labels: Array, train: Array, test: Array, subsets: Array
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return accuracies of shape (subsets, folds), and which of them depend on rounding.

    `columns` has shape (columns, rows), and `labels` counts from 0. `train` and `test` have shape
    (folds, rows) and say how often each row is used. `subsets` has shape (subsets, length).
    The number of rows must be a multiple of BLOCK.
    """
    n, length = len(labels), subsets.shape[1]
    whole, part = (
        _Problem(
            aligned(6, rows, f32),
            aligned(2, rows, i32),
            np.empty(rows // BLOCK, i32),
            kernel.allocate(rows, length, columns.dtype),
        )
        for rows in (n, max(1, int(_PART_SHARE * n / BLOCK)) * BLOCK)
    )
    members, votes = np.empty(n + 1, u32), np.empty((labels.max() + 1, n), i32)
    out = np.empty((len(subsets), len(train))), np.zeros((len(subsets), len(train)), bool)
    _cross_validate(columns, labels, train, test, subsets, whole, part, members, votes, *out)
    return out


@njit(**OPTIONS, cache=True)
def _cross_validate(
    columns: Array, labels: Array, train: Array, test: Array, subsets: Array,
    whole: _Problem, part: _Problem, members: Array, votes: Array, accuracy: Array, unsure: Array,
) -> None:  # fmt: skip
    n, state = len(labels), whole.state
    for s in range(len(subsets)):
        kernel.set_columns(whole.kernel, columns, subsets[s])
        for fold in range(len(train)):
            tests = 0
            for t in range(n):
                state[_TESTS, t] = test[fold, t]
                tests += test[fold, t]
            tiny = tests * len(train) < 200  # then one row is more than 0.005 of the score
            # Votes count in the upper 16 bits. The lower ones give a tie to the first class.
            for a in range(len(votes)):
                fill(votes[a], i32(0xFFFF - a))
            for a in range(len(votes)):  # each class is fitted against each other, as in libsvm
                for b in range(a + 1, len(votes)):
                    if _pose(state, labels, train[fold], i32(a), i32(b)):
                        if fold and len(votes) == 2:
                            _start_from_last_fold(whole, members)
                        unsure[s, fold] |= not _solve(whole, part, members, tests, tiny)
                        for t in range(n):
                            won = state[_SIGN, t] > state[_RESIDUAL, t]
                            votes[a, t] += won << 16
                            votes[b, t] += (not won) << 16
            accuracy[s, fold] = _correct(votes, labels, test[fold]) / tests


@compiled
def _pose(state: Array, labels: Array, train: Array, a: i32, b: i32) -> bool:
    """Set class a against class b, with all weights at 0. Tell whether both have training rows.

    The decision values of the fit before are left in the scratch row.
    """
    has_a = has_b = i32(0)
    for t in range(len(labels)):
        state[_SCRATCH, t] = state[_SIGN, t] - state[_RESIDUAL, t]
    for t in range(len(labels)):
        rise, fall = i32(train[t] * (labels[t] == a)), i32(train[t] * (labels[t] == b))
        state[_RISE, t], state[_FALL, t] = rise, fall
        state[_SIGN, t] = state[_RESIDUAL, t] = i32(i32(rise > 0) - i32(fall > 0))
        has_a, has_b = i32(has_a | rise), i32(has_b | fall)
    return bool(has_a > 0 and has_b > 0)


@compiled
def _correct(votes: Array, labels: Array, test: Array) -> i32:
    for a in range(1, len(votes)):
        for t in range(len(labels)):
            votes[0, t] = max(votes[0, t], votes[a, t])
    correct = i32(0)
    for t in range(len(labels)):
        correct = i32(correct + test[t] * (i32(~votes[0, t] & 0xFFFF) == labels[t]))
    return correct


@compiled
def _start_from_last_fold(problem: _Problem, rows: Array) -> None:
    """Give full weight to the rows that the last fold's fit puts inside its margin.

    Most of them keep it. They are taken in pairs, one of each class, as the weights must sum to 0.
    """
    state, words, n = problem.state, problem.kernel.words, problem.state.shape[1]
    ups, downs = 0, n  # one class is listed from the front of `rows`, and the other from the back
    for t in range(n):
        rows[np.uintp(ups)] = rows[np.uintp(downs)] = t
        ups += (state[_SIGN, t] > 0) & (state[_SCRATCH, t] < _INSIDE_MARGIN)
        downs -= (state[_SIGN, t] < 0) & (state[_SCRATCH, t] > -_INSIDE_MARGIN)
    for k in range(min(ups, n - downs)):
        i, j = rows[k], rows[n - k]
        row_i = words[kernel.slot(problem.kernel, n, i, u32(0))]
        row_j = words[kernel.slot(problem.kernel, n, j, u32(1))]
        step = _move(problem, i, j, f32(np.inf))
        for t in range(0, n, BLOCK):
            _subtract(state, t, step, kernel.block(row_i, t) - kernel.block(row_j, t))


@compiled
def _solve(whole: _Problem, part: _Problem, members: Array, tests: int, tiny: bool) -> bool:
    """Fit until nearly all the test rows have a settled class. Tell whether that was reached.

    The last steps concern only the few rows near the margin or the boundary. Those are copied
    into `part` and solved as a small problem, and the result is then checked on the whole.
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
            members[np.uintp(count)] = t
            count += state[_SCRATCH, t] > 0
        padded = -(-count // BLOCK) * BLOCK
        _gather(small[:_SCRATCH], state, members[:count])
        _gather(part.kernel.points, whole.kernel.points, members[:count])
        fill(part.kernel.slots, i32(0))
        _descend(part, padded, spare, min(close, reach), -n)  # under the gap, so it must progress
        for s in range(count):
            member = members[s]
            step = state[_RISE, member] - small[_RISE, s]
            if step != 0:
                state[_RISE, member], state[_FALL, member] = small[_RISE, s], small[_FALL, s]
                row = whole.kernel.words[kernel.slot(whole.kernel, n, member, u32(0))]
                for t in range(0, n, BLOCK):
                    _subtract(state, t, step * UNIT, kernel.block(row, t))
    return False


@compiled
def _gather(target: Array, source: Array, members: Array) -> None:
    """Copy the members' columns to the start of `target`, and set its other columns to 0."""
    for k in range(len(target)):
        for s in range(len(members)):
            target[k, s] = source[k, members[s]]
        fill(target[k, len(members) :], i32(0))


@compiled
def _descend(problem: _Problem, n: int, spare: int, close: float, room: int) -> float:
    """Take steps on the first n rows.

    Returns 0 once the gap is under `close` and at most `spare` test rows are in doubt, or -1 if
    that takes too long. If before then at most `room` rows still matter, it marks them in the
    scratch row, and returns how far from the margin they reach.
    """
    state, words, training_blocks = problem.state, problem.kernel.words, _index(problem, n)
    bits = i32(1)  # covers a row's number
    while bits < n:
        bits = i32(2 * bits + 1)
    row_i = row_j = words[0]
    step, next_look = f32(0), 1.0
    for _ in range(100 * n):
        up, down = floats(-np.inf), floats(np.inf)
        for k in range(training_blocks):
            t = np.intp(problem.blocks[k])
            low, high = _subtract(state, t, step, kernel.block(row_i, t) - kernel.block(row_j, t))
            up, down = _extremes(problem.tags, t, low, bits, up, down)
            up, down = _extremes(problem.tags, t + WIDTH, high, bits, up, down)
        for t in problem.blocks[training_blocks : n // BLOCK]:
            _subtract(state, t, step, kernel.block(row_i, t) - kernel.block(row_j, t))
        i, j = u32(f32(highest(up)).view(i32) & bits), u32(f32(lowest(down)).view(i32) & bits)
        gap = state[_RESIDUAL, i] - state[_RESIDUAL, j]
        if gap < next_look:
            intercept = state[_RESIDUAL, i] - gap / f32(2)
            for row in range(n):
                state[_RESIDUAL, row] -= intercept
            if gap < _TOLERANCE or (gap < close and _is_settled(state, n, gap, spare)):
                return 0
            if room > 0 and _mark_those_that_matter(state, n, f32(0.6 * gap)) <= room:
                return float(0.6 * gap)
            next_look = max(0.7 * gap, _TOLERANCE)
        row_i = words[kernel.slot(problem.kernel, n, i, u32(0))]
        row_j = words[kernel.slot(problem.kernel, n, j, u32(1))]
        curvature = f32(2.000002) - f32(2) * kernel.entry(row_i, j)  # above 0 even for equal rows
        step = _move(problem, i, j, _OVERSHOOT * gap / curvature)
    return -1


@compiled
def _index(problem: _Problem, n: int) -> int:
    """Fill in the tags and the order of the blocks. Return how many blocks hold training rows."""
    for t in range(n):
        _tag(problem, t)
    front, back = 0, n // BLOCK - 1
    for t in range(0, n, BLOCK):
        low, high = load(problem.state[_SIGN], t), load(problem.state[_SIGN], t + WIDTH)
        problem.blocks[front] = problem.blocks[back] = t
        trains = highest(low * low + high * high) > 0
        front, back = front + trains, back - (not trains)
    return front


@inlined
def _tag(problem: _Problem, t: int) -> None:
    problem.tags[0, t] = t if problem.state[_RISE, t] > 0 else -1
    problem.tags[1, t] = t if problem.state[_FALL, t] > 0 else -1


@inlined
def _extremes(tags: Array, t: int, residuals: Any, bits: i32, up: Any, down: Any) -> Any:
    """Keep the highest residuals that can rise, and the lowest that can fall.

    The tag goes into a residual's lowest bits, so the winner carries its row's number. A tag of -1
    makes a NaN, which never wins.
    """
    key = recast(residuals) & ~bits
    return max(recast(key | load(tags[0], t)), up), min(recast(key | load(tags[1], t)), down)


@inlined
def _move(problem: _Problem, i: u32, j: u32, wanted: f32) -> f32:
    """Move as much of the `wanted` weight as possible from j to i. Return it in kernel units."""
    state = problem.state
    step = min(wanted, state[_RISE, i], state[_FALL, j])
    state[_RISE, i] -= step
    state[_FALL, i] += step
    state[_RISE, j] += step
    state[_FALL, j] -= step
    _tag(problem, i)
    _tag(problem, j)
    return step * UNIT


@inlined
def _subtract(state: Array, t: int, step: f32, words: Any) -> Any:
    """Take a multiple of a block of the kernel off the residuals, and return the new ones."""
    residual, (low, high) = state[_RESIDUAL], kernel.unpacked(words)
    low, high = load(residual, t) - step * low, load(residual, t + WIDTH) - step * high
    store(residual, t, low)
    store(residual, t + WIDTH, high)
    return low, high


@compiled
def _mark_those_that_matter(state: Array, n: int, reach: f32) -> i32:
    """Mark and count the rows whose weight may yet move, or whose class may yet change."""
    count = i32(0)
    for t in range(n):
        residual = state[_RESIDUAL, t]
        matters = (
            (state[_RISE, t] > 0) & (residual > -reach)
            | (state[_FALL, t] > 0) & (residual < reach)
            | (state[_TESTS, t] > 0) & (abs(state[_SIGN, t] - residual) < reach)
        )
        state[_SCRATCH, t] = matters
        count = i32(count + matters)
    return count


@compiled
def _is_settled(state: Array, n: int, gap: f32, spare: int) -> bool:
    """A decision value is seldom wrong by over 0.7 of the gap. Now and then, though, a cluster of
    outlying rows is wrong by much more, so not many test rows may lie a little further off either.
    """
    wide = f32(gap * (1.5 if spare else 3))  # in a small fold, every row counts
    return bool(
        _doubtful(state, n, f32(0.7 * gap)) <= spare and _doubtful(state, n, wide) <= 3 * spare
    )


@compiled
def _on_the_boundary(state: Array, n: int, tests: int, tiny: bool) -> bool:
    """Tell whether rounding, ours or libsvm's, decides the class of enough rows to move a score."""
    near = _doubtful(state, n, f32(2 * _TOLERANCE))
    if tiny:
        return bool(near > 0)
    return bool(near > 2 + 0.01 * tests or _doubtful(state, n, f32(3e-4)) > 1 + 0.005 * tests)


@compiled
def _doubtful(state: Array, n: int, margin: f32) -> i32:
    """Count the test rows that lie within `margin` of the boundary."""
    count = i32(0)
    for t in range(n):
        near = abs(state[_SIGN, t] - state[_RESIDUAL, t]) < margin
        count = i32(count + i32(state[_TESTS, t] * f32(near)))
    return count
