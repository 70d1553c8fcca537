"""What each command does to one tenant."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import NewKey
from factkeep.service.domain.identity import AdminCaller
from factkeep.service.settings import Settings
from factkeep.service.storage.dynamodb import DynamoTable, make_client
from factkeep.service.storage.migration import FORMAT
from infra import tables
from infra.account import Account
from infra.cloudformation import Change, ChangeSet, Stack, State
from infra.errors import InfraError
from infra.package import Package
from infra.smoke import probe, smoke_test
from infra.stack.language import Json
from infra.stack.template import DESCRIPTION, TABLE
from infra.tenants import Tenant

Say = Callable[[str], None]

_ROTATED = "rotated key"
_PRINTED_HERE = {"first key", _ROTATED}
# It also stops an update that someone makes without these commands.
_TABLE_STAYS = {
    "Statement": [
        {"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"},
        {
            "Effect": "Deny",
            "Action": ["Update:Replace", "Update:Delete"],
            "Principal": "*",
            "Resource": f"LogicalResourceId/{TABLE}",
        },
    ]
}


class Deployment:
    """Each command says its details as it goes, and returns its outcome in a few words."""

    def __init__(self, tenant: Tenant, say: Say) -> None:
        self._tenant = tenant
        self._say = say
        self._account = Account(tenant)
        self.place = (self._account.id, tenant.region)
        self._stack = Stack(self._account.cloudformation, tenant.stack, DESCRIPTION)
        self._dynamodb = self._account.client("dynamodb")

    def plan(self, package: Package) -> str:
        state = self._stack.settled()
        exists = bool(state and state.exists)
        self._check_concurrency(state if exists else None)
        if not exists and self._table_to_adopt():
            return f"would be created around the existing table {self._tenant.table_name}"
        if state and not exists and state.status.endswith("ROLLBACK_COMPLETE"):
            return "would be created again, after a first deploy that failed"
        bucket = self._account.bucket() or "made-by-the-first-deploy"
        with self._change_set(exists, package, bucket) as change_set:
            if change_set is None:
                return "no changes"
            self._review(change_set)
        return "would be updated" if exists else "would be created"

    def deploy(self, package: Package) -> str:
        state = self._stack.ready()
        self._check_concurrency(state)
        outcome = "updated" if state and "TableName" in state.outputs else "created"
        if state is None and (table := self._table_to_adopt()):
            state = self._adopt(table)
        bucket = self._account.publish(package)
        with self._change_set(state is not None, package, bucket) as change_set:
            if change_set is None:
                outcome = "unchanged"
            else:
                self._review(change_set)
                self._account.wait_for_turn(change_set.changes)
                state = self._stack.execute(change_set)
        assert state is not None
        self._stack.client.set_stack_policy(
            StackName=state.id, StackPolicyBody=json.dumps(_TABLE_STAYS)
        )
        self._say_addresses(state)
        with self._service(state) as service:
            # Said before the smoke test, whose failure must not lose them.
            if first := service.credentials.set_up():
                self._say("These keys are shown only now.")
                self._say(f"Admin key: {first.admin}")
                self._say(f"Agent key: {first.agent} (project default, agent assistant)")
            smoke_test(state.outputs["EndpointURL"], service)
        return f"{outcome}, and the smoke test passed"

    def summary(self) -> str:
        state = self._stack.state()
        if state is None:
            return f"{self._tenant.region}, not deployed"
        found = (state.outputs.get("Version"), state.outputs.get("ConsoleURL"))
        return ", ".join(filter(None, (self._tenant.region, state.status, *found)))

    def neighbours(self) -> dict[str, str]:
        return self._account.tenants()

    def status(self) -> str:
        state = self._deployed()
        self._say(f"Stack: {state.id}, {state.status}")
        self._say(f"Code: {state.parameters['CodeKey']}")
        self._say_addresses(state)
        self._say(f"Log group: {state.outputs['Log']}")
        table = self._dynamodb.describe_table(TableName=state.outputs["TableName"])["Table"]
        self._say(
            f"Table: {table['TableName']}, {table['TableStatus']}, "
            f"about {table['TableSizeBytes'] / 2**20:,.0f} MB"
        )
        wanted = self._tenant.parameters()
        if changed := [name for name in wanted if wanted[name] != state.parameters.get(name)]:
            self._say(f"Changed in the file, and not deployed: {', '.join(changed)}")
        alarms = self._account.client("cloudwatch").describe_alarms(
            AlarmNamePrefix=f"{self._tenant.stack}."
        )["MetricAlarms"]
        firing = (alarm for alarm in alarms if alarm["StateValue"] == "ALARM")
        problems = [f"Alarm {a['AlarmName']}: {a['AlarmDescription']}" for a in firing]
        if state.status.endswith("_FAILED"):
            problems.append(f"The stack is in {state.status}.")
        if problem := probe(state.outputs["EndpointURL"]):
            problems.append(f"The service does not answer as it should: {problem}")
        if problems:
            raise InfraError("\n".join(problems))
        return "healthy"

    def rotate_key(self, revoke_all: bool) -> str:
        owner, revoked = AdminCaller(), 0
        with self._service(self._deployed()) as service:
            old = [r.record for r in service.directory.keys.scan() if r.record.runs_organization]
            new = service.credentials.issue(owner, NewKey(role="admin", name=_ROTATED))
            self._say(f"Admin key: {new['key']}")
            for key in old:
                if goes := revoke_all or key.name in _PRINTED_HERE:
                    service.credentials.revoke(owner, key.id)
                    revoked += 1
                verdict = "Revoked" if goes else "Still valid"
                self._say(f"{verdict}: {key.id} {key.name or ''!r}, made {key.created_at}")
        return f"the new key is shown only now; {revoked} revoked, to stop working within 5 seconds"

    def destroy(self, delete_data: bool) -> str:
        state = self._stack.settled()
        # The file may name another table by now.
        name = (state and state.parameters.get("TableName")) or self._tenant.table_name
        if state:
            self._stack.delete(state)
        stack = "the stack is deleted" if state else "there is no stack"
        if (table := tables.describe(self._dynamodb, name)) is None:
            return f"{stack}, and there is no table {name}"
        if not delete_data:
            return f"{stack}; the table {name} is kept, and a later deploy takes it back"
        tables.delete(self._dynamodb, table)
        return f"{stack}; the table {name} is deleted"

    def _deployed(self) -> State:
        state = self._stack.state()
        if state is None or "TableName" not in state.outputs:
            stack = f"its stack is in {state.status}" if state else "it has no stack"
            raise InfraError(f"The tenant is not deployed in {self._tenant.region}: {stack}.")
        return state

    def _check_concurrency(self, state: State | None) -> None:
        reserved = int(state.parameters.get("MaxConcurrency", 0)) if state else 0
        self._account.check_concurrency(self._tenant.max_concurrency or 0, reserved)

    def _table_to_adopt(self) -> Json | None:
        """For a tenant with no stack, which must not start empty by mistake."""
        tenant = self._tenant
        if region := self._account.other_region_of(tenant):
            raise InfraError(
                f"The tenant is deployed in {region}, and its facts would not follow it to "
                f"{tenant.region}. To move it, export its facts and destroy it there first."
            )
        table = tables.describe(self._dynamodb, tenant.table_name)
        if table is None and tenant.table_name != tenant.stack:
            raise InfraError(f"The file names the table {tenant.table}, which does not exist.")
        return table

    def _adopt(self, table: Json) -> State:
        self._say(f"Taking over the existing table {table['TableName']}, with its facts and keys.")
        imported = {
            "ResourceType": "AWS::DynamoDB::Table",
            "LogicalResourceId": TABLE,
            "ResourceIdentifier": {"TableName": table["TableName"]},
        }
        template = tables.adoption(self._dynamodb, self._account.client("kms"), table)
        with self._stack.change_set("IMPORT", template, ResourcesToImport=[imported]) as change_set:
            assert change_set is not None
            return self._stack.execute(change_set)

    def _change_set(
        self, exists: bool, package: Package, bucket: str
    ) -> AbstractContextManager[ChangeSet | None]:
        parameters = self._tenant.parameters() | {"CodeBucket": bucket, "CodeKey": package.key}
        kind = "UPDATE" if exists else "CREATE"
        return self._stack.change_set(kind, package.template, parameters, self._tenant.stack_tags())

    def _review(self, change_set: ChangeSet) -> None:
        for change in change_set.changes:
            self._say(str(change))
        for change in change_set.changes:
            if change.resource == TABLE and _loses_table(change):
                raise InfraError(
                    "This change would replace the table with an empty one, so it is refused. "
                    "The tenant is as it was."
                )

    def _say_addresses(self, state: State) -> None:
        self._say(f"Console and API: {state.outputs['ConsoleURL']}")
        if target := state.outputs.get("DomainTarget"):
            self._say(f"Its DNS record must point at {target}")

    @contextmanager
    def _service(self, state: State) -> Iterator[Service]:
        """The product on the tenant's table, with the deployer's own credentials."""
        if int(state.outputs.get("Format", 1)) < FORMAT:
            # Opening the table would upgrade it, and the deployed code would then refuse it.
            raise InfraError("The tenant runs an earlier release. Deploy this one to it first.")
        name = state.outputs["TableName"]
        with closing(DynamoTable(make_client(self._account.session), name)) as table:
            yield Service(Settings.model_validate({"table": name, "model": "off"}), table)


def _loses_table(change: Change) -> bool:
    if change.replacement == "Conditional":
        # A new index, with its new attributes, is reported so too, and is harmless.
        return bool({"TableName", "KeySchema", "LocalSecondaryIndexes"} & {*change.properties})
    return change.replacement == "True" or change.action == "Remove"
