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
# # 15. Calibration
#
# **Nobody knows this car's springs, or even its sensor's gain. Can it still measure my track?**
#
# This chapter makes section 3.2.4 of Paper B practical, and then joins the two papers. Every record in it is
# simulated.

# %% tags=["parameters"]
seed = 15
learn_m = 2800.0  # the inspection car's stretch of measured level
line_km = 20.0
line_learn_km = 5.0  # the same for the service train

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import ride_figures
from support.chapter import Chapter
from support.exercises import solution
from support.stand_in import field_stand_in
from support.widgets import explore, slider
from trackbed import filters
from trackbed.metrics import r2
from trackbed.plots import rides, style

chapter = Chapter()

# %%
ride, level = tb.simulate_inspection_car(seed)
chapter.figure(
    ride_figures.draw_ride(ride, level), "inspection_car", "A record with the faults of a real one"
)

# %% [markdown]
# This record imitates a real inspection car's. It has a sample every 0.25 m and no clock. The speed comes in
# whole km/h, the acceleration in coarse steps, and 13 m are missing at a stop. The level is a *chord*
# measurement, the rail's offset from the middle of a 10 m string, and its chainage is a few metres out. The
# track is equally rough throughout, yet the shaking grows with the speed.
#
# We will learn from the first 2.8 km, where we have both records, and give the level for the rest. The train
# is faster there than anywhere that we learnt.
#
# ## A filter that knows the speed
#
# A car is close to linear, so the level $z$ at a place is a weighted sum of the acceleration $a$ around it: a
# *filter*. But which filter depends on the speed $v$. Over a long wave the body follows the track, and $a$ is
# $v^2$ times the curvature. Over shorter ones the dampers take over, which feel $v$ times the slope, and the
# springs, which feel the height. So we fit one filter $h_p$ for each power of the speed:
#
# $$\hat z(x) = \sum_p \sum_d h_p(d)\, \frac{a(x-d)}{v(x-d)^p}$$
#
# The lag $d$ runs both ways, since the whole ride is at hand. The weights take up the sensor's gain, its sign
# and its place in the car. Here it is by plain least squares, with and without the speed.

# %%
x = np.arange(40, 3960, 1.0)
a, v = (np.interp(x, ride.position_m, each) for each in (ride.acceleration_m_s2, ride.speed_m_s))
z = np.interp(x, level.position_m, np.nan_to_num(level.level_mm))
known, new = x < learn_m, x >= learn_m


def least_squares(powers: list[int]) -> np.ndarray:
    columns = np.transpose([np.roll((a - a.mean()) / v**p, d) for p in powers for d in range(-30, 31)])
    return columns @ np.linalg.lstsq(columns[known], z[known])[0]


guesses = {"Ignoring the speed": least_squares([0]), "With 1/v and 1/v²": least_squares([0, 1, 2])}
for name, guess in guesses.items():
    print(f"{name}: R² = {r2(z[new], guess[new]):.2f}")

# %% [markdown]
# `tb.calibrate` does the same with more care.
#
# - It finds the offset between the two chainages first.
# - It trusts slow running less, because dividing by a small $v^2$ magnifies the noise.
# - It pulls the weights towards zero, which is called *regularisation*, and lets the data say how hard at
#   each lag. That sets the filter's length.
# - It learns five times over, each time from four fifths of the stretch, and tests on the other fifth. These
#   *held-out* errors give its score and its band.

# %%
car = tb.calibrate(ride, level.between(0, learn_m))
print(f"The filters are {car.filter_length_m:.0f} m long.")
chapter.table(car.table.round(2), "calibration_scores", "A calibration's held-out score by waveband")

# %% [markdown]
# D1 to D3 are the wavebands of EN 13848. Always read the score for the band that you need, since a good total
# can hide a poor one. This level was kept to 3-70 m, so it has next to nothing in D3, and the calibration
# cannot learn what it was never shown.

# %%
predicted = car.predict(ride)
ours, lower, upper = (
    np.interp(x, predicted.table["position_m"], predicted.table[name])
    for name in ("level_mm", "lower_mm", "upper_mm")
)
print(f"On new track, R² = {r2(z[new], ours[new]):.2f}.")
print(f"The 90 % band holds {np.mean(((lower < z) & (z < upper))[new]):.0%} of the measured level.")
ax = predicted.plot()
ride_figures.truth(level.position_m, level.level_mm, ax, "Measured")
ax.set(xlim=(3400, 3700), ylim=(-8, 8))
chapter.figure(ax.figure, "predicted_level", "Level from acceleration, at a speed above those learnt")

