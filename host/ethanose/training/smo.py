"""Cross-validated accuracy of an RBF SVM (C = 1, gamma = 1 / columns), compiled with numba."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
f32, i32 = np.float32, np.int32

BLOCK = 64
_LEAST, _MOST = i32(-2**31), i32(2**31-1)
_TOLERANCE = 1e-3
_OPTIONS = dict(nogil=True, error_model="numpy", fastmath={"nnan", "ninf", "nsz", "contract"})
_inner = njit(**_OPTIONS, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


@_inner
def _exp2(x):
    x = x if x > f32(-60) else f32(-60)
    shifted = f32(x + f32(12582912))
    t = x - (shifted - f32(12582912))
    p = f32(1) + t * (
        f32(0.69312419) + t * (f32(0.24022099) + t * (f32(0.05590643) + t * f32(0.00967077)))
    )
    return i32(f32(p).view(i32) + (shifted.view(i32) << 23)).view(f32)


@_inner
def _distance(points, k, i, t):
    return f32(
        (points[k, t] - i[0]) ** 2 + (points[k+1, t] - i[1]) ** 2 + (points[k+2, t] - i[2]) ** 2+ (points[k+3, t] - i[3]) ** 2+ (points[k+4, t] - i[4]) ** 2)

@_inner
def _five(p, k, i):
    return p[k, i], p[k+1, i], p[k+2, i], p[k+3, i], p[k+4, i]

@_inner
def _kernel_row(points, i, scale, row):
    if len(points) == 5:
        c = _five(points, 0, i)
        for t in range(len(row)):
            row[t] = _exp2(scale * _distance(points, 0, c, t))
        return
    for t in range(len(row)):
        row[t] = 0
    for k in range(len(points)):
        x = points[k]
        xi = x[i]
        for t in range(len(row)):
            row[t] += f32(x[t] - xi) ** 2
    for t in range(len(row)):
        row[t] = _exp2(scale * row[t])


@_inner
def _row(points, i, scale, rows, slot_of, owner, busy):
    if slot_of[i] < 0:
        slot = (owner[-1] + 1) % len(rows)
        if slot == busy:
            slot = (slot + 1) % len(rows)
        if owner[slot] >= 0:
            slot_of[owner[slot]] = -1
        owner[-1], owner[slot], slot_of[i] = slot, i, slot
        _kernel_row(points, i, scale, rows[slot])
    return slot_of[i]


@_inner
def _update(residual, rise, fall, ki, kj, step, shift, mask):
    top, bottom = _LEAST, _MOST
    for t in range(len(residual)):
        r = f32(residual[t] - shift - step * (ki[t] - kj[t]))
        residual[t] = r
        bits = r.view(i32)
        key = i32(i32(bits ^ _MOST if bits < 0 else bits) & i32(~mask) | i32(t))
        top = max(top, key if rise[t] > 0 else _LEAST)
        bottom = min(bottom, key if fall[t] > 0 else _MOST)
    return top & mask, bottom & mask


@_inner
def _partner(residual, fall, ki, top, mask):
    best = i32(0)
    for t in range(len(residual)):
        gap = top - residual[t]
        gain = f32(gap * abs(gap) / (f32(1.000001) - ki[t]))
        key = i32(gain.view(i32) & ~mask | t)
        best = max(best, key if fall[t] > 0 else i32(0))
    return best & mask


@_inner
def _doubtful(residual, sign, test, margin):
    count = i32(0)
    for t in range(len(residual)):
        count = i32(count + (test[t] if abs(sign[t] - residual[t]) < margin else i32(0)))
    return count


@_inner
def _solve(points, scale, rows, slot_of, owner, sign, residual, rise, fall, test, spare):
    mask = i32(1)
    while mask < len(sign):
        mask = i32(2 * mask + 1)
    ki = kj = sign
    step = shift = f32(0)
    check = 0.25
    for _ in range(100 * len(sign)):
        i, low = _update(residual, rise, fall, ki, kj, step, shift, mask)
        gap = residual[i] - residual[low]
        shift = f32(0.5) * (residual[i] + residual[low])
        if gap < check:
            _update(residual, rise, fall, ki, kj, f32(0), shift, mask)
            shift = f32(0)
            if gap < _TOLERANCE:
                return _doubtful(residual, sign, test, f32(2e-4)) <= max(spare, 1)
            if _doubtful(residual, sign, test, gap) <= spare:
                return True
            check = max(0.7 * gap, _TOLERANCE)
        ki = rows[_row(points, i, scale, rows, slot_of, owner, -1)]
        j = _partner(residual, fall, ki, residual[i], mask)
        kj = rows[_row(points, j, scale, rows, slot_of, owner, slot_of[i])]
        step = min((residual[i] - residual[j]) / (f32(2.000002) - f32(2) * ki[j]), rise[i], fall[j])
        rise[i] -= step
        fall[i] += step
        rise[j] += step
        fall[j] -= step
    return False


@njit(cache=True, **_OPTIONS)
def accuracies(
    columns, labels, train, test, subsets, points, work, rows, slot_of, owner, votes, out
):
    sign, residual, rise, fall = work[0], work[1], work[2], work[3]
    n = len(labels)
    for s in range(len(subsets)):
        for k in range(subsets.shape[1]):
            source = columns[subsets[s, k]]
            for t in range(n):
                points[k, t] = source[t]
        scale = f32(-1.4426950408889634 / subsets.shape[1])
        for t in range(n):
            slot_of[t] = -1
        for t in range(len(owner)):
            owner[t] = -1
        for fold in range(len(train)):
            tested = 0
            for t in range(n):
                tested += test[fold, t]
            for a in range(len(votes)):
                for t in range(n):
                    votes[a, t] = 0
            sure = True
            for a in range(len(votes)):
                for b in range(a + 1, len(votes)):
                    na = nb = 0
                    for t in range(n):
                        ca = train[fold, t] if labels[t] == a else 0
                        cb = train[fold, t] if labels[t] == b else 0
                        rise[t], fall[t] = ca, cb
                        sign[t] = residual[t] = (ca > 0) - (cb > 0)
                        na += ca
                        nb += cb
                    if na and nb:
                        sure &= _solve(
                            points,
                            scale,
                            rows,
                            slot_of,
                            owner,
                            sign,
                            residual,
                            rise,
                            fall,
                            test[fold],
                            int(0.004 * tested),
                        )
                        for t in range(n):
                            votes[a if sign[t] > residual[t] else b, t] += 1
            right = 0
            for t in range(n):
                winner = 0
                for a in range(1, len(votes)):
                    if votes[a, t] > votes[winner, t]:
                        winner = a
                right += test[fold, t] * (winner == labels[t])
            out[s, fold] = right / tested if sure else -1


def _aligned(shape, dtype):
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def fold_accuracies(columns, labels, train, test, subsets):
    n = len(labels)
    points = _aligned((-(-subsets.shape[1] // 5) * 5, n), columns.dtype)
    points[:] = 0
    slots = max(2, min(n, 2**22 // n))
    out = np.empty((len(subsets), len(train)))
    accuracies(
        columns,
        labels,
        train,
        test,
        subsets,
        points,
        _aligned((4, n), f32),
        _aligned((slots, n), f32),
        np.empty(n, i32),
        np.empty(slots + 1, i32),
        np.empty((labels.max() + 1, n), i32),
        out,
    )
    return out
