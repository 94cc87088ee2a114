"""`python -m tests.benchmarks.bench_report`: a report on 500 km with 200 pictures, beside the bare scan."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import trackbed as tb

ROUNDS = 3


def seconds(*words):
    """Wall and processor time of a command, with its kernel's."""
    wall, before = time.perf_counter(), os.times()
    subprocess.run([Path(sys.executable).with_name("trackbed"), *words], check=True, capture_output=True)
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - wall, processor


def main():
    line = tb.simulate_line(500, 81)
    level = pd.DataFrame({"position_m": line.level.position_m, "level_mm": line.level.level_mm.round(2)})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        level.to_csv(file := folder / "level.csv", index=False)
        line.ledger.structures.to_csv(structures := folder / "structures.csv", index=False)
        line.ledger.gradients.to_csv(gradients := folder / "gradients.csv", index=False)
        given = file, "--structures", structures, "--gradients", gradients, "--out"
        commands = ("identify", *given, folder / "scan"), ("report", "inspection", *given, folder / "report")
        # By turns, so that a busy spell slows both.
        scan, report = np.median([[seconds(*words) for words in commands] for _ in range(ROUNDS)], axis=0)
        page = (folder / "report/report.html").read_text("utf-8")
    print(f"The page has {page.count('id="site-')} sites drawn, in {len(page) / 1e6:.0f} MB.")
    for clock, scan_s, report_s in zip(("Wall", "Processor"), scan, report, strict=True):
        print(
            f"{clock}: identify {scan_s:.1f} s, report {report_s:.1f} s, {report_s / scan_s:.1f} times as long."
        )


if __name__ == "__main__":
    main()
