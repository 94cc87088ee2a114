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
close_share = 0.1  # for exercise 1: a number is close if it is within this share of the paper's

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from support import scorecard
from support.chapter import Chapter
from support.exercises import solution
from support.tables import show
from trackbed.plots import style

chapter = Chapter()
scores, made = scorecard.load()

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Draw the main scores
headline = scores[scores["quantity"].isin(["f1", "r2"]) & (scores["item"] != "table_5")]
full, places = np.where(headline["quantity"] == "f1", 100, 1), np.arange(len(headline))
figure, ax = plt.subplots(figsize=style.size(1 + 0.22 * len(headline)))
looks = {
    "reported": ("the paper", "|", style.INK),
    "plain": ("plain recipe", "s", style.PAPER),
    "ours": ("our recipe", "o", style.OURS),
}
for column, (label, mark, colour) in looks.items():
    shortfall = (1 - headline[column] / full).clip(lower=1e-5)
    ax.plot(shortfall, places, mark, color=colour, label=label, ms=9 if mark == "|" else 4, mew=1.5)
ax.set_yticks(
    places, headline["paper"] + ", " + headline["item"].str.replace("_", " ") + ": " + headline["case"]
)
ax.set(xscale="log", xlabel="Short of a perfect score: 1 − F1 or 1 − R² (left is better)", yinverted=True)
figure.legend(loc="outside upper right", ncols=3)
chapter.figure(
    figure, "scorecard", "The papers' main scores, beside those of their plain recipes and of ours"
)

# %% [markdown]
# ## The verdicts
#
# Where a network is trained, the verdict is on the **plain recipe**: what the paper states, with the most
# ordinary value for what it leaves open. Our own recipe stands beside it, and has no say.
#
# - **Reproduced.** A share is within two standard errors of the paper's. An error is within a factor of two.
#   A number of Paper B's Figure 2 is in the range of nine profiles in ten.
# - **Better.** The plain recipe is beyond that, on the good side.
# - **Reconciled.** The number comes out on another reading of the paper, or with something fitted, which the
#   note names.
# - **Not reproduced.** None of these.
# - **Not comparable.** The number belongs to the paper's own line, record or computer.

# %%
show(
    pd.crosstab([scores["paper"], scores["item"]], scores["verdict"]).reindex(
        columns=scorecard.VERDICTS, fill_value=0
    )
)

# %% [markdown]
# Paper A's scores reproduce, although a plain threshold does as well. So do Paper B's for whole waves, where
# the plain recipe mostly does better than the paper. Its half waves need a delay that the paper does not
# mention. Most of its Figure 2 comes out only with a softer car, or with the force read as its dynamic part,
# and the changes of force with a dip's depth mostly do not come out at all. None of Paper B's scores survives
# a fresh roughness (chapters 08 and 09).
#
# ### Paper A, number by number

# %%
scorecard.show_scores(scores[scores["paper"] == "A"])

# %% [markdown]
# ### Paper B, number by number
#
# A case such as 20-100-75 is 20 m/s over a dip 100 m long and 75 mm deep.

# %%
scorecard.show_scores(scores[scores["paper"] == "B"])

# %% [markdown]
# ## Every figure and table
#
# Each is in the `figures` folder, the papers' under their own numbers, and links here to its place in a
# chapter. Schematic figures are drawn afresh, and show the same idea as the paper's.
# `trackbed figures --format pdf` writes the figures as vectors too, and the tables as LaTeX.

# %%
scorecard.show_items(made[made["file"].str.startswith("paper")].sort_values("file"))

# %% [markdown]
# ## What we added
#
# - **A scan for a whole line**, which counts its false alarms, sees inside vertical curves and gives sizes
#   ([chapter 12](12_whole_line.ipynb)).
# - **`align` and `evolve`**, which line up the runs of many years and find rates, repairs and seasons, and
#   movement that no single run shows, from levels or a phone ([chapter 13](13_align_and_evolve.ipynb)).
# - **`estimate_settlement`**, for many dips or none, anywhere, on real slopes, from a phone, with a band of
#   uncertainty ([chapter 14](14_any_ride.ipynb)).
# - **`calibrate`**, for a vehicle whose parameters nobody knows ([chapter 15](15_calibration.ipynb)).
# - **Readers and reports** for files as engineers have them ([chapter 16](16_your_own_data.ipynb)).
# - **A network for track that it has never seen** ([chapter 18](18_any_track.ipynb)).
#
# The [accuracy page](reference/accuracy.md) has the figures for these, with the checks on real records. Here
# are our own figures and tables.

# %%
scorecard.show_items(made[made["file"].str.startswith("ours") & (made["chapter"] != "17_scorecard")])

# %% [markdown]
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
# **1.** For each table or figure, what share of our numbers lies within 10 % of the paper's? Why is this a
# poor way to mark an R² of 0.99?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# An $R^2$ of 0.90 is within 10 % of 0.99, but leaves ten times as much unexplained. A score that has a
# perfect value must be judged by its distance from that value, which is what the verdicts do.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    close = abs(scores["plain"].fillna(scores["ours"]) - scores["reported"]) <= close_share * abs(
        scores["reported"]
    )
    print(close.groupby([scores["paper"], scores["item"]]).mean().round(2).to_string())

# %% [markdown]
# **2.** Paper A's average F1 rests on the windows counted in its Table 2. Treat each window as a coin toss,
# and derive how far the share of mistakes could move by chance alone. Can our score be told from the paper's?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# If each of $n$ windows is wrong with the probability $p$, the number wrong has the variance $np(1 - p)$. So
# the share wrong has the standard error $\sqrt{p(1 - p)/n}$. Two independent shares differ by chance with the
# root of the sum of their squared errors. A difference of less than twice that is no evidence of anything.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    counts = (
        scores.query("paper == 'A' and item == 'table_2'").groupby("quantity")[["reported", "plain"]].sum()
    )
    total = counts.loc["positive"] + counts.loc["negative"]
    wrong = (counts.loc["fp"] + counts.loc["fn"]) / total
    error = np.sqrt(wrong * (1 - wrong) / total)
    for name in ("reported", "plain"):
        print(f"{name}: {wrong[name]:.1%} wrong of {total[name]:.0f}, standard error {error[name]:.1%}")
    print(f"They differ by {abs(wrong.diff().iloc[-1]) / np.hypot(*error):.1f} standard errors.")
