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
# # 12. A whole line
#
# **Someone has to walk to every report. How many real deformations do we find, for how many wasted walks?**
#
# Paper A scores balanced windows that are centred on their events, and gives no figure for a whole line. This
# chapter measures one, and builds the search that `identify` uses by default. That search also says how far
# the ground has moved, and [chapter 14](14_any_ride.ipynb) uses it again for rides. All lines here are
# simulated, and none was used to train or tune anything.

# %% tags=["parameters"]
length_km = 400.0  # of the line that the three methods are scored on
roughness = 1.0  # 2 is a line twice as rough
seed = 70

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import signal, special

import trackbed as tb
from support import waveforms
from support.chapter import Chapter
from support.exercises import solution
from support.widgets import explore, slider
from trackbed import filters, metrics
from trackbed.field.detection import matched
from trackbed.plots import style
from trackbed.simulator.route import ballastless_psd

chapter = Chapter()

# %%
instrument = tb.Instrument(130, order=3, spikes_per_100km=5, dropouts_per_100km=1)
line = tb.simulate_line(length_km, seed, roughness=roughness, instrument=instrument)
settings = {  # the default, then the range to try
    "threshold": (2.0, np.arange(1.4, 3.1, 0.1)),
    "paper": (0.5, np.arange(0.5, 1.05, 0.05)),
    "matched": (0.0, np.arange(-3, 6, 0.5)),
}
scans = {
    name: tb.identify(line.level, line.ledger, name, min_score=each[1][0]) for name, each in settings.items()
}


def mark(method: str, min_score: float) -> dict[str, float]:
    table = scans[method].table
    return metrics.whole_line(table[table["score"] > min_score], line.truth, length_km)


# %%
figure, ax = plt.subplots(figsize=style.size(3.6))
for (name, (default, tried)), colour in zip(
    settings.items(), (style.BASELINE, style.PAPER, style.OURS), strict=True
):
    marks = pd.DataFrame([mark(name, each) for each in (default, *tried)])
    ax.plot(marks["false_alarms_per_100km"][1:], marks["found"][1:], color=colour, label=name)
    ax.plot(marks["false_alarms_per_100km"][0], marks["found"][0], "o", color=colour)
ax.set_xscale("symlog", linthresh=1)
ax.xaxis.set_major_formatter("{x:g}")
ax.set(xlim=(-0.05, None), ylim=(None, 1), xlabel="False alarms per 100 km", ylabel="Share found")
ax.legend(title="Dots are the default settings", loc="lower right")
chapter.figure(figure, "found_against_false_alarms", "Found against false alarms, for three methods")

# %% [markdown]
# Any method can find more by reporting more, so each is a curve, and the better one lies up and to the left.
# The line has optical spikes and dropouts, and another instrument than the network was trained for. We count
# a deformation if its own low-passed trace peaks at 1.5 mm or more. A report of nothing is a false alarm, and
# so is a second report of the same thing. The blue curve has no neural network in it. It gets its lead from
# one idea:
#
# $$\text{record} = \text{instrument}\,(\text{a few shapes} + \text{the design}) + \text{ordinary track}$$
#
# We want the shapes. The design is a *nuisance*: we know its form, and must fit it without caring for the
# answer. Ordinary track is noise, whose spectrum the record itself shows. The search takes four steps.
#
# ## 1. Take the curves away
#
# The paper ignores whatever lies in a vertical curve. But the ledger gives each curve's length and radius, so
# we can work out its trace, subtract it, and look at what is left. The catch is that the trace also depends
# on the instrument's filter, which we are not told; the ledger is a few metres out; and a trolley survey may
# hold no trace at all, so that subtracting one would invent an event. We therefore *fit* it: one filter for
# the whole record, out of a few hundred, and then a small shift and height for each curve.

# %%
demo = tb.simulate_line(30, seed=11, deformations=0)
curve = demo.truth.nlargest(1, "length_m").iloc[0]
hidden = tb.Deformation(curve["start_m"] + 40, length_m=70, size_mm=18)
found = tb.identify(replace(demo, deformations=[hidden]).level, demo.ledger)
row = abs(found.table["centre_m"] - hidden.centre_m).idxmin()
chapter.figure(found.plot_event(row).figure, "dip_found_in_curve", "A dip inside a vertical curve")

# %% [markdown]
# The dashed line is the fitted curve. What the black line has beyond it, in the shaded stretch, is the dip.
#
# Since we know what the curves should look like, they also check everything else. They appear late if the
# instrument's filter is *causal*, which means that it ran one way only. They all lie to one side if the
# ledger is on another chainage. What can be fitted is fitted, and the result says so. If they are upside
# down, either the level or the gradients have the wrong sign. The curves cannot tell which, so that is
# refused.

