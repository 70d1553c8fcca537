"""What the adapters share: whose run this is, and what goes into its prompt."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from factkeep.client.memory import AsyncMemory, Id, Memory, MemoryCalls

Identify = Callable[[Any], tuple[Id | None, Id | None]]
"""From a run's context to its user and thread."""

CONTEXT_CHARS = 4_000
_ABSENT: Any = object()


def bound(memory: MemoryCalls, identify: Identify | None, context: Any, *more: Any) -> Memory:
    """The memory of the run's `user_id` and `thread_id`, from the first context that has each."""
    if identify is not None:
        return memory.as_sync().bind(*identify(context))
    user, thread = _find("user_id", context, *more), _find("thread_id", context, *more)
    if user is _ABSENT:
        return memory.as_sync().bind(memory.user, memory.thread if thread is _ABSENT else thread)
    return memory.as_sync().bind(user, None if thread is _ABSENT else thread)


def _find(name: str, *contexts: Any) -> Any:
    for context in contexts:
        found = (
            context.get(name, _ABSENT)
            if isinstance(context, Mapping)
            else getattr(context, name, _ABSENT)
        )
        if found is not _ABSENT:
            return found
    return _ABSENT


def prompt(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


async def memory_prompt(memory: AsyncMemory, message: str | None, context_chars: int) -> str:
    if not context_chars:
        return await memory.instructions
    instructions, context = await asyncio.gather(
        memory.instructions, memory.context(message, max_chars=context_chars)
    )
    return prompt(instructions, context.text)
