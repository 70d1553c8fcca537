"""`record`, `learn` and `factkeep learn`, as programs and operators use them."""

import asyncio
import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from factkeep import Admin, BadInput, Memory
from factkeep.cli import main
from tests.support.talk import Talk, answered, fact, said

pytestmark = pytest.mark.parametrize("store", ["sqlite"])


def model(prompt, schema):
    """Finds "my X is Y" in the new messages."""
    assert schema["required"] == ["facts"]
    new = prompt.partition("<new_messages>")[2]
    found = re.finditer(r'user: "(my (\w+) is (\w+))', new)
    return json.dumps({"facts": [fact(f[2], f[3], f[1]) for f in found]})


@pytest.fixture
def memory(site, bot):
    with Memory(site.url, bot.key, user="ivan", thread="chat-1") as memory:
        yield memory


@pytest.fixture
def history(site):
    with Admin(site.url, site.admin.key) as admin:
        yield lambda: [(m.role, m.text) for m in admin.messages("default", "ivan", "chat-1")]


def test_record_takes_each_providers_messages(memory, history):
    from anthropic.types import Message, TextBlock, ThinkingBlock, Usage
    from google.genai.types import Content, Part
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
    from openai.types.chat import ChatCompletionMessage
    from openai.types.responses import ResponseOutputMessage, ResponseOutputText
    from pydantic_ai import messages as ai

    words = ResponseOutputText(type="output_text", text="4", annotations=[])
    blocks = [
        ThinkingBlock(type="thinking", thinking="no", signature=""),
        TextBlock(type="text", text="6"),
    ]
    usage = Usage(input_tokens=1, output_tokens=1)
    picture = {"type": "image_url", "image_url": {"url": "no"}}
    sent = [
        {"role": "system", "content": "no"},
        {"role": "user", "content": [{"type": "text", "text": "1"}, picture]},
        ChatCompletionMessage(role="assistant", content="2"),
        {"role": "assistant", "content": None, "tool_calls": [{"id": "no"}]},
        {"role": "tool", "content": "no"},
        {"role": "user", "content": [{"type": "input_text", "text": "3"}]},
        {"type": "function_call_output", "call_id": "1", "output": "no"},
        ResponseOutputMessage(
            id="a", type="message", role="assistant", status="completed", content=[words]
        ),
        {"role": "user", "content": [{"type": "tool_result", "content": "no"}]},
        {"role": "user", "content": [{"text": "5"}, {"toolResult": {"content": [{"text": "no"}]}}]},
        Message(id="b", type="message", role="assistant", model="m", content=blocks, usage=usage),
        Content(role="user", parts=[Part(text="7")]),
        Content(role="model", parts=[Part(text="no", thought=True), Part(text="8")]),
        *(SystemMessage("no"), HumanMessage("9"), ToolMessage("no", tool_call_id="1")),
        AIMessage("10"),
        ai.ModelRequest([ai.SystemPromptPart("no"), ai.UserPromptPart("11")]),
        ai.ModelResponse([ai.ThinkingPart("no"), ai.TextPart("12")]),
        ai.ModelRequest([ai.ToolReturnPart("tool", "no")]),
        {"type": "user_input", "content": [{"type": "text", "text": "13"}]},
        {"type": "model_output", "content": [{"type": "text", "text": "14"}]},
    ]
    assert memory.record(sent) == 14
    assert history() == [("user" if n % 2 else "assistant", str(n)) for n in range(1, 15)]
    for wrong in (said("one"), ["text"], [{"role": "customer", "content": "x"}]):
        with pytest.raises(BadInput):
            memory.record(wrong)


def test_an_old_transcript_of_any_length_keeps_its_times(memory):
    then = datetime(2020, 5, 1, tzinfo=UTC)
    assert memory.record(said(f"kettle {n}", id=n, at=then) for n in range(250)) == 250
    [found] = memory.search("249").messages[-1:]
    assert (found.id, found.at) == ("249", then)
    assert memory.forget_message(found.handle) and not memory.search("249").messages


