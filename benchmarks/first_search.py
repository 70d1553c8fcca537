"""What a new process pays for its first call, as the project scope grows.

Times are of whole new processes on SQLite, from before the first import, taking turns. Read units
are calculated as in `search_cost`.
"""

import argparse
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from benchmarks.harness import scratch, show
from benchmarks.search_corpus import QUERIES, caller_of, corpus, indexed_service
from benchmarks.search_cost import Meter
from factkeep.service.bootstrap import Service
from factkeep.service.operations.context import ContextRequest
from factkeep.service.tools.catalog import TOOLS, call_tool

PROGRAM = """
import sys, time
began = time.perf_counter()
from factkeep import Memory
memory = Memory(data=sys.argv[1], user="ivan", thread="chat")
if sys.argv[2] == "First search":
    found = memory.list(sys.argv[3], limit=5)
    assert found.facts and not found.pending and "read in time" not in (found.note or "")
elif sys.argv[2] == "Retrieve that misses":
    assert memory.retrieve("Note 17").similar
else:
    assert memory.context().facts
print(time.perf_counter() - began)
"""


def tool(name, arguments, service, caller):
    return call_tool(service.memory, caller, TOOLS[name], arguments)


CALLS = {
    "First search": partial(tool, "list_memories", {"query": QUERIES[0], "limit": 5}),
    "Retrieve that misses": partial(tool, "retrieve_memory", {"key": "Note 17"}),
    "Block with no query": lambda service, caller: service.context.block(caller, ContextRequest()),
}


def read_units(filled, call):
    meter = Meter(filled.table)
    service = Service(filled.settings, meter)
    *_, items, units = meter.row("", lambda: CALLS[call](service, caller_of(filled)))
    return f"{items:,}; {units:,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[50, 10_000, 100_000])
    sizes = parser.parse_args().facts
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        services = {
            size: stack.enter_context(
                closing(indexed_service(folder / str(size), list(corpus(size)), "project"))
            )
            for size in sizes
        }
        times = {(call, size): [] for call in CALLS for size in sizes}
        for _ in range(5):
            for call, size in times:
                command = [sys.executable, "-c", PROGRAM, folder / str(size), call, QUERIES[0]]
                times[call, size].append(1_000 * float(subprocess.check_output(command)))
        ms = {case: median(taken) for case, taken in times.items()}
        header = ["Call", *(f"{size:,} facts" for size in sizes)]
        show(
            "A new process: median milliseconds, and times the smallest scope's",
            header,
            [
                (
                    call,
                    *(
                        f"{ms[call, n]:,.0f} ({ms[call, n] / ms[call, sizes[0]]:.2f})"
                        for n in sizes
                    ),
                )
                for call in CALLS
            ],
        )
        rows = [(call, *(read_units(services[n], call) for n in sizes)) for call in CALLS]
        show("A new process on DynamoDB, calculated: items read; read units", header, rows)


if __name__ == "__main__":
    main()
