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
# # 03. The network
#
# **Can a small neural network tell the wave of a deformation from the waves of ordinary track?**
#
# This chapter covers sections 3.2, 4.1 and 4.2 of Paper A, with Figures 5, 6, 9 and 10 and Tables 1 and 2.
# The paper's four lines are private. Ours have the same lengths and are simulated, and their labels come from
# the simulator's own truth. What the text says of the results holds at the default parameters.

# %% tags=["parameters"]
retrain = False  # True trains both recipes afresh, at the paper's size, in about two minutes
classroom_epochs = 150  # of the plain recipe, if training; ours gets a tenth as many
seed = 0  # of what is trained here
labels_file = "my_labels.csv"  # where the labels that you give are kept

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import trackbed as tb
from support import level_schematics, look, paper_a, paper_a_scores, waveforms
from support.chapter import Chapter
from support.exercises import solution
from support.labeller import Labeller, candidates_m
from support.labels import line_windows
from support.widgets import explore, slider
from trackbed import filters, metrics
from trackbed.models import backend, cnn
from trackbed.plots import style

keras = backend.keras()  # `import keras`, without TensorFlow's notices
chapter = Chapter("A")

# %%
lines = {name: paper_a.paper_line(name) for name in paper_a.LINES}
windows = {name: line_windows(line) for name, line in lines.items()}

ten_km = filters.low_pass(lines["Line 1"].level.between(2_100_000, 2_110_000))
chapter.figure(
    waveforms.labelled(ten_km, windows["Line 1"].labels), 9, "Ten km of Line 1 with its labelled windows"
)

# %% [markdown]
# ## Windows and labels
#
# The network looks at one *window* at a time: 120 m of low-passed level, or 480 samples. In the paper, three
# experts picked out the windows that looked like deformations (label 1), and put an ordinary one (label 0)
# between each two, so that the classes balance. We have the truth in their place, and use it like this:
#
# - A **positive** is centred on a deformation or a vertical curve whose own trace peaks at 2 mm or more. A
#   curve longer than the window shows only at its ends, so its window goes on the higher end.
# - A **negative** lies between two positives, clear of every event. Every other one sits on the highest wave
#   of its stretch, since easy negatives would flatter the network.
# - Each window is then moved by a **random step** of up to 8 m.
#
# An event under 2 mm is in neither class. Remember that; we shall count them later.
#
# The first 90 % of each line is for training, and the last 10 % for the test. Splitting by position matters:
# neighbouring windows share their track, so a random split would test on what was learnt.

# %%
training, test = {}, {}
for name in lines:
    training[name], test[name] = windows[name].split(0.9)
    print(f"{name}: {len(training[name]):,} windows to train on, {len(test[name])} to test on")

# %% [markdown]
# ## The network
#
# Its working part is the *convolution*. A kernel of five weights slides along the input, and at each place
# multiplies and adds. A layer has several outputs, or *channels*. With $*$ for the convolution, kernels $K$
# and a constant *bias* $B$, layer $d$ turns its $C$ channels into the next layer's by the paper's Equation 2.
# A *ReLU* then sets negative values to zero; without it, a stack of layers would add up to one linear filter.
#
# $$Y_i^{d+1} = \max\Big(0,\; B_i^d + \sum_{j=1}^{C} K_{ij}^d * Y_j^d\Big)$$

# %%
figure = level_schematics.convolution([0, 1, 1, 0, -2, -4, -2, 0, 1, 1, 0, 0], [1, 0, -2, 0, 1])
chapter.figure(figure, 6, "One step of a convolution")

# %% [markdown]
# This kernel answers most strongly at the bottom of a dip. The network learns its own kernels. After each
# convolution, *pooling* keeps the larger of each two neighbours, so that the next kernel sees twice as far.
# At the end, two *dense* layers take weighted sums of everything. Two devices keep the network from learning
# its windows by heart. In training, *dropout* silences a fifth of the first dense layer's outputs at random,
# so that none is relied on alone. And an *L2 penalty* adds the squares of the weights to the loss, so that
# they stay small.

