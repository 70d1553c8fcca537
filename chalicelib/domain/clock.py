"""Time as the store keeps it: UTC text of one fixed width, so that it sorts and compares."""

from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic

from chalicelib.domain import limits

Clock = Callable[[], float]
"""Seconds since the epoch, like `time.time`."""

DAY = 86_400


def iso(moment: float | datetime) -> str:
    if not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


class Deadline:
    """The real time that one piece of resumable work may take."""

    def __init__(self, budget: float | None = None) -> None:
        self._end = monotonic() + (limits.WORK_SECONDS if budget is None else budget)

    @property
    def left(self) -> float:
        return max(0.0, self._end - monotonic())

    @property
    def passed(self) -> bool:
        return monotonic() >= self._end
