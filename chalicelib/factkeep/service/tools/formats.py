"""The tools as each provider's API takes them."""

from collections.abc import Callable
from datetime import date
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict

from factkeep.service.domain.inputs import AnyCase, Input
from factkeep.service.tools.offer import Offer
from factkeep.service.tools.schemas import Json, Offered, all_required, closed, offered_tools
from factkeep.service.tools.wording import Language, instructions

Format = Literal[
    "openai", "openai-responses", "anthropic", "bedrock", "gemini", "gemini-interactions"
]


class LanguageChoice(Input):
    language: Annotated[Language, AnyCase] = "en"


class ToolkitRequest(LanguageChoice):
    format: Annotated[Format, AnyCase] = "openai"


class Toolkit(TypedDict):
    tools: list[dict[str, Any]]
    instructions: str
    conversations: NotRequired[bool]
    """Present, and true, where the application should record this caller's turns."""


def _named(offered: Offered, **more: Any) -> Json:
    return {"name": offered.tool.name, "description": offered.description, **more}


def _function(offered: Offered) -> Json:
    return _named(offered, parameters=all_required(offered.schema), strict=True)


# Anthropic's and Bedrock's schemas are fit for `strict`, but do not ask for it: it has a budget
# that all of a request's tools share, and some models refuse it.
_FORMATS: dict[Format, Callable[[Offered], Json]] = {
    "openai": lambda o: {"type": "function", "function": _function(o)},
    "openai-responses": lambda o: {"type": "function", **_function(o)},
    "anthropic": lambda o: _named(o, input_schema=closed(o.schema)),
    "bedrock": lambda o: {"toolSpec": _named(o, inputSchema={"json": closed(o.schema)})},
    "gemini": lambda o: _named(o, parameters=o.schema),
    "gemini-interactions": lambda o: {"type": "function", **_named(o, parameters=o.schema)},
}


def toolkit(offer: Offer, format: Format, language: Language, today: date) -> Toolkit:
    text = instructions(offer, language, today)
    kit: Toolkit = {"tools": _tools(offer, format, language), "instructions": text}
    if offer.conversations and "user" in offer.writable:
        kit["conversations"] = True
    return kit


@cache
def _tools(offer: Offer, format: Format, language: Language) -> list[Json]:
    tools = [_FORMATS[format](offered) for offered in offered_tools(offer, language)]
    return [{"functionDeclarations": tools}] if format == "gemini" and tools else tools
