"""`python -m tests.benchmarks.bench_identify [speed|accuracy|channels]`: on lines that nothing was tuned on."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from tests.field.detection.trials import (
    CHINESE_TRAIN,
    INSTRUMENTS,
    as_table,
    european_table,
    planted_on,
    size_scores,
    trial,
)

import trackbed as tb
from trackbed.channel import prepare
from trackbed.metrics import whole_line
from trackbed.models import cnn
from trackbed.models.windows import windows_at


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def speed():
    commands = {}
    with tempfile.TemporaryDirectory() as folder:
        for length_km in (50, 500, 2294):
            # In another process, or the commands would inherit this one's peak memory.
            subprocess.run([sys.executable, "-m", __spec__.name, "write", folder, str(length_km)], check=True)
            for method in ("matched", "paper"):
                command = [
                    Path(sys.executable).with_name("trackbed"),
                    "identify",
                    "level.csv",
                    "--method",
                    method,
                ]
                command += ["--structures", "structures.csv", "--gradients", "gradients.csv", "--out", "out"]
                start = time.perf_counter()
                child = subprocess.Popen(
                    command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                )
                _, status, usage = os.wait4(child.pid, 0)
                assert status == 0
                took = commands[length_km, method] = time.perf_counter() - start
                print(
                    f"{length_km:>5} km, {method:>7}: command {took:5.1f} s, {usage.ru_maxrss / 1e6:.2f} GB",
                    flush=True,
                )
    for length_km in (50, 500):
        line = tb.simulate_line(length_km, 77)
        level = line.level
        for method in ("matched", "paper"):
            best = min(seconds(lambda: tb.identify(level, line.ledger, method)) for _ in range(3))  # noqa: B023
            print(f"{length_km:>5} km, {method:>7}: warm call {best:.2f} s")

    channel, model = prepare(level.between(0, 50_000)), cnn.shipped_cnn()
    windows = windows_at(channel.low_passed.level_mm, np.flatnonzero(channel.judged), 480)
    rate = max(len(windows) / seconds(lambda: model.predict(windows, size, 0)) for size in (256, 1024, 4096))  # noqa: B023
    whole = 4 * 2_294_000 / rate
    print(f"Every window, batched predict: {rate:,.0f} a second, so {whole:.0f} s for 2,294 km.")
    print(
        ", ".join(
            f"{method}: {whole / commands[2294, method]:.0f} times faster" for method in ("matched", "paper")
        )
    )


def write(folder, length_km):
    line = tb.simulate_line(float(length_km), 76)
    table = pyarrow.table({"position_m": line.level.position_m, "level_mm": line.level.level_mm})
    pyarrow.csv.write_csv(table, f"{folder}/level.csv")
    line.ledger.structures.to_csv(f"{folder}/structures.csv", index=False)
    line.ledger.gradients.to_csv(f"{folder}/gradients.csv", index=False)


def scored(level, ledger, truth, length_km, method="matched"):
    table = tb.identify(level, ledger, method).table
    return whole_line(table, truth, length_km) | (size_scores(table, truth) if method == "matched" else {})


def accuracy(length_km=1000):
    cases = {name: (each, 1) for name, each in INSTRUMENTS.items()}
    cases |= {
        "twice as rough": (tb.Instrument(130, order=3), 2),
        "trolley, no curves": (tb.Instrument(None), 1),
        "Chinese train": (CHINESE_TRAIN, 1),
    }
    rows = {}
    for seed, (name, (instrument, roughness)) in enumerate(cases.items(), 5000):
        level, ledger, truth = trial(seed, instrument, length_km, roughness)
        for method in ("matched", "paper", "threshold"):
            rows[method, name] = scored(level, ledger, truth, length_km, method)
    table = pd.DataFrame(rows).T.sort_index()
    means = table.loc[:, list(INSTRUMENTS), :].groupby(level=0).mean()
    print(table.round(3).to_string(), means.round(3).to_string(), sep="\n")
    if "TRACKBED_SHARED" in os.environ:
        survey = tb.read_level(Path(os.environ["TRACKBED_SHARED"]) / "measured/beijing_tianjin_trolley.txt")
        planted = [planted_on(survey, seed) for seed in range(100, 130)]
        for method, limit in (("matched", None), ("paper", None), ("threshold", 1.2)):
            shares = [
                whole_line(tb.identify(each, None, method, min_score=limit).table, truth, 1)["found"]
                for each, truth in planted
            ]
            reports = len(tb.identify(survey, None, method, min_score=limit).table)
            print(
                f"Real survey, {method}: {reports} reports; finds {np.mean(shares):.3f} "
                f"of {sum(len(truth) for _, truth in planted)} planted"
            )


def channels(length_km=1000):
    """Other instruments over one line. What counts as clear is what a 1.5-120 m channel shows."""
    level, ledger, truth = trial(5100, tb.Instrument(), length_km)
    line = tb.simulate_line(length_km, 5100, deformations=0.55)
    faults = {"spikes_per_100km": 5, "dropouts_per_100km": 0.7}
    rows = {"1.5-120 m": scored(level, ledger, truth, length_km)}
    rows["D1, D2 and D3"] = scored(tb.read_level(european_table(line)), ledger, truth, length_km)
    for chord_m in (10, 20, 37.8, 60):
        table = as_table(line.survey(instrument=tb.Instrument(None, chord_m=chord_m, **faults)))
        rows[f"{chord_m} m chord"] = scored(tb.read_level(table, chord_m=chord_m), ledger, truth, length_km)
    for kind, order in (("causal_up", 4), ("causal_down", 4), ("causal_up", 2)):
        level = line.survey(instrument=tb.Instrument(120, kind, order, **faults))
        rows[f"{kind}, order {order}"] = scored(level, ledger, truth, length_km)
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    {"speed": speed, "accuracy": accuracy, "channels": channels, "write": write}[
        (sys.argv[1:] or ["speed"])[0]
    ](*sys.argv[2:])
