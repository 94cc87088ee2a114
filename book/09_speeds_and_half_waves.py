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
# # 09. Mixed speeds, half waves
#
# **Trains do not keep to one speed, and records do not start on sound track. Does the network cope?**
#
# This chapter reproduces Paper B, sections 3.2.2 and 3.2.3, with Figure 5 and Tables 2 and 3. All data are
# simulated. The network and its plain recipe are those of [chapter 08](08_gru.ipynb). What the text says of
# the results holds at the default parameters.

# %% tags=["parameters"]
speeds_m_s = [20, 25, 32]  # the paper's
car = "metro"  # or "high_speed", with speeds such as [60, 70, 83]
vehicle = {}  # changes to that car, such as {"secondary_stiffness_N_m": 7e5}
roughness_seed = 0  # which profile the runs share
longest_wave_m = 50.0  # of the roughness
retrain = False  # True trains here; so does any change above, since the shipped weights would not fit
steps = 1200  # for each network that is trained here, at the paper's size: under three minutes in all

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import gru_figures, paper_b
from support.chapter import Chapter
from support.exercises import solution
from support.protocol import Protocol, choose_car, r2_by_case
from support.widgets import explore, slider
from trackbed.plots import style

chapter = Chapter("B")
protocol = Protocol(choose_car(car, vehicle), speeds_m_s, roughness_seed, longest_wave_m, retrain, steps)

