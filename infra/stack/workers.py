"""What feeds the workers: the table's stream with new saves, and SQS with the schedule's jobs."""

import json

from factkeep.service.storage.layout import JOURNAL
from infra.stack.language import Json, attribute, ref, resource, waive

WORKER = "Worker"
QUEUE = "WorkQueue"
STREAM = {"StreamViewType": "KEYS_ONLY"}
"""Keys are digests, so no user's text enters the stream."""
STREAM_BATCH = 500
_NEW_JOURNAL_ENTRY = {
    "eventName": ["INSERT"],
    "dynamodb": {"Keys": {"sk": {"S": [{"prefix": JOURNAL}]}}},
}


def workers(timeout: int) -> dict[str, Json]:
    # The table is the record of what is due. So a message lives only until the next schedule
    # sends its jobs again, and none is retried or kept in a dead-letter queue.
    queue = resource(
        "SQS::Queue",
        MessageRetentionPeriod=60,
        VisibilityTimeout=timeout,
        SqsManagedSseEnabled=True,
    )
    from_queue = resource(
        "Lambda::EventSourceMapping",
        FunctionName=ref(WORKER),
        EventSourceArn=attribute(QUEUE),
        BatchSize=1,
        ScalingConfig={"MaximumConcurrency": ref("MaxWorkers")},
    )
    # The worker moves an entry that it fails on to the table's own queue. So a batch fails only
    # while the table is down, and is retried for the day that the stream keeps it.
    from_stream = resource(
        "Lambda::EventSourceMapping",
        FunctionName=ref(WORKER),
        EventSourceArn=attribute("Table", "StreamArn"),
        StartingPosition="TRIM_HORIZON",
        BatchSize=STREAM_BATCH,
        MaximumBatchingWindowInSeconds=2,
        ParallelizationFactor=ref("WorkersAShard"),
        BisectBatchOnFunctionError=True,
        FilterCriteria={"Filters": [{"Pattern": json.dumps(_NEW_JOURNAL_ENTRY)}]},
    )
    return {
        QUEUE: queue | {"Metadata": waive("ES6000")},
        "FromQueue": from_queue | {"Metadata": waive("ES1001")},
        "FromStream": from_stream | {"Metadata": waive("ES1001")},
    }
