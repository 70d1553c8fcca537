"""What IAM demands of a DynamoDB call. As a pytest plugin, it holds the whole suite to the role."""

from functools import cache

import pytest
from botocore import xform_name

from factkeep.service.storage.dynamodb import DynamoTable
from infra.stack.role import STREAM_ACTIONS, role

_IN_TRANSACTIONS = {
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
    "ConditionCheck": "ConditionCheckItem",
}


def needs(operation, arguments):
    """Pairs of an action and what follows `table/` in its resource's ARN."""
    operation = xform_name(operation).title().replace("_", "")
    if operation == "TransactWriteItems":
        return {
            (f"dynamodb:{_IN_TRANSACTIONS[kind]}", action["TableName"])
            for item in arguments["TransactItems"]
            for kind, action in item.items()
        }
    index = f"/index/{arguments['IndexName']}" if "IndexName" in arguments else ""
    tables = arguments.get("RequestItems") or [arguments.get("TableName", "*")]
    return {(f"dynamodb:{operation}", table + index) for table in tables}


def grants(policy):
    """The same pairs, of a deployed policy."""
    return {
        (action, resource.partition(":table/")[2])
        for statement in policy["Statement"]
        for action in statement["Action"]
        for resource in statement["Resource"]
        # Lambda itself reads the stream.
        if action.startswith("dynamodb:") and action.removeprefix("dynamodb:") not in STREAM_ACTIONS
    }


@cache
def _grants_on(table):
    def resolve(resource):
        text = resource.get("Fn::Sub") or "${" + ".".join(resource["Fn::GetAtt"]) + "}"
        return text.replace("${Table.Arn}", f":table/{table}")

    statements = role([])["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]
    plain = (s | {"Resource": [*map(resolve, s["Resource"])]} for s in statements if "Action" in s)
    return grants({"Statement": plain})


@pytest.fixture(autouse=True)
def calls_stay_within_the_role():
    refused, call = set(), DynamoTable._call

    def checked(table, operation, **arguments):
        refused.update(needs(operation, arguments) - _grants_on(table.name))
        return call(table, operation, **arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DynamoTable, "_call", checked)
        yield
    assert not refused, f"infra/stack/role.py does not allow {sorted(refused)}"
