"""Refuse impossible parameters, with one wording."""

import math
from numbers import Real

from trackbed.errors import InputError


def require(
    name: str, value: object, above: float = -math.inf, least: float = -math.inf, whole: bool = False
) -> None:
    """Raise unless `value` is a finite number that is more than `above` and no less than `least`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if float(value) <= above:
        raise InputError(f"{name} must be more than {above:g}, not {value}.")
    if float(value) < least:
        raise InputError(f"{name} must be at least {least:g}, not {value}.")
    if whole and float(value) % 1:
        raise InputError(f"{name} must be a whole number, not {value}.")


def require_physical(owner: object) -> None:
    """Check every field of a vehicle or track: damping and passengers may be zero, all else is positive."""
    for name, value in vars(owner).items():
        label = f"{type(owner).__name__}.{name}"
        if "damping" in name or name == "passengers":
            require(label, value, least=0)
        else:
            require(label, value, above=0)
