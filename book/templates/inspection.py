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
# # Inspection report

# %% [markdown] tags=["not-in-report"]
# Where the ground under the track may have moved, from the longitudinal level of one run. Set the parameters and
# run all cells, or make a page to forward with
# `trackbed report inspection LEVEL --structures FILE --gradients FILE --out DIR`.

# %% tags=["parameters"]
level_file = None  # None runs the simulated sample, with its own ledger
structures_file = None
gradients_file = None
level_reading = {}  # arguments of read_level, such as {"level": 6}
ledger_reading = {}  # arguments of read_ledger
title = None  # such as the line and the track
limit_mm = None  # your own limit on the low-passed amplitude
method = "matched"  # or "paper", or "threshold"
min_score = None  # lower misses less; higher makes fewer false alarms
waveband_m = None  # the longest wave in the record, if its spectrum should not decide
causal = None  # "up", "down" or "no": the way that a one-pass filter ran, if the curves should not decide
pictures = 200  # the most sites to draw
out = None  # a folder for the tables

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes

import trackbed as tb
from trackbed.notebooks.page import SAMPLES, Page
from trackbed.plots.levels import draw_event
from trackbed.plots.style import close_ups, label_ranks, png
from trackbed.records import chainage

page = Page(limit_mm, pictures)
page.show("heading", title, simulated=level_file is None)
if level_file is None:
    level_file = SAMPLES / "inspection.csv"
    structures_file = structures_file or SAMPLES / "structures.csv"
    gradients_file = gradients_file or SAMPLES / "gradients.csv"
ledger = None
if structures_file or gradients_file:
    ledger = tb.read_ledger(structures_file, gradients_file, **ledger_reading)
level = tb.read_level(level_file, **level_reading)
settings = {"method": method, "min_score": min_score, "waveband_m": waveband_m, "causal": causal}
found = tb.identify(level, ledger, **settings)

# %%
CLEAR_SCORE = 3  # odds of 20 to 1

# A designed curve is no place to visit, so it has no rank and no limit.
is_curve = found.table["type"] == "vertical_curve"
curves, ranked = found.table[is_curve], found.table[~is_curve]
ranked = ranked.assign(over_limit=ranked["amplitude_mm"].abs() >= (limit_mm or float("inf")))
ranked = ranked.sort_values(["over_limit", "score"], ascending=False, kind="stable")
ranked.insert(0, "rank", pd.array(range(1, len(ranked) + 1), "Int64"))
listed = pd.concat([ranked, curves.assign(over_limit=False)])
over = ranked.loc[ranked["over_limit"], "rank"].tolist()


def describe(site: tuple) -> dict[str, str]:
    """A site's row on the page."""
    moved = page.words.moved(site.size_mm, site.size_lower_mm, site.size_upper_mm)
    cautions = ["may be a designed curve"] if site.type == "unknown" else []
    if method == "matched" and site.score < CLEAR_SCORE:
        cautions.append("may be ordinary track")
    return {
        "Place": chainage(site.centre_m),
        "Shape": f"{site.shape}, {site.length_m:.0f} m long" if method == "matched" else site.shape,
        "Moved": moved if method == "matched" else "",
        "Amplitude": f"{site.amplitude_mm:+z.1f} mm",
        "Score": f"{site.score:.2f}" if method == "paper" else f"{site.score:.1f}",
        "Lies on": page.words.lies_on(site),
        "Caution": "; ".join(cautions),
    }


def draw_overview(ax: Axes) -> None:
    """The whole run, with each site's rank at its marker."""
    replace(found, table=ranked).plot(ax)
    trace = found.channel.recorded if found.channel.unfiltered else found.channel.low_passed
    centre_m = ranked["centre_m"].to_numpy(float)
    level_mm = np.interp(centre_m, trace.position_m, trace.level_mm)
    label_ranks(ax, np.c_[centre_m, level_mm], below=ranked["shape"] == "dip")


sites = [describe(site) for site in ranked.itertuples()]
brief = ["Shape", "Moved", "Amplitude", "Lies on", "Caution"]

