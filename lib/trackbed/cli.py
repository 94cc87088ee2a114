"""The `trackbed` command: a thin shell over the public names. Each command imports only what it runs."""

import ast
import io
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import trackbed as tb
from trackbed.errors import InputError
from trackbed.io import arguments as reading
from trackbed.validation import require_known

SIGNALLED = 128  # a shell gives a program that a signal ended this status, plus the signal's number


def main(argv: list[str] | None = None) -> int:
    """Run one command. Bad input is one message on standard error and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks most of Unicode
    # Like Ctrl-C, SIGTERM then unwinds through every `finally`, which removes scratch folders and kernels.
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(SIGNALLED + number))
    try:
        arguments = _parser().parse_args(argv)
        if "out" in arguments:  # refuse a folder that is taken before the work, rather than after it
            from trackbed.io.output import replaceable

            replaceable(arguments.out, arguments.name, (), ["unjudged.csv"])  # which every command writes
        arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"trackbed: {reading.as_options(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return SIGNALLED + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, usual)
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser("trackbed", description="Find where the ground under a railway has moved.")
    parser.add_argument("--version", action="version", version=f"trackbed {tb.__version__}")
    commands = parser.add_subparsers(required=True, dest="name", metavar="COMMAND")

    def command(run: Callable[[Namespace], None]) -> ArgumentParser:
        each = commands.add_parser(run.__name__.strip("_"), help=run.__doc__, description=run.__doc__)
        each.set_defaults(run=run)
        return each

    identify, settlement = command(_identify), command(_settlement)
    identify.add_argument("file", metavar="LEVEL", help="a file of longitudinal level")
    settlement.add_argument("file", metavar="RIDE", help="a table, or a phone's export")
    inspection, runs, ride = _templates(command(_report))
    command(_book).add_argument("dir", type=Path, metavar="DIR")
    _figures_options(command(_figures))

    for each in identify, inspection:
        each.add_argument("--method", choices=["matched", "paper", "threshold"], default="matched")
    for each in settlement, ride:
        _car_options(each)
    for each in settlement, ride, runs:
        reading.add(each, "ride")
    for each in identify, inspection, runs:
        _scan_options(each)
        reading.add(each, "level")
    for each in identify, settlement, inspection, runs, ride:
        each.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder of its own")
        reading.add(each, "ledger")
    return parser


def _templates(report: ArgumentParser) -> list[ArgumentParser]:
    """The commands under `report`. Each option is named as the template's parameter is."""
    templates = report.add_subparsers(required=True, dest="template", metavar="TEMPLATE")
    for name, file, purpose in (
        ("inspection", "level_file", "the deformations in one inspection run"),
        ("runs", "runs_folder", "what is moving, from levels or rides named like run_2024-03-15.csv"),
        ("ride", "ride_file", "the settlement under one ride"),
    ):
        # `runs` has the options of two readers, which share some.
        each = templates.add_parser(name, help=purpose, description=purpose, conflict_handler="resolve")
        each.set_defaults(name=f"report {name}")
        each.add_argument(file, nargs="?", type=Path, help="a simulated sample if left out")
        each.add_argument("--title", help="such as the line and the track")
        each.add_argument("--limit-mm", type=float, metavar="MM", help="on an amplitude, or one ride's depth")
        each.add_argument("--pictures", type=int, metavar="N", help="the most sites to draw (200)")
    runs = templates.choices["runs"]
    runs.add_argument("--pattern", help="read only the files like this, such as 'up_*'")
    runs.add_argument("--record", choices=["level", "ride"], help="what the files hold, if that is in doubt")
    runs.add_argument("--max-shift-m", type=float, metavar="M", help="how far an odometer may be out (500)")
    return list(templates.choices.values())


def _scan_options(parser: ArgumentParser) -> None:
    parser.add_argument("--min-score", type=float, help="lower misses less; higher makes fewer false alarms")
    parser.add_argument("--waveband-m", type=float, metavar="M", help="the longest wave (inf: unfiltered)")
    parser.add_argument("--causal", choices=["up", "down", "no"], help="the way that a one-pass filter ran")


def _car_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--vehicle", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="describe the car by how it differs from the metro B, such as empty_body_kg 24000",
    )  # fmt: skip
    parser.add_argument("--passengers", type=float, metavar="N", help="estimated from the ride if not given")
    parser.add_argument("--smooth-track", action="store_true", help="a very weak ride is not in units of g")


