"""What moto lacks of AWS, so that the commands can run against it unchanged.

moto runs the stacks, change sets, tables, roles, buckets and the functions' settings. Added here:
the SAM transform, replacement, import, rollback, a table's TTL and backups, IAM's verdict on the
functions' DynamoDB calls, and a gateway on loopback that runs the real zip.
"""

import copy
import json
from collections import defaultdict
from functools import cache

import boto3
from botocore.client import BaseClient
from moto.awslambda.models import lambda_backends
from moto.cloudformation.models import CloudFormationBackend, Event
from moto.cloudformation.responses import CloudFormationResponse
from moto.core import DEFAULT_ACCOUNT_ID as ACCOUNT
from moto.core.exceptions import JsonRESTError
from moto.dynamodb.models import dynamodb_backends
from moto.dynamodb.models.table import Table
from moto.dynamodb.responses import DynamoHandler
from moto.iam.models import iam_backends
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator

from infra import account
from tests.infra.permissions import grants, needs
from tests.infra.runtime import Function, Gateway

_KNOWN_TO_MOTO = {
    "AWS::ApiGateway::RestApi",
    "AWS::DynamoDB::Table",
    "AWS::Events::Rule",
    "AWS::IAM::Role",
    "AWS::Lambda::Function",
    "AWS::Logs::LogGroup",
    "AWS::S3::Bucket",
    "AWS::SQS::Queue",
}
# As CloudFormation's reference for the table has it.
_REPLACES = {"TableName": "True", "KeySchema": "Conditional", "AttributeDefinitions": "Conditional"}
_NOTHING = {"Ref": "AWS::NoValue"}


def sam_transform(template, parameters, region="us-east-1"):
    translator = Translator({}, Parser(), boto_session=boto3.Session(region_name=region))
    return translator.translate(copy.deepcopy(template), dict(parameters))


def resolve(template, given):
    """With parameters and conditions worked out. moto's diff sees through neither."""
    declared = template.get("Parameters", {})
    values = {name: given.get(name, spec.get("Default")) for name, spec in declared.items()}

    def holds(test):
        [(operator, operands)] = test.items()
        if operator == "Condition":
            return holds(template["Conditions"][operands])
        if operator == "Fn::Equals":
            return str(walk(operands[0])) == operands[1]
        return all(map(holds, operands)) == (operator == "Fn::And")

    def wanted(node):
        condition = node.get("Condition") if isinstance(node, dict) else None
        return node != _NOTHING and (
            not isinstance(condition, str) or holds({"Condition": condition})
        )

    def walk(node):
        if isinstance(node, list):
            return list(filter(wanted, map(walk, node)))
        if not isinstance(node, dict):
            return node
        if (name := node.get("Ref")) in values:
            return int(values[name]) if declared[name]["Type"] == "Number" else values[name]
        if choice := node.get("Fn::If"):
            return walk(choice[1] if holds({"Condition": choice[0]}) else choice[2])
        return {key: value for key, old in node.items() if wanted(value := walk(old))}

    return template | {part: walk(template.get(part, {})) for part in ("Resources", "Outputs")}


