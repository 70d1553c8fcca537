"""Whether a save names the fact that the new one repeats or contradicts, and what that costs.

Times are this thread's CPU time, in process. Round trips are counted at the table interface.
"""

import time
from contextlib import closing
from statistics import median

from benchmarks.harness import scratch, show
from benchmarks.recall import OWN, percent, read
from benchmarks.search_corpus import caller_of, corpus, indexed_service
from benchmarks.search_cost import Meter
from factkeep.service.bootstrap import Service
from factkeep.service.tools.catalog import TOOLS, call_tool
from tests.support.servers import serve

SAVES = ["mobile_number", "home_town", "preferred_courier", "gift_budget", "любимый_цвет"]


def score(agent, saves):
    """The share of rivals named, and of other saves that got an alarm."""
    named, alarms = [], []
    for save in saves:
        user = agent.at(save["group"])
        similar = [fact["key"] for fact in user.save(save["key"], save["value"]).get("similar", ())]
        user.delete(save["key"])
        if save["rival"]:
            named.append(save["rival"] in similar)
        else:
            alarms.append(bool(similar))
    return percent(named), percent(alarms)


def save_profiles(agent):
    for fact in read(OWN / "rivals.facts.jsonl"):
        agent.at(fact["group"]).save(fact["id"], fact["text"], check_similar=False)


def costs(count, scope):
    with scratch() as folder, closing(indexed_service(folder, [*corpus(count)], scope)) as first:
        meter = Meter(first.table)
        service = Service(first.settings, meter)
        service.model.loaded = first.model.get()
        caller = caller_of(service)

        def save(key, check):
            meter.counts.clear()
            began = time.thread_time()
            arguments = {"key": key, "value": "в Казани", "scope": scope, "check_similar": check}
            call_tool(service.memory, caller, TOOLS["save_memory"], arguments)
            return (
                1_000 * (time.thread_time() - began),
                meter.counts["trips"],
                meter.counts["items"],
            )

        def typical(name, check):
            taken = [save(f"{name}_{key}", check) for key in SAVES]
            return [median(column) for column in zip(*taken, strict=True)]

        yield count, scope, "no check", *typical("plain", False)
        save("warm_up", False)
        yield count, scope, "the first in a process", *save("first_check", True)
        yield count, scope, "later ones", *typical("later", True)
        call_tool(service.memory, caller, TOOLS["list_memories"], {"query": "kettle"})
        yield count, scope, "after a search", *typical("searched", True)


def main():
    with scratch() as folder, serve("--data", folder, env={"FACTKEEP_MODEL": ""}) as site:
        save_profiles(agent := site.agent())
        files = ("rivals.saves.jsonl", "rivals.more.jsonl")
        rows = [(name, *score(agent, read(OWN / name))) for name in files]
    show("Rivals at a save, percent", ["Saves", "The rival is named", "Alarms for the rest"], rows)
    show(
        "A save of a new key, with the model loaded",
        ["Facts", "Scope", "Check", "CPU, ms", "Round trips", "Items read"],
        (row for case in ((30, "user"), (10_000, "project")) for row in costs(*case)),
    )


if __name__ == "__main__":
    main()
