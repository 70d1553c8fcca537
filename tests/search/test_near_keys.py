import pytest

pytestmark = pytest.mark.parametrize("store", ["sqlite"])


def similar(agent, key, **more):
    reply = agent.retrieve(key, **more)
    assert not reply["found"]
    return [fact["key"] for fact in reply["similar"]]


def test_a_miss_offers_keys_spelled_alike_without_the_model(profile, elsewhere, load):
    load({f"order_{n}": n for n in range(100)} | {"любимое_блюдо": "плов", "favorite_food": "суп"})
    agent = elsewhere(profile, None)
    for asked, meant in {
        "favourite_colour": "favorite_color",
        "FavoriteColor": "favorite_color",
        "color_favorite": "favorite_color",
        "colour": "favorite_color",
        "user_name": "name",
        "naem": "name",
        "home_city": "city",
        "allergies": "allergy",
        "job": "job_title",
        "любимые блюда": "любимое_блюдо",
    }.items():
        assert similar(agent, asked) == [meant], asked
    assert similar(agent, "order 17")[0] == "order_17"
    assert (
        similar(agent, "favorite_song") == similar(agent, "passport") == similar(agent, "?") == []
    )
    assert agent.retrieve("Name")["similar"][0]["value"] == "Иван Соколов"
    assert agent.service.model.loaded is None


def test_a_loaded_model_adds_keys_that_mean_the_same(profile):
    assert similar(profile, "город")[0] == "city"
    assert similar(profile, "profession")[0] == "job_title"
    assert similar(profile, "quantum_entanglement") == []


def test_suggestions_follow_changes_and_expiry(ivan, clock):
    ivan.save("color", "red")
    assert similar(ivan, "colour") == ["color"]
    ivan.delete("color")
    ivan.save("colors", "blue", ttl_seconds=60)
    assert similar(ivan, "colour") == ["colors"]
    clock.advance(61)
    assert similar(ivan, "colour") == []


def test_a_twin_is_offered_even_from_a_scope_too_large_to_hold(ivan, load, elsewhere):
    load({f"Key number {n}": n for n in range(3_000)})
    agent = elsewhere(ivan, None, search_memory_mb=1)
    for n in range(0, 3_000, 500):
        assert similar(agent, f"key_number_{n}")[0] == f"Key number {n}"
