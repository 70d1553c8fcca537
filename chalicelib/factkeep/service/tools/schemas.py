"""The tools' JSON Schemas, derived from their argument models.

They use only what every provider's strict mode takes: no bounds, unions or references. The
service enforces the rest.
"""

from functools import cache
from typing import Any, NamedTuple

from factkeep.service.tools.catalog import TOOLS, Tool
from factkeep.service.tools.offer import Offer
from factkeep.service.tools.wording import Language
from factkeep.tool_descriptions import DESCRIPTIONS

Json = dict[str, Any]


class Offered(NamedTuple):
    tool: Tool
    description: str
    schema: Json


def offered_tools(offer: Offer, language: Language) -> list[Offered]:
    return [
        Offered(tool, DESCRIPTIONS[language][tool.name], _schema(tool, offer, language))
        for tool in TOOLS.values()
        if (offer.writable if tool.writes else offer.readable)
    ]


def closed(schema: Json) -> Json:
    return schema | {"additionalProperties": False}


def all_required(schema: Json) -> Json:
    """For OpenAI's strict mode, where null stands for an argument left out."""
    fields = {
        name: field if name in schema["required"] else _nullable(field)
        for name, field in schema["properties"].items()
    }
    return closed(schema | {"properties": fields, "required": list(fields)})


def _nullable(field: Json) -> Json:
    choices = {"enum": [*field["enum"], None]} if "enum" in field else {}
    return field | {"type": [field["type"], "null"]} | choices


def _schema(tool: Tool, offer: Offer, language: Language) -> Json:
    fields = {
        name: dict(field)
        for name, field in _fields(tool.name).items()
        if name not in _hidden(offer)
    }
    for name, field in fields.items():
        if note := DESCRIPTIONS[language].get(f"{tool.name}.{name}"):
            field["description"] = note
    fields["scope"]["enum"] = list(offer.writable if tool.writes else offer.readable)
    required = [name for name, field in tool.arguments.model_fields.items() if field.is_required()]
    if "key" in fields and "everything" not in fields and "key" not in required:
        required.append("key")
    if tool.writes and offer.default is None:
        required.append("scope")
    return {"type": "object", "properties": fields, "required": required}


def _hidden(offer: Offer) -> set[str]:
    """Arguments that are for programs, or that this caller could not use."""
    own = "user" in offer.writable
    usable = {"check_similar": False, "everything": own, "message": own and offer.conversations}
    return {name for name, offered in usable.items() if not offered}


@cache
def _fields(tool: str) -> dict[str, Json]:
    fields = {}
    for name, full in TOOLS[tool].arguments.model_json_schema()["properties"].items():
        field = full["anyOf"][0] if "anyOf" in full else full
        # No strict mode takes "any JSON", so a value is offered as text.
        kind = field["type"] if isinstance(field["type"], str) else "string"
        choices = [field["const"]] if "const" in field else field.get("enum")
        fields[name] = {"type": kind} | ({"enum": choices} if choices else {})
    return fields
