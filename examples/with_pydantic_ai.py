"""One Pydantic AI agent for every user. It needs the extra `pydantic-ai`, and openai."""

from pydantic_ai import Agent

from factkeep import Memory
from factkeep.adapters.pydantic_ai import MemoryToolset

agent = Agent("openai:gpt-4.1-mini", deps_type=dict, toolsets=[MemoryToolset(Memory())])

for thread, text in [("monday", "My name is Ivan."), ("friday", "What is my name?")]:
    print(agent.run_sync(text, deps={"user_id": "ivan", "thread_id": thread}).output)
