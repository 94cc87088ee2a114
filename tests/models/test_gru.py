from dataclasses import replace

import numpy as np
import pytest

import trackbed as tb
from trackbed.models.backend import keras
from trackbed.models.gru import score
from trackbed.models.gru_data import Dataset, Records


def toy(seed):
    """Records whose settlement is a multiple of the acceleration two samples further on."""
    signal = np.random.default_rng(seed).normal(size=(32, 12))
    settlement_mm = 5 + 3 * np.pad(signal[:, 2:], [(0, 0), (0, 2)])
    signals = {"acceleration": signal, "speed": np.full_like(signal, 20)}
    return Records(tuple(map(str, range(32))), np.tile(2.0 * np.arange(12), (32, 1)), signals, settlement_mm)


TOY = Dataset(toy(0), toy(1), toy(2))


def sequential(*layers):
    keras().utils.set_random_seed(0)
    return keras().Sequential([keras().Input((None, 2)), *layers])


def test_any_keras_model_learns_and_the_delay_lets_it_look_ahead():
    def fit(delay_m):
        model = sequential(keras().layers.Conv1D(1, 3, padding="causal"))
        options = {"steps": 600, "learning_rate": 0.02, "optimiser": "adam", "delay_m": delay_m}
        return tb.train_network(TOY._replace(test=None), model, **options).score(TOY.test)["r2"].median()

    assert fit(4) > 0.99 and fit(0) < 0.1


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    def train(steps, **options):
        return tb.train_network(TOY, tb.build_gru(4), steps=steps, delay_m=4, **options)

    whole, path = train(200), tmp_path / "gru.npz"
    train(100, checkpoint=path)
    resumed = train(200, checkpoint=path)
    assert np.array_equal(whole.predict(TOY.test), resumed.predict(TOY.test))
    assert resumed.history["step"].tolist() == [100, 200]
    with pytest.raises(tb.InputError, match="other data or settings"):
        train(200, checkpoint=path, learning_rate=0.1)


def test_scores_cover_the_dip_and_r2_the_whole_record():
    true = np.array([[0.0, 0, 2, 4, 2, 0], [0, 0, 0, 0, 0, 0]])
    table = score(Records(("dip", "none"), true, {}, true), true + 1)
    expected = [-100 * 3 / 8, 100 * (1 / 2 + 1 / 4 + 1 / 2) / 3, 1 - 6 / (24 - 64 / 6), 1]
    np.testing.assert_allclose(table.loc["dip"], expected)
    assert table.loc["none"].isna().tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"inputs": ("force",)}, "acceleration, speed"),
        (lambda: {"steps": 0}, "steps"),
        (lambda: {"optimiser": "sgd"}, "soap or adam"),
        (lambda: {"model": sequential(keras().layers.GRU(1))}, "return_sequences"),
        (lambda: {"model": tb.build_gru(2, inputs=3)}, "Input layer"),
        (
            lambda: {"dataset": TOY._replace(train=replace(TOY.train, settlement_mm=np.ones((32, 12))))},
            "vary",
        ),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(tb.InputError, match=message):
        tb.train_network(**{"dataset": TOY} | options())
