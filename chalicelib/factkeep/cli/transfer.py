"""`factkeep import` and `factkeep export`."""

import io
import sys
from argparse import ArgumentTypeError, Namespace
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from factkeep.cli import CommandError, Commands
from factkeep.cli._admin import SCOPES, command, given
from factkeep.cli._output import count, note, printable_lines, report, say, status_line

if TYPE_CHECKING:
    from factkeep import Admin
    from factkeep.client.transfer import ImportProgress, ImportReport, RowChange, RowProblem
    from factkeep.client.transfer.calls import Post

_THROTTLED_ROUNDS = 5


def register(commands: Commands) -> None:
    parser = command(commands, "import", "load facts from JSON, CSV or XLSX", _import)
    parser.add_argument("file", help="- for standard input")
    parser.add_argument("-p", "--project", help="not needed for a file from `export --all`")
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and stop")
    parser.add_argument("--overwrite", action="store_true", help="replace facts that differ")
    parser.add_argument(
        "--force", action="store_true", help="also write rows changed or deleted since their export"
    )
    parser.add_argument(
        "--scope", type=str.lower, choices=SCOPES, help="for rows with no scope and no user"
    )
    parser.add_argument("--user", help="for user and thread rows that name none")
    parser.add_argument("--thread", help="for thread rows that name none")
    parser.add_argument("--encoding", help="of a text file, such as cp1251; default: utf-8")
    parser.add_argument("--sheet", metavar="NAME", help="default: every sheet with a header")
    parser.add_argument(
        "--ignore", action="append", metavar="COLUMN", help="leave it out; may be repeated"
    )
    parser.add_argument(
        "--column",
        action="append",
        type=_mapping,
        metavar="HEADING=FIELD",
        help="what a column holds, such as SKU=key; may be repeated",
    )
    parser.add_argument(
        "--namespace",
        action="append",
        dest="namespaces",
        metavar="PATTERN",
        help="where LangGraph's namespaces have the user, such as acme/{user}; may be repeated",
    )

    parser = command(commands, "export", "write facts to a file", _export, json=False)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("-p", "--project")
    what.add_argument("--all", action="store_true", help="every project, agent and fact")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--format", choices=("jsonl", "csv", "xlsx"), help="default: by the file's name, or jsonl"
    )
    parser.add_argument("--scope", type=str.lower, choices=SCOPES, help="only this scope")
    parser.add_argument("--user", help="all about this user, with history")
    parser.add_argument("--language", choices=("en", "ru"), help="of a sheet's headings")


def _mapping(text: str) -> tuple[str, str]:
    heading, _, field = text.rpartition("=")
    if not heading or not field:
        raise ArgumentTypeError("write it as HEADING=FIELD, such as SKU=key")
    return heading, field


def _post(admin: "Admin") -> "Post":
    from factkeep import Busy

    def post(path: str, body: Any) -> Any:
        # A long job can meet throttling for longer than the client's own retries last.
        for _ in range(_THROTTLED_ROUNDS):
            with suppress(Busy):
                return admin.request("POST", path, body, retry=True)
        return admin.request("POST", path, body, retry=True)

    return post


def _import(admin: "Admin", options: Namespace) -> int:
    from factkeep.client.transfer import import_file

    names = ("project", "dry_run", "overwrite", "scope", "user", "thread", "encoding", "sheet")
    chosen: dict[str, Any] = given(options, *names, "force", "ignore", "namespaces")
    chosen["columns"] = dict(options.column or ())
    source = sys.stdin.buffer if options.file == "-" else options.file
    writing = False

    def show(step: "ImportProgress") -> None:
        nonlocal writing
        writing = step.phase == "write"
        doing = "Writing" if writing else "Checking"
        update(f"{doing}: {step.progress:.0%}, {count(step.counts.rows, 'row')}")

    try:
        with status_line() as update:
            result = import_file(_post(admin), source, on_progress=show, **chosen)
    except BaseException:
        if writing:
            note("Some facts may be written. Run the same command again to finish.")
        raise
    if not options.json:
        for remark in result.notes:
            note(f"{remark.sheet}: {remark.message}" if remark.sheet else remark.message)
        _list_changes(result)
    if result.ok or options.json:
        report(options, result, _summary(result))
    else:
        _list_problems(result)
    return int(not result.ok)


