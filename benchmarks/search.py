"""The time of a search beside the peers', in process, with the same embedder counted on all sides.

Each is asked for five facts of one user. The systems take turns, query by query.
"""

import argparse
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from itertools import cycle, islice
from statistics import median

from benchmarks.harness import scratch, show
from benchmarks.peers import NAMES, Peer
from benchmarks.search_corpus import QUERIES, caller_of, corpus, indexed_service
from factkeep.service.operations.context import ContextRequest
from factkeep.service.tools.catalog import TOOLS, call_tool

# mem0 stores about 80 facts a second.
MOST_FOR_MEM0 = 10_000

FIRST_SEARCH = """
import sys, time
began = time.perf_counter()
from datetime import UTC, datetime
from factkeep.service.bootstrap import Service
from factkeep.service.domain.arguments import ListMemories
from factkeep.service.settings import Settings
from factkeep.service.storage.addresses import space_of
service = Service(Settings(data=sys.argv[1]))
space = space_of("user", service.directory.projects.get("default").record.uid, "ivan")
times, now = [], datetime.now(UTC)
while not times or reply["pending"] or "in time" in reply.get("note", ""):
    reply = service.searcher.search([space], ListMemories(query=sys.argv[2], limit=5), now)
    times.append(time.perf_counter() - began)
print(times[0], times[-1], service.searcher.caches.size)
"""


def timed(job, *arguments):
    began = time.perf_counter()
    return job(*arguments), time.perf_counter() - began


def measure(count, rounds, names):
    facts = list(corpus(count))
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        service = stack.enter_context(closing(indexed_service(folder / "ours", facts, "user")))
        caller = caller_of(service)

        def tool(name, **arguments):
            return call_tool(service.memory, caller, TOOLS[name], arguments)

        def search(query, limit=5):
            reply = tool("list_memories", query=query, limit=limit)
            assert reply["search"] == "hybrid" and not reply["pending"]
            assert "Only part" not in reply.get("note", "")
            return reply["facts"]

        def save_and_search(query):
            tool("save_memory", key="mood", value=f"in a hurry at {time.time()}")
            return search(query)

        def miss(_):
            return tool("retrieve_memory", key="notes_17")["similar"]

        def context(query):
            return service.context.block(caller, ContextRequest(query=query))["facts"]

        ours = {
            "search": search,
            "embedding": lambda query: len(service.model.get().embed(query)),
            "fifty": lambda query: search(query, 50),
            "context": context,
            "miss": miss,
            "save": save_and_search,
        }
        jobs = {name: lambda query, job=job: timed(job, query) for name, job in ours.items()}
        for name in names:
            if name != "mem0" or count <= MOST_FOR_MEM0:
                peer = stack.enter_context(Peer(name, folder / name))
                peer.fill("ivan", [fact[:3] for fact in facts])
                jobs[name] = lambda query, peer=peer: peer.call("search", "ivan", query, 5)

        while (reply := tool("list_memories", query="warm"))["pending"] or "in time" in str(reply):
            pass
        times = {name: [] for name in jobs}
        for query in islice(cycle(QUERIES), rounds + 1):
            for name, job in jobs.items():
                found, seconds = job(query)
                assert found, f"{name} found nothing"
                times[name].append(1_000 * seconds)
        command = [sys.executable, "-c", FIRST_SEARCH, folder / "ours", QUERIES[0]]
        first = [*map(float, subprocess.check_output(command).split())]
    return {name: median(taken[1:]) for name, taken in times.items()}, first


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[200, 10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=36)
    parser.add_argument("--peers", nargs="*", choices=NAMES, default=NAMES)
    options = parser.parse_args()
    results = {count: measure(count, options.rounds, options.peers) for count in options.facts}

    def beside(times, name):
        if name not in times:
            return "not run"
        return f"{times[name]:,.1f} ({times[name] / times['search']:.1f}×)"

    show(
        "A warm search, median milliseconds",
        ["Facts", "factkeep", "Embedding alone", *NAMES],
        [
            (count, times["search"], times["embedding"], *(beside(times, name) for name in NAMES))
            for count, (times, _) in results.items()
        ],
    )
    show(
        "Other warm calls, median milliseconds",
        ["Facts", "Search for 50", "Context block", "Retrieve that misses", "Save, then search"],
        [
            (count, *(times[name] for name in ("fifty", "context", "miss", "save")))
            for count, (times, _) in results.items()
        ],
    )
    show(
        "A new process, imports and the model's loading included",
        ["Facts", "Seconds to the first answer", "To a complete one", "Cache, MB"],
        [
            (count, first, whole, size / 2**20)
            for count, (_, (first, whole, size)) in results.items()
        ],
    )


if __name__ == "__main__":
    main()
