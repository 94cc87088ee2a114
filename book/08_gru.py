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
# # 08. A GRU reads settlement
#
# **Can a network turn the shaking of a train's floor into the shape of the ground?**
#
# This chapter reproduces Paper B, sections 2.2 and 3.2.1, with Figure 4 and Table 1. All data are simulated,
# by the model of [chapter 06](06_train_on_track.ipynb), at the first of the speeds below. What the text says
# of the results holds at the default parameters.

# %% tags=["parameters"]
speeds_m_s = [20, 25, 32]  # the paper's
car = "metro"  # or "high_speed", with speeds such as [60, 70, 83]
vehicle = {}  # changes to that car, such as {"secondary_stiffness_N_m": 7e5}
roughness_seed = 0  # which profile the runs share
longest_wave_m = 50.0  # of the roughness
retrain = False  # True trains here; so does any change above, since the shipped weights would not fit
steps = 800  # for each network that is trained here, at the paper's size: under three minutes in all

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit as sigmoid

import trackbed as tb
from support import gru_figures, gru_recipes, paper_b, train_schematics
from support.chapter import Chapter
from support.exercises import solution
from support.protocol import Protocol, choose_car, r2_by_case
from support.widgets import explore, slider
from trackbed import metrics
from trackbed.models import backend

keras = backend.keras()  # `import keras`, without TensorFlow's notices
chapter = Chapter("B")
protocol = Protocol(choose_car(car, vehicle), speeds_m_s, roughness_seed, longest_wave_m, retrain, steps)

# %%
dataset = protocol.dataset("single")
named = dataset.test.rows([0, 1])  # the two cases that the paper scores
network = protocol.network("plain_single_0")
print(protocol)
chapter.figure(
    gru_figures.reading(named.rows([1]), network), "gru_reading", "A network reads a dip from a ride"
)

# %% [markdown]
# The title is the paper's way to name a case: speed, length, depth. So *20-100-75* is 20 m/s over a dip 100 m
# long and 75 mm deep. The network saw only the upper trace and the speed, and had never met this dip. It
# looks like magic, and by the end of the chapter you will know how much of it is.
#
# ## The data
#
# The paper's dips are 20, 40, 60, 80 or 100 m long, and from 5 mm deep up to 1 mm for each metre of length,
# in steps of 5 mm. That makes sixty. Each lies at 180 m, and the train runs from 40 m to 320 m. We take the
# mean of each signal over every 2 m, so a *record* is 141 samples long. The cases are split three ways: 48 to
# *train* on, 6 to *validate*, which means to decide when to stop, and 6 to *test*. The shipped networks had
# eight runs of each training case, each with its own passengers.
#
# ## The cell
#
# An ordinary network takes all its inputs at once. A *recurrent* one reads a record one sample at a time, and
# carries a *state* $h$ from each sample to the next: here 128 numbers, which are all that it remembers. That
# suits our problem. To get from acceleration to height it must sum twice, and a sum is just a state to which
# each sample adds a little.
#
# The danger is that the state is overwritten at each step, so that the start of a dip is forgotten before its
# end. A *gated recurrent unit* (GRU; Cho and others, 2014) guards it with two *gates*, which are numbers
# between 0 and 1 that the network works out afresh at every sample.

# %%
chapter.figure(train_schematics.gru_cell(), "gru_cell", "One step of a gated recurrent unit")

# %% [markdown]
# Follow the arrows. From the input $x_t$ and the old state come the *update gate* $z_t$ and the *reset gate*
# $r_t$, by the paper's Equations 3 and 4:
#
# $$z_t = \sigma(W_z x_t + U_z h_{t-1}), \qquad r_t = \sigma(W_r x_t + U_r h_{t-1}).$$
#
# $W$ and $U$ are matrices of weights, which training finds, and $\sigma(a) = 1/(1 + e^{-a})$ squeezes any
# number between 0 and 1. The reset gate says how much of the old state to consult in making a *candidate* for
# the new one (Equation 5). The update gate then says how much of the state the candidate replaces (Equation
# 6):
#
# $$\tilde h_t = \tanh\big(W_h x_t + U_h (r_t \odot h_{t-1})\big),$$
#
# $$h_t = (1 - z_t) \odot h_{t-1} + z_t \odot \tilde h_t.$$
#
# The sign $\odot$ multiplies element by element, so each of the 128 numbers has gates of its own. Where $z_t$
# is near 0, that number passes along the top of the drawing untouched, for as long as is needed. Last, a
# *dense* layer, which is one weighted sum of $h_t$, gives the settlement at this sample.
#
# Keras differs in three ways. It adds a bias to each sum, and we keep that. Its $z$ is our $1 - z$, which
# only changes the sign of that gate's weights, because $\sigma(-a) = 1 - \sigma(a)$. And its default cell
# applies $r$ after $U_h$, so we ask for `reset_after=False`. Here are the four equations, with the trained
# weights.

