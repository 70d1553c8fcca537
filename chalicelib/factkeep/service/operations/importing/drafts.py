"""Checking one record of a fact. A sheet gives every field as text, so text is taken for each."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from factkeep.files import words
from factkeep.service.domain import limits
from factkeep.service.domain.admin_inputs import check_owner
from factkeep.service.domain.clock import iso
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.facts import Author, Scope, expiry
from factkeep.service.domain.inputs import check_owner_id
from factkeep.service.domain.keys import clean_key
from factkeep.service.domain.values import make_value
from factkeep.service.operations.importing.protocol import ImportRequest

T = TypeVar("T")

_AUTHOR_CHARS = 256
_CITES_CHARS = 1_000
# Two machines' clocks may differ by this much.
_CLOCK_SKEW_SECONDS = 60
_STORED_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)


class BadRecordField(BadInput):
    def __init__(self, field: str, cause: str, hint: str = "", *, code: str = "bad_field") -> None:
        super().__init__(f"`{field}` {cause}.", hint, code=code)
        self.field = field


class Draft(Struct, gc=False):
    scope: Scope
    user: str | None
    thread: str | None
    key: str
    content: dict[str, Any]
    """Only the fields that the record gave. None is "has none"."""
    created_at: str | None = None
    updated_at: str | None = None
    has_author: bool = False
    author: Author | None = None
    cites: tuple[str, ...] = ()
    said_at: str | None = None


def draft_of(record: dict[str, Any], defaults: ImportRequest, started: float, now: float) -> Draft:
    """`ttl_seconds` counts from `started`, so that it gives one expiry in every batch."""
    if not record.keys() <= _KNOWN:
        unknown = next(name for name in record if name not in _KNOWN)
        hint = "Map it with --column, or leave it out with --ignore."
        raise BadRecordField(unknown[:100], "is an unknown field", hint, code="unknown_field")
    fields = _fields(record)
    if (key := fields.get("key")) is None:
        raise BadInput("The row has no `key`.", "Give one, or remove the row.", code="key_required")
    user, thread = fields.get("user"), fields.get("thread")
    scope = fields.get("scope") or fields.get("namespace")
    if fields.get("namespace") not in (None, scope):
        raise BadRecordField("scope", "and `namespace` differ", "Give only `scope`.")
    scope = scope or _implied_scope(user, thread, defaults.scope)
    if "user" not in record and scope in ("user", "thread"):
        user = defaults.user
    if "thread" not in record and scope == "thread":
        thread = defaults.thread
    _check_owner(scope, user, thread)
    draft = Draft(scope, user, thread, key, _content(record.get("value"), fields, started))
    if not _PROVENANCE.isdisjoint(fields):
        draft.created_at = _past(fields, "created_at", now)
        draft.updated_at = _past(fields, "updated_at", now)
        draft.has_author, draft.author = "updated_by" in fields, fields.get("updated_by")
        draft.cites, draft.said_at = fields.get("cites") or (), fields.get("said_at")
    return draft


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    fields = {}
    for name, given in record.items():
        if read := _READERS.get(name):
            try:
                fields[name] = None if given is None else read(given)
            except ValueError as error:
                raise BadRecordField(name, str(error)) from None
    return fields


def _implied_scope(user: str | None, thread: str | None, default: Scope | None) -> Scope:
    # A row that names its owner never lands in a wider scope.
    if thread is not None:
        return "thread"
    if user is not None:
        return "thread" if default == "thread" else "user"
    if default is None:
        raise BadInput(
            "The row has no scope, and names no user.",
            "Add a `scope`, or give a default scope (--scope).",
            code="scope_required",
        )
    return default


def _check_owner(scope: Scope, user: str | None, thread: str | None) -> None:
    try:
        check_owner(scope, user, thread)
    except BadInput as error:
        error.code = error.code if error.code.endswith("_required") else "owner_not_allowed"
        raise


def _content(value: Any, fields: dict[str, Any], started: float) -> dict[str, Any]:
    if value is None:
        raise BadInput("The row has no `value`.", "Give one.", code="value_required")
    content: dict[str, Any] = {"value": make_value(value, fields.get("value_format") or "text")}
    for name in _CONTENT:
        if name in fields and (fields[name] is not None or name in _NULL):
            content[name] = fields[name]
    if (ttl := fields.get("ttl_seconds")) is not None:
        if content.get("expires_at"):
            raise BadRecordField(
                "ttl_seconds", "cannot stand beside `expires_at`", "Give one of them."
            )
        content["expires_at"] = expiry(ttl, started)
    return content


def _past(fields: dict[str, Any], name: str, now: float) -> str | None:
    moment: str | None = fields.get(name)
    if moment and moment > _iso(now + _CLOCK_SKEW_SECONDS):
        hint = "A time with no zone is taken as UTC."
        raise BadRecordField(name, f"lies in the future: {moment[:19]}Z", hint, code="future_time")
    return moment


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise ValueError("should be text")
    return given


def _key(given: Any) -> str:
    return clean_key(_text(given))


def _owner(given: Any) -> str:
    return check_owner_id(str(given) if type(given) is int else _text(given))


def _word(vocabulary: words.Vocabulary[T]) -> Callable[[Any], T | None]:
    return lambda given: vocabulary.read(str(given)) if given != "" else None


def _description(given: Any) -> str | None:
    if len(_text(given)) > (most := limits.DESCRIPTION_CHARS):
        raise ValueError(f"has {len(given):,} characters; the limit is {most:,}")
    return given or None


def _confidence(given: Any) -> float:
    if not 0 <= (number := words.read_number(str(given))) <= 1:
        raise ValueError("should lie between 0 and 1")
    return number


def _ttl(given: Any) -> int:
    if (number := words.read_whole(str(given))) > limits.TTL_SECONDS:
        raise ValueError(f"should lie between 0 and {limits.TTL_SECONDS}")
    return number


def _moment(given: Any) -> str | None:
    if not _text(given):
        return None
    moment = words.read_time(given)
    if not 1971 <= moment.year <= 9000:
        raise ValueError("should lie between the years 1971 and 9000")
    # An export's times are in the store's form already.
    return given if _STORED_TIME.fullmatch(given) else iso(moment)


def _author(given: Any) -> Author:
    try:
        is_text = isinstance(given, str)
        author = _decode_author(given) if is_text else msgspec.convert(given, Author)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("should be JSON, as an export writes it") from None
    *texts, approver = msgspec.structs.astuple(author)
    texts += msgspec.structs.astuple(approver) if approver else ()
    if any(len(text or "") > _AUTHOR_CHARS for text in texts):
        raise ValueError(f"holds a text of more than {_AUTHOR_CHARS} characters")
    return author


def _cites(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list) or len(str(given)) > _CITES_CHARS:
        raise ValueError("should be a short list, as an export writes it")
    return tuple(map(_text, given))


_iso = lru_cache(maxsize=4)(iso)
_decode_author = msgspec.json.Decoder(Author).decode
_CONTENT: dict[str, Callable[[Any], object]] = {
    "description": _description,
    "memory_type": _word(words.TYPES),
    "source": _word(words.SOURCES),
    "confidence": _confidence,
    "locked": _word(words.SWITCHES),
    "expires_at": _moment,
    "happened_at": _moment,
}
_NULL = ("description", "expires_at", "happened_at")
_PROVENANCE = {"created_at", "updated_at", "updated_by", "cites", "said_at"}
_READERS: dict[str, Callable[[Any], object]] = {
    "key": _key,
    **dict.fromkeys(("user", "thread"), _owner),
    **dict.fromkeys(("scope", "namespace"), _word(words.SCOPES)),
    "value_format": _word(words.FORMATS),
    "ttl_seconds": _ttl,
    **_CONTENT,
    **dict.fromkeys(("created_at", "updated_at", "said_at"), _moment),
    "updated_by": _author,
    "cites": _cites,
}
_KNOWN = {
    *("format", "type", "project", "value", "export_stamp", *_READERS),
    # The API shows these, and they mean nothing in another store.
    *("id", "version", "value_json", "action"),
}
