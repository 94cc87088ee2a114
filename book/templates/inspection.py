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
#
# Where the ground under the track may have moved, from the longitudinal level of one run. This is a screening
# aid and no safety assessment.

# %% [markdown] tags=["not-in-report"]
# Set the parameters and run all cells, or make a page to forward with
# `trackbed report inspection LEVEL --structures FILE --gradients FILE --out DIR`.

# %% tags=["parameters"]
level_file = None  # None runs the simulated sample, with its own ledger
structures_file = None
gradients_file = None
level_reading = {}  # arguments of read_level, such as {"level": 6}
ledger_reading = {}  # arguments of read_ledger
method = "matched"  # or "paper", or "threshold"
min_score = None  # lower misses less; higher makes fewer false alarms
waveband_m = None  # the longest wave in the record, if its spectrum should not decide
causal = None  # "up", "down" or "no": the way that a one-pass filter ran, if the curves should not decide
pictures = 200  # the most sites to draw
out = None  # a folder for the tables

# %%
import trackbed as tb
from trackbed.notebooks.page import SAMPLES, Page

page = Page()
if level_file is None:
    page.say("These data are simulated: no file was given.")
    level_file = SAMPLES / "inspection.csv"
    structures_file = structures_file or SAMPLES / "structures.csv"
    gradients_file = gradients_file or SAMPLES / "gradients.csv"
ledger = None
if structures_file or gradients_file:
    ledger = tb.read_ledger(structures_file, gradients_file, **ledger_reading)
level = tb.read_level(level_file, **level_reading)
found = tb.identify(level, ledger, method, min_score=min_score, waveband_m=waveband_m, causal=causal)
page.say(*(line for line in found.summary() if not line.startswith("The level")))
_ = found.plot()

# %% [markdown]
# ## The sites, clearest first
#
# The *score* says how clearly a site stands out from the track around it. The *size* is how far the ground has
# moved, negative for a dip or a drop. Nine times in ten, the true size lies between *lower* and *upper*.

# %%
ranked = found.table.sort_values("score", ascending=False, kind="stable")
ranked.insert(0, "rank", range(1, len(ranked) + 1))
shown = ["rank", "centre_m", "type", "shape", "length_m"]
shown += ["size_mm", "size_lower_mm", "size_upper_mm"] if method == "matched" else ["amplitude_mm"]
shown += ["score", "structure", "name"]
page.table(ranked, "deformations", shown, "No site was found in the stretches that could be judged.")

# %% [markdown]
# ## What could not be judged
#
# A gap, a join or an end of the record bends the filtered level near it. Nothing is reported in these stretches,
# which does not mean that they are sound.

# %%
page.table(found.unjudged, "unjudged")

# %% [markdown]
# ## What was read

# %%
page.read(level)
if prepared := found.channel.level.history[len(level.history) :]:
    page.say(f"Before the scan: {'; '.join(prepared)}.")
page.read(ledger)

# %% [markdown]
# ## Each site

# %%
for site in page.each_site(ranked, pictures):
    found.plot_event(site.name)

# %% [markdown]
# ## Limits of the method
#
# - **A size is fitted, and not levelled.** An inspection channel keeps waves up to about 120 m, and so shows only
#   a part of a long dip. The size assumes a smooth shape. Settlement over more than 300 m shows only in a survey.
# - **Small deformations are missed**, and rough ordinary track is sometimes reported. A low score is a weak
#   reason for a visit.
# - **The type is a place, not a cause.** "Pier" means on a bridge. It is only as right as the ledger and the
#   run's chainage. Without slopes, a site may be a designed vertical curve.
# - **One run shows no trend.** A site may have stood still since the line was built.
# - **The method was developed on simulated lines.** No site that it reports has been confirmed in the field,
#   and it applies no limit values.

# %%
page.save(out, [level_file, structures_file, gradients_file])
