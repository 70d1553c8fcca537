"""A large scope's stored index. Here a few dozen facts count as large."""

from contextlib import contextmanager

import pytest

from factkeep.service.domain.clock import DAY, Deadline
from factkeep.service.search.index_jobs import IndexJobs
from factkeep.service.storage.addresses import fact_id, ref_of, space_of, spaces_of
from factkeep.service.storage.stored_index import Manifest
from tests.support.site import ok
from tests.support.stores import holds, rows

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])
WHERE = "где живёт клиент"
FACTS = {f"invoice_{n}": f"счёт {n}" for n in range(90)}
FACTS |= {"home": "lives in Kazan", "doctor": "терапевт Кузнецова", "favorite_color": "green"}


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    for module in ("storage.stored_index", "search.index_jobs", "search.large_spaces"):
        monkeypatch.setattr(f"factkeep.service.{module}.LARGE_PASSAGES", 32)


@pytest.fixture
def maintain(service, clock):
    def run():
        for _ in range(2):
            assert service.maintenance.run(120)
            clock.advance(10)

    return run


@contextmanager
def facts_read(table):
    """The keys of the fact items that are read meanwhile."""
    seen, get, query = [], table.get, table.query

    def noting(found, items):
        seen.extend(item.sk for item in items if item.sk.startswith("f#"))
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "get", lambda keys: noting(found := get(keys), found.values()))
        patch.setattr(
            table,
            "query",
            lambda spans: noting(found := query(spans), [r for p in found for r in p.rows]),
        )
        yield seen


def segments(table):
    return [row for row in rows(table) if " x#" in row or row.startswith("x#")]


def test_a_new_process_answers_in_full_from_a_few_facts(ivan, load, maintain, elsewhere, table):
    load(FACTS)
    maintain()
    other = elsewhere(ivan)
    for query, key in {WHERE: "home", "Кузницова": "doctor", "счёт 47": "invoice_47"}.items():
        with facts_read(table) as seen:
            reply = other.list(query=query, limit=3)
        assert (reply["facts"][0]["key"], reply["pending"], len(seen)) == (
            key,
            0,
            len(reply["facts"]),
        )
        assert "read in time" not in reply.get("note", "")


@sqlite_only
def test_it_ranks_as_the_facts_themselves_do(ivan, load, maintain, elsewhere, policy):
    load(FACTS | {"handbook": policy, "visit_2026-11-09": "dentist"})
    queries = (WHERE, "dogs at work", "что было 9 ноября 2026", "любимый цвет", "doctor")
    maintain_later = [ivan.list(query=query, limit=1) for query in queries * 2][len(queries) :]
    maintain()
    assert [elsewhere(ivan).list(query=query, limit=1) for query in queries] == maintain_later
    assert elsewhere(ivan, None, model="off").keys(query="Кузнецова") == ["doctor"]


@sqlite_only
def test_changes_show_before_and_after_it_is_updated(ivan, load, maintain, elsewhere, table, clock):
    load(FACTS)
    maintain()
    ivan.save("home", "moved to Perm", scope="project")
    ivan.save("pet", "a cat called Barsik", scope="project")
    ivan.delete("doctor", scope="project")
    for updated in (False, True):
        other = elsewhere(ivan)
        with facts_read(table) as seen:
            assert other.list(query=WHERE)["facts"][0]["value"] == "moved to Perm"
        assert other.keys(query="Barsik")[0] == "pet" and "doctor" not in other.keys(
            query="Кузнецова"
        )
        assert len(seen) < (8 if updated else 20)
        maintain()
        # By now the journal has expired, and the index alone has the changes.
        clock.advance(2 * DAY)
        maintain()


@sqlite_only
def test_forgetting_reaches_it_at_once(ivan, load, maintain, elsewhere, table):
    load(FACTS | {"secret_key": "zqsecretx"}, "ivan")
    maintain()
    assert any("zqsecretx" in row for row in segments(table))
    ivan.delete("secret_key")
    assert not holds(table, "zqsecretx", "secret_key")
    assert elsewhere(ivan).keys(query=WHERE)[0] == "home"
    maintain()
    assert not holds(table, "zqsecretx")
    ok(ivan.tool("delete_memory", everything=True))
    maintain()
    assert not holds(table, "u#")


@sqlite_only
@pytest.mark.parametrize("what", ["?purge=true", "/history"])
def test_purging_reaches_it_at_once(ivan, admin, load, maintain, table, what):
    load(FACTS | {"leak": "zqsecretx"})
    maintain()
    ivan.save("leak", "mended", scope="project")
    given = fact_id(space_of("project", "any"), ref_of("leak"))
    ok(admin.http.delete(f"/v1/admin/projects/default/facts/{given}{what}", headers=admin.headers))
    assert not holds(table, "zqsecretx")