@pytest.mark.parametrize("kind", ["sync", "async", "async with a plain model"])
def test_learn_goes_through_a_backlog(memory, kind):
    async def awaited(prompt, schema):
        return model(prompt, schema)

    def learn(**how):
        if kind == "sync":
            return memory.learn(model, max_chars=200, **how)
        chosen = awaited if kind == "async" else model
        return asyncio.run(memory.as_async().learn(chosen, max_chars=200, **how))

    memory.record([m for n in range(6) for m in (said(f"my k{n} is v{n}"), answered("Good."))])
    wanted, progress = [(f"k{n}", "created", f"v{n}") for n in range(6)], []
    assert [(r.key, r.status, r.value) for r in learn(dry_run=True)] == wanted
    assert memory.list().facts == []
    assert [(r.key, r.status, r.value) for r in learn(on_progress=progress.append)] == wanted
    assert progress == [4, 8, 12] and memory.get("k5") == "v5" and learn() == []


@pytest.mark.parametrize("form", [str, json.loads])
def test_a_program_applies_its_models_reply_as_text_or_parsed(memory, form):
    memory.record([said("my cat is Tom")])
    piece = memory.extraction()
    reply = form(model(piece.prompt, piece.schema))
    with pytest.raises(BadInput) as refusal:
        memory.apply_extraction(piece.ticket, "Sorry")
    assert refusal.value.code == "bad_output"

    [tried] = memory.apply_extraction(piece.ticket, reply, dry_run=True)
    assert (tried.key, tried.status, tried.value) == ("cat", "created", "Tom")
    assert memory.get("cat") is None and not memory.extraction().done
    assert asyncio.run(memory.as_async().apply_extraction(piece.ticket, reply)) == [tried]
    assert memory.get("cat") == "Tom" and memory.extraction().done


def test_learn_asks_once_more_after_a_bad_reply_and_then_gives_up(memory):
    memory.record([said("my cat is Tom")])
    with pytest.raises(BadInput, match="empty"):
        memory.learn(lambda *_: None)

    def fencing(prompt, schema):
        return model(prompt, schema) if "earlier try" in prompt else "```json\n{}\n```"

    assert [result.key for result in memory.learn(fencing)] == ["cat"]


def test_a_model_reads_messages_in_short_and_can_delete_one(site, memory):
    memory.record([said("red kettle", at="2026-03-05T23:10:00Z")])
    text = memory.bind(time_zone="Europe/Moscow").call_tool("list_memories", {"query": "red"}).text
    [message] = json.loads(text)["messages"]
    handle = message.pop("handle")
    assert message == {"at": "2026-03-06 02:10", "role": "user", "text": "red kettle"}
    assert memory.call_tool("delete_memory", {"message": handle}).data == {"deleted": True}
    with Memory(site.url, site.agent(agent="off").key, user="ivan") as off:
        assert ["message" in json.dumps(m.tools()) for m in (memory, off)] == [True, False]


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, shape = request["messages"][0]["content"], request["response_format"]
        text = "Sorry" if "garble" in prompt else model(prompt, shape["json_schema"]["schema"])
        allowed = (self.path, self.headers["Authorization"]) == ("/v1/chat/completions", "Bearer k")
        body = json.dumps({"choices": [{"message": {"content": text}}]} if allowed else "Who?")
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def test_the_command_learns_for_a_user_or_a_project(site, bot, monkeypatch, capsys):
    users = {name: Talk(bot, name, "t") for name in ("ivan", "olga", "petr")}
    for name, text in zip(users, ("my cat is Tom", "garble", "my dog is Rex"), strict=True):
        users[name].record(text)
    monkeypatch.setenv("FACTKEEP_URL", site.url)
    monkeypatch.setenv("FACTKEEP_KEY", site.admin.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def learn(*more):
            url = f"http://127.0.0.1:{server.server_port}/v1"
            words = ["learn", "-p", "default", "-a", "bot", "--model", "m", "--model-url", url]
            return main([*words, *more]), *capsys.readouterr()

        status, _, error = learn()
        assert status == 1 and "replied 401" in error
        monkeypatch.setenv("FACTKEEP_LEARN_KEY", "k")
        status, shown, error = learn("-u", "ivan", "--dry-run")
        assert status == 0 and '"Tom"' in shown and "dry run" in error and not users["ivan"].keys()
        status, shown, error = learn("--json")
        assert status == 1 and "olga: The model's reply is not valid JSON" in error
        assert sorted(row["value"] for row in json.loads(shown)) == ["Rex", "Tom"]
        server.shutdown()
    assert users["petr"].value("dog") == "Rex" and not users["olga"].piece()["done"]
