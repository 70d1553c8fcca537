import pytest

from factkeep.service.domain.placeholders import check_real_id
from tests.support.site import ok, refused

PROJECT = "/v1/admin/projects/default"
PLACEHOLDERS = [
    *(
        "{{LIBRECHAT_USER_ID}}",
        "tg-{{ user.id }}",
        "${userId}",
        "{user_id}",
        "$USER_ID",
        "<user_id>",
    ),
    *(
        "undefined",
        "null",
        "NULL",
        "None",
        "[object Object]",
        "NaN",
        "<nil>",
        "tg:undefined",
        '"null"',
    ),
    *(" ", "\t", "\u200b", "%s", "{}", "\u200e"),
    *("user_null", "null-null", "chat-id-null", "(none)", "Optional.empty", "auth0|undefined"),
    *("{ user_id }", "{user-id}", "$(USER_ID)", "$user.id", "<id пользователя>", "[[user]]"),
]
REAL = ["0", "Nan", "Nil", "dev_null", "nonesuch", "null@example.com", "<1@mail.example>", "иван"]
REAL += ["{550e8400-e29b-41d4-a716-446655440000}", "$RCAnonymousID:8f3a", "$Rqnc-F-dvnEYJTy"]


@pytest.mark.parametrize("text", PLACEHOLDERS)
def test_a_placeholder_is_known(text):
    with pytest.raises(ValueError, match=r"blank|template|missing value"):
        check_real_id(text)


@pytest.mark.parametrize("text", REAL)
def test_an_odd_id_is_still_an_id(text):
    assert check_real_id(text) == text


@pytest.mark.parametrize("text", ["{{LIBRECHAT_USER_ID}}", "undefined"])
def test_agents_are_refused_by_name_and_admins_can_clean_up(bot, admin, text):
    for kind, agent in {"user": bot.at(text, "chat"), "thread": bot.at("ivan", text)}.items():
        error = refused(agent.tool("list_memories"), 400, "bad_identity")
        assert text in error and f"X-{kind.title()}-Id" in error
    assert text in refused(bot.send("POST", "/v1/tokens", {"user": text}), 400)
    key = {"role": "agent", "project": "default", "agent": "bot", "user": text}
    assert text in refused(admin.send("POST", "/v1/admin/keys", key), 400)

    admin.post(f"{PROJECT}/facts", {"scope": "user", "user": text, "key": "k", "value": 1})
    assert len(admin.get(f"{PROJECT}/facts", user=text)["facts"]) == 1
    assert admin.until_done("POST", f"{PROJECT}/erase", {"user": text}) == 1


def test_an_empty_user_header_does_not_make_a_thread_anonymous(bot):
    call = bot.at("", "1").tool("save_memory", key="k", value=1, scope="thread")
    assert "blank" in refused(call, 400, "user_required")


def test_what_n8n_adds_to_a_call_is_passed_over(ivan):
    def call(**arguments):
        params = {"name": "save_memory", "arguments": {"key": "k", "value": "v", **arguments}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return ok(ivan.send("POST", "/mcp", body))["result"]

    added = {"toolCallId": "call_1", "sessionId": "s", "chatInput": "hi", "action": "sendMessage"}
    assert not call(**added)["isError"] and ivan.value("k") == "v"
    assert "user_id" in call(**added, user_id="olga")["content"][0]["text"]


def test_a_star_lists(ivan, fill):
    fill(15)
    assert ivan.list(query="*") == ivan.list(query=" * ") == ivan.list()
    assert (len(ivan.list()["facts"]), len(ivan.list(query="key")["facts"])) == (15, 10)
