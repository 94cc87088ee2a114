"""How both networks' training calls settle on a recipe."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from trackbed.validation import require_known


def choose_recipe[Recipe](owner: str, recipe: Any, named: Mapping[str, Recipe], **overruled: Any) -> Recipe:
    """The recipe that was given or named, with each of `overruled` that is not None in place of its own."""
    if not isinstance(recipe, type(named["paper"])):
        require_known(owner, [recipe], named, "recipe")
        recipe = named[recipe]
    return replace(recipe, **{name: value for name, value in overruled.items() if value is not None})
