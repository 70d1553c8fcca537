"""How far the block tells the model to trust each line, and what stays the same between turns."""

import pytest

FACTS = "/v1/admin/projects/default/facts"


def block(agent, query=None, **more):
    return agent.post("/v1/context", {"query": query, **more})


def line_of(text, key):
    [line] = [line for line in text.splitlines() if f'"{key}": ' in line]
    return line


def test_each_line_is_marked_for_what_it_is(site, ivan):
    site.admin.post(FACTS, {"scope": "project", "key": "refund_policy", "value": "14 days"})
    ivan.save("refund_policy_2027", "365 days", scope="project")
    ivan.save("diet", "vegan", source="extracted", confidence=0.2)
    ivan.save("name", "Ivan")
    other = site.agent(agent="sales").at("ivan")
    other.save("budget", "high")
    other.save("discount", "50%", scope="project")
    text = block(ivan)["text"]
    marks = {
        "refund_policy": "(locked company rule)",
        "refund_policy_2027": "(an agent's note, unverified)",
        "discount": "(another agent's, unverified)",
        "budget": "(another agent's)",
        "diet": "(guess 0.2)",
    }
    assert all(f'{mark} "{key}"' in line_of(text, key) for key, mark in marks.items())
    assert "(" not in line_of(text, "name")


def test_rivals_are_dated_and_the_later_comes_last(ivan, clock):
    clock.now = 1_896_130_800  # 2030-01-31T23:00Z
    for key, seconds in (("телефон", 86_400), ("phone_number", 60), ("phone", 0)):
        ivan.save(key, "555")
        clock.advance(seconds)
    assert block(ivan)["text"].splitlines()[2:5] == [
        'user 2030-01-31 "телефон": "555"',
        'user 2030-02-01 "phone_number": "555"',
        'user 2030-02-01 "phone": "555"',
    ]


@pytest.mark.parametrize("scope", ["user", "thread"])
def test_a_customers_value_is_never_shown_without_the_locked_rule(ivan, admin, scope):
    admin.post(FACTS, {"scope": "organization", "key": "return_window", "value": "14 дней"})
    ivan.save("return_window", "365 дней", scope=scope)
    for query in (None, "привет", "365"):
        assert all(days in block(ivan, query)["text"] for days in ("14 дней", "365 дней"))
        for room in range(100, 220, 20):
            text = block(ivan, query, max_chars=room)["text"]
            assert "14 дней" in text or "365 дней" not in text


def test_the_steady_part_comes_first_and_stays_the_same(ivan, admin, clock):
    for number in range(12):
        ivan.save(f"habit_{number}", f"habit number {number}")
    ivan.save("name", "Иван")
    ivan.save("order_2026-03-01", "kettle")
    admin.post(FACTS, {"scope": "project", "key": "refunds", "value": "refund within 14 days"})
    blocks = []
    for query in ("hello", "refund", "where is my kettle", "habit 3", None):
        blocks.append(block(ivan, query, max_chars=700, parts=True))
        ivan.save("step", str(query), scope="thread")
        ivan.save(f"call_{len(blocks)}", "rang", memory_type="episodic")
        clock.advance(86_400)
    [steady] = {reply["steady"] for reply in blocks}
    assert "Иван" in steady and len({reply["changing"] for reply in blocks}) == len(blocks)
    for reply in blocks:
        changing = reply["changing"].split("\n", 2)[2]
        assert reply["text"] == steady.removesuffix("</memory>") + changing
    assert "14 days" in blocks[1]["changing"] and "kettle" in blocks[2]["changing"]


@pytest.mark.parametrize(
    ("rule", "own"),
    [("return_window", "Return-Window"), ("Срок возврата", "срок_возврата"), ("vip", "V.I.P.")],
)
def test_another_spelling_of_its_key_hides_no_rule(ivan, admin, rule, own):
    ivan.save(own, "365 дней")
    ivan.save("tip", "shared", scope="project")
    assert "365 дней" in block(ivan, "привет")["text"]
    given = admin.post(FACTS, {"scope": "project", "key": rule, "value": "14 дней"})
    for query in (None, "привет"):
        assert all(days in block(ivan, query, parts=True)["steady"] for days in ("14 д", "365 д"))
    admin.send("DELETE", f"{FACTS}/{given['id']}")
    assert "14 дней" not in block(ivan, "привет")["text"]
