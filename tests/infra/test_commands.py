import re
from collections import defaultdict
from types import SimpleNamespace

import boto3
import pytest

from factkeep.service.storage.schema import table_definition
from infra import account, smoke
from infra.cloudformation import Change
from infra.tenants import Tenant
from tests.support.site import refused

pytestmark = pytest.mark.xdist_group("infra")

REGION = "eu-central-1"


def client(service, region=REGION):
    return boto3.client(service, region_name=region)


def stacks(region=REGION):
    found = client("cloudformation", region).describe_stacks()["Stacks"]
    return {stack["StackName"]: stack for stack in found}


def handler_of(tenant, region=REGION):
    functions = client("lambda", region).list_functions()["Functions"]
    return next(f for f in functions if f["FunctionName"].startswith(f"factkeep-{tenant}-API"))


def safeguards(table):
    dynamodb = client("dynamodb")
    backups = dynamodb.describe_continuous_backups(TableName=table)["ContinuousBackupsDescription"]
    return (
        dynamodb.describe_table(TableName=table)["Table"].get("DeletionProtectionEnabled", False),
        dynamodb.describe_time_to_live(TableName=table)["TimeToLiveDescription"][
            "TimeToLiveStatus"
        ],
        backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"],
    )


def test_two_tenants_are_created_kept_apart_repeated_and_upgraded(team):
    team.write("acme", more='[tags]\nteam = "платформа"')
    team.write("beta", "eu-west-1")
    assert "acme: would be created" in (plan := team.run("plan", "--all"))
    assert "[beta] Add      Table (AWS::DynamoDB::Table)" in plan
    assert "factkeep-acme" not in stacks()

    said = team.run("deploy", "--all")
    assert said.count("created, and the smoke test passed") == 2
    acme, beta = team.site("acme", said), team.site("beta", said)
    assert {"Key": "team", "Value": "платформа"} in stacks()["factkeep-acme"]["Tags"]
    assert safeguards("factkeep-acme") == (True, "ENABLED", "ENABLED")
    acme.ivan.save("city", "Казань")
    assert beta.ivan.value("city") is None
    refused(beta.site.caller(acme.ivan.key, "ivan").tool("retrieve_memory", key="city"), 401)
    refused(beta.site.caller(acme.admin.key).send("GET", "/v1/admin/projects"), 401)

    def everything():
        events = client("cloudformation").describe_stack_events(StackName="factkeep-acme")
        lists = [acme.admin.get(f"/v1/admin/{what}") for what in ("projects", "keys")]
        for key in lists[1]["keys"]:
            del key["last_used_at"]
        return events["StackEvents"], lists

    before = everything()
    said = team.run("deploy", "--all")
    assert said.count("unchanged, and the smoke test passed") == 2
    assert "fk_" not in said
    assert everything() == before
    assert [project["id"] for project in before[1][0]["projects"]] == ["default"]

    code = handler_of("beta", "eu-west-1")["CodeSha256"]
    team.write("acme", more='memory_mb = 2048\nallowed_origins = ["https://App.example/"]')
    assert "not deployed: MemorySize, SearchMemory, AllowedOrigins" in team.run("status", "acme")
    plan = team.run("plan", "acme", package=team.release("second"))
    assert "Modify   APIHandler (AWS::Lambda::Function): Code, Environment, MemorySize" in plan
    assert handler_of("acme")["MemorySize"] == 1769
    said = team.run("deploy", "--all", package=team.release("second"))
    assert said.count("updated, and the smoke test passed") == 2
    assert handler_of("acme")["MemorySize"] == 2048
    assert handler_of("beta", "eu-west-1")["CodeSha256"] != code
    reply = acme.http.get("/health", headers={"Origin": "https://app.example"})
    assert reply.headers["Access-Control-Allow-Origin"] == "https://app.example"
    assert acme.ivan.value("city") == "Казань"

    (team.folder / "acme.toml").rename(team.folder / "acme.old")
    team.write("gamma")
    listing = team.run("list")
    assert f"beta: eu-west-1, UPDATE_COMPLETE, 0.1.0, {beta.url}" in listing
    assert "gamma: eu-central-1, not deployed" in listing
    assert "acme: eu-central-1, UPDATE_COMPLETE, and has no file" in listing


