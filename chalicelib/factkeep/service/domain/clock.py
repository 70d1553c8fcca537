"""Time as the store keeps it: UTC text of one fixed width, so that it sorts and compares."""

import random
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from math import inf
from time import monotonic, sleep

from factkeep.service.domain import limits

Clock = Callable[[], float]
"""Seconds since the epoch, like `time.time`."""

DAY = 86_400

_request_end = ContextVar("request_end", default=inf)


def iso(moment: float | datetime) -> str:
    if not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


class RequestTime:
    """Inside it, all waits and retries share one limit, however many there are."""

    last_seen = -inf
    """When this process last began or ended a request."""

    def __enter__(self) -> None:
        RequestTime.last_seen = monotonic()
        self._outer = _request_end.set(monotonic() + limits.REQUEST_SECONDS)

    def __exit__(self, *_: object) -> None:
        _request_end.reset(self._outer)
        RequestTime.last_seen = monotonic()


def seconds_since_request() -> float:
    return monotonic() - RequestTime.last_seen


def request_is_late() -> bool:
    return monotonic() >= _request_end.get()


class Deadline:
    """The real time that one piece of resumable work may take. It ends with its request's."""

    def __init__(self, budget: float | None = None) -> None:
        end = monotonic() + (limits.WORK_SECONDS if budget is None else budget)
        self._end = min(end, _request_end.get())

    @property
    def left(self) -> float:
        return max(0.0, self._end - monotonic())

    @property
    def passed(self) -> bool:
        return monotonic() >= self._end


def attempts(deadline: Deadline | None = None) -> Iterator[None]:
    """Paces retries with growing, jittered pauses, and ends when the time is up."""
    deadline = deadline or Deadline()
    yield
    pause = 0.004
    while not deadline.passed:
        sleep(random.uniform(0, pause))
        pause = min(2 * pause, 0.25)
        yield
