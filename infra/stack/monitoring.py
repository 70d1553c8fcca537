"""Alarms and the dashboard."""

import json
from typing import Any, NamedTuple

from factkeep.service.api.observability import NAMESPACE
from infra.stack.language import Json, attribute, ref, resource, sub, when
from infra.stack.workers import QUEUE, WORKER


class MetricSource(NamedTuple):
    namespace: str
    dimension: str
    owner: str
    """The resource, attribute or parameter that gives the dimension's value."""

    def line(self, metric: str, statistic: str = "Sum") -> list[Any]:
        return [self.namespace, metric, self.dimension, f"${{{self.owner}}}", {"stat": statistic}]


_GATEWAY = MetricSource("AWS/ApiGateway", "ApiName", "AWS::StackName")
_HANDLER = MetricSource("AWS/Lambda", "FunctionName", "APIHandler")
_MAINTENANCE = MetricSource("AWS/Lambda", "FunctionName", "Maintenance")
_WORKER = MetricSource("AWS/Lambda", "FunctionName", WORKER)
_QUEUE = MetricSource("AWS/SQS", "QueueName", f"{QUEUE}.QueueName")
_TABLE = MetricSource("AWS/DynamoDB", "TableName", "Table")
_SERVICE = MetricSource(NAMESPACE, "service", "Tenant")


class Alarm(NamedTuple):
    meaning: str
    source: MetricSource
    metric: str
    statistic: str
    threshold: float
    periods: int
    """Of five minutes each, all at or past the threshold."""


_ALARMS = {
    "Failing": Alarm("Calls end in 5xx.", _GATEWAY, "5XXError", "Sum", 5, 1),
    "Slow": Alarm("A tenth of calls take over 3 seconds.", _GATEWAY, "Latency", "p90", 3_000, 3),
    "Busy": Alarm("The table is throttled or contended.", _SERVICE, "Throttled", "Sum", 10, 2),
    "Concurrency": Alarm("Lambda has no concurrency left.", _HANDLER, "Throttles", "Sum", 1, 1),
    "MaintenanceFailing": Alarm("Maintenance fails.", _MAINTENANCE, "Errors", "Sum", 3, 2),
    "MaintenanceBehind": Alarm("Maintenance cannot keep up.", _SERVICE, "Behind", "Maximum", 1, 12),
    "WorkersFailing": Alarm("Background jobs fail.", _WORKER, "Errors", "Sum", 3, 2),
    "WorkersBehind": Alarm(
        "Jobs wait for a worker.", _QUEUE, "ApproximateAgeOfOldestMessage", "Maximum", 50, 12
    ),
    "StreamBehind": Alarm(
        "New facts wait ten minutes for their vectors.",
        _WORKER,
        "IteratorAge",
        "Maximum",
        600_000,
        1,
    ),
}

_GRAPHS = {
    "Requests": [_GATEWAY.line(name) for name in ("Count", "4XXError", "5XXError")],
    "Latency at the gateway, ms": [_GATEWAY.line("Latency", p) for p in ("p50", "p90", "p99")],
    "Time in the service, ms": [_SERVICE.line("Duration", p) for p in ("p50", "p90", "p99")],
    "Told to retry, and failed": [_SERVICE.line("Throttled"), _SERVICE.line("Failed")],
    "Concurrency": [_HANDLER.line("ConcurrentExecutions", "Maximum"), _HANDLER.line("Throttles")],
    "Table units": [_TABLE.line(f"Consumed{kind}CapacityUnits") for kind in ("Read", "Write")],
    "Table contention": [
        _TABLE.line(name)
        for name in ("ReadThrottleEvents", "WriteThrottleEvents", "TransactionConflict")
    ],
    "Maintenance passes": [
        _MAINTENANCE.line("Invocations"),
        _MAINTENANCE.line("Errors"),
        _SERVICE.line("Behind"),
    ],
    "Workers": [_WORKER.line("ConcurrentExecutions", "Maximum"), _WORKER.line("Errors")],
    "Wait in the stream, ms": [_WORKER.line("IteratorAge", "Maximum")],
}


def monitoring() -> dict[str, Json]:
    alarms = {f"{name}Alarm": _alarm(name, alarm) for name, alarm in _ALARMS.items()}
    states = {"title": "Alarms", "alarms": [f"${{{name}.Arn}}" for name in alarms]}
    widgets = [{"type": "alarm", "width": 8, "properties": states}]
    for title, lines in _GRAPHS.items():
        graph = {"title": title, "metrics": lines, "region": "${AWS::Region}", "period": 60}
        widgets.append({"type": "metric", "width": 8, "properties": graph})
    dashboard = resource(
        "CloudWatch::Dashboard",
        DashboardName=ref("AWS::StackName"),
        DashboardBody=sub(json.dumps({"widgets": widgets})),
    )
    return alarms | {"Dashboard": dashboard}


def _alarm(name: str, alarm: Alarm) -> Json:
    notify = when("HasAlarmTopic", [ref("AlarmTopic")])
    kind = "ExtendedStatistic" if alarm.statistic.startswith("p") else "Statistic"
    owner = alarm.source.owner
    value = attribute(*owner.split(".")) if "." in owner else ref(owner)
    return resource(
        "CloudWatch::Alarm",
        AlarmName=sub(f"${{AWS::StackName}}.{name}"),
        AlarmDescription=alarm.meaning,
        Namespace=alarm.source.namespace,
        MetricName=alarm.metric,
        Dimensions=[{"Name": alarm.source.dimension, "Value": value}],
        **{kind: alarm.statistic},
        Period=300,
        EvaluationPeriods=alarm.periods,
        Threshold=alarm.threshold,
        ComparisonOperator="GreaterThanOrEqualToThreshold",
        TreatMissingData="notBreaching",
        AlarmActions=notify,
        OKActions=notify,
    )
