"""SOAP (Vyas and others, 2024): Adam, run along the principal axes of each weight matrix's gradients.

A GRU's units move together, so its loss is a narrow valley that lies askew to the weights, and plain Adam
creeps along it. Importing this module loads TensorFlow.
"""

from typing import Any

from trackbed.models.backend import keras

Optimiser: Any = keras().optimizers.Optimizer
ops = keras().ops

MOMENTUM, MEMORY = 0.95, 0.99
REFRESH = 40  # steps for which the axes are kept
WIDEST = 1024  # a longer side of a matrix is not worth its eigenvectors


class Soap(Optimiser):
    """Takes the arguments that all Keras optimisers share."""

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self.slots = []
        for variable in variables:
            moments = [self.add_variable_from_reference(variable) for _ in range(2)]
            sides = {
                axis: (self.add_variable((size, size)), self.add_variable((size, size), "identity"))
                for axis, size in enumerate(variable.shape)
                if 1 < size <= WIDEST
            }
            self.slots.append((*moments, sides))

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        mean, square, sides = self.slots[self._get_variable_index(variable)]
        gradient, step = ops.convert_to_tensor(gradient), ops.cast(self.iterations + 1, "float32")
        for axis, (scatter, axes) in sides.items():
            flat = ops.reshape(ops.moveaxis(gradient, axis, 0), (scatter.shape[0], -1))
            self.assign(scatter, MEMORY * scatter + flat @ ops.transpose(flat))
            self._refresh(axes, scatter)

        def turned(values: Any, back: bool = False) -> Any:
            for axis, (_, axes) in sides.items():
                values = ops.moveaxis(ops.tensordot(values, axes, [[axis], [int(back)]]), -1, axis)
            return values

        self.assign(mean, MOMENTUM * mean + (1 - MOMENTUM) * gradient)
        self.assign(square, MEMORY * square + (1 - MEMORY) * turned(gradient) ** 2)
        direction = turned(mean / (1 - MOMENTUM**step)) / (ops.sqrt(square / (1 - MEMORY**step)) + 1e-10)
        # Along an axis that no gradient has reached yet, that is one rounding error over another.
        direction = ops.clip(direction, -step, step)
        self.assign_sub(variable, learning_rate * turned(direction, back=True))

    def _refresh(self, axes: Any, scatter: Any) -> None:
        def principal() -> Any:
            return ops.cast(ops.eigh(ops.cast(scatter, "float64"))[1], "float32")

        self.assign(
            axes, ops.cond(self.iterations % REFRESH == 0, principal, lambda: ops.convert_to_tensor(axes))
        )
