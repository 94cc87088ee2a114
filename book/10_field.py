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
# # 10. In the field
#
# **You have surveyed 450 m of line and ridden over 500 m. Can the network fill in the last 50 m?**
#
# This chapter follows Paper B, section 3.2.4, with Figure 6 and Table 4. The paper's field records are not
# published, so ours are a **simulated stand-in**. They can test the procedure, but cannot confirm or refute
# the paper's number. Give the parameters a ride and a survey of your own, and the chapter runs on those. What
# the text says of the results holds for the stand-in.

# %% tags=["parameters"]
ride_file = ""  # your ride, as a full path or one from book/
level_file = ""  # your own survey of the same track
ride_options = {}  # for read_ride, such as {"speed_m_s": 20}
level_options = {}  # for read_level, such as {"position": 1, "level": 2}
learn_m = 450.0  # the length to learn from
vehicle = {}  # changes to the stand-in's car, such as {"secondary_stiffness_N_m": 7e5}
retrain = False  # True trains here; so does any change above, since the shipped weights would not fit
steps = 1500  # for each network that is trained here: about a minute in all

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import gru_figures, gru_recipes, paper_b
from support.chapter import Chapter
from support.exercises import solution
from support.stand_in import SHORT_M, field_stand_in
from support.widgets import explore, slider
from trackbed import metrics

chapter = Chapter("B")
if bool(ride_file) != bool(level_file):
    raise tb.InputError("Give both ride_file and level_file, or neither.")
shipped = not (retrain or ride_file or vehicle or learn_m != 450)

# %%
if ride_file:
    ride, level = tb.read_ride(ride_file, **ride_options), tb.read_level(level_file, **level_options)
else:
    ride, level = field_stand_in(vehicle=tb.Vehicle(**vehicle))
print(ride, level, sep="\n")


def network_for(recipe: str, longest_m: float | None) -> tb.Network:
    if shipped:
        return gru_recipes.load(f"{recipe}_field{'_short' if longest_m else ''}")
    dataset = tb.field_dataset(ride, level, learn_m, longest_m, blends=4000 if recipe == "ours" else 0)
    return tb.train_network(dataset, steps=steps, recipe="ours" if recipe == "ours" else "paper")


full, plain = tb.field_dataset(ride, level, learn_m, blends=0), network_for("plain", None)
first = full.test.rows([0])
figure = gru_figures.field(ride, level, learn_m, first, plain)
chapter.figure(figure, 6, "The field trial: the records, and the plain recipe on the last 50 m")

# %% [markdown]
# ## The trial
#
# The paper took 500 m of a Chinese railway, from 12.2 km to 12.7 km, with the track's deformation and a car's
# acceleration. It learnt from the first 450 m and tested on the last 50 m. This is a fairer test than those
# of [chapter 08](08_gru.ipynb), because the test track is new to the network.
#
# Our stand-in is as untidy as we could reasonably make it. The ground has dips of 20-80 m and 1-20 mm, one
# for every 20 m, so they overlap into an irregular profile, with class 6 roughness on top. The speed wanders
# between 18 and 22 m/s. The accelerometer has a bias and 0.02 m/s² of noise, and the survey is out by 0.3 mm.
# A survey cannot tell roughness from settlement, so the target is the whole profile, positive down.
#
# ## One record, many examples
#
# A network needs many examples, and we have one record. So we cut it up. A window of 100 m slides along the
# first 400 m in steps of 2 m. The network reads each window, and is scored on its second half. The first half
# is a *run-in*, which lets its state forget that it began at zero. The next 50 m of the line is for
# validation, and the 50 m after that is the test. Here are the training targets, cut by hand.

# %%
position_m = full.train.position_m[0, 0] + 2 * ride.direction * np.arange(-25, 175)
in_cell_m = position_m[:, None] + np.linspace(-0.975, 0.975, 40)  # each sample is a mean over 2 m
settlement_mm = -np.interp(in_cell_m, level.position_m, level.level_mm).mean(axis=1)
targets_mm = np.array([settlement_mm[start + 25 : start + 50] for start in range(len(settlement_mm) - 49)])

