"""Each provider's tool call, as its SDK's object or as plain JSON, and the answer that it takes."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from factkeep.client.errors import BadInput
from factkeep.client.toolcalls import WRITES, ToolResult

Json = dict[str, Any]


class ProviderCall(NamedTuple):
    name: str
    arguments: Any
    answer: Callable[[ToolResult], Json]


def _field(part: Any, name: str) -> Any:
    return part.get(name) if isinstance(part, Mapping) else getattr(part, name, None)


def _openai(part: Any) -> ProviderCall | None:
    if (function := _field(part, "function")) is None:
        return None
    head = {"role": "tool", "tool_call_id": _field(part, "id")}
    name, arguments = _field(function, "name"), _field(function, "arguments")
    return ProviderCall(name, arguments, lambda result: head | {"content": result.text})


def _openai_responses(part: Any) -> ProviderCall | None:
    if _field(part, "type") != "function_call" or _field(part, "call_id") is None:
        return None
    head = {"type": "function_call_output", "call_id": _field(part, "call_id")}
    name, arguments = _field(part, "name"), _field(part, "arguments")
    return ProviderCall(name, arguments, lambda result: head | {"output": result.text})


def _gemini_interactions(part: Any) -> ProviderCall | None:
    """Its calls have the `type` of OpenAI's, but no `call_id`."""
    if _field(part, "type") != "function_call":
        return None
    name = _field(part, "name")
    head = {"type": "function_result", "call_id": _field(part, "id"), "name": name}

    def answer(result: ToolResult) -> Json:
        return head | {"result": result.text, "is_error": result.is_error}

    return ProviderCall(name, _field(part, "arguments"), answer)


def _anthropic(part: Any) -> ProviderCall | None:
    if _field(part, "type") != "tool_use":
        return None
    head = {"type": "tool_result", "tool_use_id": _field(part, "id")}

    def answer(result: ToolResult) -> Json:
        return head | {"content": result.text, "is_error": result.is_error}

    return ProviderCall(_field(part, "name"), _field(part, "input"), answer)


def _bedrock(part: Any) -> ProviderCall | None:
    # Bedrock runs and answers a `server_tool_use` itself.
    if (use := _field(part, "toolUse")) is None or use.get("type") == "server_tool_use":
        return None

    def answer(result: ToolResult) -> Json:
        # Only some of Bedrock's models take a `status`; the text says when it is an error.
        return {"toolResult": {"toolUseId": use["toolUseId"], "content": [{"text": result.text}]}}

    return ProviderCall(use["name"], use.get("input"), answer)


def _gemini(part: Any) -> ProviderCall | None:
    call = _field(part, "functionCall") or _field(part, "function_call")
    # The SDK's `response.function_calls` are bare calls.
    if call is None and not isinstance(part, Mapping) and hasattr(part, "args"):
        call = part
    if call is None:
        return None
    head = {name: _field(call, name) for name in ("id", "name") if _field(call, name)}

    def answer(result: ToolResult) -> Json:
        # Gemini reads numbers as doubles, so a value travels as text.
        response = json.loads(result.text) if result.is_error else {"output": result.text}
        return {"functionResponse": head | {"response": response}}

    return ProviderCall(_field(call, "name"), _field(call, "args"), answer)


def _read(part: Any) -> ProviderCall | None:
    for reader in (_openai, _openai_responses, _gemini_interactions, _anthropic, _bedrock, _gemini):
        if call := reader(part):
            return call
    return None


def require(part: Any) -> ProviderCall:
    if (call := _read(part)) is None:
        raise BadInput(
            f"This {type(part).__name__} is not a tool call of a known provider.",
            "Pass one call of OpenAI, Anthropic, Bedrock or Gemini, or use call_tool(name, ...).",
        )
    return call


def calls_among(parts: Iterable[Any] | None) -> list[ProviderCall]:
    # A whole message is iterable too, and would seem to hold no call.
    if isinstance(parts, Mapping | str) or hasattr(parts, "model_dump"):
        raise BadInput(
            f"run_all takes a list, not a {type(parts).__name__}.",
            "Pass the reply's `tool_calls`, `output`, `steps`, `content` or `parts`.",
        )
    return [call for part in parts or () if (call := _read(part))]


def is_ours(part: Any) -> bool:
    call = _read(part)
    return call is not None and call.name in WRITES
