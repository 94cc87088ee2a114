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
# # Report on repeated runs

# %% [markdown] tags=["not-in-report"]
# Where the ground is moving, from dated inspection runs or rides over one track. Set the parameters and run all
# cells, or make a page to forward with
# `trackbed report runs FOLDER --structures FILE --gradients FILE --limit-mm 6 --out DIR`.

# %% tags=["parameters"]
runs_folder = None  # levels or rides, named like run_2024-03-15.csv; None runs the simulated sample
pattern = "*"  # picks among the folder's files
record = None  # "level" or "ride", if the files should not decide
structures_file = None
gradients_file = None
level_reading = {}  # arguments of read_level, such as {"level": 6}
ride_reading = {}  # arguments of read_ride, such as {"acceleration": 3}
ledger_reading = {}  # arguments of read_ledger
title = None  # such as the line and the track
limit_mm = None  # your own limit on the low-passed amplitude
min_score = None  # lower misses less; higher makes fewer false alarms
waveband_m = None  # the longest wave in the levels, if their spectra should not decide
causal = None  # "up", "down" or "no": the way that a one-pass filter ran, if the curves should not decide
max_shift_m = 500.0  # how far an odometer may be out
pictures = 200  # the most sites to draw
out = None  # a folder for the tables

# %%
from pathlib import Path

import pandas as pd
from IPython.display import display

import trackbed as tb
from trackbed.io.runs_folder import dated_files
from trackbed.notebooks.page import SAMPLES, Page
from trackbed.plots.style import close_ups, png
from trackbed.records import chainage

page = Page(limit_mm, pictures)
page.show("heading", title, simulated=runs_folder is None)
if runs_folder is None:
    runs_folder = SAMPLES / "runs"
    structures_file = structures_file or SAMPLES / "structures.csv"
    gradients_file = gradients_file or SAMPLES / "gradients.csv"
ledger = None
if structures_file or gradients_file:
    ledger = tb.read_ledger(structures_file, gradients_file, **ledger_reading)
ledger_files, reading = [structures_file, gradients_file], level_reading | ride_reading
runs = tb.read_runs(runs_folder, pattern, ledger_files, record=record, **reading)
settings = {"limit_mm": limit_mm, "min_score": min_score, "waveband_m": waveband_m, "causal": causal}
settings["max_shift_m"] = max_shift_m
result = tb.evolve(runs, ledger, **settings)

# %%
table = result.table
has_moved = (table["change_lower_mm"] > 0) | (table["change_upper_mm"] < 0)
# By chance, the interval leaves out zero at one still site in ten. Enough runs to call it stable overrule that.
moving = table["trend"].isin(["growing", "seasonal"]) | (has_moved & (table["trend"] == "undetermined"))
# A designed curve never moves, and only the slopes tell it from an old dip in a level.
are_levels = isinstance(next(iter(runs.values())), tb.Level)
table = table.assign(
    may_be_curve=are_levels & (table["type"] == "unknown") & ~moving & table["repaired_on"].isna()
)
first = table.loc[moving | (table["over_limit"] & ~table["may_be_curve"]), "site"].tolist()
over = table.loc[table["over_limit"], "site"].tolist()


def trend(site: tuple) -> str:
    """The verdict, with its rate or its swing."""
    if site.trend == "growing":
        rate = f"{abs(site.rate_mm_per_year):.2f} ± {site.rate_error_mm_per_year:.2f} mm a year"
        return f"growing {rate}{', and speeding up' if site.speeding_up else ''}"
    if site.trend == "seasonal":
        return f"seasonal, swinging {site.swing_mm:.1f} mm"
    return "stable" if site.trend == "stable" else "trend undetermined"


def due(site: tuple) -> str:
    """When the limit was passed, or will be reached."""
    earliest, likely, latest = site.limit_earliest_on, site.reaches_limit_on, site.limit_latest_on
    if site.over_limit:
        return f"limit passed by {likely:%Y-%m-%d}"
    if pd.isna(earliest):
        return ""
    if pd.isna(latest):
        return f"limit not due before {earliest:%b %Y}"
    return f"limit due {likely:%b %Y} ({earliest:%b %Y} to {latest:%b %Y})"


def describe(site: tuple) -> dict[str, str]:
    """A site's row on the page."""
    notes = []
    if pd.notna(site.repaired_on):
        notes.append(f"repaired between {site.repaired_after:%Y-%m-%d} and {site.repaired_on:%Y-%m-%d}")
    if site.seen_in == "the change":
        notes.append("seen only as change")
    if site.may_be_curve:
        notes.append("may be a designed curve")
    return {
        "Place": chainage(site.centre_m),
        "Shape": site.shape,
        "Moved": page.words.moved(site.change_mm, site.change_lower_mm, site.change_upper_mm),
        "Trend": trend(site),
        "Amplitude": f"{site.amplitude_mm:+z.1f} mm",
        "Limit": due(site),
        "Lies on": page.words.lies_on(site),
        "Coordinates": page.words.coordinates(site),
        "Notes": "; ".join(notes),
    }


sites = [describe(site) for site in table.itertuples()]
brief = ["Shape", "Moved", "Amplitude", "Trend", "Limit", "Lies on", "Coordinates"]

