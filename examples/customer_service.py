"""A shop's chat agent that remembers its customers, on any OpenAI-compatible endpoint.

    pip install openai
    export FACTKEEP_URL=... FACTKEEP_KEY=... OPENAI_API_KEY=... OPENAI_BASE_URL=...
    python examples/customer_service.py ivan --model gpt-4.1-mini

Tell it your name, end with Ctrl-D, and start it again. Then ask it to forget you.
"""

import argparse
import sys
import uuid
from typing import Any

from openai import OpenAI

from factkeep import Memory

ROLE = (
    "You are the support agent of an online shop. Answer briefly, in the customer's language. "
    "Save the customer's name under the key `name`."
)
MOST_STEPS = 8


def answer(client: OpenAI, model: str, memory: Memory, history: list[Any], question: str) -> str:
    toolkit = memory.toolkit("openai")
    system = f"{ROLE}\n\n{toolkit.instructions}\n\n{memory.context(question).text}"
    # With memory switched off there are no tools, and some endpoints refuse an empty list.
    tools: dict[str, Any] = {"tools": toolkit.tools} if toolkit.tools else {}
    history.append({"role": "user", "content": question})
    for _ in range(MOST_STEPS):
        messages: list[Any] = [{"role": "system", "content": system}, *history]
        reply = client.chat.completions.create(model=model, messages=messages, **tools)
        message = reply.choices[0].message
        history.append(message.model_dump(exclude_none=True))
        if not message.tool_calls:
            return message.content or ""
        history += memory.run_all(message.tool_calls)
    return "Sorry, I could not finish that. Please ask again."


def main() -> None:
    parser = argparse.ArgumentParser(description="A shop's chat agent with memory.")
    parser.add_argument("customer", help="the signed-in customer's id")
    parser.add_argument("--model", default="gpt-4.1-mini")
    options = parser.parse_args()

    client = OpenAI()
    with Memory(user=options.customer, thread=uuid.uuid4()) as memory:
        name = memory.get("name")
        greeting = f"Welcome back, {name}!" if name else "Hello! How can I help?"
        print(greeting, flush=True)
        history: list[Any] = [{"role": "assistant", "content": greeting}]
        for line in sys.stdin:
            if question := line.strip():
                print(answer(client, options.model, memory, history, question), flush=True)


if __name__ == "__main__":
    main()