count = min(len(targets_mm), len(full.train))
difference_mm = abs(targets_mm[:count] - full.train.settlement_mm[:count]).max()
print(f"{len(full.train)} training windows. Largest difference from the library's: {difference_mm:.2f} mm")

# %% [markdown]
# The windows overlap almost wholly, so they hold less than their number suggests: 400 m is only about eight
# waves of 50 m. The plain recipe has nothing else, and learns them by heart.
#
# Our recipe adds a step. A car is nearly *linear*: over the sum of two profiles it feels the sum of the two
# rides. From any two windows $A$ and $B$, each measured from the mean, we can therefore make a third that was
# never recorded, $A\cos\phi + B\sin\phi$. It is exact if the two were ridden at one speed, and approximate
# here. The squares of the two factors add up to 1, so the blend is as rough as its parents. We train on 4,000
# such blends. Our recipe also reads each answer 20 m late, and it is given the real samples that follow each
# stretch for that.
#
# The paper does not say what kind of record its survey was, so we try two. One is the survey as it is. The
# other keeps only its waves under 50 m, much as a recording car would deliver it.

# %%
short = tb.field_dataset(ride, level, learn_m, SHORT_M, blends=0)
datasets = {"whole survey": full, "waves under 50 m": short}
networks = {
    "whole survey": {"plain recipe": plain, "our recipe": network_for("ours", None)},
    "waves under 50 m": {
        "plain recipe": network_for("plain", SHORT_M),
        "our recipe": network_for("ours", SHORT_M),
    },
}
for target, pair in networks.items():
    for recipe, network in pair.items():
        best = network.history.loc[network.history["validation_mse_mm2"].idxmin()]
        train_mm, check_mm = np.sqrt(best[["train_mse_mm2", "validation_mse_mm2"]])
        print(f"{target}, {recipe}: {train_mm:.1f} mm rms in training, {check_mm:.1f} mm in validation")

# %% [markdown]
# We also want a rival with no network in it. The simplest is a *linear filter*: the settlement at a place is
# a weighted sum of the 31 accelerations around it, from 30 m behind to 30 m ahead. Least squares finds the
# weights from the same 400 m.


# %%
def around(records: tb.Records) -> np.ndarray:
    """For each scored sample, the 31 accelerations around it, and a 1 for the mean."""
    felt = np.nan_to_num(np.hstack([records.signals["acceleration"], records.beyond["acceleration"]]))
    taps = np.stack([felt[:, 25 + lag : 50 + lag] for lag in range(-15, 16)], axis=-1)
    return np.concatenate([taps, np.ones((*taps.shape[:2], 1))], axis=-1)


estimates = {}
for target, dataset in datasets.items():
    weights = np.linalg.lstsq(around(dataset.train).reshape(-1, 32), dataset.train.settlement_mm.ravel())[0]
    estimates[target] = {
        recipe: network.predict(dataset.test) for recipe, network in networks[target].items()
    }
    estimates[target]["linear filter"] = around(dataset.test) @ weights

# %% [markdown]
# ## The paper beside ours
#
# Table 4 is for the whole survey, on the one stretch that stands where the paper's did. Here the paper counts
# deformation as positive, and so does our nRMSE.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Score the first stretch, and keep the accounts
paper_b.table_4(chapter, datasets, estimates, "measured" if ride_file else "simulated")

# %% [markdown]
# That is far short of the paper. Figure 6 shows why: above all, the estimate lies at the wrong depth. An
# accelerometer feels curvature. A wave of length $\lambda$ and height $h$ gives $a = h\,(2\pi v/\lambda)^2$,
# so at 20 m/s a hollow 10 mm high and 300 m long gives less than 0.002 m/s², well under the sensor's bias.
# The mean depth of a stretch is simply not in the record.
#
# But one stretch of 50 m is one or two waves: it is a single throw of the dice. The stand-in goes on for
# another 2 km, so we can throw again. Here is each method, unchanged, on every 50 m that follows.

