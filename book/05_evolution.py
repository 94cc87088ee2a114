# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 05. Evolution
#
# **The same wave shows in every inspection. Is the ground still moving, or did it stop years ago?**
#
# This chapter covers section 4.4 of Paper A, with its Figure 13. The line and all its runs are simulated.
# What the text says of the results holds at the default parameters.

# %% tags=["parameters"]
seed = 5
settling_mm_per_year = 2.5  # how fast the embankment sinks until its repair
frost_heave_mm = 12.0

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support.chapter import Chapter
from support.exercises import solution
from support.tables import show
from support.widgets import explore, slider
from trackbed.plots import style

chapter = Chapter("A")

# %%
bridge = pd.DataFrame({"kind": ["bridge"], "start_m": 200, "end_m": 1181})
slope = pd.DataFrame({"start_m": [0], "end_m": 3200, "gradient_permille": 2, "radius_m": np.nan})
pier = tb.Deformation(700, 65, 13)
settlement = tb.Deformation(
    1700, 75, 5, trend="growing", rate_mm_per_year=settling_mm_per_year, repaired_on="2019-03-01"
)
frost = tb.Deformation(2500, 60, frost_heave_mm, "heave", trend="seasonal")
line = tb.simulate_line(3.2, seed, deformations=[pier, settlement, frost], ledger=tb.Ledger(bridge, slope))


def inspect(dates: pd.DatetimeIndex) -> tb.Evolution:
    offsets_m = np.r_[0, np.random.default_rng(seed).uniform(-40, 40, len(dates) - 1)]
    runs = {day: line.survey(day, offset_m=offset) for day, offset in zip(dates, offsets_m, strict=True)}
    return tb.evolve(runs, line.ledger)


yearly = inspect(pd.date_range("2012-06-15", periods=10, freq=pd.DateOffset(years=1)))
monthly = inspect(pd.date_range("2020-10-15", periods=12, freq=pd.DateOffset(months=1)))
panels = {"pier": (yearly, pier), "settlement": (yearly, settlement), "frost heave": (monthly, frost)}

# %%
figure, axes = plt.subplots(1, 3, figsize=style.size(4.6))
for ax, letter, (name, (result, place)) in zip(axes, "abc", panels.items(), strict=True):
    result.plot_waveforms(result.nearest(place.centre_m), ax).set_title(f"({letter}) {name.capitalize()}")
chapter.figure(figure, 13, "Three deformations, followed through repeated inspections")

# %% [markdown]
# Each line is one inspection of the same 600 m, after the low-pass of [chapter 02](02_filter.ipynb), with the
# earliest at the top. A single run shows a wave, but not its future. (Each panel has its own scale bar.) At
# the defaults, they tell three stories. The pier sank once and has not moved since. The embankment sinks a
# little more each year until it is repaired, and the runs after that are blue. The third site rises every
# winter, as water in the subgrade freezes and swells, and settles back in the thaw.
#
# Only the second needed a crew, and no single run could have said so. An inspection train passes every week
# or two in any case, so this history costs nothing to collect.
#
# ## From a stack to a number
#
# The paper's authors chose three sites and read the stacks by eye. To compare hundreds of sites we need one
# number for each run. We take the low-passed level $y_k$ of run $k$ at the place $x^*$ where the site peaks:
#
# $$a_k = y_k(x^*)$$
#
# This is the site's *amplitude*, negative for a dip. The place is the same for all runs. If we took each
# run's own largest value, a repaired site would still have one, made of ordinary roughness, and it would
# never seem to go away.
#
# Holding the place fixed only works if all the runs agree on where it is. They do not: our odometers are up
# to 40 m out, as real ones are. `tb.evolve` lines the runs up first, and
# [chapter 13](13_align_and_evolve.ipynb) shows how.

# %%
figure, axes = plt.subplots(1, 3, figsize=style.size(2.9))
for ax, (result, place) in zip(axes, panels.values(), strict=True):
    result.plot_history(result.nearest(place.centre_m), ax)
chapter.figure(figure, "three_histories", "The amplitude of each of the three sites, against the date")

# %% [markdown]
# A steady settlement gives a straight line, $a_k = a_0 + r\,t_k$, and the *rate* $r$ is its slope. Least
# squares also says how well we know it. If each amplitude is uncertain by $\sigma$, then
#
# $$\sigma_r = \frac{\sigma}{\sqrt{\sum_k (t_k - \bar t)^2}}$$
#
# The sum grows with the square of the time covered, but only in proportion to the number of runs. Spreading
# the same runs over twice the time is worth as much as making four times as many.
#
# `evolve` calls each site *stable*, *growing*, *seasonal* or *undetermined*. That is about the time since the last
# repair, so a site that sank for years can be stable. Here is the rate before the repair, by hand. The slope
# of a least-squares line is
#
# $$r = \frac{\sum_k (t_k - \bar t)\,a_k}{\sum_k (t_k - \bar t)^2}.$$

# %%
site = yearly.site(yearly.nearest(settlement.centre_m))
history = yearly.history[yearly.history["site"] == site["site"]]
before = history[~(history["date"] >= site["repaired_on"])]
years = (before["date"] - before["date"].mean()).dt.days / 365.25
rate = (years * before["amplitude_mm"]).sum() / (years**2).sum()
print(f"Before the repair the amplitude changed by {rate:.2f} mm a year.")

