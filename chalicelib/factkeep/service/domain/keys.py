"""A fact's key, and the looser forms by which it is compared.

Stored sort keys are derived from all three forms, so changing one needs a migration.
"""

import re
from unicodedata import normalize

from factkeep.service.domain import limits
from factkeep.service.domain.errors import BadField

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SEPARATORS = re.compile(r"[\s_.\-]+")
_HUMP = re.compile(r"(?<=[a-zа-яё])(?=[A-ZА-ЯЁ])")


def clean_key(text: str) -> str:
    key = text.strip()
    # NFC composes at most four characters into one, and is slow on a long run of accents.
    if len(key) <= 4 * limits.KEY_CHARS:
        key = normalize("NFC", key)
    if not key:
        raise BadField("cannot be empty", "required")
    if len(key) > limits.KEY_CHARS:
        words = f"has {len(key):,} characters; the limit is {limits.KEY_CHARS}"
        raise BadField(words, "too_long", limits.KEY_CHARS)
    if _CONTROL.search(key):
        raise BadField(
            "cannot hold control characters, such as a line break or a tab", "control_character"
        )
    return key


def fold(text: str) -> str:
    """The form that ignores letter case, and the dots of ё and İ."""
    return text.casefold().replace("ё", "е").replace("i\u0307", "i")


def normalized_key(key: str) -> str:
    """Keys with the same form are variants: `Favorite color` and `favorite_color`."""
    return _SEPARATORS.sub("", fold(key))


def plain_key(key: str) -> str:
    """The commonest variant: `return_window` for `Return window` and `returnWindow`."""
    return _SEPARATORS.sub("_", _HUMP.sub("_", key)).lower().strip("_")
