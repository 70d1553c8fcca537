"""With maintenance running, a backlog is left to it, and it reads only what has changed."""

import pytest

from factkeep.service.domain.clock import DAY
from factkeep.service.search import embedding
from tests.support.stores import rows

pytestmark = pytest.mark.parametrize("store", ["sqlite"])
WHERE = "where do I live"


@pytest.fixture
def passages(monkeypatch):
    """Those that are embedded from now on."""
    texts, embed = [], embedding.embed_passage
    monkeypatch.setattr(
        embedding, "embed_passage", lambda e, p: texts.append(p.text) or embed(e, p)
    )
    return texts


@pytest.fixture
def service(service):
    service.searcher.leave_backlogs()
    return service


@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_search_embeds_the_fact_just_saved_and_none_of_an_import(ivan, load, passages, scope):
    load({f"n{n}": f"invoice {n}" for n in range(300)}, "ivan" if scope == "user" else None)
    assert ivan.list(query=WHERE)["pending"] == 300 and not passages
    ivan.save("home", "Казань", scope=scope, check_similar=False)
    reply = ivan.list(query=WHERE)
    assert (reply["facts"][0]["key"], reply["pending"], len(passages)) == ("home", 300, 1)


def test_no_search_waits_for_a_large_shared_fact(bot, ivan, passages):
    ivan.save(
        "handbook",
        "Staff hand each form to the office by Friday noon. " * 2_000,
        scope="project",
        check_similar=False,
    )
    assert bot.at("olga", "chat").list(query="friday")["facts"][0]["key"] == "handbook"
    assert not passages


def test_a_shared_document_that_keeps_changing_gets_a_small_share_of_searches(
    ivan, policy, passages, monkeypatch
):
    monkeypatch.setattr("factkeep.service.search.indexing._SHARED_BURST_SECONDS", 0.01)
    for number in range(4):
        ivan.save("handbook", f"{number}. {policy}", scope="project", check_similar=False)
        ivan.list(query="dogs")
    assert 0 < len(passages) <= 60


def test_a_long_fact_holds_up_no_short_one(ivan, policy, service, passages):
    ivan.save("home", "Казань", check_similar=False)
    ivan.save("handbook", policy, check_similar=False)
    assert service.maintenance.run(60)
    assert passages.index("home: Казань") < 12 < len(passages) == len(set(passages))
    assert ivan.list(query=WHERE)["pending"] == 0


def test_a_rare_save_makes_maintenance_read_that_fact_alone(
    ivan, load, service, elsewhere, table, clock, monkeypatch
):
    load({f"n{n}": f"invoice {n}" for n in range(30)})
    assert service.maintenance.run(60)
    read, get, query = [], table.get, table.query
    monkeypatch.setattr(table, "get", lambda keys: read.extend(keys) or get(keys))
    monkeypatch.setattr(table, "query", lambda spans: read.extend(spans) or query(spans))
    for number in range(3):
        clock.advance(2 * DAY)
        ivan.save("tip", number, scope="project", check_similar=False)
        ivan.list(query=WHERE)
        read.clear()
        assert elsewhere(ivan).service.maintenance.run(60)
        assert sum(key[1].startswith("f#") for key in read) == 1


def test_a_fact_that_cannot_be_embedded_stops_none_of_its_import(ivan, load, service, monkeypatch):
    load({f"n{n}": f"invoice {n}" for n in range(10)})
    embed = embedding.embed_passage
    monkeypatch.setattr(
        embedding, "embed_passage", lambda e, p: 1 / 0 if "invoice 5" in p.text else embed(e, p)
    )
    assert service.maintenance.run(60).failures.keys() == {"embed"}
    assert sum(" v#" in row for row in rows(service.table)) == 9


def test_facts_saved_with_no_model_are_embedded_once_there_is_one(ivan, load, service, elsewhere):
    load({f"n{n}": f"invoice {n}" for n in range(210)})
    assert elsewhere(ivan, None, model="off").service.maintenance.run(60)
    assert ivan.list(query=WHERE)["pending"] == 210
    assert service.maintenance.run(60) and ivan.list(query=WHERE)["pending"] == 0
