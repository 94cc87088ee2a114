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
# # 13. Align and evolve
#
# **I have years of inspection runs and one crew. Which of all these sites is getting worse?**
#
# This chapter goes beyond section 4.4 of Paper A, and does for a whole line what
# [chapter 05](05_evolution.ipynb) did for three sites. It then finds sites that no single run can show, from an
# inspection train or from a phone. The lines, their runs and their rides are all simulated.

# %% tags=["parameters"]
seed = 13
length_km = 15.0
limit_mm = 8.0  # an example of a limit on the low-passed amplitude; use your own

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
from support.history import compared, simulate_history
from support.sinking import Sinking
from support.widgets import explore, slider
from trackbed import filters
from trackbed.field.alignment.fingerprints import fingerprint, short_waves
from trackbed.plots import style

chapter = Chapter()

# %%
dates = pd.date_range("2019-02-01", periods=12, freq="91D")
new_train = tb.Instrument(longest_m=160, order=2)
line, runs = simulate_history(length_km, dates, seed, later=new_train)
result = tb.evolve(runs, line.ledger, limit_mm=limit_mm)
chapter.figure(result.plot().figure, "evolution_map", "A line through three years of inspections")

# %% [markdown]
# Read this map downwards. Each row is one run, and the darker it is, the higher the wave. A stripe of even
# colour is a stable site, one that darkens is growing, a dashed one comes with the frost, and one that
# suddenly pales has been repaired, though it may then grow again. The stripes are straight only because the
# runs have been lined up. As recorded, their odometers were up to 100 m out at the start, and drifted by up
# to 2 m in each kilometre.
#
# ## Lining up two runs
#
# An inspection train counts turns of a wheel, and wheels wear and slip. But track has a fingerprint: its
# short waves, left by welds, sleepers and tamping, are different everywhere and change only slowly. To find
# the *shift* $s$ between a run $y$ and a reference $z$, slide a window of one along the other, and take the
# peak of their correlation:
#
# $$\rho(s) = \frac{\sum_x y(x)\,z(x+s)}{\sqrt{\sum_x y(x)^2 \, \sum_x z(x+s)^2}}$$
#
# On a viaduct this has a trap. Each 32 m girder has the same upward bow, or *camber*, so the run also
# matches one girder along, and after tamping (packing the ballast) that false match can be the best.
# The cure is *whitening*: we scale every wavelength to about the same strength. Camber lives at a few
# wavelengths only, and then counts for no more than any others.

# %%
viaduct = pd.DataFrame({"kind": ["bridge"], "start_m": 0, "end_m": 2000})
smooth = tb.simulate_line(2, 4, roughness=0.5, deformations=0, ledger=tb.Ledger(viaduct, extent_m=(0, 2000)))
pair = [short_waves(smooth.survey(offset_m=offset_m, seed=offset_m)) for offset_m in (20, 0)]
versions = {"as measured": [waves for _, waves in pair], "whitened": [fingerprint(*p).values for p in pair]}

shifts_m, ax = np.arange(-100, 101), style.axes(None, 2.8)
for (name, (y, z)), colour in zip(versions.items(), (style.PAPER, style.OURS), strict=True):
    rho = [np.corrcoef(y[700:1200], z[700 + s : 1200 + s])[0, 1] for s in shifts_m]
    ax.plot(shifts_m, rho, color=colour, label=name)
ax.set(xlabel="Shift (m)", ylabel="Correlation")
ax.legend()
chapter.figure(ax.figure, "girder_peaks", "Whitening removes the false matches a girder to each side")

# %% [markdown]
# `tb.align` does this in windows of 512 m all along the line. It trusts a window only if its best match
# stands well clear of the second best, and a neighbouring window agrees. Across a gap, or a stretch that has
# been relaid, it carries the shift on from each side. If too few windows match, the runs are not the same
# track, and you get an error.

# %%
reference = line.survey()
run = line.survey(offset_m=60, drift=-0.0015, seed=1)
aligned = tb.align(run, reference)
true_m = (run.position_m - 60) / (1 - 0.0015)
print(f"The largest error left is {abs(aligned.whole.position_m - true_m).max():.1f} m.")
chapter.figure(aligned.plot().figure, "odometer_shift", "The shift between two runs drifts along the line")

