"""Paper B's network (section 2.2), and how it, or any Keras model in its place, is trained."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from time import process_time
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd

from trackbed.errors import InputError
from trackbed.models.backend import keras, load_arrays, save_arrays
from trackbed.models.gru_data import Dataset, Records
from trackbed.models.network import Network, stack_inputs
from trackbed.models.recipes import choose_recipe
from trackbed.models.ride_reading import Scope
from trackbed.progress import bar
from trackbed.validation import require, require_kind

INPUTS = ("acceleration", "speed")
BATCH = 16  # records in a step; the paper gives no number
ROUND = 100  # steps between one look at the validation set and the next
# Training has converged when the validation loss falls by under a tenth in 3,000 steps.
PATIENCE_STEPS, LEAST_GAIN = 3000, 0.1
MOST_TRAINING_STEPS = 60_000  # twice what the paper's recipe needs
HISTORY = ["step", "train_mse_mm2", "validation_mse_mm2", "validation_unexplained", "cpu_s"]
# Standard deviations after scaling. Strong inputs let the faint signal of a long, shallow dip move the gates.
SCALED_SD = {"acceleration": 4.0, "force": 4.0, "settlement": 0.5}
CLIP_NORM = 0.02  # so low that it clips nearly every early step, which evens out large and small dips
LONGEST_MEMORY = 10  # steps: the length of the shortest dip


@dataclass(frozen=True)
class GruRecipe:
    """What Paper B leaves open about training. The defaults are the most ordinary values, and add nothing.

    Parameters
    ----------
    optimiser : {"adam", "soap"}, default "adam"
        SOAP (Vyas and others, 2024) is Adam along the principal axes of each weight matrix's gradients.
    delay_m : float, default 0
        The answer for a place is read this much further on, so the network sees a little ahead.
    weighted_loss : bool, default False
        Whether a record counts for less the more its settlement varies, so that small dips count too.
    averaging : bool, default False
        Whether the running mean of the weights is kept, in place of the latest.
    clipping : bool, default False
        Whether large gradients are scaled down.
    input_gain : bool, default False
        Whether acceleration and force are scaled to a standard deviation of 4 and settlement to 0.5, not 1.
    long_memory : bool, default False
        Whether an untrained GRU's units start with memories of one to ten steps, not all alike.
    steps : int, optional
        By default, as many as it takes for the validation loss to fall by under a tenth in 3,000 steps.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.GruRecipe(delay_m=20).optimiser
    'adam'
    """

    optimiser: str = "adam"
    delay_m: float = 0.0
    weighted_loss: bool = False
    averaging: bool = False
    clipping: bool = False
    input_gain: bool = False
    long_memory: bool = False
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.optimiser not in ("soap", "adam"):
            raise InputError(f"The optimiser must be soap or adam, not {self.optimiser!r}.")
        require("delay_m", self.delay_m, least=0)
        require("steps", 1 if self.steps is None else self.steps, least=1, whole=True)


GRU_RECIPES = {
    "paper": GruRecipe(),
    "ours": GruRecipe(
        optimiser="soap",
        delay_m=20.0,
        weighted_loss=True,
        averaging=True,
        clipping=True,
        input_gain=True,
        long_memory=True,
        steps=3000,
    ),
}


def build_gru(units: int = 128, inputs: int = 2, seed: int = 0) -> Any:
    """Paper B's network, untrained: one GRU layer and one dense layer, of stock Keras.

    Parameters
    ----------
    units : int, default 128
        The size of the GRU's state.
    inputs : int, default 2
        The number of signals that it reads.
    seed : int, default 0
        For the first weights.

    Returns
    -------
    keras.Sequential
        From (batch, steps, inputs) to (batch, steps, 1).

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.build_gru().count_params()
    50433
    """
    require("units", units, least=1, whole=True)
    k = keras()
    k.utils.set_random_seed(seed)
    gru = k.layers.GRU(int(units), return_sequences=True, reset_after=False)  # the cell of Equations 3-6
    return k.Sequential([k.Input((None, inputs)), gru, k.layers.Dense(1)])


def train_network(
    dataset: Dataset,
    model: Any = None,
    inputs: tuple[str, ...] = INPUTS,
    steps: int | None = None,
    learning_rate: float = 0.0005,
    delay_m: float | None = None,
    optimiser: str | None = None,
    seed: int = 0,
    checkpoint: Path | str | None = None,
    label: str = "Training",
    *,
    recipe: str | GruRecipe = "ours",
) -> Network:
    """Train a network to read settlement, and keep the weights that did best in validation.

    Parameters
    ----------
    dataset : Dataset
        Its test records are not read.
    model : keras.Model or Network, optional
        Any that maps (batch, steps, inputs) to (batch, steps, 1), trained in place, with its scaling taken from
        `dataset`. The paper's GRU by default. To go on from a trained network, give the `Network` and not its
        `model`: a copy is trained, which keeps its scaling, inputs and delay.
    inputs : tuple of str, default ("acceleration", "speed")
        Which of the records' signals it reads.
    steps : int, optional
        Batches of 16 records. Overrules the recipe's.
    learning_rate : float, default 0.0005
        The paper's by default.
    delay_m : float, optional
        Overrules the recipe's.
    optimiser : {"soap", "adam"}, optional
        Overrules the recipe's.
    seed : int, default 0
        For the batches, and for the first weights of the default model.
    checkpoint : path, optional
        A file from which an interrupted call resumes.
    label : str, default "Training"
        For the progress bar.
    recipe : {"ours", "paper"} or GruRecipe, default "ours"
        "paper" is Adam on the mean squared error of z-scores, with no delay, until it has converged.
        "ours" is SOAP with a delay of 20 m and every other addition of `GruRecipe`, for 3,000 steps.

    Returns
    -------
    Network

    Raises
    ------
    InputError
        For a model of another shape, and for a checkpoint from other data or settings.

    Examples
    --------
    >>> import trackbed as tb
    >>> dataset = tb.ride_dataset([tb.simulate_ride(1000, seed=seed) for seed in range(4)])
    >>> network = tb.train_network(dataset, tb.build_gru(units=8), steps=100, recipe="paper")
    >>> network.predict(dataset.test).shape
    (3, 141)
    """
    recipe = choose_recipe(
        "train_network", recipe, GRU_RECIPES, steps=steps, delay_m=delay_m, optimiser=optimiser
    )
    require("learning_rate", learning_rate, above=0)
    require("seed", seed, least=0, whole=True)
    require_kind("dataset", dataset, Dataset)
    if isinstance(model, Network):
        if delay_m not in (None, model.delay_m) or tuple(inputs) not in (INPUTS, model.inputs):
            raise InputError("A trained network keeps its own inputs and delay. Leave those arguments out.")
        network = replace(model, model=deepcopy(model.model), scope=Scope.of(dataset.train))
    else:
        model = build_gru(inputs=len(inputs), seed=seed) if model is None else model
        network = _scaled_network(model, dataset.train, tuple(inputs), recipe)
    model = network.model
    x, y, weight = _examples(network, dataset.train, recipe)
    twin = _compiled_twin(model, recipe, learning_rate, x[:1])

    variables = twin.weights + twin.optimizer.variables
    settings = (
        learning_rate,
        seed,
        repr(replace(recipe, steps=None)),
        [tuple(each.shape) for each in variables],
    )
    job = np.array(joblib.hash([x, y, network.encode(dataset.validation), settings]))
    history, best = np.zeros((0, len(HISTORY))), model.get_weights()
    if checkpoint is not None and Path(checkpoint).exists():
        history, best = _resume(Path(checkpoint), job, variables)
    judged_by = HISTORY.index("validation_unexplained" if recipe.weighted_loss else "validation_mse_mm2")

    last_step = int(recipe.steps or MOST_TRAINING_STEPS)
    with bar(None, label, recipe.steps) as progress:
        for done in range(int(history[-1:, 0].sum()), last_step, ROUND):
            if recipe.steps is None and has_converged(history[:, judged_by]):
                break
            started_s, count = process_time(), min(ROUND, last_step - done)
            for rows in np.random.default_rng([seed, done]).integers(len(x), size=(count, BATCH)):
                twin.train_on_batch(x[rows], y[rows], weight[rows])
            spent_s = process_time() - started_s + history[-1:, -1].sum()
            losses, weights = _validate(network, twin, dataset)
            if not len(history) and np.isnan(losses).any():
                raise InputError("The loss is NaN. Check the validation records for NaN, or lower the rate.")
            history = np.vstack([history, [done + count, *losses, spent_s]])
            if history[-1, judged_by] <= history[:, judged_by].min():
                best = weights
            if checkpoint is not None:
                save_arrays(Path(checkpoint), [job, history, *(each.numpy() for each in variables), *best])
            progress.set_postfix_str(f"validation error {losses[1] ** 0.5:.2f} mm rms", refresh=False)
            progress.update(count)
    model.set_weights(best)
    return replace(network, history=pd.DataFrame(history, columns=HISTORY))


def has_converged(losses: np.ndarray) -> bool:
    """Whether the best of the validation losses, one for each round, has stopped falling."""
    earlier = losses[: -PATIENCE_STEPS // ROUND]
    return bool(len(earlier) and losses.min() > (1 - LEAST_GAIN) * earlier.min())


def _scaled_network(model: Any, train: Records, inputs: tuple[str, ...], recipe: GruRecipe) -> Network:
    """The model, with the scaling of the training records."""
    values = stack_inputs(train, inputs)
    mean = np.r_[values.mean(axis=(0, 1)), train.settlement_mm.mean()]
    spread = np.r_[values.std(axis=(0, 1)), train.settlement_mm.std()]
    scale = np.where(spread > 1e-6, spread, 1)  # a database of one speed has no spread in that input
    if recipe.input_gain:
        scale = scale / [SCALED_SD.get(name, 1) for name in (*inputs, "settlement")]
    return Network(model, inputs, recipe.delay_m, mean, scale, pd.DataFrame(), Scope.of(train))


def _examples(network: Network, records: Records, recipe: GruRecipe) -> list[np.ndarray]:
    """Inputs, delayed targets, and the weight of each target in the loss."""
    x, y = network.encode(records), (records.settlement_mm - network.mean[-1]) / network.scale[-1]
    if not (np.isfinite(x).all() and y.var() > 0):
        raise InputError("The training records must hold no NaN, and their settlement must vary.")
    weight = np.ones_like(y)
    if recipe.weighted_loss:  # the floor keeps a record with no dip from taking all the weight
        weight /= np.sqrt(y.var(axis=1, keepdims=True) + 1e-3 * y.var())
    delay = [(0, 0), (x.shape[1] - y.shape[1], 0)]
    y, weight = (np.pad(each, delay).astype(np.float32) for each in (y, weight / weight.mean()))
    return [x, y[..., None], weight]


def _compiled_twin(model: Any, recipe: GruRecipe, learning_rate: float, example: np.ndarray) -> Any:
    """What is trained in the model's place, so that the model itself holds nothing of ours."""
    from trackbed.models.gru_layer import is_papers_gru, quickened
    from trackbed.models.soap import Soap

    needed = f"The model must turn inputs of shape {example.shape} into shape {(*example.shape[:2], 1)}"
    if (takes := getattr(model, "input_shape", (None,))[-1]) not in (None, example.shape[-1]):
        raise InputError(f"{needed}, but it takes {takes} inputs. Check its Input layer.")
    try:
        shape = tuple(model(example).shape)
    except ValueError as error:
        raise InputError(f"{needed}, but it does not accept them. Check its Input layer.") from error
    if shape != (*example.shape[:2], 1):
        raise InputError(
            f"{needed}, not {shape}. A recurrent layer needs return_sequences=True; a convolution, padding."
        )
    for layer in filter(is_papers_gru, model.layers if recipe.long_memory else []):
        if not layer.cell.bias.numpy().any():  # an update gate with the bias log(n) remembers for n steps
            memories = np.linspace(1, LONGEST_MEMORY, layer.units)
            layer.cell.bias.assign(np.r_[np.log(memories), np.zeros(2 * layer.units)])

    kind = Soap if recipe.optimiser == "soap" else keras().optimizers.Adam
    stepper = kind(
        learning_rate, global_clipnorm=CLIP_NORM if recipe.clipping else None, use_ema=recipe.averaging
    )
    twin = quickened(model)
    stepper.build(twin.trainable_variables)
    twin.compile(stepper, "mse", jit_compile=False)
    return twin


