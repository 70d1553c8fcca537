"""Lets a server try a read on its event loop, and move it to a thread if it proves slow."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_hurried = ContextVar("hurried", default=False)


class _Slow(BaseException):
    """Not an Exception, so that no error handler on the way takes it for a failure."""


def before_slow_work() -> None:
    if _hurried.get():
        raise _Slow


def if_quick(read: Callable[[], T]) -> T | None:
    """None where the read came to slow work. It must have changed nothing by then."""
    outer = _hurried.set(True)
    try:
        return read()
    except _Slow:
        return None
    finally:
        _hurried.reset(outer)