def _summary(result: "ImportReport") -> str:
    counts = result.counts
    will = "" if result.written else "to be "
    parts = {
        f"{will}created": counts.created,
        f"{will}updated": counts.updated,
        "unchanged": counts.unchanged,
        "skipped": counts.skipped,
        "changed or gone since the export": counts.stale,
        "already expired": counts.expired,
    }
    told = ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)
    sentences = [f"{count(counts.rows, 'fact')}: {told}." if told else "The file has no facts."]
    if counts.projects or counts.agents:
        settings = f"{count(counts.projects, 'project')} and {count(counts.agents, 'agent')}"
        sentences.append(f"{settings} {will}set up.")
    if counts.messages:
        sentences.append(f"{count(counts.messages, 'message')} {will}recorded.")
    if counts.messages_left:
        left = count(counts.messages_left, "message")
        sentences.append(f"Left out {left}: already there, expired or forgotten.")
    if counts.revisions:
        sentences.append(f"Left out {count(counts.revisions, 'row')} of history.")
    if counts.skipped:
        sentences.append("The skipped exist with other content: --overwrite replaces them.")
    if counts.stale:
        sentences.append("Those changed or gone are left alone: --force --overwrite writes them.")
    if counts.agents_kept:
        kept = count(counts.agents_kept, "agent")
        sentences.append(f"Kept the present settings of {kept}: see --overwrite and --force.")
    if not result.written:
        sentences.append("This was a dry run: nothing was written.")
    return " ".join(sentences)


def _list_changes(result: "ImportReport") -> None:
    """A dry run shows every kind of row. After a write, only what was left out matters."""
    for change in result.changes if result.ok else ():
        left_out = change.status == "stale" or (change.status, change.type) == ("skipped", "agent")
        if left_out or not result.written:
            note(_change_line(change))


def _change_line(change: "RowChange") -> str:
    status = {"created": "new", "updated": "overwrite"}.get(change.status, change.status)
    if change.status == "stale":
        status = "changed since the export" if change.exists else "gone since the export"
    owner = [change.scope or f"{change.project}'s agent", change.user, change.thread]
    fields = (
        f"{each.field} {each.old!r} -> {each.new!r}"
        if change.exists
        else f"{each.field} {each.new!r}"
        for each in change.differences
    )
    where = f"{change.sheet}, row {change.row}" if change.sheet else f"row {change.row}"
    return f"{where}, {status}: {' '.join(filter(None, owner))} {change.key!r}: {', '.join(fields)}"


def _list_problems(result: "ImportReport") -> None:
    def run_of(numbered: tuple[int, "RowProblem"]) -> tuple[str | None, str, int]:
        """The same for rows that follow each other with the same fault."""
        position, problem = numbered
        return problem.sheet, problem.message, problem.row - position

    for (sheet, message, _), run in groupby(enumerate(result.problems), run_of):
        first, *rest = (problem.row for _, problem in run)
        rows = f"rows {first} to {rest[-1]}" if rest else f"row {first}"
        note(f"{rows}: {message}" if sheet is None else f"{sheet}, {rows}: {message}")
    bad, listed = result.counts.bad, len(result.problems)
    shown = f" The first {listed:,} are above." if bad > listed else ""
    raise CommandError(f"{count(bad, 'bad row')}, so nothing was written.{shown}")


class _Terminal(io.RawIOBase):
    def write(self, data: Any) -> int:
        if data:
            say(printable_lines(data.decode()).removesuffix("\n"))
        return len(data)


def _export(admin: "Admin", options: Namespace) -> None:
    from factkeep.client.transfer import export_file

    to_file = options.output not in (None, "-")
    target = options.output if to_file else sys.stdout.buffer
    if on_terminal := not to_file and sys.stdout.isatty():
        if options.format == "xlsx":
            raise CommandError("XLSX is not text. Name a file with --output.")
        target = cast(BinaryIO, _Terminal())
    chosen: dict[str, Any] = given(options, "project", "format", "scope", "user", "language")
    with status_line() as update:
        if not on_terminal:
            chosen["on_progress"] = lambda rows: update(f"Exported {count(rows, 'row')}")
        rows = export_file(_post(admin), target, **chosen)
    if to_file:
        note(f"Wrote {count(rows, 'row')} to {options.output}.")
