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
# # 11. Hyperparameters
#
# **How big a network do you need, and how fast should it learn?**
#
# This chapter reproduces Paper B, section 3.3, with Figure 7 and Table 5. The data are the simulated
# mixed-speed database of [chapter 09](09_speeds_and_half_waves.ipynb). The curves and times come from real
# training runs, which `make train` repeats.

# %% tags=["parameters"]
retrain = False  # True adds a run of your own to the comparison, in about a minute
units = 128  # of your run
learning_rate = 0.002  # of your run
steps = 3000  # of your run

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import gru_figures, gru_recipes, paper_b
from support.chapter import Chapter
from support.exercises import solution
from support.protocol import Protocol
from support.widgets import explore, slider
from trackbed.models import backend

keras = backend.keras()  # `import keras`, without TensorFlow's notices
chapter = Chapter("B")
protocol = Protocol()

# %%
usual = "plain_mixed_0"  # the paper's own setting belongs to both series
sizes = {"32 units": "units_32", "64 units": "units_64", "128 units": usual, "256 units": "units_256"}
rates = {
    "rate 0.001": "rate_0.00100",
    "rate 0.0005": usual,
    "rate 0.0001": "rate_0.00010",
    "rate 0.00005": "rate_0.00005",
}
networks = {label: gru_recipes.load(name) for label, name in (sizes | rates).items()}
panels = {
    "(a) Units, at a rate of 0.0005": {label: networks[label].history for label in sizes},
    "(b) Learning rate, with 128 units": {label: networks[label].history for label in rates},
}
chapter.figure(
    gru_figures.losses(panels), 7, "Training loss and CPU time for four sizes and four learning rates"
)

# %% [markdown]
# A *hyperparameter* is a setting that training does not choose for you. The paper varies two, one at a time,
# and settles on 128 units and a learning rate of 0.0005. Each curve above is one run of the plain recipe of
# [chapter 08](08_gru.ipynb). It ends when 3,000 more steps no longer lower its validation loss by a tenth,
# and its label gives the seconds that it took on one core.
#
# ## What the two settings do
#
# **Units.** A GRU with $n$ units and $m$ inputs has three sets of weights: for its two gates and for its
# candidate state. Each set has an $n \times m$ matrix $W$, an $n \times n$ matrix $U$, and $n$ biases. The
# dense layer adds $n$ weights and one bias, which makes
#
# $$3n\,(n + m + 1) + n + 1 .$$
#
# Doubling the units nearly quadruples the number of weights, and in a large network the time goes the same
# way. In a small one, most of the time goes on stepping along the record, whatever the size.
#
# **Learning rate.** Each step moves the weights $w$ against the gradient $g$ of the loss. Plain gradient
# descent moves each by $\eta g$, so one rate $\eta$ must suit both the steep directions and the flat ones.
# *Adam* (Kingma and Ba, 2015) evens them out. For each weight it keeps a running mean of the gradient, and
# another of its square:
#
# $$\bar g \leftarrow 0.9\,\bar g + 0.1\,g, \qquad \overline{g^2} \leftarrow 0.999\,\overline{g^2} + 0.001\,g^2 .$$
#
# Both start at zero, so at step $t$ they are too small by the factors $1 - 0.9^t$ and $1 - 0.999^t$, and are
# divided by those. The step is then the mean over the rms:
#
# $$w \leftarrow w - \eta\; \bar g \Big/ \sqrt{\overline{g^2}}.$$
#
# Let us run it on a loss with a known bottom: a valley that is a hundred times steeper across than along.

# %%
steepness = np.array([1.0, 100.0])  # the loss is the sum of steepness * w^2 / 2
w, mean, mean_square = np.array([1.0, 1.0]), 0, 0
for t in range(1, 51):
    g = steepness * w
    mean, mean_square = 0.9 * mean + 0.1 * g, 0.999 * mean_square + 0.001 * g**2
    w = w - 0.01 * (mean / (1 - 0.9**t)) / np.sqrt(mean_square / (1 - 0.999**t))

variable, adam = keras.Variable(np.ones(2, "float32")), keras.optimizers.Adam(learning_rate=0.01)
for _ in range(50):
    adam.apply([keras.ops.multiply(variable, steepness)], [variable])