# %%
slopes = demo.ledger.gradients
late = slopes.assign(start_m=slopes["start_m"] + 150, end_m=slopes["end_m"] + 150)
print(*tb.identify(demo.level, tb.read_ledger(None, late)).notes)
print(*tb.identify(demo.survey(instrument=tb.Instrument(120, "causal_up")), demo.ledger).notes)
try:
    tb.identify(tb.Level(demo.level.position_m, -demo.level.level_mm), demo.ledger)
except tb.InputError as error:
    print(error)

# %% [markdown]
# ## 2. Whiten, then match
#
# Ordinary track has far more power in long waves than in short ones, so a millimetre at 50 m is much more
# surprising than a millimetre at 120 m. A threshold treats them alike. *Whitening* divides each wave by the
# height that ordinary track gives it, $\sqrt{S(f)}$, where $S$ is the spectrum. What is left of ordinary track
# is then white noise, and in white noise the best test for a known shape $g$ is its dot product with the
# record, the *matched filter*:
#
# $$z(x) = \frac{\sum_u \tilde y(x+u)\,\tilde g(u)}{\sqrt{\sum_u \tilde g(u)^2}}$$
#
# A tilde means whitened. On ordinary track, $z$ has a standard deviation of 1. Here it is in a few lines, for
# a faint dip on a trolley survey.

# %%
faint = tb.Deformation(2000, length_m=55, size_mm=5)
survey = tb.simulate_line(4, seed=2, deformations=[faint], instrument=tb.Instrument(None)).level
x, frequency = survey.position_m, np.fft.rfftfreq(len(survey.position_m), 0.25)
gain = np.interp(frequency, [1 / 46, 1 / 35], [1, 0])  # fades out before the camber of girders
gain *= np.sqrt(2 * 4 / ballastless_psd(frequency))  # a variance of 1: S is one-sided, and samples 4 m apart


def whiten(level_mm: np.ndarray) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(filters.waveband(tb.Level(x, level_mm), 200).level_mm) * gain)


z = signal.correlate(whiten(survey.level_mm), whiten(faint.profile_mm(x)), "same")
low_mm = filters.low_pass(filters.waveband(survey)).level_mm
for name, values in (("low-passed level", -low_mm), ("matched filter", z)):
    deviation = np.median(abs(values)) / 0.6745  # a standard deviation that the dip does not disturb
    print(f"{name}: the dip stands {values[abs(x - 2000) < 20].max() / deviation:.1f} deviations out")

# %% [markdown]
# The library fits $S$ to the record in hand. It lets the roughness vary along
# the line, judging it from waves of 2 to 7 m, which no deformation disturbs. And as it knows neither shape
# nor size, it tries dips, heaves, steps and S-waves of many lengths, and adds up their likelihoods. The
# result is the `score`: the natural logarithm of the odds that a place is a deformation and not ordinary
# track. Before looking, it expects about one in each km, four times that at transitions, and more on a line
# where many small ones stand clear.
#
# ## 3. Fit neighbours together
#
# The clearest shape is taken first, its trace is subtracted, and the search goes on in what is left. This is
# called *matching pursuit*, and it has a trap. The ground between two dips stands above both, so it matches a
# heave. The cure is to fit all the shapes at once, by least squares, and then to drop any that is no longer
# needed.


# %%
def template(centre_m: float, length_m: float) -> np.ndarray:
    """A hump 1 mm high, whitened, every 4 m."""
    return whiten(tb.Deformation(centre_m, length_m, 1, "heave").profile_mm(x))[::16]


pair = [tb.Deformation(centre_m, 50, 15) for centre_m in (1950, 2050)]
paired = tb.simulate_line(4, seed=2, deformations=pair, instrument=tb.Instrument(None)).level
white = whiten(paired.level_mm)[::16]
templates = np.array([template(1950, 50), template(2000, 100), template(2050, 50)])
sizes_mm = {
    "each alone": templates @ white / np.sum(templates**2, axis=1),
    "together": np.linalg.lstsq(templates.T, white)[0],
}
print(pd.DataFrame(sizes_mm, ["first dip", "between them", "second dip"]).round(1))
print("The library:", tb.identify(paired).table["size_mm"].round(1).tolist())

