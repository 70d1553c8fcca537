"""The storage tests again, on a second emulator, which refuses items that DynamoDB would."""

import random

import pytest

from factkeep.service.domain import limits
from tests.core.conftest import fill, path_of, project_uid  # noqa: F401
from tests.core.test_curation import *  # noqa: F403
from tests.core.test_forgetting import *  # noqa: F403
from tests.core.test_saving import *  # noqa: F403
from tests.core.test_table import *  # noqa: F403
from tests.promises.effort import EFFORT
from tests.promises.machine import explore, new_world
from tests.support.aws import client_of


@pytest.fixture(scope="module")
def dynamodb(ministack):
    return client_of(ministack)


@pytest.fixture
def store():
    return "dynamodb"


def test_random_calls_agree_with_a_plain_model(dynamodb, thread_server):
    explore(lambda exits: new_world(exits, thread_server, dynamodb), 2 * EFFORT)


def test_a_fact_at_every_limit_that_hardly_compresses_fits(site):
    # This much random text holds something that reads as a password.
    bot = site.agent("shop", secrets="allow")
    dice = random.Random(0)

    def text(letters, length):
        return "".join(dice.choices(letters, k=length))

    wide = [chr(code) for code in range(0x20000, 0x2A000)]
    agent = bot.at(text(wide, limits.ID_BYTES // 4), text(wide, limits.ID_BYTES // 4))
    key, description = text(wide, limits.KEY_CHARS), text(wide, limits.DESCRIPTION_CHARS)
    for _ in range(2):
        # Control characters take six bytes each in JSON.
        value = text([chr(code) for code in range(128)], limits.VALUE_BYTES)
        agent.save(key, value, scope="thread", description=description)
    assert agent.value(key) == value and agent.delete(key, scope="thread")["deleted"]
