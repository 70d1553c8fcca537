"""Whose memory each adapter gives a run, and the examples."""

import asyncio
import json
import runpy
import sys
import threading
from io import StringIO
from pathlib import Path

import pytest

from tests.connect.frameworks import FRAMEWORKS, ROLE, Visit

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=FRAMEWORKS)
def framework(request, model):
    return request.param


def test_two_users_at_once_each_recall_only_their_own(framework, memory, model):
    say = framework(memory)
    # Neither run gets a step ahead of the other.
    model.barrier = threading.Barrier(2)

    async def talk():
        await asyncio.gather(
            say("Меня зовут Иван", Visit("ivan", "one")),
            say("My name is Petra", {"user_id": "petra", "thread_id": "one"}),
        )
        model.requests.clear()
        return await asyncio.gather(
            say("Who am I?", Visit("ivan", "two")), say("Who am I?", Visit("petra", "two"))
        )

    assert asyncio.run(talk()) == ["You are Иван.", "You are Petra."]
    prompts = [json.dumps(request, ensure_ascii=False) for request in model.requests]
    assert len(prompts) == 4
    for prompt in prompts:
        assert ("Иван" in prompt) != ("Petra" in prompt)
        assert ROLE in prompt and "long-term memory" in prompt and "<memory>" in prompt
    assert memory.bind("ivan", "one").get("topic") == "names"
    assert memory.bind("ivan", "two").get("topic") is None


def test_a_model_mends_its_mistake_from_the_error(framework, memory):
    say = framework(memory, identify=lambda customer: (customer, None))
    asyncio.run(say("Make a mistake", 42))
    assert memory.bind("42").get("note") == "mended"
    assert memory.bind("petr").get("note") is None


def test_a_run_with_no_user_does_not_get_the_clients(framework, memory):
    ivan = memory.bind("ivan")
    ivan.save("name", "Ivan")
    say = framework(ivan, context_chars=0)

    async def talk():
        return [await say("Who am I?", None), await say("Who am I?", Visit(None, "guest"))]

    assert asyncio.run(talk()) == ["You are Ivan.", "I hold no name."]


def test_the_context_follows_the_users_message(framework, memory, model):
    for number in range(20):
        memory.save(f"rule {number}", f"Regulation {number} concerns parcels.", scope="project")
    memory.save("descaling", "Use citric acid against limescale.", scope="project")
    asyncio.run(framework(memory, context_chars=220)("What about limescale?", Visit("ivan")))
    assert "citric acid" in json.dumps(model.requests[0])


def test_with_memory_off_the_agent_runs_without_it(framework, memory, admin, model):
    say = framework(memory)
    admin.send("PUT", "/v1/admin/projects/default/agents/bot", {"memory_enabled": False})
    assert asyncio.run(say("Who am I?", Visit("ivan"))) == "I have no memory."
    assert "memory" not in json.dumps(model.requests)


def test_a_graph_of_ones_own_takes_its_user_from_the_config(memory, model):
    from langchain.chat_models import init_chat_model
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from factkeep.adapters.langchain import memory_tools

    tools = memory_tools(memory)
    chat = init_chat_model("openai:scripted").bind_tools(tools)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [chat.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model").add_edge("tools", "model")
    graph = builder.add_conditional_edges("model", tools_condition).compile()

    def say(text, user, run=graph.invoke):
        return run({"messages": [text]}, {"configurable": {"user_id": user, "thread_id": "t"}})

    say("My name is Ivan", "ivan")
    assert asyncio.run(say("Who?", "ivan", graph.ainvoke))["messages"][-1].text == "You are Ivan."
    assert say("Who?", "petr")["messages"][-1].text == "I hold no name."
    assert say("Make a mistake", "ivan")["messages"][2].status == "error"


def test_a_langchain_agent_keeps_its_own_tools_and_its_checkpointers_thread(memory, model):
    from langchain.agents import create_agent
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver

    from factkeep.adapters.langchain import MemoryMiddleware

    @tool
    def stock() -> str:
        """Count the kettles."""
        return "12 kettles"

    middleware, saver = [MemoryMiddleware(memory)], InMemorySaver()
    agent = create_agent("openai:scripted", [stock], middleware=middleware, checkpointer=saver)
    config, context = {"configurable": {"thread_id": "t"}}, {"user_id": "ivan"}
    agent.invoke({"messages": ["My name is Ivan"]}, config, context=context)
    state = agent.invoke({"messages": ["Any in stock?"]}, config, context=context)
    assert state["messages"][-2].text == "12 kettles"
    assert memory.bind("ivan", "t").get("topic") == "names"


@pytest.fixture
def example(site, bot, model, monkeypatch, capsys):
    monkeypatch.setenv("FACTKEEP_URL", site.url)
    monkeypatch.setenv("FACTKEEP_KEY", bot.key)

    def run(name, *arguments, typed=""):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        monkeypatch.setattr(sys, "stdin", StringIO(typed))
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("with_*.py")))
def test_an_adapters_example_recalls_the_name(example, name):
    assert example(name)[-1] == "You are Ivan."


def test_the_shop_records_its_turns_and_learns_from_them(example, site, memory, model):
    site.agent(conversations=True)
    example("customer_service.py", "ivan", typed="I live in Kazan\nPlease forget my kettle\n")
    assert memory.bind("ivan").get("city") == "Kazan"
    assert not memory.bind("ivan").search("kettle").messages
    model.requests.clear()
    example("customer_service.py", "ivan", typed="Do you deliver to Kazan?\n")
    assert 'user "I live in Kazan"' in model.requests[0]["instructions"]


def test_the_shop_greets_a_returning_customer_and_forgets_on_request(example):
    def visit(customer, typed=""):
        return example("customer_service.py", customer, typed=typed)[0]

    assert visit("ivan", "Меня зовут Иван\n") == "Hello! How can I help?"
    assert visit("petr") == "Hello! How can I help?"
    assert visit("ivan", "Please forget my name\n") == "Welcome back, Иван!"
    assert visit("ivan") == "Hello! How can I help?"
