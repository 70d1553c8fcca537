"""These tests use the real model. `factkeep model` prepares it, or else the first one does."""

from contextlib import closing

import httpx
import pytest

from benchmarks.harness import fill
from factkeep.service.api.app import App
from factkeep.service.bootstrap import Service
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.values import make_value
from factkeep.service.search.meaning import embed_query
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.model.preparation import prepare
from tests.support.servers import ThreadServer
from tests.support.site import Caller


@pytest.fixture(scope="session")
def model_folder():
    return prepare("")


@pytest.fixture(scope="session")
def embedder(model_folder):
    return Embedder(model_folder)


@pytest.fixture
def settings(settings, model_folder):
    return settings.model_copy(update={"model": str(model_folder)})


@pytest.fixture
def service(service, embedder):
    service.model.loaded = embedder
    return service


@pytest.fixture
def elsewhere(service, embedder):
    """Makes the same caller on another instance, which has the store but no memory of it."""
    with closing(ThreadServer()) as server, httpx.Client(base_url=server.url, timeout=60) as http:

        def start(caller, loaded=embedder, fetch_model=False, **settings):
            other = Service(
                service.settings.model_copy(update=settings),
                service.table,
                service.clock,
                fetch_model=fetch_model,
            )
            other.model.loaded = loaded
            server.handler = App(other.settings, other)
            same = Caller(http, caller.key, headers=caller.headers)
            same.service = other
            return same

        yield start


@pytest.fixture
def load(service):
    """Stores many facts at once, as an import does. They are the project's, or the user's."""

    def store(values, user=None):
        scope = "user" if user else "project"
        facts = (
            Fact(scope=scope, user=user, key=k, value=make_value(v)) for k, v in values.items()
        )
        fill(service, facts)

    return store


@pytest.fixture
def no_time_to_embed(monkeypatch):
    monkeypatch.setattr("factkeep.service.search.searcher.EMBEDDING_SECONDS", 0)


@pytest.fixture
def embedded(embedder, monkeypatch):
    """The texts that go through the model from now on."""
    embed_query(embedder, "warm")
    texts, encode = [], embedder.encode
    monkeypatch.setattr(embedder, "encode", lambda text: texts.append(text) or encode(text))
    return texts


@pytest.fixture
def profile(ivan):
    for key, value in {
        "name": "Иван Соколов",
        "city": "Казань",
        "favorite_color": "зелёный",
        "pet": "кот Барсик",
        "job_title": "бухгалтер",
        "allergy": "арахис",
    }.items():
        ivan.save(key, value)
    return ivan


@pytest.fixture(scope="session")
def policy():
    """A long text with one rule far inside it."""
    parts = [f"Section {n}. Staff fill in form {n} and hand it to the office." for n in range(60)]
    parts[41] = "Dogs may come to work on Fridays if they are kept on a leash."
    return "\n".join(parts)
