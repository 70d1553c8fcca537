"""Each format, and each answer to a call, checked by its provider's own SDK."""

import copy
import json
from threading import Barrier

import jsonschema
import pytest
from pydantic import TypeAdapter

from factkeep import BadInput, Memory, Unauthenticated
from factkeep.client.toolcalls import WRITES
from factkeep.service.tools.catalog import TOOLS
from tests.support.site import refused

FORMATS = ["openai", "openai-responses", "anthropic", "bedrock", "gemini", "gemini-interactions"]
SAVE = {"key": "name", "value": "Иван"}


@pytest.fixture
def ivans(memory):
    return memory.bind("ivan", "chat-1")


def fits(kind, given):
    """The SDKs' parameter types drop what they do not know, so nothing may be dropped."""
    assert TypeAdapter(kind).validate_python(given) == given


def schemas(memory):
    return {tool["name"]: tool["input_schema"] for tool in memory.tools("anthropic")}


def test_the_client_knows_the_services_tools():
    assert {name: tool.writes for name, tool in TOOLS.items()} == WRITES


def test_openai_takes_the_schemas_in_strict_mode(ivans):
    from agents.strict_schema import ensure_strict_json_schema
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionTool

    for chat, tool in zip(ivans.tools(), ivans.tools("openai-responses"), strict=True):
        fits(ChatCompletionFunctionToolParam, chat)
        assert FunctionTool.model_validate(tool).strict and chat["function"]["strict"]
        schema = tool["parameters"]
        assert ensure_strict_json_schema(copy.deepcopy(schema)) == schema
        assert chat["function"]["parameters"] == schema
        # The least that a strict model can send is a call that the service takes.
        least = {name: SAVE.get(name) for name in schema["required"]}
        jsonschema.validate(least, schema)
        assert not ivans.call_tool(tool["name"], least).is_error


def test_openai_calls_are_answered(ivans):
    from openai.types import chat, responses
    from openai.types.responses.response_input_param import FunctionCallOutput

    function = {"name": "save_memory", "arguments": json.dumps(SAVE)}
    call = chat.ChatCompletionMessageFunctionToolCall(id="a", type="function", function=function)
    fits(chat.ChatCompletionToolMessageParam, answer := ivans.run(call))
    assert (answer["tool_call_id"], json.loads(answer["content"])["status"]) == ("a", "created")
    item = responses.ResponseFunctionToolCall(id="x", call_id="b", type="function_call", **function)
    [answer] = ivans.run_all([{"type": "reasoning", "summary": []}, item])
    fits(FunctionCallOutput, answer)
    assert (answer["call_id"], json.loads(answer["output"])["status"]) == ("b", "unchanged")


def test_anthropic_takes_the_schemas_in_strict_mode_and_the_answers(ivans):
    from anthropic import transform_schema, types

    for tool in ivans.tools("anthropic"):
        fits(types.ToolParam, tool)
        # It moves whatever strict mode refuses into a description.
        strict = transform_schema(copy.deepcopy(tool["input_schema"]))
        assert strict["additionalProperties"] is tool["input_schema"]["additionalProperties"]
        for name, field in tool["input_schema"]["properties"].items():
            assert {"type": field["type"]} | strict["properties"][name] == field
    uses = [
        types.ToolUseBlock(id=id, type="tool_use", name="save_memory", input=given)
        for id, given in [("a", SAVE), ("b", {"key": "city"})]
    ]
    answers = ivans.run_all([types.TextBlock(type="text", text="Noted."), *uses])
    fits(list[types.ToolResultBlockParam], answers)
    assert [(a["tool_use_id"], a["is_error"]) for a in answers] == [("a", False), ("b", True)]


def test_bedrock_takes_the_schemas_and_the_answers(ivans):
    from botocore.session import get_session
    from botocore.validate import validate_parameters

    content = [{"text": "Noted."}, {"toolUse": {"toolUseId": "a", "name": "save_memory"}}]
    content[1]["toolUse"]["input"] = SAVE
    request = {
        "modelId": "model",
        "toolConfig": {"tools": ivans.tools("bedrock")},
        "messages": [
            {"role": "assistant", "content": content},
            {"role": "user", "content": ivans.run_all(content)},
        ],
    }
    converse = get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    validate_parameters(request, converse.input_shape)
    offered = [tool["toolSpec"]["inputSchema"]["json"] for tool in request["toolConfig"]["tools"]]
    assert offered == list(schemas(ivans).values())
    assert ivans.get("name") == "Иван"


@pytest.mark.filterwarnings("error::UserWarning")
def test_gemini_takes_the_schemas_and_the_answers(ivans):
    from google.genai import types

    [tool] = types.GenerateContentConfig(tools=ivans.tools("gemini")).tools
    assert [declared.name for declared in tool.function_declarations] == list(TOOLS)
    for declared in tool.function_declarations:
        assert declared.parameters.additional_properties is None
        for field in declared.parameters.properties.values():
            assert field.type and (not field.enum or field.type == types.Type.STRING)
    # Gemini sends whole numbers as floats.
    call = types.FunctionCall(id="a", name="save_memory", args=SAVE | {"ttl_seconds": 60.0})
    as_json = types.Part(function_call=call).model_dump(by_alias=True, exclude_none=True)
    answers = ivans.run_all([types.Part(text="Hm."), types.Part(function_call=call), call, as_json])
    parts = types.Content(role="user", parts=answers).parts
    assert [part.function_response.id for part in parts] == ["a"] * 3
    assert "Иван" in parts[0].function_response.response["output"]


def test_bedrocks_own_tools_are_not_answered(ivans):
    use = {"toolUseId": "a", "name": "nova_grounding", "input": {}, "type": "server_tool_use"}
    assert ivans.run_all([{"toolUse": use}]) == []


