"""What surrounds every call that an agent makes to memory: limits, the audit log and usage."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from factkeep.service.domain.identity import AgentCaller, ProjectAdmin
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.usage import Tally, Usage
from factkeep.service.operations.write_limit import WriteLimit

T = TypeVar("T")

_PLAIN, _FAILED = Tally(), Tally(errors=1)
_HIT, _MISS = Tally(lookups=1), Tally(lookups=1, misses=1)


class Metrics(Protocol):
    """What the local server plugs in for Prometheus."""

    def call(self, caller: AgentCaller, tool: str, tally: Tally) -> None: ...

    def request(self, method: str, route: str, status: int, seconds: float) -> None: ...

    def render(self) -> tuple[str, str]:
        """The text, and its content type."""


class AgentCalls:
    def __init__(self, usage: Usage, limit: WriteLimit, audit: Audit) -> None:
        self._usage = usage
        self._limit = limit
        self._audit = audit
        self.metrics: Metrics | None = None

    def run(self, caller: AgentCaller, name: str, call: Callable[[], T], *, writes: bool) -> T:
        tally = _FAILED
        try:
            if writes:
                caller.check_not_viewer()
                self._limit.take(caller)
            if caller.admin is not None:
                # A save's reply shows the user's facts too.
                self._audit.read_user(ProjectAdmin(caller.admin, caller.project), caller.user)
            reply = call()
            tally = _tally(name, reply)
            return reply
        finally:
            self._usage.count(caller, name, tally)
            if self.metrics:
                self.metrics.call(caller, name, tally)


def _tally(name: str, reply: Any) -> Tally:
    if name == "retrieve_memory":
        return _HIT if reply["found"] else _MISS
    if name == "context" or (name == "list_memories" and "search" in reply):
        # A search with no good match still offers its best guesses, marked as weak.
        found = (*reply["facts"], *reply.get("messages", ()))
        return _MISS if all(match.get("weak") for match in found) else _HIT
    return _PLAIN