# %%
W, U, bias, dense, dense_bias = network.model.get_weights()
(Wz, Wr, Wh), (Uz, Ur, Uh), (bz, br, bh) = (np.split(each, 3, axis=-1) for each in (W, U, bias))
Wz, Uz, bz = -Wz, -Uz, -bz

h, outputs = np.zeros(len(Uz)), []
for x_t in network.encode(named)[1]:  # acceleration and speed, scaled
    z = sigmoid(x_t @ Wz + h @ Uz + bz)
    r = sigmoid(x_t @ Wr + h @ Ur + br)
    candidate = np.tanh(x_t @ Wh + (r * h) @ Uh + bh)
    h = (1 - z) * h + z * candidate
    outputs.append(h @ dense + dense_bias)

by_hand_mm = np.ravel(outputs) * network.scale[-1] + network.mean[-1]
print(f"Largest difference from the library: {abs(by_hand_mm - network.predict(named)[1]).max():.3f} mm")

# %% [markdown]
# ## Training, as the paper says
#
# The paper fixes the two layers, the 128 units, the learning rate of 0.0005, and the *loss* that training
# lowers: the mean squared error (MSE) of the settlement. For all that it leaves open we take the most
# ordinary choice, and we call the whole the **plain recipe**:
#
# - Each signal is turned into *z-scores*: less its mean, over its standard deviation.
# - Each *step* takes a *batch* of 16 records at random.
# - The weights are moved by *Adam*, the usual optimiser, which [chapter 11](11_hyperparameters.ipynb)
#   explains.
#
# Here are twenty steps in plain Keras, and the same twenty by the library.

# %%
train = dataset.train
x = np.stack([train.signals["acceleration"], train.signals["speed"]], axis=-1)
y = train.settlement_mm[..., None]
spread = np.where(x.std(axis=(0, 1)) > 1e-6, x.std(axis=(0, 1)), 1)  # at one speed, that input has none
x, y = (x - x.mean(axis=(0, 1))) / spread, (y - y.mean()) / y.std()

keras.utils.set_random_seed(0)
gru = keras.layers.GRU(128, return_sequences=True, reset_after=False)
model = keras.Sequential([keras.Input((None, 2)), gru, keras.layers.Dense(1)])
model.compile(keras.optimizers.Adam(learning_rate=0.0005), loss="mse")
for batch in np.random.default_rng(0).integers(len(x), size=(20, 16)):
    model.train_on_batch(x[batch], y[batch])

library = tb.train_network(dataset, recipe="paper", steps=20, seed=0).model
difference = max(abs(a - b).max() for a, b in zip(model.get_weights(), library.get_weights(), strict=True))
print(f"Largest difference from the library in any weight: {difference:.4f}")

# %% [markdown]
# Left to itself, `tb.train_network(dataset, recipe="paper")` goes on until it has *converged*: until 3,000
# more steps no longer lower the validation loss by a tenth. It then keeps the weights that did best in
# validation.
#
# The paper has a rule of its own. It stops at "MSE ≤ 0.01", and gives no unit. (Its Equation 7 also leaves
# out the $1/m$ of a mean.) In our z-scores that means an error of a tenth of the settlement's spread, which a
# deep dip can meet while a shallow one is still unseen. We trained one network to that rule as well. These
# two are always the shipped networks, on their own test cases.

# %%
converged, stopped = gru_recipes.load("plain_single_0"), gru_recipes.load("plain_single_stopped")
figure = gru_figures.stopping(converged, gru_recipes.papers_stop(converged))
chapter.figure(figure, "gru_stopping", "The plain recipe's losses, and where the paper's rule would stop it")

their_cases = Protocol().record(Protocol().cases("single")[:2])
for label, each in (("By the paper's rule", stopped), ("Converged", converged)):
    fits = ", ".join(f"{name} {r2:.4f}" for name, r2 in each.score(their_cases)["r2"].items())
    print(f"{label}, at step {each.history['step'].iloc[-1]:,.0f}: R² is {fits}")

