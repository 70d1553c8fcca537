"""Tables for people and JSON for scripts. No control character in a user's text gets through."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar
from unicodedata import combining, east_asian_width

T = TypeVar("T")
Columns = Mapping[str, Callable[[T], object]]

# With the marks that reorder text or end a line, and bytes that were not UTF-8.
_BESIDES_C0 = r"\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_CONTROL = re.compile(rf"[\x00-\x1f{_BESIDES_C0}]")
_CONTROL_IN_LINES = re.compile(rf"(?!\r?\n)[\x00-\x1f{_BESIDES_C0}]")
_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _escape(found: re.Match[str]) -> str:
    """As JSON has it, so that JSON stays what it was."""
    return _NAMED.get(found[0], f"\\u{ord(found[0]):04x}")


def printable(text: str) -> str:
    return _CONTROL.sub(_escape, text)


def printable_lines(text: str) -> str:
    return _CONTROL_IN_LINES.sub(_escape, text)


def to_json(content: object) -> str:
    from msgspec.json import Encoder

    return printable(Encoder(decimal_format="number").encode(content).decode())


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def say(text: str) -> None:
    sys.stdout.buffer.write(text.encode() + b"\n")


def note(text: str) -> None:
    """For the person, where the output may be going to a file."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def report(options: Namespace, content: object, sentence: str) -> None:
    say(to_json(content) if options.json else printable(sentence))


def show_one(options: Namespace, item: T, fields: Columns[T]) -> None:
    if options.json:
        say(to_json(item))
    else:
        _table([[name, _cell(read(item))] for name, read in fields.items()])


def show_many(options: Namespace, items: Iterable[T], columns: Columns[T], nothing: str) -> None:
    if options.json:
        opening = "["
        for item in items:
            sys.stdout.buffer.write(f"{opening}\n{to_json(item)}".encode())
            opening = ","
        say("[]" if opening == "[" else "\n]")
    elif rows := [[_cell(read(item)) for read in columns.values()] for item in items]:
        _table([[name.upper() for name in columns], *rows])
    else:
        note(nothing)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Progress that overwrites itself, on a terminal only."""
    shown = sys.stderr.isatty()

    def update(text: str) -> None:
        if shown:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield update
    finally:
        update("")


def _cell(content: Any) -> str:
    if isinstance(content, datetime):
        return f"{content:%Y-%m-%d %H:%M:%S}Z"
    if isinstance(content, bool):
        return "yes" if content else "no"
    return "-" if content is None else printable(str(content))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _table(rows: list[list[str]]) -> None:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = (c + " " * (w - _width(c) + 2) for c, w in zip(cells, widths, strict=False))
        say("".join(padded) + last)
