"""Whether the workers on AWS keep up with 5,000 saves a second that all expire: a simulation.

First the real handlers run on a table that is shaped like DynamoDB, and each batch is timed: its
CPU, plus what its calls would take. Then ten minutes of traffic are played against those times.
"""

import heapq
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

from msgspec import Raw

from benchmarks.harness import ADMIN_KEY, scratch, show
from factkeep.service.api.background import JOBS_A_MESSAGE, WORKER_SECONDS
from factkeep.service.bootstrap import Service
from factkeep.service.domain.clock import Deadline, iso
from factkeep.service.domain.facts import Fact
from factkeep.service.search.model.preparation import prepare
from factkeep.service.settings import Settings
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.journal import entry_key, journal_shard
from factkeep.service.storage.sqlite import SqliteTable
from factkeep.service.storage.work_queue import EXPIRE, VACATE, WorkQueue
from factkeep.service.storage.writer import Origin
from infra.stack.workers import STREAM_BATCH
from infra.tenants import Tenant
from tests.support.site import FakeClock

RATE, MINUTES = 5_000, 10
TENANT = Tenant(name="any", region="us-east-1", max_workers=40)
_READ, _WRITE, _SQS = 0.005, 0.020, 0.020
# botocore's CPU for a call, and for each item in it, as `dynamodb` measures them.
_CALL_CPU, _ITEM_CPU = 0.0006, 0.00005
_PARALLEL_CALLS = 16
# The stream has a shard for each partition, and a partition takes 1,000 write units a second.
# A new fact takes 8 in its own partition, with its vector. So this is the least that there can be.
_SHARDS = RATE * 8 // 1_000
_GB_SECOND = 16.67 * TENANT.memory_mb / 1_024
_USERS = 1_600


class Timed(SqliteTable):
    """Counts the time that DynamoDB's calls would take, in place of SQLite's."""

    shards, max_writes, streamed = 16, 100, True
    extra = 0.0

    @contextmanager
    def _calls(self, count: int, items: int, latency: float) -> Iterator[None]:
        began = time.process_time()
        yield
        self.extra += began - time.process_time() + math.ceil(count / _PARALLEL_CALLS) * latency
        self.extra += count * _CALL_CPU + items * _ITEM_CPU

    def get(self, keys: Sequence[Any]) -> Any:
        with self._calls(math.ceil(len(keys) / 100), len(keys), _READ):
            return super().get(keys)

    def query(self, ranges: Sequence[Any]) -> Any:
        with self._calls(len(ranges), 2 * len(ranges), _READ):
            return super().query(ranges)

    def lookup(self, index: Any, ranges: Sequence[Any]) -> Any:
        with self._calls(len(ranges), 0, _READ):
            pages = super().lookup(index, ranges)
        self.extra += sum(len(page.rows) for page in pages) * _ITEM_CPU
        return pages

    def write_each(self, groups: Sequence[Any]) -> Any:
        with self._calls(len(groups), sum(map(len, groups)), _WRITE):
            return super().write_each(groups)

    def scrub(self, *, thorough: bool = False) -> None:
        pass

    def seconds(self, work: Callable[[], object]) -> float:
        self.extra, began = 0.0, time.process_time()
        work()
        return time.process_time() - began + self.extra


@dataclass
class Times:
    """Seconds of one instance."""

    embed_one: float
    embed_each: float
    expire: float
    vacate: float
    dispatch: float


def measure(service: Service, table: Timed, clock: FakeClock) -> Times:
    """Each user has one fact, which is the worst case for batching."""
    uid = next(service.directory.projects.scan()).record.uid
    entries, later = [], Deadline(600)
    for number in range(_USERS):
        space, key = space_of("thread", uid, f"user-{number}", "chat"), f"step_{number % 50}"
        value = Raw(f'"Клиент выбрал доставку на улицу Баумана, дом {number}"'.encode())
        fact = Fact(scope="thread", key=key, value=value, expires_at=iso(clock() + 600))
        saved = service.writer.change(space, ref_of(key), lambda _, f=fact: f, Origin()).fact
        assert saved
        entries.append(entry_key(space, journal_shard(space, ref_of(key)), saved.version))
    follow = service.embedding_jobs.follow
    follow(entries[:1], later)
    one = table.seconds(lambda: follow(entries[1:2], later))
    batch = table.seconds(lambda: follow(entries[2 : 2 + STREAM_BATCH], later))
    clock.advance(1_000)
    shards = range(table.shards)
    sending = (
        table.seconds(lambda: [[*service.maintenance.due(EXPIRE, n)] for n in shards]) / _USERS
    )
    messages = {}
    for queue in (EXPIRE, VACATE):
        jobs = next(WorkQueue(table).due(queue, clock()))[:JOBS_A_MESSAGE]
        assert len(jobs) == JOBS_A_MESSAGE
        messages[queue] = table.seconds(
            lambda q=queue, j=jobs: service.maintenance.handle(q, j, later)
        )
    dispatch = sending + _SQS / (10 * JOBS_A_MESSAGE)
    return Times(one, (batch - one) / (STREAM_BATCH - 1), *messages.values(), dispatch)


