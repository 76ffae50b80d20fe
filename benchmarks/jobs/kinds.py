"""How a job is described, and the process that it stands for.

In any of a job's text, BROKER_URL and WEBHOOK_URL stand for servers that the runner has started.
"""

import shlex
import sys
from dataclasses import dataclass

SEED = 7919


@dataclass(frozen=True)
class Job:
    """A command. `makes` is a file that others name. A server is timed `until` it prints that."""

    name: str
    size: str
    words: str = ""
    makes: str = ""
    until: str = ""
    most_s: float | None = None
    most_mb: float | None = None
    group_options: str = ""  # these go after the first word of the name

    def command(self):
        group, _, rest = self.name.replace("train-ga", "train").partition(" ")
        words = shlex.split(f"{group} {self.group_options} {rest} {self.words}")
        return [sys.executable, "-m", "ethanose", *words]


@dataclass(frozen=True)
class Call(Job):
    """`words` is the call, after `setup`. An untimed first call, with n = `warm`, compiles."""

    setup: str = ""
    n: int = 0
    warm: int = 0

    def command(self):
        script = f"""
import timeit, numpy as np, ethanose
from pathlib import Path
from ethanose.simulation import simulate
rng = np.random.default_rng({SEED})
for n in {self.warm}, {self.n}:
    {self.setup}
    took_s = timeit.timeit({self.words!r}, number=1, globals=globals())
print(took_s)"""
        return [sys.executable, "-c", script]


class Preparation(Job):
    """Python code that makes the input of other jobs. It gets no row in the table."""

    def __init__(self, makes, code):
        super().__init__("", "", code, makes)

    def command(self):
        return [sys.executable, "-c", f"from pathlib import Path; {self.words}"]


def each(name, words, sizes, makes=""):
    """A job for each size, with `{}` standing for its key."""
    return [Job(name, size, words.format(key), makes.format(key)) for key, size in sizes.items()]


def calls(name, call, setup, sizes):
    return [Call(name, size, call, setup=setup, n=n, warm=min(sizes)) for n, size in sizes.items()]