# %% [markdown]
# ## Three scores
#
# For true values $y$, estimates $\hat y$, and a bar for the mean, the paper's Equations 8 to 10 are
#
# $$\mathrm{nRMSE} = \frac{\sqrt{\overline{(y - \hat y)^2}}}{\bar y}, \qquad
# \mathrm{MAPE} = \overline{\left|\frac{y - \hat y}{y}\right|},$$
#
# $$R^2 = 1 - \frac{\overline{(y - \hat y)^2}}{\overline{(y - \bar y)^2}}.$$
#
# $R^2$ is 1 for a perfect answer, and 0 for a flat line at the mean; $1 - R^2$ is the *unexplained variance*.
# Each score has a quirk. nRMSE takes the sign of $\bar y$, and the paper counts settlement as negative. MAPE
# divides by zero outside the dip, and by almost zero at its edges. $R^2$ is generous to deep dips. As the
# paper seems to, we take the first two over the dip and $R^2$ over the whole record. See what one error of
# 0.5 mm does:

# %%
for name, true_mm in zip(named.names, -named.settlement_mm, strict=True):
    dip_mm = true_mm[true_mm < 0]
    nrmse, mape = metrics.nrmse(dip_mm, dip_mm + 0.5), metrics.mape(dip_mm, dip_mm + 0.5)
    print(f"{name}: nRMSE {nrmse:.1f} %, MAPE {mape:.1f} %, R² {metrics.r2(true_mm, true_mm + 0.5):.4f}")

# %% [markdown]
# ## The paper beside ours
#
# The paper trains on three sets of inputs: acceleration, wheel-rail force, and both, each with speed. We give
# the force as its dynamic part, without the static load. Figure 4 is the plain recipe.

# %%
names = {"acceleration": "single_0", "force": "force", "both": "both"}
plain = {label: protocol.network(f"plain_{name}") for label, name in names.items()}
chapter.figure(
    gru_figures.input_combinations(named, plain), 4, "Settlement from three sets of inputs, and its error"
)

# %% [markdown]
# Table 1 has three columns for each score: the paper's, the plain recipe's, and that of **our recipe**. Ours
# makes seven additions, which [chapter 11](11_hyperparameters.ipynb) lists and weighs. Training starts from
# random weights, so for acceleration each of our two columns is the median of three seeds.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Score each network, and keep the accounts
seeds = {recipe: protocol.seeds(f"{recipe}_single") for recipe in ("plain", "ours")}
others = {recipe: [protocol.network(f"{recipe}_{name}") for name in ("force", "both")] for recipe in seeds}
paper_b.beside(chapter, 1, *(paper_b.table_1(named, seeds[recipe], others[recipe]) for recipe in seeds))

# %% [markdown]
# The plain recipe does as well as the paper says, and as the paper found, the small dip is the harder. But
# the paper also concludes that the force is a poor input, and in our table it is not. Why should it be? The
# four wheelsets are all that holds the car up. So by Newton's law their dynamic forces add up to the car's
# masses times their accelerations, and the body is most of that mass. One wheelset carries about a quarter of
# that sum, and a part from pitch. So once a mean over 2 m has removed the rattle of the fasteners, its force
# follows the ride closely on long waves.
#
# That changes if the static load is left in, as the paper may have done. Passengers then move the signal by
# tens of times more than a dip does, and z-scores shrink the dip's part to almost nothing.

# %%
whole_force = protocol.network("plain_total_force")
fits = {"acceleration": network, "dynamic force": plain["force"], "whole force": whole_force}
table = pd.DataFrame({label: each.score(named)["r2"].map(paper_b.rounded_r2) for label, each in fits.items()})
chapter.table(
    table, "gru_static_load", "R² of the plain recipe from the force, with and without its static load"
)

# %% [markdown]
# Read that way, the paper's conclusion holds. (It blames something else: that each element of the track
# differs. Within a run our fasteners are all alike, so we cannot test that.)
#
# ## Where it fails
#
# Every record so far had the same roughness, and a dip at 180 m. A network can learn that roughness by heart
# and subtract it, and can count its way to the dip. To see how easy that makes the task, drop the network.
# *Ridge regression* makes each of the 141 answers a weighted sum of the 141 accelerations. With the records
# as the rows of $X$ and their settlement as the rows of $Y$, the weights that minimise the squared error,
# plus a small penalty $\alpha$ on their own squares, are
#
# $$B = (X^\top X + \alpha I)^{-1} X^\top Y .$$

# %%
X, Y = train.signals["acceleration"], train.settlement_mm
mean_x, mean_y = X.mean(axis=0), Y.mean(axis=0)
B = np.linalg.solve((X - mean_x).T @ (X - mean_x) + 1e-4 * np.eye(141), (X - mean_x).T @ (Y - mean_y))


def ridge_r2(records: tb.Records) -> pd.Series:
    estimate_mm = (records.signals["acceleration"] - mean_x) @ B + mean_y
    return pd.Series(metrics.r2(records.settlement_mm, estimate_mm), records.names)


print(ridge_r2(named).round(5).to_string())