# %% [markdown]
# ## The paper beside ours
#
# The paper trains its GRU on 450 m of a real line and tests on the next 50 m, for an R² of 0.83. Its records
# are not published, so we use the simulated stand-in of [chapter 10](10_field.ipynb), and the two figures are
# not of the same track. As that chapter shows, no accelerometer feels the survey's broad hollows, so we keep
# its waves up to 120 m, and then up to 50 m, as that chapter's second network had them. One stretch of 50 m
# is a small test, so we also score all the rest.

# %%
field_ride, survey = field_stand_in()
start_m, scores = survey.position_m[0], {}
for longest_m in (120, 50):
    kept = filters.waveband(survey, longest_m)
    table = tb.calibrate(field_ride, kept.between(start_m, start_m + 450)).predict(field_ride).table
    tests = {"next 50 m": kept.between(start_m + 450, start_m + 500)}
    tests["next 2 km"] = kept.between(start_m + 450, start_m + 2450)
    scores[f"R², waves to {longest_m} m"] = {
        name: float(r2(test.level_mm, np.interp(test.position_m, table["position_m"], table["level_mm"])))
        for name, test in tests.items()
    }
pd.DataFrame(scores).T.round(2)

# %% [markdown]
# Set the right-hand column beside the paper's 0.83, and beside chapter 10's "all together". A fitted filter
# does this job at least as well as the network, and takes a second or two to learn. The left-hand column is
# luck.
#
# ## The two papers joined
#
# Paper A needs an inspection train, which may pass twice a month. A service train passes every day. So we put
# a sensor in a high-speed coach, calibrate it on the first 5 km of one inspection run, and hand its level for
# the rest of the line to `identify` from [chapter 12](12_whole_line.ipynb). The coach is used to simulate the
# ride, and for nothing else.

# %%
line = tb.simulate_line(line_km, seed)
coach = tb.Vehicle(
    empty_body_kg=34_000, secondary_stiffness_N_m=4e5, length_m=25, bogie_centres_m=17.5, wheelbase_m=2.5
)
track = tb.Level(line.position_m, line.profile_mm(design=True))
clean = tb.ride_over(track, 70 + 12 * np.sin(line.position_m / 900), coach)
noise = np.random.default_rng(seed).normal(0, 0.01, len(clean.time_s))
service = replace(clean, acceleration_m_s2=9.81 + clean.acceleration_m_s2 + noise)

train = tb.calibrate(service, line.level.between(0, 1000 * line_learn_km))
rest_m = 1000 * line_learn_km, 1000 * line_km
from_ride = tb.identify(train.predict(service).level.between(*rest_m), line.ledger)
chapter.figure(
    from_ride.plot().figure, "service_train", "Deformations found from a service train's acceleration"
)

# %%
inspected = tb.identify(line.level.between(*rest_m), line.ledger)
pair = [each.table[["centre_m", "type", "amplitude_mm"]] for each in (inspected, from_ride)]
print(f"Events: {len(pair[0])} by the inspection train, {len(pair[1])} by the service train.")
joined = pd.merge_asof(*pair, on="centre_m", direction="nearest", tolerance=60.0, suffixes=("", " by ride"))
joined.round({"centre_m": 0, "amplitude_mm": 1, "amplitude_mm by ride": 1})

# %% [markdown]
# ## Where it fails
#
# `identify` reads waves longer than 40 m, and those lose most when the train slows. Halve the speed, and a
# long wave gives a quarter of the acceleration, while the sensor's noise stays the same. Here is the same
# coach with the same sensor, at two speeds.

# %%
first = line.level.between(0, 3000)


def calibrated(speed_m_s: float, noise_m_s2: float) -> pd.Series:
    run = tb.ride_over(track.between(-200, 3200), speed_m_s, coach)
    felt = run.acceleration_m_s2 + np.random.default_rng(seed).normal(0, noise_m_s2, len(run.time_s))
    return tb.calibrate(replace(run, acceleration_m_s2=felt), first).table.set_index("waveband")["r2"]


