"""One LangChain agent for every user. It needs the extra `langchain`, and langchain-openai."""

from langchain.agents import create_agent

from factkeep import Memory
from factkeep.adapters.langchain import MemoryMiddleware

agent = create_agent("openai:gpt-4.1-mini", middleware=[MemoryMiddleware(Memory())])

for thread, text in [("monday", "My name is Ivan."), ("friday", "What is my name?")]:
    context = {"user_id": "ivan", "thread_id": thread}
    state = agent.invoke({"messages": [{"role": "user", "content": text}]}, context=context)
    print(state["messages"][-1].text)
