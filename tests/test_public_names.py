"""`help()` is enough to work from, every result has one shape, and a misspelt argument is named."""

import inspect
import re
from functools import cached_property

import pandas as pd
import pytest
from matplotlib.axes import Axes

import trackbed as tb
from trackbed import filters, matching, metrics

NAMES = [name for name in tb.__all__ if not name.startswith("_")]


def public_calls():
    for name in NAMES:
        yield name, (value := getattr(tb, name))
        methods = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else []
        for method, call in methods:
            is_call = not (method.startswith("_") or isinstance(call, cached_property))
            if is_call and getattr(call, "__module__", "").startswith("trackbed"):
                yield f"{name}.{method}", call
    for module in (filters, matching, metrics):
        for name, call in inspect.getmembers(module, inspect.isfunction):
            if not name.startswith("_") and call.__module__ == module.__name__:
                yield f"{module.__name__}.{name}", call


CALLS = dict(public_calls())


@pytest.mark.parametrize("name", CALLS)
def test_the_docstring_names_every_argument_and_default_and_has_an_example(name):
    call, text = CALLS[name], inspect.getdoc(CALLS[name])
    assert "Examples\n--------\n>>> " in text
    if call is tb.InputError:
        return
    entries = [line.partition(" :") for line in text.splitlines() if re.match(r"\**\w+(, \w+)*( :|$)", line)]
    described = {each.lstrip("*"): kind for names, _, kind in entries for each in names.split(", ")}
    signature = inspect.signature(call)
    for each in signature.parameters.values():
        if each.name != "self" and not each.name.startswith("_"):
            assert each.name in described
            if each.default is not each.empty and "Parameters" in text:
                stated = re.search(r"default ([-\d.e]+|inf)$", described[each.name])
                assert re.search("default|optional|required", described[each.name]), each.name
                assert not stated or float(stated[1]) == each.default, each.name
    if not inspect.isclass(call) and signature.return_annotation is not None:
        assert "Returns\n-------" in text


def test_the_api_page_lists_every_public_name(root):
    listed = re.findall(
        r"auto(?:class|function|exception):: (\w+)", (root / "book/reference/api.md").read_text("utf-8")
    )
    assert sorted(listed) == sorted(NAMES)


@pytest.fixture(scope="module")
def results():
    line, run = (
        tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)]),
        tb.simulate_ride(900, longest_wave_m=50, slopes=False),
    )
    car = tb.calibrate(run.ride, run.level)
    return {
        tb.identify: tb.identify(line.level, line.ledger),
        tb.align: tb.align(line.survey(offset_m=20, seed=1), line.level),
        tb.evolve: tb.evolve({day: line.survey(day) for day in ("2021", "2022", "2023")}, line.ledger),
        tb.estimate_settlement: tb.estimate_settlement(run.ride),
        tb.calibrate: car,
        tb.Calibration.predict: car.predict(run.ride),
        tb.simulate: tb.simulate(30, [tb.Dip(180, 20, 30)]),
        tb.Network.predict: tb.load_network("any_track").predict(run.ride),
    }


def test_every_result_is_public_has_one_shape_and_its_columns_are_explained(results):
    public = {value for value in CALLS.values() if inspect.isclass(value) and issubclass(value, tb.Result)}
    assert {type(each) for each in results.values()} == public - {tb.Result}
    for call, result in results.items():
        assert list(result.unjudged) == ["start_m", "end_m", "reason"] and len(result.table)
        assert isinstance(ax := result.plot(), Axes) and ax.has_data()
        assert result.summary()[0] in repr(result) and "<table" in result._repr_html_()
        explained = inspect.getdoc(call) + (
            inspect.getdoc(type(result)) if call is tb.Network.predict else ""
        )
        assert all(f"`{column}`" in explained for column in result.table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: tb.read_level(pd.DataFrame(), levl=2),
            "read_level has no argument levl. Did you mean level",
        ),
        (lambda: tb.read_ride(pd.DataFrame(), seperator=";"), "read_ride has no .* Did you mean separator"),
        (lambda: tb.read_ledger(None, raduis=2), "read_ledger has no .* Did you mean radius"),
        (lambda: tb.read_runs(".", patern="up*"), "read_runs has no .* Did you mean pattern"),
        (lambda: tb.simulate_many([{}], rougness=None), "simulate_many has no .* Did you mean roughness"),
        (
            lambda: tb.record_cases([tb.Case(20, 40, 5)], speed_m_s=83),
            "record_cases has no argument speed_m_s",
        ),
        (lambda: tb.paper_b_dataset(speeds=83), "paper_b_dataset has no .* Did you mean speed_m_s"),
        (lambda: tb.simulate_many([tb.Case(20, 40, 5)], speed_m_s=83), "speed_m_s would be ignored"),
        (lambda: tb.train_network(None, recipe="papr"), "Did you mean paper"),
        (lambda: tb.Vehicle.high_speed(pasengers=3), "Did you mean passengers"),
    ],
)
def test_a_misspelt_or_ignored_argument_is_named(call, message):
    with pytest.raises(tb.InputError, match=message):
        call()


def test_the_citation_has_the_librarys_version(root):
    assert f"\nversion: {tb.__version__}\n" in (root / "CITATION.cff").read_text("utf-8")
