"""One Pydantic AI agent for every user. It needs the extra `pydantic-ai`, and openai."""

import os

from pydantic_ai import Agent

from factkeep import Memory
from factkeep.adapters.pydantic_ai import MemoryCapability

MODEL = os.environ["MODEL"]

agent = Agent(f"openai:{MODEL}", deps_type=dict, capabilities=[MemoryCapability(Memory())])

for thread, text in [("monday", "My name is Ivan."), ("friday", "What is my name?")]:
    print(agent.run_sync(text, deps={"user_id": "ivan", "thread_id": thread}).output)
