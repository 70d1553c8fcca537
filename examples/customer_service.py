"""A shop's chat agent that remembers its customers, on OpenAI's Responses API.

    pip install openai
    export FACTKEEP_URL=... FACTKEEP_KEY=... OPENAI_API_KEY=... MODEL=...
    python examples/customer_service.py ivan

Tell it your name, end with Ctrl-D, and start it again. Then ask it to forget you.
With `conversations` on for the agent, it also recalls what was said, and learns facts as it ends.
"""

import argparse
import os
import sys
import uuid
from functools import partial
from typing import Any

from openai import OpenAI

from factkeep import Memory

ROLE = (
    "You are the support agent of an online shop. Answer briefly, in the customer's language. "
    "Save the customer's name under the key `name`."
)
MOST_STEPS = 8


def answer(client: OpenAI, model: str, memory: Memory, history: list[Any], question: str) -> str:
    toolkit = memory.toolkit("openai-responses")
    system = f"{ROLE}\n\n{toolkit.instructions}\n\n{memory.context(question).text}"
    history.append({"role": "user", "content": question})
    turn, forgets = len(history) - 1, False
    for _ in range(MOST_STEPS):
        reply = client.responses.create(
            model=model, instructions=system, input=history, tools=toolkit.tools
        )
        results = memory.run_all(reply.output)
        history += [*reply.output, *results]
        forgets |= any(getattr(item, "name", "") == "delete_memory" for item in reply.output)
        if not results:
            # A request to forget may repeat the very thing, so that turn is not recorded.
            if toolkit.conversations and not forgets:
                memory.record(history[turn:])
            return reply.output_text
    return "Sorry, I could not finish that. Please ask again."


def extract(client: OpenAI, model: str, prompt: str, schema: dict[str, Any]) -> str:
    shape: Any = {"type": "json_schema", "name": "facts", "schema": schema, "strict": True}
    return client.responses.create(model=model, input=prompt, text={"format": shape}).output_text


def main() -> None:
    parser = argparse.ArgumentParser(description="A shop's chat agent with memory.")
    parser.add_argument("customer", help="the signed-in customer's id")
    parser.add_argument("--model", default=os.environ.get("MODEL"), help="default: $MODEL")
    options = parser.parse_args()
    if not options.model:
        parser.error("name a model in MODEL, or with --model")

    client = OpenAI()
    with Memory(user=options.customer, thread=uuid.uuid4()) as memory:
        name = memory.get("name")
        greeting = f"Welcome back, {name}!" if name else "Hello! How can I help?"
        print(greeting, flush=True)
        history: list[Any] = [{"role": "assistant", "content": greeting}]
        for line in sys.stdin:
            if question := line.strip():
                print(answer(client, options.model, memory, history, question), flush=True)
        if memory.toolkit().conversations:
            memory.learn(partial(extract, client, options.model))


if __name__ == "__main__":
    main()
