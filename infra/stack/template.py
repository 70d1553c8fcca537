"""A tenant's stack: Chalice's template, with all that Chalice leaves out."""

from factkeep import VERSION
from factkeep.service.storage.migration import FORMAT
from factkeep.service.storage.schema import table_definition, ttl_specification
from infra.stack import gateway
from infra.stack.language import Json, attribute, differs, kept, ref, resource, waive, when
from infra.stack.monitoring import monitoring
from infra.stack.role import role
from infra.stack.workers import QUEUE, STREAM, WORKER, workers
from infra.tenants import Tenant

DESCRIPTION = "factkeep: one tenant's memory service"
TABLE = "Table"

_VARIABLES = {
    "FACTKEEP_TABLE": ref(TABLE),
    "FACTKEEP_WORK_QUEUE": ref(QUEUE),
    "FACTKEEP_TENANT": ref("Tenant"),
    "FACTKEEP_ALLOWED_ORIGINS": ref("AllowedOrigins"),
    "FACTKEEP_AUDIT_DAYS": ref("AuditDays"),
    "FACTKEEP_HISTORY_DAYS": ref("HistoryDays"),
    "FACTKEEP_SEARCH_MEMORY_MB": ref("SearchMemory"),
    "FACTKEEP_LOG_LEVEL": ref("LogLevel"),
    # A function has about one core, on which numpy's idle threads would spin.
    "OPENBLAS_NUM_THREADS": "1",
}
_CONDITIONS = {
    "HasKmsKey": differs("KmsKey"),
    "HasAlarmTopic": differs("AlarmTopic"),
    "HasDomain": differs("DomainName"),
    "HasHostedZone": {"Fn::And": [{"Condition": "HasDomain"}, differs("HostedZone")]},
    "HasMaxConcurrency": differs("MaxConcurrency", "0"),
}


def tenant_template(chalice: Json, code_key: str) -> Json:
    resources = dict(chalice["Resources"])
    functions = [n for n, r in resources.items() if r["Type"] == "AWS::Serverless::Function"]
    for name in functions:
        resources[name] = _function(name, resources[name])
    resources["APIHandler"]["Properties"]["ReservedConcurrentExecutions"] = when(
        "HasMaxConcurrency", ref("MaxConcurrency")
    )
    resources["RestAPI"] = gateway.rest_api(resources["RestAPI"])
    logs = [f"{name}Log" for name in functions]
    for name in [*logs, "AccessLog"]:
        resources[name] = resource("Logs::LogGroup", RetentionInDays=ref("LogRetentionDays"))
    resources |= {TABLE: _table(), "Role": role(logs)} | gateway.domain() | monitoring()
    resources |= workers(resources[WORKER]["Properties"]["Timeout"])
    values = {
        "TableName": ref(TABLE),
        "Version": VERSION,
        "Format": str(FORMAT),
        "Log": ref("APIHandlerLog"),
    }
    return chalice | {
        "Description": DESCRIPTION,
        "Parameters": _parameters(code_key),
        "Conditions": _CONDITIONS,
        "Resources": resources,
        "Outputs": chalice["Outputs"]
        | gateway.domain_outputs(chalice["Outputs"]["EndpointURL"]["Value"])
        | {name: {"Value": value} for name, value in values.items()},
    }


def _parameters(code_key: str) -> Json:
    defaults = Tenant(name="any", region="us-east-1").parameters() | {"CodeKey": code_key}
    parameters = {
        name: {"Type": "Number" if value.isdigit() else "String", "Default": value}
        for name, value in defaults.items()
    }
    return parameters | {name: {"Type": "String"} for name in ("Tenant", "TableName", "CodeBucket")}


def _function(name: str, function: Json) -> Json:
    properties = function["Properties"] | {
        "CodeUri": {"Bucket": ref("CodeBucket"), "Key": ref("CodeKey")},
        "Role": attribute("Role"),
        "MemorySize": ref("MemorySize"),
        "Environment": {"Variables": _VARIABLES},
        "LoggingConfig": {"LogGroup": ref(f"{name}Log")},
    }
    # Tracing is off, as at the gateway. The rule on retention does not know LoggingConfig.
    waived = ["WS1000", "WS1004"]
    if "Events" in properties:
        # The next minute's pass does what a failed one left, so none is retried or kept.
        properties["EventInvokeConfig"] = {
            "MaximumRetryAttempts": 0,
            "MaximumEventAgeInSeconds": 60,
        }
        waived += ["ES1007", "ES4000"]
    return function | {"Properties": properties, "Metadata": waive(*waived)}


def encryption(key: Json | str | None) -> Json:
    """With no key, the one that AWS manages."""
    return {"SSEEnabled": True} | ({"SSEType": "KMS", "KMSMasterKeyId": key} if key else {})


def _table() -> Json:
    return kept(
        resource(
            "DynamoDB::Table",
            TableName=ref("TableName"),
            **table_definition(),
            StreamSpecification=STREAM,
            TimeToLiveSpecification=ttl_specification(),
            SSESpecification=when("HasKmsKey", encryption(ref("KmsKey")), encryption(None)),
            PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True},
            DeletionProtectionEnabled=True,
        )
    )
