"""The `trackbed` command: a thin shell over the public names. Each command imports only what it runs."""

import argparse
import ast
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import trackbed
from trackbed.errors import InputError
from trackbed.io import arguments as reading
from trackbed.validation import require_known

SCAN_SETTINGS = ("min_score", "waveband_m", "causal")


def main(argv: list[str] | None = None) -> int:
    """Run one command. Bad input is one message on standard error and exit status 2."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"trackbed: {reading.as_options(str(error))}", file=sys.stderr)
        return 2
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "trackbed", description="Find where the ground under a railway has moved."
    )
    parser.add_argument("--version", action="version", version=f"trackbed {trackbed.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any) -> argparse.ArgumentParser:
        each = commands.add_parser(run.__name__.strip("_"), help=run.__doc__, description=run.__doc__)
        each.set_defaults(run=run)
        return each

    identify = command(_identify)
    identify.add_argument("file", type=Path, metavar="LEVEL", help="a file of longitudinal level")
    identify.add_argument("--out", type=Path, required=True, metavar="DIR")
    _scan_options(identify)

    command(_book).add_argument("dir", type=Path, metavar="DIR")

    figures = command(_figures)
    figures.add_argument("dir", nargs="?", default=".", type=Path, metavar="DIR")
    figures.add_argument(
        "--only", nargs="+", action="extend", default=[], metavar="NN", help="run only these chapters"
    )
    figures.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="set a parameter; the results then go to DIR/runs",
    )  # fmt: skip
    figures.add_argument(
        "--from-scripts", action="store_true", help="where a script and its notebook differ, keep the script"
    )
    figures.add_argument(
        "--format", choices=["png", "pdf", "svg"], default="png",
        help="with pdf or svg, also write vector figures, and each table as LaTeX",
    )  # fmt: skip

    settlement = command(_settlement)
    settlement.add_argument("file", type=Path, metavar="RIDE")
    settlement.add_argument("--out", required=True, type=Path, metavar="DIR")
    _ride_options(settlement)

    templates = command(_report).add_subparsers(required=True, dest="template", metavar="TEMPLATE")
    inspection = templates.add_parser("inspection", help="the deformations in one inspection run")
    runs = templates.add_parser(
        "runs",
        help="what is moving, from a folder of levels or of rides named like run_2024-03-15.csv",
        conflict_handler="resolve",  # the two readers share some options
    )
    ride = templates.add_parser("ride", help="the settlement under one ride")
    for each, name in ((inspection, "LEVEL"), (runs, "FOLDER"), (ride, "RIDE")):
        each.add_argument("file", nargs="?", metavar=name, help="a simulated sample if left out")
        each.add_argument("--out", type=Path, required=True, metavar="DIR")
        each.add_argument("--pictures", type=int, metavar="N", help="the most sites to draw (200)")
    runs.add_argument(
        "--limit-mm", type=float, metavar="MM", help="your own limit on the low-passed amplitude"
    )
    runs.add_argument("--pattern", help="read only the files like this, such as 'up_*'")
    runs.add_argument("--max-shift-m", type=float, metavar="M", help="how far an odometer may be out (500)")
    runs.add_argument("--record", choices=["level", "ride"], help="what the files hold, if that is in doubt")
    reading.add(runs, "ride")
    _scan_options(inspection)
    _scan_options(runs, methods=False)
    _ride_options(ride)
    return parser


def _scan_options(parser: argparse.ArgumentParser, methods: bool = True) -> None:
    if methods:
        parser.add_argument("--method", choices=["matched", "paper", "threshold"], default="matched")
    parser.add_argument("--min-score", type=float, help="lower misses less; higher makes fewer false alarms")
    parser.add_argument(
        "--waveband-m", type=float, metavar="METRES", help="the longest wave in the record (inf: unfiltered)"
    )
    parser.add_argument("--causal", choices=["up", "down", "no"], help="the way that a one-pass filter ran")
    reading.add(parser, "level")
    reading.add(parser, "ledger")


def _ride_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vehicle", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="describe the car by how it differs from the metro B, such as empty_body_kg 24000",
    )  # fmt: skip
    parser.add_argument("--passengers", type=float, metavar="N", help="estimated from the ride if not given")
    parser.add_argument("--smooth-track", action="store_true", help="a very weak ride is not in units of g")
    reading.add(parser, "ride")
    reading.add(parser, "ledger")


def _literal(text: str) -> Any:
    """A value as Python would read it. Anything else, such as a path or 007, stays text."""
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    return text


def _identify(arguments: argparse.Namespace) -> None:
    """Find the deformations in one inspection run."""
    import trackbed as tb
    from trackbed.io.output import staged, write_csv
    from trackbed.plots import style

    with staged(arguments.out, [arguments.file, arguments.structures, arguments.gradients]) as folder:
        ledger = reading.given_ledger(arguments)
        level = tb.read_level(arguments.file, **reading.given(arguments, "level"))
        found = tb.identify(
            level, ledger, arguments.method, **{name: getattr(arguments, name) for name in SCAN_SETTINGS}
        )
        write_csv(found.table, folder / "deformations.csv")
        write_csv(found.unjudged, folder / "unjudged.csv")
        style.save(found, folder / "deformations.png")
    print(found)


def _book(arguments: argparse.Namespace) -> None:
    """Copy the book and its data into DIR."""
    from trackbed.notebooks.home import copy_book

    copy_book(arguments.dir)
    print(f"Next: `trackbed figures {arguments.dir}`, or `jupyter lab {arguments.dir / 'book'}`.")


def _figures(arguments: argparse.Namespace) -> None:
    """Run the chapters in DIR/book and write DIR/figures."""
    from trackbed.notebooks.runner import run_book

    given = {name: _literal(value) for name, value in arguments.p}
    vector = "" if arguments.format == "png" else arguments.format
    for folder in run_book(arguments.dir, arguments.only, given, arguments.from_scripts, vector):
        print(f"Wrote {folder}")


def _settlement(arguments: argparse.Namespace) -> None:
    """Estimate settlement from a ride, and write settlement.csv, dips.csv, unjudged.csv and a picture."""
    import trackbed as tb
    from trackbed.io.output import staged, write_csv
    from trackbed.plots import style

    changes = _vehicle(arguments)
    with staged(arguments.out, [arguments.file, arguments.structures, arguments.gradients]) as scratch:
        ride = tb.read_ride(arguments.file, **reading.given(arguments, "ride"))
        result = tb.estimate_settlement(
            ride,
            tb.Vehicle(**changes) if changes else None,
            ledger=reading.given_ledger(arguments),
            passengers=arguments.passengers,
            smooth_track=arguments.smooth_track,
        )
        for name, table in (
            ("settlement", result.table),
            ("dips", result.dips),
            ("unjudged", result.unjudged),
        ):
            write_csv(
                table.round(dict.fromkeys(table.filter(regex="_m+$|score"), 2)), scratch / f"{name}.csv"
            )
        style.save(result, scratch / "settlement.png")
    print(ride, result, f"Wrote {arguments.out}", sep="\n")


def _vehicle(arguments: argparse.Namespace) -> dict[str, Any]:
    import trackbed as tb

    changes = {name: _literal(value) for name, value in arguments.vehicle}
    require_known("A vehicle", changes, vars(tb.Vehicle()), "parameter")
    return changes


def _report(arguments: argparse.Namespace) -> None:
    """Write DIR/report.html, one page to forward, with its tables beside it as CSV."""
    from trackbed.notebooks.report import write_report

    settings = "method limit_mm max_shift_m pattern record pictures passengers smooth_track"
    given = {name: getattr(arguments, name, None) for name in (*SCAN_SETTINGS, *settings.split())}
    files = {
        {"inspection": "level_file", "runs": "runs_folder"}.get(
            arguments.template, "ride_file"
        ): arguments.file
    }
    if arguments.template == "ride":
        given["vehicle"] = _vehicle(arguments)
    reading.given_ledger(arguments)  # so that its errors come at once, and name this command's options
    records = {"inspection": ["level"], "runs": ["level", "ride"], "ride": ["ride"]}[arguments.template]
    for record in (*records, "ledger"):
        given[f"{record}_reading"] = reading.given(arguments, record)
    files |= {"structures_file": arguments.structures, "gradients_file": arguments.gradients}
    print(f"Wrote {write_report(arguments.template, files, given, arguments.out)}")
