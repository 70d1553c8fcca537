"""The DynamoDB table, defined once for tests, `--create-table` and the deployed stack."""

from contextlib import suppress
from typing import Any

from factkeep.service.storage.table import INDEXES

TTL_ATTRIBUTE = "ttl"


def table_definition() -> dict[str, Any]:
    """In the shape that both CreateTable and CloudFormation take."""
    names = dict.fromkeys(("pk", "sk", *(name for pair in INDEXES.values() for name in pair)))
    return {
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{"AttributeName": name, "AttributeType": "S"} for name in names],
        "KeySchema": _key_schema("pk", "sk"),
        "GlobalSecondaryIndexes": [
            {
                "IndexName": index,
                "KeySchema": _key_schema(*pair),
                # An index lags, so it only points: facts are always read from the table.
                "Projection": {"ProjectionType": "KEYS_ONLY"},
            }
            for index, pair in INDEXES.items()
        ],
    }


def ttl_specification() -> dict[str, Any]:
    return {"AttributeName": TTL_ATTRIBUTE, "Enabled": True}


def create_table(client: Any, name: str) -> None:
    """Safe to repeat."""
    with suppress(client.exceptions.ResourceInUseException):
        client.create_table(TableName=name, **table_definition())
    client.get_waiter("table_exists").wait(TableName=name, WaiterConfig={"Delay": 2})
    ttl = client.describe_time_to_live(TableName=name)["TimeToLiveDescription"]
    if ttl["TimeToLiveStatus"] == "DISABLED":
        client.update_time_to_live(TableName=name, TimeToLiveSpecification=ttl_specification())


def _key_schema(partition: str, sort: str) -> list[dict[str, str]]:
    return [
        {"AttributeName": partition, "KeyType": "HASH"},
        {"AttributeName": sort, "KeyType": "RANGE"},
    ]
