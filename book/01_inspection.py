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
# # 01. What an inspection train sees
#
# **How can a train that bounces along at 300 km/h measure the height of the rail to a millimetre?**
#
# This chapter covers sections 1 and 2 of Paper A, with its Figures 1 to 3. The track and the sensors are
# simulated. What the text says of the results holds at the default parameters.

# %% tags=["parameters"]
speed_km_h = 300.0
bias_m_s2 = 0.001  # the accelerometer's offset: a ten-thousandth of gravity
seed = 3

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

import trackbed as tb
from support import level_schematics, waveforms
from support.chapter import Chapter
from support.exercises import solution
from support.inertial import read_sensors
from support.widgets import explore, slider
from trackbed import filters

chapter = Chapter("A")

# %%
chapter.figure(level_schematics.substructures(), 1, "The substructures, and how each deforms")

# %% [markdown]
# A high-speed line lies on one of three *substructures*: an earth *subgrade*, a bridge or a tunnel. If all
# of it sank together, no train would notice. What matters is *differential* deformation, where one stretch
# moves and its neighbour does not. Pumped groundwater makes embankments and piers settle, frost lifts wet
# soil, and swelling rock pushes up a tunnel's floor. The *transition* from soft earth to a stiff abutment is
# the most troubled place of all.
#
# Concrete slab track follows the ground closely, so each of these ends up in the *longitudinal level*, the
# rail's height along the line. Settlement plates and optical fibres watch a few chosen sites; satellites see
# whole regions but miss a 60 m dip. An inspection train passes over every metre, and runs anyway.
#
# ## A reference that travels with the train
#
# The train has no fixed point to measure from. So it makes one, from two sensors.

# %%
chapter.figure(level_schematics.inertial_reference(), 2, "The inertial reference method")

# %% [markdown]
# All heights count from where they would be on perfect track, and are positive up. The rail is at $Y$, which
# is what we want. The car body is at $Z$. A displacement meter on the body looks down at the rail, and reads
# the difference $W = Y - Z$: it is positive when the rail has risen further than the body, so that the
# springs are squeezed. An accelerometer on the body reads $\ddot Z$, and integrating that twice gives $Z$.
# Their sum is the paper's Equation 1:
#
# $$Y = Z + W = \iint \ddot Z \,\mathrm{d}t\,\mathrm{d}t + W$$
#
# Nothing about the springs appears in it. The body may bounce as it likes, since whatever it adds to $Z$ it
# takes from $W$.
#
# Let us carry it out. We lay 3 km of track with a dip 20 mm deep and 80 m long in the middle, and run a
# sprung car body along it. `Instrument(None)` gives the track's true, unfiltered profile, and `read_sensors`
# gives what the two sensors would read, with a little noise and a constant offset, or *bias*.

# %%
dip = tb.Deformation(centre_m=1500, length_m=80, size_mm=20)
line = tb.simulate_line(3, seed, deformations=[dip], instrument=tb.Instrument(None, noise_mm=0))
track = line.level
sensors = read_sensors(track, speed_km_h / 3.6, bias_m_s2)

# %% [markdown]
# To integrate is to keep a running sum. In each time step $\Delta t$ the body's velocity gains
# $\ddot Z\,\Delta t$, and its height gains the velocity times $\Delta t$. The body starts at rest, so the
# height at a sample depends only on the accelerations before it.

# %%
step_s = sensors.time_s[1] - sensors.time_s[0]
velocity_m_s = np.cumsum(sensors.acceleration_m_s2[:-1]) * step_s
body_mm = 1000 * np.r_[0, np.cumsum(velocity_m_s) * step_s]
measured = tb.Level(track.position_m, body_mm + sensors.relative_mm)

panels = {
    "W, from the displacement meter": tb.Level(track.position_m, sensors.relative_mm),
    "Y = Z + W": {"true track": track, "measured": measured},
}
chapter.figure(waveforms.stack(panels), "drift", "Double integration drifts")
print(f"After {sensors.time_s[-1]:.0f} s the measured level is at {measured.level_mm[-1]:.0f} mm.")

# %% [markdown]
# The displacement meter alone is not enough: the dip sets the body bouncing, so $W$ shows it misplaced and
# mostly upside down, and over much longer waves the body follows the track and $W$ sees little. But the sum
# has a worse fault. No accelerometer reads exactly zero at rest, and a bias $b$ integrates to
# $\tfrac12 b t^2$. At the default bias, a ten-thousandth of gravity, that buries the dip in half a minute.
#
# ## The cure, and its price
#
# Drift is slow, so it lives in the longest waves. Throw those away and it goes with them. This is why every
# inspection record has a *waveband*: a shortest and a longest wavelength that it keeps.

# %%
true, cured = filters.waveband(track, 120), filters.waveband(measured, 120)
pair = {"true track, 1.5-120 m": true.between(1000, 2000), "measured": cured.between(1000, 2000)}
chapter.figure(waveforms.overlay(pair).figure, "drift_cured", "A waveband removes the drift")
error_mm = (cured.level_mm - true.level_mm)[800:-800]
print(f"Away from the ends, the error is {error_mm.std():.2f} mm rms.")

# %% [markdown]
# At the default speed the two traces now lie on top of each other. But look at what the waveband has done to
# the dip. It was 20 mm deep with level track on both sides. It is now much shallower, with a hump, or *side
# lobe*, on each side that is not on the ground. A record with no long waves must average to zero over any
# long stretch, so whatever goes down must come up nearby.
#
# ## The three wavebands
#
# Chinese inspection trains write the level in three bands. This is the paper's Figure 3.

