"""Background work on SQLite: what a backlog costs callers, how fast it drains, and expiries."""

import io
import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from statistics import median, quantiles

import psutil
from msgspec.structs import replace

from benchmarks.harness import ADMIN_KEY, fill, prefill, profiles, scratch, show
from benchmarks.search_corpus import PARTS
from factkeep.client.transfer import import_file
from factkeep.service.bootstrap import Service
from factkeep.service.domain.clock import Deadline, iso
from factkeep.service.search.model.preparation import prepare
from factkeep.service.settings import Settings
from factkeep.service.storage.table import Item, Put
from tests.support.servers import serve
from tests.support.site import Caller, FakeClock

FACTS, USERS = 10_000, 100
_QUESTION = {"query": "где живёт клиент"}


def sentence(number: int) -> str:
    choices = (part.split("|") for part in PARTS[number % 2])
    return " ".join(c[number // 7**n % len(c)] for n, c in enumerate(choices)) + f" ({number})."


@contextmanager
def meanwhile(job: Callable[[int], object], threads: int, pause: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat(number: int) -> None:
        stop.wait(pause * number / threads)
        while not stop.is_set():
            job(number)
            stop.wait(pause)

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat, number) for number in range(threads)]
        try:
            yield
        finally:
            stop.set()
    for thread in running:
        thread.result()


def callers(agent: Caller) -> list[float]:
    """Milliseconds for a block, and for a save while 100 users each ask for one every 5 seconds."""
    values = count()

    def times(job: Callable[[], object]) -> list[float]:
        taken, end = [], Deadline(3)
        while not end.passed:
            began = time.perf_counter()
            job()
            taken.append(1_000 * (time.perf_counter() - began))
            time.sleep(0.02)
        return [median(taken), quantiles(taken, n=10)[-1]]

    def block(user: int) -> None:
        agent.at(f"user-{user}", "chat").post("/v1/context", _QUESTION)

    block(0)
    alone = times(lambda: block(0))
    with meanwhile(block, USERS, 5):
        return alone + times(lambda: agent.at("other").save("n", next(values), check_similar=False))


def backlog() -> None:
    with scratch() as folder, serve("--data", folder, env={"FACTKEEP_MODEL": ""}) as site:
        agent = site.agent()

        def load(facts: Iterator[dict[str, str]]) -> None:
            file = io.BytesIO("\n".join(map(json.dumps, facts)).encode())
            assert import_file(site.admin.post, file, project="default").ok

        def pending(user: int = 0) -> int:
            return int(agent.at(f"user-{user}", "chat").list(**_QUESTION)["pending"])

        load(
            {"scope": "user", "user": f"user-{n}", "key": "city", "value": f"Казань, {n}"}
            for n in range(USERS)
        )
        while any(map(pending, range(USERS))):
            time.sleep(0.5)
        rows = {"An empty project": callers(agent)}
        load({"scope": "project", "key": f"note_{n}", "value": sentence(n)} for n in range(FACTS))
        pending()
        rows[f"Just after importing {FACTS:,} facts"] = callers(agent)
        waiting, began = pending(), time.perf_counter()
        assert waiting, "the backlog was gone too soon"
        while pending():
            time.sleep(1)
        rate = waiting / (time.perf_counter() - began)
        rows["Quiet, with those facts"] = callers(agent)
        text, edits = " ".join(map(sentence, range(1_200))), count()
        with meanwhile(
            lambda _: agent.save("handbook", f"{next(edits)}. {text}", scope="project"), 1, 1
        ):
            rows["A 100 KB project fact saved each second"] = callers(agent)
    header = ["ms", "Block", "90th percentile", f"Save beside {USERS} users", "90th percentile"]
    show("Callers during a backlog", header, [(name, *row) for name, row in rows.items()])
    show("The backlog drains", ["Facts a second"], [[rate]])


def expiries() -> None:
    rows = []
    for users in (FACTS, FACTS // 10, 1):
        with scratch() as folder:
            service = Service(Settings(data=folder, model="off"), clock=(clock := FakeClock()))
            service.credentials.set_up(ADMIN_KEY)
            soon = iso(clock() + 60)
            fill(service, (replace(f, expires_at=soon) for f in profiles(users, FACTS // users)))
            assert service.maintenance.run(60)
            clock.advance(120)
            written, began = psutil.Process().io_counters().write_chars, time.process_time()
            assert service.maintenance.run(60)
            written = psutil.Process().io_counters().write_chars - written
            rows.append([users, time.process_time() - began, written / 1e6])
            service.close()
    show(f"{FACTS:,} expiries", ["Users", "CPU-seconds", "MB written"], rows)


def scrubbing() -> None:
    with scratch() as folder:
        prefill(folder, profiles(1_000, 150))
        with closing(Service(Settings(data=folder, model="off"))) as service:
            table, waits = service.table, []

            def write(_: int) -> None:
                began = time.perf_counter()
                table.write([Put(Item("any", "item", "1", b""))])
                waits.append(1_000 * (time.perf_counter() - began))

            table.scrub()
            began = time.perf_counter()
            with meanwhile(write, 1, 0.002):
                assert service.maintenance.run(60)
            size = sum(file.stat().st_size for file in folder.glob("*.db")) / 1e6
            row = [size, time.perf_counter() - began, max(waits)]
    show("Clearing erased text", ["File, MB", "Seconds", "Longest wait of a write, ms"], [row])


def main() -> None:
    prepare()
    expiries()
    scrubbing()
    backlog()


if __name__ == "__main__":
    main()
