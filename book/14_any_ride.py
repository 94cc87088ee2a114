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
# # 14. Settlement from any ride
#
# **My trains stop, start, fill up and climb, and my sensor is a phone on the floor. Can a ride still find the
# dips, and how sure can I be?**
#
# This chapter goes beyond section 3.2 of Paper B. Every ride in it is simulated.

# %% tags=["parameters"]
seed = 14
length_m = 12_000.0
stops_m = [4300.0, 9000.0]

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import ndimage

import trackbed as tb
from support import classical, gru_recipes, ride_figures
from support.chapter import Chapter
from support.exercises import solution
from support.widgets import explore, slider
from trackbed.field.settlement.car import transmissibility
from trackbed.models.gru_data import Records, sample_means
from trackbed.plots import style
from trackbed.plots.rides import shade_dips

chapter = Chapter()

# %%
run = tb.simulate_ride(length_m, stops_m=stops_m, tilt_degrees=1.5, seed=seed)
ride, x = run.ride, run.level.position_m
figure = ride_figures.draw_ride(ride, run.level, run.settlement_mm)
chapter.figure(figure, "any_ride", "A service ride: speed, acceleration, and the dips beneath them")

# %% [markdown]
# The network of [chapter 08](08_gru.ipynb) met one dip, always at 180 m, on level track at a steady speed.
# This line is a metro's. Its gradient changes every 400 m or so, by up to 27 per mille, which over 100 m is
# 2.7 m of height. Its roughness has waves of every length. The train stops, and nobody has counted its
# passengers. The sensor drifts, and is a degree or two off upright. Under all that lie dips of a few
# centimetres, some lopsided and some overlapping.
#
# We shall turn the ride into a record of the track, and hand that to the search of
# [chapter 12](12_whole_line.ipynb). Here the *instrument* is the car, and the *nuisance* is the curves and
# the sensor.
#
# ## 1. Undo the car
#
# The body's centre feels the mean height of four wheelsets, through a suspension whose response $T(f)$
# depends on the frequency and the load, but not on the speed. So we divide the acceleration's spectrum by
# $T$, and have that of the wheels. Let us do it for a ride without stops, with two dips and a perfect sensor.

# %%
dips = [tb.Dip(850, 60, 50), tb.Dip(1400, 90, 70)]
track = tb.simulate_ride(3000, dips=dips, seed=14)
slopes, at_m = track.ledger.gradients, track.level.position_m
design = np.interp(
    at_m, slopes[["start_m", "end_m"]].to_numpy().ravel(), slopes["gradient_permille"].repeat(2)
)
design = ndimage.uniform_filter1d(design, 200)  # per mille, with each change spread over 50 m
car = tb.Vehicle(passengers=120)
simple = tb.ride_over(
    tb.Level(at_m, track.level.level_mm + 0.25 * design.cumsum()), 22 + 3 * np.sin(at_m / 400), car
)

hertz = np.fft.rfftfreq(len(simple.time_s), 0.01).clip(1e-6)
spectrum = np.fft.rfft(simple.acceleration_m_s2) / transmissibility(car, hertz)
wheels_m_s2 = np.fft.irfft(
    spectrum * (hertz < 5), len(simple.time_s)
)  # higher up, we would only magnify noise

# %% [markdown]
# ## 2. From acceleration to slope
#
# Integrate once over time, and we have the wheels' vertical velocity. Divide by the speed, and we have the
# slope of the track. That is the best place to stop, for a happy reason. Class 6 roughness has a spectrum
# that falls as $1/f^2$, so its slope is *white*: the record is already whitened.

# %%
climb_m_s = np.cumsum(wheels_m_s2) * 0.01
grid_m = np.arange(100, 2900.0)
slope = np.interp(grid_m, simple.position_m, 1000 * climb_m_s / simple.speed_m_s)
left = slope - np.interp(grid_m, at_m, design)
left -= ndimage.gaussian_filter1d(left, 150)  # the start of the integral is unknown, and a real sensor drifts

figure, axes = plt.subplots(2, sharex=True, figsize=style.size(4.2))
axes[0].plot(grid_m, slope, color=style.OURS, lw=0.7)
axes[0].set(title="From the ride", ylabel="Slope (‰)")
axes[1].plot(grid_m, left, color=style.OURS, lw=0.7)
axes[1].set(title="Less the design; the dips are shaded", ylabel="Slope (‰)")
shade_dips(axes[1], tuple(dips))
style.chainage_axis(axes[1])
chapter.figure(figure, "slope_from_a_ride", "The slope of the track, from a ride")

