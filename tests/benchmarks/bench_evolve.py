"""Accuracy and speed of `align` and `evolve` on simulated runs. `accuracy`, `change` or `speed` runs one part."""

import resource
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from scipy import signal

import trackbed as tb
from support.history import compared, simulate_history
from support.sinking import Sinking

CASES = {  # dates, the later instrument, and the roughness renewed in each run
    "10 yearly runs": (pd.date_range("2012-06-15", periods=10, freq="365D"), None, 0.0),
    "12 quarterly, new instrument": (
        pd.date_range("2018-02-01", periods=12, freq="91D"),
        tb.Instrument(140, order=2),
        0.0,
    ),
    "24 monthly, 15 % new roughness": (pd.date_range("2019-07-10", periods=24, freq="30D"), None, 0.15),
    "12 monthly": (pd.date_range("2020-01-15", periods=12, freq="30D"), None, 0.0),
    "10 yearly, then a trolley": (
        pd.date_range("2012-06-15", periods=10, freq="365D"),
        tb.Instrument(None),
        0.0,
    ),
}


def one_shift(run, reference):
    """The usual alternative: a single shift, from the peak of the whole records' correlation."""
    ours, theirs = np.nan_to_num(run.level_mm), reference.level_mm
    lag = signal.correlation_lags(len(theirs), len(ours))[signal.correlate(theirs, ours).argmax()]
    return run.position_m + lag * run.spacing_m


def accuracy():
    rng, errors = np.random.default_rng(0), []
    for seed in range(100, 120):
        line = tb.simulate_line(20, seed)
        offset_m, drift = rng.uniform(-100, 100), rng.uniform(-0.002, 0.002)
        faulty = tb.Instrument(rng.choice([42, 120, 140]), spikes_per_100km=20, dropouts_per_100km=20)
        run = line.survey(None, faulty, offset_m, drift, seed=1)
        true_m = (run.position_m - offset_m) / (1 + drift)
        found = tb.align(run, line.level).whole.position_m, one_shift(run, line.level)
        errors.append([abs(each - true_m).max() for each in found])
    print(
        "Largest position error in 20 pairs: align {:.2f} m, one shift {:.0f} m".format(
            *np.max(errors, axis=0)
        )
    )
    for seed, (name, (dates, later, renewed)) in enumerate(CASES.items(), 100):
        line, runs = simulate_history(100, dates, seed, later, renewed)
        table = compared(line, tb.evolve(runs, line.ledger))
        growing, seasonal = table.query("truth == trend == 'growing'"), table.query("truth == 'seasonal'")
        print(
            f"{name}: {(table['truth'] == table['trend']).sum()} of {len(table)} trends right, "
            f"{(table['trend'] == 'undetermined').sum()} undetermined, "
            f"{(~table['repair_right']).sum()} repairs wrong "
            f"({(~seasonal['repair_right']).sum()} at {len(seasonal)} seasonal sites), median rate error "
            f"{abs(growing['rate'] / growing['true_rate'] - 1).median():.1%}"
        )


def change():
    """Places that sink 4-10 mm over eight quarters. Nothing was tuned on these seeds."""
    channels = {
        "1.5-120 m": tb.Instrument(),
        "3-70 m": tb.Instrument(70, shortest_m=3),
        "20 m chord": tb.Instrument(None, chord_m=20),
        "1.5-42 m": tb.Instrument(42),
    }
    scores = []
    for seed in range(300, 312):
        for wear in (0.02, 0):
            world = Sinking.draw(23, seed, wear=wear)
            records = {name: world.runs(instrument) for name, instrument in channels.items()}
            if wear:
                records["rides"] = {day: tb.read_ride(table) for day, table in world.rides().items()}
            for name, runs in records.items():
                scores.append({"record": name, "wear": wear} | world.score(tb.evolve(runs).table))
    print(pd.DataFrame(scores).groupby(["wear", "record"], sort=False).mean().round(3).to_string())


def timed(name, call, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    call(*arguments)
    print(f"{name}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU")


def speed():
    for km in (2, 100, 1000):
        line = tb.simulate_line(km, 1)
        pair = line.survey(offset_m=60, drift=0.002, seed=1), line.level
        timed(f"align, {km} km", tb.align, *pair)
        timed(f"one shift, {km} km", one_shift, *pair)
    with tempfile.TemporaryDirectory() as folder:
        for day, table in Sinking.draw(23, 1).rides().items():
            table.round(7).to_csv(f"{folder}/{day:%Y-%m-%d}.csv", index=False)
        timed("24 rides of 23 km, from their files", lambda: tb.evolve(tb.read_runs(folder)))
    for count, km in ((6, 2), (6, 100), (24, 25), (24, 100), (100, 100)):
        line, runs = simulate_history(km, pd.date_range("2019-07-10", periods=count, freq="60D"))
        timed(f"evolve, {count} runs of {km} km", tb.evolve, runs, line.ledger)
    print(f"Most memory, with the runs: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "change", "speed"]:
        {"accuracy": accuracy, "change": change, "speed": speed}[part]()
