"""The handlers as a stack runs them: from the table's stream and from SQS, both on moto."""

import boto3
import pytest

from factkeep.service.api import background
from factkeep.service.api.app import App
from factkeep.service.search import embedding
from infra.stack.workers import STREAM
from tests.infra.runtime import queue_event
from tests.support.aws import counted
from tests.support.stores import holds, rows

pytestmark = pytest.mark.parametrize("store", ["dynamodb"])


@pytest.fixture
def settings(settings, aws):
    url = boto3.client("sqs").create_queue(QueueName=settings.table)["QueueUrl"]
    return settings.model_copy(update={"work_queue": url})


@pytest.fixture
def functions(service):
    return App(service.settings, service).background


@pytest.fixture
def stream(table):
    """Gives the records since the last call: all of them, and those that pass the filter."""
    table.streamed, client = True, boto3.client("dynamodbstreams")
    switched_on = STREAM | {"StreamEnabled": True}
    reply = table.client.update_table(TableName=table.name, StreamSpecification=switched_on)
    arn = reply["TableDescription"]["LatestStreamArn"]
    [shard] = client.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]
    at = client.get_shard_iterator(
        StreamArn=arn, ShardId=shard["ShardId"], ShardIteratorType="LATEST"
    )

    def read():
        reply = client.get_records(ShardIterator=at["ShardIterator"])
        at["ShardIterator"], records = reply["NextShardIterator"], reply["Records"]
        new = (record for record in records if record["eventName"] == "INSERT")
        entries = [r for r in new if r["dynamodb"]["Keys"]["sk"]["S"].startswith("l#")]
        return records, {"Records": entries}

    return read


def vectors(table):
    return sum(" v#" in row for row in rows(table))


def test_the_stream_embeds_a_save_with_one_more_write_and_holds_no_text(
    ivan, stream, functions, table
):
    for value in ("secret-1", "secret-2"):
        ivan.save("secret-key", value, check_similar=False)
        records, event = stream()
        assert records and "secret" not in repr(records) and "ivan" not in repr(records)
        with counted(table.client) as calls:
            # Lambda may deliver a batch twice.
            for _ in range(2):
                assert functions.on_records(event) == {"finished": True}
    # The entry, the fact with its vector, and at last the stored index's manifest.
    reads = ["BatchGetItem"] * 3
    assert calls == [*reads[:2], "PutItem", *reads[2:], *reads]
    assert vectors(table) == 1 and not any(" embed#" in row for row in rows(table))


@pytest.mark.parametrize("trouble", ["no time", "a failure"])
def test_the_schedule_does_what_the_stream_could_not(
    stream, load, functions, table, monkeypatch, trouble
):
    load({f"n{n}": f"invoice {n}" for n in range(5)})
    with monkeypatch.context() as patch:
        if trouble == "no time":
            patch.setattr(background, "STREAM_SECONDS", 0)
        else:
            patch.setattr(embedding, "embed_passage", lambda *_: 1 / 0)
        functions.on_records(stream()[1])
    assert vectors(table) < 5
    assert functions.on_schedule() == {"finished": True} and vectors(table) == 5


def test_a_late_vector_does_not_outlive_a_fact_that_had_one(ivan, service, table, monkeypatch):
    for value in ("Казань", "Пермь"):
        assert service.maintenance.run(20)
        ivan.save("city", value, check_similar=False)
    embed = embedding.embed_passage
    monkeypatch.setattr(embedding, "embed_passage", lambda *a: ivan.delete("city") and embed(*a))
    assert service.maintenance.run(20) and vectors(table) == 0


def test_the_schedule_hands_what_it_has_no_time_for_to_workers_as_keys(
    bot, service, functions, table, clock, monkeypatch
):
    for user in range(3):
        bot.at(f"secret-{user}").save("secret-key", "secret-1", ttl_seconds=5, check_similar=False)
    clock.advance(6)
    monkeypatch.setattr(background, "_OWN_SECONDS", 0)
    monkeypatch.setattr("factkeep.service.operations.maintenance._LEAST_SECONDS", 0)

    functions.on_schedule()

    bodies = []
    while received := functions.sqs.receive_message(QueueUrl=service.settings.work_queue).get(
        "Messages"
    ):
        bodies.append(received[0]["Body"])
        # SQS may deliver a message twice.
        for _ in range(2):
            assert functions.on_records(queue_event(bodies[-1])) == {"finished": True}
    assert any('"expire","jobs"' in body for body in bodies) and "secret" not in repr(bodies)
    assert not holds(table, "secret-")
