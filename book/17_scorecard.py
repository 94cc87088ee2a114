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
# # 17. The scorecard
#
# **Which of the two papers' results did we reproduce, which not, and what does that prove?**
#
# This chapter gathers what the others handed in when the book last ran. Every one of our numbers comes from
# simulated data, since neither paper's data are public.

# %% tags=["parameters"]
close_share = 0.1  # ours counts as close if it is within this share of the paper's number

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from trackbed.notebooks.chapter import Chapter
from trackbed.plots import style

chapter = Chapter()
pd.set_option("display.max_rows", None)
scores = pd.read_csv(Path("..") / "figures" / "scorecard.csv", dtype={"case": str}).fillna({"note": ""})
made = pd.read_csv(Path("..") / "figures" / "index.csv")

# %%
headline = scores[scores["quantity"].isin(["f1", "r2"]) & (scores["item"] != "table_5")].dropna(subset="ours")
full = np.where(headline["quantity"] == "f1", 100, 1)
places = np.arange(len(headline))
figure, ax = plt.subplots(figsize=(style.WIDTH_IN, 1 + 0.22 * len(headline)))
shortfalls = [(1 - headline[name] / full).clip(lower=1e-6) for name in ("reported", "ours")]
ax.hlines(places, *shortfalls, color=style.RAW)
ax.plot(shortfalls[0], places, "s", color=style.PAPER, label="reported")
ax.plot(shortfalls[1], places, "o", color=style.OURS, label="ours")
ax.set_yticks(
    places, headline["paper"] + ", " + headline["item"].str.replace("_", " ") + ": " + headline["case"]
)
ax.set(xscale="log", xlabel="Short of a perfect score: 1 - F1 or 1 - R² (left is better)")
ax.invert_yaxis()
figure.legend(loc="outside upper right", ncols=2)
chapter.figure(figure, "scorecard", "The papers' main scores beside ours")

# %% [markdown]
# ## Every figure and table
#
# Each is in the `figures` folder under the paper's own number, and links here to the chapter that makes it.
# Schematic figures are drawn afresh, and show the same idea as the paper's.

# %%
items = (
    made["file"]
    .str.extract(r"paper_(?P<paper>[ab])/(?P<kind>figure|table)_(?P<number>\d+)")
    .dropna()
    .join(made)
)
items = items.astype({"number": int}).sort_values(["paper", "kind", "number"])
print(f"{(items['kind'] == 'figure').sum()} figures and {(items['kind'] == 'table').sum()} tables.")

# %% [markdown]
# | Paper | Figures | Tables | Subject | Chapter |
# | --- | --- | --- | --- | --- |
# | A | 1, 2, 3 | | Substructures, the inertial reference, wavebands | [01](01_inspection.ipynb) |
# | A | 4 | | The filter | [02](02_filter.ipynb) |
# | A | 5, 6, 9, 10 | 1, 2 | The network, its labels, its scores and its mistakes | [03](03_network.ipynb) |
# | A | 7, 8, 11, 12 | | Matching, the whole method, the five types, frost heave | [04](04_matching.ipynb) |
# | A | 13 | | Change over the years | [05](05_evolution.ipynb) |
# | B | 1 | | The model and the dip (a, b), the GRU (c) | [06](06_train_on_track.ipynb), [08](08_gru.ipynb) |
# | B | 2, 3 | | Sensitivity and coherence | [07](07_sensitivity.ipynb) |
# | B | 4 | 1 | Three choices of input | [08](08_gru.ipynb) |
# | B | 5 | 2, 3 | Mixed speeds, half waves | [09](09_speeds_and_half_waves.ipynb) |
# | B | 6 | 4 | The field test | [10](10_field.ipynb) |
# | B | 7 | 5 | Hyperparameters | [11](11_hyperparameters.ipynb) |

# %%
items.set_index("file")[["caption", "chapter"]].rename_axis(None)

