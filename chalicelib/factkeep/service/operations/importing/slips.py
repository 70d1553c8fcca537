"""What is valid in a fact, but in a file is nearly always a slip of the hand or the spreadsheet."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from factkeep.files.words import quoted
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.inputs import trimmed_id
from factkeep.service.domain.values import is_blank_value
from factkeep.service.operations.importing.drafts import BadRecordField

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d{2,3}")


def check_ids(fact: Fact) -> None:
    for name, text in (("user", fact.user), ("thread", fact.thread), ("key", fact.key)):
        if text and name != "key" and text != trimmed_id(text):
            cause = f"is {quoted(text)}, with a stray space"
            raise BadRecordField(name, cause, "Remove the space.", code="stray_space")
        if text and "+" in text and _ROUNDED.fullmatch(text):
            raise BadRecordField(
                name,
                f"is {quoted(text)}, a long number that a spreadsheet has rounded",
                "Give the column the Text format, and enter its numbers again.",
                code="rounded_id",
            )


def check_value(fact: Fact) -> None:
    if is_blank_value(fact.value):
        hint = "To remove a fact, delete it in the console."
        raise BadRecordField("value", "is empty", hint, code="value_required")


def check_old_export(fact: Fact, stored: Callable[[Fact], Fact | None]) -> None:
    """With no stamp to tell whether the row was edited, what is stored must tell."""
    if is_blank_value(fact.value) and (live := stored(fact)) and not is_blank_value(live.value):
        check_value(fact)
    user, thread = (text and (trimmed_id(text) or text) for text in (fact.user, fact.thread))
    if (user, thread) != (fact.user, fact.thread):
        twin = replace(fact, user=user, thread=thread)
        if stored(twin) and not stored(fact):
            check_ids(fact)
