"""Shares out slow work among processes, behind a progress bar."""

from collections.abc import Callable, Sequence
from time import process_time
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from ethanose.progress import progress

T = TypeVar("T")
Jobs = int | None
"""How many processes to work in. None starts with one, and adds more if the work proves long."""

_MOST_WORKERS = 4  # unless more are asked for, because each holds some 300 MB of libraries


def share_out(
    work: Callable[..., T], arguments: Sequence[Any], title: str, jobs: Jobs, long_s: float = 12
) -> list[T]:
    """Return `work(*each)` for each of `arguments`, in their order.

    Work is long if what is left would take over `long_s` of CPU time. The default is about twice
    what the workers take to start.
    """
    results: list[T] = []
    ends_s: list[float] = []
    with progress(title, len(arguments)) as advance:
        while jobs is None and (left := len(arguments) - len(results)):
            results.append(work(*arguments[len(results)]))
            advance()
            ends_s.append(process_time())
            # The first piece pays for imports, so it says nothing about the pace of the others.
            if (ends_s[-1] - ends_s[0]) * (left - 1) > long_s * (len(ends_s) - 1):
                jobs = min(cpu_count(only_physical_cores=True), _MOST_WORKERS)
        rest = [delayed(work)(*each) for each in arguments[len(results) :]]
        for result in Parallel(jobs, return_as="generator")(rest):
            results.append(result)
            advance()
    return results