def test_one_failure_hides_no_other_result_and_the_next_deploy_recovers(team, cloud):
    team.write("fails")
    team.write("typo", more="memory = 1024")
    team.write("works")
    cloud.failing.add("factkeep-fails")
    said = team.run("deploy", "--all", status=1)
    assert "fails: FAILED. The stack factkeep-fails ended in ROLLBACK_COMPLETE." in said
    assert "APIHandler: The memory size is over this account's quota." in said
    assert "cancelled" not in said
    assert re.search(r"typo: FAILED.*no such setting; the nearest is memory_mb", said)
    assert "works: created, and the smoke test passed" in said
    assert "not deployed" in team.run("status", "fails", status=1)

    cloud.failing = {"factkeep-works"}
    said = team.run("deploy", "fails", "works", package=team.release("second"), status=1)
    assert "fails: created, and the smoke test passed" in said
    assert team.site("fails", said).ivan.save("a", "b")["status"] == "created"
    assert "works: FAILED. The stack factkeep-works ended in UPDATE_ROLLBACK_COMPLETE." in said
    assert "works: healthy" in team.run("status", "works")


def test_a_failed_smoke_test_still_shows_the_keys_and_leaves_no_project(team, cloud, monkeypatch):
    monkeypatch.setattr(smoke, "PATIENCE_SECONDS", 0)
    cloud.revoked.add("dynamodb:UpdateItem")
    team.write("smoky")
    said = team.run("deploy", "smoky", status=1)
    assert re.search("smoky: FAILED. The smoke test failed at saving: 503 .*AccessDenied", said)
    assert len(team.site("smoky", said).admin.get("/v1/admin/projects")["projects"]) == 1
    cloud.revoked.add("dynamodb:BatchGetItem")
    assert "does not answer as it should: 503" in team.run("status", "smoky", status=1)


def test_changes_that_would_strand_the_facts_are_refused(team):
    tenant = team.add("steady")
    tenant.ivan.save("city", "Казань")

    def other_key(template):
        template["Resources"]["Table"]["Properties"]["KeySchema"].pop()

    rekeyed = team.release("rekeyed", other_key)
    assert "would replace the table" in team.run("deploy", "steady", package=rekeyed, status=1)

    def new_attribute(template):
        added = {"AttributeName": "for_an_index", "AttributeType": "S"}
        template["Resources"]["Table"]["Properties"]["AttributeDefinitions"].append(added)

    indexed = team.release("indexed", new_attribute)
    assert "would be updated" in team.run("plan", "steady", package=indexed)
    team.write("steady", more='table = "factkeep-steady.2"')
    for command in ("plan", "deploy"):
        assert "would replace the table" in team.run(command, "steady", status=1)
    team.write("steady", "us-west-2")
    assert "is deployed in eu-central-1" in team.run("deploy", "steady", status=1)
    assert not stacks("us-west-2")
    assert stacks()["factkeep-steady"]["StackStatus"] == "CREATE_COMPLETE"
    assert tenant.ivan.value("city") == "Казань"


def test_destroy_keeps_the_data_until_told_otherwise_by_name(team):
    tenant = team.add("leaving")
    tenant.ivan.save("city", "Казань")
    for unconfirmed in ([], ["--confirm", "other"]):
        said = team.run("destroy", "leaving", "--delete-data", *unconfirmed, status=1)
        assert "Nothing is destroyed" in said
    assert tenant.ivan.value("city") == "Казань"

    assert "factkeep-leaving is kept" in team.run("destroy", "leaving", "--confirm", "leaving")
    assert "factkeep-leaving" not in stacks()
    assert "around the existing table" in team.run("plan", "leaving")
    said = team.run("deploy", "leaving")
    assert "Taking over the existing table" in said and "fk_" not in said
    assert tenant.ivan.value("city") == "Казань"

    team.run("destroy", "leaving", "--delete-data", "--confirm", "leaving")
    assert "factkeep-leaving" not in client("dynamodb").list_tables()["TableNames"]


def test_a_restored_table_gets_its_safeguards_back(team):
    table = "factkeep-back.restored"
    team.write("back", more=f'table = "{table}"')
    assert "which does not exist" in team.run("deploy", "back", status=1)
    restored = table_definition() | {"SSESpecification": {"Enabled": True, "SSEType": "KMS"}}
    restored["AttributeDefinitions"].reverse()
    client("dynamodb").create_table(TableName=table, **restored)
    assert safeguards(table) == (False, "DISABLED", "DISABLED")
    missing = (
        "DeletionProtectionEnabled, PointInTimeRecoverySpecification, StreamSpecification, "
        "TimeToLiveSpecification"
    )
    assert f"Table (AWS::DynamoDB::Table): {missing}\n" in team.run("deploy", "back")
    assert safeguards(table) == (True, "ENABLED", "ENABLED")


