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
# # 07. What feels a settlement
#
# **If you could put one sensor on a train to find settlement, where would it go?**
#
# This chapter reproduces Paper B, section 3.1 and Figures 2 and 3, on the simulator of
# [chapter 06](06_train_on_track.ipynb). All data are simulated, with our assumed car and track. What the text
# says of the results holds at the default parameters; the verdicts in the tables are computed.

# %% tags=["parameters"]
speeds_m_s = [20, 25, 32]  # the paper's
car = "metro"  # or "high_speed", with speeds such as [60, 70, 83]
vehicle = {}  # changes to that car, such as {"secondary_stiffness_N_m": 7e5}
roughness_seed = 0  # which profile the runs share
longest_wave_m = 50.0  # of the roughness
profiles = 20  # how many more profiles Figure 2 is repeated on

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import signal

import trackbed as tb
from support import sensitivity, train_figures
from support.chapter import Chapter
from support.exercises import solution
from support.protocol import Protocol, choose_car
from support.widgets import explore, slider

chapter = Chapter("B")
protocol = Protocol(choose_car(car, vehicle), speeds_m_s, roughness_seed, longest_wave_m)
train, rough, slowest_m_s = protocol.car, protocol.roughness(), protocol.speeds_m_s[0]


# %%
def feel(
    speed_m_s: float = slowest_m_s, length_m: int = 40, depth_mm: int = 40, rough_track: bool = True
) -> Figure:
    dips = [tb.Dip(180, length_m, depth_mm)]
    return train_figures.response(tb.simulate(speed_m_s, dips, rough if rough_track else None, train))


chapter.figure(feel(), "two_sensors", "Two signals over a dip of 40 mm in 40 m, which is shaded")

# %% [markdown]
# The paper has two candidates: the acceleration of the car's body, and the force between wheel and rail. The
# body sits on soft springs that filter out short waves, and the dip gives it a clear swing. The wheel has no
# such filter, and feels every fastener. Before we run a single experiment, let us work out what each should
# show.
#
# ## The peak over a dip
#
# Begin with a point that follows the rail exactly. At the speed $v$ it is at $x = vt$, so each derivative in
# time is $v$ times the derivative along the track. Its height is $-h$, with $h$ the cosine of chapter 06.
# Differentiating twice,
#
# $$a = -v^2\,\frac{\mathrm{d}^2 h}{\mathrm{d}x^2}
# = -\frac{h_0}{2}\left(\frac{2\pi v}{\lambda_0}\right)^2 \cos\frac{2\pi (x - x_0)}{\lambda_0}.$$
#
# At the bottom of the dip the cosine is −1, and the point is pushed up with
#
# $$a_\text{peak} = 2\pi^2\,\frac{h_0\,v^2}{\lambda_0^2}.$$
#
# So a train feels curvature, not depth. A dip twice as long needs four times the depth to feel the same.
#
# A car is not a point. Its centre follows the mean of four wheelsets, which stand at $\pm l \pm b$ from it.
# The mean of a cosine at two points $\pm l$ is its value in the middle times $\cos(2\pi l/\lambda)$, and the
# same goes for $\pm b$. So a car with rigid springs would feel the point's peak times
#
# $$W(\lambda) = \cos\frac{2\pi l}{\lambda}\,\cos\frac{2\pi b}{\lambda}.$$


# %%
def wheel_mean(wavelength_m: np.ndarray) -> np.ndarray:
    return np.cos(np.pi * train.bogie_centres_m / wavelength_m) * np.cos(
        np.pi * train.wheelbase_m / wavelength_m
    )


for length_m in (40, 60, 100):
    point = 2 * np.pi**2 * 0.040 * slowest_m_s**2 / length_m**2
    table = tb.simulate(slowest_m_s, [tb.Dip(180, length_m, 40)], vehicle=train).table
    print(
        f"40 mm over {length_m:3} m: a point {point:.3f}, a rigid car {point * wheel_mean(length_m):.3f}, "
        f"the simulator {table['acceleration_m_s2'].max():.3f} m/s²"
    )

