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
# # 04. Matching
#
# **The network has flagged a wave. Is it a sinking pier, a heaving tunnel floor, or only a designed curve?**
#
# This chapter covers sections 3.3 and 4.3 of Paper A, with its Figures 7, 8, 11 and 12. The lines and their
# ledgers are simulated.

# %% tags=["parameters"]
scanned_km = 60.0  # of Line 1's test stretch, for the whole-line scan
frost_heave_mm = 12.0

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import level_schematics, paper_a, paper_a_scores, waveforms
from support.chapter import Chapter
from support.exercises import solution
from support.labels import line_windows
from support.tables import show
from support.widgets import explore, slider
from trackbed import filters, metrics
from trackbed.matching import TYPES, curve_rise_mm, match, vertical_curves
from trackbed.models import cnn
from trackbed.plots import style
from trackbed.plots.levels import draw_level

chapter = Chapter("A")

# %%
line = paper_a.paper_line("Line 1")
test = line_windows(line).split(0.9)[1]
positives = test.labels.query("label == 1").assign(true_type=lambda rows: rows["type"])
examples = positives.query("peak_mm < 6").sort_values("peak_mm").groupby("type").tail(1).set_index("type")
examples = (
    examples.loc[list(TYPES)].reset_index().assign(title=lambda rows: rows["type"].str.replace("_", " "))
)
chapter.figure(waveforms.close_ups(line.level, examples, columns=3), 11, "One waveform of each type")

# %% [markdown]
# These five waves have five different causes, and the first is no fault at all. Cover the titles and you
# could not tell them apart: the two filters have turned each into much the same wiggle. The paper's answer
# is to stop looking at the wave, and look at where it is.
#
# ## The ledger
#
# Every railway keeps a list of what it is built on. We need two of its tables: where the bridges and tunnels
# are, and the slopes. Whatever is neither bridge nor tunnel is subgrade.

# %%
show(line.ledger.structures.head(3))
show(line.ledger.gradients.head(3))

# %% [markdown]
# Two slopes are joined by a *vertical curve*, an arc of radius $R$ centred on the point where they meet. An
# arc turns through the angle $S/R$ in the length $S$, and a railway's angles are so small that each equals
# its tangent. So for slopes at the angles $\alpha_1$ and $\alpha_2$ the curve's length is the paper's
# Equation 3:
#
# $$S = R\,\lvert \tan\alpha_2 - \tan\alpha_1 \rvert$$
#
# The bars are ours: without them, every crest would have a negative length. A gradient is already a tangent,
# in parts per thousand.

# %%
slopes, structures = line.ledger.gradients, line.ledger.structures
length_m = (slopes["radius_m"] * slopes["gradient_permille"].diff(-1).abs() / 1000).dropna()
meet_m = slopes["end_m"][length_m.index]
curves = pd.DataFrame({"start_m": meet_m - length_m / 2, "end_m": meet_m + length_m / 2})

difference_m = abs(curves - vertical_curves(line.ledger)[["start_m", "end_m"]]).max(axis=None)
print(f"{len(curves)} curves. Largest difference from the library's: {difference_m:.3f} m")

# %% [markdown]
# A steady slope leaves nothing in the record, and nor does the middle of a long arc, since both are far
# longer than the waveband. What shows is the sudden start and end of the bending. A long curve therefore
# leaves an S-shaped wave at each end, and in a short one the two merge into what looks like a dip or a heave.
#
# ## From a position to a type
#
# The *transitions* are the 200 m around each end of a bridge or tunnel. The order of the questions matters,
# since a curve can lie on anything, and a transition overlaps the structure that it belongs to.

# %%
chapter.figure(level_schematics.matching(), 7, "Position matching")

# %% [markdown]
# In code, each question of that chart is one `if`.


# %%
def inside(position_m: float, spans: pd.DataFrame) -> bool:
    return ((spans["start_m"] <= position_m) & (position_m <= spans["end_m"])).any()


def type_at(position_m: float) -> str:
    if inside(position_m, curves):
        return "vertical_curve"
    if abs(structures[["start_m", "end_m"]] - position_m).min(axis=None) <= 100:
        return "transition"
    if inside(position_m, structures[structures["kind"] == "bridge"]):
        return "pier"
    if inside(position_m, structures[structures["kind"] == "tunnel"]):
        return "tunnel"
    return "subgrade"


positives["type"] = [type_at(each) for each in positives["position_m"]]
by_library = match(positives["position_m"], line.ledger)["type"].to_numpy()
print(
    f"The library gives the same type to {np.sum(positives['type'] == by_library)} of {len(positives)} windows."
)

