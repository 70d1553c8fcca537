import json
import subprocess
import sys
from pathlib import Path

import pytest

from factkeep.service.api.app import App
from factkeep.service.api.background import MAINTENANCE_SECONDS, WORKER_SECONDS
from factkeep.service.settings import Settings
from factkeep.service.storage.schema import table_definition
from infra import tables
from infra.stack.language import waive
from infra.stack.shared import shared_template
from infra.tenants import Tenant
from tests.infra.cloud import resolve, sam_transform

pytestmark = pytest.mark.xdist_group("infra")

ARN = "arn:aws:{}:us-east-1:123456789012:{}"
PLAIN = Tenant(name="acme", region="us-east-1")
FULL = Tenant(
    name="acme",
    region="us-east-1",
    rate_limit=70,
    max_concurrency=50,
    log_retention_days=7,
    kms_key=ARN.format("kms", "key/11111111-2222-3333-4444-555555555555"),
    alarm_topic=ARN.format("sns", "on-call"),
    domain={
        "name": "memory.acme.example",
        "certificate": ARN.format("acm", "certificate/11111111-2222-3333-4444-555555555555"),
        "hosted_zone": "Z0123456789ABCDEFGHIJ",
    },
)


def resources(built, tenant):
    parameters = tenant.parameters() | {"CodeBucket": "bucket"}
    return resolve(sam_transform(built.template, parameters), parameters)["Resources"]


def of_kind(found, kind):
    return [r["Properties"] for r in found.values() if r["Type"] == f"AWS::{kind}"]


@pytest.fixture(scope="module")
def plain(built):
    return resources(built, PLAIN)


@pytest.fixture(scope="module")
def full(built):
    return resources(built, FULL)


@pytest.mark.parametrize("store", ["dynamodb"])
def test_every_template_passes_cfn_lint_and_its_serverless_rules(built, table, tmp_path):
    templates = {
        "tenant": built.template,
        "transformed": sam_transform(built.template, {}),
        "shared": shared_template(with_log_role=True),
        "adoption": tables.adoption(table.client, None, tables.describe(table.client, table.name)),
        "control": {"Resources": {"Api": {"Type": "AWS::ApiGateway::Stage", "Properties": {}}}},
    }
    # SAM drops a waiver from the resources that it generates.
    generated = {
        "ApiGateway::Stage": "WS2002",
        "Events::Rule": "ES4000",
        "Lambda::Permission": "ES1007",
    }
    for made in templates["transformed"]["Resources"].values():
        if rule := generated.get(made["Type"].removeprefix("AWS::")):
            made["Metadata"] = waive(rule)
    for name, template in templates.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(template, indent=1))
    lint = [Path(sys.executable).with_name("cfn-lint"), "-a", "cfn_lint_serverless.rules"]
    done = subprocess.run(
        [*lint, "-f", "json", "-t", *tmp_path.glob("*.json")], capture_output=True
    )
    found = [
        (Path(f["Filename"]).stem, f["Rule"]["Id"], f["Message"]) for f in json.loads(done.stdout)
    ]
    assert [finding for finding in found if finding[0] != "control"] == []
    assert {"E3003", "ES2003"} <= {rule for _, rule, _ in found}


def test_the_template_is_small_enough_to_send_inline_with_twenty_more_paths(built):
    def size(part):
        return len(json.dumps(part, separators=(",", ":")))

    paths = built.template["Resources"]["RestAPI"]["Properties"]["DefinitionBody"]["paths"]
    assert size(built.template) + 20 * size(paths) / len(paths) < 51_200


def test_workers_get_keys_alone_from_the_stream_and_the_queue(plain):
    assert plain["Table"]["Properties"]["StreamSpecification"] == {"StreamViewType": "KEYS_ONLY"}
    queue, stream = of_kind(plain, "Lambda::EventSourceMapping")
    assert queue["FunctionName"] == stream["FunctionName"] == {"Ref": "Worker"}
    assert (queue["BatchSize"], queue["ScalingConfig"]) == (1, {"MaximumConcurrency": 2})
    # Saves that come before the mapping exists are not lost.
    assert stream["StartingPosition"] == "TRIM_HORIZON"
    timeout = plain["Worker"]["Properties"]["Timeout"]
    assert WORKER_SECONDS + 30 <= timeout <= plain["WorkQueue"]["Properties"]["VisibilityTimeout"]


