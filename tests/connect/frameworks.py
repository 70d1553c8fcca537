"""Each adapter in its real framework, on that framework's own OpenAI client.

Each function builds an agent and returns `say(text, context, history=None)`. A `history` is the
application's list, which the framework fills as it does for a real chat.
"""

import asyncio
from dataclasses import dataclass

ROLE = "You sell kettles."


@dataclass
class Visit:
    user_id: str | None
    thread_id: str | None = None
    time_zone: str | None = None


def langchain(memory, *, sync=False, **options):
    from langchain.agents import create_agent

    from factkeep.adapters.langchain import MemoryMiddleware

    middleware = [MemoryMiddleware(memory, **options)]
    return _graph(create_agent("openai:scripted", system_prompt=ROLE, middleware=middleware), sync)


def own_graph(memory, **options):
    from langchain.chat_models import init_chat_model
    from langchain_core.messages import SystemMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from factkeep.adapters.langchain import memory_prompt, memory_tools

    tools = memory_tools(memory, **options)
    chat = memory_prompt(memory, **options) | init_chat_model("openai:scripted").bind_tools(tools)

    def answer(state):
        return {"messages": [chat.invoke([SystemMessage(ROLE), *state["messages"]])]}

    builder = StateGraph(MessagesState).add_node("model", answer).add_node(ToolNode(tools))
    builder.add_edge(START, "model").add_edge("tools", "model")
    return _graph(builder.add_conditional_edges("model", tools_condition).compile())


def _graph(agent, sync=False):
    async def say(text, context, history=None):
        history = [] if history is None else history
        given = {"messages": [*history, text]}
        if sync:
            state = await asyncio.to_thread(agent.invoke, given, context=context)
        else:
            state = await agent.ainvoke(given, context=context)
        history[:] = state["messages"]
        return history[-1].text

    return say


def langchain_sync(memory, **options):
    return langchain(memory, sync=True, **options)


def openai_agents(memory, *, filter=None, **options):
    from agents import OpenAIResponsesModel, RunConfig, Runner
    from openai import AsyncOpenAI

    from factkeep.adapters.openai_agents import MemoryAgent

    model = OpenAIResponsesModel("scripted", AsyncOpenAI())
    agent = MemoryAgent(name="Shop", instructions=ROLE, model=model, memory=memory, **options)
    agent, config = agent.clone(), RunConfig(call_model_input_filter=filter)

    async def say(text, context, history=None):
        session = None if history is None else _Session(history)
        result = await Runner.run(agent, text, context=context, session=session, run_config=config)
        return result.final_output

    return say


def openai_agents_filtered(memory, **options):
    from factkeep.adapters.openai_agents import facts_with_message

    return openai_agents(memory, filter=facts_with_message, **options)


class _Session:
    session_id, session_settings = "chat", None

    def __init__(self, items):
        self.items = items

    async def get_items(self, limit=None):
        return list(self.items)

    async def add_items(self, items):
        self.items += items


def _pydantic_ai(**parts):
    from pydantic_ai import Agent

    agent = Agent("openai:scripted", instructions=ROLE, **parts)

    async def say(text, context, history=None):
        history = [] if history is None else history
        result = await agent.run(text, deps=context, message_history=history)
        history[:] = result.all_messages()
        return result.output

    return say


def pydantic_ai(memory, **options):
    from factkeep.adapters.pydantic_ai import MemoryCapability

    return _pydantic_ai(capabilities=[MemoryCapability(memory, **options)])


def pydantic_ai_toolset(memory, **options):
    from factkeep.adapters.pydantic_ai import MemoryToolset

    return _pydantic_ai(toolsets=[MemoryToolset(memory, **options)])


def pydantic_ai_dynamic(memory):
    from factkeep.adapters.pydantic_ai import MemoryToolset

    toolset = MemoryToolset(memory)
    return _pydantic_ai(toolsets=[lambda ctx: toolset])


LATE_BLOCK = [langchain, langchain_sync, openai_agents_filtered, pydantic_ai]
"""Those that can put the changing facts behind the history."""
FRAMEWORKS = [*LATE_BLOCK, openai_agents, pydantic_ai_toolset]
