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
# # 18. A network for any track
#
# **Paper B's network knows one piece of track by heart. Can a network read track that it has never seen?**
#
# This chapter goes beyond Paper B, on its own terms: a network, the same car, the same class of roughness,
# and the same eight cases. It follows on from [chapter 11](11_hyperparameters.ipynb). All data are simulated.
# What the text says of the results holds at the default parameters.

# %% tags=["parameters"]
profiles = 40  # fresh ones for each case
noise_m_s2 = 0.005  # of each sample of the sensor, at 100 Hz
seed = 0  # for the test rides
retrain = False  # True trains the network here, in about two minutes
steps = 4000  # if training; the shipped networks had 16,000

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import any_track_recipe, fresh_track, gru_figures, gru_recipes, paper_b, ride_figures
from support.chapter import Chapter
from support.exercises import solution
from support.protocol import r2_by_case
from support.widgets import explore, slider
from trackbed.models import backend

keras = backend.keras()  # `import keras`, without TensorFlow's notices
chapter = Chapter()

# %%
network = any_track_recipe.train_any_track(steps=steps) if retrain else tb.load_network("any_track")

run = tb.simulate_ride(
    2500, dips_per_km=2.5, odd_share=0, longest_wave_m=50, slopes=False, noise_m_s2=noise_m_s2, seed=seed
)
result = network.predict(run.ride)
ax = result.plot()
ride_figures.truth(run.level.position_m, run.settlement_mm, ax)
chapter.figure(ax.figure, "any_track_ride", "A network reads 2.5 km of track that it has never seen")
print(result)

# %% [markdown]
# The roughness here is new to the network. So are the dips and their places. The speed wanders, nobody has
# counted the passengers, and the sensor has noise and a bias. Two changes made this possible: one to the
# data, and one to the network.
#
# ## Nothing to memorise
#
# A network learns whatever lowers its loss most easily. In [chapter 08](08_gru.ipynb) that was to store the
# one roughness. The remedy is to make storing useless, and with a simulator that is simple: never show it the
# same track twice. The full simulator would be too slow for that. But [chapter 07](07_sensitivity.ipynb)
# showed that the ride is linear in the profile, and `tb.ride_over` uses that to make a kilometre of ride in
# about a millisecond. Every fifty steps, the training draws ten new rides of 12 km and cuts them into records
# of 280 m.
#
# - **Roughness.** Class 6, with waves of 1-50 m, times 0.8 to 1.1.
# - **Dips.** Cosines of 15-110 m, up to 1.1 mm deep for each metre, anywhere. A record may hold none,
#   several, or a part of one.
# - **Speed.** 17-35 m/s, rising and falling within a record.
# - **Car.** 0-300 passengers, and a 2 % scatter of the secondary springs and dampers.
# - **Sensor.** A bias of about 0.02 m/s², and from half to twice the noise of this chapter's default.
#
# ## Reading both ways
#
# Paper B's GRU must give the settlement at a place before it has felt the rest of the dip. On a track that it
# knows, it can. On a new one, the first half of a dip looks like any other wave, and only the whole shape
# gives it away. A record is read after the ride in any case, so there is no need to hurry. A *bidirectional*
# GRU is two of them: one reads forwards and one backwards, and each place gets the state of both.
#
# We also spare the network what we already know. Taking away a record's mean removes any bias. Dividing by
# $v^2$ turns acceleration into curvature. And a first layer of long linear filters lets it pick its own
# wavebands. The GRUs then step 8 m at a time, which makes them four times quicker.

# %%
layers, ops = keras.layers, keras.ops
ride = keras.Input((141, 2))
acceleration, speed = ride[..., :1], ride[..., 1:]
curvature = 8 * (acceleration - ops.mean(acceleration, axis=1, keepdims=True)) * ops.square(25 / speed)
speed = (speed - 25) / 5

state = layers.Concatenate()([curvature, speed, curvature * speed])
state = layers.Reshape((36, 12))(layers.ZeroPadding1D((0, 3))(state))  # four samples to a step
state = layers.Conv1D(64, 9, padding="same")(state)
for _ in range(2):
    ahead, back = (layers.GRU(48, return_sequences=True, reset_after=False) for _ in range(2))
    state = layers.Concatenate()([ahead(state), ops.flip(back(ops.flip(state, axis=1)), axis=1)])
settlement = layers.Reshape((144, 1))(layers.Conv1D(4, 3, padding="same")(state))
model = keras.Model(ride, 10 * settlement[:, :141])

model.set_weights(network.model.get_weights())
example = tb.record_cases([tb.Case(25, 60, 30)])
difference_mm = abs(model(network.encode(example)).numpy()[..., 0] - network.predict(example)).max()
print(f"{model.count_params():,} weights. Largest difference from the library: {difference_mm:.3f} mm")

