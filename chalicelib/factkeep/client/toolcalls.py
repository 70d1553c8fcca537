"""Running what a model asked for. Its mistakes go back to it; the application's are raised."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any
from unicodedata import normalize

from msgspec import Struct

from factkeep.client.errors import BadInput, FactkeepError, error_from
from factkeep.client.exact import decode, encode
from factkeep.client.plans import Call, Plan, Reply
from factkeep.compact import compact

WRITES = {
    "save_memory": True,
    "retrieve_memory": False,
    "list_memories": False,
    "delete_memory": True,
}
"""Each tool's name, and whether it writes."""

# No other arguments would mend these.
_NOT_THE_MODELS = (
    "unauthenticated",
    "wrong_identity",
    "bad_identity",
    "bad_time_zone",
    "agent_required",
    "agent_not_found",
    "project_not_found",
    "unexpected_reply",
)


class ToolResult(Struct, frozen=True):
    text: str
    """The reply or the error as compact JSON, for the model."""
    is_error: bool
    body: bytes = b""

    @property
    def data(self) -> Any:
        """The whole reply, as over HTTP."""
        return decode(self.body or self.text.encode())


def tool_call(name: str, body: bytes) -> Call:
    return Call("POST", f"/v1/tools/{name}", body, None, True, WRITES[name])


def run_tools(wanted: Sequence[tuple[str, Any]], zone: tzinfo) -> Plan[list[ToolResult]]:
    steps = [_prepare(name, arguments) for name, arguments in wanted]
    calls = [step for step in steps if isinstance(step, Call)]
    if len(calls) > 1 and _independent(calls):
        replies = yield calls
    else:
        replies = []
        for call in calls:
            replies.append((yield call))
    results = (_result(reply, zone) for reply in replies)
    return [next(results) if isinstance(step, Call) else step for step in steps]


def _prepare(name: str, arguments: Any) -> Call | ToolResult:
    try:
        if not isinstance(name, str) or name not in WRITES:
            hint = f"The memory tools are {', '.join(WRITES)}."
            raise BadInput("There is no such tool.", hint, "unknown_tool")
        if isinstance(arguments, str):
            # Unparsed, so that numbers stay as written. The service refuses what is malformed.
            return tool_call(name, arguments.encode(errors="surrogatepass"))
        return tool_call(name, encode({} if arguments is None else arguments))
    except BadInput as error:
        return _failure(error)


def _independent(calls: list[Call]) -> bool:
    """Whether their order cannot matter: none writes, or each has a key unlike the others'."""
    if not any(call.keyed for call in calls):
        return True
    try:
        keys = [decode(call.body)["key"].casefold() for call in calls]
    except (FactkeepError, LookupError, TypeError, AttributeError, ValueError, RecursionError):
        return False
    return len({_letters(key) for key in keys}) == len(calls)


def _letters(key: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFD", key)))


def _result(reply: Reply, zone: tzinfo) -> ToolResult:
    if reply.status == 200:
        return ToolResult(compact(reply.body, zone), False, reply.body)
    error = error_from(reply.status, reply.body)
    # Past its own limit on writes, the model is told to stop.
    busy = reply.status == 429 and error.code != "rate_limited"
    if error.code in _NOT_THE_MODELS or busy or reply.status >= 500:
        raise error
    return _failure(error)


def _failure(error: FactkeepError) -> ToolResult:
    return ToolResult(encode({"error": error.as_json()}).decode(), True)
