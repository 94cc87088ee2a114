import inspect

import pytest

import trackbed as tb
from trackbed.io import arguments
from trackbed.io.table import Format


@pytest.mark.parametrize("record", ["level", "ride", "ledger"])
def test_every_argument_of_a_reader_is_an_option(record):
    taken = set(inspect.signature(getattr(tb, f"read_{record}")).parameters) | set(Format.__annotations__)
    options = {name.removeprefix("ledger_") for name in arguments.OPTIONS[record]}
    assert options == taken - {"path", "structures", "gradients", "written"}


def test_a_message_names_options_as_a_command_takes_them():
    message = "Give `level_unit=`, `lines=(2, 401)` or `smooth_track=True`."
    assert arguments.as_options(message) == "Give `--level-unit`, `--lines 2 401` or `--smooth-track`."