# %%
page.show(
    "lead",
    sites,
    first=ranked["rank"].tolist(),
    columns=brief,
    if_none="No site was found in the stretches that could be judged.",
    over=over,
    limit_mm=limit_mm,
    limited="amplitude",
    unjudged=found.unjudged,
    no_slopes=(ranked["type"] == "unknown").any(),
)
caption = "The whole run. Each site carries its rank; where sites crowd, only the first do."
page.show("figure", png(draw_overview), caption)

# %% [markdown]
# ## The sites
#
# Any that are over your limit come first, and then the clearest. A place links to its picture.
#
# - **Shape**: a *dip* lies below the track on both sides, and a *heave* above it. At a *step*, the track goes up or
#   down as the chainage rises.
# - **Moved** is how far the ground lies from a smooth line. Nine times in ten, the truth is within the brackets.
# - **Amplitude** is the peak of the level once its short waves are taken out, negative downwards. It is less than the
#   movement, since an instrument shows only a part of a long wave. Your limit applies to this. A dip that is much
#   longer than 120 m has little amplitude however deep it is, so judge it by how far it has moved.
# - **Lies on**: a *transition* is within 100 m of the end of a bridge or tunnel. *Subgrade* is earthwork.

# %%
scores = {
    "matched": "The score says how clearly a site stands out from the track around it. At 0, ordinary track is as "
    "likely a cause as a deformation, and at 3 the odds of a deformation are 20 to 1.",
    "paper": "The score is the network's output, from about 0 to 1: how much the site looks like a deformation. This "
    "method does not measure how far the ground has moved.",
    "threshold": "The score is the height of the wave in millimetres. This method does not measure how far the "
    "ground has moved.",
}
page.show("paragraphs", [scores[method]])
page.show("table", sites, drawn=pictures, over=over)
if len(curves):
    page.show("paragraphs", ["These waves lie at designed vertical curves, and are no reason for a visit:"])
    page.show("stretches", curves[["start_m", "end_m"]])

# %% [markdown]
# ## What could not be judged
#
# A gap, a join or an end of the record bends the filtered level near it. Nothing is reported in these stretches,
# which does not mean that they are sound.

# %%
page.show("unjudged", found.unjudged)

# %% [markdown]
# ## Each site
#
# The site is shaded. Grey is the level, black its long waves or the surveyed profile, and dashed blue the trace of
# a designed curve. The strip at the foot has the colours of the first picture.


# %%
def draw_site(row: int, ax: Axes) -> None:
    """One site. Few ticks are quicker to draw, and easier to read on a phone."""
    draw_event(found, row, ax, bare=True).locator_params(nbins=4)


drawn = close_ups(draw_site, ranked.index[:pictures], height_in=2.4)
page.show("cards", sites, [drawn], brief, over)

# %% [markdown]
# ## Limits of the method
#
# - **A movement is fitted, and not levelled.** An inspection channel keeps waves up to about 120 m, and so shows only
#   a part of a long dip. The fit assumes a smooth shape. Settlement over more than 300 m shows only in a survey.
# - **Small deformations are missed**, and rough ordinary track is sometimes reported. A low score is a weak
#   reason for a visit.
# - **What a site lies on is no cause.** It is only as right as the ledger and the run's chainage.
# - **One run shows no trend.** A site may have stood still since the line was built.
# - **The method was developed on simulated lines.** No site that it reports has been confirmed in the field,
#   and it has no limit values of its own.
#
# ## How this report was made

# %%
reading = {"level_reading": level_reading, "ledger_reading": ledger_reading}
page.show("settings", settings | {"limit_mm": limit_mm, "pictures": pictures} | reading)
page.say(*(line for line in found.summary() if not line.startswith("The level")))
display(level)
if prepared := found.channel.level.history[len(level.history) :]:
    page.say(f"Before the scan: {'; '.join(prepared)}.")
if ledger is not None:
    display(ledger)
page.show("set_aside", ledger)
files = {"deformations.csv": listed, "unjudged.csv": found.unjudged}
if ledger is not None:
    files["set_aside.csv"] = ledger.set_aside
page.save(out, "inspection", files, [level_file, structures_file, gradients_file])