# %% [markdown]
# For the long dip that is nearly the whole story. For the short one the springs add something, because the
# dip passes at a frequency nearer to the body's own bounce.
#
# ## The car's transfer function
#
# To take the springs in, ask what the car does on an endless wave of height 1 and length $\lambda$. The wave
# passes at the angular frequency $\omega = 2\pi v/\lambda$. Write it as $e^{i\omega t}$, so that each time
# derivative becomes a factor $i\omega$. The equation of motion of chapter 06 then turns into algebra:
#
# $$D\,u = \text{forces}, \qquad D = K + i\omega C - \omega^2 M .$$
#
# On stiff track the wheels follow the wave, so their motion is known: a wheelset that is $x_j$ ahead of the
# centre has $u_j = e^{2\pi i x_j/\lambda}$. No outside force acts on the six *sprung* freedoms, those of the
# body and the bogies. Their six rows read $D_{ss}\,u_s + D_{sw}\,u_w = 0$, which we solve for $u_s$. The
# body's acceleration for a wave of unit height, $H = -\omega^2 z_c$, is the car's *transfer function*. Its
# size is a product of three things: $\omega^2$; the mean $W$ of the wave under the four wheelsets; and the
# share $T$ of that mean which the suspension passes on.

# %%
M, C, K = train.matrices()


def transfer(wavelength_m: float, speed_m_s: float) -> complex:
    omega = 2 * np.pi * speed_m_s / wavelength_m
    D = K + 1j * omega * C - omega**2 * M
    wheels = np.exp(2j * np.pi * train.wheelsets_m / wavelength_m)
    sprung = np.linalg.solve(D[:6, :6], -D[:6, 6:] @ wheels)
    return -(omega**2) * sprung[0]


wavelengths_m = np.geomspace(4, 190, 400)
gains = {speed: np.array([transfer(each, speed) for each in wavelengths_m]) for speed in protocol.speeds_m_s}
difference = abs(gains[slowest_m_s] - train.response(1 / wavelengths_m, slowest_m_s)).max()
print(f"Largest difference from the library's Vehicle.response: {difference:.4f}")
figure = train_figures.transfer(wavelengths_m, {f"{speed:g} m/s": abs(each) for speed, each in gains.items()})
chapter.figure(figure, "transfer_function", "The car's transfer function")

# %% [markdown]
# Read it from the right. Long waves give the point's $\omega^2$, which falls quickly with length. The notches
# are the zeros of $W$: at a wavelength of twice the distance between the bogies, one rises as the other
# falls, and the centre feels nothing at any speed. Between the notches the body's bounce lifts the curve, and
# for the shortest waves the springs hold it down.
#
# Any profile is a sum of waves, and a linear car answers each one separately. So one Fourier transform gives
# its whole ride over a dip, with no stepping in time. The same linearity says that a run over roughness and a
# dip is the sum of a run over each. We check both against the simulator, and shall lean on the second.

# %%
x, dip = np.arange(0, 1000, 0.25), tb.Dip(180, 40, 40)
waves = np.fft.rfft(-dip.settlement_mm(x) / 1000)
predicted = np.fft.irfft(waves * train.response(np.fft.rfftfreq(len(x), 0.25), slowest_m_s))

trials = {"dip": ([dip], None), "roughness": ([], rough), "both": ([dip], rough)}
tables = {name: tb.simulate(slowest_m_s, *each, train).table for name, each in trials.items()}
felt = {name: table["acceleration_m_s2"] for name, table in tables.items()}
print(f"Peak by the transfer function {predicted.max():.4f}, by the simulator {felt['dip'].max():.4f} m/s²")
left_over = abs(felt["dip"] + felt["roughness"] - felt["both"]).max()
print(f"The sum of two runs is within {left_over:.4f} m/s² of the third.")

# %% [markdown]
# What of the wheel's force? At rest it is the static load $P_0$, the weight that the wheelset carries. When
# that weight is accelerated by $a$, the force changes by about the fraction $a/g$, which for these dips is a
# few per cent at most. We call the force less $P_0$ its *dynamic part*.
#
# ## One thing at a time
#
# The paper names a case by speed, length and depth: 20-40-30 is 20 m/s over a dip 40 m long and 30 mm deep.
# It varies each of the three in turn, on one profile of roughness that we do not have. One profile of ours
# would be just as much a matter of luck, so we repeat every case on many. We run a full car with no scatter,
# since passengers would change the wheel load by far more than any dip does.

# %%
many = [protocol.roughness(offset) for offset in range(profiles)]
study = sensitivity.Study.run(train, protocol.speeds_m_s, many)
chapter.figure(
    sensitivity.draw(study), 2, "Car-body acceleration and wheel-rail force against length, depth and speed"
)