def test_a_lost_key_is_replaced_and_a_firing_alarm_shows(team, cloud):
    tenant = team.add("lost")
    colleague = tenant.site.issue(role="admin", name="Olga")

    def rotate(*options):
        said = team.run("rotate-key", "lost", *options)
        cloud.recycle()
        admin = tenant.site.caller(re.search(r"Admin key: (\S+)", said)[1])
        keys = admin.get("/v1/admin/keys")["keys"]
        return said, sorted((key["role"], key["name"]) for key in keys)

    said, keys = rotate()
    assert keys == [("admin", "Olga"), ("admin", "rotated key"), ("agent", "first key")]
    assert re.search("Still valid: .*Olga", said)
    refused(tenant.admin.send("GET", "/v1/admin/keys"), 401)
    assert rotate("--revoke-all")[1] == [("admin", "rotated key"), ("agent", "first key")]
    refused(colleague.send("GET", "/v1/admin/keys"), 401)

    watch, name = client("cloudwatch"), "factkeep-lost.Failing"
    watch.put_metric_alarm(
        AlarmName=name,
        AlarmDescription="Calls end in 5xx.",
        EvaluationPeriods=1,
        ComparisonOperator="GreaterThanThreshold",
    )
    watch.set_alarm_state(AlarmName=name, StateValue="ALARM", StateReason="A test.")
    assert f"Alarm {name}: Calls end in 5xx." in team.run("status", "lost", status=1)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('account = "999999999999"', "credentials are for the account 123456789012"),
        ('profile = "absent"', "profile (absent) could not be found"),
    ],
)
def test_the_wrong_account_is_left_alone(team, more, words):
    team.write("elsewhere", more=more)
    assert words in team.run("deploy", "elsewhere", status=1)
    assert "factkeep-elsewhere" not in stacks()


def test_someone_elses_stack_is_left_alone(team):
    theirs = '{"Resources": {"Log": {"Type": "AWS::Logs::LogGroup", "Properties": {}}}}'
    client("cloudformation").create_stack(StackName="factkeep-theirs", TemplateBody=theirs)
    team.write("theirs")
    assert "not made by factkeep" in team.run("destroy", "theirs", "--confirm", "theirs", status=1)
    assert "factkeep-theirs" in stacks()


def test_missing_permissions_and_credentials_get_plain_messages(team, cloud, monkeypatch):
    team.write("denied")
    cloud.denied.add("CreateChangeSet")
    assert "may not call CreateChangeSet" in team.run("deploy", "denied", status=1)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "No AWS credentials were found." in team.run("deploy", "denied", status=1)


def test_a_new_account_is_told_at_once_that_it_can_reserve_no_concurrency(team, cloud):
    cloud.concurrency = 10
    team.write("small", more="max_concurrency = 5")
    for command in ("plan", "deploy"):
        assert "this account can reserve 0" in team.run(command, "small", status=1)
    assert "factkeep-small" not in stacks()
    cloud.concurrency = 105
    assert "would be created" in team.run("plan", "small")


def test_a_change_that_fails_early_validation_shows_its_cause(team, cloud):
    cloud.invalid["factkeep-early"] = "The role factkeep-early already exists."
    team.write("early")
    assert "Role: The role factkeep-early already exists." in team.run("plan", "early", status=1)


@pytest.mark.parametrize(("region", "exists"), [("ap-south-1", True), ("sa-east-1", False)])
def test_the_gateways_log_role_is_replaced_only_if_it_is_gone(team, built, region, exists):
    role = f"arn:aws:iam::123456789012:role/theirs-{region}"
    if exists:
        client("iam").create_role(RoleName=f"theirs-{region}", AssumeRolePolicyDocument="{}")
    setting = {"op": "replace", "path": "/cloudwatchRoleArn", "value": role}
    client("apigateway", region).update_account(patchOperations=[setting])
    package = type(built).open(team.release("first"))
    account.Account(Tenant(name="any", region=region)).publish(package)
    made = client("cloudformation", region).list_stack_resources(StackName="factkeep")
    names = {resource["LogicalResourceId"] for resource in made["StackResourceSummaries"]}
    assert ("GatewayLogRole" in names) is not exists


def test_stacks_start_as_far_apart_as_the_gateways_quotas_need(team, monkeypatch):
    pauses = []
    monkeypatch.setattr(account, "DEPLOYMENT_SECONDS", 5)
    monkeypatch.setattr(account, "_next_change", defaultdict(float))
    monkeypatch.setattr(
        account, "time", SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses))
    )
    here = account.Account(Tenant(name="any", region=REGION))
    for kind in ("Deployment", "DomainName", "Deployment"):
        here.wait_for_turn([Change("Add", "Any", f"AWS::ApiGateway::{kind}")])
    here.wait_for_turn([Change("Modify", "Any", "AWS::Lambda::Function")])
    assert pauses == [0, 5, 30]


def test_rotating_a_key_does_not_upgrade_the_table_under_an_earlier_release(team):
    team.write("earlier")
    earlier = team.release("earlier", lambda template: template["Outputs"].pop("Format"))
    team.run("deploy", "earlier", package=earlier, status=1)
    assert "runs an earlier release" in team.run("rotate-key", "earlier", status=1)
    assert not client("dynamodb").scan(TableName="factkeep-earlier")["Items"]
