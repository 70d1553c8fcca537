"""What each adapter leaves for a provider's prompt cache, and how long an outage holds a turn."""

import asyncio
import json
import logging
import os
import socket
import time
from itertools import pairwise, takewhile

from benchmarks.harness import scratch, show
from factkeep import Memory
from tests.connect.frameworks import FRAMEWORKS, Visit
from tests.connect.scripted import scripted_model
from tests.support.servers import serve

TOPICS = "limescale refunds delivery warranty invoices discounts repairs parcels filters cables"
TURNS = [f"Tell me about {topic}. " + "Some more detail. " * 30 for topic in TOPICS.split()]
IVAN = Visit("ivan", "chat")


def as_read(request: dict) -> str:
    """In the order in which providers cache: tools, system prompt, messages."""
    return json.dumps(
        [request.get(part) for part in ("tools", "instructions", "messages", "input")]
    )


def repeated_share(prompts: list[str]) -> float:
    same = sum(
        len(list(takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))))
        for before, after in pairwise(prompts)
    )
    return 100 * same / sum(map(len, prompts[1:]))


async def seconds_a_turn(say, turns: list[str]) -> float:
    history, began = [], time.perf_counter()
    for text in turns:
        await say(text, IVAN, history)
    return (time.perf_counter() - began) / len(turns)


def main() -> None:
    os.environ.update(LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="1")
    logging.getLogger("factkeep").setLevel(logging.ERROR)
    rows = []
    with (
        scratch() as folder,
        serve("--data", folder, env={"FACTKEEP_MODEL": "off"}) as site,
        scripted_model() as model,
        socket.socket() as closed,
    ):
        os.environ.update(model.environment)
        closed.bind(("127.0.0.1", 0))
        memory = Memory(site.url, site.agent().key)
        unreachable = Memory(f"http://127.0.0.1:{closed.getsockname()[1]}", "key")
        for topic in TOPICS.split():
            memory.save(topic, f"The rule about {topic} is long. " * 8, scope="project")
            memory.bind("ivan").save(f"asked_{len(topic)}", "yes")
        for framework in FRAMEWORKS:
            model.requests.clear()
            asyncio.run(seconds_a_turn(framework(memory), TURNS))
            prompts = [as_read(request) for request in model.requests]
            down = asyncio.run(seconds_a_turn(framework(unreachable), TURNS[:2]))
            rows.append(
                [framework.__name__, repeated_share(prompts), repeated_share(prompts[::2]), down]
            )
    header = ["Adapter", "Repeated start, %", "In a turn's first call, %", "Service down, s a turn"]
    show("Ten turns of two model calls", header, rows)


if __name__ == "__main__":
    main()
