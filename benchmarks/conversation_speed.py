"""The block for a user with many messages, beside the peers' search; and what a turn costs.

The messages are those of `search_corpus`, in threads of 20, and the user has 20 facts too. Each
side embeds the query for real. Capacity is calculated from the traffic on moto, as in `dynamodb`.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import cycle, islice
from statistics import median

from msgspec.structs import replace

from benchmarks import dynamodb
from benchmarks.harness import ADMIN_KEY, fill, scratch, show
from benchmarks.peers import NAMES, Peer
from benchmarks.recall import OWN, read
from benchmarks.search_corpus import QUERIES, caller_of, corpus
from factkeep.service.bootstrap import Service
from factkeep.service.domain.arguments import SaveMemory
from factkeep.service.domain.clock import DAY, Deadline, iso
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.messages import NewMessages
from factkeep.service.domain.values import make_value
from factkeep.service.operations.context import ContextRequest
from factkeep.service.operations.conversations.recording import conversations_for
from factkeep.service.search.model.preparation import prepare
from factkeep.service.settings import Settings
from factkeep.service.storage.dynamodb import DynamoTable, make_client
from factkeep.service.storage.layout import JOURNAL
from factkeep.service.storage.message_vectors import MessageVectors
from factkeep.service.storage.schema import create_table
from tests.support.aws import moto_server

FIRST_BLOCK = """
import sys, time
from benchmarks.conversation_speed import *
began, cpu = time.perf_counter(), time.process_time()
service = Service(Settings(data=sys.argv[1]))
block = service.context.block(talker(service), ContextRequest(query=QUERIES[0]))
assert block["messages"]
print(time.perf_counter() - began, time.process_time() - cpu, block.get("pending", 0))
"""


_caller = cache(caller_of)


def talker(service, thread="chat"):
    caller = _caller(service)
    return replace(caller, agent=replace(caller.agent, conversations=True), thread=thread)


def record(service, thread, texts, at=None):
    said = [
        {"role": role, "content": text, "at": at}
        for role, text in zip(cycle(("user", "assistant")), texts)
    ]
    service.recorder.record(talker(service, thread), NewMessages(messages=said), None)


def filled(folder, rows):
    service = Service(Settings(data=folder))
    service.credentials.set_up(ADMIN_KEY)
    facts = (Fact(scope="user", user="ivan", key=r[0], value=make_value(r[1])) for r in rows[:20])
    fill(service, facts)
    for start in range(0, len(rows), 20):
        at = iso(time.time() - 300 * DAY * (1 - start / len(rows)))
        record(service, f"thread-{start}", [row[1] for row in rows[start : start + 20]], at)
    space, packed = conversations_for(talker(service)), {row[1]: [row[3]] for row in rows}
    made = [(stored, packed[stored.message.text]) for stored in service.messages.scan(space)]
    MessageVectors(service.table, service.model.get().id).put(space, made)
    while not service.maintenance.run(60):
        pass
    return service


def speed(count, rounds, peer_names):
    rows = list(corpus(count))
    with scratch() as folder, ExitStack() as stack:
        service = stack.enter_context(closing(filled(folder / "ours", rows)))
        peers = [stack.enter_context(Peer(name, folder / name)) for name in peer_names]
        for peer in peers:
            peer.fill("ivan", [row[:3] for row in rows])

        def block(query):
            began = time.perf_counter()
            assert service.context.block(talker(service), ContextRequest(query=query))["messages"]
            return time.perf_counter() - began

        times = {name: [] for name in ("warm", *peer_names, "turn")}
        for query in islice(cycle(QUERIES), rounds + 1):
            times["warm"].append(block(query))
            for peer in peers:
                times[peer.name].append(peer.call("search", "ivan", query, 10)[1])
        for query in islice(cycle(QUERIES), rounds + 1):
            record(service, "chat", (query, "Let me look."))
            service.maintenance.run(10)
            times["turn"].append(block(query))
        command = [sys.executable, "-c", FIRST_BLOCK, folder / "ours"]
        wall, cpu, pending = subprocess.check_output(command).split()
    ms = {name: 1_000 * median(taken[1:]) for name, taken in times.items()}
    beside = [f"{ms[n]:,.1f} ({ms[n] / ms['warm']:.1f}×)" if n in ms else "not run" for n in NAMES]
    return count, ms["warm"], ms["turn"], *beside, float(wall), float(cpu), int(pending)


def costs():
    with moto_server() as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        create_table(client := make_client(), "bench")
        service = Service(Settings(table="bench"), DynamoTable(client, "bench", streamed=True))
        service.credentials.set_up()
        caller, texts = (
            talker(service),
            [m["text"] for m in read(OWN / "support_talks.messages.jsonl")],
        )

        def items():
            pages = client.get_paginator("scan").paginate(TableName="bench")
            return {(i["pk"]["S"], i["sk"]["S"]): i for page in pages for i in page["Items"]}

        def priced(name, work, cpu_ms, *, request=True):
            before = items()
            traffic = dynamodb.record(client, work)
            reads = dynamodb.read_units(traffic)
            writes = dynamodb.write_units(traffic, before, items())
            price = dynamodb.dollars(traffic, reads, writes, cpu_ms)
            price -= 0 if request else dynamodb.dollars([], 0, 0, 0)
            return name, len(traffic), reads, writes, f"{price / 1_000:.4f}"

        def embed(known):
            entries = [key for key in items().keys() - known if key[1].startswith(JOURNAL)]
            return partial(service.embedding_jobs.follow, entries, Deadline(60))

        record(service, "earlier", texts[:60])
        embed(set())()
        save = SaveMemory(key="cat", value=texts[2], check_similar=False)
        yield priced("Save, new", partial(service.memory.saving.save, caller, save), 2)
        known = items().keys()
        yield priced("Record a turn", partial(record, service, "chat", texts[4:6]), 2)
        yield priced("Embed that turn", embed(known), 16, request=False)
        block = partial(service.context.block, caller, ContextRequest(query="чем кормим кошку"))
        for _ in range(2):
            block()
        record(service, "chat", texts[6:8])
        embed(known)()
        yield priced("The next turn's block", block, 20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[200, 10_000])
    parser.add_argument("--rounds", type=int, default=48)
    parser.add_argument("--peers", nargs="*", choices=NAMES, default=NAMES)
    options = parser.parse_args()
    prepare()
    header = ["Messages", "Warm block, ms", "After a turn", *(f"{n}'s search" for n in NAMES)]
    header += ["A new process's first block, s", "Its CPU, s", "Then pending"]
    rows = [speed(count, options.rounds, options.peers) for count in options.messages]
    show("A block with past messages, medians", header, rows)
    header = ["Work", "Round trips", "Read units", "Write units", "$ a thousand"]
    show("A turn on DynamoDB", header, list(costs()))


if __name__ == "__main__":
    main()