pd.DataFrame({f"{speed} m/s": calibrated(speed, 0.01) for speed in (70, 15)}).round(2)

# %% [markdown]
# - **A calibration is for one car, one sensor and roughly one load.** Repeat it after the suspension is
#   serviced.
# - **It holds only near the speeds that it learnt.** The band widens beyond them, and then the answer is NaN.
# - **The wheels hide some waves.** Where one bogie rises as the other falls, the middle of the car stays
#   still. No filter can bring those waves back, and they cost this coach much of its score in D1.
# - **The offset includes the car's own delay**, which is a few metres. The prediction lies on the measured
#   level's chainage, so this does no harm.
#
# ## Try it
#
# Keep the first calibration, and spoil the ride that it is given: misread the speed, change the sensor's
# gain, or add noise. The band knows about none of these. Which hurts most?

# %%
last, shown = ride.position_m > 3200, level.between(3400, 3700)


def spoil(speed_factor: float = 1.0, gain: float = 1.0, noise_m_s2: float = 0.0) -> Figure:
    felt = gain * ride.acceleration_m_s2[last] + np.random.default_rng(0).normal(0, noise_m_s2, last.sum())
    table = car.predict(tb.Ride(None, ride.position_m[last], speed_factor * ride.speed_m_s[last], felt)).table
    score = r2(shown.level_mm, np.interp(shown.position_m, table["position_m"], table["level_mm"]))
    ax = style.axes(None, 2.8)
    rides.banded(table, "level_mm", ax, "Predicted")
    ax.set(xlim=(3400, 3700), ylim=(-9, 9), ylabel="Level (mm)", title=f"R² = {score:.2f}")
    ride_figures.truth(shown.position_m, shown.level_mm, ax, "Measured")
    return ax.figure


chapter.figure(spoil(speed_factor=0.8), "misread_speed", "The level when the speed reads a fifth too low")

# %%
explore(
    spoil,
    speed_factor=slider(0.8, 0.6, 1.2, 0.05),
    gain=slider(1.0, 0.5, 1.5, 0.1),
    noise_m_s2=slider(0.0, 0, 0.3, 0.02),
)

# %% [markdown]
# ## Exercises
#
# **1.** Turn the sensor upside down, record in units of $g$, and add 25 m to the level's chainage. What
# changes?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    turned = replace(ride, acceleration_m_s2=-ride.acceleration_m_s2 / 9.81)
    other = tb.calibrate(turned, tb.Level(level.position_m + 25, level.level_mm).between(25, learn_m + 25))
    print(f"Only the offset, by {other.offset_m - car.offset_m:.0f} m.")
    print(f"The held-out R² was {car.table['r2'][0]:.2f}, and is {other.table['r2'][0]:.2f}.")

# %% [markdown]
# **2.** Learn from only the last 800 m of the known stretch, where the train was fastest. Is that better or
# worse on the new track, and what is lost?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    brief = tb.calibrate(ride, level.between(learn_m - 800, learn_m))
    table = brief.predict(ride).table.fillna(0)
    print(f"R² = {r2(z[new], np.interp(x[new], table['position_m'], table['level_mm'])):.2f}.")
    print(f"It answers only from {3.6 * brief.speeds_m_s[0]:.0f} to {3.6 * brief.speeds_m_s[1]:.0f} km/h.")
    print("So it is about as good on the new, fast track, but slow running is lost.")

# %% [markdown]
# **3.** A car that follows long waves exactly feels $a = v^2\,\mathrm{d}^2 z/\mathrm{d}x^2$. Derive what
# happens to the predicted level of those waves if the logged speed is a fraction $\epsilon$ too low while the
# positions are right. What is the best $R^2$ that is then left, for a speed that reads a fifth too low?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The filter divides the acceleration by the square of the speed that it is told, $v^2 (1 - \epsilon)^2$. So
# the level comes out too large by the factor $g = 1/(1 - \epsilon)^2$. The error is $(g - 1)\,z$, which
# leaves $R^2 = 1 - (g - 1)^2$. A small error in speed is doubled in the level. Shorter waves are divided by
# lower powers of $v$, and so suffer less.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    gain = 1 / 0.8**2
    print(f"The long waves come out {gain:.2f} times too large, and R² is {1 - (gain - 1) ** 2:.2f}.")
