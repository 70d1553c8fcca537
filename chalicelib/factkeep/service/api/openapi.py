"""The OpenAPI document, generated from the routes and their models."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from factkeep import VERSION
from factkeep.service.api.errors import ErrorReply
from factkeep.service.api.messages import JSON, Response
from factkeep.service.api.routing import ROUTES, Route
from factkeep.service.domain.inputs import SLUG_PATTERN, Input
from factkeep.service.tools.catalog import TOOLS

Json = dict[str, Any]

_ERRORS = {
    "400": "Bad input.",
    "401": "No valid credential.",
    "403": "The caller may not do this.",
    "404": "Not found.",
    "405": "The route does not take this method.",
    "409": "A version conflict, or the key exists.",
    "413": "Too large.",
    "429": "Try again.",
    "503": "Try again.",
}
_AGENT_HEADERS = {
    "X-User-Id": "The user, as percent-encoded UTF-8.",
    "X-Thread-Id": "The conversation, as percent-encoded UTF-8.",
    "X-Time-Zone": "An IANA name. It says what today and yesterday mean; UTC by default.",
    "X-Project-Id": "With an admin key: the project of the agent to act as.",
    "X-Agent-Id": "With an admin key: the agent to act as.",
}
_RETRY_HEADERS = {"Idempotency-Key": "A random value. Repeat it to retry this call safely."}


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def openapi() -> Json:
    routes = list(_documented())
    wanted: dict[tuple[Any, JsonSchemaMode], None] = {(ErrorReply, "serialization"): None}
    for route in routes:
        if route.reply is not Response:
            wanted[route.reply, "serialization"] = None
        if "body" in route.needs:
            wanted[route.needs["body"], "validation"] = None
    by_mode, shared = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind, mode in wanted],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )
    schemas = {kind: schema for (kind, _), schema in by_mode.items()}
    for kind, mode in wanted:
        if mode == "validation":
            _allow_null(kind, shared["$defs"][kind.__name__])
    for schema in shared["$defs"].values():
        for field in schema.get("properties", {}).values():
            _suit_generators(field)
    paths: Json = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    error = {JSON: {"schema": schemas[ErrorReply]}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "factkeep", "version": VERSION},
        # Relative, so that it holds under a gateway's stage prefix too.
        "servers": [{"url": "."}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "responses": {s: {"description": d, "content": error} for s, d in _ERRORS.items()},
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _documented() -> Iterator[Route]:
    for tool in TOOLS.values():
        needs = {"agent": None, "body": tool.arguments} | ({"call_id": None} if tool.writes else {})
        yield Route("POST", f"/v1/tools/{tool.name}", tool.run, needs, tool.reply, True)
    yield from sorted((route for route in ROUTES if route.documented), key=lambda r: r.path)


def _allow_null(model: type[Input], schema: Json) -> None:
    """What `inputs.parse` accepts before the model sees it."""
    fields = schema["properties"]
    for name, field in fields.items():
        if not model.model_fields[name].is_required() and "anyOf" not in field:
            default = {"default": field.pop("default")} if "default" in field else {}
            fields[name] = {"anyOf": [field, {"type": "null"}], **default}


def _suit_generators(field: Json) -> None:
    """openapi-typescript makes a field with a `default` required, and a bare object empty."""
    if (default := field.pop("default", None)) is not None:
        described = f"{field.get('description', '')} Default: `{json.dumps(default)}`."
        field["description"] = described.lstrip()
    for choice in (field, *field.get("anyOf", ())):
        if isinstance(choice.get("type"), list) and "object" in choice["type"]:
            choice["additionalProperties"] = True


def _operation(route: Route, schemas: dict[Any, Json]) -> Json:
    needs = route.needs
    tool = route.path.removeprefix("/v1/tools/")
    reply = {"description": "Done."}
    content = (
        {} if route.reply is Response else {"content": {JSON: {"schema": schemas[route.reply]}}}
    )
    operation: Json = {
        "operationId": tool if tool in TOOLS else route.handler.__name__,
        "summary": route.handler.__doc__,
        "parameters": list(_parameters(route)),
        "responses": {"200": reply | content},
    }
    if "body" in needs:
        required = any(field.is_required() for field in needs["body"].model_fields.values())
        body = {JSON: {"schema": schemas[needs["body"]]}}
        operation["requestBody"] = {"required": required, "content": body}
    if needs.keys() & {"agent", "admin", "project"}:
        operation["security"] = [{"bearer": []}]
        operation["responses"] |= {s: {"$ref": f"#/components/responses/{s}"} for s in _ERRORS}
    return operation


def _parameters(route: Route) -> Iterator[Json]:
    text = {"type": "string"}
    for name in re.findall(r"\{(\w+)\}", route.path):
        pattern = SLUG_PATTERN if name in ("project", "agent") else "^[A-Za-z0-9_-]+$"
        yield {"name": name, "in": "path", "required": True, "schema": text | {"pattern": pattern}}
    if "query" in route.needs:
        model = route.needs["query"].model_json_schema(schema_generator=_Schemas)
        for name, field in model["properties"].items():
            required = name in model.get("required", ())
            schema = field["anyOf"][0] if "anyOf" in field else field
            yield {"name": name, "in": "query", "required": required, "schema": schema}
    headers = (_AGENT_HEADERS if "agent" in route.needs else {}) | (
        _RETRY_HEADERS if "call_id" in route.needs else {}
    )
    for name, description in headers.items():
        yield {"name": name, "in": "header", "description": description, "schema": text}
