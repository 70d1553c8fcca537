"""What the benchmarks share: stores, servers, timing and tables."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from msgspec import Raw
from msgspec.structs import replace

from factkeep.service.bootstrap import Service
from factkeep.service.domain.clock import iso
from factkeep.service.domain.facts import Fact
from factkeep.service.settings import Settings
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.facts import Change
from tests.support.servers import ADMIN_KEY

K = TypeVar("K")

PROJECT = "/v1/admin/projects/default"

os.environ.update(
    AWS_ACCESS_KEY_ID="benchmark",
    AWS_SECRET_ACCESS_KEY="benchmark",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
)


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="factkeep-bench-") as folder:
        yield Path(folder)


def profiles(users: int, each: int) -> Iterator[Fact]:
    """The facts `fact_0` and on, of `user-0` and on."""
    for user, number in product(range(users), range(each)):
        value = Raw(f'"Живёт в Казани, на улице Баумана, в доме {number}"'.encode())
        yield Fact(scope="user", key=f"fact_{number}", value=value, user=f"user-{user}")


def prefill(folder: Path, facts: Iterable[Fact]) -> None:
    """Makes a SQLite store with these facts in the project `default`, the last one newest."""
    with closing(Service(Settings(data=folder, model="off"))) as service:
        service.credentials.set_up(ADMIN_KEY)
        fill(service, facts)
        while not service.maintenance.run(60):
            pass


def fill(service: Service, facts: Iterable[Fact]) -> None:
    project = service.directory.projects.get("default")
    assert project is not None
    waiting, moment = iter(facts), time.time() - 86_400
    while batch := list(islice(waiting, service.table.max_writes // 3)):
        now = time.time()
        stamp, changes = service.writer.next_version(now), []
        for fact in batch:
            moment += 0.01
            space = space_of(fact.scope, project.record.uid, fact.user, fact.thread)
            dated = replace(fact, version=stamp, created_at=iso(moment), updated_at=iso(moment))
            changes.append(Change(space, ref_of(fact.key), None, dated))
        assert service.writer.commit(changes, stamp, now)


def medians(
    jobs: Mapping[K, Callable[[], object]],
    rounds: int,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[K, float]:
    """Milliseconds. The jobs take turns, so that a noisy moment falls on all alike."""
    times: dict[K, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            began = clock()
            job()
            times[name].append(clock() - began)
    # The first round only warms up.
    return {name: 1_000 * statistics.median(taken[1:]) for name, taken in times.items()}


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
