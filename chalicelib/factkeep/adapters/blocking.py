"""Runs an adapter's async code for a sync caller. Unlike a thread, it can be cut off in time."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def wait(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, _loop(os.getpid())).result()


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One for each process: connections belong to a loop, and a fork leaves its thread behind."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="factkeep-adapters", daemon=True).start()
    return loop