# %%
page.show(
    "lead",
    sites,
    first=first,
    columns=brief,
    if_none="No place is seen to be moving in the stretches that could be judged.",
    over=over,
    limit_mm=limit_mm,
    limited="amplitude",
    unjudged=result.unjudged,
    no_slopes=(table["over_limit"] & table["may_be_curve"]).any(),
)
page.say(result.summary()[0])
caption = "Each run is a row, and a stripe that darkens downwards is a site that grows. Grey was not judged. "
caption += "A ride, or a run that lacks the long waves, is drawn as its change since the first. "
if not are_levels:
    caption += "Beside a stop, one ride can be far out. "
caption += "Each site carries its rank; where sites crowd, only the first do."
page.show("figure", png(result.plot), caption)
if not result.route.empty:
    page.show(
        "figure", png(result.plot_route), "The route in plan, north up and to scale, with the sites by rank."
    )

# %% [markdown]
# ## The sites
#
# Any that are over your limit come first, then the growing ones, and then the others by size. A place links to its
# pictures.
#
# - **Moved** is how far the ground went from the first run, or the last repair, to the latest. Nine times in ten, the
#   truth is within the brackets.
# - **Amplitude** is the latest peak of the level once its short waves are taken out, negative downwards, or the
#   largest peak at a seasonal site. It is less than the depth. Your limit applies to this. At a site that is *seen
#   only as change*, no single run shows it, and it counts from 0 at the first run. For rides, and for runs
#   that lack the long waves, it is what a 1.5-120 m channel would show.
# - **Trend** is that of the amplitude since the last repair, with one standard error. At a site that is *speeding
#   up*, it is that of the latest runs. It is *undetermined* if the runs are too few, too close together or too
#   scattered.
# - **Limit** is the first run that was over your limit; or when a growing site is due to reach it, with the earliest
#   and latest likely dates.
# - **Lies on**: a *transition* is within 100 m of the end of a bridge or tunnel. *Subgrade* is earthwork.
# - **Coordinates** are latitude and longitude, for rides with satellite fixes.

# %%
page.show("table", sites, drawn=pictures, over=over)

# %% [markdown]
# ## What could not be judged
#
# These stretches lie at a gap, a stop or an end in too many runs to show a trend, which does not mean that they are
# sound.

# %%
page.show("unjudged", result.unjudged)

# %% [markdown]
# ## Each site
#
# The first picture has a line for each run, blue after a repair, with the site shaded. For rides, and where
# its title says *as change*, a line is the change since the first run, so a dip that stands still does not show.
# The second picture has the site's amplitude on each date.

# %%
plots = result.plot_waveforms, result.plot_history
drawn = [close_ups(plot, table["site"][:pictures], height_in=2.8) for plot in plots]
page.show("cards", sites, drawn, [*brief, "Notes"], over)

# %% [markdown]
# ## Limits of the method
#
# - **A movement is fitted, and not levelled.** It assumes a smooth shape. Ground that sinks evenly over hundreds of
#   metres does not show.
# - **Amplitude is not depth**, so the ground moves faster than the rate of the trend.
# - **A forecast carries on what the runs show.** Ground can speed up or come to rest.
# - **A repair is inferred** from a sudden fall in amplitude. Check it against the maintenance records.
# - **A season shows only if the runs sample it.** Runs made every June cannot see frost heave.
# - **What a site lies on is no cause.** It is only as right as the ledger and the earliest run's chainage.
# - **The method was developed on simulated lines.** No site that it reports has been confirmed in the field,
#   and it has no limit values of its own.
#
# ## How this report was made

# %%
more = {"pattern": pattern, "record": record, "pictures": pictures}
page.show("settings", settings | more | {"reading": reading, "ledger_reading": ledger_reading})
page.say(*result.summary()[1:])

# %% [markdown]
# Each run was moved on to the earliest run's chainage by the *shift*, from its start to its end. Its short waves then
# agreed with that run's by the *correlation*, which is 1 at best. Against the earliest run, the *roughness* is that
# of its ordinary track, and the *gain* is how strongly it shows 100 m waves. A gain far from 1 is another instrument,
# and has been corrected.


# %%
def describe_run(run: tuple) -> dict[str, str]:
    """A run's row on the page."""
    numbers = {"Correlation": run.correlation, "Roughness": run.roughness, "Gain": run.gain}
    return {
        "Run": f"{run.date:%Y-%m-%d}",
        "Shift": ""
        if pd.isna(run.shift_start_m)
        else f"{run.shift_start_m:+z.1f} to {run.shift_end_m:+z.1f} m",
        **{name: "" if pd.isna(value) else f"{value:.2f}" for name, value in numbers.items()},
        "Left out": run.left_out,
    }


page.show("table", [describe_run(run) for run in result.runs.itertuples()])
display(*filter(None, [*runs.values(), ledger]))
page.show("set_aside", ledger)
inputs = [Path(file) for file in (*ledger_files, *dated_files(runs_folder, pattern, ledger_files)) if file]
if unread := {file.name for file in Path(runs_folder).glob("[!.]*")} - {file.name for file in inputs}:
    page.say(f"Also in the folder, and not read: {', '.join(sorted(unread))}.")

# %%
files = {"sites.csv": result.table, "history.csv": result.history, "runs.csv": result.runs}
files["unjudged.csv"] = result.unjudged
if ledger is not None:
    files["set_aside.csv"] = ledger.set_aside
if not result.route.empty:
    files["sites.geojson"] = result.geojson().encode()
page.save(out, "runs", files, inputs)
