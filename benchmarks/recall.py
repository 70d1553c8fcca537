"""How often search finds the right fact, through the HTTP API of a real server.

A set is NAME.facts.jsonl, with {group, id, text}, and NAME.queries.jsonl, with
{group, text, relevant, kind?}. Each group is one user's facts, with `id` as the key; `faq` is the
project's. A query with no relevant id counts as a miss, unless its kind is `none`. The sets in
benchmarks/data are always run, unless a folder has one of the same name.
"""

import argparse
import json
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.harness import scratch, show
from benchmarks.peers import NAMES, Peer
from factkeep.service.search.model.preparation import prepare
from tests.support.servers import serve

OWN = Path(__file__).parent / "data"
UNRELATED = OWN / "unrelated.txt"
DEPTH = 50


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def value_of(fact):
    """A text that is a JSON object or array is saved as JSON."""
    if isinstance(fact["text"], str) and fact["text"].startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(fact["text"])
    return fact["text"]


def percent(flags):
    flags = list(flags)
    return f"{100 * mean(flags):.1f}" if flags else ""


def score(facts, queries, search, unrelated=UNRELATED):
    """hit@1, hit@5, MRR, the facts not marked weak for an unrelated query, and hit@5 by kind.

    `search` returns facts as the API does.
    """
    places = defaultdict(list)
    for query in queries:
        if query.get("kind") != "none":
            found = enumerate(search(query["group"], query["text"]), 1)
            place = next((n for n, fact in found if fact["key"] in query["relevant"]), float("inf"))
            places[query.get("kind")].append(place)
    every = [place for of_kind in places.values() for place in of_kind]
    unanswerable = [(q["group"], q["text"]) for q in queries if q.get("kind") == "none"] or [
        (group, text)
        for group in {fact["group"] for fact in facts}
        for text in unrelated.read_text("utf-8").splitlines()
    ]
    sure = [sum(not fact.get("weak") for fact in search(*asked)) for asked in unanswerable]
    kinds = [f"{kind} {percent(p <= 5 for p in found)}" for kind, found in places.items()]
    return (
        *(percent(place <= depth for place in every) for depth in (1, 5)),
        f"{mean(1 / place for place in every):.3f}",
        f"{mean(sure):.1f}",
        ", ".join(kinds) if len(kinds) > 1 else "",
    )


def score_block(agent, queries):
    """How often the block has the answer, and a rule for a message that needs none."""
    answered, sizes, noisy = [], [], []
    for query in queries:
        block = agent.at("customer").post("/v1/context", {"query": query["text"]})
        keys = {fact["key"] for fact in block["facts"]}
        if query["kind"] == "none":
            noisy.append(bool(keys))
        else:
            answered.append(not keys.isdisjoint(query["relevant"]))
            sizes.append(len(keys))
    return percent(answered), f"{mean(sizes):.1f}", percent(noisy)


@contextmanager
def ours(facts, shared, model):
    with scratch() as folder, serve("--data", folder, env={"FACTKEEP_MODEL": model}) as site:
        agent = site.agent(secrets="allow")
        scope = "project" if shared else "user"
        for fact in facts:
            saver = agent.at(fact["group"])
            saver.save(fact["id"], value_of(fact), scope=scope, check_similar=False)

        def search(group, text):
            while (reply := agent.at(group).list(query=text, limit=DEPTH))["pending"]:
                pass
            assert reply["search"] == ("keywords" if model == "off" else "hybrid")
            return reply["facts"]

        yield search, agent


@contextmanager
def theirs(facts, _, name):
    with scratch() as folder, Peer(name, folder) as peer:
        for fact in facts:
            key, text = fact["id"], fact["text"]
            # They search text alone, so a key that means something goes into the text.
            if fact["keyed"]:
                text = f"{key.replace('_', ' ')}: {text}"
            peer.call("save", fact["group"], key, text)
        yield lambda group, q: [{"key": k} for k in peer.call("search", group, q, DEPTH)[0]], None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--sets", nargs="+", help="only these")
    parser.add_argument("--peers", action="store_true", help="run mem0 and SqliteStore too")
    options = parser.parse_args()
    systems = {
        "factkeep": partial(ours, model=str(prepare())),
        "factkeep, model off": partial(ours, model="off"),
    } | {name: partial(theirs, name=name) for name in NAMES if options.peers}
    folders = {
        path.name.removesuffix(".queries.jsonl"): folder
        for folder in (OWN, *options.folders)
        for path in sorted(folder.glob("*.queries.jsonl"))
    }
    blocks = []

    def rows(name, folder):
        keyed = (OWN / f"{name}.facts.jsonl").exists()
        facts = [fact | {"keyed": keyed} for fact in read(folder / f"{name}.facts.jsonl")]
        files = {name: f"{name}.queries.jsonl", f"{name}, more": f"{name}.more.jsonl"}
        asked = {title: read(folder / f) for title, f in files.items() if (folder / f).exists()}
        own = folder / f"{name}.unrelated.txt"
        for system, start in systems.items():
            with start(facts, name == "faq") as (search, agent):
                for title, queries in asked.items():
                    scores = score(facts, queries, search, own if own.exists() else UNRELATED)
                    yield title, system, *scores
                    if agent and name == "faq":
                        blocks.append((title, system, *score_block(agent, queries)))

    show(
        "Finding the right fact",
        ["Set", "System", "hit@1", "hit@5", "MRR", "Sure facts for no answer", "hit@5 by kind"],
        (
            row
            for name, folder in folders.items()
            if (folder / f"{name}.facts.jsonl").exists() and name in (options.sets or folders)
            for row in rows(name, folder)
        ),
    )
    header = ["Set", "System", "Has the answer", "Rules in it", "Has a rule, for small talk"]
    show("The context block", header, blocks)


if __name__ == "__main__":
    main()
