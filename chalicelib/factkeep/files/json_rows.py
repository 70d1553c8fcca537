"""The records of JSON Lines, or of one JSON document that lists them."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from factkeep.files import other_stores, words
from factkeep.files.rows import Column, Findings, Note, Position, ReadOptions, Row
from factkeep.service.domain import jsontext
from factkeep.service.domain.errors import BadInput, TooLarge

_DOCUMENT_CHARS = 2**28
_MOST_COLUMNS = 100
_LISTS = ("results", "memories", "items")


def json_rows(
    lines: Iterator[str], at: Position, options: ReadOptions, found: Findings
) -> Iterator[Row]:
    """Moves `at` on. Each record of a list counts as a row."""
    for text in lines if at.row else _lines_or_document(lines):
        try:
            records = [None] if not text.strip() else _listed(_decoded(text), options, found)
        except BadInput as error:
            records = [error]
        for record in records:
            at.row += 1
            if isinstance(record, dict):
                yield Row(None, at.row, _converted(record, options, found))
            elif isinstance(record, BadInput):
                yield Row(None, at.row, record)
            elif text.strip():
                yield Row(None, at.row, _not_json("The line is not a JSON object."))


def _lines_or_document(lines: Iterator[str]) -> Iterator[str]:
    """A document that is spread over lines is given as one line."""
    top = []
    for line in lines:
        top.append(line)
        if not line.isspace():
            break
    first = top[-1].strip()
    if not (first.endswith(("{", "[")) or (first.startswith("[") and first.endswith(","))):
        return chain(top, lines)
    size = 0
    for line in lines:
        top.append(line)
        if (size := size + len(line)) > _DOCUMENT_CHARS:
            raise TooLarge(
                f"The file is one JSON document of more than {_DOCUMENT_CHARS // 2**20} MB.",
                "Make JSON Lines of it, for example with: jq -c '.results[]'",
            )
    return iter(["".join(top)])


def _decoded(text: str) -> Any:
    try:
        return jsontext.decode_input(text, "The line")
    except BadInput as error:
        if error.code != "bad_json":
            raise
        raise _not_json(error.message.replace("JSON is malformed: ", "")) from None


def _not_json(message: str) -> BadInput:
    return BadInput(message, "JSON Lines has one whole object on each line.", code="bad_json")


def _listed(content: Any, options: ReadOptions, found: Findings) -> list[Any]:
    if isinstance(content, dict) and "key" not in content and not options.columns.keys() & content:
        if isinstance(relations := content.get("relations"), list) and relations:
            message = f"Left out mem0's graph relations: {len(relations):,}."
            found.notes.append(Note("relations", None, len(relations), message))
        content = next((content[n] for n in _LISTS if isinstance(content.get(n), list)), content)
    return content if isinstance(content, list) else [content]


def _converted(
    record: dict[str, Any], options: ReadOptions, found: Findings
) -> dict[str, Any] | BadInput:
    given = record
    if options.columns or options.ignore:
        names = {name: options.columns.get(name, name) for name in record}
        record = {
            words.COLUMNS.find(names[name]) or names[name] if name in options.columns else name: v
            for name, v in record.items()
            if name not in options.ignore
        }
    try:
        if foreign := other_stores.record_from(record, options.namespaces):
            return foreign
    except BadInput as error:
        return error
    if "format" not in given and "type" not in given and not given.keys() <= found.columns.keys():
        _note_columns(given, options, found)
    return record


def _note_columns(record: dict[str, Any], options: ReadOptions, found: Findings) -> None:
    for name, value in record.items():
        if len(found.columns) < _MOST_COLUMNS:
            field = options.columns.get(name, name if name in words.FIELDS else None)
            column = Column(name, "" if name in options.ignore else field, str(value)[:100])
            found.columns.setdefault(name, column)
