"""The functions' role: this tenant's table and queue, their own logs, and nothing else."""

from factkeep.service.storage.table import INDEXES
from infra.stack.language import Json, attribute, policy, ref, resource, sub, trust, when
from infra.stack.workers import QUEUE

# A transaction is authorised by its actions, of which three occur nowhere else.
TABLE_ACTIONS = (
    "BatchGetItem",
    "BatchWriteItem",
    "ConditionCheckItem",
    "DeleteItem",
    "PutItem",
    "Query",
    "UpdateItem",
)
INDEX_ACTIONS = ("Query",)
# Lambda reads the stream and the queue under the worker's role.
STREAM_ACTIONS = ("DescribeStream", "GetRecords", "GetShardIterator", "ListStreams")
QUEUE_ACTIONS = ("DeleteMessage", "GetQueueAttributes", "ReceiveMessage", "SendMessage")
DESCRIPTION = "factkeep in "
"""With the region. Roles are global, so this tells where a tenant lives."""


def role(log_groups: list[str]) -> Json:
    indexes = [sub(f"${{Table.Arn}}/index/{index}") for index in INDEXES]
    through_the_table = {
        "kms:ViaService": sub("dynamodb.${AWS::Region}.amazonaws.com"),
        "kms:EncryptionContext:aws:dynamodb:tableName": ref("Table"),
    }
    decrypt = _allow("kms", ("Decrypt",), [ref("KmsKey")])
    statements = policy(
        _allow("dynamodb", TABLE_ACTIONS, [attribute("Table")]),
        _allow("dynamodb", INDEX_ACTIONS, indexes),
        _allow("dynamodb", STREAM_ACTIONS, [attribute("Table", "StreamArn")]),
        _allow("sqs", QUEUE_ACTIONS, [attribute(QUEUE)]),
        _allow("logs", ("CreateLogStream", "PutLogEvents"), list(map(attribute, log_groups))),
        when("HasKmsKey", decrypt | {"Condition": {"StringEquals": through_the_table}}),
    )
    return resource(
        "IAM::Role",
        RoleName=ref("AWS::StackName"),
        Description=sub(DESCRIPTION + "${AWS::Region}"),
        AssumeRolePolicyDocument=trust("lambda"),
        Policies=[{"PolicyName": "service", "PolicyDocument": statements}],
    )


def _allow(service: str, actions: tuple[str, ...], resources: list[Json]) -> Json:
    return {"Effect": "Allow", "Action": [f"{service}:{a}" for a in actions], "Resource": resources}
