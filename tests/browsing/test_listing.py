import random

import pytest
from msgspec import Raw

from factkeep.service.domain.clock import DAY, iso
from factkeep.service.domain.facts import Fact
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.facts import Change
from tests.support.site import ok, refused

PROJECT = "/v1/admin/projects/default"


def pages(admin, route="facts", **filters):
    cursor = None
    while True:
        page = admin.get(f"{PROJECT}/{route}", cursor=cursor, **filters)
        yield page["facts"]
        if not (cursor := page["next_cursor"]):
            return


def listed(admin, field="key", route="facts", **filters):
    return [fact[field] for page in pages(admin, route, **filters) for fact in page]


@pytest.fixture
def crowd(service, clock, monkeypatch):
    """Facts of several users, newest first, with popular keys among rare ones and tied times."""
    # moto takes long over each of a page's 34 queries.
    monkeypatch.setattr("factkeep.service.storage.dynamodb.DynamoTable.shards", 2)
    chance = random.Random(7)
    uid = service.directory.projects.get("default").record.uid
    owners = [("user", f"u{n}", None) for n in range(3)]
    owners += [("thread", "u0", f"t{n}") for n in range(24)]
    wanted = [(owner, key) for owner in owners for key in ("name", "zone")]
    wanted += [(owners[n % 3], f"order {n:02}") for n in range(60)]
    chance.shuffle(wanted)
    wanted.append((owners[1], "Фамилия surname"))
    facts = []
    for number, ((scope, user, thread), key) in enumerate(wanted):
        time = iso(clock.now - number // 3)
        fields = {"version": f"{1:020}", "created_at": time, "updated_at": time}
        value = Raw(b"%d" % number)
        facts.append(Fact(scope=scope, key=key, value=value, user=user, thread=thread, **fields))
    for start in range(0, len(facts), 30):
        changes = [
            Change(space_of(f.scope, uid, f.user, f.thread), ref_of(f.key), None, f)
            for f in facts[start : start + 30]
        ]
        assert service.writer.commit(changes, service.writer.next_version(clock()), clock())
    return facts


def check(admin, expected, *, in_order=True, **filters):
    found = [fact for page in pages(admin, **filters) for fact in page]
    assert sorted(fact["value"] for fact in found) == [int(bytes(f.value)) for f in expected]
    if in_order:
        assert [fact["updated_at"] for fact in found] == [fact.updated_at for fact in expected]


def test_a_project_lists_its_own_and_the_organizations_facts_newest_first(site, admin, ivan, clock):
    for scope in ("user", "organization", "thread", "project"):
        ivan.save(scope, 1, scope=scope)
    ivan.save("user", 2)
    ivan.save("code", 1, ttl_seconds=1)
    site.agent("shop").at("ivan").save("foreign", 1)
    clock.advance(2)

    assert listed(admin, limit=3) == ["user", "project", "thread", "organization"]
    assert listed(admin, scope="Thread") == ["thread"]
    assert listed(admin, "thread", user="ivan") == [None, "chat-1"]
    assert listed(admin, user="ivan", scope="project") == listed(admin, user="iva") == []


@pytest.mark.parametrize("walked", [0, 20], ids=["by key", "by time"])
def test_any_part_of_a_key_matches_in_any_case_and_stays_text(admin, ivan, monkeypatch, walked):
    monkeypatch.setattr("factkeep.service.storage.listing._PAGES_BY_TIME", walked)
    for key in ("Зелёный чай", "50%_off", "Straße"):
        ivan.save(key, 1)
    for q, key in (("ЕЛЕНЫ", "Зелёный чай"), ("%", "50%_off"), (" STRASSE ", "Straße")):
        assert listed(admin, q=q) == [key]
    assert listed(admin, q="T") == ["Straße"]
    assert listed(admin, q="чай\x1f2") == listed(admin, q="\x00") == []


def test_a_search_finds_every_match_in_order_however_it_is_paged(admin, crowd, monkeypatch):
    monkeypatch.setattr("factkeep.service.storage.listing._PAGES_BY_TIME", 1)
    check(admin, crowd, limit=50)
    for q, limit in (("name", 9), ("order", 25), ("r 5", 4), ("фамилия", 1), ("nothing", 5)):
        check(admin, [fact for fact in crowd if q in fact.key.lower()], q=q, limit=limit)


def test_a_search_that_runs_out_of_time_carries_on_to_the_last_match(admin, crowd, monkeypatch):
    monkeypatch.setattr("factkeep.service.storage.listing._PAGES_BY_TIME", 1)
    monkeypatch.setattr("factkeep.service.domain.limits.WORK_SECONDS", 0)
    monkeypatch.setattr("factkeep.service.storage.sqlite.table._NAMES_AT_ONCE", 1)
    assert [] in list(pages(admin, q="surname", limit=2))
    check(admin, crowd[-1:], q="surname", limit=2)
    check(admin, [f for f in crowd if "name" in f.key], in_order=False, q="name", limit=7)
    check(admin, [f for f in crowd if "r 1" in f.key], in_order=False, q="r 1", limit=4)


def test_keys_that_start_with_the_text_come_without_a_look_at_all_others(admin, crowd, monkeypatch):
    monkeypatch.setattr("factkeep.service.storage.listing._PAGES_BY_TIME", 0)
    monkeypatch.setattr("factkeep.service.storage.index_queries._STEPS_AFTER_PREFIX", 1)
    monkeypatch.setattr("factkeep.service.storage.sqlite.table._NAMES_AT_ONCE", 1)
    first, *later = pages(admin, q="name")
    assert later and [fact["key"] for fact in first].count("name") == 27
    check(admin, [fact for fact in crowd if "name" in fact.key], in_order=False, q="name")


@pytest.mark.parametrize("most_sorted", [1, 10_000], ids=["too many to sort", "few"])
def test_one_users_facts_come_with_their_threads(admin, crowd, monkeypatch, most_sorted):
    monkeypatch.setattr("factkeep.service.storage.index_queries._MOST_FACTS_SORTED", most_sorted)
    own = [fact for fact in crowd if fact.user == "u0"]
    check(admin, own, user="u0", limit=30)
    check(
        admin, [f for f in own if f.key == "zone" and f.thread], user="u0", q="zo", scope="thread"
    )


def test_large_values_end_a_page_early_with_a_cursor(admin, ivan):
    for number in range(5):
        ivan.save(f"k{number}", "x" * 250_000)
    assert [len(page) for page in pages(admin)] == [3, 2]


def test_a_cursor_keeps_to_its_filter(admin, ivan):
    for key in "ab":
        ivan.save(key, 1)
    cursor = admin.get(f"{PROJECT}/facts", limit=1)["next_cursor"]
    refused(admin.send("GET", f"{PROJECT}/facts", q="a", cursor=cursor), 400, "bad_cursor")


def test_deleted_shared_facts_are_listed_until_restored_or_too_old(admin, ivan, clock):
    for scope in ("project", "organization", "user"):
        ivan.save(scope, 1, scope=scope)
        ivan.delete(scope, scope=scope)
    assert (listed(admin), listed(admin, route="deleted")) == ([], ["organization", "project"])

    fact = admin.get(f"{PROJECT}/deleted")["facts"][0]
    ok(admin.send("POST", f"{PROJECT}/facts/{fact['id']}/restore", {"version": fact["version"]}))

    assert (listed(admin), listed(admin, route="deleted")) == (["organization"], ["project"])
    clock.advance(31 * DAY)
    assert listed(admin, route="deleted") == []