# %% [markdown]
# Both dips are 15 mm deep. Alone, the heave between them looks real; together with them, it all but vanishes.
# The library also lets each shape's centre and length move in that fit, and the curves with them.
#
# ## 4. Give each a size, and an interval
#
# For one template $\tilde g$, least squares gives the size $\hat a$ and its standard error $\sigma$:
#
# $$\hat a = \frac{\tilde g\cdot\tilde y}{\tilde g\cdot\tilde g},\qquad \sigma = \frac{1}{\lVert\tilde g\rVert},\qquad
#   z = \hat a / \sigma$$
#
# That error is too small, because we do not know the length. A longer and deeper dip leaves nearly the same
# trace. If all sizes are equally likely beforehand, Bayes's rule gives each template odds in proportion to
# its peak likelihood, $e^{z^2/2}$, times that peak's width, $\sigma$. So we draw templates by those odds,
# then draw a size for each, and read off the middle nine tenths.

# %%
dip = tb.Deformation(2000, length_m=100, size_mm=14)
single = tb.simulate_line(4, seed=2, deformations=[dip], instrument=tb.Instrument(None)).level
lengths_m = np.arange(40, 160, 5)
bank = np.array(
    [np.roll(each, shift) for each in map(partial(template, 2000), lengths_m) for shift in range(-4, 5)]
)
error_mm = 1 / np.linalg.norm(bank, axis=1)
size_mm = bank @ whiten(single.level_mm)[::16] * error_mm**2
odds = special.softmax((size_mm / error_mm) ** 2 / 2 + np.log(error_mm))

rng = np.random.default_rng(0)
drawn = rng.choice(len(bank), 4000, p=odds)
print("Ours here:  ", np.quantile(rng.normal(size_mm[drawn], error_mm[drawn]), [0.05, 0.5, 0.95]).round(1))
clearest = tb.identify(single).table.nlargest(1, "score")
print("The library:", clearest[["size_lower_mm", "size_mm", "size_upper_mm"]].to_numpy()[0].round(1))

# %% [markdown]
# The truth is -14 mm. The library also tries other shapes, and allows for
# ground that is no cosine. Since the instrument is in each template, `size_mm` is a size on the ground,
# whatever the waveband.
#
# ### An unfiltered survey holds more
#
# A trolley survey keeps every wave, so it shows troughs of up to a kilometre, which a channel shows as little
# more than two shoulders. It has a fault of its own too. Where two surveys were joined, the level can jump
# within one sample, as no rail does. Such a jump is taken out, and listed.

# %%
ground = [tb.Deformation(1500, 700, 150), tb.Deformation(3000, 80, -50, "step"), tb.Deformation(5000, 70, 22)]
surveyed = tb.simulate_line(6, seed=3, deformations=ground, instrument=tb.Instrument(None)).level
joined = tb.identify(tb.Level(surveyed.position_m, surveyed.level_mm + 13 * (surveyed.position_m > 4000)))
chapter.figure(
    joined.plot().figure, "whole_survey", "A trough, a drop, a join and a dip in an unfiltered survey"
)
print(joined.summary()[1])
joined.table[["centre_m", "shape", "length_m", "size_mm", "size_lower_mm", "size_upper_mm"]].round()

# %% [markdown]
# We planted a trough of 150 mm, a drop of 50 mm and a dip of 22 mm. Ordinary track wanders too, and what it does at
# a site is counted in the size. So about one interval in ten misses, and a faint extra row may be that wander alone.
#
# ## The paper beside ours

# %%
table = pd.DataFrame({name: mark(name, default) for name, (default, _) in settings.items()}).T
chapter.table(
    table.round(2).rename_axis("method"), "whole_line", "Three methods on one line, at their defaults"
)

# %% [markdown]
# The paper's network was taught to ignore what is under 2 mm, so it misses some of what we count here. But at
# the default parameters, the first figure shows that no setting of it closes the gap. One setting,
# `min_score`, moves our method along its curve: each step up by 1 asks for odds $e$ times better.
#
# ## Where it fails
#
# ### What can be seen at all
#
# The matched filter is the best test there is for a known shape in Gaussian noise, so it also tells us what
# cannot be found. The expected $z$ of a shape with transform $G$ is
#
# $$z^2 = 4\int_0^\infty \frac{\lvert G(f)\rvert^2}{S(f)}\,\mathrm{d}f ,$$
#
# taken over the waves that can be used: 37-170 m, between the camber of girders and the end of the channel. A
# whole line offers so many chances for ordinary track to reach $z = 3$ that we need about 4.


# %%
def least_mm(shape: str, length_m: float, longest_m: float = 170) -> float:
    slope = np.diff(
        tb.Deformation(2000, length_m, 1, shape).profile_mm(x), prepend=0
    )  # a step has no transform
    held = (frequency > 1 / longest_m) & (frequency < 1 / 37)
    transform = abs(np.fft.rfft(slope))[held] / (2 * np.pi * frequency[held])
    return 4 / np.sqrt(4 * np.sum(transform**2 / ballastless_psd(frequency[held])) * frequency[1])


