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
# # 16. Your own data
#
# **Last week's inspection is on my desk, in whatever form the train wrote it. How do I get a report?**
#
# This chapter reproduces nothing from the papers: it takes their methods to your files. With a file in hand,
# choose Run > Run All Cells in JupyterLab, and fill in the form under the first
# result. That result is from the sample files in `data/samples`, which are simulated, and written in the
# layouts that real exports have.

# %% tags=["parameters"]
level_file = None  # name one of these three; with no file at all, the sample is read
runs_folder = None  # levels or rides, named like run_2024-03-15.csv
ride_file = None  # a table, or a phone's zip or folder
structures_file = None  # the ledger is optional: bridges and tunnels
gradients_file = None  # and slopes
arguments = ""  # any that a message asks for, such as "level=3, positive=down"
level_limit_mm = None  # your own limit on a level
limit_mm = None  # and on the low-passed amplitude, for runs
out = None  # a new folder for the tables

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import file_browser, own_view
from support.chapter import Chapter
from support.exercises import solution
from support.own_files import Request, examine
from support.own_form import Form
from support.widgets import explore, slider
from trackbed import filters
from trackbed.plots import style
from trackbed.plots.levels import draw_level
from trackbed.records import chainage

chapter = Chapter()
samples = chapter.data / "samples"
file_browser.work_at_the_top()

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# The result for the files in the parameters
request = Request(
    level_file, runs_folder, ride_file, structures_file, gradients_file, arguments, limit_mm, level_limit_mm
)
with own_view.plain_errors():
    findings = examine(request.or_sample())
    if out:
        own_view.save(findings, Path(str(out)).expanduser())
chapter.figure(findings.result.plot().figure, "own_file", "Files in, and the line's deformations out")
own_view.show(findings)

# %% [markdown]
# Read the list of what was assumed every time: it is how you catch a wrong column or unit.
# [Chapter 12](12_whole_line.ipynb) explains the scores and the sizes.
#
# ## Your file, with no code
#
# The form gives the same picture, table and downloads for your own record.
#
# 1. Choose one level, dated runs (levels or rides), or one ride.
# 2. Upload the file, or paste its path: right-click it in the file browser, and choose Copy Path. An upload
#    carries 10 MB, or 250 MB under `make lab`. **Drag a larger file into the file browser, and give its path.**
# 3. Add your line's structures and slopes if you have them, and press Run.
#
# If a message asks for an argument, such as `level=3`, type it into Arguments. Your files are never changed,
# and go no further than the computer that runs JupyterLab. Uploads are kept in `runs/uploads`.

# %%
Form(request).show()

# %% [markdown]
# To repeat a run, set the parameters at the top, by hand or with papermill:
#
# ```
# papermill --cwd book book/16_your_own_data.ipynb mine.ipynb -p level_file run.csv -p out results
# ```
#
# For a page that you can forward, with a picture of each site, give one command: after `!` in a cell of this
# chapter, or under File > New > Terminal. Both take a path as Copy Path gives it. (The Launcher's terminal
# starts in the folder that the file browser has open.)
#
# ```
# trackbed report inspection LEVEL --structures FILE --gradients FILE --out DIR
# trackbed report runs FOLDER --structures FILE --gradients FILE --limit-mm 7 --out DIR
# trackbed report ride RIDE --out DIR
# ```
#
# Each report is a notebook in `book/templates`, which you can copy and change. The rest of this chapter
# follows what they and the form do, always on the samples.
#
# ## One inspection run
#
# Here is the top of the sample level.

# %%
print(*(samples / "inspection.csv").read_text("utf-8").splitlines()[:6], sep="\n")

# %% [markdown]
# It has a title, semicolons and decimal commas. It holds two rails, and runs against the chainage. *Chainage*
# is distance along the line, and engineers write it as kilometres plus metres:
#
# $$\mathrm{K}412{+}900 = 412 \times 1000\ \mathrm{m} + 900\ \mathrm{m}$$
#
# Further down, the sensor failed and the logger wrote -9999. None of this needed an argument. A record
# remembers what was done to it, in its `history`.

# %%
level = tb.read_level(samples / "inspection.csv")
level

