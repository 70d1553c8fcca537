"""How often search finds the right fact, through the HTTP API of a real server.

A set is NAME.facts.jsonl, with {group, id, text}, and NAME.queries.jsonl, with
{group, text, relevant}. Each group is one user's facts, with `id` as the key. A query with no
relevant id counts as a miss. The sets in benchmarks/data are always run.
"""

import argparse
import json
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


def score(facts, queries, search, unrelated=UNRELATED):
    """hit@1, hit@5, MRR, and how many facts a query and an unrelated query return."""
    found = [search(query["group"], query["text"]) for query in queries]
    places = [
        next((n for n, key in enumerate(keys, 1) if key in query["relevant"]), float("inf"))
        for query, keys in zip(queries, found, strict=True)
    ]
    unrelated = unrelated.read_text("utf-8").splitlines()
    groups = {fact["group"] for fact in facts}
    return (
        *(f"{100 * mean(place <= depth for place in places):.1f}" for depth in (1, 5)),
        f"{mean(1 / place for place in places):.3f}",
        f"{mean(map(len, found)):.1f}",
        f"{mean(len(search(group, text)) for group in groups for text in unrelated):.1f}",
    )


def ours(facts, queries, unrelated, model):
    with scratch() as folder, serve("--data", folder, env={"FACTKEEP_MODEL": model}) as site:
        agent = site.agent()
        for fact in facts:
            agent.at(fact["group"]).save(fact["id"], fact["text"])

        def search(group, text):
            while (reply := agent.at(group).list(query=text, limit=DEPTH))["pending"]:
                pass
            assert reply["search"] == ("keywords" if model == "off" else "hybrid")
            return [fact["key"] for fact in reply["facts"]]

        return score(facts, queries, search, unrelated)


def theirs(facts, queries, unrelated, name):
    with scratch() as folder, Peer(name, folder) as peer:
        for fact in facts:
            key, text = fact["id"], fact["text"]
            # They search text alone, so a key that means something goes into the text.
            if fact.get("keyed"):
                text = f"{key.replace('_', ' ')}: {text}"
            peer.call("save", fact["group"], key, text)
        return score(
            facts, queries, lambda group, q: peer.call("search", group, q, DEPTH)[0], unrelated
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--peers", action="store_true", help="run mem0 and SqliteStore too")
    options = parser.parse_args()
    systems = {
        "factkeep": partial(ours, model=str(prepare())),
        "factkeep, model off": partial(ours, model="off"),
    } | {name: partial(theirs, name=name) for name in NAMES if options.peers}

    def rows():
        for folder in (*options.folders, OWN):
            for path in sorted(folder.glob("*.facts.jsonl")):
                name = path.name.removesuffix(".facts.jsonl")
                facts = [fact | {"keyed": folder == OWN} for fact in read(path)]
                queries = read(folder / f"{name}.queries.jsonl")
                own = folder / f"{name}.unrelated.txt"
                for system, run in systems.items():
                    yield name, system, *run(facts, queries, own if own.exists() else UNRELATED)

    header = ["Set", "System", "hit@1", "hit@5", "MRR", "Facts returned", "For an unrelated query"]
    show("Finding the right fact", header, rows())


if __name__ == "__main__":
    main()
