"""Work in many spaces at once, where the store gains from it."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from factkeep.service.storage.table import Table

T = TypeVar("T")


def for_each(table: Table, work: Callable[[T], object], items: Iterable[T]) -> None:
    """Every thread keeps to the request's time limit. A failure is raised once all have ended."""
    with ThreadPoolExecutor(table.shards, "batch") as pool:
        outcomes = [pool.submit(copy_context().run, work, item) for item in items]
    for outcome in outcomes:
        outcome.result()