# %% [markdown]
# ## Why a difference sees more
#
# One run cannot show a dip of a few millimetres, because ordinary track is rougher than that. But the roughness
# is not noise: it is the track, and it will be there next time. Write run $k$, made at time $t_k$, as
#
# $$y_k(x) = r(x) + t_k \, v(x) + e_k(x)$$
#
# Here $r$ is all that stays: roughness, vertical curves and old dips. The ground moves at the rate $v$, and $e_k$ is
# what differs from run to run. At each position this is a straight line in time, and $r$ is only its intercept. The
# least-squares slope does not contain it:
#
# $$\hat v(x) = \frac{\sum_k (t_k - \bar t)\, y_k(x)}{\sum_k (t_k - \bar t)^2}$$
#
# Take a metro line on which places sink by 4-10 mm in two years. It has eight quarterly runs, each with an error
# of 15 % of the roughness, and it wears a little between them. We line the runs up and apply the formula.

# %%
metro = Sinking.draw(4, seed)
quarterly = metro.runs()
earliest = quarterly[metro.dates[0]]
x = earliest.position_m
lined_up = [filters.low_pass(tb.align(run, earliest)) for run in quarterly.values()]
y = np.array([np.interp(x, run.position_m, run.level_mm) for run in lined_up])
t = ((metro.dates - metro.dates[0]).days / 365.25).to_numpy()
moved_mm = t[-1] * (t - t.mean()) @ y / np.sum((t - t.mean()) ** 2)

figure, axes = plt.subplots(2, sharex=True, figsize=style.size(4.2))
for ax, level_mm, title in zip(axes, (y[-1], moved_mm), ("The latest run", "Its change"), strict=True):
    ax.plot(x, level_mm, color=style.INK, lw=0.9)
    ax.set(ylabel="Low-passed (mm)", title=title)
    for true in metro.truth.itertuples():
        ax.axvline(true.centre_m, color=style.VERMILION, lw=8, alpha=0.2)
style.chainage_axis(ax)
chapter.figure(figure, "run_and_change", "Places that sink are lost in one run, and plain in the change")

# %% [markdown]
# The shaded places are the ones that sink. Mind the two scales. In the run they are lost among far larger waves,
# and in the change they are among the largest. Not every trough there is real: where a run has a tall wave, a gain
# that is a little out leaves a copy of it. `evolve` takes each run's gain out, and gives the change to the search of
# [chapter 12](12_whole_line.ipynb), which whitens it and matches shapes to it. So `change_mm` is how far the *ground*
# moved, which is several times the wave that we drew. No ledger is needed, since the curves cancel too.
# The bounds are a 90 % interval. A site that is `seen_in` the change alone counts its amplitude from the first run.

# %%
sunk = tb.evolve(quarterly).table.query("trend == 'growing'").sort_values("centre_m")
nearest = abs(sunk[["centre_m"]].to_numpy() - metro.truth["centre_m"].to_numpy()).argmin(axis=1)
sizes = sunk[["centre_m", "seen_in", "change_mm", "change_lower_mm", "change_upper_mm"]]
sizes.assign(true_mm=metro.truth["change_mm"].to_numpy()[nearest]).round(1).round({"centre_m": -1})

# %% [markdown]
# Ground does not always move steadily. So `evolve` repeats the regression with other courses in place of $t_k$: a
# jump in the latest run, a rise each winter, and a rise and fall.
#
# ### How small a change, for how many runs?
#
# Let one run's error alone give a site's size to within $\sigma$. For $N$ evenly spaced runs, a least-squares
# slope has the variance $\sigma^2 / \sum (t_k - \bar t)^2$. Over a span $T$, that sum is $T^2 N (N+1) / (12 (N-1))$.
# The whole change is $T$ times the slope, so its error is
#
# $$\sigma_N = \sigma \sqrt{\frac{12\,(N-1)}{N\,(N+1)}}$$
#
# A change shows at about four of these, since a long line gives chance many places to try. To find $\sigma$, fit a
# 50 m dip to the difference of two runs at every position, and see how much its size scatters. We fit to the
# slope of the level, because that of track is nearly white. The median keeps
# the places that really sink out of it.

# %%
difference = tb.align(quarterly[metro.dates[1]], earliest)
slope = np.diff(np.interp(x[::4], difference.position_m, difference.level_mm) - earliest.level_mm[::4])
dip = np.diff(np.sin(np.pi * np.arange(51) / 50) ** 2)  # 50 m long and 1 mm in size, at every metre
sizes_mm = np.correlate(slope, dip) / (dip @ dip)
sigma_mm = np.nanmedian(abs(sizes_mm)) / 0.675  # the median size of a normal error is 0.675 deviations
sigma_mm /= np.sqrt(2)  # a difference holds the errors of two runs

