import numpy as np
import pytest

import trackbed as tb
from trackbed.models.backend import keras


@pytest.mark.parametrize(("batch", "steps", "inputs", "units"), [(1, 1, 1, 1), (3, 17, 2, 5), (2, 40, 3, 32)])
def test_outputs_and_gradients_are_those_of_keras(batch, steps, inputs, units):
    k, rng = keras(), np.random.default_rng(0)
    import tensorflow as tf

    layer = k.layers.GRU(units, return_sequences=True, reset_after=False)
    models = tb.build_gru(units, inputs), k.Sequential([k.Input((None, inputs)), layer, k.layers.Dense(1)])
    weights = [rng.normal(0, 0.3, each.shape) for each in models[0].get_weights()]
    x, answers = tf.constant(rng.normal(size=(batch, steps, inputs)), "float32"), []
    for model in models:
        model.set_weights(weights)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model(x)
            loss = tf.reduce_sum(tf.sin(y))
        answers.append([y, *tape.gradient(loss, [x, *model.trainable_weights])])
    for ours, theirs in zip(*answers, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
