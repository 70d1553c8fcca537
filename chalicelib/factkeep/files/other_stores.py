"""mem0's memories and LangGraph's store items, as records."""

import re
from collections.abc import Sequence
from hashlib import blake2s
from typing import Any
from unicodedata import normalize

from factkeep.files.words import quoted
from factkeep.service.domain import jsontext, limits
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.keys import plain_key

_KEY_WORDS = 5
_KEY_WORD_CHARS = 20
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
_MADE_UP_KEY = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
# The fields in which LangGraph's guides and LangMem keep a memory's one text.
_TEXT_FIELDS = {"text", "data", "content", "memory"}
# Parts of a namespace that say nothing about a fact, and parts that name its kind.
_PLAIN_PARTS = {"memories", "memory", "users", "user"}
_KINDS = {"profile", "profiles", "preferences", "facts", "instructions", "episodes", "notes"}


def record_from(item: dict[str, Any], namespaces: Sequence[str]) -> dict[str, Any] | None:
    """None where the item is from neither store."""
    is_langgraph = isinstance(item.get("namespace"), list)
    is_mem0 = "key" not in item and ("memory" in item or {"hash", "user_id"} <= item.keys())
    if not (is_langgraph or is_mem0):
        return None
    # The libraries' JavaScript editions write userId and createdAt.
    item = {plain_key(name): value for name, value in item.items()}
    record = _from_langgraph(item, namespaces) if is_langgraph else _from_mem0(item)
    record |= {name: item.get(name) for name in ("created_at", "updated_at")}
    record["updated_at"] = record["updated_at"] or record["created_at"]
    return {name: value for name, value in record.items() if value is not None}


def _from_mem0(item: dict[str, Any]) -> dict[str, Any]:
    text, user = item.get("memory"), item.get("user_id")
    metadata = item.get("metadata")
    notes = dict(metadata) if isinstance(metadata, dict) else {}
    notes["categories"] = item.get("categories") or notes.get("categories")
    notes = {name: given for name, given in notes.items() if given is not None}
    description = "; ".join(f"{name}: {_text(given)}" for name, given in notes.items())
    fits = len(description) <= limits.DESCRIPTION_CHARS
    last_day = item.get("expiration_date")
    return {
        "key": _readable_key(_text(text), item.get("id") or text),
        "value": text if fits or text is None else {"memory": text, "metadata": notes},
        "user": user,
        # mem0 finds a user's memory in every run, so only one with no user stays in its run.
        "thread": item.get("run_id") if user is None else None,
        "description": description if description and fits else None,
        "source": "extracted",
        "expires_at": f"{last_day}T23:59:59Z" if len(str(last_day)) == 10 else last_day,
    }


def _from_langgraph(item: dict[str, Any], namespaces: Sequence[str]) -> dict[str, Any]:
    parts = [str(part) for part in item["namespace"]]
    key, value = item.get("key"), _unwrapped(item.get("value"))
    if parts in (["users"], ["user"]) and parts[0] not in namespaces:
        # As in LangChain's guides: the key is the user's id, and the value their profile.
        return {"key": "profile", "value": value, "user": key or ""}
    owners, labels = _owners(parts, namespaces)
    if isinstance(key, str):
        if _MADE_UP_KEY.fullmatch(key):
            key = _readable_key(_text(value), key)
        # Two namespaces of one user may hold the same key.
        key = ".".join([*(p for p in labels if p.lower() not in _PLAIN_PARTS), key])
    return {"key": key, "value": value, **owners}


def _owners(parts: list[str], patterns: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The user and thread that a namespace names, and its other parts."""
    for pattern in (given.strip("/").split("/") for given in patterns):
        pairs = list(zip(pattern, parts, strict=False))
        named = {want[1:-1]: part for want, part in pairs if want in ("{user}", "{thread}")}
        fits = all(want in (part, "*") or want[1:-1] in named for want, part in pairs)
        if fits and len(pattern) <= len(parts):
            others = [part for want, part in pairs if want[1:-1] not in named]
            return dict(named), others + parts[len(pattern) :]
    unknown = [part for part in parts if part.lower() not in _PLAIN_PARTS | _KINDS]
    # With "users" in it, it is somebody's, and must not go to a shared scope.
    if not unknown and not {"user", "users"} & {part.lower() for part in parts}:
        return {}, parts
    if len(unknown) == 1 < len(parts) and not patterns:
        return {"user": unknown[0]}, [part for part in parts if part != unknown[0]]
    raise BadInput(
        f"It is not clear whose the namespace {quoted('/'.join(parts))} is.",
        "Give its pattern with --namespace, such as 'acme/{user}', or 'policies' for one that "
        "is nobody's and goes to --scope.",
        code="unclear_namespace",
    )


def _unwrapped(value: Any) -> Any:
    while isinstance(value, dict):
        if value.keys() == {"kind", "content"} and value["kind"] == "Memory":
            value = value["content"]
        elif len(value) == 1 and value.keys() <= _TEXT_FIELDS:
            [value] = value.values()
        else:
            break
    return value


def _readable_key(text: str, identity: object) -> str:
    """The text's first words, and a digest of its id that keeps similar texts apart."""
    found = _WORD.findall(normalize("NFC", text[:500]).lower())
    first = [word[:_KEY_WORD_CHARS] for word in found[:_KEY_WORDS]]
    digest = blake2s(str(identity).encode(), digest_size=4).hexdigest()
    return re.sub("['’]", "", "_".join([*first, digest]))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.encode(value).decode()