lengths_m = np.arange(30, 205, 5)
figure, ax = plt.subplots(figsize=style.size(3))
for shape, label in (("dip", "dip or heave"), ("s_wave", "S-wave"), ("step", "step")):
    ax.plot(lengths_m, [roughness * least_mm(shape, each) for each in lengths_m], label=label)
ax.set(ylim=(0, 50 * roughness), xlabel="Length (m)", ylabel="Least size that shows (mm)")
ax.legend()
chapter.figure(figure, "least_size", "The least deformation that stands out from ordinary track")

# %% [markdown]
# A short dip shows at a few millimetres. A step of 100 m must be some 30 mm high, which is why the tour
# missed its steps.
#
# ### Amplitude is not size
#
# `amplitude_mm` is what the two filters leave of a deformation, and that depends on its length as much as on
# its depth. These three dips are all 20 mm deep.

# %%
dips = [
    tb.Deformation(centre_m, length_m, 20) for centre_m, length_m in ((1400, 50), (2000, 100), (2600, 160))
]
ground = tb.Level(x, sum(each.profile_mm(x) for each in dips))
shown = {"on the ground": ground, "in the low-passed record": filters.low_pass(filters.waveband(ground))}
ax = waveforms.overlay({name: each.between(1100, 2900) for name, each in shown.items()})
chapter.figure(ax.figure, "amplitude_and_depth", "Three dips of one depth")

# %% [markdown]
# `size_mm` undoes this, but the longer the dip, the more of it is inferred from its assumed shape. So before
# spending money on a long dip that a channel found, send a surveyor.
#
# ### Real track is not Gaussian
#
# It has bursts of long waves that are nobody's fault in particular, and the method reports them as it should
# any wave that ordinary track cannot explain. On a real survey, expect tens of reports in 100 km, and work
# down from the highest score. The [accuracy page](reference/accuracy.md) has what we measured on one. Near the
# limit, shape and length are only a best guess, and the interval holds only if the shape is rightly named.
#
# ## Try it
#
# Make a dip longer and shallower, and watch its score fall. Can you still see it when the method no longer can?

# %%
short = tb.simulate_line(4, seed=6, deformations=0)


def look(depth_mm: float = 10, length_m: float = 90) -> Figure:
    level = replace(short, deformations=[tb.Deformation(2000, length_m, depth_mm)]).level
    result = tb.identify(level, short.ledger, waveband_m=120)
    near = result.table[abs(result.table["centre_m"] - 2000) < 100]
    ax = result.plot(start_m=1500, end_m=2500)
    ax.set_title(
        f"Score {near['score'].max():.0f}, size {near['size_mm'][near['score'].idxmax()]:.0f} mm"
        if len(near)
        else f"Not found: score under {matched.DEFAULT_SCORE:g}"
    )
    return ax.figure


chapter.figure(look(), "planted_score", "The score of a planted dip")

# %%
explore(look, depth_mm=slider(10, 0, 30, 1), length_m=slider(90, 30, 200, 10))

# %% [markdown]
# And here are the events of the long line, clearest first. Go to the far end to see what a marginal one is
# like. The slider needs JupyterLab.

# %% tags=["nbval-ignore-output"]
scans["matched"].explore()

# %% [markdown]
# ## Exercises
#
# **1.** Your crew can afford one wasted walk in 200 km. What `min_score` does that need on this line, and what
# share is then found?

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    needed = next(
        each for each in np.arange(-3, 30, 0.5) if mark("matched", each)["false_alarms_per_100km"] <= 0.5
    )
    print(f"min_score={needed:g} finds {mark('matched', needed)['found']:.0%}.")

# %% [markdown]
# **2. A blind line.** Here are 6 km with their ledger. Write down where the deformations are, by eye. Then run
# `tb.identify` on `blind.level` and `blind.ledger`. Only then open the answer.

# %%
blind = tb.simulate_line(6, seed + 1, deformations=1.5)
ax = tb.identify(blind.level, blind.ledger, "threshold", min_score=100).plot()  # a limit that marks nothing
chapter.figure(ax.figure, "blind_line", "A blind line")

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    print(blind.truth[["centre_m", "type", "shape", "length_m", "size_mm", "peak_mm"]].round(1), end="\n\n")
    print(
        tb.identify(blind.level, blind.ledger)
        .table[["centre_m", "shape", "size_lower_mm", "size_upper_mm", "score"]]
        .round()
    )
    print(
        "\nThe curves are designed, and rightly not reported. The truth gives a dip's depth, which is minus"
    )
    print("its size. On so short a line the instrument is hard to gauge, and all sizes may err the same way.")
