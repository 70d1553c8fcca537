"""One record of a file, whatever the file's format, and the fact that it stands for."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from msgspec import UNSET, Raw, Struct, UnsetType
from msgspec.structs import asdict

from factkeep.files import words
from factkeep.service.domain import jsontext, limits
from factkeep.service.domain.admin_inputs import check_owner
from factkeep.service.domain.clock import iso
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.facts import SCOPES, Author, Fact, Scope, expiry
from factkeep.service.domain.inputs import check_owner_id
from factkeep.service.domain.keys import clean_key
from factkeep.service.domain.values import make_value

T = TypeVar("T")

FORMAT = 1
"""Stamped on every exported record. It changes when an older release would misread one."""
_AUTHOR_CHARS = 256
_STORED_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)
_ABSENT = (UNSET, None)
_PLAIN_TEXT = re.compile(rb'"[^\\]*')


class Record(Struct, forbid_unknown_fields=True, gc=False):
    """Unset is an absent field, which a default or the stored fact fills. None is "has none"."""

    format: int | None = None
    type: str = "fact"
    project: str | None = None
    scope: str | None = None
    namespace: str | None = None
    key: str | None = None
    value: Raw = Raw(b"null")
    value_format: str | None = None
    description: str | UnsetType | None = UNSET
    user: str | int | UnsetType | None = UNSET
    thread: str | int | UnsetType | None = UNSET
    memory_type: str | None = None
    source: str | None = None
    confidence: float | None = None
    locked: bool | None = None
    ttl_seconds: int | None = None
    expires_at: str | UnsetType | None = UNSET
    happened_at: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    updated_by: Author | UnsetType | None = UNSET
    # An agent's settings.
    agent: str | None = None
    memory_enabled: bool | None = None
    scopes: dict[str, str] | None = None
    thread_ttl_seconds: int | None = None
    secrets: str | None = None
    conversations: bool | None = None
    conversation_days: int | None = None
    writes_per_minute: int | None = None
    # The API shows these, and they mean nothing in another store.
    id: Raw = Raw()
    version: Raw = Raw()
    value_json: Raw = Raw()
    action: Raw = Raw()


Row = tuple[int, Any]
"""Its number, as an editor or a spreadsheet shows it, and its content."""


class Slice(NamedTuple):
    """Consecutive rows. `parse` raises BadInput for a bad one, so the rest can still be read."""

    rows: list[Row]
    parse: Callable[[Any], Record]
    sheet: int = 0


class Defaults(NamedTuple):
    scope: Scope | None
    user: str | None
    thread: str | None


class Draft(Struct, gc=False):
    """A checked fact. `fields` holds only what the record gave."""

    scope: Scope
    user: str | None
    thread: str | None
    key: str
    fields: dict[str, Any]


def check_format(stamp: object) -> None:
    if stamp is not None and stamp != FORMAT:
        raise BadInput(
            f"The row has export format {str(stamp)[:20]}, and this release reads {FORMAT}.",
            "Upgrade factkeep.",
            code="unknown_format",
        )


def record_of(fact: Fact) -> dict[str, Any]:
    return {
        "scope": fact.scope,
        "key": fact.key,
        "value": fact.value,
        "description": fact.description,
        "user": fact.user,
        "thread": fact.thread,
        "memory_type": fact.memory_type,
        "source": fact.source,
        "confidence": fact.confidence,
        "locked": fact.locked,
        "expires_at": fact.expires_at,
        "happened_at": fact.happened_at,
        "created_at": fact.created_at,
        "updated_at": fact.updated_at,
        "updated_by": asdict(fact.updated_by) if fact.updated_by else None,
    }


def draft_of(record: Record, defaults: Defaults, now: float) -> Draft:
    if record.key is None:
        raise BadInput("The row has no `key`.", "Give one, or remove the row.")
    key = checked("key", clean_key, record.key)
    user = None if record.user in _ABSENT else _owner("user", record.user)
    thread = None if record.thread in _ABSENT else _owner("thread", record.thread)
    scope = _scope(record, user, thread, defaults)
    if record.user is UNSET and scope in ("user", "thread"):
        user = defaults.user
    if record.thread is UNSET and scope == "thread":
        thread = defaults.thread
    check_owner(scope, user, thread)
    return Draft(scope, user, thread, key, _fields(record, now))


def checked(name: str, check: Callable[[Any], T], given: object) -> T:
    try:
        return check(given)
    except ValueError as error:
        raise BadInput(f"`{name}` {error}.", "") from None


def _owner(name: str, given: object) -> str:
    return checked(name, check_owner_id, str(given))


def _scope(record: Record, user: str | None, thread: str | None, defaults: Defaults) -> Scope:
    if record.scope in SCOPES and record.namespace is None:
        return record.scope
    if named := record.scope or record.namespace:
        scope = checked("scope", words.SCOPES.read, named)
        if record.namespace and checked("namespace", words.SCOPES.read, record.namespace) != scope:
            raise BadInput("`scope` and `namespace` differ.", "Give only `scope`.")
        return scope
    # A row that names its owner never lands in a wider scope.
    if user is not None:
        return "thread" if thread is not None or defaults.scope == "thread" else "user"
    if defaults.scope is None:
        raise BadInput(
            "The row has no scope, and names no user.",
            "Add a `scope`, or give a default scope (--scope).",
            code="scope_required",
        )
    return defaults.scope


def _value(record: Record) -> Raw:
    # Text with no escapes is already written as the store keeps it.
    as_text = record.value_format in (None, "text") and len(record.value) <= limits.VALUE_BYTES
    if as_text and _PLAIN_TEXT.fullmatch(record.value):
        return record.value.copy()
    value = jsontext.decode(record.value, "The value")
    if value is None:
        raise BadInput("The row has no `value`.", "Give one.", code="value_required")
    value_format = checked("value_format", words.FORMATS.read, record.value_format or "text")
    return make_value(value, value_format)


def _fields(record: Record, now: float) -> dict[str, Any]:
    fields: dict[str, Any] = {"value": _value(record)}
    if (note := record.description) is not UNSET:
        if note and len(note) > (most := limits.DESCRIPTION_CHARS):
            raise BadInput(
                f"`description` has {len(note):,} characters; the limit is {most:,}.", ""
            )
        fields["description"] = note or None
    if record.memory_type:
        fields["memory_type"] = checked("memory_type", words.TYPES.read, record.memory_type)
    if record.source:
        fields["source"] = checked("source", words.SOURCES.read, record.source)
    if record.confidence is not None:
        if not 0 <= record.confidence <= 1:
            raise BadInput("`confidence` should lie between 0 and 1.", "")
        fields["confidence"] = record.confidence
    if record.locked is not None:
        fields["locked"] = record.locked
    if record.expires_at is not UNSET:
        fields["expires_at"] = checked("expires_at", _moment, record.expires_at)
    if record.ttl_seconds is not None:
        if record.expires_at:
            raise BadInput("Give `expires_at` or `ttl_seconds`, not both.", "")
        if not 0 <= record.ttl_seconds <= limits.TTL_SECONDS:
            raise BadInput(f"`ttl_seconds` should lie between 0 and {limits.TTL_SECONDS}.", "")
        fields["expires_at"] = expiry(record.ttl_seconds, now)
    if record.happened_at:
        fields["happened_at"] = checked("happened_at", _moment, record.happened_at)
    if record.created_at:
        fields["created_at"] = checked("created_at", _moment, record.created_at)
    if record.updated_at:
        fields["updated_at"] = checked("updated_at", _moment, record.updated_at)
    if record.updated_by is not UNSET:
        fields["updated_by"] = checked("updated_by", _author, record.updated_by)
    return fields


def _moment(text: str | None) -> str | None:
    if not text:
        return None
    moment = words.read_time(text)
    if not 1971 <= moment.year <= 9000:
        raise ValueError("should lie between the years 1971 and 9000")
    # An export's times are in the store's form already.
    return text if _STORED_TIME.fullmatch(text) else iso(moment)


def _author(author: Author | None) -> Author | None:
    if author is not None:
        for text in (author.project, author.agent, author.user, author.key_id, author.name):
            if text is not None and len(text) > _AUTHOR_CHARS:
                raise ValueError(f"holds a text of more than {_AUTHOR_CHARS} characters")
    return author
