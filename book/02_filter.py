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
# # 02. The filter
#
# **Which waves in the record come from the ground, and how do we keep those without moving or inventing any?**
#
# This chapter covers section 3.1 of Paper A, with its Figure 4. The line is simulated. What the text says of
# the results holds at the default parameters.

# %% tags=["parameters"]
pass_m = 60.0  # waves longer than this must pass
stop_m = 40.0  # waves shorter than this must go
ripple_db = 1.0
attenuation_db = 30.0
seed = 5

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import numpy as np
from matplotlib.figure import Figure
from scipy import signal, special

import trackbed as tb
from support import waveforms
from support.chapter import Chapter
from support.exercises import solution
from support.widgets import explore, slider
from trackbed import filters

chapter = Chapter("A")

# %%
line = tb.simulate_line(30, seed, deformations=[tb.Deformation(centre_m=2000, length_m=90, size_mm=12)])
level = line.level
near = level.between(1000, 3000)
chapter.figure(waveforms.overlay({"": near}).figure, "unfiltered", "A dip among shorter waves")

# %% [markdown]
# There is a dip at km 2 in this record, but it has company. Rail welds, 6.5 m track slabs and 32 m girders
# all leave their own waves, and none of them says anything about the ground. The paper takes everything
# shorter than 40 m to be interference, and removes it with a low-pass filter.
#
# ## From a specification to a filter
#
# Along a track, frequency is counted in cycles per metre, $f = 1/\lambda$. Samples 0.25 m apart make a
# sampling rate of 4 per metre. A filter's *gain* $|H(f)|$ is the share of each wave's height that it lets
# through, and is quoted in decibels, $20\log_{10}|H|$. The paper asks for a filter that
#
# - keeps waves longer than 60 m to within 1 dB, which is a tenth of their height (the *pass band*, and its
#   *ripple*), and
# - cuts waves shorter than 40 m by at least 30 dB, which leaves a thirtieth (the *stop band*).
#
# A Chebyshev filter of type I gets from the one to the other quickly by letting its gain ripple in the pass
# band. With $f_p$ at the edge of that band, its gain is
#
# $$|H(f)|^2 = \frac{1}{1 + \varepsilon^2\, T_n^2(f/f_p)}, \qquad \varepsilon^2 = 10^{\text{ripple}/10} - 1 .$$
#
# The trick is in the Chebyshev polynomial $T_n(u)$, where $u = f/f_p$. Below 1 it equals $\cos(n \arccos u)$,
# and so swings between −1 and 1: that is the ripple, and $\varepsilon$ sets its size. Above 1 it equals
# $\cosh(n\,\mathrm{arcosh}\,u)$, and grows faster than any other polynomial of order $n$ that stays so small
# below.
#
# The paper does not give the order, but the specification fixes it. At the edge of the stop band, $f_s$, we
# need $1 + \varepsilon^2 T_n^2 \ge 10^{\text{attenuation}/10}$. Solving for $n$,
#
# $$n \ge \frac{\mathrm{arcosh}\big(\sqrt{10^{\text{attenuation}/10} - 1}\,/\,\varepsilon\big)}
# {\mathrm{arcosh}(f_s/f_p)}.$$

# %%
epsilon = np.sqrt(10 ** (ripple_db / 10) - 1)
least_order = np.arccosh(np.sqrt(10 ** (attenuation_db / 10) - 1) / epsilon) / np.arccosh(pass_m / stop_m)
order = int(np.ceil(least_order))
print(f"The order must be at least {least_order:.2f}, so it is {order}.")

# %% [markdown]
# SciPy turns an order and a ripple into a rule that makes each output sample from the last few inputs and
# outputs. We ask for *second-order sections*, a chain of small filters, and not for one long rule. The pass
# band ends at about a hundredth of the highest frequency that the samples can hold, and at such a ratio a
# single rule needs more digits than a computer keeps. We check the result against the formula, and then
# against the library.