def _figures_options(parser: ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", default=".", type=Path, metavar="DIR")
    parser.add_argument("--only", nargs="+", action="extend", default=[], metavar="NN", help="these chapters")
    parser.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="set a parameter; the results then go to DIR/runs",
    )  # fmt: skip
    parser.add_argument("--from-scripts", action="store_true", help="where a pair differs, keep the script")
    parser.add_argument(
        "--format", choices=["png", "pdf", "svg"], default="png",
        help="with pdf or svg, also write vector figures, and each table as LaTeX",
    )  # fmt: skip


def _identify(arguments: Namespace) -> None:
    """Find the deformations in one inspection run."""
    from trackbed.plots.style import png

    ledger = reading.given_ledger(arguments)
    level = tb.read_level(arguments.file, **reading.given(arguments, "level"))
    settings = {name: vars(arguments)[name] for name in ("method", "min_score", "waveband_m", "causal")}
    found = tb.identify(level, ledger, **settings)
    files = {"deformations.csv": found.table, "unjudged.csv": found.unjudged}
    _save(arguments, files | {"deformations.png": png(found.plot)}, ledger, found)


def _settlement(arguments: Namespace) -> None:
    """Estimate the settlement along one ride."""
    from trackbed.plots.style import png

    car = tb.Vehicle(**_vehicle(arguments)) if arguments.vehicle else None
    ledger = reading.given_ledger(arguments)
    ride = tb.read_ride(arguments.file, **reading.given(arguments, "ride"))
    result = tb.estimate_settlement(
        ride, car, ledger=ledger, passengers=arguments.passengers, smooth_track=arguments.smooth_track
    )
    files = {"settlement.csv": result.table, "dips.csv": result.dips, "unjudged.csv": result.unjudged}
    _save(arguments, files | {"settlement.png": png(result.plot)}, ride, ledger, result)


def _report(arguments: Namespace) -> None:
    """Write DIR/report.html, one page to forward, with its tables beside it as CSV."""
    from trackbed.notebooks.report import make_report

    reading.given_ledger(arguments)  # so that its errors come at once, and name this command's options
    given = vars(arguments) | {"structures_file": arguments.structures, "gradients_file": arguments.gradients}
    for record, options in reading.OPTIONS.items():
        if all(name in arguments for name in options):
            given[f"{record}_reading"] = reading.given(arguments, record)
    if "vehicle" in arguments:
        given["vehicle"] = _vehicle(arguments)
    files, printed = make_report(arguments.template, given)
    _save(arguments, files, printed)


def _book(arguments: Namespace) -> None:
    """Copy the book and its data into DIR."""
    from trackbed.notebooks.home import copy_book

    copy_book(arguments.dir)
    print(f"Next: `trackbed figures {arguments.dir}`, or `jupyter lab {arguments.dir / 'book'}`.")


def _figures(arguments: Namespace) -> None:
    """Run the chapters in DIR/book and write DIR/figures."""
    from trackbed.notebooks.runner import run_book

    given = {name: _literal(value) for name, value in arguments.p}
    vector = "" if arguments.format == "png" else arguments.format
    for folder in run_book(arguments.dir, arguments.only, given, arguments.from_scripts, vector):
        print(f"Wrote {folder}")


def _save(arguments: Namespace, files: dict[str, Any], *shown: object) -> None:
    """Write a command's files, and print what it read and found."""
    from trackbed.io.output import save_results

    inputs = map(vars(arguments).get, ("file", "level_file", "ride_file", "structures", "gradients"))
    replaced = save_results(arguments.out, arguments.name, files, inputs)
    instead = ", in place of the earlier results" if replaced else ""
    print(*filter(None, shown), f"Wrote {', '.join(files)} in {arguments.out}{instead}.", sep="\n")


def _vehicle(arguments: Namespace) -> dict[str, Any]:
    changes = {name: _literal(value) for name, value in arguments.vehicle}
    require_known("A vehicle", changes, vars(tb.Vehicle()), "parameter")
    return changes


def _literal(text: str) -> Any:
    """A value as Python would read it. Anything else, such as a path or 007, stays text."""
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    return text
