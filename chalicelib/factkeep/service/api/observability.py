"""Logs and metrics. They name routes, statuses and times, and never what a caller sent."""

import sys
import traceback

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from chalice.app import Request

from factkeep.service.api.messages import Response
from factkeep.service.domain.errors import RateLimited
from factkeep.service.settings import Settings

NAMESPACE = "factkeep"


class Observer:
    def __init__(self, settings: Settings) -> None:
        self._tenant = settings.tenant
        self._logs_requests = settings.log_level == "INFO"
        self._log = Logger(service="factkeep", stream=sys.stderr, utc=True)
        self._log.setLevel(settings.log_level)

    def request(self, request: Request, response: Response, seconds: float) -> None:
        # An agent that has reached its own limit is no trouble of the service's.
        throttled = response.status_code == 429 and response.error_code != RateLimited.code
        trouble = throttled or response.status_code >= 500
        milliseconds = round(1_000 * seconds, 2)
        if trouble or self._logs_requests:
            (self._log.warning if trouble else self._log.info)(
                "request",
                method=request.method,
                route=request.path,
                status=response.status_code,
                error=response.error_code,
                duration_ms=milliseconds,
            )
        if self._tenant:
            counts = (
                {"Throttled" if response.status_code == 429 else "Failed": 1} if trouble else {}
            )
            self._measure(counts, milliseconds)

    def maintenance(self, finished: bool) -> None:
        if self._tenant:
            self._measure({"Behind": 0 if finished else 1})

    def failure(self, where: str, error: BaseException) -> None:
        # An exception's message may quote a value, so only its type and place are kept.
        frames = traceback.extract_tb(error.__traceback__)
        stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        self._log.error("failure", where=where, error=type(error).__name__, stack=stack)

    def _measure(self, counts: dict[str, int], milliseconds: float | None = None) -> None:
        # Powertools' usual Metrics shares its state between threads.
        metrics = EphemeralMetrics(namespace=NAMESPACE, service=self._tenant)
        if milliseconds is not None:
            metrics.add_metric("Duration", MetricUnit.Milliseconds, milliseconds)
        for name, count in counts.items():
            metrics.add_metric(name, MetricUnit.Count, count)
        metrics.flush_metrics()
