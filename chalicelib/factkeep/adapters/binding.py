"""Whose run this is: the user, thread and time zone that a framework's context names."""

from collections.abc import Callable, Mapping
from typing import Any

from factkeep.client.memory import Id, Memory, MemoryCalls

Identify = Callable[[Any], tuple[Id | None, Id | None]]
"""From a run's context to its user and thread."""

_ABSENT: Any = object()


def bound(memory: MemoryCalls, identify: Identify | None, context: Any, *more: Any) -> Memory:
    """The run's memory. Each of `user_id`, `thread_id` and `time_zone` comes from the first
    context that has it."""
    user, thread = _ids(memory, context, *more) if identify is None else identify(context)
    zone = _find("time_zone", context, *more)
    if zone is _ABSENT or zone is None:
        return memory.as_sync().bind(user, thread)
    # A ZoneInfo prints as its name.
    return memory.as_sync().bind(user, thread, time_zone=str(zone))


def _ids(memory: MemoryCalls, *contexts: Any) -> tuple[Id | None, Id | None]:
    user, thread = _find("user_id", *contexts), _find("thread_id", *contexts)
    if user is _ABSENT:
        return memory.user, memory.thread if thread is _ABSENT else thread
    return user, None if thread is _ABSENT else thread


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