print(f"After 50 steps, by hand: {w.round(3)}. By Keras: {variable.numpy().astype(float).round(3)}.")

# %% [markdown]
# Both weights have moved by the same amount, although one gradient is a hundred times the other. So the rate
# is roughly the furthest that any weight moves in one step. Too small, and training crawls. Too large, and
# the weights jitter about the best values, or fly past them.
#
# ## The paper beside ours
#
# The paper does not say which test case its Table 5 is for. We give the median over all 18. Our own recipe
# was run at the paper's setting only.

# %%
test = protocol.record(protocol.cases("mixed"))
plain = pd.DataFrame({label: network.score(test).median() for label, network in networks.items()}).T
ours = plain * np.nan
ours.loc["128 units"] = ours.loc["rate 0.0005"] = gru_recipes.load("ours_mixed_0").score(test).median()
paper_b.beside(
    chapter, 5, [plain], [ours], note="Median of 18 test cases, for one seed; the paper names no case"
)

# %% [markdown]
# Trained until they converge, all our networks reach a higher $R^2$ than the paper's, and they lie far closer
# together. The trend agrees at the low end: 32 units, and the two slow rates, do worst. But we do not find
# the paper's best setting to be best. A rate of 0.001 does better, and so does a network of half the size,
# partly because its smoother loss kept it training for longer. The paper stopped each run at a fixed loss, so
# its table may say more about that rule than about the settings. Ours are single runs too, and another seed
# could swap neighbours.
#
# The paper's table also gives away how much is chance. Its rows for 128 units and for a rate of 0.0005
# describe the same setting, yet their scores differ. Ours are one run, entered twice.
#
# ## What our additions are worth
#
# A search over two settings finds the best of those two, given everything else. Our recipe changes seven
# other things.
#
# - **Optimiser.** SOAP in place of Adam (Vyas and others, 2024). Adam scales each weight on its own, which
#   helps only if the valley runs along the weights' axes. SOAP first turns each matrix to the axes of its own
#   gradients.
# - **Delay.** The answer for a place is read 20 m later ([chapter 09](09_speeds_and_half_waves.ipynb)).
# - **Weighted loss.** A record counts for less the more its settlement varies, so that shallow dips count
#   too.
# - **Averaging.** We keep the running mean of the weights, which does not jitter.
# - **Clipping.** A gradient that is too large is scaled down.
# - **Input gain.** The acceleration is scaled to a standard deviation of 4, and the settlement to 0.5.
# - **Long memory.** The units start with memories of one to ten samples, where Keras's start with two.
#
# To weigh them we leave each out in turn, which is called an *ablation*. Each network has 3,000 steps on
# chapter 08's database. The score is the unexplained variance, as a geometric mean over the six test cases,
# so that deep and shallow dips count alike. We also take it on ten fresh profiles.

# %%
known, fresh = protocol.record(protocol.cases("single")), protocol.fresh(protocol.cases("single"))
names = {"all seven": "with_all"} | {
    f"without {name.removesuffix('_m').replace('_', ' ')}": f"without_{name}"
    for name in gru_recipes.ADDITIONS
}
names["none, trained to convergence"] = "plain_single_0"


def unexplained(network: tb.Network, records: tb.Records) -> float:
    return np.exp(np.log(1 - network.score(records)["r2"]).mean())


rows = {
    label: [unexplained(gru_recipes.load(name), each) for each in (known, fresh)]
    for label, name in names.items()
}
ablation = pd.DataFrame.from_dict(rows, "index", columns=["known profile", "fresh profiles"]).rename_axis(
    "additions"
)
ablation.insert(1, "times that of all seven", (ablation["known profile"] / ablation.iloc[0, 0]).round(1))
ablation = ablation.round({"known profile": 6, "fresh profiles": 2})
chapter.table(ablation, "gru_ablation", "The unexplained variance, 1 − R², when each addition is left out")

# %% [markdown]
# Nearly all of our gain is the optimiser. The input gain and the long memory are each worth a factor of about
# two, which is no more than another seed can do. The other four are worth nothing here, and two even cost a
# little. The delay earns its place only on half waves, in chapter 09.
#
# ## Where it fails
#
# The last column is the warning. The validation cases share their roughness with the training cases, so any
# search rewards whichever network remembers that roughness best. The same goes for Table 5. On fresh
# roughness its ranking need not hold, and the differences that it is about are swamped.