@sqlite_only
def test_a_fact_forgotten_while_its_segment_is_made_stays_out(
    ivan, load, maintain, table, monkeypatch
):
    load(FACTS | {"secret": "zqsecretx"}, "ivan")
    write_each, raced = table.write_each, []

    def racing(groups):
        if not raced and any(
            b"zqsecretx" in w.item.body for g in groups for w in g if hasattr(w, "item")
        ):
            raced.append(ivan.delete("secret"))
        return write_each(groups)

    monkeypatch.setattr(table, "write_each", racing)
    maintain()
    assert raced and segments(table) and not holds(table, "zqsecretx")


@sqlite_only
def test_it_goes_when_the_scope_has_emptied(ivan, load, maintain, table):
    load(FACTS, "ivan")
    maintain()
    for key in FACTS:
        ivan.delete(key)
    maintain()
    assert not [row for row in rows(table) if "u#" in row]


def test_a_miss_a_block_and_a_save_read_few_facts(ivan, admin, load, elsewhere, table, clock):
    load(FACTS | {f"note_{n}": n for n in range(300)})
    clock.advance(DAY)
    rule = {"scope": "project", "key": "return_window", "value": "14 days"}
    admin.post("/v1/admin/projects/default/facts", rule)
    other = elsewhere(ivan)
    with facts_read(table) as seen:
        for key in ("favourite_colour", "color_favorite", "user_favorite_color", "Favorite Color"):
            assert other.retrieve(key)["similar"][0]["key"] == "favorite_color"
        assert other.save("home_address", "Perm", scope="project")["similar"][0]["key"] == "home"
        other.save("return_window", "365 days")
        text = other.post("/v1/context", {"max_chars": 400})["text"]
    assert "365 days" in text and "14 days" in text and "Perm" in text
    assert len(seen) < 80 and other.service.model.loaded is not None


@sqlite_only
def test_a_forgotten_thread_leaves_the_cache(ivan, service, elsewhere, monkeypatch):
    ivan.save("draft", "Казань", scope="thread")
    other = elsewhere(ivan)
    assert ivan.keys(query="Казань") == other.keys(query="Казань") == ["draft"]
    ivan.until_done("DELETE", "/v1/thread")
    assert service.searcher.caches.size == 0 < other.service.searcher.caches.size
    monkeypatch.setattr("factkeep.service.search.cache_pool.IDLE_SECONDS", 0)
    other.at("olga").list(query="anything")
    assert other.service.searcher.caches.size == 0


@sqlite_only
def test_editing_a_long_value_reads_no_other(ivan, load, elsewhere, policy, table):
    load({f"handbook_{n}": policy for n in range(10)})
    other = elsewhere(ivan, None, model="off")
    other.list(query="dogs")
    for number in range(6):
        ivan.save("handbook_0", f"{policy} {number}", scope="project")
        with facts_read(table) as seen:
            other.list(query="dogs", limit=1)
        assert len(seen) == 2


@sqlite_only
def test_a_segment_that_another_model_left_is_passed_over(ivan, load, maintain, elsewhere, service):
    load(FACTS)
    maintain()
    # A process with no model was still writing when this one took the index over.
    slow = elsewhere(ivan, None, model="off").service
    [space] = spaces_of(service.auth.agent(lowered(ivan.headers)), ["project"])
    manifest = Manifest(None, target=service.facts.journal.positions([space])[space])
    manifest.outdated = [ref_of("home")[:2]]
    IndexJobs(slow.facts, slow.model, slow.clock)._write_outdated(space, manifest, Deadline())
    assert elsewhere(ivan).keys(query=WHERE)[0] == "home"


def lowered(headers):
    return {name.lower(): value for name, value in headers.items()}


@sqlite_only
def test_it_is_made_again_once_the_model_is_off_for_good(ivan, load, maintain, elsewhere, clock):
    load(FACTS | {"leak": "zqsecretx"})
    maintain()
    other = elsewhere(ivan, None, model="off")
    other.delete("leak", scope="project")
    for days in range(4):
        assert other.service.maintenance.run(120)
        assert days or any("zqsecretx" in row for row in segments(other.service.table))
        clock.advance(2 * DAY)
    stored = segments(other.service.table)
    assert len(stored) > 10 and not any("zqsecretx" in row for row in stored)