def test_the_table_follows_its_definition_and_outlives_the_stack(plain):
    table = plain["Table"]
    assert table_definition().items() <= table["Properties"].items()
    assert table["Properties"]["SSESpecification"] == {"SSEEnabled": True}
    assert table["DeletionPolicy"] == table["UpdateReplacePolicy"] == "Retain"


def test_functions_get_only_settings_and_logs_that_expire(full):
    functions = of_kind(full, "Lambda::Function")
    assert {f["Handler"]: f["Runtime"] for f in functions} == {
        "app.app": "python3.13",
        "app.maintenance": "python3.13",
        "app.worker": "python3.13",
    }
    for function in functions:
        variables = function["Environment"]["Variables"].keys() - {"OPENBLAS_NUM_THREADS"}
        assert {n.removeprefix("FACTKEEP_").lower() for n in variables} <= {*Settings.model_fields}
        assert full[function["LoggingConfig"]["LogGroup"]["Ref"]]["Properties"] == {
            "RetentionInDays": 7
        }
    assert full["Maintenance"]["Properties"]["Timeout"] >= MAINTENANCE_SECONDS + 30
    assert full["APIHandler"]["Properties"]["Timeout"] < 29
    assert of_kind(full, "Events::Rule")[0]["ScheduleExpression"] == "rate(1 minute)"
    assert of_kind(full, "Lambda::EventInvokeConfig")[0]["MaximumRetryAttempts"] == 0


def test_optional_parts_come_only_when_asked_for(plain, full):
    assert full.keys() - plain.keys() == {"Domain", "DomainMapping", "DomainRecord"}
    assert full["Table"]["Properties"]["SSESpecification"]["KMSMasterKeyId"] == FULL.kms_key
    assert full["APIHandler"]["Properties"]["ReservedConcurrentExecutions"] == 50
    assert "ReservedConcurrentExecutions" not in plain["APIHandler"]["Properties"]
    assert {a["AlarmActions"][0] for a in of_kind(full, "CloudWatch::Alarm")} == {FULL.alarm_topic}

    def beyond_the_table(found):
        [role] = of_kind(found, "IAM::Role")
        statements = role["Policies"][0]["PolicyDocument"]["Statement"]
        assert "*" not in json.dumps(statements) and "ManagedPolicyArns" not in role
        return {
            a for s in statements for a in s["Action"] if not a.startswith(("dynamodb:", "sqs:"))
        }

    assert beyond_the_table(plain) == {"logs:CreateLogStream", "logs:PutLogEvents"}
    assert beyond_the_table(full) - beyond_the_table(plain) == {"kms:Decrypt"}


def test_the_one_stage_is_throttled_and_logs_nothing_that_a_caller_sent(full):
    [stage] = of_kind(full, "ApiGateway::Stage")
    assert stage["MethodSettings"][0]["ThrottlingRateLimit"] == 70
    harmless = "requestId requestTimeEpoch httpMethod status responseLatency error.responseType"
    logged = json.loads(stage["AccessLogSetting"]["Format"]).values()
    assert {field.removeprefix("$context.") for field in logged} <= {*harmless.split()}


def test_the_gateway_has_the_apps_routes_and_refuses_in_the_products_shape(plain):
    swagger = plain["RestAPI"]["Properties"]["Body"]
    app = App(Settings())
    assert {path: [*methods] for path, methods in swagger["paths"].items()} == {
        path: ["x-amazon-apigateway-any-method"] for path in app.routes
    }
    views = [
        methods[m].view_function for methods in app.routes.values() for m in {*methods} - {"HEAD"}
    ]
    assert len(set(views)) == len(views)
    answers = {}
    for kind, refusal in swagger["x-amazon-apigateway-gateway-responses"].items():
        error = json.loads(refusal["responseTemplates"]["application/json"])["error"]
        assert error["message"] and error["hint"]
        answers[kind] = (refusal["statusCode"], error["code"])
    assert answers["THROTTLED"] == (429, "busy")
    assert answers["INTEGRATION_TIMEOUT"] == answers["DEFAULT_5XX"] == (503, "unavailable")