# %% [markdown]
# ## The paper beside ours
#
# The paper sorts the positive test windows of its Line 1 into the five types. We have just done the same with
# ours.

# %%
paper_a_scores.types(chapter, positives["type"])

# %% [markdown]
# These counts describe a railway and not a method, so they need not agree: our line has more subgrade than a
# Chinese trunk line, and fewer curves that show. The paper's counts show that transitions, a small share of
# any line's length, hold far more than their share of the trouble, and we built that into the simulator.
#
# ### Frost heave
#
# The paper's Line 3 crosses ground that freezes each winter, and its Figure 12 shows four heaves there. We
# put four on an embankment, survey it in February and in August, and run the paper's method on both.

# %%
heaves = [
    tb.Deformation(1000 * km, length_m, frost_heave_mm, "heave", skew, trend="seasonal")
    for km, length_m, skew in ((1, 50, 0), (2, 70, 0.4), (3, 85, -0.3), (4, 100, 0))
]
one_slope = pd.DataFrame({"start_m": [0], "end_m": 5000, "gradient_permille": 2, "radius_m": np.nan})
cold = tb.simulate_line(5, seed=3, deformations=heaves, ledger=tb.Ledger(pd.DataFrame(), one_slope))
winter, summer = (tb.identify(cold.survey(day), cold.ledger, "paper") for day in ("2021-02-14", "2021-08-14"))
places = winter.table.assign(position_m=winter.table["centre_m"])
places["title"] = [f"{each.type}, {each.amplitude_mm:+.1f} mm" for each in places.itertuples()]
chapter.figure(waveforms.close_ups(winter.channel.level, places), 12, "Frost heave in February")
print(f"Events in February: {len(winter.table)}. In August: {len(summer.table)}.")

# %% [markdown]
# ## Scanning a whole line
#
# We now have all the parts of the paper's method.

# %%
chapter.figure(level_schematics.flow_chart(), 8, "The whole method")

# %% [markdown]
# A new record has no labels to centre the windows on. So the window slides along the whole of it, one sample
# at a time, and the network of [chapter 03](03_network.ipynb) gives an output at every point. This is the
# *point-wise scan*. We run it on 4 km. The first and last 150 m are left alone, because the filter rings
# there.

# %%
places_m = np.sort(positives["position_m"])
start_m = round(places_m[np.argmin(places_m[3:] - places_m[:-3])]) - 500  # where four lie closest together
short = line.level.between(start_m, start_m + 4000)
smooth_mm = filters.low_pass(filters.centred(short)).level_mm

centres = np.arange(600, len(smooth_mm) - 600)
every_window = np.stack([smooth_mm[centre - 240 : centre + 240] for centre in centres])
output = cnn.predict(cnn.shipped_cnn(), every_window[:, :, None].astype("float32"))
print(f"{len(centres):,} windows, of which {np.mean(output > 0.5):.0%} are above 0.5.")

# %% [markdown]
# One deformation sets off hundreds of windows. The paper stops there, but nobody can walk to each. So we
# merge the windows that overlap into one *event*, and centre it on its highest wave. The network also fires
# between the two lobes of a step, so we look 20 m beyond the windows' centres for that wave.

# %%
flagged = centres[output > 0.5]
by_hand_m = []
for group in np.split(flagged, np.flatnonzero(np.diff(flagged) > 480) + 1):
    near = np.arange(max(group[0] - 80, centres[0]), min(group[-1] + 80, centres[-1]) + 1)
    by_hand_m.append(float(short.position_m[near[abs(smooth_mm[near]).argmax()]]))

found = tb.identify(short, line.ledger, method="paper", waveband_m=120)
print("By hand:", by_hand_m)
print("Library:", found.table["centre_m"].tolist())

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Draw the output over the events
figure, (above, below) = plt.subplots(2, figsize=style.size(5), height_ratios=[1, 2], sharex=True)
draw_level(tb.Level(short.position_m[centres], output), above, color=style.PAPER)
above.axhline(0.5, color=style.INK, ls=":")
above.set(xlabel="", ylabel="Network output")
found.plot(below)
chapter.figure(figure, "paper_scan", "The network's output along a line, merged into events")

# %% [markdown]
# The library reaches the same events with a sixteenth of the work. The level has no wave shorter than 40 m
# left in it, so the output cannot change quickly. It therefore steps 4 m at a time, and goes point by point
# only where the output comes close to 0.5. In its table, `score` is the network's highest output and
# `length_m` is the span of the merged windows. Now we can afford a longer stretch.

