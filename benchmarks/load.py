"""Requests a second over HTTP beside an empty route, and 64 clients for three minutes."""

import asyncio
import json
import random
import time
from collections import Counter
from collections.abc import Callable
from itertools import count
from urllib.parse import urlsplit

import psutil

from benchmarks.harness import prefill, profiles, scratch, show
from tests.support.servers import serve

CLIENTS = 64
_USERS = 500
_SECONDS = 4
_SOAK_SECONDS = 180

Call = Callable[[int], tuple[str, dict[str, object] | None]]
"""From a client's number, its next path and body."""


async def drive(url: str, key: str, call: Call, seconds: float) -> Counter[int]:
    """The replies by status. A full HTTP client would take more CPU than the server."""
    statuses: Counter[int] = Counter()
    address, end = urlsplit(url), time.monotonic() + seconds

    async def client(number: int) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        headers = f"Host: bench\r\nAuthorization: Bearer {key}\r\nX-User-Id: user-{number}\r\n"
        while time.monotonic() < end:
            path, arguments = call(number)
            method, body = ("GET", "") if arguments is None else ("POST", json.dumps(arguments))
            start = f"{method} {path} HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
            writer.write((start + body).encode())
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            statuses[int(head[9:12])] += 1
        writer.close()

    await asyncio.gather(*map(client, range(CLIENTS)))
    return statuses


def rates(url: str, key: str) -> None:
    values = count()
    calls: dict[str, Call] = {
        "Empty route (`/health`)": lambda _: ("/health", None),
        "Retrieve": lambda _: ("/v1/tools/retrieve_memory", {"key": "fact_7"}),
        "List 20": lambda _: ("/v1/tools/list_memories", {}),
        "Save": lambda _: ("/v1/tools/save_memory", {"key": "fact_3", "value": next(values)}),
    }
    done = dict.fromkeys(calls, 0)
    for _ in range(3):
        for name, call in calls.items():
            statuses = asyncio.run(drive(url, key, call, _SECONDS))
            assert set(statuses) == {200}, statuses
            done[name] += statuses[200]
    empty = next(iter(done.values()))
    rows = [(name, total / (3 * _SECONDS), total / empty) for name, total in done.items()]
    show(f"HTTP, {CLIENTS} clients", ["Call", "Requests a second", "Of the empty route"], rows)


def main() -> None:
    with scratch() as folder:
        prefill(folder, profiles(_USERS, 20))
        with serve("--data", folder, env={"FACTKEEP_MODEL": "off"}) as site:
            rates(site.url, site.agent().key)
        with serve("--data", folder, env={"FACTKEEP_MODEL": ""}) as site:
            agent, chance = site.agent(), random.Random(1)
            saved: dict[tuple[int, str], float] = {}

            def mixed(number: int) -> tuple[str, dict[str, object]]:
                key, kind = f"note_{chance.randrange(50)}", chance.random()
                if kind < 0.3:
                    saved[number, key] = kind
                    return "/v1/tools/save_memory", {"key": key, "value": kind}
                if kind < 0.9:
                    return "/v1/tools/retrieve_memory", {"key": key}
                return "/v1/tools/list_memories", {"query": "где живёт"} if kind > 0.98 else {}

            statuses: Counter[int] = Counter()
            memory = []
            for _ in range(6):
                statuses += asyncio.run(drive(site.url, agent.key, mixed, _SOAK_SECONDS / 6))
                memory.append(psutil.Process(site.process.pid).memory_info().rss // 2**20)
            lost = sum(agent.at(f"user-{n}").value(key) != v for (n, key), v in saved.items())
    row = [statuses.total(), statuses.total() - statuses[200], lost, ", ".join(map(str, memory))]
    title = (
        f"{CLIENTS} clients for {_SOAK_SECONDS} s: 30% saves, 60% retrieves, 8% lists, 2% searches"
    )
    show(title, ["Requests", "Errors", "Lost writes", "Memory each 30 s, MB"], [row])


if __name__ == "__main__":
    main()