# %%
sections = signal.cheby1(order, ripple_db, 1 / pass_m, fs=4, output="sos")
frequency = 1 / np.geomspace(20, 400, 200)
by_formula = 1 / np.sqrt(1 + epsilon**2 * special.eval_chebyt(order, frequency * pass_m) ** 2)
gain = abs(signal.freqz_sos(sections, frequency, fs=4)[1])
print(f"Largest difference between the filter's gain and the formula: {abs(gain - by_formula).max():.3f}")

by_hand_mm = signal.sosfiltfilt(sections, level.level_mm)  # forward, and then back
settings = tb.ScanSettings(120, pass_m, stop_m, ripple_db, attenuation_db)
library = filters.low_pass(level, settings.sections)
difference_mm = abs(by_hand_mm - library.level_mm)[8000:-8000].max()
print(f"Largest difference from the library, 2 km from the ends: {difference_mm:.3f} mm")

# %% [markdown]
# From here on we use `filters.low_pass`, whose default is the paper's design.
#
# ## The paper beside ours

# %%
chapter.figure(waveforms.filter_portrait(level, 1500, 2500, settings), 4, "The Chebyshev low-pass filter")
for wavelength_m in (120, 80, 60, 40, 32.7):
    gain_db = 40 * np.log10(abs(signal.freqz_sos(sections, [1 / wavelength_m], fs=4)[1][0]))
    print(f"{wavelength_m:>5} m: {gain_db / 2:6.1f} dB in one pass, {gain_db:6.1f} dB forward and back")

# %% [markdown]
# At the default parameters this is the paper's Figure 4, and it tells the same story: the waveform turns
# smooth, and the spectrum is unchanged above 60 m and gone below 40 m. The spikes in panel (c) are the
# girders' camber and its harmonics. One pass meets the specification. But the paper runs the filter twice,
# which doubles the ripple to 2 dB, so a wave in the pass band can lose a fifth of its height. Why pay that?
#
# ## Zero phase
#
# A filter that runs one way can only use what it has already passed, so its output comes late. On a track,
# late means in the wrong place. Running it again backwards delays each wave by the same distance the other
# way, and the two delays cancel.

# %%
forward = tb.Level(level.position_m, signal.sosfilt(sections, level.level_mm))
runs = {"record": level, "forward and back": library, "forward only": forward}
parts = {name: each.between(1700, 2400) for name, each in runs.items()}
chapter.figure(waveforms.overlay(parts).figure, "zero_phase", "One pass moves the dip")
for name, part in parts.items():
    print(f"{name:>16}: lowest at {part.position_m[part.level_mm.argmin()]:.0f} m")

# %% [markdown]
# With one pass, a crew would be sent to the wrong pier.
#
# ## Where it fails: ends and gaps
#
# A sharp filter *rings*: it answers a sudden change with a train of waves, 60 to 120 m long. That is exactly
# what a deformation looks like. Sudden changes come at the two ends of a record, and at every gap.
#
# Trolley surveys are the worst case. They record the rail's distance from its design height with no
# waveband, so the level can wander by hundreds of millimetres, and can jump where the trolley was lifted off.
# Here is such a survey of sound track, with a 100 m gap and a 30 mm jump. First we do the obvious thing:
# hold the last value through the gap, take the level to be zero beyond the ends, and filter the lot.

# %%
sound = tb.simulate_line(3, seed, deformations=0, instrument=tb.Instrument(None)).level
x = sound.position_m
kept = (x < 1500) | (x > 1600)
survey = tb.Level(x[kept], (sound.level_mm - 40 + 30 * (x > 1550))[kept])

joined = np.pad(survey.level_mm[np.cumsum(kept) - 1], 2000)
high_pass = signal.butter(4, 1 / 120, "highpass", fs=4, output="sos")
naive = tb.Level(x, signal.sosfiltfilt(sections, signal.sosfiltfilt(high_pass, joined))[2000:-2000])
careful = filters.low_pass(filters.waveband(survey))

panels = {"Filtered across the ends and the gap": naive, "Each stretch filtered alone": careful}
chapter.figure(waveforms.stack(panels, same_scale=True), "ringing", "Ringing at ends and gaps")
print(
    f"Highest wave: {abs(naive.level_mm).max():.1f} mm naively, {np.nanmax(abs(careful.level_mm)):.1f} mm with care."
)

