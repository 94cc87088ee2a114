"""The `trackbed` command: a thin shell over the public names. Each command imports only what it runs."""

import argparse
import ast
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from trackbed.errors import InputError


def main(argv: list[str] | None = None) -> int:
    """Run one command. Bad input is one message on standard error and exit status 2."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"trackbed: {error}", file=sys.stderr)
        return 2
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "trackbed", description="Find where the ground under a railway has moved."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any) -> argparse.ArgumentParser:
        each = commands.add_parser(run.__name__.strip("_"), help=run.__doc__, description=run.__doc__)
        each.set_defaults(run=run)
        return each

    figures = command(_figures)
    figures.add_argument("dir", nargs="?", default=".", type=Path, metavar="DIR")
    figures.add_argument("--only", nargs="+", default=[], metavar="NN", help="run only these chapters")
    figures.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="set a parameter; the results then go to DIR/runs",
    )  # fmt: skip
    figures.add_argument(
        "--from-scripts", action="store_true", help="where a script and its notebook differ, keep the script"
    )
    return parser


def _literal(text: str) -> Any:
    """A value as Python would read it. Anything else, such as a path or 007, stays text."""
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    return text


def _figures(arguments: argparse.Namespace) -> None:
    """Run the chapters in DIR/book and write DIR/figures."""
    from trackbed.notebooks.runner import run_book

    given = {name: _literal(value) for name, value in arguments.p}
    for folder in run_book(arguments.dir, arguments.only, given, arguments.from_scripts):
        print(f"Wrote {folder}")
