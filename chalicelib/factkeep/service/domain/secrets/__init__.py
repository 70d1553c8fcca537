"""Finding secrets in text, in Russian and English. Each check takes time in step with the text."""

from collections.abc import Iterator
from typing import Any

from factkeep.service.domain import jsontext
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.secrets.cards import find_cards
from factkeep.service.domain.secrets.keys import find_api_keys, find_private_keys
from factkeep.service.domain.secrets.passwords import find_passwords

MASK = "[secret]"
_FINDERS = {
    "a private key": find_private_keys,
    "an API key or token": find_api_keys,
    "a payment card's number or code": find_cards,
    "a password": find_passwords,
}


def find_secret(text: str) -> str | None:
    """What kind of secret the text holds, such as "a password"."""
    return next((kind for kind, find in _FINDERS.items() if any(find(text))), None)


def mask_secrets(text: str) -> str:
    parts, done = [], 0
    for start, end in sorted(span for find in _FINDERS.values() for span in find(text)):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def check_no_secret(key: str, value: Any, description: str | None = None) -> None:
    """`value` is decoded JSON. Its key and its names count: they may say that it is a password."""
    lines = [*_labelled(key, value), description or ""]
    if description and isinstance(value, str) and len(value.split()) == 1:
        lines.append(f"{description}: {value}")
    if kind := find_secret("\n".join(lines)):
        raise BadInput(
            f"This holds {kind}, so nothing was saved.",
            "Do not retry it in another form. Save only what is not secret, such as a card's last "
            "four digits, and tell the user that secrets are not kept.",
            code="secret_refused",
        )


def _labelled(label: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield label
        for name, item in value.items():
            yield from _labelled(f"{label[-40:]} {name}", item)
    elif isinstance(value, list):
        yield label
        for item in value:
            yield from _labelled(label[-40:], item)
    else:
        yield f"{label}: {value if isinstance(value, str) else jsontext.encode(value).decode()}"
