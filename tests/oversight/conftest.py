import pytest

from factkeep.service.api.app import App
from factkeep.service.bootstrap import Service
from tests.support.servers import ThreadServer
from tests.support.site import Site

REVIEWED = {"thread": "write", "user": "write", "project": "propose", "organization": "propose"}


@pytest.fixture
def proposer(site):
    """An agent that may only propose shared facts, talking to ivan."""
    return site.agent(agent="helper", scopes=REVIEWED).at("ivan", "chat-1")


@pytest.fixture
def events(admin):
    def events(caller=admin, **filters):
        return caller.get("/v1/admin/audit", **filters)["events"]

    return events


@pytest.fixture
def second(settings, table, clock, site):
    """Another instance on the same store."""
    server, service = ThreadServer(), Service(settings, table, clock)
    server.handler = App(settings, service)
    other = Site(server.url, site.admin.key)
    other.service = service
    with other.http:
        yield other
    server.close()