# %% [markdown]
# The top row is the dip's own effect, positive up, and it is the rule of thumb at work: shorter, deeper and
# faster all shake the car more. The middle row is what a sensor on rough track would give as its peak.
# Roughness lifts every peak, and puts a floor under them that hides the long and the shallow dips. In the
# bottom row, the extremes of the force depend mostly on speed, and only the shortest dips change them much.
#
# ## The paper beside ours
#
# Each table gives the median over the profiles, and in brackets the range that holds nine profiles in ten. A
# number of the paper's is *reproduced* if it lies in that range. If it does not, the fault may be in what we
# had to assume, so we try one other reading before we give up; a number that fits only that one is
# *reconciled*. For the accelerations, the other reading is a softer car, with half the secondary stiffness
# and 0.7 of the primary. **That car is fitted**: we chose it because it comes nearer.

# %%
soft = sensitivity.Study.run(sensitivity.softer(train), [slowest_m_s, protocol.speeds_m_s[-1]], many)
sensitivity.show(chapter, sensitivity.peaks(study, soft), "peaks", "The peak accelerations of section 3.1")

# %% [markdown]
# The trends all agree. The paper's peaks lie at the calm end of ours, or beyond it, and most are among those
# of the softer car. Where it still differs, it differs one way: the paper's dips stand further out of its
# roughness than ours do. A calmer profile, or a yet softer car, would do that, and we have fitted no further.
#
# Its changes in the force are of 8-39 %. By the rule $a/g$ the whole force cannot change by so much, and in
# our runs it does not. But the paper may mean the dynamic part, so that is the other reading.

# %%
sensitivity.show(
    chapter, sensitivity.forces(study), "forces", "The changes in wheel-rail force of section 3.1"
)

# %% [markdown]
# Read as changes in the dynamic part, they are of the right order, and a good many fall in the range. The
# ranges are wide: whether a dip sets a new extreme depends on what the roughness does just there.
#
# ## Coherence
#
# A peak uses one sample of a record. *Coherence* uses all of them. It asks, at each frequency, what share of
# one signal's power is a fixed multiple of another's. Cut both signals into segments, and take the Fourier
# transforms $X$ and $Y$ of each. The paper's Equation 11, with sums over the segments, is
#
# $$\gamma^2 = \frac{\left|\sum X^* Y\right|^2}{\sum |X|^2\,\sum |Y|^2}.$$
#
# If $Y$ is the same multiple of $X$ in every segment, the products $X^*Y$ all point one way, and
# $\gamma^2 = 1$. If the two are unrelated, the products point anywhere and cancel. The paper uses twelve
# depths of a 60 m dip, and calls anything over 0.5 high. It does not say how it cut them up. The usual way is
# *Welch's method*: put the runs end to end, and take half-overlapping segments, each faded in and out by a
# Hann window.