# %% [markdown]
# A fit that takes a millisecond matches or beats every network in Table 1. So that table cannot tell us
# whether a GRU understands a ride. A real line has roughness that no network has met, and dips anywhere. We
# test as the paper did not: with the dip moved by 30 m, and on ten fresh profiles, of which we give the
# median. In brackets is the range over the seeds.

# %%
cases = protocol.cases("single")[:2]
trials = {
    "as in the paper": named,
    "dip moved": protocol.record(cases, centre_m=150),
    "fresh profiles": protocol.fresh(cases),
}
rows = {}
for trial, records in trials.items():
    columns = {
        recipe: r2_by_case(networks, records).apply(paper_b.spread, axis=1)
        for recipe, networks in seeds.items()
    }
    columns["ridge"] = ridge_r2(records).groupby(level=0).median().map(paper_b.spread)
    rows[trial] = pd.DataFrame(columns).loc[list(named.names)]
chapter.table(
    pd.concat(rows, names=["test", "case"]), "gru_fresh_track", "R² on track that the networks have not seen"
)

# %% [markdown]
# Every method falls below the paper's scores, and an $R^2$ under zero is worse than a flat line. Our recipe's
# extra decimals in Table 1 were decimals of memory. So Table 1 shows that a GRU can tell apart sixty dips on
# one known piece of track. It does not show that it can survey a railway. [Chapter 18](18_any_track.ipynb)
# trains a network that has nothing to memorise.
#
# ## Try it
#
# Roughness 0 is the one that the network knows. Move the dip a few metres, and then change the roughness.


# %%
def read(depth_mm: int = 10, length_m: int = 60, centre_m: int = 180, roughness: int = 1) -> Figure:
    case = tb.Case(protocol.speeds_m_s[0], length_m, depth_mm)
    return gru_figures.reading(protocol.record([case], [roughness], centre_m=centre_m), network)


chapter.figure(read(), "gru_on_fresh_track", "The plain recipe on a profile that it has not seen")

# %%
explore(
    read,
    depth_mm=slider(10, 5, 100, 5),
    length_m=slider(60, 20, 100, 10),
    centre_m=slider(180, 100, 260, 2),
    roughness=slider(1, 0, 9, 1),
)

# %% [markdown]
# ## Exercises
#
# **1.** Suppose that a unit's update gate stays at a constant $z$. Derive how much of its state is left after
# $n$ samples. How small must $z$ be for it to remember across a dip of 100 m?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Each step multiplies the old state by $1 - z$, so $(1 - z)^n$ of it is left, which for small $z$ is about
# $e^{-nz}$. The memory therefore lasts about $1/z$ samples. A dip of 100 m is 50 samples, so $z$ must be
# about 0.02. An untrained gate has sums near zero, and so $z = \sigma(0) = 0.5$: it forgets within a few
# metres. Much of early training goes on learning to remember.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for z in (0.5, 0.1, 0.02):
        print(f"z = {z}: {(1 - z) ** 50:.1%} is left after 100 m")

# %% [markdown]
# **2.** Suppose that a perfect instrument gave you the rail's exact level, and you called all of it
# settlement. Derive the $R^2$ that this would score on a dip $h_0$ deep and $\lambda_0$ long, in a record of
# length $L$, with roughness of variance $s^2$. Work it out for Table 1's cases.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The error is the roughness, so the unexplained variance is $s^2$ over the variance of the settlement. Over
# its own length, a cosine dip has the mean $h_0/2$ and the mean square $3h_0^2/8$. It fills the share
# $p = \lambda_0/L$ of the record, so
#
# $$R^2 = 1 - \frac{s^2}{h_0^2\,(3p/8 - p^2/4)}.$$
#
# On class 6 track that is below the paper's score for the deep dip, and below zero for the shallow one. A
# network beats a perfect instrument only by what it knows beforehand: here, the roughness itself, and that
# dips are cosines.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    variance_mm2 = tb.fra6_roughness(20_000, (1, longest_wave_m)).level_mm.var()
    for case in cases:
        p = case.length_m / 280
        print(f"{case}: R² = {1 - variance_mm2 / (case.depth_mm**2 * (3 * p / 8 - p**2 / 4)):.3f}")

# %% [markdown]
# **3.** No training record is free of settlement. What does the network report on track that has none?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# On the profile that it knows, it can subtract the roughness, and finds little left. On a fresh one, every
# bump is unexplained, and the only explanation that it has ever been shown is a dip near 180 m. A test with
# no sound track in it cannot reveal this.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for label, offset in (("Known", 0), ("Fresh", 1)):
        sound = protocol.record([tb.Case(protocol.speeds_m_s[0], 60, 0)], [offset])
        print(f"{label} roughness: up to {abs(network.predict(sound)).max():.1f} mm that is not there")
