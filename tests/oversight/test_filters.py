import pytest

from factkeep.service.domain.clock import DAY, iso
from tests.support.site import refused

FACTS = "/v1/admin/projects/default/facts"


@pytest.fixture
def keys(site, ivan, admin, clock):
    ivan.save("city", "Орёл", source="extracted")
    ivan.save("delivery", "Доставка в ОРЕЛ за 2 дня", scope="project", memory_type="procedural")
    clock.advance(2 * DAY)
    other = site.agent(agent="other")
    other.at("olga").save("home", {"город": "Орел"})
    other.save("office", {"город": "Орел"}, scope="organization")
    site.agent("shop", "other").save("motto", "x", scope="organization")
    admin.post(FACTS, {"scope": "project", "key": "rule", "value": 14})

    def keys(caller=admin, **filters):
        found, cursor = [], ""
        while cursor is not None:
            page = caller.get(FACTS, limit=1, cursor=cursor, **filters)
            found, cursor = found + page["facts"], page["next_cursor"]
        return " ".join(fact["key"] for fact in found)

    return keys


def test_by_agent_source_type_and_date(site, keys, clock):
    assert keys(agent="other") == "office home"
    assert keys(site.issue(role="admin", project="default"), agent="other") == "home"
    assert (keys(source="extracted"), keys(source="manual")) == ("city", "rule")
    assert keys(memory_type="procedural", agent="bot") == "delivery"
    yesterday = iso(clock() - DAY)[:10]
    assert (keys(since=yesterday), keys(until=yesterday)) == (
        "rule motto office home",
        "delivery city",
    )
    assert (keys(q="i", until=yesterday), keys(q="i", since=yesterday)) == (
        "delivery city",
        "office",
    )
    assert keys(user="ivan", since=yesterday) == keys(user="olga", until=yesterday) == ""


def test_inside_values_of_the_shared_scopes_or_one_user(keys, admin):
    assert keys(contains="орёл") == "office delivery"
    assert keys(contains="орел", user="ivan") == "city"
    assert keys(contains="14", scope="project") == "rule"
    assert keys(contains="delivery") == ""
    refused(admin.send("GET", FACTS, contains="x", scope="user"), 400, "user_required")
    cursor = admin.get(FACTS, limit=1)["next_cursor"]
    refused(admin.send("GET", FACTS, agent="bot", cursor=cursor), 400, "bad_cursor")