# %%
whole, halves = protocol.record(protocol.cases("mixed")), protocol.record(protocol.cases("half")).halves()
named_whole = whole.rows([0, 1, 2])  # the cases that the paper scores
named_halves = halves.rows([0, len(halves) // 2 + 1, 2])  # a first, a second and a first half
plain = {name: protocol.seeds(f"plain_{name}") for name in ("mixed", "half")}
ours = {name: protocol.seeds(f"ours_{name}") for name in ("mixed", "half")}
print(protocol)

figure = gru_figures.named_cases((named_whole, plain["mixed"][0]), (named_halves, plain["half"][0]))
chapter.figure(figure, 5, "Settlement at mixed speeds, from whole waves and from halves, with its error")

# %% [markdown]
# These are the six test cases that the paper shows. Each is named by its speed, length and depth: 25-20-20 is
# 25 m/s over a dip 20 m long and 20 mm deep. Most of each estimate lies so close to the truth that only the
# error beneath it shows the difference. Look at where each error is largest.
#
# ## What speed does to a record
#
# The database now holds the sixty dips at each of three speeds: 144 cases for training, 18 for validation and
# 18 for the test. The network is told the speed, as a second input. What must it do with it?
#
# [Chapter 07](07_sensitivity.ipynb) found that a wave of length $\lambda$ and height $h$ passes at the
# frequency $f = v/\lambda$, and shakes the car with
#
# $$a = (2\pi f)^2\; T(f)\; W(\lambda)\; h .$$
#
# Here $W$ is the mean over the four wheelsets, and $T$ is what the suspension passes on. Speed comes in
# twice. The first factor is simple scaling: it goes as $v^2$, so 32 m/s gives two and a half times what
# 20 m/s does. If that were all, dividing by $v^2$ would make every speed alike. Let us try it, on one dip.

# %%
same_dip = protocol.record([tb.Case(speed, 60, 45) for speed in protocol.speeds_m_s])
curvature = same_dip.signals["acceleration"] / same_dip.signals["speed"] ** 2

figure, ax = plt.subplots(figsize=style.size(3))
for name, position_m, each in zip(same_dip.names, same_dip.position_m, curvature, strict=True):
    ax.plot(position_m, 1000 * each, label=name)
ax.set(xlabel="Position (m)", ylabel="Acceleration over v² (1/km)")
ax.legend(ncols=3)
chapter.figure(figure, "speed_divided_out", "One dip and one roughness at each speed, with v² divided out")

# %% [markdown]
# The three traces now rise and fall together, and are of much the same size. But they are not the same. That
# is the second factor. $T$ is 1 for slow waves, rises to a peak at the body's bounce, about once a second,
# and then falls. So the car magnifies waves of about 19 m at 20 m/s, and of 30 m at 32 m/s. The same
# roughness leaves a different trace at each speed, and a network that knows it by heart must learn it three
# times.
#
# ## What a half wave hides
#
# For its third experiment the paper cuts each record at 180 m, the bottom of the dip, and trains one network
# on both kinds of half. We keep the two halves of a case on the same side of the split. A first half ends
# before the dip does, which costs little to a network that only looks back. A second half is worse. It
# starts at full depth, and the network, whose state starts at zero, has not felt the way down.
#
# What can it know at that first sample? One acceleration gives the curvature, which at the bottom is
# $2\pi^2 h_0/\lambda_0^2$. That is one number, and the dip has two. Here are the dips of the database that
# have nearly the curvature of 70 mm over 80 m.


# %%
def bottom_curvature(case: tb.Case) -> float:
    return 2 * np.pi**2 * case.depth_mm / case.length_m**2


wanted = bottom_curvature(tb.Case(25, 80, 70))
alike = [case for case in tb.paper_b_cases([25]) if abs(bottom_curvature(case) / wanted - 1) < 0.15]
print(", ".join(f"{case.depth_mm} mm over {case.length_m} m" for case in alike))

# %% [markdown]
# Their depths differ by tens of millimetres. No training can remove that doubt; only more of the record can.
# So **our recipe** reads the answer for each place 20 m further on, by when the way up has shown the length.
# In training this is just a shift: the targets are moved ten samples later. On a real train it costs about a
# second's wait.
#
# ## The paper beside ours
#
# Table 2 is for whole waves and Table 3 for halves. The plain recipe and ours are each the median of three
# seeds.

# %%
paper_b.beside(chapter, 2, *([each.score(named_whole) for each in side["mixed"]] for side in (plain, ours)))
paper_b.beside(chapter, 3, *([each.score(named_halves) for each in side["half"]] for side in (plain, ours)))

# %% [markdown]
# On whole waves the plain recipe does as well as the paper or better. On halves it falls short, since it
# must answer before it has seen enough; the delay mends that.
#
# The paper's largest errors, 6.1 mm and 10.4 mm, come at the first samples of a half wave. Here is the error
# at each position, over all the test halves.

# %%
networks = {"plain recipe": plain["half"][0], "ours, read 20 m later": ours["half"][0]}
chapter.figure(gru_figures.error_along(halves, networks), "gru_start_error", "The error along half waves")

# %% [markdown]
# The plain recipe shows what the paper saw: the largest error is at the start of a second half, and it falls
# as the record shows more. A first half starts badly too, since at its first sample the network cannot tell
# which kind of half it has been given. The paper puts it down to too few training cases. More cases cannot
# supply what the record does not yet hold; a longer view can, which is also the remedy that the paper ends by
# suggesting.
#
# From the means of two cases in Table 1 and two in Table 2, the paper concludes that mixed speeds cost
# accuracy, and that a train should keep to one. But those means are over different dips. Here is the whole
# test set, with the unexplained variance $1 - R^2$ on a logarithmic scale, so that lower is better.

# %%
tests = {"whole waves": (whole, plain["mixed"][0]), "half waves": (halves, plain["half"][0])}
chapter.figure(
    gru_figures.spread(tests),
    "gru_test_spread",
    "The plain recipe's unexplained variance on every test record",
)

# %% [markdown]
# The score depends above all on the dip. The error in millimetres changes little from case to case, and $R^2$
# divides it by the size of the dip. Had the paper drawn three other cases, its table would look quite
# different. A fair test of its conclusion gives the same dip to a network for one speed and to a network for
# three. We take four dips whose lengths lie between those of the databases, so that neither has seen them.

# %%
unseen = [tb.Case(min(speeds_m_s), length_m, length_m // 2) for length_m in (30, 50, 70, 90)]
rivals = {"three speeds": plain["mixed"]}
if protocol.shipped:  # a network for one speed would otherwise have to be trained as well
    rivals["one speed"] = protocol.seeds("plain_single")
records = protocol.record(unseen)
fair = {label: r2_by_case(each, records).apply(paper_b.spread, axis=1) for label, each in rivals.items()}
chapter.table(pd.DataFrame(fair), "gru_one_speed_or_three", "The plain recipe's R² on the same unseen dips")

# %% [markdown]
# Neither is the better. With these data, mixing the speeds costs nothing.
#
# ## Where it fails
#
# As in chapter 08, the test so far shares its roughness with the training. Now we run the same six cases on
# ten fresh profiles. Each entry is the median over the profiles, for the middle seed, with the range over the
# seeds in brackets. Ridge regression, the straight-line fit of chapter 08, is there to show how much of each
# score memory can earn.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Score each method on the known profile and on fresh ones
fresh_whole = protocol.fresh(protocol.cases("mixed")[:3])
fresh_halves = protocol.fresh(protocol.cases("half")[:3]).halves()
tests = {"mixed": (named_whole, fresh_whole), "half": (named_halves, fresh_halves)}
chapter.table(
    paper_b.known_and_fresh(protocol, tests), "gru_unseen", "R² on the known profile, and on ten fresh ones"
)

# %% [markdown]
# On fresh track no score reaches the paper's, and the shallow dips, the ones worth catching early, fare
# worst. The cure is not a bigger network but better data, as [chapter 18](18_any_track.ipynb) shows; or a
# method that knows the physics, as in [chapter 14](14_any_ride.ipynb).
#
# ## Try it
#
# The network was trained at three speeds. Try the speeds between and beyond them, on a shallow dip and on a
# deep one.

# %%
slowest, fastest = round(protocol.speeds_m_s[0]), round(protocol.speeds_m_s[-1])


def read(speed_m_s: int = fastest + 6, depth_mm: int = 15, length_m: int = 60, roughness: int = 0) -> Figure:
    records = protocol.record([tb.Case(speed_m_s, length_m, depth_mm)], [roughness])
    return gru_figures.reading(records, plain["mixed"][0])


chapter.figure(read(), "gru_too_fast", "The plain recipe at a speed beyond its training")

# %%
explore(
    read,
    speed_m_s=slider(fastest + 6, max(slowest - 5, 5), fastest + 8, 1),
    depth_mm=slider(15, 5, 100, 5),
    length_m=slider(60, 20, 100, 10),
    roughness=slider(0, 0, 9, 1),
)

# %% [markdown]
# ## Exercises
#
# **1.** A second half starts at the bottom of a cosine dip. Show that the curvature there, and the distance
# to where the curvature first changes sign, together give the depth. How far must a network look ahead to be
# sure of any dip in the database?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# At the distance $u$ from the bottom, the curvature is $\kappa_0\cos(2\pi u/\lambda_0)$, with
# $\kappa_0 = 2\pi^2 h_0/\lambda_0^2$. It changes sign at $u_0 = \lambda_0/4$. So $\lambda_0 = 4u_0$, and
#
# $$h_0 = \frac{\kappa_0\,\lambda_0^2}{2\pi^2} = \frac{8\,\kappa_0\,u_0^2}{\pi^2}.$$
#
# The longest dip is 100 m, so 25 m is enough for any. The cosine's fall can be seen before it reaches zero,
# which is why 20 m does nearly as well.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    u_m = np.arange(0, 40, 0.01)
    bend = -np.gradient(np.gradient(tb.Dip(0, 80, 70).settlement_mm(u_m), u_m), u_m)[2:]
    turn_m = u_m[2:][np.argmax(bend < 0)]
    depth_mm = 8 * bend[0] * turn_m**2 / np.pi**2
    print(f"The sign changes at {turn_m:.1f} m, which gives {depth_mm:.1f} mm for a dip of 70 mm.")

# %% [markdown]
# **2.** Does the network use its speed input? Tell it that every test run was at the middle speed, and score
# the runs that were not.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The ripples of the one roughness differ from speed to speed, so the network could tell the speed without
# being told. But it was told, and had no reason to learn that. With the wrong speed it subtracts the wrong
# ripples, and scales the dip by the wrong $v^2$.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    middle = float(np.median(protocol.speeds_m_s))
    misled = replace(whole, signals=whole.signals | {"speed": np.full_like(whole.signals["speed"], middle)})
    others = [case.speed_m_s != middle for case in protocol.cases("mixed")]
    for label, records in (("True speed", whole), (f"Told {middle:g} m/s", misled)):
        print(f"{label}: median R² {plain['mixed'][0].score(records)['r2'][others].median():.3f}")

# %% [markdown]
# **3.** Each test case had one draw of passengers and scatter. Run Table 2's second case with eight. How many
# of the table's decimals mean anything?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Passengers change the body's bounce, and so the trace. Keep only the decimals that stay the same over the
# draws. The paper prints five, from one draw and one seed.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    r2 = plain["mixed"][0].score(protocol.record(protocol.cases("mixed")[1:2], [0] * 8))["r2"]
    print(f"R² from {r2.min():.4f} to {r2.max():.4f}")
