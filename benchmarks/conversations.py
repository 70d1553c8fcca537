"""How much of the evidence for a question stands in the context block.

A set is NAME.messages.jsonl, with {group, thread, id, role, name?, at, text}, and
NAME.queries.jsonl, with {group, kind, now, text, relevant}. Each group is one user. The score is
the mean share of a query's relevant messages that stand whole in the block. A peer's ranked hits
are packed into the same room, as lines with the date and the speaker.
"""

import argparse
from collections import defaultdict
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import mean

from benchmarks.harness import scratch, show
from benchmarks.peers import NAMES, Peer
from benchmarks.recall import OWN, read
from factkeep import Admin
from factkeep.service.search.model.preparation import prepare

ROOM = {"support_talks": 2_000}
USUAL_ROOM = 4_000
DEPTH = 100


def ours(messages, queries, room):
    with scratch() as folder, Admin(data=folder) as admin:
        admin.put_project("talks")
        settings = {"memory_enabled": True, "scopes": {"user": "write"}, "conversations": True}
        admin.put_agent("talks", "bot", **settings)
        for (user, thread), said in groupby(messages, lambda m: (m["group"], m["thread"])):
            admin.act_as("talks", "bot", user=user, thread=thread).record(said)
        for query in queries:
            memory = admin.act_as("talks", "bot", user=query["group"], thread="new")
            now = datetime.fromisoformat(query["now"])
            while (block := memory.context(query["text"], max_chars=room, now=now)).pending:
                pass
            assert len(block.text) <= room and not block.note
            yield {message.id for message in block.messages if not message.truncated}


def theirs(messages, queries, room, name):
    lines = {}
    with scratch() as folder, Peer(name, folder) as peer:
        for m in messages:
            speaker = m.get("name") or m["role"]
            lines[m["group"], m["id"]] = f"{m['at'][:10]} {speaker}: {m['text']}\n"
            text = f"{m['name']}: {m['text']}" if "name" in m else m["text"]
            peer.call("save", m["group"], m["id"], text)
        for query in queries:
            left, packed = room, set()
            for found in peer.call("search", query["group"], query["text"], DEPTH)[0]:
                if (chars := len(lines[query["group"], found])) <= left:
                    left -= chars
                    packed.add(found)
            yield packed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--peers", action="store_true", help="run mem0 and SqliteStore too")
    parser.add_argument("--every", type=int, default=1, help="of a large set, ask every nth query")
    options = parser.parse_args()
    prepare()
    systems = {"factkeep": ours} | {n: partial(theirs, name=n) for n in NAMES if options.peers}
    paths = {p.name: p for f in (OWN, *options.folders) for p in f.glob("*.messages.jsonl")}

    def rows():
        for path in paths.values():
            name = path.name.removesuffix(".messages.jsonl")
            queries = [q for q in read(path.with_name(f"{name}.queries.jsonl")) if q["relevant"]]
            queries = queries[:: options.every if len(queries) > 200 else 1]
            room = ROOM.get(name, USUAL_ROOM)
            for system, run in systems.items():
                shares = defaultdict(list)
                for query, found in zip(queries, run(read(path), queries, room), strict=True):
                    share = mean(relevant in found for relevant in query["relevant"])
                    shares[query["kind"]].append(100 * share)
                whole = mean(share for kind in shares.values() for share in kind)
                kinds = ", ".join(f"{kind} {mean(own):.0f}" for kind, own in sorted(shares.items()))
                yield name, room, len(queries), system, f"{whole:.1f}", kinds

    header = ["Set", "Characters", "Queries", "System", "Evidence, %", "By kind"]
    show("Evidence in the block", header, rows())


if __name__ == "__main__":
    main()