until_then = inspect(pd.DatetimeIndex(before["date"]))
by_library = until_then.site(until_then.nearest(settlement.centre_m))["rate_mm_per_year"]
print(f"Given only those runs, the library says {by_library:.2f} mm a year.")
print(f"The ground sank by {settling_mm_per_year} mm a year.")

# %% [markdown]
# The rate on the ground is higher, and both are right. The channel and the low-pass keep only a share of a
# dip's depth, and so only the same share of its growth. An amplitude tells you that a site is moving, and
# which of two similar sites moves faster. The table's `change_mm` estimates the ground's own movement.
#
# ## The paper beside ours
#
# The paper gives no amplitudes or rates for Figure 13, but it describes each panel. We set its words beside
# what `evolve` finds with no one choosing the sites. We built these three histories to resemble the paper's,
# so agreement shows that the method recovers them, and says nothing of the paper's own line.

# %%
heave = monthly.history[monthly.history["site"] == monthly.nearest(frost.centre_m)]
high = heave[heave["amplitude_mm"] > heave["amplitude_mm"].max() / 2]
paper = ["no clear change, 2012-2021", "grows until work in 2019", "large in January, February and March"]
ours = [
    yearly.site(yearly.nearest(pier.centre_m))["trend"],
    f"{rate:.1f} mm a year, repaired by {str(site['repaired_on'])[:10]}, then {site['trend']}",
    f"{monthly.site(heave['site'].iloc[0])['trend']}, large in {', '.join(high['date'].dt.month_name())}",
]
show(pd.DataFrame({"site": list(panels), "paper": paper, "ours": ours}))

# %% [markdown]
# ## Where it fails
#
# The frost heave came in each of those ten winters. Look for it in the table of the yearly runs.

# %%
show(yearly.table[["centre_m", "type", "trend", "amplitude_mm"]].round({"centre_m": 0, "amplitude_mm": 1}))

# %% [markdown]
# It is missing, because every run was made in June. Had they all been made in February, it would be listed as
# a stable heave. Runs a year apart cannot see anything that repeats each year; sampling theory calls this
# *aliasing*. There are two more traps.
#
# - **A repair is an inference.** All that the record shows is a sudden fall. The maintenance log is the proof.
# - **A new inspection train changes every amplitude at once.** A wider waveband keeps more of each dip, and
#   on a stack that looks exactly like growth. [Chapter 13](13_align_and_evolve.ipynb) corrects it.
#
# ## Try it
#
# Here is the frost heave alone, with four runs to spend. Choose the month of the first and the months between
# them. Which plans see the season, which call it stable, and which cannot tell?

# %%
cold = tb.simulate_line(1.2, seed, deformations=[replace(frost, centre_m=600)])


def plan(first_month: int = 2, months_apart: int = 6) -> Figure:
    dates = pd.date_range(f"2020-{first_month}-15", periods=4, freq=pd.DateOffset(months=months_apart))
    result = tb.evolve({day: cold.survey(day) for day in dates}, waveband_m=120)
    ax = style.axes(None, 2.6)
    if (abs(result.table["centre_m"] - 600) < 100).any():
        return result.plot_history(result.nearest(600), ax).figure
    ax.set(title="No site is found in these runs", xticks=[], yticks=[])
    return ax.figure


chapter.figure(plan(), "inspection_plan", "Four runs, six months apart, see a frost heave come and go")

# %%
explore(plan, first_month=slider(2, 1, 12, 1), months_apart=slider(6, 1, 12, 1))

# %% [markdown]
# ## Exercises
#
# **1.** What share of the embankment's true settlement shows in its amplitude? Would the share be larger or
# smaller for a dip of 150 m?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The channel removes the waves beyond 120 m and the low-pass those under 60 m, so only a narrow band is left.
# A dip of 75 m has a fair part of its depth in that band. One of 150 m is made almost wholly of longer waves,
# and so shows far less.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for length_m in (75, 150):
        alone = replace(line, deformations=[tb.Deformation(1700, length_m, 10)])
        print(f"A dip of {length_m} m shows {alone.truth['peak_mm'].iloc[0] / 10:.0%} of its depth.")

# %% [markdown]
# **2.** Derive the formula for $\sigma_r$. Then show that with $n$ runs a year for $T$ years it is about
# $\sigma\sqrt{12/(nT^3)}$. Amplitudes repeat to 0.1 mm. With monthly runs, how long until a rate of 0.3 mm a
# year stands three standard errors clear of zero? And with weekly runs?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The rate is a weighted sum of the amplitudes, with the weights $(t_k - \bar t)/D$, where
# $D = \sum (t_k - \bar t)^2$. Independent errors add their variances, so
# $\sigma_r^2 = \sigma^2 D/D^2 = \sigma^2/D$.
#
# Times spread evenly over $T$ have the variance $T^2/12$, and there are $nT$ of them, so $D \approx nT^3/12$.
# We need $3\sigma_r < r$, which gives $T > (108\,\sigma^2/n r^2)^{1/3}$. That is a year of monthly runs. The
# cube root is the lesson: weekly runs cost over four times as much, and save well under half of the wait.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for name, per_year in (("Monthly", 12), ("Weekly", 52)):
        print(f"{name}: {12 * (108 * 0.1**2 / (per_year * 0.3**2)) ** (1 / 3):.0f} months")