def _resume(checkpoint: Path, job: np.ndarray, variables: list[Any]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Put a checkpoint's state in `variables`, and give its history and its best weights."""
    try:
        saved_job, history, *arrays = load_arrays(checkpoint)
    except BadZipFile, EOFError, OSError, ValueError:
        raise InputError(f"{checkpoint} is not a checkpoint. Name another file.") from None
    if str(saved_job) != str(job):
        raise InputError(f"{checkpoint} is from other data or settings. Delete it, or name another file.")
    for variable, array in zip(variables, arrays, strict=False):
        variable.assign(array)
    return history, arrays[len(variables) :]


def _validate(network: Network, twin: Any, dataset: Dataset) -> tuple[list[float], list[np.ndarray]]:
    """The losses of `HISTORY`, and the weights that gave them: the running mean, if the optimiser keeps one."""
    latest = network.model.get_weights()
    twin.optimizer.finalize_variable_values(twin.trainable_variables)
    some = dataset.train.rows(slice(None, None, 1 + len(dataset.train) // 64))
    train_mm2, validation_mm2 = (
        np.mean((network.predict(each) - each.settlement_mm) ** 2, axis=1)
        for each in (some, dataset.validation)
    )
    judged = network.model.get_weights()
    network.model.set_weights(latest)
    # The geometric mean of 1 - R^2 gives a small dip as much say as a large one.
    variance_mm2 = dataset.validation.settlement_mm.var(axis=1)
    unexplained = np.exp(np.log(validation_mm2 / (variance_mm2 + 1e-9)).mean())
    return [train_mm2.mean(), validation_mm2.mean(), unexplained], judged