class Cloud:
    def __init__(self, patch, endpoint, task_root, log):
        self.failing = set()
        """Stacks whose changes roll back."""
        self.denied = set()
        """CloudFormation's actions that the deployer may not call."""
        self.used = defaultdict(set)
        """By role, the permissions that its functions have needed."""
        self.revoked = set()
        """Actions that IAM refuses every role."""
        self.invalid = {}
        """By stack, why its change sets fail early validation."""
        self.concurrency = 1_000
        """The account's quota in Lambda."""
        self._endpoint, self._task_root, self._log = endpoint, task_root, log
        self._functions = {}
        self._gateways = []
        self._gateway = cache(self._open_gateway)

        def around(owner, name, adapter):
            original = getattr(owner, name)
            patch.setattr(owner, name, lambda *a, **k: adapter(original, *a, **k))

        around(CloudFormationBackend, "create_change_set", self._create_change_set)
        around(CloudFormationBackend, "execute_change_set", self._execute_change_set)
        around(CloudFormationResponse, "call_action", self._check_deployer)
        around(DynamoHandler, "call_action", self._check_role)
        around(BaseClient, "_make_api_call", self._answer_what_moto_cannot)
        around(Table, "get_cfn_attribute", self._table_attribute)
        patch.setattr(account, "DEPLOYMENT_SECONDS", 0)
        patch.setattr(Table, "update_from_cloudformation_json", lambda **k: k["original_resource"])

    def close(self):
        for gateway in self._gateways:
            gateway.close()
        self.recycle()

    def recycle(self):
        """Ends every instance of every function, and with it whatever it had cached."""
        while self._functions:
            self._functions.popitem()[1].close()

    def function(self, region, stack, name):
        """A running instance of a deployed function, under its role."""
        settings = next(
            f.get_configuration()
            for f in lambda_backends[ACCOUNT][region].list_functions()
            if f.function_name.startswith(f"{stack}-{name}-")
        )
        variables, role = settings["Environment"]["Variables"], settings["Role"].split("/")[-1]
        identity = (settings["FunctionArn"], json.dumps(variables))
        if identity not in self._functions:
            self._functions[identity] = Function(
                self._task_root,
                settings["Handler"],
                {name: str(value) for name, value in variables.items()},
                self._endpoint,
                self._log,
                region,
                key=f"role.{role}",
            )
        return self._functions[identity]

    def allowed(self, role):
        [policy] = iam_backends[ACCOUNT]["aws"].get_role(role).policies.values()
        return grants(policy)

    def _answer_what_moto_cannot(self, original, client, operation, arguments):
        if operation == "GetAccountSettings":
            names = ("ConcurrentExecutions", "UnreservedConcurrentExecutions")
            return {"AccountLimit": dict.fromkeys(names, self.concurrency)}
        if operation == "DescribeEvents":
            # Fails, as AWS does, once the change set has been discarded.
            stack = client.describe_change_set(ChangeSetName=arguments["ChangeSetName"])[
                "StackName"
            ]
            event = {"LogicalResourceId": "Role", "ValidationStatusReason": self.invalid[stack]}
            return {"OperationEvents": [event]}
        reply = original(client, operation, arguments)
        if operation == "DescribeChangeSet" and reply["StackName"] in self.invalid:
            reason = "The following hook(s)/validation failed: [AWS::EarlyValidation]."
            return reply | {"Status": "FAILED", "StatusReason": reason}
        return reply

    def _table_attribute(self, original, table, name):
        """moto's CloudFormation cannot add a stream to a table that exists."""
        return f"{table.table_arn}/stream/1" if name == "StreamArn" else original(table, name)

    def _open_gateway(self, region, stack, paths):
        gateway = Gateway(
            paths, lambda event: self.function(region, stack, "APIHandler").invoke(event)
        )
        self._gateways.append(gateway)
        return gateway

    def _create_change_set(self, original, backend, **given):
        template, region = json.loads(given["template"]), backend.region_name
        if "Transform" in template:
            template = sam_transform(template, given["parameters"], region)
        template = resolve(template, given["parameters"])
        resources = {n: r for n, r in template["Resources"].items() if r["Type"] in _KNOWN_TO_MOTO}
        if "RestAPI" in resources:
            paths = tuple(resources["RestAPI"]["Properties"].pop("Body")["paths"])
            address = {"Value": self._gateway(region, given["stack_name"], paths).url}
            template["Outputs"] |= {"EndpointURL": address, "ConsoleURL": address}
        adapted = json.dumps(template | {"Resources": resources})
        ids = original(backend, **given | {"template": adapted})
        change_set = backend.change_sets[ids[0]]
        before = change_set.stack.template_dict.get("Resources", {})
        for change in change_set.changes:
            if change.action == "Modify":
                old, new = (
                    r[change.logical_resource_id]["Properties"] for r in (before, resources)
                )
                names = [name for name in old | new if old.get(name) != new.get(name)]
                change.details = [{"Target": {"Attribute": "Properties", "Name": n}} for n in names]
                change.replacement = next((_REPLACES[n] for n in names if n in _REPLACES), "False")
        return ids

    def _execute_change_set(self, original, backend, change_set_name, stack_name):
        change_set = backend.change_sets[change_set_name]
        stack, template = change_set.stack, change_set.template_dict
        before = stack.template_dict.get("Resources", {}).get("Table", {}).get("Properties", {})
        after = template["Resources"].get("Table", {}).get("Properties", {})
        tables = dynamodb_backends[ACCOUNT][backend.region_name]
        kind = change_set.change_set_type
        if kind == "IMPORT":
            table = tables.get_table(after["TableName"])
            table.logical_resource_id, table.cf_resource_type = "Table", "AWS::DynamoDB::Table"
            stack.resource_map._parsed_resources["Table"] = table
            before = after
        elif stack.name in self.failing:
            if kind == "CREATE":
                # The table is retained even by a rollback.
                stack.resource_map.update({"Resources": {"Table": template["Resources"]["Table"]}})
            return self._roll_back(change_set)
        original(backend, change_set_name=change_set_name, stack_name=stack_name)
        stack._parse_template()
        stack.output_map = stack._create_output_map()
        stack.description = template.get("Description")
        stack.parameters, stack.tags = change_set.parameters, change_set.tags or {}
        # CloudFormation applies only what differs from the template before.
        changed = {name: value for name, value in after.items() if before.get(name) != value}
        if ttl := changed.get("TimeToLiveSpecification"):
            tables.update_time_to_live(after["TableName"], ttl)
        if recovery := changed.get("PointInTimeRecoverySpecification"):
            tables.update_continuous_backups(after["TableName"], recovery)
        if changed.get("DeletionProtectionEnabled"):
            tables.get_table(after["TableName"]).deletion_protection_enabled = True
        return None

    def _roll_back(self, change_set):
        stack, kind = change_set.stack, change_set.change_set_type
        stack._add_stack_event(f"{kind}_IN_PROGRESS", "User Initiated")
        reasons = {"APIHandler": "The memory size is over this account's quota."}
        for name, reason in (reasons | {"Maintenance": "Resource creation cancelled"}).items():
            status = f"{kind}_FAILED"
            stack.events.append(
                Event(stack.stack_id, stack.name, name, "", "", status, reason, None)
            )
        stack.status = "ROLLBACK_COMPLETE" if kind == "CREATE" else "UPDATE_ROLLBACK_COMPLETE"
        change_set.execution_status = "EXECUTE_FAILED"

    def _check_deployer(self, original, handler):
        if (action := handler._get_action()) not in self.denied:
            return original(handler)
        message = f"User is not authorized to perform: cloudformation:{action}"
        error = f"<Error><Code>AccessDenied</Code><Message>{message}</Message></Error>"
        return 403, {}, f"<ErrorResponse>{error}</ErrorResponse>"

    def _check_role(self, original, handler):
        key = handler.headers.get("Authorization", "").partition("Credential=")[2].split("/")[0]
        if key.startswith("role."):
            role = key.removeprefix("role.")
            needed = needs(handler._get_action(), json.loads(handler.body))
            self.used[role] |= needed
            if needed - {pair for pair in self.allowed(role) if pair[0] not in self.revoked}:
                return 400, {}, JsonRESTError("AccessDeniedException", str(needed)).description
        return original(handler)
