"""Prometheus metrics of the local server. On AWS, CloudWatch has that job."""

from collections.abc import Callable, Iterator

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from factkeep.service.domain.identity import AgentCaller
from factkeep.service.operations.usage import Tally

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_HELP = {
    "calls": "Calls that agents made.",
    "lookups": "Retrieves, searches and context blocks that were answered.",
    "misses": "Lookups that found nothing.",
    "errors": "Calls of agents that were refused or failed.",
}


class _Backlog(Collector):
    def __init__(self, read: Callable[[], dict[str, int]]) -> None:
        self._read = read

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily("factkeep_backlog", "Due background work.", labels=["queue"])
        for queue, count in self._read().items():
            family.add_metric([queue], count)
        yield family


class Prometheus:
    def __init__(self, backlog: Callable[[], dict[str, int]]) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_Backlog(backlog))
        self._counters = [
            Counter(
                f"factkeep_{name}", _HELP[name], ["project", "agent", "tool"], registry=registry
            )
            for name in Tally._fields
        ]
        self._requests = Histogram(
            "factkeep_request_duration_seconds",
            "The time that requests took.",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )

    def call(self, caller: AgentCaller, tool: str, tally: Tally) -> None:
        for counter, count in zip(self._counters, tally, strict=True):
            if count:
                counter.labels(caller.project.id, caller.agent.id, tool).inc(count)

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        # A label is never a caller's own text.
        self._requests.labels(method if method in _METHODS else "other", route, status).observe(
            seconds
        )

    def render(self) -> tuple[str, str]:
        return generate_latest(self._registry).decode(), CONTENT_TYPE_LATEST
