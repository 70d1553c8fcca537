"""The oversight pages at 10,000 and 1,000,000 facts, and what counting and limiting cost a call.

Each store has a proposal for every 1,000 facts and an audit event for every 100, beside 30 days of
usage for 10 agents.
"""

import time
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, product
from pathlib import Path

from msgspec import Raw
from msgspec.structs import replace

from benchmarks.harness import PROJECT, medians, prefill, profiles, scratch, show
from factkeep.service.bootstrap import Service
from factkeep.service.domain.arguments import SaveMemory
from factkeep.service.domain.clock import DAY, iso
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.identity import AdminCaller, Agent, AgentCaller
from factkeep.service.settings import Settings
from factkeep.service.storage.counters import Counters
from factkeep.service.tools.catalog import TOOLS
from tests.support.servers import serve

SIZES = (10_000, 1_000_000)
AUDIT = "/v1/admin/audit"
CASES: dict[str, tuple[str, dict[str, str]]] = {
    "Overview": (f"{PROJECT}/usage", {}),
    "Review queue, 10 rows": (f"{PROJECT}/proposals", {"limit": "10"}),
    "Count in the menu": (f"{PROJECT}/proposals/count", {}),
    "Audit log": (AUDIT, {}),
    "Audit log, one project": (AUDIT, {"project": "default"}),
    "Audit log, a rare action": (AUDIT, {"action": "issue_key"}),
    "Memory, a common type": (f"{PROJECT}/facts", {"memory_type": "semantic"}),
    "Memory, since now": (f"{PROJECT}/facts", {"since": iso(time.time() + DAY)}),
    "Memory, inside shared values": (f"{PROJECT}/facts", {"contains": "правило 7"}),
    "Memory, inside a user's values": (
        f"{PROJECT}/facts",
        {"contains": "доме 7", "user": "user-7"},
    ),
}


def _caller(service: Service) -> AgentCaller:
    project = service.auth.enter(AdminCaller(), "default").project
    return AgentCaller(project, Agent("bot", "bot", True, {"project": "propose"}), "ivan")


def _fill(folder: Path, size: int) -> None:
    rules = (
        Fact(scope="project", key=f"rule_{n}", value=Raw(f'"Правило {n}"'.encode()))
        for n in range(500)
    )
    prefill(folder, chain(rules, profiles(size // 20, 20)))
    with closing(Service(Settings(data=folder, model="off"))) as service:
        caller = _caller(service)
        for number in range(size // 1_000):
            service.memory.saving.save(caller, SaveMemory(key=f"rule_{number}", value="Новое"))
        for _ in range(size // 10_000):
            events = (
                service.audit.event(AdminCaller(), "export", caller.project) for _ in range(100)
            )
            service.directory.commit(*chain(*events))
        counts = {tool: [100, 60, 6, 1] for tool in TOOLS}
        for days, agent in product(range(30), range(10)):
            day = iso(time.time() - days * DAY)[:10]
            Counters(service.table).add_usage(caller.project.uid, day, f"agent-{agent}", counts)


def pages() -> None:
    with scratch() as folder, ExitStack() as servers:
        admins = {}
        for size in SIZES:
            _fill(folder / str(size), size)
            server = serve("--data", folder / str(size), env={"FACTKEEP_MODEL": "off"})
            admins[size] = servers.enter_context(server).admin
        jobs = {
            (case, size): partial(admins[size].get, path, **query)
            for (case, (path, query)), size in product(CASES.items(), SIZES)
        }
        took = medians(jobs, 25)
    small, large = SIZES
    rows = [(c, took[c, small], took[c, large], took[c, large] / took[c, small]) for c in CASES]
    show(
        "Over HTTP, on SQLite", ["Median ms", f"{small:,} facts", f"{large:,} facts", "Ratio"], rows
    )


def overhead() -> None:
    with scratch() as folder, closing(Service(Settings(data=folder, model="off"))) as service:
        service.credentials.set_up()
        caller = _caller(service)
        limited = replace(caller, agent=replace(caller.agent, writes_per_minute=1_000_000))

        def thousand_calls(who: AgentCaller) -> None:
            for _ in range(1_000):
                service.agent_calls.run(who, "save_memory", dict, writes=True)

        callers = {"Counting": caller, "Counting and a write limit": limited}
        jobs = {name: partial(thousand_calls, who) for name, who in callers.items()}
        took = medians(jobs, 25, time.process_time)
    show("Added to each call", ["", "CPU µs"], took.items())


def main() -> None:
    overhead()
    pages()


if __name__ == "__main__":
    main()