# %% [markdown]
# The upper trace has deformations that do not exist, and their ringing reaches 100 m and more into
# good track. The library does three things about it. It never filters across a gap of more than 10 m. It
# carries each stretch on past its ends by reflecting it through the last point, so that neither height nor
# slope jumps. And since no trick can supply track that was not measured, `identify` declines to judge the
# 150 m beside each end or gap, and says so.

# %%
tb.identify(survey).unjudged.round(0)

# %% [markdown]
# ## Try it
#
# Move the stop band up towards the pass band. The filter gets sharper and its order rises, and a lone dip
# rings for longer. Then move the pass band, and see how much of the dip survives.


# %%
def ring(pass_m: float = 60, stop_share: float = 0.67) -> Figure:
    dip = tb.Level(x, tb.Deformation(centre_m=1500, length_m=60, size_mm=10).profile_mm(x))
    design = filters.chebyshev(pass_m, stop_share * pass_m)
    pair = {"a 60 m dip": dip, f"low-passed, {len(design)} sections": filters.low_pass(dip, design)}
    return waveforms.overlay({name: each.between(1000, 2000) for name, each in pair.items()}).figure


chapter.figure(ring(), "filter_ringing", "A lone dip rings")

# %%
explore(ring, pass_m=slider(60, 20, 120, 5), stop_share=slider(0.67, 0.3, 0.95, 0.01))

# %% [markdown]
# ## Exercises
#
# **1.** A Butterworth filter has no ripple. What order would it need to meet the same specification?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Its gain is $1/\sqrt{1 + \varepsilon^2 (f/f_p)^{2n}}$: the same form, with a plain power in place of $T_n$.
# So each arcosh in the formula for $n$ becomes a logarithm. The two edges are close together, and just above
# 1 a logarithm is much smaller than an arcosh, so the order is much higher.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    needed = np.log(np.sqrt(10 ** (attenuation_db / 10) - 1) / epsilon) / np.log(pass_m / stop_m)
    by_scipy = signal.buttord(1 / pass_m, 1 / stop_m, ripple_db, attenuation_db, fs=4)[0]
    print(f"At least {needed:.1f} by hand, and {by_scipy} by SciPy, against {order} for Chebyshev.")

# %% [markdown]
# **2.** Sunlight on an optical sensor makes a spike 60 mm high and 1 m long. How high is it after the
# low-pass, and would it pass for a deformation?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# A narrow spike holds all frequencies equally, in proportion to its area, 60 mm m. The filter keeps those
# from $-1/60$ to $1/60$ cycles per metre, so about $60 \times 2/60 = 2$ mm is left, less the ripple. It is
# also smooth now, and as high as a small deformation. A spike must be removed before the low-pass, while it
# still looks like one.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    spike = tb.Level(x, 60.0 * ((x >= 1500) & (x < 1501)))
    print(f"After the low-pass: {filters.low_pass(spike).level_mm.max():.1f} mm.")
    print(f"With the spike removed first: {filters.low_pass(filters.despike(spike)).level_mm.max():.1f} mm.")

# %% [markdown]
# **3.** Show that running a filter forward and then back multiplies each wave by $|H|^2$ and does not move
# it. Then build the two passes from `signal.sosfilt`.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# One pass multiplies the Fourier transform $X$ by the complex number $H$, whose size is the gain and whose
# angle is the delay. Reversing a real record turns its transform into the complex conjugate. So the four
# steps (filter, reverse, filter, reverse) give $HX$, then $H^*X^*$, then $HH^*X^*$, and last $|H|^2 X$. That
# factor is real, so it delays nothing. In decibels, squaring is doubling, and so the ripple and the
# attenuation both double.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    once = signal.sosfilt(sections, level.level_mm)
    twice = signal.sosfilt(sections, once[::-1])[::-1]
    print(
        f"Largest difference from sosfiltfilt, away from the ends: {abs(twice - by_hand_mm)[8000:-8000].max():.3f} mm"
    )
