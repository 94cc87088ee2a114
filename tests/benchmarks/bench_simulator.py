"""The simulator beside a plain finite-element solver, on long tracks, and on the paper's 180 cases."""

import resource
from time import perf_counter, process_time

from tests.simulator.finite_elements import differences, solve

import trackbed as tb

CASE = tb.Case(20, 40, 40).arguments()


def timed(call, repeats=1, clock=process_time):
    seconds = []
    for _ in range(repeats):
        started = clock()
        result = call()
        seconds.append(clock() - started)
    return min(seconds), result


def main():
    simulate = tb.simulate
    print(f"First call, with the kernel loaded or compiled: {timed(simulate)[0]:.2f} s")
    ours_s, run = timed(lambda: simulate(**CASE), repeats=9)
    print(f"Case 20-40-40: {ours_s:.3f} s")
    for length_m in (1_000, 10_000):
        rough, track = tb.fra6_roughness(length_m), tb.Track(length_m)
        seconds = timed(lambda: simulate(**CASE, roughness=rough, track=track))[0]  # noqa: B023
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{length_m:,} m of rough track: {seconds:.2f} s; the process has peaked at {peak_mb:.0f} MB")
    for workers in (1, 2):
        options = {"workers": workers, "roughness": tb.paper_b_roughness()}
        seconds = timed(lambda: tb.simulate_many(tb.paper_b_cases(), **options), clock=perf_counter)[0]  # noqa: B023
        print(f"180 cases, {workers} at a time: {seconds:.1f} s on the clock")
    plain_s, plain = timed(lambda: solve(20, lambda x: -run.settlement_mm(x) / 1000, run.vehicle, run.track))
    print(f"Case 20-40-40 by sparse finite elements: {plain_s:.1f} s, {plain_s / ours_s:.0f} times as long")
    print(f"The two accelerations differ by {differences(run.table, plain)[0]:.3%} of the peak")


if __name__ == "__main__":
    main()