# %%
def coherence(x: np.ndarray, y: np.ndarray, size: int = 8192) -> np.ndarray:
    def transforms(values: np.ndarray) -> np.ndarray:
        segments = np.array([values[at : at + size] for at in range(0, len(values) - size + 1, size // 2)])
        return np.fft.rfft(
            (segments - segments.mean(axis=1, keepdims=True)) * signal.get_window("hann", size)
        )

    X, Y = transforms(x), transforms(y)
    return abs(np.sum(X.conj() * Y, axis=0)) ** 2 / (
        np.sum(abs(X) ** 2, axis=0) * np.sum(abs(Y) ** 2, axis=0)
    )


def end_to_end(roughness: list[tb.Level]) -> pd.DataFrame:
    cases = [
        tb.Case(slowest_m_s, 60, 5 * (n + 1)).arguments() | {"roughness": each}
        for n, each in enumerate(roughness)
    ]
    runs = tb.simulate_many(cases, vehicle=train)
    return pd.concat(
        run.table.assign(settlement_mm=run.settlement_mm(run.table["position_m"])) for run in runs
    )


shared = end_to_end([rough] * 12)
pair = shared["settlement_mm"].to_numpy(), shared["acceleration_m_s2"].to_numpy()
by_scipy = signal.coherence(*pair, nperseg=8192)[1]
print(f"Largest difference from SciPy, up to 5 Hz: {abs(coherence(*pair) - by_scipy)[:41].max():.4f}")

# %% [markdown]
# The runs have a sample every millisecond, so these segments last 8.2 s. We draw the result, and also repeat
# it with new roughness for each run.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Draw Figure 3, and keep the accounts
groups = {
    "one roughness for all runs": shared,
    "new roughness for each run": end_to_end([protocol.roughness(100 + n) for n in range(12)]),
}
sensitivity.show_coherence(chapter, groups, coherence)

# %% [markdown]
# With segments of 8.2 s both peaks come near the paper's, and the acceleration is ahead of the force, as it
# says. **That length is fitted**: the table shows how much the answer depends on it. Longer segments tell
# neighbouring frequencies apart, so the dip's long waves are no longer mixed with the roughness beside them.
#
# ## Where it fails
#
# Look again at Figure 3. With one roughness for all runs, there is some coherence even at frequencies where a
# 60 m dip has almost nothing. A response that is the same in every run goes with dips that are always in the
# same place, whatever its cause. New roughness removes that part.
#
# Peaks mislead too. A long, shallow dip is lost in the roughness, and only its *shape* can give it away. That
# is why the next chapter gives the whole trace to a network.

# %%
long_dip = study.extreme(tb.Case(slowest_m_s, 100, 40), "up")
no_dip = study.roughness[slowest_m_s][..., 0].max(axis=1)
print(
    f"Median peak with no dip: {np.median(no_dip):.3f} m/s². With 40 mm over 100 m: {np.median(long_dip):.3f} m/s²."
)

# %% [markdown]
# ## Try it
#
# These controls drive the chapter's first picture. Find the shallowest 80 m dip that you can see by eye, then
# switch the roughness off.

# %%
explore(
    feel,
    speed_m_s=slider(round(slowest_m_s), 15, 100, 1),
    length_m=slider(40, 10, 120, 5),
    depth_mm=slider(40, 0, 100, 5),
    rough_track=True,
)

# %% [markdown]
# ## Exercises
#
# **1.** Derive the wavelengths that the centre of the car cannot feel. Would a second accelerometer, over a
# bogie, feel them? Extend `transfer` to check.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The centre feels nothing where $W = 0$. The first factor vanishes when $2\pi l/\lambda$ is an odd multiple
# of $\pi/2$, so at $\lambda = 4l$, $4l/3$, $4l/5$ and so on. The second does so at $4b$, $4b/3$ and so on. At
# $4l$ the two bogies move against each other, which is pure pitch. A sensor over the front bogie rises by
# $z_c + l\theta_c$, so it feels that wave strongly. In `transfer`, return `sprung[0] + l * sprung[1]` in
# place of `sprung[0]`.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    blind_m = 2 * train.bogie_centres_m
    omega = 2 * np.pi * slowest_m_s / blind_m
    D = K + 1j * omega * C - omega**2 * M
    sprung = np.linalg.solve(D[:6, :6], -D[:6, 6:] @ np.exp(2j * np.pi * train.wheelsets_m / blind_m))
    for place, ahead_m in (("At the centre", 0), ("Over a bogie", train.bogie_centres_m / 2)):
        print(
            f"{place}: {omega**2 * abs(sprung[0] + ahead_m * sprung[1]) / 1000:.4f} m/s² for 1 mm at {blind_m:g} m"
        )

# %% [markdown]
# **2.** The paper notes that the peak comes after the dip's centre. Why, and by how much at each speed?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# A mass on a spring lags behind what drives it. The lag is slight for slow driving, and grows towards a
# quarter of a period at the mass's own frequency. A faster train meets the same dip at a higher frequency,
# and so lags further. But that is only a part of it. The dip's sudden start also sets the body ringing, and
# the ringing can move the peak either way. So the delay does not grow steadily with the speed, and over other
# dips the peak can even come early.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for speed in protocol.speeds_m_s:
        table = tb.simulate(speed, [dip], vehicle=train).table
        print(
            f"{speed:g} m/s: {table['position_m'][table['acceleration_m_s2'].idxmax()] - 180:+.1f} m from the centre"
        )

# %% [markdown]
# **3.** Compare the change in wheel load between an empty and a full car with the largest change that 60 mm
# over 60 m causes. What must you do to a force record before it can tell you about the track?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Each passenger adds a quarter of 60 kg to each wheelset, and a full load comes to many kilonewtons. The dip
# changes the load by $a/g$ of itself, which is far less. So the static load must be taken away first, and it
# is different on every run. [Chapter 08](08_gru.ipynb) shows what happens to a network if it is not.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    full_kN = 9.81 * 60 * train.most_passengers / 4 / 1000
    by_dip_kN = abs(study.dips[tb.Case(slowest_m_s, 60, 60)][:, 1]).max()
    print(f"Passengers: {full_kN:.0f} kN. The dip: {by_dip_kN:.1f} kN.")