# %% [markdown]
# The loss needs one more thought. The squared error of a deep dip dwarfs that of a shallow one, so plain MSE
# would hardly train on the dips that are hardest. We take the logarithm of each record's MSE, so that halving
# any record's error counts the same. The optimiser is chapter 11's SOAP. `support/any_track_recipe.py` has
# the whole loop, and `make train` runs it.
#
# ## The paper beside ours
#
# The test is the eight cases that the paper scores on acceleration, such as 20-20-10: 20 m/s over a dip 20 m
# long and 10 mm deep. Each dip is whole, and lies anywhere in the 280 m; the paper scored the last three on
# half a record. Each ride has its own profile, load, noise and bias. The paper's scores are on the one track
# that it trained on, which is much the easier task. For a fair rival we also run the plain recipe of
# [chapter 09](09_speeds_and_half_waves.ipynb) on these same rides.

# %%
test = fresh_track.records(list(paper_b.EIGHT), profiles, noise_m_s2, seed=seed)
seeds = [network] if retrain else [gru_recipes.load(f"any_track_{each}") for each in gru_recipes.SEEDS]
plain = gru_recipes.load("plain_mixed_0")

fits = {
    name: each.score(test)["r2"].to_numpy().reshape(8, -1)
    for name, each in (("plain recipe", plain), ("any track", network))
}
figure = gru_figures.against_paper([str(case) for case in paper_b.EIGHT], list(paper_b.EIGHT.values()), fits)
chapter.figure(
    figure, "any_track_cases", "The eight cases on fresh track: the median, and eight profiles in ten"
)

# %%
medians = r2_by_case(seeds, test)
table = pd.DataFrame({"paper": list(paper_b.EIGHT.values())}, medians.index)
table["plain recipe"] = [paper_b.spread(np.median(each)) for each in fits["plain recipe"]]
table["any track"] = medians.apply(paper_b.spread, axis=1)
share = (1 - medians.median(axis=1)) / (1 - table["paper"])
table["its unexplained variance over the paper's"] = share.round(2)
chapter.table(table, "any_track_scores", "Median R² on fresh track, with the range over the seeds")
print(f"Cases in which it beats the paper: {(share < 1).sum()} of 8.")
print(f"Cases in which it leaves half of the paper's unexplained variance, or less: {(share <= 0.5).sum()}.")
short = fits["any track"] < table[["paper"]].to_numpy()
print(
    f"Single rides below the paper: {short.sum()} of {short.size}, the worst at {fits['any track'].min():.2f}."
)

# %% [markdown]
# The medians hide a tail. Now and then the roughness happens to cancel a part of a short, shallow dip, and
# the network misjudges it. The last line above says how often.
#
# ## Where it fails: what a real line adds
#
# How can a dip of 10 mm be told from roughness that swings by 5 mm? Because our roughness, like the paper's,
# **stops at 50 m**. Roughness goes up as much as down, but a dip only goes down. It has an area, and an area
# shows at wavelengths far longer than the dip itself. Beyond 50 m, the only rival is the sensor's noise, and
# that is where the network looks. No railway offers such a quiet band. So we put back, one at a time, what we
# have left out.

# %%
conditions = {
    "as above": {},
    "three times the noise": {"noise_m_s2": 3 * noise_m_s2},
    "another car": {"vehicle": tb.Vehicle.high_speed()},
    "roughness to 120 m": {"longest_wave_m": 120},
    "roughness to 300 m": {"longest_wave_m": 300},
    "a vertical curve of 3 per mille": {"turn_permille": 3},
}
three = [tb.Case(20, 20, 10), tb.Case(32, 60, 30), tb.Case(20, 100, 75)]
rows = {}
for name, changes in conditions.items():
    records = fresh_track.records(three, profiles, **{"noise_m_s2": noise_m_s2} | changes, seed=seed + 1)
    rows[name] = r2_by_case([network], records)[0].map(paper_b.spread)
chapter.table(
    pd.DataFrame(rows).T.rename_axis(index="track", columns=None),
    "any_track_unkind",
    "Median R² as the world gets less kind",
)

# %% [markdown]
# A vertical curve does the most harm, and long waves of roughness come next. Real track has both. The network
# has only ever seen one cause for a long wave, so it calls each trough a dip. No method can do much better
# from one ride: a long trough of roughness and a shallow dip give the same acceleration. A real line also has
# designed curves every few hundred metres, stations where the train is too slow to feel anything, and a
# sensor that is not quite upright and so feels the braking.
#
# A network cannot tell when it is out of its depth; it answers anyway. So when you give `predict` a ride, the
# library checks it against the training. The speed must be in range, and the shaking of the usual size. The
# dips that were read must explain the long waves, and somewhere there must be quiet track. What fails in
# places is left unjudged, and what fails throughout is refused.

