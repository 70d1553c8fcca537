"""Recording a conversation, and learning facts from it with the application's own model."""

from collections.abc import Awaitable, Callable, Generator, Iterable
from inspect import isawaitable, iscoroutinefunction
from typing import Any, NamedTuple

from factkeep.client.base import Client, given
from factkeep.client.errors import BadInput
from factkeep.client.exact import encode
from factkeep.client.plans import Async, Call, Plan, Sync, operation
from factkeep.client.results import Applied, Deleted, Extraction, Learned
from factkeep.client.spoken import spoken
from factkeep.client.toolcalls import tool_call

Model = Callable[[str, dict[str, Any]], str]
"""From a prompt and the JSON Schema of the reply to the reply's text."""
AsyncModel = Callable[[str, dict[str, Any]], Awaitable[str] | str]
OnProgress = Callable[[int], object]

_AT_ONCE = 200
_REQUEST_BYTES = 4_000_000
_PIECE_CHARS = 8_000
_LEAST_PIECE_CHARS = 200


class ConversationCalls(Client):
    @operation
    def record(self, messages: Iterable[Any]) -> Plan[int]:
        """Record what was said in this thread. Returns how many messages were new.

        It takes dicts with `role` and `content`, and `id`, `name` or `at` if you have them, or the
        message objects of a provider or a framework.
        """
        waiting, recorded = spoken(messages), 0
        while waiting:
            count = _AT_ONCE
            while len(body := encode({"messages": waiting[:count]})) > _REQUEST_BYTES and count > 1:
                count //= 2
            recorded += (yield Call("POST", "/v1/messages", body, keyed=True)).read()["recorded"]
            del waiting[:count]
        return recorded

    @operation
    def forget_message(self, message: str) -> Plan[bool]:
        """Forget one message, by its `handle`, or by its `id` in this thread."""
        call = tool_call("delete_memory", encode({"message": message}))
        return bool((yield call).read(Deleted))

    @operation
    def extraction(self, *, max_chars: int | None = None) -> Plan[Extraction]:
        """The prompt for the next messages that no extraction has covered. `learn` calls it."""
        return _extraction(max_chars, None)

    @operation
    def apply_extraction(
        self, ticket: str, output: Any, *, dry_run: bool = False
    ) -> Plan[list[Learned]]:
        """Save the facts in a model's reply to that prompt. `learn` calls it."""
        return _apply(ticket, output, dry_run)


class SyncLearning(Sync):
    def learn(
        self,
        model: Model,
        *,
        dry_run: bool = False,
        max_chars: int = _PIECE_CHARS,
        on_progress: OnProgress | None = None,
    ) -> list[Learned]:
        """Have `model(prompt, schema)` extract facts from the user's new messages, and save them.

        `max_chars` is about how much of the messages one prompt holds. `on_progress` is told how
        many messages have been covered.
        """
        results: list[Learned] = []
        steps, answer = _learning(results, dry_run, max_chars, on_progress), None
        while (step := steps.send(answer)) is not None:
            answer = model(*step) if isinstance(step, _Question) else self._run(step)
        return results


class AsyncLearning(Async):
    async def learn(
        self,
        model: AsyncModel,
        *,
        dry_run: bool = False,
        max_chars: int = _PIECE_CHARS,
        on_progress: OnProgress | None = None,
    ) -> list[Learned]:
        """As `Memory.learn`. A `model` that is not async runs on a thread."""
        from asyncio import to_thread

        results: list[Learned] = []
        steps = _learning(results, dry_run, max_chars, on_progress)
        answer: Any = None
        while (step := steps.send(answer)) is not None:
            if not isinstance(step, _Question):
                answer = self._run(step)
            else:
                answer = (
                    model(*step) if iscoroutinefunction(model) else await to_thread(model, *step)
                )
            if isawaitable(answer):
                answer = await answer
        return results


class _Question(NamedTuple):
    prompt: str
    schema: dict[str, Any]


def _learning(
    results: list[Learned], dry_run: bool, max_chars: int, on_progress: OnProgress | None
) -> Generator[Plan[Any] | _Question | None, Any, None]:
    """Yields each plan to run and each question for the model, and None at the end."""
    after, covered, fault = None, 0, ""
    while True:
        # A reply that was cut off is likelier to fit for fewer messages.
        chars = max(_LEAST_PIECE_CHARS, max_chars // 2) if fault else max_chars
        piece: Extraction = yield _extraction(chars, after)
        if piece.done:
            break
        output = yield _Question(piece.prompt + fault, piece.schema)
        applied = yield _apply_or_fault(piece.ticket, output, dry_run)
        if isinstance(applied, BadInput):
            if fault:
                raise applied
            fault = f"\nAn earlier try failed. {applied.message} Reply with bare, whole JSON.\n"
            continue
        results += applied
        after, covered, fault = piece.ticket if dry_run else None, covered + piece.messages, ""
        if on_progress:
            on_progress(covered)
    yield None


def _extraction(max_chars: int | None, after: str | None) -> Plan[Extraction]:
    body = encode(given(max_chars=max_chars, after=after))
    piece: Extraction = (yield Call("POST", "/v1/extractions", body)).read(Extraction)
    return piece


def _apply(ticket: str, output: Any, dry_run: bool) -> Plan[list[Learned]]:
    # A model that refuses has no text, which is a fault of its reply like any other.
    body = encode({"ticket": ticket, "output": output or "", "dry_run": dry_run})
    applied: Applied = (yield Call("POST", "/v1/extractions/apply", body)).read(Applied)
    return applied.results


def _apply_or_fault(ticket: str, output: Any, dry_run: bool) -> Plan[list[Learned] | BadInput]:
    try:
        return (yield from _apply(ticket, output, dry_run))
    except BadInput as error:
        if error.code != "bad_output":
            raise
        return error
