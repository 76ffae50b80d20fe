"""Many searches: the ranking, stopping early, resuming and clusters."""

import socket
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from ethanose import EthanoseError
from ethanose.training import cluster
from ethanose.training.cluster import dask_cluster
from ethanose.training.search import checkpoint, selection
from ethanose.training.search.selection import Settings, select_features
from support.search_tables import planted

SETTINGS = Settings(searches=12, generations=8, genes=3)


def select(settings=SETTINGS, data_seed=0, cv=3, seed=0, jobs=1, **options):
    return select_features(*planted(seed=data_seed), cv, settings, seed=seed, jobs=jobs, **options)


def assert_same(one, other):
    np.testing.assert_equal(asdict(one), asdict(other))


def ctrl_c_after(searches):
    left = iter(range(searches - 1))

    def on_search():
        if next(left, None) is None:
            raise KeyboardInterrupt

    return on_search


@pytest.fixture
def started(monkeypatch):
    """The seeds of the searches that really ran."""
    seeds, search = [], selection.search
    monkeypatch.setattr(selection, "search", lambda *how: seeds.append(how[-1]) or search(*how))
    return seeds


def test_two_columns_that_say_nothing_alone_are_found_together():
    found = select()
    assert sorted(found.columns) == sorted(found.ranking[:2]) == [3, 11]
    assert found.accuracy > 0.95
    assert found.frequencies.sum() == 12 * 3
    assert found.frequencies[3] > 4 * found.chance_frequency
    assert found.best_fitness.shape == found.mean_fitness.shape == (12, 8)
    assert found.rank_history[-1, found.ranking].tolist() == list(range(1, 21))
    assert not found.stable


def test_the_searches_end_when_the_leaders_have_held_at_any_number_of_jobs():
    settings = replace(SETTINGS, searches=500, patience=5, goal=0.9, generations=14)
    found = select(settings)
    leaders = found.rank_history <= 3
    assert found.stable
    assert (leaders[-6:] == leaders[-1]).all()
    assert found.searches == 6 or (leaders[-7] != leaders[-1]).any()
    assert_same(select(settings, jobs=3), found)
    assert select(settings, seed=1).mean_fitness[0, 0] != found.mean_fitness[0, 0]


def test_a_fold_that_trains_on_one_class_is_left_out():
    good, bad = (range(120), range(120, 180)), (np.flatnonzero(planted()[1]), range(9))
    assert_same(select(cv=[bad, good]), select(cv=[good]))


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_the_finished_searches(tmp_path, started, jobs):
    saved, ticks = tmp_path / "searches.json", []
    with pytest.raises(KeyboardInterrupt):
        select(checkpoint=saved, on_search=ctrl_c_after(5), jobs=jobs)
    resumed = select(checkpoint=saved, on_search=lambda: ticks.append(1))
    assert [started.count(f"0/{number}") for number in range(5)] == [1] * 5
    assert len(ticks) == 12
    assert_same(resumed, select())


def test_one_file_serves_several_runs_and_never_the_wrong_one(tmp_path, started):
    saved, two = tmp_path / "searches.json", replace(SETTINGS, searches=2)
    runs = [{}, {"seed": 1}, {"data_seed": 1}, {"cv": 4}, {"settings": replace(two, genes=4)}]
    for run in runs * 2:
        select(**{"settings": two, **run}, checkpoint=saved)
    assert len(started) == 2 * len(runs)
    assert select(replace(two, searches=1), checkpoint=saved).searches == 1
    assert select(replace(two, searches=3), checkpoint=saved).searches == 3
    assert len(started) == 2 * len(runs) + 1


def test_searches_reach_the_disk_as_they_go_in_case_of_a_power_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_SAVE_EVERY_S", -1)
    saved, sizes = tmp_path / "searches.json", set()
    select(checkpoint=saved, on_search=lambda: sizes.add(saved.stat().st_size))
    assert len(sizes) == 12


@pytest.mark.parametrize(
    ("text", "cause"), [('{"version": 1, "ru', "cannot be read"), ('{"version": 2}', "newer")]
)
def test_a_damaged_or_newer_checkpoint_is_named_and_left_alone(tmp_path, text, cause):
    saved = tmp_path / "searches.json"
    saved.write_text(text)
    with pytest.raises(EthanoseError, match=f"searches.json.*{cause}.*delete it"):
        select(checkpoint=saved)
    assert saved.read_text() == text


@pytest.fixture
def local_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as running:
        yield running


def test_a_cluster_gives_the_same_choice_from_the_same_seed(local_cluster, monkeypatch):
    address, settings = local_cluster.scheduler_address, replace(SETTINGS, searches=99, patience=4)
    expected = select(settings)
    local_cluster.scale(1)
    local_cluster.wait_for_workers(1, timeout=300)
    with dask_cluster(address, timeout_s=300):
        for _ in range(2):  # stopping early leaves the cluster fit for the next fold
            assert_same(select(settings), expected)
    done = sum(
        each.state_counts["memory"] for each in local_cluster.scheduler.task_prefixes.values()
    )
    assert done >= 2 * expected.searches

    monkeypatch.setattr(cluster, "__version__", "99")
    with pytest.raises(EthanoseError, match="needs Ethanose 99"), dask_cluster(address, 300):
        pass


def test_a_scheduler_without_workers_is_named(local_cluster):
    with pytest.raises(EthanoseError, match="no workers"):
        dask_cluster(local_cluster.scheduler_address, timeout_s=6).__enter__()


def test_an_address_where_no_scheduler_listens_is_named():
    pytest.importorskip("distributed")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        for address in f"tcp://127.0.0.1:{port}", f"dask://127.0.0.1:{port}", "127.0.0.1:port":
            with pytest.raises(EthanoseError, match=f"^{address}: no Dask scheduler"):
                dask_cluster(address, timeout_s=0.3).__enter__()


def test_without_the_extra_the_cure_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(EthanoseError, match=r"\.\[dask\]"):
        dask_cluster("unused").__enter__()
