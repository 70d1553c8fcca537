"""One agent of the OpenAI Agents SDK for every user. It needs the extra `openai-agents`."""

from agents import Runner

from factkeep import Memory
from factkeep.adapters.openai_agents import MemoryAgent

agent = MemoryAgent(name="Support", model="gpt-4.1-mini", memory=Memory())

for thread, text in [("monday", "My name is Ivan."), ("friday", "What is my name?")]:
    result = Runner.run_sync(agent, text, context={"user_id": "ivan", "thread_id": thread})
    print(result.final_output)