# %%
fresh_mixed = protocol.fresh(protocol.cases("mixed")[:6])
known_mixed = test.rows(slice(6))
both = {
    label: [paper_b.rounded_r2(network.score(each)["r2"].median()) for each in (known_mixed, fresh_mixed)]
    for label, network in networks.items()
}
ranking = pd.DataFrame.from_dict(both, "index", columns=["known profile", "fresh profiles"]).rename_axis(
    "setting"
)
chapter.table(
    ranking,
    "gru_settings_fresh",
    "Median R² of each setting over six test cases, on known and on fresh roughness",
)

# %% [markdown]
# ## Try it
#
# Which setting wins depends on when you stop the race, and on whether you count steps or seconds. Give every
# run the same time, and see which has the lowest validation loss. With `retrain = True`, your own run joins
# in; it has two draws of each case, where the others had eight. Put any Keras model in place of
# `tb.build_gru(units)`, so long as it gives one number for each sample.

# %%
if retrain:
    dataset = protocol.dataset("mixed")
    yours = tb.train_network(
        dataset, tb.build_gru(units), steps=steps, learning_rate=learning_rate, recipe="paper"
    )
    print(f"Your run: median R² {yours.score(dataset.test)['r2'].median():.4f}")
    for histories in panels.values():
        histories["yours"] = yours.history


def race(seconds: int = 40) -> Figure:
    cut = {
        title: {label: run[run["cpu_s"] <= max(seconds, run["cpu_s"].min())] for label, run in runs.items()}
        for title, runs in panels.items()
    }
    return gru_figures.losses(cut, "validation_mse_mm2")


chapter.figure(race(), "gru_race", "The validation loss of each setting after the same time")

# %%
explore(race, seconds=slider(40, 10, 300, 10))

# %% [markdown]
# ## Exercises
#
# **1.** Derive the largest rate at which plain gradient descent still converges in the valley above, and how
# many steps it then needs to halve the first weight. Then turn the valley by 45 degrees, and explain why Adam
# loses its advantage.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# A step multiplies a weight by $1 - \eta s$, where $s$ is its steepness. That shrinks it only if
# $\eta < 2/s$, so the steep direction limits the rate to 0.02. The flat one then shrinks by a factor of 0.98
# at best, and needs 35 steps to halve. In general it takes about a third of the ratio of the steepnesses.
#
# Adam escaped this by giving each weight its own scale. But if the valley runs diagonally, each weight's
# gradient is dominated by the steep direction, both get the same scale, and the flat direction crawls again.
# A GRU's units move together, so its valleys are askew. That is the gap that SOAP fills.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for rate in (0.019, 0.021):
        print(f"Rate {rate}: after 50 steps the weights are {((1 - rate * steepness) ** 50).round(2)}")
    print(f"Steps to halve the first at the limit: {np.log(0.5) / np.log(0.98):.1f}")

# %% [markdown]
# **2.** Check the count of weights against Keras for each size. How many weights does each network have for
# each of the 144 training cases?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# With two inputs the formula is $3n(n + 3) + n + 1$. A case is fixed by three numbers, its speed, length and
# depth, so even the smallest network has far more weights than the database has facts. Nothing stops it from
# simply storing them.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for n in (32, 64, 128, 256):
        count = networks[f"{n} units"].model.count_params()
        print(f"{n} units: formula {3 * n * (n + 3) + n + 1:,}, Keras {count:,}, or {count // 144:,} a case")

# %% [markdown]
# **3.** The paper warns that too many units *overfit*: they do well in training and badly on new cases.
# Compare the least training and validation losses of each size. Would this validation set show it?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# It would show a network that cannot fill in between the training dips, and that is easy here. It cannot show
# the overfitting that matters, to the one roughness, because it has that roughness too. A validation set must
# differ from the training set in every way that the real use will.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for label in sizes:
        train_mm2, validation_mm2 = networks[label].history[["train_mse_mm2", "validation_mse_mm2"]].min()
        print(f"{label}: training {train_mm2:.3f} mm², validation {validation_mm2:.3f} mm²")
