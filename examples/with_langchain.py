"""One LangChain agent for every user. It needs the extra `langchain`, and langchain-openai."""

import os

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model

from factkeep import Memory
from factkeep.adapters.langchain import MemoryMiddleware

MODEL = os.environ["MODEL"]

chat = init_chat_model(f"openai:{MODEL}", use_responses_api=True)
agent = create_agent(chat, middleware=[MemoryMiddleware(Memory())])

for thread, text in [("monday", "My name is Ivan."), ("friday", "What is my name?")]:
    context = {"user_id": "ivan", "thread_id": thread}
    state = agent.invoke({"messages": [{"role": "user", "content": text}]}, context=context)
    print(state["messages"][-1].text)
