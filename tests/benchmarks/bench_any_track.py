"""The network for any track on many fresh profiles, run on the full simulator."""

from time import perf_counter

import numpy as np
import pandas as pd

import trackbed as tb
from support import fresh_track, gru_recipes, paper_b
from support.protocol import r2_by_case

PROFILES, SEED = 200, 2027


def main():
    networks, cases = (
        [gru_recipes.load(f"any_track_{seed}") for seed in gru_recipes.SEEDS],
        list(paper_b.EIGHT),
    )
    worlds = {
        "the test": {"flexible": True},
        "noise of 0.015": {"noise_m_s2": 0.015},
        "roughness to 120 m": {"longest_wave_m": 120},
    }
    for name, world in worlds.items():
        medians = r2_by_case(networks, fresh_track.records(cases, PROFILES, seed=SEED, **world))
        shares = (1 - medians).div(1 - np.array(list(paper_b.EIGHT.values())), axis=0)
        table = {"shipped": medians[0].round(5), "seeds": medians.apply(paper_b.spread, axis=1)}
        print(name, pd.DataFrame(table).join(shares.round(2).add_prefix("share ")).to_string(), sep="\n")
    for length_m in (3000, 30_000, 300_000):
        ride, start = tb.simulate_ride(length_m, longest_wave_m=50, slopes=False).ride, perf_counter()
        networks[0].predict(ride)
        print(f"predict, {length_m / 1000:g} km: {perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
