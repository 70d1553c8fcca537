"""A table that no stack holds: one that was kept, or restored from a backup."""

import time
from typing import Any

from factkeep.service.storage.schema import table_definition
from infra.errors import InfraError
from infra.stack.language import Json, kept, resource
from infra.stack.template import DESCRIPTION, TABLE, encryption

_POLL_SECONDS = 3


def describe(client: Any, name: str) -> Json | None:
    try:
        return dict(client.describe_table(TableName=name)["Table"])
    except client.exceptions.ResourceNotFoundException:
        return None


def adoption(client: Any, kms: Any, table: Json) -> Json:
    """A template of the table as it is.

    CloudFormation believes an imported template, so only the truth makes the next update switch
    on what a restore leaves off (TTL, the stream, backups, deletion protection), and not what
    is on already, which DynamoDB would refuse.
    """
    name = table["TableName"]
    if table["TableStatus"] != "ACTIVE":
        raise InfraError(
            f"The table {name} is {table['TableStatus']}. Try again once it is ACTIVE."
        )
    if table.get("BillingModeSummary", {}).get("BillingMode") != "PAY_PER_REQUEST":
        raise InfraError(f"The table {name} has provisioned capacity. Switch it to on-demand.")
    backups = client.describe_continuous_backups(TableName=name)["ContinuousBackupsDescription"]
    recovery = backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"]
    properties = {
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": table["KeySchema"],
        "AttributeDefinitions": _as_defined("AttributeDefinitions", table["AttributeDefinitions"]),
        "PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": recovery == "ENABLED"},
        "DeletionProtectionEnabled": table.get("DeletionProtectionEnabled", False),
    }
    if indexes := table.get("GlobalSecondaryIndexes"):
        shapes = [
            {n: index[n] for n in ("IndexName", "KeySchema", "Projection")} for index in indexes
        ]
        properties["GlobalSecondaryIndexes"] = _as_defined("GlobalSecondaryIndexes", shapes)
    if key := table.get("SSEDescription", {}).get("KMSMasterKeyArn"):
        managed = kms.describe_key(KeyId="alias/aws/dynamodb")["KeyMetadata"]
        own = key not in (managed["Arn"], managed["KeyId"])
        properties["SSESpecification"] = encryption(key if own else None)
    if (stream := table.get("StreamSpecification", {})).get("StreamEnabled"):
        properties["StreamSpecification"] = {"StreamViewType": stream["StreamViewType"]}
    ttl = client.describe_time_to_live(TableName=name)["TimeToLiveDescription"]
    if ttl["TimeToLiveStatus"] in ("ENABLED", "ENABLING"):
        enabled = {"AttributeName": ttl["AttributeName"], "Enabled": True}
        properties["TimeToLiveSpecification"] = enabled
    return {
        "Description": DESCRIPTION,
        "Resources": {TABLE: kept(resource("DynamoDB::Table", **properties))},
    }


def _as_defined(part: str, found: list[Json]) -> list[Json]:
    """In the template's order, since CloudFormation takes another order for a change."""
    defined = table_definition()[part]
    return [row for row in defined if row in found] + [row for row in found if row not in defined]


def delete(client: Any, table: Json) -> None:
    name = table["TableName"]
    if table.get("DeletionProtectionEnabled"):
        client.update_table(TableName=name, DeletionProtectionEnabled=False)
    client.get_waiter("table_exists").wait(TableName=name, WaiterConfig={"Delay": _POLL_SECONDS})
    client.delete_table(TableName=name)
    while describe(client, name):
        time.sleep(_POLL_SECONDS)
