"""`python -m tests.benchmarks.bench_calls`: every public call and command, on a small input and a large one."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from tests.benchmarks.bench_identify import seconds

import trackbed as tb
from support.labels import line_windows

DATES = pd.date_range("2020-01-10", periods=6, freq="120D")


def command(*words):
    program = Path(sys.executable).with_name("trackbed")
    return lambda: subprocess.run([program, *map(str, words)], check=True, capture_output=True)


def write(record, names, path):
    pd.DataFrame({name: getattr(record, name) for name in names}).round(4).to_csv(path, index=False)
    return path


def on_lines(km, folder):
    line, columns = tb.simulate_line(km, 81), ["position_m", "level_mm"]
    level, later = line.level, line.survey(offset_m=40, drift=0.001, seed=1)
    file, labels = write(level, columns, folder / "level.csv"), line_windows(line).labels
    line.ledger.structures.to_csv(structures := folder / "structures.csv", index=False)
    line.ledger.gradients.to_csv(gradients := folder / "gradients.csv", index=False)
    ledger = "--structures", structures, "--gradients", gradients, "--out"
    runs = {day: line.survey(day, offset_m=5 * k) for k, day in enumerate(DATES)}
    (folder / "runs").mkdir()
    for day, run in runs.items():
        write(run, columns, folder / f"runs/run_{day:%Y-%m-%d}.csv")
    found, windows = tb.identify(level, line.ledger), tb.cut_windows(level, labels)
    return {
        "simulate_line": lambda: tb.simulate_line(km, 82).level,
        "read_level": partial(tb.read_level, file),
        "read_ledger": partial(tb.read_ledger, structures, gradients),
        "read_runs, six runs": partial(tb.read_runs, folder / "runs"),
        "identify": partial(tb.identify, level, line.ledger),
        "identify, paper": partial(tb.identify, level, line.ledger, "paper"),
        "its plot": lambda: found.plot().figure.canvas.draw(),
        "align": partial(tb.align, later, level),
        "evolve, six runs": partial(tb.evolve, runs, line.ledger),
        "cut_windows": partial(tb.cut_windows, level, labels),
        "build_cnn and train_cnn, ten epochs": lambda: tb.train_cnn(tb.build_cnn(), windows, 10),
        "trackbed identify": command("identify", file, *ledger, folder / "scan"),
        "trackbed report inspection": command("report", "inspection", file, *ledger, folder / "page"),
        "trackbed report runs": command("report", "runs", folder / "runs", *ledger, folder / "trends"),
    }


def on_rides(km, folder):
    simulated = tb.simulate_ride(
        1000 * km, slopes=False, seed=83
    )  # `calibrate` needs the level that was felt
    ride, level = simulated.ride, simulated.level
    file = write(ride, ["time_s", "position_m", "speed_m_s", "acceleration_m_s2"], folder / "ride.csv")
    calibration = tb.calibrate(ride, level.between(0, 2000))
    return {
        "simulate_ride": partial(tb.simulate_ride, 1000 * km, seed=84),
        "ride_over": partial(tb.ride_over, level, 25),
        "fra6_roughness": partial(tb.fra6_roughness, 1000 * km),
        "read_ride": partial(tb.read_ride, file),
        "estimate_settlement": partial(tb.estimate_settlement, ride, progress=False),
        "calibrate": partial(tb.calibrate, ride, level),
        "its predict": partial(calibration.predict, ride),
        "field_dataset": partial(tb.field_dataset, ride, level),
        "trackbed settlement": command("settlement", file, "--out", folder / "out"),
        "trackbed report ride": command("report", "ride", file, "--out", folder / "page"),
    }


def once(folder):
    dataset = tb.paper_b_dataset("single", draws=1)
    return {
        "import trackbed": lambda: subprocess.run([sys.executable, "-c", "import trackbed"], check=True),
        "trackbed book": command("book", folder / "book"),
        "simulate_inspection_car": tb.simulate_inspection_car,
        "paper_b_dataset, 60 cases once": partial(tb.paper_b_dataset, "single", draws=1),
        "paper_b_dataset, 180 cases eight times": tb.paper_b_dataset,
        "build_gru and train_network, 100 steps": partial(tb.train_network, dataset, steps=100),
        "build_gru and train_network, 1,000 steps": partial(tb.train_network, dataset, steps=1000),
    }


if __name__ == "__main__":
    for calls, sizes_km in ((on_lines, (10, 50, 500)), (on_rides, (3, 30, 300))):
        table = {}
        for km in (sizes_km[0], *sizes_km):  # the first round loads and compiles, and is written over
            with tempfile.TemporaryDirectory() as scratch:
                table[f"{km} km"] = {name: seconds(call) for name, call in calls(km, Path(scratch)).items()}
        print(pd.DataFrame(table).round(2), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(pd.Series({name: seconds(call) for name, call in once(Path(scratch)).items()}).round(2))
