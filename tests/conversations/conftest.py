import pytest

from tests.support.talk import Talk


@pytest.fixture
def bot(site):
    return site.agent(conversations=True)


@pytest.fixture
def ivan(bot):
    return Talk(bot, "ivan", "chat-1")