count = np.array([2, 3, 4, 8, 16, 52])
shows_mm = 4 * sigma_mm * np.sqrt(12 * (count - 1) / (count * (count + 1)))
pd.DataFrame([shows_mm.round(1)], ["The change that shows (mm)"], pd.Index(count, name="Runs"))

# %% [markdown]
# A third run adds nothing to the size of the change, since it sits at the middle of the line. It does show whether
# the movement is steady. After that the gain is slow: at best, four times the runs halve the change that
# shows. The intervals above are wider than these errors, since a real site's length and shape are unknown too.
# Waiting is cheaper, because the ground goes on sinking while the error stays as it is. Wear sets a floor
# that no number of runs gets under, since it is real change.
#
# ### The same from a phone
#
# A ride is one more instrument ([chapter 14](14_any_ride.ipynb)). `evolve` undoes the car's suspension, places each
# ride roughly by its satellite fixes, and lines it up by its bounce. Here a phone has lain on the floor of a coach
# that `evolve` knows nothing about, twice in each quarter.

# %%
rides = {day: tb.read_ride(table) for day, table in metro.rides(each_date=2).items()}
by_phone = tb.evolve(rides)
print(f"Found by phone: {metro.score(by_phone.table)['found']:.0%} of the places that sink.")
print(*by_phone.summary()[-1:])
chapter.figure(
    by_phone.plot_route().figure, "route_plan", "The sites that a phone found, on a plan of the route"
)

# %% [markdown]
# A place at a station is missed however deep it is, since what a car feels of the track goes with the square of its
# speed. A marker that is not growing is an old dip, which the latest ride shows by itself.
#
# ## Telling growth from a new instrument
#
# Back on our first line, the railway bought a new train halfway through, whose channel keeps longer waves. Every site
# grew overnight. So did the long waves of ordinary track, and that gives the game away. But track changes too, so
# `evolve` asks *how* a run differs from the others.
#
# | What differs, all along the line | Cause | What `evolve` does |
# | --- | --- | --- |
# | The waves near the long end of the band | Another filter | Fits a gain for each band there, and undoes it |
# | Their phase | A causal filter, run the other way | Turns each run's waves back |
# | All waves by a little, curves and old dips too | Calibration | Divides by that gain |
# | All ordinary track, but not curves or old dips | Wear, or tamping | Nothing; it is listed as `roughness` |
# | All waves by a factor of four or more | Another unit | Refuses, and names the run |
#
# A part of each correction is also added to the uncertainty of the rates.

# %%
site = result.table.query("trend == 'stable' and repaired_on.isna()").iloc[0]
ax = result.plot_history(site["site"])
raw = [filters.low_pass(tb.align(each, runs[dates[0]])) for each in runs.values()]
raw_mm = [np.interp(site["peak_m"], each.position_m, each.level_mm) for each in raw]
ax.plot(dates, raw_mm, "s--", color=style.GREY, ms=4, lw=0.8, label="before the correction")
ax.legend()
chapter.figure(ax.figure, "instrument_change", "A new instrument makes a stable site seem to jump")

# %% [markdown]
# ## The verdict
#
# A *site* is a place that has moved, or that `identify` reports in a run. Its sizes are read in this order.
#
# 1. If it rises and falls with the calendar for a year or more, it is **seasonal**. This comes first, so that
#    a thaw is never taken for a repair.
# 2. A sudden shrinking by a quarter or more is a **repair**, and only the runs since then count.
# 3. It is **growing** if its size grows at a rate of three standard errors or more. A dip that deepens has a
#    negative rate. The errors come from how well the runs agree on ordinary track. If the latest runs
#    clearly leave the line, it is *speeding up*, and takes their rate.
# 4. It is **stable** if the rate is known to be small, and otherwise **undetermined**. Fewer than three runs,
#    or less than half a year, always give that answer.
#
# Given your limit, sites that are over it come first, whatever their trend. Each growing site is carried on to the
# day when it gets there, and that day has a range. The limit is on the
# low-passed amplitude, which is usually about a third of the depth. It is not your standard's limit on the level:
# take it from sites on your own line that have needed work.

# %%
shown = ["site", "centre_m", "type", "trend", "over_limit", "change_mm", "amplitude_mm"]
worst = result.table[shown].round({"centre_m": 0, "amplitude_mm": 1, "change_mm": 0})
worst["repaired"] = result.table["repaired_on"].dt.strftime("%Y-%m").fillna("")
worst.assign(reaches_limit=result.table["reaches_limit_on"].dt.to_period("Y")).head(4)

