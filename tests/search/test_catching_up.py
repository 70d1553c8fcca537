"""Pending facts, the maintenance pass, and the bounds on time and memory."""

import copy
import os
import random
import tracemalloc

import pytest

from factkeep.service.domain.errors import Unavailable
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.values import make_value
from factkeep.service.search.text import passages
from factkeep.service.storage.vectors import ITEM_BYTES, fitted

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])
NOTES = {f"n{n}": f"invoice {n}" for n in range(20)} | {"home": "Казань"}
WHERE = "where do I live"


def test_keywords_cover_an_import_until_the_pass_has_embedded_it(
    ivan, load, elsewhere, no_time_to_embed, embedded
):
    load(NOTES)
    reply = ivan.list(query="казань")
    assert [fact["key"] for fact in reply["facts"]] == ["home"]
    assert reply["pending"] == 21 and "keywords only: 21" in reply["note"]
    assert ivan.keys(query=WHERE) == []

    assert elsewhere(ivan).service.maintenance.run(60)
    embedded.clear()
    reply = ivan.list(query=WHERE)
    assert (reply["facts"][0]["key"], reply["pending"], embedded) == ("home", 0, [WHERE])


@sqlite_only
def test_a_new_pass_reads_only_what_changed_since_the_last(ivan, load, service, elsewhere, table):
    load(NOTES)
    assert service.maintenance.run(60)
    ivan.save("pet", "cat", scope="project")
    get, asked = table.get, []
    table.get = lambda keys: asked.extend(sk for _, sk in keys) or get(keys)
    assert elsewhere(ivan).service.maintenance.run(60)
    assert sum(sk.startswith("f#") for sk in asked) == 1


@sqlite_only
def test_a_fact_just_saved_goes_ahead_of_a_backlog(ivan, load, monkeypatch):
    monkeypatch.setattr("factkeep.service.search.searcher.EMBEDDING_SECONDS", 0.25)
    load({f"n{n}": f"invoice {n}" for n in range(1_500)})
    for scope, key, value, query in (
        ("project", "home", "Казань", WHERE),
        ("organization", "pet", "кот", "cat"),
    ):
        ivan.save("handbook", f"Rules of the {scope}. " * 9_000, scope=scope)
        ivan.save(key, value, scope=scope)
        reply = ivan.list(query=query)
        assert reply["facts"][0]["key"] == key and reply["pending"] > 1_000


@sqlite_only
def test_a_long_value_is_embedded_in_instalments(ivan, policy, service, embedded, elsewhere):
    ivan.save("handbook", policy)
    passes = 1
    while not service.maintenance.run(0.1):
        passes += 1
    assert passes > 1 and len(embedded) == len(set(embedded))
    embedded.clear()
    assert elsewhere(ivan).keys(query="собаки в офисе") == ["handbook"] and len(embedded) == 1


@pytest.mark.parametrize("sentence", [1, 60, 150, 230, 300, 420, 262_144])
def test_the_largest_values_vectors_fit_in_one_item(sentence):
    text = (("a" * sentence + ".\n") * (1 + 262_144 // sentence))[:262_144]
    fact = Fact(scope="user", key="k", value=make_value(text), description="note. " * 333)
    count = len(passages(fact))
    packed = fitted([(os.urandom(384), os.urandom(48 * 60))] * count, count)
    assert sum(len(vector) + len(words) for vector, words in packed) <= ITEM_BYTES


@sqlite_only
def test_a_changed_model_makes_its_own_vectors(
    ivan, load, service, embedder, elsewhere, monkeypatch
):
    load(NOTES)
    assert service.maintenance.run(60)
    monkeypatch.setattr("factkeep.service.search.searcher.EMBEDDING_SECONDS", 0)
    changed = copy.copy(embedder)
    changed.id = "another"
    other = elsewhere(ivan, changed)
    assert other.list(query=WHERE)["pending"] == 21
    assert other.service.maintenance.run(60)
    assert other.list(query=WHERE)["pending"] == 0


@sqlite_only
def test_a_store_that_takes_no_writes_is_still_searched(profile, table):
    def refuse(_):
        raise Unavailable("The disk is full.")

    table.write = refuse
    assert profile.keys(query=WHERE)[0] == "city"


@sqlite_only
def test_out_of_time_a_search_answers_from_what_it_has_and_goes_on_later(
    ivan, load, elsewhere, monkeypatch
):
    load({f"n{n}": "invoice" for n in range(2_000)})
    monkeypatch.setattr("factkeep.service.search.searcher.READING_SECONDS", 0)
    monkeypatch.setattr("factkeep.service.search.cache_pool._LEAST_SECONDS", 0.01)
    agent = elsewhere(ivan, None, model="off")
    assert "Not all facts could be read" in agent.list(query="invoice")["note"]
    while "Not all" in agent.list(query="invoice")["note"]:
        pass
    assert len(set(agent.keys(query="invoice", limit=200))) == 2_000


@sqlite_only
def test_the_cache_stays_within_its_memory(bot, load, elsewhere):
    chance = random.Random(1)
    users = [f"user{n}" for n in range(12)]
    for user in users:
        load({f"n{n}": f"{user} {chance.random()}" for n in range(150)}, user)
    agent = elsewhere(bot, None, model="off", search_memory_mb=1)
    agent.at(users[0]).list(query="warm")
    tracemalloc.start()
    for user in users:
        assert agent.at(user).list(query=user, limit=1)["facts"][0]["value"].startswith(user)
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*chalicelib*")])
    tracemalloc.stop()
    assert 2**19 < agent.service.searcher.caches.size <= 2**20
    assert sum(trace.size for trace in held.traces) < 1.3 * 2**20


@sqlite_only
def test_a_scope_larger_than_the_cache_is_searched_in_part_and_says_so(ivan, load, elsewhere):
    load({f"n{n}": f"invoice {n}" for n in range(2_000)})
    agent = elsewhere(ivan, None, model="off", search_memory_mb=1)
    assert "Only part of the project scope" in agent.list(query="invoice")["note"]
    ivan.save("home", "Казань", scope="project")
    assert agent.keys(query="казань") == ["home"]
    assert agent.service.searcher.caches.size <= 2**20


@sqlite_only
def test_a_fact_rewritten_again_and_again_does_not_grow_the_cache(ivan, elsewhere):
    agent, sizes = elsewhere(ivan, None, model="off"), []
    for number in range(12):
        ivan.save("log", f"Entry {number} of the log. " * 2_000)
        assert agent.keys(query=str(number)) == ["log"]
        sizes.append(agent.service.searcher.caches.size)
    assert max(sizes[6:]) < 1.2 * max(sizes[:6])
