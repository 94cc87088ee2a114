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

# %%
from trackbed.notebooks.chapter import Chapter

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
# In the table, `amplitude_mm` is the height of the filtered wave and `score` is the strength of the
# evidence. Above about 5, ordinary track is a very poor explanation.
#
# ## Where it fails
#
# A simulated line comes with its truth, so we can mark our own work.

# %%
truth = line.truth.query("type != 'vertical_curve'")
distance_m = abs(truth[["centre_m"]].to_numpy() - found.table["centre_m"].to_numpy())
truth = truth.assign(reported=(distance_m < 100).any(axis=1))
truth[["centre_m", "type", "shape", "length_m", "size_mm", "peak_mm", "reported"]].round(1)

# %% [markdown]
# Compare `size_mm`, how far the ground moved, with `peak_mm`, how much of that the record shows. The record
# keeps only a part, and of a long, gentle dip or step it keeps next to nothing. What leaves less than about
# 1.5 mm is usually lost in the ordinary roughness, whatever the method. (An S-wave, with one side up and one
# down, is reported as a step.) This is a screening aid: it tells you where to look first, and it is no safety
# assessment.
#
# ## Try it
#
# Step through the events, clearest first.

# %%
found.explore()

# %% [markdown]
# ## A map of the book
#
# The book reproduces two papers, neither of which published code or data, and then goes further.
#
# - **Paper A**: Ma, Liu, Zhang and Wei, *Sensors* 2023, 23(1), 219,
#   [doi:10.3390/s23010219](https://doi.org/10.3390/s23010219). A filter and a convolutional network find
#   deformations in an inspection train's level.
# - **Paper B**: *Remote Sensing* 2023, 15(9), 2378, [doi:10.3390/rs15092378](https://doi.org/10.3390/rs15092378).
#   A recurrent network reads settlement from the acceleration of a metro car.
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
#
# Each chapter runs alone. **With a deadline**, go straight to chapter 16. **As a student**, read in order:
# you need Python with NumPy and a first course in signals, and the [glossary](reference/glossary.md) has the
# railway terms. **As a lecturer**, see the [two labs](reference/labs.md).
#
# Every chapter starts with a cell of parameters. Change them and run it again: the book's figures and
# weights are not touched. Solutions to the exercises are folded; click one to open it.
#
# ## Exercises
#
# **1.** Engineers rank by evidence or by size. Do the two give the same first three sites here?

# %% jupyter={"source_hidden": true, "outputs_hidden": true} tags=["hide-cell"]
for name, key in (("score", found.table["score"]), ("size", found.table["amplitude_mm"].abs())):
    print(f"By {name}:", list(found.table.loc[key.nlargest(3).index, "centre_m"].round(-1)))
print("Not quite. A short wave, or one on smooth track, is better evidence than another of its height.")

# %% [markdown]
# **2.** Run `identify` without the ledger. What happens to the number of events, and to their types?

# %% jupyter={"source_hidden": true, "outputs_hidden": true} tags=["hide-cell"]
print(tb.identify(level).table["type"].value_counts().to_dict())
print("Without slopes the vertical curves are reported too, and no event can be given a type.")
