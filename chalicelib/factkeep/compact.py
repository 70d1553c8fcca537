"""A tool's reply as a model reads it: the same JSON, without what would only cost tokens.

The service uses it for MCP's text, and the client for the results of a model's calls.
"""

from datetime import UTC, datetime, tzinfo
from typing import Any

import msgspec
from msgspec import Raw

from factkeep.times import WHOLE_DAY, local_time

_Fields = dict[str, Raw]
"""Values stay as their JSON text, so that numbers keep their digits."""

_read = msgspec.json.Decoder(_Fields).decode
_read_many = msgspec.json.Decoder(list[_Fields]).decode
_DEFAULTS = {b"null", b"false", b"[]"}
_ANSWERS = ("found", "deleted", "done", "facts", "earlier")
_SAID_OTHERWISE = {"pending", "search"}
_KEPT = ("scope", "key", "value", "description", "locked", "weak", "truncated")
_SHARED_SCOPES = (b'"project"', b'"organization"')
_IN_COMMON = ("scope", "locked", "date", "memory_type", "weak")


def compact(reply: bytes, zone: tzinfo = UTC) -> str:
    fields = _read(reply)
    shown: dict[str, Any] = {}
    for name, content in fields.items():
        if name in _SAID_OTHERWISE or (name == "also_in" and "others" in fields):
            continue
        if bytes(content) in _DEFAULTS and name not in _ANSWERS:
            continue
        if name == "facts":
            shown |= _listing([_fact(fact, zone, brief=True) for fact in _read_many(content)])
        elif name == "messages":
            shown[name] = [_message(message, zone) for message in msgspec.json.decode(content)]
        elif name in ("fact", "previous"):
            shown[name] = _fact(_read(content), zone)
        elif name in ("similar", "others", "earlier"):
            shown[name] = [_fact(fact, zone) for fact in _read_many(content)]
        else:
            shown[name] = content
    return msgspec.json.encode(shown).decode()


def _fact(fields: _Fields, zone: tzinfo, *, brief: bool = False) -> dict[str, Any]:
    """Among many, a fact has a date and no version. `date` is when it happened, or was saved."""
    fact: dict[str, Any] = {
        name: fields[name]
        for name in _KEPT
        if name in fields and (name == "value" or bytes(fields[name]) not in _DEFAULTS)
    }
    other = {name: msgspec.json.decode(raw) for name, raw in fields.items() if name not in _KEPT}
    happened = other.get("happened_at", "")
    is_event = happened and (other["memory_type"] == "episodic" or happened != other["created_at"])
    # A locked rule holds whatever its age.
    if is_event or not (brief and "locked" in fact and bytes(fact["scope"]) in _SHARED_SCOPES):
        fact["date"] = _when(happened if is_event else other["updated_at"], zone, brief)
    if other.get("memory_type", "semantic") != "semantic":
        fact["memory_type"] = other["memory_type"]
    if other.get("source") == "extracted":
        fact["source"] = "extracted"
    if other.get("confidence", 1) < 1:
        fact["confidence"] = other["confidence"]
    for name in ("expires_at", "replaced_at"):
        if other.get(name):
            fact[name] = _when(other[name], zone, brief)
    if "version" in other and not brief:
        fact["version"] = other["version"]
    return fact


def _message(fields: dict[str, Any], zone: tzinfo) -> dict[str, Any]:
    """The handle stands for the id and the thread, which mean nothing to a model."""
    at = f"{datetime.fromisoformat(fields['at']).astimezone(zone):%Y-%m-%d %H:%M}"
    kept = ("role", "name", "text", "truncated", "handle")
    return {"at": at} | {name: fields[name] for name in kept if fields.get(name)}


def _listing(facts: list[dict[str, Any]]) -> dict[str, Any]:
    """What all of several facts have in common is said once, in `each`."""
    first = facts[0] if len(facts) > 1 else {}
    each = {
        n: first[n] for n in _IN_COMMON if n in first and all(f.get(n) == first[n] for f in facts)
    }
    own = [{name: value for name, value in fact.items() if name not in each} for fact in facts]
    return ({"each": each} if each else {}) | {"facts": own}


def _when(stored: str, zone: tzinfo, date_only: bool) -> str:
    moment = local_time(stored, zone)
    return (
        f"{moment:%Y-%m-%d}"
        if date_only or stored.endswith(WHOLE_DAY)
        else f"{moment:%Y-%m-%d %H:%M}"
    )