# %% [markdown]
# ## The paper beside ours
#
# **What reproduced.** Paper A's network reaches the paper's average F1, and its filter, matching and three histories
# behave as described. Paper B's accelerations follow its trends with length, depth and speed. Its GRU passes
# all eight R² values of Tables 1 to 3 that use acceleration and speed, with two choices of ours where the
# paper is silent: the optimiser, and reading each answer 20 m late. Without that delay, a half wave that starts
# at full depth falls short.
#
# **What did not.**
#
# - Paper B's changes of 8-39 % in wheel load. By its own accelerations they should be a few per cent
#   ([chapter 07](07_sensitivity.ipynb)). Our peak accelerations are also higher, with our assumed car.
# - Three of its conclusions: that force is a poor input, that mixed speeds cost accuracy, and that 0.0005 is the
#   best learning rate (chapters [08](08_gru.ipynb), [09](09_speeds_and_half_waves.ipynb) and
#   [11](11_hyperparameters.ipynb)).
# - Its field score. The record is unpublished, and on our stand-in the network cannot find the mean depth
#   ([chapter 10](10_field.ipynb)).
# - Paper A's counts and its two example mistakes, which belong to its own lines.
#
# **What the good scores hide.** A plain threshold comes close to Paper A's network
# ([chapter 03](03_network.ipynb)). Paper B's network owes much to remembering one roughness and one place
# ([chapter 08](08_gru.ipynb)).
#
# ### Paper A, number by number


# %%
def listing(paper: str) -> pd.DataFrame:
    rows = scores[scores["paper"] == paper].set_index(["item", "case", "quantity"])[
        ["reported", "ours", "note"]
    ]
    rows["note"] = rows["note"].mask(rows["note"].ne("") & rows["note"].eq(rows["note"].shift()), "as above")
    return rows.assign(
        **{name: rows[name].map("{:g}".format).replace("nan", "none") for name in ("reported", "ours")}
    )


listing("A")

# %% [markdown]
# ### Paper B, number by number

# %%
listing("B")

# %% [markdown]
# ## What we added
#
# - **A scan for a whole line**, which counts its false alarms and sees inside vertical curves
#   ([chapter 12](12_whole_line.ipynb)).
# - **`align` and `evolve`**, which line up the runs of many years and find rates, repairs and seasons
#   ([chapter 13](13_align_and_evolve.ipynb)).
# - **`estimate_settlement`**, for many dips or none, anywhere, at a changing speed, with a band of uncertainty
#   ([chapter 14](14_any_ride.ipynb)).
# - **`calibrate`**, for a vehicle whose parameters nobody knows ([chapter 15](15_calibration.ipynb)).
# - **Readers and reports** for files as engineers have them ([chapter 16](16_your_own_data.ipynb)).
#
# The [accuracy page](reference/accuracy.md) has the figures for these, with the checks on real records.
#
# ## Where it fails
#
# A matching number is weak evidence. We built the data to the papers' descriptions, and where a description
# is silent we chose. Another reasonable choice of roughness, labels or waveband would move any score in this
# chapter by more than its distance from the paper's. What the book shows is that the methods work as
# described on data like these, and why. It cannot show that the papers' own numbers are right, and no
# simulation can show that a method is safe on your line. For that, compare its reports with a levelling
# survey.
#
# ## Exercises
#
# **1.** For each table or figure, what share of our numbers lies within 10 % of the paper's? Why is this a poor
# way to mark an R² of 0.99?

# %% jupyter={"source_hidden": true, "outputs_hidden": true} tags=["hide-cell"]
close = abs(scores["ours"] - scores["reported"]) <= close_share * abs(scores["reported"])
print(close.groupby([scores["paper"], scores["item"]]).mean().round(2).to_string())
print("An R² of 0.90 is within 10 % of 0.99, but leaves ten times as much unexplained.")

# %% [markdown]
# **2.** Paper A's average F1 rests on the windows counted in its Table 2. Treat each as a coin toss: how far
# could the share of mistakes move by chance alone, and is our score distinguishable from theirs?

# %% jupyter={"source_hidden": true, "outputs_hidden": true} tags=["hide-cell"]
counts = scores.query("paper == 'A' and item == 'table_2'").groupby("quantity")[["reported", "ours"]].sum()
total = counts.loc["positive"] + counts.loc["negative"]
wrong = (counts.loc["fp"] + counts.loc["fn"]) / total
margin = 2 * np.sqrt(wrong * (1 - wrong) / total)
for name in ("reported", "ours"):
    print(f"{name}: {wrong[name]:.1%} ± {margin[name]:.1%} of {total[name]:.0f} windows")
print("The ranges overlap:", abs(wrong.diff().iloc[-1]) < margin.sum())
