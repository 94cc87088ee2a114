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
# # 00. A tour
#
# **Where has the ground under this line moved, and what does each place lie on?**
#
# A railway is only as level as the ground that carries it. When a pier sinks or frost lifts an embankment,
# the rails follow, over 40 to 150 m. Surveying a whole line for that is slow and costly. But trains already
# feel it, and some of them write it down. This book shows how to read what they write.
#
# The line in this chapter is simulated, so we know the right answer.

# %% tags=["parameters"]
length_km = 12.0  # of the simulated line
seed = 14  # another seed is another line

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import pandas as pd

from support.chapter import Chapter
from support.exercises import solution
from support.tables import show

chapter = Chapter()

# %% [markdown]
# ## One line in, its deformations out
#
# An inspection train records the *longitudinal level*: the height of the rail, with the long design
# gradients taken out, every 25 cm. The *ledger* is the railway's list of its bridges, tunnels and slopes.

# %%
import trackbed as tb

line = tb.simulate_line(length_km, seed, start_km=412)
level = line.level  # for your own: tb.read_level("run.csv")
ledger = line.ledger  # and tb.read_ledger("structures.csv", "gradients.csv")
found = tb.identify(level, ledger)
chapter.figure(found.plot().figure, "tour", "The deformations of a simulated line")
found

# %% [markdown]
# The black trace is the level once its short waves are filtered out, against *chainage*, the distance along
# the line. Ordinary track wanders by half a millimetre or so. Each marker is a place where something more has
# happened: its form is our best guess at whether the rail dips, heaves or steps, and its colour says what the
# track lies on. The same colours run along the strip below, and through the whole book. The grey blocks above
# the strip are *vertical curves*, where one gradient bends into the next. They leave waves as large as a
# deformation's, and are rightly not reported.
#
# In the table, `size_mm` is how far the ground has moved, `amplitude_mm` is the height of the filtered wave,
# and `score` is the strength of the evidence. Above about 5, ordinary track is a very poor explanation.
#
# ## Where it fails
#
# A simulated line comes with its truth, so we can mark our own work.

# %%
truth = line.truth.query("type != 'vertical_curve'")
distance_m = abs(truth[["centre_m"]].to_numpy() - found.table["centre_m"].to_numpy())
truth = truth.assign(reported=(distance_m < 100).any(axis=1))
show(truth[["centre_m", "type", "shape", "length_m", "size_mm", "peak_mm", "reported"]].round(1))

# %% [markdown]
# Compare the size, how far the ground moved, with the peak, how much of that the record shows. The record
# keeps only a part, and of a long, gentle dip or step it keeps next to nothing. What leaves less than about
# 1.5 mm is usually lost in the ordinary roughness, whatever the method. (An S-wave, with one side up and one
# down, is reported as a step.) This is a screening aid: it tells you where to look first, and it is no safety
# assessment.
#
# ## Try it
#
# Step through the events, clearest first. The slider needs JupyterLab: choose Run > Run All Cells.

# %% tags=["nbval-ignore-output"]
found.explore()

