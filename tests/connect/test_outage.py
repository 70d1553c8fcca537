"""An outage of memory is not an outage of the agent."""

import asyncio
import json
import socket

import pytest

from factkeep import ConnectionFailed, Memory, Unauthenticated
from factkeep.adapters.fallback_tools import fallback_toolkit
from tests.connect.frameworks import FRAMEWORKS, Visit, own_graph

IVAN = Visit("ivan", "one")
NOTICE = "Memory is unavailable right now"


@pytest.fixture(params=FRAMEWORKS)
def framework(request, model):
    return request.param


@pytest.fixture
def port():
    """Refuses connections until it listens, and then never answers them."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


def url_of(port):
    return f"http://127.0.0.1:{port.getsockname()[1]}"


@pytest.fixture
def fail(site, bot, thread_server):
    """Makes the service answer 503 to the paths that start so. Returns those that it refused."""
    app, refused = thread_server.handler, []

    def set_failing(*starts):
        def handler(event, context):
            if not (path := event["requestContext"]["path"]).startswith(starts):
                return app(event, context)
            refused.append(path)
            return {"statusCode": 503, "headers": {}, "body": "Service Unavailable"}

        thread_server.handler = handler
        return refused

    return set_failing


@pytest.mark.parametrize("hangs", [False, True])
def test_the_turn_goes_on_and_the_model_is_told(framework, model, port, hangs, caplog):
    if hangs:
        port.listen()
    # The client alone would wait for ten minutes.
    say = framework(Memory(url_of(port), "key", timeout=600), timeout=0.1)
    assert asyncio.run(say("My secret is a ferret", IVAN)) == "I have no memory."
    assert NOTICE in json.dumps(model.requests[0])
    logged = [record.getMessage() for record in caplog.records if record.name == "factkeep"]
    assert logged and all("unavailable" in line and "ferret" not in line for line in logged)


def test_an_outage_between_turns_keeps_the_tools_and_ends(framework, site, bot, model, fail):
    say = framework(Memory(site.url, bot.key, retries=0, language="ru"))

    async def talk():
        await say("My name is Ivan", IVAN)
        refused = fail("/")
        await say("My name is Petr", IVAN)
        assert model.requests[-1]["tools"] == model.requests[0]["tools"]
        assert json.dumps(model.requests[-1], ensure_ascii=False).count("сейчас недоступна") == 3
        # The two saves did not wait for the service again.
        assert sorted(refused) == ["/v1/context", "/v1/tools"]
        fail()
        assert await say("Who am I?", IVAN) == "You are Ivan."
        assert "недоступна" not in json.dumps(model.requests[-1], ensure_ascii=False)

    asyncio.run(talk())


def test_a_save_that_fails_is_an_error_for_the_model(framework, site, bot, model, fail):
    fail("/v1/tools/save_memory")
    asyncio.run(framework(Memory(site.url, bot.key, retries=0))("My name is Ivan", IVAN))
    assert NOTICE not in json.dumps(model.requests[0])
    assert json.dumps(model.requests[1]).count("do not say that it worked") == 2


def test_the_tools_still_work_when_only_the_block_fails(framework, site, bot, model, fail):
    fail("/v1/context")
    memory = Memory(site.url, bot.key, retries=0)
    asyncio.run(framework(memory)("My name is Ivan", IVAN))
    assert NOTICE in json.dumps(model.requests[0])
    assert memory.bind("ivan").get("name") == "Ivan"


def test_a_graph_of_ones_own_goes_on(site, bot, model, fail):
    say = own_graph(Memory(site.url, bot.key, retries=0))
    fail("/")
    asyncio.run(say("My name is Ivan", IVAN))
    assert NOTICE in json.dumps(model.requests[0])
    assert json.dumps(model.requests[1]).count("do not say that it worked") == 2


@pytest.mark.parametrize("hangs", [False, True])
def test_a_graph_of_ones_own_is_built_in_an_outage(model, port, hangs, caplog):
    if hangs:
        port.listen()
    say = own_graph(Memory(url_of(port), "key", timeout=600), timeout=0.1)
    assert "unavailable" in caplog.text
    asyncio.run(say("My name is Ivan", IVAN))
    assert json.dumps(model.requests[1]).count("do not say that it worked") == 2


def test_a_graph_that_was_built_in_an_outage_works_after_it(site, bot, model, fail):
    fail("/")
    say, with_bad_key = (own_graph(Memory(site.url, key, retries=0)) for key in (bot.key, "wrong"))
    fail()
    asyncio.run(say("My name is Ivan", IVAN))
    assert asyncio.run(say("Who am I?", IVAN)) == "You are Ivan."
    with pytest.raises(Unauthenticated):
        asyncio.run(with_bad_key("hi", IVAN))


@pytest.mark.parametrize("language", ["en", "ru"])
def test_the_fallback_tools_are_those_of_an_agent_that_may_do_everything(site, language):
    memory = Memory(site.url, site.agent(conversations=True).key, language=language)
    assert fallback_toolkit(language).tools == memory.tools("anthropic")


def test_building_a_graph_raises_for_a_bad_key_or_when_asked(site, port):
    with pytest.raises(Unauthenticated):
        own_graph(Memory(site.url, "wrong"))
    with pytest.raises(ConnectionFailed):
        own_graph(Memory(url_of(port), "key", retries=0), on_outage="raise")


def test_a_bad_key_raises(framework, site):
    with pytest.raises(Unauthenticated):
        asyncio.run(framework(Memory(site.url, "wrong"))("hi", IVAN))


def test_an_option_restores_raising(framework, port):
    say = framework(Memory(url_of(port), "key", retries=0), on_outage="raise")
    with pytest.raises(ConnectionFailed):
        asyncio.run(say("hi", IVAN))
