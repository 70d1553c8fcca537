"""One agent of the OpenAI Agents SDK for every user. It needs the extra `openai-agents`."""

import os

from agents import RunConfig, Runner

from factkeep import Memory
from factkeep.adapters.openai_agents import MemoryAgent, facts_with_message

MODEL = os.environ["MODEL"]

agent = MemoryAgent(name="Support", model=MODEL, memory=Memory())
config = RunConfig(call_model_input_filter=facts_with_message)

for thread, text in [("monday", "My name is Ivan."), ("friday", "What is my name?")]:
    context = {"user_id": "ivan", "thread_id": thread}
    print(Runner.run_sync(agent, text, context=context, run_config=config).final_output)
