import joblib
import pytest

import trackbed as tb

CASES = [{"speed_m_s": 30 + seed, "dips": [tb.Dip(60, 20, 10)], "seed": seed} for seed in range(5)]
TRACK = tb.Track(length_m=80)


def same_as_one_by_one(runs):
    pairs = zip(runs, CASES, strict=True)
    return all(run.table.equals(tb.simulate(**case, track=TRACK).table) for run, case in pairs)


def test_the_paper_has_180_cases_and_none_is_too_steep():
    cases = tb.paper_b_cases()
    assert len(set(cases)) == 180 and (str(cases[0]), str(cases[-1])) == ("20-20-5", "32-100-100")
    assert not any(case.arguments()["dips"][0].too_steep for case in cases)


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_results_do_not_depend_on_the_workers(workers):
    assert same_as_one_by_one(tb.simulate_many(CASES, workers=workers, track=TRACK))


def test_the_same_call_runs_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        runs = tb.simulate_many(CASES, track=TRACK)
        homes = tb.simulate_many(CASES, lambda _: distributed.get_worker().name, track=TRACK)
    assert same_as_one_by_one(runs) and set(homes) <= {0, 1}


def test_an_error_in_one_case_reaches_the_caller():
    with pytest.raises(tb.InputError, match="speed"):
        tb.simulate_many([*CASES, {"speed_m_s": -1}], workers=2, track=TRACK)