# %% [markdown]
# Each vertical curve is a step in the slope, and dwarfs everything else. With the design taken away, a dip is
# a fall and then an equal rise. That difference is what lets the library find the curves by itself when it
# has no ledger: **a curve keeps its change of slope, and a dip gives it back.**
#
# ## 3. Match
#
# As in chapter 12, the least-squares depth is a dot product with the shape that we seek, which is now a dip's
# slope.

# %%
for dip in dips:
    template = -np.gradient(tb.Dip(dip.centre_m, dip.length_m, 1).settlement_mm(grid_m))
    print(f"The {dip.depth_mm} mm dip reads {template @ left / (template @ template):.0f} mm.")
print("The library, told neither the car's load, the design nor the places:")
tb.estimate_settlement(simple).dips.nlargest(2, "score").sort_values("centre_m").round()

# %% [markdown]
# The library tries every place and length, fits curves and dips together, and then draws many possible dips,
# each as often as the ride makes it probable. The mean of the draws is the estimate, and their spread gives
# the band. Where it finds nothing, the band still reaches down to the depth of a short dip that it would
# miss. A long one can hide at twice that.
#
# ## 4. What a real ride adds
#
# **The sensor.** Fixed to the floor with a tilt $\varphi$, on a slope $\theta$ and a curvature $\kappa$, it
# reads
#
# $$a = v^2\kappa - \varphi\left(\frac{\mathrm{d}v}{\mathrm{d}t} + g\theta\right) - \tfrac12 g\theta^2 + b ,$$
#
# where $b$ is its bias. Two degrees of tilt, under braking at 0.9 m/s², make 0.03 m/s². At 10 m/s that is a
# curve of 3 km radius, which over 100 m is more than a metre. So one tilt is fitted for the whole ride, and a
# bias that changes slowly. A stop helps with both, since a standing train feels no track.
#
# **The car.** Its bounce is a peak in the ride's spectrum, which moves down as the car fills, and so weighs
# it to within some 50 passengers. Its two bogies cancel each wave that is twice as long as they are apart,
# which cuts a notch. If peak and notch are not those of the metro car, springs, dampers and bogie spacing are
# fitted to the spectrum.
#
# **Horizontal curves.** Their cant lifts the track, and presses the passengers into their seats. Those are a
# step and a lasting curvature, which are among the shapes that the search tries.

# %% tags=["nbval-ignore-output"]
result = tb.estimate_settlement(ride, ledger=run.ledger)
print(f"The car carries {run.passengers:.0f} passengers.", *result.summary(), sep="\n")

# %% [markdown]
# ## The paper beside ours
#
# The paper has no figure for a ride like this, so we run our copy of its network, from
# [chapter 09](09_speeds_and_half_waves.ipynb), along the whole of it. Our other rival is the classical
# method. It *deconvolves* the acceleration, dividing by the car's response to get the level. Then it fits the
# paper's cosines one at a time, until none stands clear of the roughness. It is given a half-full car.

# %%
grid_m = np.arange(2, length_m - 2, 2.0)
moving = ride.speed_m_s > 0.1
signals = {
    "acceleration": ride.acceleration_m_s2 - np.median(ride.acceleration_m_s2),
    "speed": ride.speed_m_s,
}
signals = {
    name: sample_means(ride.position_m[moving], each[moving], grid_m)[None] for name, each in signals.items()
}
gru = gru_recipes.load("plain_mixed_0").predict(Records(("ride",), grid_m[None], signals, 0 * grid_m[None]))

half_full = tb.Vehicle(passengers=150)
cosines = classical.fit_cosines(classical.deconvolve(ride, half_full), half_full)
rivals = {
    "The GRU of chapter 09": np.interp(x, grid_m, gru[0]),
    "Deconvolution and cosines": sum((dip.settlement_mm(x) for dip in cosines), 0 * x),
}
near = slice(*np.searchsorted(x, [0.27 * length_m, 0.52 * length_m]))
figure = ride_figures.draw_methods(
    x[near], run.settlement_mm[near], {k: v[near] for k, v in rivals.items()}, result
)
chapter.figure(figure, "three_methods", "Three methods on one ride")

# %% tags=["nbval-ignore-output"]
tables = {name: pd.DataFrame({"position_m": x, "settlement_mm": each}) for name, each in rivals.items()}
tables |= {"Ours, with the slopes": result.table, "Ours, without them": tb.estimate_settlement(ride).table}
scores = pd.DataFrame({name: run.score(each) for name, each in tables.items()}).T
scores = scores.round({"r2": 2, "median_depth_error_mm": 1, "band_coverage": 2, "band_width_mm": 1})
chapter.table(scores.rename_axis("method"), "three_methods", "Three methods scored on one simulated ride")

