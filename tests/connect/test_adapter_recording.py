"""With conversations on, each adapter records its turns by itself."""

import asyncio
import json

import pytest

from factkeep import Admin
from tests.connect.frameworks import FRAMEWORKS, Visit, openai_agents

every_framework = pytest.mark.parametrize("framework", FRAMEWORKS)


@pytest.fixture
def bot(site, model):
    return site.agent(conversations=True)


@pytest.fixture
def recorded(site):
    def of(user="ivan"):
        threads = [c.thread for c in admin.conversations("default", user)][::-1]
        return [[m.text for m in admin.messages("default", user, thread)] for thread in threads]

    with Admin(site.url, site.admin.key) as admin:
        yield of


@every_framework
def test_turns_are_recorded_once_and_reach_the_next_conversation(
    framework, memory, model, recorded
):
    say, history = framework(memory), []

    async def talk():
        for text in ("My name is Ivan", "My kettle leaks", "Forget my name, Ivan"):
            await say(text, Visit("ivan", "one"), history)
        await say("About that kettle", Visit("ivan"))
        await say("Hello", Visit(None, "two"))

    asyncio.run(talk())
    assert recorded() == [
        ["My name is Ivan", "You are Ivan.", "My kettle leaks", "You are Ivan."],
        ["About that kettle", "I hold no name."],
    ]
    later = [text for text in map(json.dumps, model.requests) if "About that kettle" in text]
    assert later and all("My kettle leaks" in text for text in later)


@every_framework
def test_the_setting_or_an_option_stops_it(framework, site, memory, recorded):
    asyncio.run(framework(memory, record=False)("Hello", Visit("ivan", "one")))
    site.agent(conversations=False)
    asyncio.run(framework(memory)("Hello", Visit("ivan", "one")))
    assert recorded() == []


def test_an_openai_agent_keeps_its_own_hooks(memory, recorded):
    from agents import AgentHooks

    seen = []

    class Own(AgentHooks):
        async def on_start(self, *_):
            seen.append("start")

        async def on_end(self, *_):
            seen.append("end")

    asyncio.run(openai_agents(memory, hooks=Own())("Hello", Visit("ivan", "one")))
    assert seen == ["start", "end"] and recorded() == [["Hello", "I hold no name."]]
