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
# # Report on repeated inspections
#
# Which deformations are getting worse, from dated inspection runs or rides over one track. This is a
# screening aid and no safety assessment.

# %% [markdown] tags=["not-in-report"]
# Set the parameters and run all cells, or make a page to forward with
# `trackbed report runs FOLDER --structures FILE --gradients FILE --limit-mm 6 --out DIR`.

# %% tags=["parameters"]
runs_folder = None  # files named like run_2024-03-15.csv; None runs the simulated sample
pattern = "*"  # picks among the folder's files
record = None  # "level" or "ride", if the files should not decide
structures_file = None
gradients_file = None
level_reading = {}  # arguments of read_level, such as {"level": 6}
ride_reading = {}  # arguments of read_ride, such as {"acceleration": 3}
ledger_reading = {}  # arguments of read_ledger
limit_mm = None  # your own limit on the low-passed amplitude
min_score = None  # lower misses less; higher makes fewer false alarms
waveband_m = None  # the longest wave in the records, if their spectra should not decide
causal = None  # "up", "down" or "no": the way that a one-pass filter ran, if the curves should not decide
max_shift_m = 500.0  # how far an odometer may be out
pictures = 200  # the most sites to draw
out = None  # a folder for the tables

# %%
from pathlib import Path

import matplotlib.pyplot as plt

import trackbed as tb
from trackbed.io.runs_folder import dated_files
from trackbed.notebooks.page import SAMPLES, Page

page = Page()
if runs_folder is None:
    page.say("These data are simulated: no folder was given.")
    runs_folder = SAMPLES / "runs"
    structures_file = structures_file or SAMPLES / "structures.csv"
    gradients_file = gradients_file or SAMPLES / "gradients.csv"
ledger = None
if structures_file or gradients_file:
    ledger = tb.read_ledger(structures_file, gradients_file, **ledger_reading)
ledger_files = [structures_file, gradients_file]
runs = tb.read_runs(runs_folder, pattern, ledger_files, record=record, **level_reading | ride_reading)

# %%
result = tb.evolve(
    runs,
    ledger,
    limit_mm=limit_mm,
    min_score=min_score,
    waveband_m=waveband_m,
    causal=causal,
    max_shift_m=max_shift_m,
)
page.say(
    *result.summary(),
    *([] if limit_mm is None else [f"Your limit on the low-passed wave is {limit_mm:g} mm."]),
)
_ = result.plot()
if not result.route.empty:
    result.plot_route()
    if len(result.table):
        page.texts["sites.geojson"] = result.geojson()

# %% [markdown]
# ## The sites, worst first
#
# Sites over your limit come first, then growing sites, then the others by size. The *change* is how far the
# ground has moved since the first run or the last repair, negative if it sank. Nine times in ten, it lies between
# *lower* and *upper*. The *amplitude* is the latest peak of the low-passed level, or the largest at a seasonal
# site. At a site that is *seen in* the change alone, it starts from 0. The *rate* is the amplitude's; at a site that
# is *speeding up*, it is that of the latest runs. The limit is reached between the *earliest* and *latest* dates.
# A repair lies between the runs *repaired after* and *repaired on*.

# %%
shown = ["site", "centre_m", "type", "shape", "trend", "speeding_up", "seen_in"]
shown += ["change_mm", "change_lower_mm", "change_upper_mm", "amplitude_mm", "rate_mm_per_year"]
shown += [] if limit_mm is None else ["over_limit", "limit_earliest_on", "limit_latest_on"]
shown += ["repaired_after", "repaired_on", "name"]
page.table(result.table, "sites", shown, "No site was found in the stretches that could be judged.")
page.table(result.history, "history", [], "")

# %% [markdown]
# ## What could not be judged
#
# These stretches lie at a gap or an end in too many runs to show a trend, which does not mean that they are
# sound. A site above is *undetermined* if its runs are too few, too close together or too scattered.

# %%
page.table(result.unjudged, "unjudged")

# %% [markdown]
# ## What was read
#
# Each run was moved on to the earliest run's chainage by the *shift* below, and its short waves then agreed
# with that run's by the *correlation*. The *gain* is how strongly it shows 100 m waves, against the earliest
# run. A gain other than 1 is another instrument, and has been corrected. The *roughness* is that of the ordinary
# track, against the earliest run.

# %%
page.table(result.runs, "runs")
for run in runs.values():
    page.read(run)
page.read(ledger)
inputs = [*ledger_files, *dated_files(runs_folder, pattern, ledger_files)]
if unread := {file.name for file in Path(runs_folder).iterdir()} - {
    Path(file).name for file in inputs if file
}:
    page.say(f"Also in the folder, and not read: {', '.join(sorted(unread))}.")

# %% [markdown]
# ## Each site

# %%
for site in page.each_site(result.table, pictures):
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4))
    result.plot_waveforms(site["site"], left)
    result.plot_history(site["site"], right)

# %% [markdown]
# ## Limits of the method
#
# - **Amplitude is not depth.** An inspection channel shows only a part of a long dip, so the ground moves
#   faster than the rate given here.
# - **A forecast is a straight line** through the runs since the last repair. Ground can speed up or come to rest.
# - **A repair is inferred** from a sudden fall in amplitude. Check it against the maintenance records.
# - **A season shows only if the runs sample it.** Runs made every June cannot see frost heave.
# - **The type is a place, not a cause.** Without slopes, a stable site may be a designed vertical curve.
# - **The method was developed on simulated lines.** No site that it reports has been confirmed in the field,
#   and it has no limit values of its own.

# %%
page.save(out, inputs)
