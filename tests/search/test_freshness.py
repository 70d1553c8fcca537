"""Search follows the store: across instances, deletions, expiry, erasure and half-seen writes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from factkeep.service.domain.clock import DAY
from tests.support.aws import counted
from tests.support.stores import rows

WHERE = "где живёт клиент"
ERASE = "/v1/admin/projects/default/erase"
sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


def values(agent, query=WHERE):
    return [fact["value"] for fact in agent.list(query=query)["facts"]]


def derived(table):
    return [row for row in rows(table) if " v#" in row or " w#" in row]


def test_another_instance_sees_each_change_in_its_very_next_search(ivan, elsewhere, clock):
    other = elsewhere(ivan)
    ivan.save("drink", "tea")
    assert "Казань" not in values(other)
    ivan.save("city", "Казань")
    assert values(other)[0] == "Казань"
    ivan.save("city", "Пермь", ttl_seconds=60)
    assert values(other)[0] == "Пермь" and "Казань" not in values(other, "Казань")
    clock.advance(61)
    assert "Пермь" not in values(other)
    ivan.save("city", "Омск", scope="project")
    assert values(other)[0] == "Омск"
    ivan.delete("city", scope="project")
    assert "Омск" not in values(other)


def test_a_replaced_values_vector_never_matches(ivan, elsewhere, monkeypatch):
    ivan.save("n1", "He adopted a puppy")
    assert ivan.keys(query="собака") == ["n1"]
    ivan.save("n1", "The quarterly tax report is due")
    monkeypatch.setattr("factkeep.service.search.searcher.EMBEDDING_SECONDS", 0)
    for agent in (ivan, elsewhere(ivan)):
        reply = agent.list(query="собака")
        assert (reply["facts"], reply["pending"]) == ([], 1)


def test_an_erased_user_starts_empty_in_a_warm_instance(admin, ivan, elsewhere, service, table):
    other = elsewhere(ivan)
    for key in ("city", "a", "b", "c"):
        ivan.save(key, "Казань")
    assert values(other) and service.maintenance.run(60) and len(derived(table)) == 4
    admin.until_done("POST", ERASE, {"user": "ivan"})
    assert derived(table) == []
    ivan.save("town", "Пермь")
    assert values(other) == ["Пермь"]


@pytest.mark.parametrize("embedder_of", ["search", "maintenance"])
def test_a_late_vector_is_not_written_for_an_erased_fact(
    admin, ivan, service, table, embedder, monkeypatch, embedder_of
):
    ivan.save("city", "Казань")
    encode = embedder.encode

    def erase_meanwhile(text):
        admin.until_done("POST", ERASE, {"user": "ivan"})
        return encode(text)

    monkeypatch.setattr(embedder, "encode", erase_meanwhile)
    if embedder_of == "search":
        assert values(ivan) == []
    else:
        assert service.maintenance.run(60)
    assert derived(table) == []


@sqlite_only
def test_an_instance_that_outslept_the_journal_reads_the_scope_again(ivan, service, clock):
    ivan.save("drink", "tea")
    values(ivan)
    ivan.save("city", "Казань")
    clock.advance(2 * DAY)
    assert service.maintenance.run(60)
    assert values(ivan)[0] == "Казань"


@sqlite_only
@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize("hidden", [("f#",), ("f#", "l#")])
def test_a_write_first_seen_half_applied_is_found_next_time(ivan, service, table, warm, hidden):
    ivan.save("drink", "tea")
    if warm:
        values(ivan)
    write, held_back = table.write, []

    def write_the_head_first(writes):
        held_back.extend(w for w in writes if w.item.sk.startswith(hidden))
        write([w for w in writes if w not in held_back])

    table.write = write_the_head_first
    ivan.save("city", "Казань")
    del table.write
    assert "Казань" not in values(ivan)
    table.write(held_back)
    assert values(ivan)[0] == "Казань"


@sqlite_only
def test_parallel_writers_each_find_what_they_just_saved(bot):
    def work(name):
        agent = bot.at(name)
        for number in range(8):
            agent.save(f"slot_{name}", f"{name}{number}", scope="project")
            assert values(agent, f"{name}{number}")[0] == f"{name}{number}"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, ["anna", "boris", "vera", "gleb"]))


@pytest.mark.parametrize("store", ["dynamodb"])
def test_a_warm_search_reads_only_heads_and_hits(ivan, load, service, dynamodb, monkeypatch):
    monkeypatch.setattr("factkeep.service.auth.authenticator.CACHE_SECONDS", 3_600)
    load({f"n{n}": f"invoice {n}" for n in range(30)} | {"city": "Казань"})
    while ivan.list(query=WHERE)["pending"]:
        pass
    with counted(dynamodb) as calls:
        assert values(ivan)[0] == "Казань"
    assert calls == ["BatchGetItem"] * 2

    ivan.save("city", "Пермь", scope="project")
    query, read = service.table.query, []
    monkeypatch.setattr(service.table, "query", lambda spans: read.extend(spans) or query(spans))
    assert values(ivan)[0] == "Пермь"
    assert [span.low[:2] for span in read] == ["l#"]


@pytest.mark.parametrize("store", ["dynamodb"])
def test_a_scope_read_in_parallel_parts_is_whole(ivan, load, elsewhere, monkeypatch):
    monkeypatch.setattr("factkeep.service.search.scope_cache._FACTS_AT_ONCE", 3)
    load({f"n{n}": "invoice" for n in range(60)})
    assert len(set(elsewhere(ivan, None, model="off").keys(query="invoice"))) == 60
