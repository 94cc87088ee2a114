import numpy as np

from trackbed.models.backend import keras


def test_beats_adam_in_a_narrow_skew_valley():
    from trackbed.models.soap import Soap

    k, rng = keras(), np.random.default_rng(0)
    mixing = np.geomspace(1, 0.01, 8)[:, None] * np.linalg.qr(rng.normal(size=(8, 8)))[0]
    x = (rng.normal(size=(64, 8)) @ mixing).astype("float32")
    y = x @ rng.normal(size=(8, 3)).astype("float32")
    losses = []
    for optimiser in (Soap(0.03), k.optimizers.Adam(0.03)):
        model = k.Sequential([k.Input((8,)), k.layers.Dense(3, kernel_initializer="zeros")])
        model.compile(optimiser, "mse", jit_compile=False)
        for _ in range(300):
            model.train_on_batch(x, y)
        losses.append(np.mean((model.predict_on_batch(x) - y) ** 2))
    assert losses[0] < losses[1] / 10
