"""`estimate_settlement` and `calibrate` beside the plain alternatives: `speed`, `settlement` or `calibrate`.

With no argument all three run. Seeds start at 300; nothing was tuned on those.
"""

import resource
import sys

import numpy as np
import pandas as pd
from tests.benchmarks.bench_simulator import timed
from tests.rides import judge, service_ride

import trackbed as tb
from support import classical
from trackbed.metrics import r2

HALF_FULL = tb.Vehicle(passengers=150)


def cpu_s(call, *arguments):
    return f"{timed(lambda: call(*arguments))[0]:.1f} s"


def ours(ride, ledger=None):
    return tb.estimate_settlement(ride, ledger=ledger, progress=False).table


def cosines(ride):
    return classical.fit_cosines(classical.deconvolve(ride, HALF_FULL), HALF_FULL)


def least_squares(ride, level, powers):
    """R^2 beyond 2.8 km of a 60 m filter for each power of 1/v."""
    x = np.arange(40, 3960, 1.0)
    a, v = (np.interp(x, ride.position_m, each) for each in (ride.acceleration_m_s2, ride.speed_m_s))
    z, known = np.interp(x, level.position_m, np.nan_to_num(level.level_mm)), x < 2800
    columns = np.transpose([np.roll((a - a.mean()) / v**p, d) for p in powers for d in range(-30, 31)])
    return float(r2(z[~known], columns[~known] @ np.linalg.lstsq(columns[known], z[known])[0]))


def speed():
    first = tb.simulate_ride(30_000, seed=300).ride
    print(f"estimate_settlement, 30 km, the first call: {cpu_s(ours, first)}")
    for km in (1, 30, 300):
        run = tb.simulate_ride(1000 * km, seed=300)
        print(f"estimate_settlement, {km} km: {cpu_s(ours, run.ride)}")
        print(f"  peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
        if km < 300:
            print(f"  deconvolution and cosines: {cpu_s(cosines, run.ride)}")
    run = tb.simulate_ride(300_000, longest_wave_m=120, slopes=False, seed=300)
    for km in (3, 30):
        print(f"calibrate on {km} km: {cpu_s(tb.calibrate, run.ride, run.level.between(0, 1000 * km))}")
    print(f"predict 300 km: {cpu_s(tb.calibrate(run.ride, run.level.between(0, 3000)).predict, run.ride)}")


def settlement():
    coach = tb.Vehicle(
        34_000, secondary_stiffness_N_m=5e5, secondary_damping_N_s_m=4e4, length_m=22, bogie_centres_m=15.7
    )
    cosine = {"odd_share": 0}
    cases = {
        "with the slopes": (True, cosine),
        "without them": (False, cosine),
        "a car that nobody has described": (True, cosine | {"vehicle": coach}),
        "the same without the slopes": (False, cosine | {"vehicle": coach}),
        "a fifth of the dips odd, with the slopes": (True, {}),
        "a fifth of the dips odd, without them": (False, {}),
        "20 Hz, four times the noise, with the slopes": (True, cosine | {"rate_hz": 20, "noise_m_s2": 0.02}),
        "half as rough, without the slopes": (False, cosine | {"roughness": 0.5}),
    }
    rows = {}
    for name, (slopes, options) in cases.items():
        scores = []
        for run in (service_ride(seed, **options) for seed in range(300, 320)):
            table = ours(run.ride, run.ledger if slopes else None)
            scores.append(run.score(table) | {"judged": table["settlement_mm"].notna().mean()})
        scores = pd.DataFrame(scores)
        rows[name] = dict(
            scores.mean(), least_r2=scores["r2"].min(), invented_dips=scores["invented_dips"].mean() / 2.26
        )
    print(
        "Means of 20 rides of 23 km; invented dips in 10 km",
        pd.DataFrame(rows).T.round(3).to_string(),
        sep="\n",
    )
    claims = [ours(service_ride(seed, dips=[]).ride)["settlement_mm"].abs().max() for seed in range(300, 320)]
    print(
        f"The deepest claims on 20 rides with no settlement and no slopes given: {np.sort(claims)[-3:].round(1)} mm"
    )


def calibrate():
    scores = []
    for seed in range(300, 310):
        ride, level = tb.simulate_inspection_car(seed)
        predicted = tb.calibrate(ride, level.between(0, 2800)).predict(ride)
        plain = [least_squares(ride, level, powers) for powers in ([0], [0, 1, 2])]
        scores.append([*judge(predicted, level.between(2800, 4000)), *plain])
    table = pd.DataFrame(scores, columns=["r2", "band coverage", "r2 ignoring speed", "r2 with 1/v, 1/v^2"])
    print("10 inspection cars", table.agg(["min", "mean", "max"]).T.round(3), sep="\n")


if __name__ == "__main__":
    for part in (speed, settlement, calibrate):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
