"""A trained network with its scaling: what it predicts, how it scores, and its file."""

import json
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, overload
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from trackbed import metrics
from trackbed.errors import InputError
from trackbed.models.any_track import build_any_track
from trackbed.models.backend import WEIGHTS, keras, load_arrays, save_arrays
from trackbed.models.gru_data import SAMPLE_STEP_M, Records
from trackbed.models.ride_reading import PredictedSettlement, Scope, read_along
from trackbed.records import Floats, Ride
from trackbed.simulator.vehicle import Vehicle
from trackbed.validation import require_kind

FORMAT_VERSION = 1
RECORDS_AT_ONCE = 512  # a GRU's gates for so many fit in 150 MB


@dataclass(frozen=True, eq=False)
class Network:
    """A trained network that reads settlement, as `train_network` and `load_network` give it.

    Attributes
    ----------
    model : keras.Model
        Stock Keras, if you gave no layers of your own: `model.save` writes a file that loads without trackbed.
    inputs : tuple of str
        The signals that it reads.
    delay_m : float
        The answer for a place is read this much further on.
    mean, scale : ndarray
        The model works in (value - mean) / scale. There is an entry for each input, and last the settlement's.
    history : DataFrame
        For every hundred steps of training: `step`, `train_mse_mm2`, `validation_mse_mm2`,
        `validation_unexplained` (the geometric mean of 1 - R²) and `cpu_s`.
    scope : Scope
        What it was trained for: `speeds_m_s`, the range of `shaking`, the `samples` in a record, the `vehicle`.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.load_network("any_track").inputs
    ('acceleration', 'speed')
    """

    model: Any
    inputs: tuple[str, ...]
    delay_m: float
    mean: Floats
    scale: Floats
    history: pd.DataFrame
    scope: Scope

    def encode(self, records: Records) -> Floats:
        """The model's input: scaled, and run on by the delay. Where no real samples follow, zeros do.

        Parameters
        ----------
        records : Records
            They must hold the network's `inputs`.

        Returns
        -------
        ndarray
            Of shape (records, steps, inputs).

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.load_network("any_track").encode(tb.record_cases([tb.Case(25, 60, 30)])).shape
        (1, 141, 2)
        """
        values, delay = stack_inputs(records, self.inputs), round(self.delay_m / SAMPLE_STEP_M)
        ahead = np.full((len(values), delay, len(self.inputs)), np.nan)
        for index, name in enumerate(self.inputs):
            known = records.beyond.get(name, ahead[..., index])[:, :delay]
            ahead[:, : known.shape[1], index] = known
        values = np.concatenate([values, np.where(np.isnan(ahead), self.mean[:-1], ahead)], axis=1)
        return ((values - self.mean[:-1]) / self.scale[:-1]).astype(np.float32)

    @overload
    def predict(self, records: Records) -> Floats: ...
    @overload
    def predict(self, records: Ride) -> PredictedSettlement: ...

    def predict(self, records: Records | Ride) -> Floats | PredictedSettlement:
        """The settlement under a ride, or under each of some records.

        A ride is checked against what the network was trained for. Records are not, so that you can see how
        a network fails.

        Parameters
        ----------
        records : Ride or Records
            A ride may run either way, at any length from that of a training record, with gravity left in.

        Returns
        -------
        PredictedSettlement or ndarray
            For a ride, a result whose `table` has `position_m` and `settlement_mm`. For records, the settlement
            in mm at each of their positions. Both are positive down.

        Raises
        ------
        InputError
            If no part of a ride is within the network's speeds, if it shakes far more or less than the
            training records, or if the dips that the network reads do not explain its long waves.

        Examples
        --------
        >>> import trackbed as tb
        >>> dips = [tb.Dip(300, 60, 40)]
        >>> ride = tb.simulate_ride(600, 25, dips, longest_wave_m=50, slopes=False, passengers=100).ride
        >>> table = tb.load_network("any_track").predict(ride).table
        >>> round(float(table["settlement_mm"].max()), -1)
        40.0
        """
        from trackbed.models.gru_layer import quickened

        if isinstance(records, Ride):
            return read_along(records, self)
        require_kind("What a network reads", records, Ride, Records)
        x, model = self.encode(records), quickened(self.model)
        if (steps := getattr(self.model, "input_shape", (None, None))[1]) not in (None, x.shape[1]):
            raise InputError(f"This network reads records of {steps} samples, and these have {x.shape[1]}.")
        output = np.concatenate(
            [model(x[at : at + RECORDS_AT_ONCE]) for at in range(0, len(x), RECORDS_AT_ONCE)]
        )
        return output[:, -records.position_m.shape[1] :, 0] * self.scale[-1] + self.mean[-1]

    def score(self, records: Records) -> pd.DataFrame:
        """Paper B's scores for each record.

        Parameters
        ----------
        records : Records
            With their true settlement.

        Returns
        -------
        DataFrame
            By `case`: `nrmse` and `mape`, in per cent, where the ground has moved; `r2` and `max_error_mm` over
            the whole record. nRMSE counts settlement as negative, as the paper's simulations do.

        Examples
        --------
        >>> import trackbed as tb
        >>> records = tb.record_cases([tb.Case(25, 60, 30)])
        >>> bool(tb.load_network("any_track").score(records)["r2"].iloc[0] > 0.99)
        True
        """
        return score(records, self.predict(records))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the network with its scaling, for `load_network`.

        Parameters
        ----------
        path : path
            A NumPy archive is written there, whatever its suffix. It holds the weights as plain arrays, and a
            JSON `header` with the format's version and Keras's description of the layers.

        Examples
        --------
        >>> import trackbed as tb
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tb.load_network("any_track").save(f"{folder}/mine.npz")
        ...     tb.load_network(f"{folder}/mine.npz").delay_m
        0.0
        """
        header = {
            "format_version": FORMAT_VERSION,
            "layers": keras().saving.serialize_keras_object(self.model) | {"compile_config": None},
            "inputs": self.inputs,
            "delay_m": float(self.delay_m),
            "mean": self.mean.tolist(),
            "scale": self.scale.tolist(),
            "history": self.history.to_dict("list"),
            "scope": asdict(self.scope),
        }
        save_arrays(Path(path), self.model.get_weights(), header=json.dumps(header, default=float))


def load_network(path: str | PathLike[str], model: Any = None) -> Network:
    """Read a saved network, or the one that is shipped.

    Parameters
    ----------
    path : path or "any_track"
        A file that `Network.save` wrote. "any_track" is our network for track that it has never seen: the
        metro B car at 18 to 34 m/s, on class 6 roughness of 1-50 m.
    model : keras.Model, optional
        An untrained model to put the weights in. It is needed only if the network has layers of your own.

    Returns
    -------
    Network

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.load_network("any_track").scope.samples
    141
    """
    if path == "any_track":
        path, model = WEIGHTS / "any_track.npz", build_any_track() if model is None else model
    header = read_header(Path(path))
    try:
        if model is None:  # in safe mode, Keras runs no code from a file
            model = keras().saving.deserialize_keras_object(header["layers"], safe_mode=True)
        model.set_weights(load_arrays(Path(path)))
    except (TypeError, ValueError) as error:
        message = (
            f"The layers of {path} are not stock Keras, or not those given. Build them, and give `model=`."
        )
        raise InputError(message) from error
    scope = header["scope"]
    vehicle = scope["vehicle"] and Vehicle(**scope["vehicle"])
    return Network(
        model,
        tuple(header["inputs"]),
        header["delay_m"],
        np.array(header["mean"]),
        np.array(header["scale"]),
        pd.DataFrame(header["history"]),
        Scope(tuple(scope["speeds_m_s"]), tuple(scope["shaking"]), scope["samples"], vehicle),
    )


def read_header(path: Path) -> dict[str, Any]:
    """All of a saved network but its weights. This needs no Keras."""
    try:
        with np.load(path) as stored:
            header = json.loads(str(stored["header"]))
        version = header["format_version"]
    except FileNotFoundError:
        raise InputError(f'There is no file {path}. The shipped network is named "any_track".') from None
    except BadZipFile, EOFError, KeyError, OSError, TypeError, ValueError:
        raise InputError(f"{path} is not a network that `network.save` wrote, or it is damaged.") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this trackbed reads {FORMAT_VERSION}. Upgrade it."
        )
    return header


def score(records: Records, estimate_mm: Floats) -> pd.DataFrame:
    """`Network.score`, for any estimate."""
    moved = [
        (-y[y != 0], -guess[y != 0]) for y, guess in zip(records.settlement_mm, estimate_mm, strict=True)
    ]
    columns = {
        "nrmse": [metrics.nrmse(*pair) if len(pair[0]) else np.nan for pair in moved],
        "mape": [metrics.mape(*pair) if len(pair[0]) else np.nan for pair in moved],
        "r2": metrics.r2(records.settlement_mm, estimate_mm),
        "max_error_mm": abs(estimate_mm - records.settlement_mm).max(axis=1),
    }
    return pd.DataFrame(columns, pd.Index(records.names, name="case"), dtype=float)


def stack_inputs(records: Records, inputs: tuple[str, ...]) -> Floats:
    """The named signals, of shape (records, steps, inputs)."""
    if not inputs or set(inputs) - set(records.signals):
        raise InputError(
            f"The inputs must be a list of some of {', '.join(records.signals)}, not {inputs!r}."
        )
    return np.stack([records.signals[name] for name in inputs], axis=-1)
