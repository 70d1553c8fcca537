"""Each feature through each interface that users call, on small and large inputs."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count

from playwright.sync_api import sync_playwright

from benchmarks.harness import ADMIN_KEY, PROJECT, medians, prefill, profiles, scratch, show
from factkeep import Admin, Memory
from tests.console.driver import Console, launch
from tests.support.servers import serve
from tests.support.site import Caller, Site

_USERS, _EACH = 500, 200
_LARGE = "Возврат возможен в течение 14 дней. " * 3_000
_numbers = count()

TOOL_CALLS: dict[str, tuple[str, Callable[[], dict[str, object]]]] = {
    "Retrieve": ("retrieve_memory", lambda: {"key": "fact_7"}),
    "Retrieve that misses": ("retrieve_memory", lambda: {"key": "facts_7"}),
    "List 50": ("list_memories", dict),
    "Search": ("list_memories", lambda: {"query": "где живёт клиент", "limit": 5}),
    "Save": ("save_memory", lambda: {"key": "mood", "value": f"спешит {next(_numbers)}"}),
    "Save 190 KB": ("save_memory", lambda: {"key": "rules", "value": f"{_LARGE}{next(_numbers)}"}),
    "Retrieve 190 KB": ("retrieve_memory", lambda: {"key": "rules"}),
}


def tools(agent: Caller, remote: Memory, local: Memory) -> None:
    def over_mcp(name: str, arguments: dict[str, object]) -> None:
        params = {"name": name, "arguments": arguments}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        assert not agent.post("/mcp", call)["result"].get("isError")

    def through(memory: Memory, name: str, arguments: dict[str, object]) -> None:
        getattr(memory, name.partition("_")[0])(**arguments)

    ways: dict[str, Callable[[str, dict[str, object]], object]] = {
        "In process": partial(through, local),
        "HTTP": lambda name, arguments: agent.post(f"/v1/tools/{name}", arguments),
        "Client": partial(through, remote),
        "MCP": over_mcp,
    }
    for memory in (remote, local):
        while memory.list("Казань").pending:
            pass
    rows = []
    for case, (name, arguments) in TOOL_CALLS.items():
        jobs = {way: lambda f=f, n=name, a=arguments: f(n, a()) for way, f in ways.items()}
        rows.append([case, *medians(jobs, 40).values()])
    show(f"The tools, for one of {_USERS} users with {_EACH} facts", ["Median ms", *ways], rows)


def other_calls(site: Site, memory: Memory) -> None:
    with Admin(site.url, ADMIN_KEY) as admin:
        fact = admin.create_fact("default", "project", "hours", "9-18")
        users = (f"user-{number}" for number in range(100, _USERS))
        jobs = {
            "Context block": partial(memory.context, "где живёт клиент"),
            "Tool schemas": partial(site.caller(site.agent().key).get, "/v1/tools"),
            "Mint a token": memory.token,
            "Edit a fact": lambda: admin.edit_fact("default", fact.id, value=next(_numbers)),
            "A page of history": partial(site.admin.get, f"{PROJECT}/facts/{fact.id}/history"),
            f"Erase a user with {_EACH} facts": lambda: admin.erase("default", next(users)),
        }
        show("Other calls over HTTP", ["Call", "Median ms"], medians(jobs, 30).items())


def commands(url: str) -> None:
    env = os.environ | {"FACTKEEP_URL": url, "FACTKEEP_KEY": ADMIN_KEY}

    def run(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], env=env, check=True, capture_output=True)

    lines = ["--help", "facts list -p default", "export --project default --user user-1"]
    jobs = {"Python, doing nothing": partial(run, "-c", "pass")}
    jobs |= {f"`factkeep {line}`": partial(run, "-m", "factkeep", *line.split()) for line in lines}
    show("The CLI, start-up included", ["Command", "Median ms"], medians(jobs, 7).items())


def console(url: str) -> None:
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(locale="ru-RU")
        page.goto(url)
        ui = Console(page, f"{url}/")
        ui.sign_in(ADMIN_KEY)
        ui.keys.first.wait_for()

        def until(condition: str) -> None:
            keys = "[...document.querySelectorAll('tbody .key')].map((key) => key.textContent)"
            page.wait_for_function(f"() => {keys}.some((key) => {condition})")

        def load() -> None:
            ui.go("memory")
            page.reload()
            until("key === 'hours'")

        def search() -> None:
            ui.field("Поиск по ключу").fill("fact_42")
            page.keyboard.press("Enter")
            until("key === 'fact_42'")

        took = medians({"Open the memory page": load, "Search by key": search}, 7)
    show("The console in Chromium, to rows on screen", ["Action", "Median ms"], took.items())


def main() -> None:
    with scratch() as folder:
        prefill(folder / "served", profiles(_USERS, _EACH))
        prefill(folder / "local", profiles(_USERS, _EACH))
        with serve("--data", folder / "served", env={"FACTKEEP_MODEL": ""}) as site:
            agent = site.agent().at("user-7", "chat")
            with (
                Memory(site.url, agent.key, user="user-7", thread="chat") as remote,
                Memory(data=folder / "local", user="user-7", thread="chat") as local,
            ):
                other_calls(site, remote.bind("user-8"))
                commands(site.url)
                console(site.url)
                # Last, since its large values keep the server embedding for a while.
                tools(agent, remote, local)


if __name__ == "__main__":
    main()