# %%
reported = paper_b.TABLES[4]["last 50 m"][2]
rows = {}
for target, dataset in datasets.items():
    for method, estimate_mm in estimates[target].items():
        r2 = metrics.r2(dataset.test.settlement_mm, estimate_mm)
        rows[target, method] = {"worst": r2.min(), "median": np.median(r2), "best": r2.max()}
        rows[target, method]["share that reach the paper"] = np.mean(r2 >= reported)
        rows[target, method]["all together"] = metrics.r2(
            dataset.test.settlement_mm.ravel(), estimate_mm.ravel()
        )
swing = pd.DataFrame.from_dict(rows, "index").rename_axis(["target", "method"]).round(2)
chapter.table(swing, "field_swing", f"R² on {len(full.test)} successive stretches of 50 m")

figure = gru_figures.stretches(short.test, estimates["waves under 50 m"], reported)
chapter.figure(figure, "field_stretches", "R² on successive stretches, for waves under 50 m")

# %% [markdown]
# On short waves the best stretches reach the paper's figure, so its number is what a good stretch of a
# band-limited record can give. The linear filter does at least as well as either network. That should not
# surprise us: the car is linear, and 400 m is very little to learn anything else from.
#
# ## Where it fails
#
# The same method on the same line looks good on one stretch and useless on the next. Part of the swing is in
# the score itself. For an rms error $e$ on a stretch whose profile has the standard deviation $s$,
#
# $$R^2 = 1 - e^2/s^2,$$
#
# and $s$ belongs to the track, not to the method. A flat stretch scores badly however small the error. So one
# $R^2$ on 50 m, the paper's or ours, says very little. Ask for kilometres, for the waveband, and for the
# error in millimetres. [Chapter 15](15_calibration.ipynb) develops the linear filter into a method that
# allows for speed, and gives a band of uncertainty with its answer.
#
# ## Try it
#
# Choose the stretch that you would have published. Stretch 0 stands where the paper's did.


# %%
def one_stretch(stretch: int = 0, short_waves: bool = True) -> Figure:
    target = "waves under 50 m" if short_waves else "whole survey"
    return gru_figures.reading(
        datasets[target].test.rows([stretch]), networks[target]["our recipe"], "our recipe"
    )


chapter.figure(one_stretch(), "field_one_stretch", "Our recipe on one stretch, for waves under 50 m")

# %%
explore(one_stretch, stretch=slider(0, 0, len(full.test) - 1, 1), short_waves=True)

# %% [markdown]
# ## Exercises
#
# **1.** Show that the mean squared error on a stretch is the square of its mean error, plus the variance of
# the error about that mean. Then suppose that a levelling crew gave you the true mean depth of each stretch.
# How far would that lift the median $R^2$ on the whole survey?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Write each error as $e = \bar e + d$, where the $d$ average to zero. Then
# $\overline{e^2} = \bar e^2 + 2\bar e\,\bar d + \overline{d^2}$, and the middle term vanishes. The crew's one
# number removes the first term, which is the part that no accelerometer can feel. What is left is the error
# in the shape.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    true_mm, estimate_mm = full.test.settlement_mm, estimates["whole survey"]["our recipe"]
    levelled_mm = estimate_mm + (true_mm - estimate_mm).mean(axis=1, keepdims=True)
    for label, values in (("As estimated", estimate_mm), ("With the true mean", levelled_mm)):
        print(f"{label}: median R² {np.median(metrics.r2(true_mm, values)):.2f}")

# %% [markdown]
# **2.** nRMSE and MAPE divide by the settlement itself. Move the survey's datum by 50 mm, in the truth and in
# the estimate alike. What happens to each score?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The errors do not change, and nor does the variance of the truth, so $R^2$ stays. The other two divide the
# same errors by larger numbers, and can be made as small as you like. Without the datum they mean nothing.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for datum_mm in (0, 50):
        true, guess = first.settlement_mm[0] + datum_mm, plain.predict(first)[0] + datum_mm
        nrmse, mape, fit = (each(true, guess) for each in (metrics.nrmse, metrics.mape, metrics.r2))
        print(f"Datum {datum_mm} mm: nRMSE {nrmse:.0f} %, MAPE {mape:.0f} %, R² {fit:.1f}")
