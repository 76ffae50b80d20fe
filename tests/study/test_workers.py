"""Work moves to other processes only when it proves long, and keeps its order."""

import os
from itertools import count

import pytest

from ethanose.impairment import workers


@pytest.mark.parametrize(("piece_s", "stays"), [(0.1, 8), (10, 2)])
def test_long_work_is_shared_out_unasked(monkeypatch, piece_s, stays):
    monkeypatch.setattr(workers, "process_time", count(0, piece_s).__next__)
    monkeypatch.setattr(workers, "cpu_count", lambda **_: 2)
    done = workers.share_out(lambda n: (n, os.getpid()), [(n,) for n in range(8)], "", None)
    assert [n for n, _ in done] == list(range(8))
    assert [pid == os.getpid() for _, pid in done] == [n < stays for n in range(8)]


def test_one_job_stays_in_this_process(monkeypatch):
    monkeypatch.setattr(workers, "process_time", count(0, 10).__next__)
    assert workers.share_out(os.getpid, [()] * 8, "", 1) == [os.getpid()] * 8