# %%
keras.utils.set_random_seed(seed)
layers, penalty = keras.layers, keras.regularizers.L2(1e-5)
network = keras.Sequential([keras.Input((480, 1))])
for channels in (4, 8, 16, 32):
    network.add(layers.Conv1D(channels, 5, padding="same", activation="relu", kernel_regularizer=penalty))
    network.add(layers.MaxPool1D(2))
network.add(layers.Flatten())
network.add(layers.Dense(128, "relu", kernel_regularizer=penalty))
network.add(layers.Dropout(0.2))
network.add(layers.Dense(1, kernel_regularizer=penalty))

chapter.figure(level_schematics.network(network), 5, "The one-dimensional convolutional network")
chapter.table(paper_a_scores.layers_of(network), 1, "The network's layers")
print(f"{network.count_params():,} weights in all.")

# %% [markdown]
# ## Training, as the paper says
#
# The *loss* says how wrong the network is. The paper takes the mean squared difference between each window's
# output $\hat y$ and its label $y$, plus the penalty:
#
# $$L = \frac{1}{m}\sum_{k=1}^{m} (\hat y_k - y_k)^2 + \lambda \sum w^2 .$$
#
# *Stochastic gradient descent* lowers it. Take a small *batch* of $m$ windows at random, work out how the
# loss changes with each weight $w$, and move every weight a little the other way:
#
# $$w \leftarrow w - \eta\,\frac{\partial L}{\partial w}, \qquad \eta = 0.001 .$$
#
# That is all that the paper states. For the rest we take the most ordinary values: the level in millimetres
# as it comes, $\lambda = 10^{-5}$, and Keras's own batch of 32. We call this the **plain recipe**. An *epoch*
# is one pass through the windows. The last tenth of the training stretch is held back for *validation*: it
# shows when to stop, and leaves the test unseen. Here is one epoch on the shortest line.

# %%
fitted, held_back = training["Line 3"].split(0.9)
keras.utils.set_random_seed(seed)
network.compile(keras.optimizers.SGD(learning_rate=0.001), loss="mse")
_ = network.fit(fitted.level_mm, fitted.label, batch_size=32, epochs=1, verbose=0)

library = tb.build_cnn(seed)
_ = tb.train_cnn(library, training["Line 3"], epochs=1, seed=seed, recipe="paper")
difference = abs(network(held_back.level_mm) - library(held_back.level_mm)).numpy().max()
print(f"Largest difference from the library's output after one epoch: {difference:.4f}")

# %% [markdown]
# `tb.train_cnn(..., recipe="paper")` is those lines, run on until the validation loss has not fallen for 50
# epochs. That takes some minutes, so we load the result. We also load **our recipe**, which adds three
# things:
#
# - *Momentum*: each step keeps nine tenths of the last, so the weights gather speed down a long slope.
# - *Mirroring*: each window is also shown reversed and upside down, since a deformation is one either way.
# - *More draws*: each event gives four windows, each with its own random step, and each with a new negative.
#
# Training starts from random weights, so each recipe was run with three seeds.

