"""What the commands that list share: a limit, a period, and a value in a cell."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from factkeep.cli._output import Columns, note, show_many, to_json

T = TypeVar("T")
CELL_CHARS = 40
_TABLE_ROWS = 50


def value_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


def add_period(parser: ArgumentParser) -> None:
    for end in ("--since", "--until"):
        parser.add_argument(end, metavar="TIME", help="such as 2030-01-31, in UTC; included")


def add_limit(parser: ArgumentParser) -> None:
    def limit(text: str) -> int:
        if not text.isdecimal() or len(text) > 12:
            raise ArgumentTypeError("give a number of rows, or 0 for all")
        return int(text)

    summary = f"0 for all; default: {_TABLE_ROWS} in a table, all in JSON"
    parser.add_argument("--limit", type=limit, metavar="N", help=summary)


def show_some(options: Namespace, items: Iterator[T], columns: Columns[T], nothing: str) -> None:
    limit = options.limit if options.limit is not None else 0 if options.json else _TABLE_ROWS
    show_many(options, islice(items, limit or None), columns, nothing)
    if next(items, None) is not None:
        note(f"There are more than these {limit:,}. Use --limit 0 for all.")