# %%
rides = {
    "Roughness to 120 m": tb.simulate_ride(2500, longest_wave_m=120, slopes=False, seed=seed).ride,
    "In units of g": replace(run.ride, acceleration_m_s2=run.ride.acceleration_m_s2 / 9.81),
    "At 50 m/s": tb.simulate_ride(2500, 50, longest_wave_m=50, slopes=False, seed=seed).ride,
}
for name, each in rides.items():
    try:
        print(f"{name}: {network.predict(each)}")
    except tb.InputError as error:
        print(f"{name}: {str(error).split('`')[0]}\n")

# %% [markdown]
# The checks need some length of ride to work on. In a single record of 280 m, one trough of long roughness
# cannot be told from one dip. For a real line, use [chapter 14](14_any_ride.ipynb), whose method learns the
# roughness from the ride itself and gives a band with its answer.
#
# ## Build on it
#
# Any rides with known ground make a data set: simulated ones, or pairs of a `Ride` and a `Level` from your
# own files. A trained network is saved with its scaling and its limits, and `network.model` is stock Keras.
#
# ```python
# car = tb.Vehicle.high_speed()
# world = {"longest_wave_m": 50, "slopes": False, "vehicle": car}
# rides = [tb.simulate_ride(20_000, (60, 83), seed=n, **world) for n in range(30)]
# dataset = tb.ride_dataset(rides)
# mine = tb.train_network(dataset, delay_m=60)
# print(mine.score(dataset.test).median())
# mine.save("mine.npz")  # and later, tb.load_network("mine.npz").predict(ride)
# ```
#
# ## Try it
#
# Make the dip shallower until the network loses it. Then let the roughness run on to longer waves, and watch
# it invent dips. These are records, and not rides, so nothing is refused.


# %%
def read(depth_mm: int = 10, length_m: int = 20, longest_wave_m: int = 50, profile: int = 0) -> Figure:
    case = tb.Case(20, length_m, depth_mm)
    records = fresh_track.records([case], 1, noise_m_s2, longest_wave_m=longest_wave_m, seed=100 + profile)
    return gru_figures.reading(records, network, "our network")


chapter.figure(read(), "any_track_small_dip", "The paper's hardest case, on a fresh profile")

# %%
explore(
    read,
    depth_mm=slider(10, 0, 60, 2),
    length_m=slider(20, 16, 100, 4),
    longest_wave_m=slider(50, 50, 300, 10),
    profile=slider(0, 0, 20, 1),
)

# %% [markdown]
# ## Exercises
#
# **1.** Derive the signal that a short dip leaves in the waves beyond $L = 50$ m, and compare it with the
# sensor's noise. Treat the dip as a point with the area $A = h_0\lambda_0/2$, and the car as following it.
# How many standard deviations does 20-20-10 stand above the noise?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The Fourier transform of a narrow dip is its area, at every low frequency $f$. The acceleration's transform
# is $(2\pi f v)^2 A$. Noise of the standard deviation $\sigma$, in samples $\Delta x$ apart, has the
# two-sided spectrum $\sigma^2\Delta x$. The best detector adds up signal power over noise power across the
# band:
#
# $$z^2 = 2\int_0^{1/L} \frac{(2\pi f v)^4 A^2}{\sigma^2\Delta x}\,\mathrm{d}f
# = \frac{2\,(2\pi v)^4 A^2}{5\,\sigma^2\Delta x\,L^5}.$$
#
# The fifth power is the lesson. Move the end of the roughness from 50 m to 120 m, and $z$ falls by a factor
# of nine. The dip that stood well clear is then at the edge of what can be seen.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    area_m2, speed_m_s = 0.010 * 20 / 2, 20
    for longest_m in (50, 120, 300):
        z = np.sqrt(
            2 * (2 * np.pi * speed_m_s) ** 4 * area_m2**2 / (5 * 0.005**2 * speed_m_s / 100 * longest_m**5)
        )
        print(f"Roughness to {longest_m} m: z = {z:.1f}")

# %% [markdown]
# **2.** Chapter 08's network reported settlement on fresh track that had none. What does this one report?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Many of its training records had no dip, so it has learnt that "nothing" is an answer. On sound track the
# band beyond 50 m holds only noise, and it stays near zero. A method must be shown sound track, in training
# and in the test, before its silence means anything.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    sound = fresh_track.records([tb.Case(25, 60, 0)], profiles, noise_m_s2, seed=seed + 2)
    for name, each in (("Plain recipe", plain), ("Any track", network)):
        deepest_mm = each.predict(sound).max(axis=1)
        print(f"{name}: usually claims {np.median(deepest_mm):.1f} mm, at worst {deepest_mm.max():.1f} mm")