# %%
start_m = test.span_m[0] + 3000
level = line.level.between(start_m, start_m + 1000 * scanned_km)
found = tb.identify(level, line.ledger, method="paper")
found

# %% [markdown]
# ## Where it fails
#
# On balanced windows this network was nearly always right. An engineer asks something else: of the
# deformations on the line, how many did it report, and how many reports were for nothing? We count those of
# 1.5 mm and more, although the network was taught only from 2 mm. This stretch is a small sample, and
# [chapter 12](12_whole_line.ipynb) takes a longer one.

# %%
truth = line.truth[line.truth["centre_m"].between(start_m + 150, level.position_m[-1] - 150)]
score = metrics.whole_line(found.table, truth, scanned_km)
print(f"Found {score['found']:.0%}, with {score['false_alarms_per_100km']:.0f} false alarms per 100 km.")
pd.crosstab(positives["true_type"], positives["type"]).rename_axis(index="true", columns="matched")

# %% [markdown]
# The table sets the matched types of the test windows against the true ones. Three faults show.
#
# - **A deformation inside a curve is lost.** Curves come first, so it is called normal. These are the entries
#   in the `vertical_curve` column that belong to other rows.
# - **A curve can pass for a deformation.** Its waves peak just outside its ends, so a window centred there is
#   matched to whatever lies beneath. These are the stray entries in the `vertical_curve` row. `identify`
#   lessens this by calling an event a curve if any of its windows is in one.
# - **The type is only a place.** "Pier" means on a bridge. Nobody has yet seen a pier move.
#
# [Chapter 12](12_whole_line.ipynb) mends the first two.
#
# ## Try it
#
# Slide a 20 mm dip along the line, through a vertical curve at km 1.5, and watch the paper's method lose it.

# %%
two_slopes = pd.DataFrame({"start_m": [0, 1500], "end_m": [1500, 3000], "gradient_permille": [-4, 6]})
site = tb.simulate_line(3, seed=8, ledger=tb.Ledger(pd.DataFrame(), two_slopes.assign(radius_m=20_000)))


def slide(centre_m: float = 1500) -> Figure:
    moved = replace(site, deformations=[tb.Deformation(centre_m, 80, 20)])
    return tb.identify(moved.level, moved.ledger, "paper", waveband_m=120).plot().figure


chapter.figure(slide(), "dip_in_curve", "A dip inside a curve is called a curve")

# %%
explore(slide, centre_m=slider(1500, 500, 2500, 50))

# %% [markdown]
# ## Exercises
#
# **1.** What share of Line 1 lies in a transition, and what share in a vertical curve, where the method is
# blind?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Match a position every 10 m along the line, and count. The share in curves is the share of all deformations
# that the paper's method must call normal, if the ground does not care where the curves are.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    shares = match(np.arange(0, 2_294_000, 10), line.ledger)["type"].value_counts(normalize=True)
    print(f"Transitions {shares['transition']:.0%}, vertical curves {shares['vertical_curve']:.0%}.")

# %% [markdown]
# **2.** Odometers slip. How many of the positive test windows change type if the record is 50 m out?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# A window changes type if a boundary lies within the 50 m. Few places on a line are so near one. But the
# positives are not at random places: they crowd into the transitions, which are only 200 m long, and at the
# ends of curves. So expect far more than the line's average.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    slipped = match(positives["position_m"] + 50, line.ledger)["type"].to_numpy()
    print(f"{np.sum(slipped != positives['type'])} of {len(positives)}.")

# %% [markdown]
# **3.** Derive the height of the rail through a vertical curve, above the slope that leads into it. For a
# radius of 25 km and a change of gradient of 6 per mille, how far is the curve's middle from the point where
# the two slopes would have met?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Along the arc the gradient grows steadily, by $u/R$ at the distance $u$ from its start. The height is the
# integral of that, the parabola $u^2/2R$. The slopes meet at the middle, $u = S/2$, where the first has not
# yet risen at all. The gap there is $S^2/8R$. With $S = 25{,}000 \times 0.006 = 150$ m, that is 112.5 mm. It
# is several times the depth of a serious settlement, so it is no wonder that curves set the network off.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    print(f"By hand: {1000 * 150**2 / (8 * 25_000):.1f} mm")
    print(f"Library: {curve_rise_mm(np.zeros(1), length_m=150, turn_permille=6)[0]:.1f} mm")
