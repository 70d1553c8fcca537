"""The in-process client beside the peers at 10,000 facts, and its growth to 1,000,000."""

import json
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, cycle
from statistics import median

from benchmarks.harness import medians, prefill, profiles, scratch, show
from benchmarks.peers import NAMES, Peer
from benchmarks.search_corpus import QUERIES, caller_of, corpus, indexed_service
from factkeep import Memory
from factkeep.service.domain.arguments import SaveMemory
from factkeep.service.storage.addresses import ref_of, spaces_of
from factkeep.service.storage.sqlite import FILE_NAME

FACTS = 10_000
_TURNS = 5
_FACTS_OF_THE_USER = 200

Timed = Callable[[], float]


def timed(job: Callable[[], object]) -> Timed:
    def run() -> float:
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    return run


def in_turns(jobs: dict[str, Timed], calls: int) -> dict[str, float]:
    """Median milliseconds. Each side runs in bursts, so that none starts on the other's caches."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(_TURNS):
        for name, job in jobs.items():
            times[name] += [job() for _ in range(calls + 1)][1:]
    return {name: 1_000 * median(taken) for name, taken in times.items()}


def beside_peers() -> None:
    facts, chance, numbers = list(corpus(FACTS)), random.Random(1), count()
    queries = cycle(QUERIES)

    def old_key() -> str:
        return chance.choice(facts)[0]

    def new_fact() -> tuple[str, str]:
        number = next(numbers)
        return f"new_{number}", f"{chance.choice(facts)[1]}, {number}"

    with scratch() as folder, ExitStack() as stack:
        with closing(indexed_service(folder / "ours", facts, "user")) as service:
            caller = caller_of(service)
            spaces = spaces_of(caller, caller.reachable())
            while not service.maintenance.run(60):
                pass
            for key, text in (new_fact() for _ in range(200)):
                service.memory.saving.save(
                    caller, SaveMemory(key=key, value=text, check_similar=False)
                )
            deferred = 1_000 * timed(partial(service.maintenance.run, 60))() / 200
        memory = stack.enter_context(Memory(data=folder / "ours", user="ivan", thread="chat"))
        db = stack.enter_context(closing(sqlite3.connect(folder / "ours" / FILE_NAME)))
        peers = {name: stack.enter_context(Peer(name, folder / name)) for name in NAMES}
        for peer in peers.values():
            peer.fill("ivan", [fact[:3] for fact in facts])
        places = [space.pk for space in spaces]

        def bare() -> float:
            wanted = [*places, f"f#{ref_of(old_key())}"]
            # Faster than `pk IN (...)`, which builds a temporary index.
            sql = "SELECT body FROM (VALUES (?), (?), (?), (?)) CROSS JOIN items"
            sql += " ON pk = column1 AND sk = ?"
            began = time.perf_counter()
            [_] = [json.loads(body) for (body,) in db.execute(sql, wanted)]
            return time.perf_counter() - began

        def ours(method: Callable[..., object], arguments: Callable[[], tuple], **named) -> Timed:
            return lambda: timed(partial(method, *arguments(), **named))()

        def theirs(operation: str, arguments: Callable[[], tuple]) -> dict[str, Timed]:
            return {
                name: lambda peer=peer: peer.call(operation, "ivan", *arguments())[1]
                for name, peer in peers.items()
            }

        def both(first: Timed, second: Timed) -> Timed:
            return lambda: first() + second()

        get = {"factkeep": ours(memory.retrieve, lambda: (old_key(),))}
        get |= theirs("get", lambda: (old_key(),)) | {"bare": bare}
        page = {"factkeep": ours(memory.list, tuple, limit=50)} | theirs("list", lambda: (50,))
        search = {"factkeep": ours(memory.search, lambda: (next(queries),), limit=5)}
        search |= theirs("search", lambda: (next(queries), 5))
        save = {"factkeep": ours(memory.save, new_fact)} | theirs("save", new_fact)
        took = {
            "Retrieve": in_turns(get, 400),
            "List 50": in_turns(page, 10),
            "Search": in_turns(search, 6),
            "Save, then search": in_turns({n: both(save[n], search[n]) for n in save}, 6),
            "Save": in_turns(save, 30),
        }
    took["Save, with its deferred embedding"] = dict(took["Save"])
    took["Save, with its deferred embedding"]["factkeep"] += deferred
    rows = [
        (call, ms["factkeep"], *(x for n in NAMES for x in (ms[n], ms[n] / ms["factkeep"])))
        for call, ms in took.items()
    ]
    header = ["Median ms", "factkeep", *(x for name in NAMES for x in (name, "Ratio"))]
    show(f"In process, {FACTS:,} facts of one user", header, rows)
    ms = took["Retrieve"]
    row = [ms["factkeep"], ms["bare"], ms["factkeep"] / ms["bare"]]
    show("Retrieve beside a bare read", ["factkeep", "SQLite and json.loads", "Ratio"], [row])


def growth() -> None:
    sizes, chance, numbers = (1_000, 1_000_000), random.Random(1), count()
    with scratch() as folder, ExitStack() as stack:
        jobs: dict[tuple[str, int], Callable[[], object]] = {}
        for size in sizes:
            prefill(folder / str(size), profiles(size // _FACTS_OF_THE_USER, _FACTS_OF_THE_USER))
            memory = stack.enter_context(Memory(data=folder / str(size), user="user-2", thread="t"))
            while memory.list("Казань").pending:
                pass
            saved: list[str] = []

            def save(memory: Memory = memory, saved: list[str] = saved) -> None:
                saved.append(memory.save(f"new_{next(numbers)}", "Любит зелёный чай").fact.key)

            jobs |= {
                ("Retrieve", size): lambda m=memory: m.retrieve(f"fact_{chance.randrange(200)}"),
                ("List 50", size): memory.list,
                ("Search", size): partial(memory.search, "где живёт клиент", limit=5),
                ("Save", size): save,
                ("Delete", size): lambda m=memory, saved=saved: m.delete(saved.pop()),
            }
        took = medians(jobs, 200)
    small, large = sizes
    calls = dict.fromkeys(call for call, _ in jobs)
    rows = [(c, took[c, small], took[c, large], took[c, large] / took[c, small]) for c in calls]
    header = ["Median ms", f"{small:,} facts", f"{large:,} facts", "Ratio"]
    show(f"Growth, for a user with {_FACTS_OF_THE_USER} facts", header, rows)


def main() -> None:
    beside_peers()
    growth()


if __name__ == "__main__":
    main()