def test_geminis_interactions_take_the_schemas_and_the_answers(ivans):
    from google.genai import interactions

    tools = ivans.tools("gemini-interactions")
    fits(list[interactions.FunctionParam], tools)
    assert [tool["name"] for tool in tools] == list(TOOLS)
    call = interactions.FunctionCallStep(id="a", name="save_memory", arguments=SAVE)
    mistake = call.model_dump() | {"id": "b", "arguments": {"key": "city"}}
    answers = ivans.run_all([{"type": "thought"}, call, mistake])
    assert [interactions.FunctionResultStep(**a).model_dump() for a in answers] == answers
    assert [(a["type"], a["call_id"], a["is_error"]) for a in answers] == [
        ("function_result", "a", False),
        ("function_result", "b", True),
    ]
    assert ivans.get("name") == "Иван"


def test_a_caller_is_offered_only_its_scopes(site):
    def offered(scopes, *ids):
        memory = Memory(site.url, site.agent(scopes=scopes).key).bind(*ids)
        return {
            name: (schema["properties"]["scope"]["enum"], "scope" in schema["required"])
            for name, schema in schemas(memory).items()
            if name in ("save_memory", "list_memories")
        }, memory.instructions

    usual = {"thread": "write", "user": "write", "project": "read"}
    tools, text = offered(usual, "ivan")
    assert tools == {
        "save_memory": (["user"], False),
        "list_memories": (["user", "project"], False),
    }
    assert "- user (default)" in text and "- project (read-only)" in text and "thread" not in text
    # With no user, a write must name its scope: it never falls through to another.
    tools, text = offered(usual, None, "chat")
    assert tools["save_memory"] == (["thread"], True) and "default" not in text
    assert offered(usual)[0]["save_memory"] == (["thread", "user"], False)
    tools, text = offered({"project": "read"}, "ivan")
    assert list(tools) == ["list_memories"] and "Save" not in text


@pytest.mark.parametrize("format", FORMATS)
def test_with_memory_off_nothing_is_offered(site, format):
    agent = site.agent(memory_enabled=False)
    for caller in (agent, agent.at("ivan")):
        assert caller.get("/v1/tools", format=format) == {"tools": [], "instructions": ""}


def test_the_instructions_come_in_both_languages(ivan):
    for language, words in [("en", "I don't know"), ("RU", "не знаю")]:
        text = ivan.get("/v1/tools", language=language)["instructions"]
        assert words in text and "episodic" in text
    assert "anthropic" in refused(ivan.send("GET", "/v1/tools", format="claude"), 400)


def test_the_instructions_and_schemas_stay_under_1000_tokens(node, site, ivans):
    # The worst case: every scope is writable, the shared ones after review, and messages are kept.
    reviewed = dict.fromkeys(("project", "organization"), "propose")
    site.agent(scopes={"thread": "write", "user": "write"} | reviewed, conversations=True)
    assert "admin approves" in ivans.toolkit("openai").instructions
    kits = []
    for ivans.language in ("en", "ru"):
        kits += map(ivans.toolkit, FORMATS)
    texts = [
        kit.instructions + json.dumps(kit.tools, separators=(",", ":"), ensure_ascii=False)
        for kit in kits
    ]
    count = """import { getEncoding } from "js-tiktoken"; import { readFileSync } from "node:fs";
        const encoding = getEncoding("o200k_base"), texts = JSON.parse(readFileSync(0));
        console.log(JSON.stringify(texts.map((text) => encoding.encode(text).length)));"""
    counts = json.loads(node("--input-type=module", "-e", count, input=json.dumps(texts)))
    print(counts)
    assert max(counts) < 1_000


def openai_call(name, arguments):
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("save_memory", '{"key": "name", "value": "Iv', "bad_json"),
        ("save_memory", '{"key": "name", "value": "\ud83d"}', "bad_json"),
        ("save_memory", "[1]", "bad_input"),
        ("save_memory", SAVE | {"expected_version": "stale"}, "version_conflict"),
        ("save_memory", SAVE | {"scope": "thread"}, "thread_required"),
        ("../tokens", {"user": "petr"}, "unknown_tool"),
    ],
    ids=ascii,
)
def test_a_models_mistake_is_a_result(memory, name, arguments, code):
    ivans, good = memory.bind("ivan"), openai_call("save_memory", {"key": "city", "value": "Уфа"})
    mistake, _ = ivans.run_all([openai_call(name, arguments), good])
    error = json.loads(mistake["content"])["error"]
    assert error["code"] == code and error["hint"]
    assert [fact.key for fact in ivans.facts()] == ["city"]


def test_the_applications_mistake_is_raised(site, ivans):
    call = openai_call("list_memories", "")
    assert ivans.handles(call) and not ivans.handles(openai_call("get_weather", {}))
    with pytest.raises(Unauthenticated):
        Memory(site.url, "wrong").run(call)
    with pytest.raises(BadInput, match="takes a list"):
        ivans.run_all({"role": "assistant", "tool_calls": [call]})


def test_parallel_calls_on_one_key_keep_their_order(ivans):
    steps = [openai_call("save_memory", {"key": "n", "value": str(n)}) for n in range(10)]
    *_, last = ivans.run_all([*steps, openai_call("retrieve_memory", {"key": " n"})])
    assert json.loads(last["content"])["fact"]["value"] == "9"


def test_parallel_calls_on_different_keys_run_at_once(ivans, thread_server):
    app, together = thread_server.handler, Barrier(4)
    thread_server.handler = lambda *event: (together.wait(10), app(*event))[1]
    answers = ivans.run_all([openai_call("save_memory", {"key": k, "value": k}) for k in "abcd"])
    assert [json.loads(answer["content"])["fact"]["key"] for answer in answers] == list("abcd")
