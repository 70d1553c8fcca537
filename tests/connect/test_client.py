"""One contract for the four ways in: sync and async, over HTTP and in process."""

import asyncio
import inspect
import io
import math
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

import factkeep
from factkeep import Admin, AsyncAdmin, AsyncMemory, BadInput
from tests.support.servers import ADMIN_KEY
from tests.support.site import EVERY_SCOPE


class Awaiting:
    """An async client with the sync one's manners, so that both take the same tests."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        found = getattr(self._client, name)
        if not callable(found):
            return self._settle(found)
        return lambda *args, **kwargs: self._settle(found(*args, **kwargs))

    def _settle(self, result):
        async def collect():
            return [item async for item in result]

        if isinstance(result, AsyncMemory):
            return Awaiting(result, self._runner)
        if inspect.isasyncgen(result):
            return self._runner.run(collect())
        return self._runner.run(result) if inspect.iscoroutine(result) else result


@pytest.fixture(params=["http", "http-async", "local", "local-async"])
def owner(request, tmp_path):
    if request.param.startswith("http"):
        where = {"url": request.getfixturevalue("site").url + "/", "key": ADMIN_KEY}
    else:
        where = {"data": tmp_path / "folder"}
    with asyncio.Runner() as runner:
        awaited = request.param.endswith("async")
        admin = Awaiting(AsyncAdmin(**where), runner) if awaited else Admin(**where)
        admin.put_agent("default", "assistant", scopes=EVERY_SCOPE)
        yield admin
        admin.close()


@pytest.fixture
def ivans(owner):
    return owner.act_as("default", "assistant", user="иван@example.com", thread="a#b%20")


def test_a_fact_is_saved_found_and_forgotten(ivans):
    saved = ivans.save("name", "Иван", description="As he signs", ttl_seconds=60)
    assert (saved.status, saved.fact.scope) == ("created", "user")
    assert saved.fact.expires_at - saved.fact.created_at == timedelta(seconds=60)
    assert ivans.retrieve("name").fact == saved.fact
    miss = ivans.retrieve("Name")
    assert not miss and miss.similar == (saved.fact,)
    assert ivans.search("иван") == ivans.list().facts == ivans.context("Кто я?").facts
    assert "Иван" in str(ivans.context()) and "long-term memory" in ivans.instructions
    ivans.save("name", "Ваня", scope="thread")
    assert ivans.delete("name").also_in == ("thread",)
    assert not ivans.delete("name")
    assert (ivans.forget_thread(), ivans.get("name", "nobody")) == (1, "nobody")


def test_values_come_back_as_they_went_in(ivans):
    values = ["", "007", '{"a":1}', "😀\0", False, 0, 1.0, -0.0, 0.1, 1e16, 5e-324, 10**40]
    values += [Decimal("0.1234567890123456789012"), Decimal("1E+400"), {"я": [None, 1.0, {}]}, []]
    for value in values:
        ivans.save("value", value)
        assert repr(ivans.get("value")) == repr(value)


def test_what_json_cannot_hold_is_refused(ivans):
    cycle = []
    cycle.append(cycle)
    for value, cause in [
        (math.nan, "nan"),
        ({"a": [math.inf]}, "inf"),
        (Decimal("NaN"), "NaN"),
        ({1, 2}, "set"),
        (b"bytes", "bytes"),
        (date(2030, 1, 1), "date"),
        ({1: "a"}, "key of type int"),
        ("\ud83d", "surrogate"),
        (cycle, "contains itself"),
        (None, "required"),
    ]:
        with pytest.raises(BadInput, match=cause):
            ivans.save("value", value)
    assert ivans.list().facts == []


def test_binding_changes_whose_memory_it_is(ivans):
    ivans.save("name", "Иван")
    ivans.save("step", 1, scope="thread")
    assert [fact.key for fact in ivans.bind(thread="other").facts()] == ["name"]
    for other in ("petr", 42, uuid.uuid4(), None):
        assert list(ivans.bind(other, ivans.thread).facts()) == []
    for bad in ("", 1.5, True, "\ud83d"):
        with pytest.raises(BadInput, match="user id"):
            ivans.bind(bad)
    assert ivans.get("step") == 1


def test_each_refusal_has_its_type(owner, ivans):
    owner.create_fact("default", "project", "rule", "Be kind")
    for kind, code, call in [
        ("BadInput", "user_required", lambda: ivans.bind(None).save("k", 1)),
        ("TooLarge", "too_large", lambda: ivans.save("k", "x" * 300_000)),
        ("Conflict", "version_conflict", lambda: ivans.save("k", 1, expected_version="old")),
        ("Forbidden", "fact_locked", lambda: ivans.delete("rule", scope="project")),
        ("NotFound", "project_not_found", lambda: owner.get_project("none")),
        ("BadInput", "bad_input", lambda: owner.delete_agent("default", "..")),
        ("BadInput", "bad_input", lambda: list(owner.facts("default", user=""))),
    ]:
        with pytest.raises(getattr(factkeep, kind)) as raised:
            call()
        assert raised.value.code == code and raised.value.hint in str(raised.value)


def test_iterators_reach_every_fact_with_its_whole_value(owner, ivans):
    rows = "key,value\n" + "".join(f"k{number},{number}\n" for number in range(230))
    options = {"project": "default", "scope": "user", "user": ivans.user}
    assert owner.import_file(io.BytesIO(rows.encode()), **options).counts.created == 230
    ivans.save("long", long := {"text": "limescale " * 500})
    values = {fact.key: fact.value for fact in ivans.facts()}
    assert len(values) == 231 and values["long"] == long == ivans.search("limescale")[0].value
    assert owner.export_file(io.BytesIO(), project="default") == 231
    ids = [fact.id for fact in owner.facts("default", q="K")]
    assert [result.deleted for result in owner.delete_facts("default", ids)] == [True] * 230
    erased = owner.erase("default", ivans.user)
    assert (erased, erased.found) == (1, True)
    assert not owner.erase("default", ivans.user).found


def test_an_admin_runs_a_project(owner):
    assert owner.me().role == "admin"
    assert owner.put_project("shop") == owner.get_project("shop")
    assert [project.id for project in owner.projects()] == ["default", "shop"]
    owner.put_agent("shop", "bot", memory_enabled=True, thread_ttl_seconds=5)
    agent = owner.put_agent("shop", "bot", thread_ttl_seconds=None)
    assert (agent.scopes, agent.thread_ttl_seconds) == ({"thread": "write"}, None)
    assert list(owner.agents("shop")) == [agent] == [owner.get_agent("shop", "bot")]

    bot = owner.act_as("shop", "bot", thread="t")
    bot.save("k", 1)
    owner.put_agent("shop", "bot", memory_enabled=False)
    with pytest.raises(factkeep.Forbidden):
        bot.get("k")

    issued = owner.create_key("agent", project="shop", agent="bot")
    assert issued.key not in repr(issued) and ADMIN_KEY not in repr(bot)
    assert [key.id for key in owner.keys("shop")] == [issued.id]
    owner.revoke_key(issued.id)
    assert list(owner.keys("shop")) == [] and owner.delete_agent("shop", "bot")
    assert owner.delete_project("shop") == 1


def test_an_admin_edits_and_restores_a_fact(owner):
    until = datetime(2999, 1, 1, tzinfo=UTC)
    first = owner.create_fact("default", "project", "hours", "9-18", expires_at=until)
    assert first.expires_at == until and owner.get_fact("default", first.id) == first
    assert owner.edit_fact("default", first.id, value="9-20", expires_at=None).expires_at is None
    assert owner.delete_fact("default", first.id)
    assert [fact.id for fact in owner.deleted_facts("default")] == [first.id]
    assert owner.restore_fact("default", first.id, first.version).value == "9-18"
    actions = [revision.action for revision in owner.history("default", first.id)]
    assert actions == ["restored", "deleted", "updated", "created"]
