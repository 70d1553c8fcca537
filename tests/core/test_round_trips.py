"""Counted at the DynamoDB client, with credentials warm and no contention."""

import pytest

from tests.support.aws import WRITES, counted

pytestmark = pytest.mark.parametrize("store", ["dynamodb"])
SCOPES = ["thread", "user", "project", "organization"]


@pytest.fixture(autouse=True)
def warm(ivan, monkeypatch):
    monkeypatch.setattr("factkeep.service.auth.authenticator.CACHE_SECONDS", 3_600)
    ivan.list()


def test_a_retrieve_that_hits_takes_one_whichever_scope_answers(ivan, dynamodb):
    for scope in SCOPES:
        ivan.save(scope, 1, scope=scope)
        with counted(dynamodb) as calls:
            assert ivan.retrieve(scope)["fact"]["scope"] == scope
        assert calls == ["BatchGetItem"]


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "1"}], ids=["plain", "retryable"])
def test_a_save_takes_two_with_its_history_and_twins(ivan, dynamodb, headers):
    agent = ivan.at("ivan", "chat-1", headers)
    for scope in SCOPES:
        for key, value in (("name", 1), ("name", 2), ("Name", 1)):
            with counted(dynamodb) as calls:
                agent.save(key, value, scope=scope, check_similar=False)
            assert calls == ["Query", "TransactWriteItems"]


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "1"}], ids=["plain", "retryable"])
def test_a_repeated_identical_save_writes_nothing(ivan, dynamodb, headers):
    ivan.save("name", "Иван")
    with counted(dynamodb) as calls:
        assert ivan.at("ivan", headers=headers).save("name", "Иван")["status"] == "unchanged"
    assert len(calls) == 1 + len(headers) and not WRITES & set(calls)