# %%
if retrain:
    plain, ours = [tb.build_cnn(seed)], [tb.build_cnn(seed)]
    lessons = list(training.values())
    losses = tb.train_cnn(plain[0], lessons, classroom_epochs, seed=seed, recipe="paper")
    our_losses = tb.train_cnn(ours[0], lessons, max(classroom_epochs // 10, 1), seed=seed)  # on one draw
else:
    plain, ours = (
        [paper_a.load(f"{recipe}_{each}") for each in paper_a.SEEDS] for recipe in ("plain", "ours")
    )
    losses, our_losses = paper_a.load_losses("plain_0"), paper_a.load_losses("ours_0")
model = plain[0]

figure, ax = plt.subplots(figsize=look.column())
ax.loglog(losses["val_loss"], color=style.PAPER, label="plain recipe")
ax.loglog(our_losses["val_loss"], color=style.OURS, label="our recipe")
ax.set(xlabel="Epoch", ylabel="Validation loss")
ax.legend()
chapter.figure(figure, "cnn_losses", "The validation loss by epoch")

# %% [markdown]
# ## Four scores
#
# An output above 0.5 says "deformation". Each test window is then a true or a false positive (TP, FP), or a
# true or a false negative (TN, FN). The paper's Equations 4 to 7 make four scores of those counts:
#
# $$\text{precision} = \frac{TP}{TP + FP}, \qquad \text{recall} = \frac{TP}{TP + FN},$$
#
# $$\text{accuracy} = \frac{TP + TN}{TP + TN + FP + FN},$$
#
# $$F_1 = \frac{2 \times \text{precision} \times \text{recall}}{\text{precision} + \text{recall}}.$$
#
# *Precision* is the share of the alarms that are right, and *recall* the share of the deformations that raise
# one. Recall is easy if you always alarm, and precision if you alarm only on the surest case. F1 is high only
# if both are.

# %%
called = cnn.predict(model, test["Line 1"].level_mm) > 0.5
true = test["Line 1"].label == 1
tp, fp, fn = np.sum(called & true), np.sum(called & ~true), np.sum(~called & true)
precision, recall = tp / (tp + fp), tp / (tp + fn)
print(f"Line 1 by hand: F1 = {100 * 2 * precision * recall / (precision + recall):.1f} %")
print(f"By the library: F1 = {metrics.classification(true, called)['f1']:.1f} %")

# %% [markdown]
# ## The paper beside ours
#
# Table 2 is for the plain recipe's first seed. Before we admire it, we need something to compare it with. The
# simplest rival calls a window a deformation if its highest wave passes a *threshold*, which we choose on the
# training windows.


# %%
def highest_mm(windows: tb.Windows) -> np.ndarray:
    return abs(windows.level_mm).max(axis=(1, 2))


heights_mm = np.concatenate([highest_mm(each) for each in training.values()])
labels = np.concatenate([each.label for each in training.values()])
limit_mm = max(np.arange(1, 3, 0.05), key=lambda mm: metrics.classification(labels, heights_mm, mm)["f1"])
print(f"The best threshold on the training windows is {limit_mm:.2f} mm.")

plain_tables, our_tables = (
    [paper_a_scores.of_network(each, test) for each in side] for side in (plain, ours)
)
by_threshold = paper_a_scores.of_calls(
    {name: highest_mm(each) > limit_mm for name, each in test.items()}, test
)
paper_a_scores.table_2(chapter, plain_tables, our_tables, by_threshold)

# %% [markdown]
# The second table sets the paper beside both recipes and the threshold: the median over the seeds, with their
# range. Do not read much into the decimals, the paper's or ours. On Line 3, one window is worth well over a
# point of F1, and the [scorecard](17_scorecard.ipynb) shows how far chance alone can move the average.
#
# A few hundred test windows cannot say what each of our additions is worth, so for that we draw a fifth line,
# with many more. Each of the last three networks lacks one addition. These are always the shipped networks.

# %%
fifth = tb.simulate_line(1200, seed=50, deformations=1.5)
usual = line_windows(fifth)
names = ["plain_0", "ours_0", "without_momentum", "without_mirroring", "without_draws"]
calls = {
    name.replace("_0", "").replace("_", " "): cnn.predict(paper_a.load(name), usual.level_mm) > 0.5
    for name in names
}
calls["threshold"] = highest_mm(usual) > limit_mm

scores = pd.DataFrame({name: metrics.classification(usual.label, each) for name, each in calls.items()}).T
ablation = scores[["fp", "fn"]].astype(int).assign(f1=scores["f1"].round(1)).rename_axis("method")
chapter.table(
    ablation, "cnn_ablation", f"What each addition is worth, on the {len(usual):,} windows of a fifth line"
)

# %% [markdown]
# Each addition is worth a few windows in two thousand, and all three together about a third of a point. That
# is no more than the luck of a seed.
#
# The paper also reports under 8 ms for a window, on two graphics cards. The table has the times that one
# processor core took when the shipped weights were made, and the line above it is for this machine.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# The time that the network takes
start = time.perf_counter()
_ = cnn.predict(model, test["Line 1"].level_mm)
print(f"Timing: {1000 * (time.perf_counter() - start) / len(test['Line 1']):.2f} ms for a window")
paper_a_scores.seconds(chapter, sum(map(len, test.values())))

# %% [markdown]
# ## Where it fails
#
# Here is one mistake of each kind from Line 1's test stretch, as in the paper's Figure 10. Grey is the
# record, and black is what the network saw.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# The mistakes nearest to an output of 0.5
mistakes = paper_a_scores.nearest_mistakes(chapter, model, test["Line 1"])
chapter.figure(waveforms.close_ups(lines["Line 1"].level, mistakes), 10, "Two of the network's mistakes")

# %% [markdown]
# As the paper found, the eye does no better. Now and then ordinary track makes a wave of 2 mm, or the track
# around an event cancels its wave. Has the network learnt shapes at all, or only height? And what of the
# events under 2 mm, which the labels left out? We put those back, and score by size.

# %%
peaks_mm = np.concatenate([line.truth["peak_mm"] for line in lines.values()])
print(f"The labels leave out {np.mean(peaks_mm < 2):.0%} of the events on the four lines.")

faint = line_windows(fifth, positive_mm=0.5)
methods = {
    "plain recipe": cnn.predict(model, faint.level_mm) > 0.5,
    "threshold": highest_mm(faint) > limit_mm,
}
size = pd.cut(faint.labels["peak_mm"], [0.5, 1, 1.5, 2, 2.5, 3, 4, 6])
from_1_mm = (faint.label == 0) | (faint.labels["peak_mm"] >= 1)
figure, ax = plt.subplots(figsize=look.column())
for (name, called), colour in zip(methods.items(), (style.PAPER, style.BASELINE), strict=True):
    recall = 100 * pd.Series(called).groupby(size, observed=True).mean()
    ax.plot([each.mid for each in recall.index], recall, "o-", color=colour, label=name)
    f1 = metrics.classification(faint.label[from_1_mm], called[from_1_mm])["f1"]
    print(f"With the events of 1-2 mm kept, the {name} has an F1 of {f1:.1f} %.")
ax.set(xlabel="Peak of the event's own trace (mm)", ylabel="Recall (%)")
ax.legend()
chapter.figure(figure, "recall_by_size", "The share of events that are called, against their size")

# %% [markdown]
# The two curves are nearly one. Both are perfect on large events and both collapse below 2 mm, where our
# labels stop. So a high F1 is mostly a statement about which windows were chosen, and a plain threshold earns
# nearly all of it. [Chapter 12](12_whole_line.ipynb) sets a harder and more useful test.
#
# ## Be the expert
#
# You can do what the paper's experts did. The buttons below offer you windows from 300 km of line, half of
# them its highest waves. Each label is saved in `labels_file` as you give it. For a record of your own, put
# `tb.read_level("run.csv")` in the first line.

# %%
my_level = fifth.level.between(0, 300_000)
labeller = Labeller(my_level, candidates_m(my_level), labels_file)
labeller.show()

# %% [markdown]
# When you have given twenty labels or more, run the next cell to train on them; until then it borrows the
# simulator's. It also shows how to depart from the paper. `ScanSettings` holds the filter, the window's
# length and the output's cut-off, and the trained model carries them into `identify`. The model here is as
# small as they come. If the split leaves only a handful of test windows, a warning says so.

# %% tags=["nbval-ignore-output"]
my_labels = labeller.labels if len(labeller.labels) >= 20 else usual.labels.query("position_m < 299_000")
settings = tb.ScanSettings(window_m=150, pass_m=55, stop_m=38)
mine, held_out = tb.cut_windows(my_level, my_labels[["position_m", "label"]], settings=settings).split(0.8)

keras.utils.set_random_seed(seed)
small = [layers.AveragePooling1D(24), layers.Flatten(), layers.Dense(32, "relu"), layers.Dense(1, "sigmoid")]
my_model = keras.Sequential([keras.Input((settings.samples, 1)), *small])
my_model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy", steps_per_execution=32)
_ = tb.train_cnn(my_model, mine, epochs=8, seed=seed)

f1 = metrics.classification(held_out.label, cnn.predict(my_model, held_out.level_mm))["f1"]
print(f"Trained on {len(mine)} windows. F1 on {len(held_out)} others: {f1:.1f} %.")
print(tb.identify(my_level.between(270_000, 300_000), fifth.ledger, model=my_model).summary()[0])

# %% [markdown]
# ## Try it
#
# Plant a dip in ordinary track, and find the least depth that the network accepts. How does that depend on
# the dip's length?

# %%
ordinary = tb.simulate_line(1, seed=4, deformations=0).level


def plant(depth_mm: float = 8, length_m: float = 80) -> Figure:
    x = ordinary.position_m
    dip = filters.waveband(tb.Level(x, tb.Deformation(500, length_m, depth_mm).profile_mm(x)))
    both = tb.Level(x, ordinary.level_mm + dip.level_mm)
    window = tb.cut_windows(both, pd.DataFrame({"position_m": [500], "label": 1}), waveband_m=120)
    title = f"Output {cnn.predict(model, window.level_mm)[0]:.2f}"
    return waveforms.close_ups(both, window.labels.assign(type="unknown", title=title), columns=1)


chapter.figure(plant(), "planted_dip", "The network's output for a planted dip")

# %%
explore(plant, depth_mm=slider(8, 0, 30, 1), length_m=slider(80, 30, 200, 10))

# %% [markdown]
# ## Exercises
#
# **1.** The test windows are half positive. Suppose that only a share $p$ of the windows were, with the same
# recall $r$ and the same share $q$ of negatives called wrongly. Derive the precision, and work it out for one
# window in a hundred.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# Of $N$ windows, $pN$ are positive and $rpN$ of those are called. The other $(1 - p)N$ are negative, and
# $q(1 - p)N$ of those are called too. So
#
# $$\text{precision} = \frac{rp}{rp + q\,(1 - p)}.$$
#
# Recall belongs to the network, but precision belongs to the network and the line together. Once $p$ falls to
# about $q$, half of the alarms are false, although the network has not changed.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    total = plain_tables[0].drop("Average").sum()
    r, q = total["tp"] / total["positive"], total["fp"] / total["negative"]
    print(f"With r = {r:.3f} and q = {q:.3f}, the precision is {0.01 * r / (0.01 * r + 0.99 * q):.0%}.")

# %% [markdown]
# **2.** Implement the network's first layer, Equation 2 with one input channel, in NumPy. Check it against
# Keras on one window.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The layer's weights have the shape (5, 1, 4): five taps, one input, four outputs. For each output, slide its
# five taps along the window, add its bias, and set negative values to zero. What Keras calls a convolution
# does not reverse the kernel, so NumPy's name for it is `correlate`. The mode "same" pads each end with
# zeros, as the layer does.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    kernels, biases = model.layers[0].get_weights()
    window = test["Line 1"].level_mm[:1]
    sums = [np.correlate(window[0, :, 0], kernels[:, 0, i], "same") + biases[i] for i in range(4)]
    by_hand = np.maximum(0, np.transpose(sums))
    print(f"Largest difference from Keras: {abs(by_hand - model.layers[0](window)[0].numpy()).max():.4f}")

# %% [markdown]
# **3.** Halve every test window of Line 1, which leaves each shape as it was. What share of the positives
# does the network still call?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# A judge of shape alone would call the same windows as before. A judge of height would keep only those that
# were twice as high as they needed to be. Compare the network with the threshold, which we know to be the
# second kind.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    halved = test["Line 1"].level_mm[test["Line 1"].label == 1] / 2
    print(f"The network: {np.mean(cnn.predict(model, halved) > 0.5):.0%}")
    print(f"The threshold: {np.mean(abs(halved).max(axis=(1, 2)) > limit_mm):.0%}")
