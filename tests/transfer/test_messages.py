"""Messages in exports and backups, and transcripts as files."""

import io
import json

import pytest

from factkeep import Admin
from tests.support.site import ok
from tests.support.stores import holds
from tests.support.talk import PROJECT, Talk, answered, fact, said

AT = "2026-03-05T08:10:00Z"


@pytest.fixture
def ivan(site):
    bot = site.agent(conversations=True)
    Talk(bot, "olga", "chat-1").record("a toaster")
    ivan = Talk(bot, "ivan", "chat-1")
    ivan.record(*(said(f"=line {n}", at=AT, name="Иван") for n in range(5)), answered("Ясно"))
    ivan.learn(fact("lines", "five", "line 4"))
    ivan.in_thread("chat-2").record("I live in Kazan")
    return ivan


@pytest.fixture
def here(site):
    with Admin(site.url, site.admin.key) as admin:
        yield admin


def exported(admin, **options):
    admin.export_file(file := io.BytesIO(), **options)
    return file.getvalue()


def said_by_ivan(admin):
    return [list(admin.messages("default", "ivan", thread)) for thread in ("chat-1", "chat-2")]


def test_a_backup_brings_messages_their_order_and_what_was_learned(ivan, here, tmp_path, no_time):
    backup = exported(here)
    with Admin(data=tmp_path / "other") as there:
        assert there.import_file(io.BytesIO(backup)).counts.messages == 8
        assert there.import_file(io.BytesIO(backup)).counts.messages_left == 8
        assert said_by_ivan(there) == said_by_ivan(here)
        [learned] = there.facts("default")
        assert [m.text for m in there.cited_messages("default", learned.id)] == ["=line 4"]
        prompt = there.act_as("default", "bot", user="ivan").extraction().prompt
        assert "Kazan" in prompt and "=line" not in prompt


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
@pytest.mark.parametrize("store", ["sqlite"])
def test_a_users_export_has_their_messages_and_no_one_elses(ivan, here, tmp_path, format):
    data = exported(here, project="default", user="ivan", format=format, language="ru")
    with Admin(data=tmp_path / "other") as there:
        there.put_project("default")
        assert there.import_file(io.BytesIO(data), project="default").counts.messages == 7
        assert said_by_ivan(there) == said_by_ivan(here)
        assert list(there.users_with_messages("default")) == ["ivan"]


def test_an_old_backup_brings_back_nothing_that_was_forgotten(ivan, here, admin, table):
    backup = exported(here)
    admin.until_done("POST", f"{PROJECT}/erase", {"user": "ivan"})
    counts = here.import_file(io.BytesIO(backup)).counts
    assert (counts.messages, counts.messages_left) == (0, 8) and not holds(table, "Kazan")


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_transcript_is_imported_once_with_its_times_and_without_its_secrets(site, here, table):
    ivan = Talk(site.agent(conversations=True), "ivan", "now")
    head = {"type": "message", "user": "ivan", "thread": 7, "at": "2020-05-01T10:00:00Z"}
    card = "card 4111 1111 1111 1111"
    lines = [head | said(f"My kettle, {card}", name=card), head | answered("Thanks")]

    def load(lines):
        data = "\n".join(map(json.dumps, lines)).encode()
        return here.import_file(io.BytesIO(data), project="default")

    [problem] = load([*lines, head | {"role": "system", "content": "x"}]).problems
    assert problem.row == 3 and "role" in problem.message and not holds(table, "kettle")
    assert [load(lines).counts.messages for _ in range(2)] == [2, 0]
    first = ok(ivan.tool("list_memories", query="kettle"))["messages"][0]
    assert (first["thread"], first["at"][:10]) == ("7", "2020-05-01") and not holds(table, "4111 1")
    assert "kettle" in ivan.piece()["prompt"]
