"""The one error that a user's data can cause."""


class InputError(ValueError):
    """Something is wrong with a user's data or arguments. The message gives the cause and the way out."""