# %%
bands = {f"1.5-{longest_m} m": filters.waveband(measured, longest_m) for longest_m in (42, 70, 120)}
shown = {name: band.between(1000, 2000) for name, band in bands.items()}
chapter.figure(waveforms.stack(shown, same_scale=True), 3, "The level in three wavebands")
for name, band in bands.items():
    ordinary_mm, dip_mm = band.between(300, 1200).level_mm.std(), band.between(1480, 1520).level_mm.min()
    print(f"{name:>10}: ordinary track {ordinary_mm:.1f} mm rms, lowest point at the dip {dip_mm:.1f} mm")

# %% [markdown]
# ## The paper beside ours
#
# The paper gives no numbers here. It observes that the level grows with the waveband, and chooses 1.5-120 m
# because deformations are tens of metres to over a hundred metres long. Our simulation agrees, and adds a
# sharper reason: ordinary track grows a little from band to band, but the dip grows several times over. In
# the 42 m channel, which maintenance relies on, it is no lower than any other trough. The regular ripple that
# you do see is the *camber* of 32 m bridge girders, which arch as their concrete creeps.
#
# ## Where it fails
#
# - **Long deformations vanish.** Even the widest band shows little of a dip longer than about 150 m.
# - **Slow trains measure badly.** A slow train follows the rail, so a wave of length $\lambda$ and height $h$
#   gives it about $h\,(2\pi v/\lambda)^2$. At a tenth of the speed the signal is a hundredth, and the noise
#   is the same.
# - **A narrow record looks like a sound line.** That is the dangerous one, so `identify` reads the waveband
#   from the spectrum, and refuses.

# %%
try:
    tb.identify(bands["1.5-42 m"])
except tb.InputError as error:
    print(error)

# %% [markdown]
# ## Try it
#
# Slow the train down until the measurement parts from the truth. Then shorten the waveband until they agree
# again, and see what is left of the dip.


# %%
def measure(speed_km_h: float = 60, longest_m: float = 120) -> Figure:
    level = read_sensors(track, speed_km_h / 3.6, bias_m_s2).level()
    levels = {"true track": track, f"measured at {speed_km_h:g} km/h": level}
    parts = {name: filters.waveband(each, longest_m).between(1000, 2000) for name, each in levels.items()}
    return waveforms.overlay(parts).figure


chapter.figure(measure(), "slow_train", "A slow train's long waves are noise")

# %%
explore(measure, speed_km_h=slider(60, 20, 350, 10), longest_m=slider(120, 30, 300, 10))

# %% [markdown]
# ## Exercises
#
# **1.** From $\tfrac12 b t^2$, how far does the train run before the drift reaches 1 mm? Check it with
# `read_sensors`, with the noise set to zero.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Setting $\tfrac12 b t^2 = 1$ mm gives $t = \sqrt{0.002/b}$, with $b$ in m/s², and in that time the train
# runs $vt$. The distance grows only with the square root of the sensor's quality: one that is a hundred times
# better goes ten times as far. No accelerometer could measure a whole line, which is why the cure is a
# filter.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    print(f"By hand: {speed_km_h / 3.6 * np.sqrt(2 * 0.001 / bias_m_s2):.0f} m")
    quiet = read_sensors(track, speed_km_h / 3.6, bias_m_s2, noise_m_s2=0).level()
    drift_mm = quiet.level_mm - (track.level_mm - track.level_mm[0])
    print(f"Simulated: {track.position_m[np.argmax(abs(drift_mm) > 1)]:.0f} m")

# %% [markdown]
# **2.** What share of its depth does a dip show in the 1.5-120 m band if it is 40, 80 or 160 m long?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# A dip of length $L$ is a sum of waves from about $L/2$ up to infinitely long ones. The band removes all
# those beyond 120 m. They are a small part of a short dip and most of a long one, so the share falls quickly
# with length.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for length_m in (40, 80, 160):
        alone = tb.Level(track.position_m, replace(dip, length_m=length_m).profile_mm(track.position_m))
        print(f"{length_m:>3} m: {-filters.waveband(alone).level_mm.min() / dip.size_mm:.0%}")

# %% [markdown]
# **3.** The accelerometer has white noise with the standard deviation $\sigma$ in each sample, and the
# samples are $\Delta x$ apart. Derive the rms error of the level in a band that ends at the wavelength $L$.
# How does it depend on the speed $v$?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# White noise spreads its variance evenly over all frequencies up to $1/(2\Delta x)$, so its spectrum is
# $2\sigma^2\Delta x$. A wave of frequency $f$, in cycles per metre, passes at $fv$ hertz, and integrating
# twice divides its height by $(2\pi f v)^2$. The variance of the level's error is the sum over the band:
#
# $$\int_{1/L}^{\infty} \frac{2\sigma^2\Delta x}{(2\pi f v)^4}\,\mathrm{d}f
# = \frac{2\sigma^2\Delta x\,L^3}{3\,(2\pi v)^4}.$$
#
# The rms error is its root, and goes as $L^{3/2}/v^2$. Halving the speed costs a factor of four. A real
# filter has no sharp edge, and lets in some of the still larger waves beyond $L$, so the formula is a little
# low.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    sigma = 0.02  # read_sensors' noise, in m/s²
    for speed_m_s in (20, 40, 80):
        by_hand_mm = 1000 * np.sqrt(2 * sigma**2 * 0.25 * 120**3 / 3) / (2 * np.pi * speed_m_s) ** 2
        error = read_sensors(track, speed_m_s).level().level_mm - track.level_mm
        in_band_mm = filters.waveband(tb.Level(track.position_m, error)).level_mm[800:-800]
        print(f"{speed_m_s} m/s: {by_hand_mm:.2f} mm by hand, {in_band_mm.std():.2f} mm simulated")