# %% [markdown]
# ## A map of the book
#
# The book reproduces two papers, neither of which published code or data, and then goes further.
#
# - **Paper A**: Ma, Liu, Zhang and Wei, "Differential Deformation Identification of High-Speed Railway
#   Substructures Based on Dynamic Inspection of Longitudinal Level" (2023). A filter and a convolutional
#   network find deformations in an inspection train's level.
# - **Paper B**: "Differential Settlement of Track Foundations Identification Based on GRU Neural Network"
#   (2023). A recurrent network reads settlement from the acceleration of a metro car.
#
# The [bibliography](reference/bibliography.md) has both in full.
#
# | Part | Chapter | Question |
# | --- | --- | --- |
# | I. Paper A | [01](01_inspection.ipynb) | How does a moving train measure millimetres? |
# | | [02](02_filter.ipynb) | Which waves matter, and how do we keep only those? |
# | | [03](03_network.ipynb) | Can a network tell a deformation from rough track? |
# | | [04](04_matching.ipynb) | What has moved: a pier, a tunnel or an embankment? |
# | | [05](05_evolution.ipynb) | How does a deformation change over the years? |
# | II. Paper B | [06](06_train_on_track.ipynb) | What does a train do as it crosses a dip? |
# | | [07](07_sensitivity.ipynb) | Which of its responses feels the dip best? |
# | | [08](08_gru.ipynb) | Can a network read the dip from the ride? |
# | | [09](09_speeds_and_half_waves.ipynb) | At any speed, and from half a dip? |
# | | [10](10_field.ipynb) | What does a 50 m field test prove? |
# | | [11](11_hyperparameters.ipynb) | How much do the network's settings matter? |
# | III. Beyond | [12](12_whole_line.ipynb) | How many wasted walks does a whole line cost? |
# | | [13](13_align_and_evolve.ipynb) | Which sites are getting worse? |
# | | [14](14_any_ride.ipynb) | How deep is the settlement on any ride, and how sure are we? |
# | | [15](15_calibration.ipynb) | Can a service train stand in for an inspection train? |
# | | [16](16_your_own_data.ipynb) | How do I run this on last week's inspection? |
# | | [17](17_scorecard.ipynb) | What reproduced, and what did not? |
# | | [18](18_any_track.ipynb) | Can a network read track that it has never seen? |
#
# Each chapter runs alone. **With a deadline**, go straight to chapter 16. **As a student**, read in order:
# you need Python with NumPy and a first course in signals, and the [glossary](reference/glossary.md) has the
# railway terms. **As a lecturer**, see the [two labs](reference/labs.md).
#
# Every chapter starts with a cell of parameters. Change them and run it again: the book's figures and
# weights are not touched. Answers to the exercises stay shut until you click them. A cell that only
# imports, or keeps the book's accounts, is folded away; it still runs.
#
# ## Exercises
#
# **1.** Engineers rank by evidence or by size. Do the two give the same first three sites here? Why need they
# not?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Size is how far the ground moved. Evidence is the wave that this makes, measured against what ordinary track does at
# the same place and wavelength. Ordinary track has more long waves than short ones, and some stretches are
# rougher than others. So a short wave on smooth track is better evidence than a long one of the same height
# on rough track. The two rankings agree when the largest events stand far apart in size, and part when they
# do not.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    by_score = found.table.nlargest(3, "score")["centre_m"].round().tolist()
    by_size = found.table.assign(size=found.table["size_mm"].abs()).nlargest(3, "size")
    by_size = by_size["centre_m"].round().tolist()
    print(f"By score: {by_score}\nBy size:  {by_size}")
    print("On this line they are the same." if by_score == by_size else "On this line they differ.")

# %% [markdown]
# **2.** Run `identify` without the ledger. What happens to the number of events, and to their types?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# A vertical curve leaves the same kind of wave as a deformation, and only the table of slopes says where the
# curves are. Without it, each curve that shows is reported too. No event can be given a type, since any of
# them might be a curve.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    print("With the ledger:", found.table["type"].value_counts().to_dict())
    print("Without it:", tb.identify(level).table["type"].value_counts().to_dict())

# %% [markdown]
# **3.** Write a function `marks(found, truth)` that gives two numbers: the share of the true deformations
# that have a report within 100 m, and the number of reports that have no deformation within 100 m.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Make the table of distances between every true centre and every reported one: subtracting a row from a
# column does that in NumPy. A deformation is found if any distance in its row is small. A report is false if
# no distance in its column is. You need both numbers, because a method that reports everywhere finds
# everything, and one that reports nowhere is never wrong. [Chapter 12](12_whole_line.ipynb) is built on this
# pair.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():

    def marks(found: tb.Deformations, truth: pd.DataFrame) -> tuple[float, int]:
        near = abs(truth[["centre_m"]].to_numpy() - found.table["centre_m"].to_numpy()) < 100
        return near.any(axis=1).mean(), (~near.any(axis=0)).sum()

    share, false = marks(found, truth)
    print(f"Found {share:.0%}. False reports: {false}.")
