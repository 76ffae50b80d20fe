"""Shares out slow work among processes, behind a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from time import process_time
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from ethanose.progress import progress

T = TypeVar("T")
Jobs = int | None
"""How many processes to work in. None: one, and more as soon as the work proves long."""

_WORTH_WORKERS_S = 12.0  # of CPU time: about twice what they take to start
_MOST_WORKERS = 4  # unasked, since each holds some 300 MB of libraries


def share_out(
    work: Callable[..., T], arguments: Sequence[tuple[Any, ...]], description: str, jobs: Jobs
) -> list[T]:
    """`work(*each)` for each of `arguments`, in their order."""
    results = []
    with progress(description, len(arguments)) as advance:
        for result in _results(work, arguments, jobs):
            results.append(result)
            advance()
    return results


def _results(
    work: Callable[..., T], arguments: Sequence[tuple[Any, ...]], jobs: Jobs
) -> Iterator[T]:
    ends_s: list[float] = []
    while jobs is None and (left := len(arguments) - len(ends_s)):
        yield work(*arguments[len(ends_s)])
        ends_s.append(process_time())
        # The first piece pays for imports, and so says nothing of the others.
        if (ends_s[-1] - ends_s[0]) * (left - 1) > _WORTH_WORKERS_S * (len(ends_s) - 1):
            jobs = min(cpu_count(only_physical_cores=True), _MOST_WORKERS)
    rest = (delayed(work)(*each) for each in arguments[len(ends_s) :])
    yield from Parallel(jobs, return_as="generator")(rest)
