"""One search and the stepwise passes, on made-up fitness."""

import random
from collections import Counter

import pytest

from ethanose import EthanoseError
from ethanose.training.search.genetic import Settings, _breed, search
from ethanose.training.search.stepwise import backward_elimination, forward_selection

WANTED = {4, 17, 30, 41, 55}


def overlap(subsets):
    return [0.5 + len(WANTED & set(subset)) / 10 for subset in subsets]


def test_a_search_climbs_to_the_one_best_subset_in_millions():
    found = search(overlap, 56, Settings(), "0")
    assert set(found.columns) == WANTED
    assert len(found.best_fitness) == len(found.mean_fitness) == 200
    assert found.best_fitness == sorted(found.best_fitness)
    assert found.mean_fitness[-1] > found.mean_fitness[0] + 0.1


def test_a_goal_ends_a_search_but_not_before_ten_generations():
    assert len(search(overlap, 56, Settings(goal=0.5), "0").best_fitness) == 10
    *before, last = search(overlap, 56, Settings(goal=1), "0").best_fitness
    assert before[-1] < last == 1


def test_a_search_neither_reads_nor_moves_the_programs_random_numbers():
    settings = Settings(generations=5)
    first = search(overlap, 56, settings, "0")
    random.random()
    state = random.getstate()
    assert search(overlap, 56, settings, "0") == first != search(overlap, 56, settings, "1")
    assert random.getstate() == state


def test_parents_are_drawn_by_the_square_of_their_lead_over_85_percent_of_the_mean():
    random.seed(0)
    population, fitness = [[-1] * 5, [-2] * 5, [-3] * 5] * 7, [0.45, 0.61, 0.74] * 7
    children = [child for _ in range(200) for child in _breed(population, fitness, 9)]
    genes = Counter(min(gene, 0) for child in children for gene in child)
    assert genes[-1] == 0
    assert genes[-3] / genes[-2] == pytest.approx((0.23 / 0.1) ** 2, rel=0.15)
    assert genes[0] / len(children) == pytest.approx(5 * (1 - (1 - 1 / 105) ** 21), rel=0.03)


@pytest.mark.parametrize("fitness", [0.0, 1.0])
def test_flat_fitness_and_a_population_of_one_gene(fitness):
    settings = Settings(generations=3, population=1, genes=1)
    assert search(lambda subsets: [fitness] * len(subsets), 1, settings, "0").columns == (0,)


@pytest.mark.parametrize(
    "wrong", [{"searches": 0}, {"genes": 2.5}, {"goal": 90}, {"goal": "high"}, {"population": None}]
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(EthanoseError, match=f"^{next(iter(wrong))} is"):
        Settings(**wrong)


def test_forward_keeps_what_raises_accuracy_and_backward_drops_what_costs_nothing():
    table = {(0,): 0.7, (0, 1): 0.7, (0, 2): 0.8, (0, 2, 3): 0.9, (0, 3): 0.8, (2, 3): 0.9}

    def score(subsets):
        return [table.get(subset, 0.5) for subset in subsets]

    steps = forward_selection(score, [0, 1, 2, 3, 4], None)
    assert [step.column for step in steps if step.kept] == [0, 2, 3]
    assert forward_selection(score, [0, 1, 2, 3, 4], 2) == steps[:3]
    assert backward_elimination(score, [0, 2, 3]) == [
        (3, 0.8, True),
        (2, 0.8, True),
        (0, 0.9, False),
    ]
    assert backward_elimination(score, [5, 6]) == [(6, 0.5, False)]
