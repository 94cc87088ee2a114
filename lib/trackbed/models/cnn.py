"""Paper A's one-dimensional convolutional network (Table 1), its training, and the four lines that train it."""

import json
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trackbed.channel import prepare
from trackbed.errors import InputError
from trackbed.models.backend import WEIGHTS, keras, load_arrays, save_arrays
from trackbed.models.windows import POSITIVE_MM, WINDOW, Windows, balanced_labels, cut_windows
from trackbed.simulator.line import Line, simulate_line

# The paper's four lengths. The seeds and how rough each line is are ours.
LINES = {
    "Line 1": (2294, 1, 1.0),
    "Line 2": (1318, 2, 1.1),
    "Line 3": (532, 3, 1.05),
    "Line 4": (964, 4, 0.9),
}
DRAWS = 4
FILE = "paper_a_cnn.npz"


def paper_line(name: str) -> Line:
    """One of the simulated stand-ins for the paper's lines, "Line 1" to "Line 4"."""
    length_km, seed, roughness = LINES[name]
    return simulate_line(length_km, seed, roughness=roughness, deformations=0.85)


def line_windows(line: Line, draws: int = 1, positive_mm: float = POSITIVE_MM) -> Windows:
    """The balanced, labelled windows of a simulated line. Each draw has other random steps and negatives."""
    channel = prepare(line.level, line.instrument.longest_m or np.inf, despike=False)
    labels = [
        balanced_labels(channel, line.truth, line.seed + draw, positive_mm).assign(draw=draw)
        for draw in range(draws)
    ]
    return cut_windows(channel, pd.concat(labels))


def build_cnn(seed: int = 0, l2: float = 1e-5) -> Any:
    """Table 1's network, untrained. The paper does not give the weight of its L2 term."""
    k = keras()
    k.utils.set_random_seed(seed)
    penalty = {"kernel_regularizer": k.regularizers.L2(l2)}
    layers = [k.Input((WINDOW, 1))]
    for channels in (4, 8, 16, 32):
        layers += [
            k.layers.Conv1D(channels, 5, padding="same", activation="relu", **penalty),
            k.layers.MaxPool1D(2),
        ]
    layers += [k.layers.Flatten(), k.layers.Dense(128, "relu", **penalty), k.layers.Dropout(0.2)]
    return k.Sequential([*layers, k.layers.Dense(1, **penalty)], name="paper_a")


@cache
def _shipped_arrays() -> list[np.ndarray]:
    return load_arrays(WEIGHTS / FILE)


def shipped_cnn() -> Any:
    """A fresh copy of Table 1's network with the weights that `make train` gives it."""
    model = build_cnn()
    model.set_weights(_shipped_arrays())
    return model


def train_cnn(
    model: Any, training: Windows | Sequence[Windows], epochs: int = 30, batch_size: int = 16, seed: int = 0
) -> pd.DataFrame:
    """Train any Keras model on windows, and return its loss and validation loss by epoch.

    The last tenth of each line's windows validates, and the model is left at its best epoch there. Each
    window is also shown reversed and upside down. A model not yet compiled is trained as the paper says, on
    squared error by SGD at a rate of 0.001; the momentum of 0.9 is our choice.
    """
    parts = [each.split(0.9) for each in ([training] if isinstance(training, Windows) else training)]
    fit, check = (
        (np.concatenate([each.level_mm for each in side]), np.concatenate([each.label for each in side]))
        for side in zip(*parts, strict=True)
    )
    if len(set(fit[1])) < 2:
        raise InputError("Training needs windows of both labels. Label more positions.")
    k = keras()
    k.utils.set_random_seed(seed)
    if not model.compiled:
        model.compile(k.optimizers.SGD(0.001, momentum=0.9), "mse", steps_per_execution=64)
    validation = check if len(check[1]) else fit
    best = k.callbacks.EarlyStopping(patience=epochs, restore_best_weights=True)
    mirrored = np.concatenate([sign * fit[0][:, ::way] for sign in (1, -1) for way in (1, -1)])
    history = model.fit(
        mirrored,
        np.tile(fit[1], 4),
        batch_size,
        epochs,
        0,
        [best],
        validation_data=validation,
        validation_batch_size=256,
    )
    return pd.DataFrame(history.history, index=pd.RangeIndex(1, epochs + 1, name="epoch"))


def predict(model: Any, level_mm: NDArray[np.float32]) -> NDArray[np.float32]:
    """The model's output for each window. Above 0.5 means a deformation."""
    outputs = [model.predict_on_batch(level_mm[at : at + 1024]) for at in range(0, len(level_mm), 1024)]
    output = np.concatenate([np.ravel(each) for each in outputs] or [np.empty(0, np.float32)])
    if len(output) != len(level_mm):
        raise InputError(f"The model must give one number for each window of shape ({WINDOW}, 1).")
    return output


def jobs(root: Path) -> list[Callable[[], None]]:
    """What `make train` runs for Paper A."""
    return [partial(_rebuild, root)]


def _rebuild(root: Path) -> None:
    done = root / ".checkpoints" / "paper_a.done"
    if done.exists():
        return
    training, tests = zip(*(line_windows(paper_line(name), DRAWS).split(0.9) for name in LINES), strict=True)
    model = build_cnn()
    losses = train_cnn(model, training)
    save_arrays(WEIGHTS / FILE, model.get_weights())
    folder = root / "data" / "paper_a"
    folder.mkdir(parents=True, exist_ok=True)
    losses.round(5).to_csv(folder / "losses.csv", lineterminator="\n")
    seconds = {}
    for name, test in zip(LINES, tests, strict=True):
        level_mm = test.level_mm[test.labels["draw"] == 0]
        predict(model, level_mm)  # the first call compiles
        start = time.perf_counter()
        predict(model, level_mm)
        seconds[name] = round(time.perf_counter() - start, 4)
    (folder / "prediction_seconds.json").write_text(json.dumps(seconds, indent=1) + "\n")
    done.parent.mkdir(exist_ok=True)
    done.touch()
