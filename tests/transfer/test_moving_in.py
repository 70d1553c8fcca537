"""Files that mem0 and LangGraph wrote: `json.dump(memory.get_all(...))`, and each `item.dict()`."""

import json
import re
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
MEM0 = (DATA / "mem0.json").read_text("utf-8")
LANGGRAPH = (DATA / "langgraph.jsonl").read_text("utf-8")
NAMESPACES = ["memories/{user}", "{user}/memories", "users/{user}", "policies"]


@pytest.fixture
def store():
    return "sqlite"


@pytest.fixture
def clock(clock):
    clock.now = max(clock.now, 1_800_000_000)
    return clock


def by_words(files):
    return {re.sub("_[0-9a-f]{8}$", "", record["key"]): record for record in files.records()}


@pytest.mark.parametrize("store", ["sqlite", "dynamodb"])
def test_mem0s_memories_keep_their_users_and_times(files):
    assert files.load(MEM0).counts.created == 4

    found = by_words(files)
    tea = found["prefers_green_tea_without_sugar"]
    assert (tea["value"], tea["description"]) == (
        "Prefers green tea without sugar",
        "category: food",
    )
    assert (tea["created_at"], tea["updated_at"]) == (
        "2027-01-02T14:38:08.588902Z",
        "2027-01-02T14:38:08.593959Z",
    )
    assert found["has_a_coupon"]["expires_at"].startswith("2040-01-31T23:59")
    assert {(r["scope"], r["user"]) for r in found.values()} == {("user", "ivan")}
    assert "живёт_в_казани" in found


def test_mem0s_memories_get_the_same_keys_in_any_layout(files):
    files.load(MEM0)
    memories = json.loads(MEM0)["results"]

    for file in (json.dumps({"results": memories}), json.dumps(memories, indent=1), memories[::-1]):
        assert files.load(file).counts.unchanged == 4


def test_a_key_is_made_of_whole_words_and_a_memory_needs_a_text(files):
    files.load([{"id": "1", "memory": "Чаи\u0306 без сахара", "user_id": "u"}])

    assert list(by_words(files)) == ["чай_без_сахара"]
    assert "value_required" in files.problems([{"id": "2", "memory": None, "user_id": "u"}])[1]


def test_metadata_too_long_for_a_description_is_kept_in_the_value(files):
    metadata = {"transcript": "я" * 2_000, "channel": "chat"}

    files.load([{"id": "1", "memory": "Likes tea", "user_id": "u", "metadata": metadata}])

    [record] = files.records()
    assert record["value"] == {"memory": "Likes tea", "metadata": metadata}
    assert record["description"] is None


def test_a_memory_of_no_user_is_shared_only_when_told(files):
    file = [{"id": "1", "memory": "Be brief", "agent_id": "a"}, {"memory": "Hi", "run_id": "r"}]

    assert list(files.problems(file)) == [1]
    files.load(file, scope="project")
    assert {r["value"]: r["scope"] for r in files.records()} == {
        "Be brief": "project",
        "Hi": "thread",
    }


def test_langgraphs_items_go_to_their_users(files):
    [problem] = files.problems(LANGGRAPH, scope="project").values()
    assert problem.startswith("unclear_namespace") and "'policies'" in problem
    files.load(
        [line for line in map(json.loads, LANGGRAPH.splitlines()) if line["key"] != "returns"]
    )

    counts = files.load(LANGGRAPH, scope="project", namespaces=NAMESPACES).counts

    assert (counts.unchanged, counts.created) == (4, 1)
    assert {key: (r["user"], r["value"]) for key, r in by_words(files).items()} == {
        "users_name_is_ivan": ("ivan", "User's name is Ivan"),
        "food": ("ivan", "Любит пельмени"),
        "profile.profile": ("olga", {"name": "Ольга", "city": "Тверь"}),
        "allergic_to_nuts": ("olga", "Allergic to nuts"),
        "policies.returns": (None, {"days": 14}),
    }
    assert {r["created_at"] for r in files.records()} == {"2027-01-02T14:38:10.000000Z"}


@pytest.mark.parametrize(
    ("user", "name", "file"),
    [
        ("ivan", "Ivan Petrov", MEM0),
        ("ivan", "is Ivan", LANGGRAPH),
        ("olga", "Ольга", LANGGRAPH),
        ("olga", "Ольга", [{"memory": "Меня зовут Ольга", "user_id": "olga"}]),
    ],
    ids=["mem0", "langgraph", "profile", "russian"],
)
def test_the_customers_name_reaches_the_block_among_many_facts(files, bot, user, name, file):
    files.load(file, scope="project", namespaces=NAMESPACES)
    files.load([{"memory": f"Dog's name is Rex {n}", "user_id": user} for n in range(300)])

    block = bot.at(user).post("/v1/context", {"query": "hello", "max_chars": 600})

    assert name in block["text"]


@pytest.mark.parametrize(
    "item",
    [
        {"id": "1", "memory": "Name is Olga", "hash": "h", "userId": "olga"},
        {"namespace": ["users"], "key": "olga", "value": {"name": "Olga"}},
    ],
    ids=["mem0 for JavaScript", "the user as the key"],
)
def test_a_users_memory_does_not_fall_to_the_shared_scope(files, bot, item):
    files.load([item | {"createdAt": "2025-03-01T09:00:00.000Z"}], scope="project")

    [record] = files.records()
    assert (record["user"], record["created_at"][:10]) == ("olga", "2025-03-01")
    assert "Olga" in bot.at("olga").post("/v1/context", {"query": "hello"})["text"]


def test_a_namespace_of_users_that_names_none_is_refused(files):
    item = {"namespace": ["users", "preferences"], "key": "olga", "value": {"tea": "green"}}

    assert files.problems([item], scope="project")[1].startswith("unclear_namespace")