# %% [markdown]
# ## The paper beside ours
#
# The paper overlays three chosen sites, and does not say how its runs were brought to one chainage, so it has
# no figure to compare. We can do something that it could not, and check the verdicts against the truth. We
# mark the true sites whose own trace reaches 2 mm; the map also holds fainter ones, and a faint stable site can be
# ordinary track.

# %%
checked = compared(line, result)
print(f"Repairs dated rightly, and none invented: {checked['repair_right'].sum()} of {len(checked)} sites.")
pd.crosstab(checked["truth"], checked["trend"])

# %% [markdown]
# ## Where it fails
#
# Our simulated sites grow in straight lines, and real ground need not. This one gathers speed, and we ask for
# a forecast after its first four years.

# %%
short = tb.simulate_line(2, seed, deformations=0)
years = pd.date_range("2015-06-01", periods=9, freq="365D")
worsening = {
    day: replace(short, deformations=[tb.Deformation(1000, 70, 7 * 1.2**k)]).survey(day)
    for k, day in enumerate(years)
}
for count in (5, 9):
    early = tb.evolve(dict(list(worsening.items())[:count]), short.ledger, limit_mm=limit_mm)
    site = early.site(early.nearest(1000))
    between = f"between {site['limit_earliest_on']:%Y-%m} and {site['limit_latest_on']:%Y-%m}"
    verdict = "we see that it passed the limit" if site["over_limit"] else "it is forecast to reach the limit"
    print(f"With the runs up to {years[count - 1].year}, {verdict} {between}.")

# %% [markdown]
# The early end of a forecast lets the site go on speeding up as it has, and the late end takes its mean rate. Ground
# can do worse than either, so look at `plot_history` before you trust a date. Also:
#
# - **A short record is a poor gauge.** With only a kilometre, there is little ordinary track to measure a new
#   instrument by, and real growth may be lost in the doubt.
# - **A mid-wave channel hides long places.** It can show a place about as long as its longest wave, if that
#   sinks enough, and little of a longer one. It shows no site that stands still.
# - **A phone is blind at stations**, and sees less wherever the train is slow.
# - **The earliest run's chainage is taken as true.** If it is 50 m out, so is every site.
#
# ## Try it
#
# Spoil the second run with an offset, a drift and sensor noise. How much noise does it take before no window
# matches?

# %%
first = short.survey()


def spoil(offset_m: float = 60, drift_per_mille: float = 2, noise_mm: float = 0.1) -> Figure:
    second = short.survey(None, tb.Instrument(noise_mm=noise_mm), offset_m, drift_per_mille / 1000, seed=1)
    ax = style.axes(None, 2.6)
    try:
        tb.align(second, first).plot(ax)
    except tb.InputError:
        ax.set(title="Refused: the runs do not look like the same track", xticks=[], yticks=[])
    return ax.figure


chapter.figure(spoil(), "spoilt_run", "The shift found for a run with an offset and a drift")

# %%
explore(
    spoil,
    offset_m=slider(60, -300, 300, 10),
    drift_per_mille=slider(2, -3, 3, 0.5),
    noise_mm=slider(0.1, 0.1, 2, 0.1),
)

# %% [markdown]
# ## Exercises
#
# **1.** Try to align a run with one from another line.

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    try:
        tb.align(tb.simulate_line(2, seed + 1).level, first)
    except tb.InputError as error:
        print(error)

# %% [markdown]
# **2.** Give `evolve` only the first two runs of the long line, then four, then six. When do the
# verdicts arrive?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for count in (2, 4, 6):
        few = tb.evolve({day: runs[day] for day in dates[:count]}, line.ledger)
        print(f"{count} runs: {few.summary()[1]}")
    print(
        "Verdicts need half a year. A repair restarts a site's history, so its verdict is withdrawn for a time."
    )

# %% [markdown]
# **3.** Inspect the metro line through a 1.5-70 m channel, and then through a 1.5-42 m one. Which places are lost?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for longest_m in (70, 42):
        table = tb.evolve(metro.runs(tb.Instrument(longest_m))).table
        seen = [(abs(table["centre_m"] - centre_m) < 50).any() for centre_m in metro.truth["centre_m"]]
        lost = metro.truth[~np.array(seen)].itertuples()
        named = ", ".join(f"{-each.change_mm:.0f} mm over {each.length_m:.0f} m" for each in lost)
        print(f"Up to {longest_m} m, these are lost: {named or 'none'}.")
    print("The shallow and the long go first. Most of a long one lies beyond the channel's edge.")