# %% [markdown]
# An *invented* dip is 10 mm deep or more, with no settlement within 30 m. The band's coverage and width are
# taken over settled track. One ride is a small sample; the [accuracy page](reference/accuracy.md) has the
# means.
#
# Neither rival knows of vertical curves, so each reads them as dips, and the classical method's run off the
# picture. This is no verdict on GRUs. The paper's network has never seen a slope, a stop, a second dip, or
# roughness longer than 50 m. [Chapter 18](18_any_track.ipynb) trains a better one, for level track.
#
# ## Where it fails
#
# A trough of roughness and a shallow dip give the *same* acceleration, and **no method can tell those apart**
# in one ride. We can say how shallow. The slope of class 6 track is white noise whose variance over each
# metre is $q = 2.7$ mm². A cosine of depth $D$ and length $L$ has a squared slope that adds up to
# $\pi^2 D^2 / 2L$, so
#
# $$z = \frac{\pi D}{\sqrt{2 q L}} ,$$
#
# and it takes a $z$ of about 4 to stand out on a whole line.

# %%
lengths_m = np.arange(15, 161.0)
figure, ax = plt.subplots(figsize=style.size(3))
for roughness in (1, 0.5, 0.25):
    ax.plot(
        lengths_m, 4 * roughness * np.sqrt(2 * 2.7 * lengths_m) / np.pi, label=f"{roughness:g} times class 6"
    )
ax.set(ylim=(0, None), xlabel="Length (m)", ylabel="Least depth that shows (mm)")
ax.legend(title="Roughness")
chapter.figure(figure, "least_dip", "The least dip that one ride can tell from roughness")

# %% [markdown]
# Only a second ride, months later, can show which of the shallower troughs are growing. There are other limits:
#
# - **Only differences show.** Ground that sinks evenly, or over several hundred metres, bends the track too
#   gently to be felt.
# - **A dip in a vertical curve looks like a curve of another radius.** With the slopes given, the radius is
#   known, and the dip shows. That is why the slopes help, on most rides.
# - **A slow train feels little**, since the signal goes as $v^2$. A dip at a station is judged from its two
#   sides, and is missed more often. Where the train crawls under 20 km/h, the answer is NaN and the stretch
#   is listed.
#
# ## Try it
#
# Three dips lie on 1,200 m of track. Make the track smoother until the shallow one is certain. Then slow the
# train or add noise, and watch the band.

# %%
three = [tb.Dip(250, 30, 28), tb.Dip(600, 80, 15), tb.Dip(950, 60, 45)]


def try_ride(speed_m_s: float = 25, roughness: float = 1.0, noise_m_s2: float = 0.005) -> Figure:
    short = tb.simulate_ride(1200, speed_m_s, three, roughness=roughness, noise_m_s2=noise_m_s2, seed=seed)
    ax = tb.estimate_settlement(short.ride, ledger=short.ledger).plot()
    ride_figures.truth(short.level.position_m, short.settlement_mm, ax)
    ax.set_ylim(65, -10)
    return ax.figure


chapter.figure(try_ride(), "three_dips", "Three dips, their estimate and its band")

# %%
explore(
    try_ride,
    speed_m_s=slider(25, 7, 33, 2),
    roughness=slider(1, 0.25, 1.5, 0.25),
    noise_m_s2=slider(0.005, 0, 0.05, 0.005),
)

# %% [markdown]
# ## Exercises
#
# **1.** Ride 5 km of track that has no settlement. What is the deepest claim, and how deep is the lowest
# trough of the roughness?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input", "nbval-ignore-output"]
with solution():
    sound = tb.simulate_ride(5000, dips=[], seed=seed)
    claim_mm = tb.estimate_settlement(sound.ride).table["settlement_mm"].max()
    print(f"The deepest claim is {claim_mm:.1f} mm; the trough is {-sound.level.level_mm.min():.0f} mm.")

# %% [markdown]
# **2.** Your logger records in units of $g$, and nobody told you. What happens?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    try:
        tb.estimate_settlement(tb.Ride(ride.time_s, ride.position_m, None, ride.acceleration_m_s2 / 9.81))
    except tb.InputError as error:
        print(error)

# %% [markdown]
# **3.** Ride the same line in a heavier coach with softer springs and bogies 16 m apart, and do not tell the
# method. What does it make of the car, and what does that cost?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input", "nbval-ignore-output"]
with solution():
    coach = tb.Vehicle(empty_body_kg=34_000, secondary_stiffness_N_m=5e5, length_m=22, bogie_centres_m=16)
    other = tb.simulate_ride(length_m, stops_m=stops_m, vehicle=coach, seed=seed)
    unknown = tb.estimate_settlement(other.ride, ledger=other.ledger)
    print(unknown.notes[0])
    print(f"R² is {other.score(unknown.table)['r2']:.2f}, against {run.score(result.table)['r2']:.2f}.")