def stream_delays(times: Times, rate: int) -> list[float]:
    """For each minute, the longest wait of a save for its vector, in one part of one shard."""
    arriving = rate / _SHARDS / int(TENANT.parameters()["WorkersAShard"])
    now, taken, worst = 0.0, 0, [0.0] * MINUTES
    while now < 60 * MINUTES:
        oldest = taken / arriving
        # Lambda gathers a batch for two seconds.
        now = max(now, oldest + 2)
        count = min(STREAM_BATCH, int(now * arriving) - taken)
        now, taken = now + times.embed_one + count * times.embed_each, taken + count
        minute = min(int(now / 60), MINUTES - 1)
        worst[minute] = max(worst[minute], now - oldest)
    return worst


def queue_backlogs(times: Times, rate: int) -> list[int]:
    """For each minute, how many of the jobs that were due at its start it has left undone."""
    due, workers, left = {EXPIRE: 0, VACATE: 0}, [0.0] * TENANT.max_workers, []
    seconds = {EXPIRE: times.expire, VACATE: times.vacate}
    sending = times.dispatch * JOBS_A_MESSAGE
    for minute in range(MINUTES):
        due[EXPIRE] += 60 * rate
        now, made = 60.0 * minute + 5, 0
        messages: list[tuple[float, str]] = []
        for queue, _ in product(due, range(Timed.shards)):
            count = int(min(due[queue] / Timed.shards / JOBS_A_MESSAGE, WORKER_SECONDS / sending))
            start = max(now, workers[0])
            heapq.heapreplace(workers, start + count * sending)
            messages += ((start + number * sending, queue) for number in range(count))
        for sent, queue in sorted(messages):
            start = max(sent, workers[0])
            # What has not begun by the next schedule is sent again then.
            if start < now + 60:
                heapq.heapreplace(workers, start + seconds[queue])
                due[queue] -= JOBS_A_MESSAGE
                made += JOBS_A_MESSAGE * (queue == EXPIRE)
        left.append(sum(due.values()))
        due[VACATE] += made
    return left


def ceiling(keeps_up: Callable[[int], bool]) -> int:
    return next(rate for rate in range(500, 10**6, 500) if not keeps_up(rate + 500))


def main() -> None:
    prepare()
    with scratch() as folder, closing(table := Timed(folder)):
        service = Service(Settings(), table, clock := FakeClock())
        service.credentials.set_up(ADMIN_KEY)
        times = measure(service, table, clock)
    each = {
        "Embed a save": times.embed_each,
        "Forget an expired fact": times.expire / JOBS_A_MESSAGE,
        "Retire its emptied thread": times.vacate / JOBS_A_MESSAGE,
        "Send a job to SQS": times.dispatch,
    }
    show(
        "One instance, with 5 ms reads and 20 ms writes",
        ["Job", "A second", f"Instances busy at {RATE:,} a second", "Lambda, $ a million"],
        [(job, 1 / s, RATE * s, s * _GB_SECOND) for job, s in each.items()],
    )
    delays, backlogs = stream_delays(times, RATE), queue_backlogs(times, RATE)
    show(
        f"{RATE:,} saves and expiries a second, {_SHARDS} shards, {TENANT.max_workers} workers",
        ["", "Minute 2", f"Minute {MINUTES}", "Ceiling, a second"],
        [
            (
                "Longest wait for a vector, s",
                delays[1],
                delays[-1],
                ceiling(lambda r: max(stream_delays(times, r)) < 30),
            ),
            (
                "Jobs left over",
                backlogs[1],
                backlogs[-1],
                ceiling(lambda r: queue_backlogs(times, r)[-1] < r),
            ),
        ],
    )


if __name__ == "__main__":
    main()
