"""One genetic search for a good subset of columns, with GALGO's suggested operators."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real

import msgspec
from deap import tools

from ethanose.errors import EthanoseError

Score = Callable[[Sequence[tuple[int, ...]]], list[float]]

# GALGO 1.4's defaults (Trevino and Falciani 2006).
_GENERATIONS_BEFORE_GOAL = 10
_SHARE_OF_MEAN = 0.85


@dataclass(frozen=True)
class Settings:
    """How to search. The defaults are the cabin paper's full search."""

    searches: int = 1000
    generations: int = 200
    goal: float | None = None  # a search ends at this fitness, after at least 10 generations
    patience: int | None = None  # end once the top `genes` columns hold for so many searches
    population: int = 20
    genes: int = 5
    max_features: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is None and name in ("goal", "patience", "max_features"):
                continue
            if name == "goal":
                if not (isinstance(value, Real) and 0 < float(value) <= 1):
                    raise EthanoseError(f"goal is {value!r}; give an accuracy from 0 to 1")
            elif not isinstance(value, Integral) or int(value) < 1:
                raise EthanoseError(f"{name} is {value!r}; give a whole number, 1 or more")


class Search(msgspec.Struct, frozen=True):
    """The best subset that one search found, and its fitness in each generation."""

    columns: tuple[int, ...]
    best_fitness: list[float]
    mean_fitness: list[float]


def search(score: Score, n_columns: int, settings: Settings, seed: str) -> Search:
    """Evolve one population. The result depends on `seed`, never on another search or thread."""
    seeds = random.Random(seed)
    population = [
        seeds.choices(range(n_columns), k=settings.genes) for _ in range(settings.population)
    ]
    elite, elite_fitness = population[0], -1.0
    best, mean = [], []
    while True:
        fitness = score([tuple(sorted(genes)) for genes in population])
        if max(fitness) > elite_fitness:
            elite_fitness = max(fitness)
            elite = population[fitness.index(elite_fitness)]
        best.append(elite_fitness)
        mean.append(sum(fitness) / len(fitness))
        reached = settings.goal is not None and elite_fitness >= settings.goal
        if len(best) == settings.generations or (reached and len(best) >= _GENERATIONS_BEFORE_GOAL):
            return Search(tuple(sorted(elite)), best, mean)
        if elite not in population:
            weakest = fitness.index(min(fitness))
            population[weakest], fitness[weakest] = elite, elite_fitness
        with _global_random(seeds.getrandbits(64)):
            population = _breed(population, fitness, n_columns)


class _Parent:
    """A chromosome as DEAP's roulette reads it, without the cost of a `deap.base.Fitness`."""

    def __init__(self, genes: list[int], weight: float):
        self.genes, self.fitness = genes, _Weight((weight,))


class _Weight(tuple):
    def __init__(self, values: tuple[float]):
        self.values = values


def _breed(population: list[list[int]], fitness: list[float], n_columns: int) -> list[list[int]]:
    size, genes = len(population), len(population[0])
    floor = _SHARE_OF_MEAN * sum(fitness) / size
    parents = [
        _Parent(chromosome, max(value - floor, 1e-9) ** 2)
        for chromosome, value in zip(population, fitness, strict=True)
    ]
    children = [parent.genes.copy() for parent in tools.selRoulette(parents, size)]
    # The draws came in random order, so neighbours are random pairs.
    for pair in range(size // 4 if genes > 1 else 0):
        tools.cxOnePoint(children[2 * pair], children[2 * pair + 1])
    places = random.choices(range(size * genes), k=size)
    for place, column in zip(places, random.choices(range(n_columns), k=size), strict=True):
        children[place // genes][place % genes] = column
    return children


_RANDOM_LOCK = threading.Lock()


@contextmanager
def _global_random(seed: int) -> Iterator[None]:
    """DEAP draws from the `random` module: lend it to one search at a time, then put it back."""
    with _RANDOM_LOCK:
        state = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)
