"""Reading what a caller's model replied, and finding its quotes in the user's messages."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar
from unicodedata import normalize

from pydantic import ConfigDict

from factkeep.service.domain import inputs, jsontext
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.keys import fold
from factkeep.service.domain.messages import MessageText
from factkeep.service.storage.messages import StoredMessage

MOST_FACTS = 100
# A sign that belongs to a number counts, so that "1.5" is not found in "1 5", nor "5" in "1.5".
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u9fff]+")


class ExtractedFact(inputs.Input):
    # Models add fields of their own. One such as `scope` must have no effect.
    model_config = ConfigDict(extra="ignore")
    blank_means_omitted: ClassVar = frozenset({"memory_type", "confidence", "happened_at"})

    key: inputs.Key
    value: inputs.Value
    quote: MessageText
    memory_type: inputs.TypeName | None = None
    confidence: inputs.Confidence = 1.0
    happened_at: inputs.DateOrTime | None = None


def listed_facts(output: Any) -> list[Any]:
    """The entries of a reply, not yet checked one by one."""
    if isinstance(output, str):
        output = _decoded(output.removeprefix("\ufeff").strip())
    facts = output.get("facts") if isinstance(output, dict) else None
    if not isinstance(facts, list):
        raise _bad_output("has no list named `facts`")
    if len(facts) > MOST_FACTS:
        raise _bad_output(f"has {len(facts):,} facts, and the limit is {MOST_FACTS}")
    return facts


class Quotes:
    """Compares by words, since models mend letter case, spacing and punctuation as they copy."""

    def __init__(self, messages: Sequence[StoredMessage]) -> None:
        latest_first = sorted(messages, key=lambda stored: stored.message.order, reverse=True)
        self._texts = [(_words(stored.message.text), stored) for stored in latest_first]

    def source(self, quote: str) -> StoredMessage | None:
        """The message that is the quote; failing that, the latest that holds it."""
        if (wanted := _words(quote)).isspace():
            return None
        holding = [(text != wanted, stored) for text, stored in self._texts if wanted in text]
        return min(holding, key=lambda pair: pair[0])[1] if holding else None


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(fold(normalize('NFKC', text))))} "


def _decoded(text: str) -> Any:
    if not text:
        raise _bad_output("is empty")
    try:
        return jsontext.decode(text)
    except BadInput as error:
        if text.startswith("```"):
            raise _bad_output("is wrapped in a Markdown code fence") from None
        if "truncated" in error.message:
            raise _bad_output("is cut off before the end of its JSON") from None
        raise _bad_output("is not valid JSON") from None


def _bad_output(fault: str) -> BadInput:
    return BadInput(
        f"The model's reply {fault}.",
        'Nothing was saved, and the ticket still holds. Ask the model again for {"facts": [...]} '
        "alone. If its replies are too long, ask for a prompt with a smaller max_chars.",
        code="bad_output",
    )
