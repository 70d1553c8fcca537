"""Maintenance on AWS: the schedule's function, and the workers that a stream and SQS call.

Their events hold only the keys of items, which are digests.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import msgspec

from factkeep.service.api.observability import Observer
from factkeep.service.bootstrap import Service
from factkeep.service.domain.clock import Deadline
from factkeep.service.operations.maintenance import Outcome, isolating
from factkeep.service.storage.work_queue import JobKey

# Everything ends within the minute, so that the next schedule's jobs seldom meet their doubles.
MAINTENANCE_SECONDS = 50
WORKER_SECONDS = 45
# A small tenant's work is done in this time, with no need for workers.
_OWN_SECONDS = 5
# A shard of the stream waits for its batch, so a longer one is left to the workers behind SQS.
STREAM_SECONDS = 10
JOBS_A_MESSAGE = 100
_MESSAGES_A_CALL = 10


class Message(msgspec.Struct, omit_defaults=True):
    """Jobs to do; or a shard of their queue, whose due jobs are to be sent in more messages."""

    queue: str
    jobs: list[JobKey] = []
    shard: int | None = None


class Background:
    def __init__(self, service: Callable[[], Service], observer: Observer) -> None:
        self._service = service
        self._observer = observer

    def on_schedule(self) -> dict[str, bool]:
        def work(service: Service) -> Outcome:
            alone = not service.settings.work_queue
            outcome = service.maintenance.run(MAINTENANCE_SECONDS if alone else _OWN_SECONDS)
            if outcome.out_of_time and not alone:
                self._send(
                    [Message(q, shard=shard) for q, shard in service.maintenance.busy_shards()]
                )
            self._observer.maintenance(not (outcome.out_of_time and alone))
            return outcome

        return {"finished": self._reporting(work)}

    def on_records(self, event: dict[str, Any]) -> dict[str, bool]:
        records = event["Records"]
        from_stream = records[0]["eventSource"] == "aws:dynamodb"
        work = self._follow if from_stream else self._handle
        # Lambda retries a stream's batch that fails, and the rest of its shard waits meanwhile.
        return {"finished": self._reporting(lambda s: work(s, records), raises=not from_stream)}

    def _send(self, messages: list[Message]) -> None:
        """A message that is lost does no harm: its jobs stay due, and are sent again."""
        bodies = [msgspec.json.encode(message) for message in messages]
        for batch in _parts(bodies, _MESSAGES_A_CALL):
            entries = [{"Id": str(n), "MessageBody": body.decode()} for n, body in enumerate(batch)]
            self.sqs.send_message_batch(
                QueueUrl=self._service().settings.work_queue, Entries=entries
            )

    @cached_property
    def sqs(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(connect_timeout=2, read_timeout=5, retries={"mode": "standard"})
        return boto3.client("sqs", config=config)

    def _handle(self, service: Service, records: list[Any]) -> Outcome:
        # The mapping delivers one message at a time.
        [message] = (msgspec.json.decode(record["body"], type=Message) for record in records)
        queue, deadline = message.queue, Deadline(WORKER_SECONDS)
        if message.shard is None:
            return service.maintenance.handle(queue, message.jobs, deadline)
        for jobs in service.maintenance.due(queue, message.shard):
            if deadline.passed:
                self._observer.maintenance(False)
                return Outcome(finished=False)
            self._send([Message(queue, part) for part in _parts(jobs, JOBS_A_MESSAGE)])
        return Outcome()

    def _follow(self, service: Service, records: list[Any]) -> Outcome:
        changed = (record["dynamodb"]["Keys"] for record in records)
        keys = list(dict.fromkeys((key["pk"]["S"], key["sk"]["S"]) for key in changed))
        outcome, deadline = Outcome(), Deadline(STREAM_SECONDS)
        isolating("stream", service.embedding_jobs.follow, keys, deadline, outcome)
        if outcome.failures:
            # If this fails too, the store is down, and Lambda brings the batch again.
            service.facts.journal.hand_over(keys)
        return outcome

    def _reporting(self, work: Callable[[Service], Outcome], *, raises: bool = True) -> bool:
        try:
            outcome = work(self._service())
        except Exception as error:
            outcome, raises = Outcome(failures={"all": error}), True
        for kind, failure in outcome.failures.items():
            self._observer.failure(f"maintenance: {kind}", failure)
        if outcome.failures and raises:
            # Lambda would log the original's message, which may quote a value.
            raise RuntimeError("Some maintenance work failed.")
        return bool(outcome)


def _parts(things: Sequence[Any], size: int) -> list[list[Any]]:
    return [list(things[start : start + size]) for start in range(0, len(things), size)]