# %% [markdown]
# ## The ledger
#
# The *ledger* is the list of bridges and tunnels, with the table of slopes. Without slopes the program cannot
# tell a dip from a designed vertical curve, so it calls every type `unknown`. It does the same outside the
# stretch that the ledger covers. Culverts, stations and the like are set aside and listed.

# %%
ledger = tb.read_ledger(samples / "structures.csv", samples / "gradients.csv")
ledger

# %% [markdown]
# One more line finds the deformations. A ledger belongs to one line, so with a level of your own give your
# own ledger, or none.

# %%
found = tb.identify(level, ledger)
ranked = found.table.sort_values("score", ascending=False)
ranked = ranked.round({"centre_m": 0, "score": 0, "size_mm": 0, "size_lower_mm": 0, "size_upper_mm": 0})
ranked[["centre_m", "type", "shape", "score", "size_mm", "size_lower_mm", "size_upper_mm", "name"]]

# %% [markdown]
# ## The figures that your standard asks for
#
# A `Level` is two plain arrays, so the usual measures of track quality take a line each. Here are the standard
# deviation of D1 (3-25 m) in each 200 m, and every stretch of 2 m or more in which the level passes a limit that
# you type. The form gives both as downloads.

# %%
d1 = filters.waveband(level, longest_m=25, shortest_m=3)
deviation_mm = pd.Series(d1.level_mm).groupby(d1.position_m // 200 * 200).std()
deviation_mm.rename_axis("start_m").nlargest(3).round(2)

# %%
over = abs(level.level_mm) > (level_limit_mm or 4.0)  # 4 mm is only an example
for part in filters.stretches_of(over):
    position_m, peak_mm = level.position_m[part], max(level.level_mm[part], key=abs)
    if np.ptp(position_m) >= 2:  # a shorter one is as a rule the sensor's
        print(f"{chainage(position_m[0])} to {chainage(position_m[-1])}: {peak_mm:+.1f} mm")

# %% [markdown]
# ## Other channels
#
# | You have | Do this |
# | --- | --- |
# | Columns for D1, D2 and D3 | Nothing: they are summed |
# | A mid-chord record of 9-65 m | Give `chord_m`, unless the header does. The long waves are restored |
# | A level that is positive down | Give `positive="down"`, unless the header says so |
# | A filter that ran one way | The ledger's curves show it. With no ledger, give `causal` to `identify` |
#
# A *mid-chord* record is the rail's offset from the middle of a straight line between two points on it. A
# chord of length $c$ shows each wave times $1 - \cos(\pi f c)$, where $f$ is one over its wavelength. That is
# small for a long wave, but known, so it can be divided out. Only waves of $c/2$, $c/4$ and so on vanish for good.
# Here is a 20 mm dip through a 20 m chord.

# %%
line = tb.simulate_line(
    4, deformations=[tb.Deformation(2000, 70, 20)], instrument=tb.Instrument(None, chord_m=20)
)
offsets = pd.DataFrame({"Distance (m)": line.level.position_m, "Top, 20 m chord (mm)": line.level.level_mm})
restored = tb.read_level(offsets)
print(restored.history[-1])
tb.identify(restored, line.ledger).table[["centre_m", "shape", "size_mm"]].round()

# %% [markdown]
# ## A folder of runs
#
# Put each run's date in its name, year first, as in `run_2024-03-15.csv`. The runs need not agree on the
# chainage or come from one train: [chapter 13](13_align_and_evolve.ipynb) explains why. Given a limit,
# `evolve` says when each growing site will reach it. The limit is on the low-passed amplitude, which is usually
# about a third of the depth. It is not your standard's limit on the level: take it from sites on your own
# line that have needed work.

# %%
result = tb.evolve(tb.read_runs(samples / "runs"), ledger, limit_mm=limit_mm or 7.0)  # an example too
print(*result.summary()[1:], sep="\n")
chapter.figure(result.plot_history(1).figure, "own_runs", "The worst site in the sample runs")

# %% [markdown]
# ## A ride
#
# A ride needs the vertical acceleration of the car body, and any two of time, position and speed. This one
# has clock times, km/h and g, with gravity left in. `tb.estimate_settlement(ride)` takes it from here, as in
# [chapter 14](14_any_ride.ipynb). A phone will do: lay it on the floor, record the accelerometer and the
# location with phyphox or Sensor Logger, and give `read_ride` the exported folder or zip. Each dip then has a
# latitude and a longitude.

# %%
ride = tb.read_ride(samples / "ride.csv")
ride

# %% [markdown]
# ## When the file is ambiguous
#
# A reader that guesses wrongly gives you a confident report about nothing. Ours works a thing out only where
# one answer fits: no inspection train samples every 0.00025 m, so such steps must be kilometres. Otherwise it
# stops, and names the argument that settles the matter. Here, two channels could both be the level.

# %%
x = level.position_m
export = pd.DataFrame(
    {"Distance (m)": x, "Top 35 m (mm)": level.level_mm / 2, "Top 120 m (mm)": level.level_mm}
)
try:
    tb.read_level(export)
except tb.InputError as error:
    print(error)
tb.read_level(export, level="Top 120 m (mm)")

# %% [markdown]
# Every such argument can be typed into the form, and is also an option of the commands: `level=3` is
# `--level 3`. The [files page](reference/files.md) lists them all, with every layout that is read.
#
# ## The paper beside ours
#
# Both papers start from clean arrays. These are the steps that stand between a real export and theirs.
#
# | | The papers | Here |
# | --- | --- | --- |
# | Level | one channel of 1.5-120 m, every 0.25 m | any spacing up to 10 m; a survey, European wavebands or a chord |
# | Gaps | not discussed | listed as not judged, with a margin on each side |
# | Chainage | taken as right | put in order; runs are aligned; a restart is an error |
# | Ride | one constant speed | any speed, with stops |
#
# ## Where it fails
#
# The reader can check that a file is plausible, but not that it is true.
#
# - **A wrong label passes.** If the column called "Top" holds the gauge, it is read as the level.
# - **Only vertical curves can check the sign and the ledger.** With no slopes, or in a survey that shows no
#   curves, a level that is positive down gives a report full of heaves, and a ledger 200 m out gives wrong
#   types.
# - **Your channel may be the wrong one.** Many exports hold only waves up to 42 m or 70 m. That is an error and
#   not an empty report; ask for the long-wave channel, D3 or a chord. With two runs or more, `evolve` works in
#   any waveband.
#
# ## Try it
#
# When a sensor drops out, many loggers write zeros, which look like perfect track. The reader takes a run of
# one value as a gap, if rounding cannot explain it. Shorten the dropout, or round the level more coarsely,
# until the two can no longer be told apart.

# %%
start_m = level.position_m[0]
part = level.between(start_m, start_m + 800)


def drop_out(dropout_m: float = 40, rounding_mm: float = 0.1) -> Figure:
    written_mm = rounding_mm * np.round(part.level_mm / rounding_mm)
    written_mm[abs(part.position_m - start_m - 400) < dropout_m / 2] = 0
    read = tb.read_level(pd.DataFrame({"position_m": part.position_m, "level_mm": written_mm}))
    ax = draw_level(tb.Level(part.position_m, written_mm), color=style.PAPER, lw=1, label="taken as a gap")
    draw_level(read, ax, color=style.INK, lw=1.5, label="taken as track")
    ax.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return ax.figure


chapter.figure(drop_out(), "dropout", "Zeros from a failed sensor are a gap, and not smooth track")

# %%
explore(drop_out, dropout_m=slider(40, 0, 200, 2), rounding_mm=slider(0.1, 0.1, 2, 0.1))

# %% [markdown]
# ## Exercises
#
# **1.** Run `identify` on the sample with the structures but no slopes. What changes, and why are there more
# sites?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    blind = tb.identify(level, tb.read_ledger(samples / "structures.csv"))
    print(blind.table[["centre_m", "type", "structure"]].round())
    print("The designed curve at km 414.4 can no longer be taken away, and no type can be given.")

# %% [markdown]
# **2.** Someone adds a footbridge over the line, and a second tunnel that overlaps the first. Which of them
# does the reader refuse?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    rows = [
        ("Tunnel", "K415+300", "K415+900"),
        ("Footbridge", "K415+100", ""),
        ("Tunnel", "K415+800", "K416+000"),
    ]
    for count in (2, 3):
        try:
            print(tb.read_ledger(pd.DataFrame(rows[:count], columns=["Type", "From", "To"])).history[-1])
        except tb.InputError as error:
            print(error)
