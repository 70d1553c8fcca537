import pytest
from msgspec import Raw

from factkeep.service.domain.clock import iso
from factkeep.service.domain.facts import Fact
from factkeep.service.storage.addresses import fact_id, ref_of, space_of
from factkeep.service.storage.facts import Change


@pytest.fixture
def project_uid(service):
    return service.directory.projects.get("default").record.uid


@pytest.fixture
def path_of(project_uid):
    """The admin route of a fact in the project `default`."""

    def path(key, scope="user", user="ivan", thread="chat-1"):
        space = space_of(scope, project_uid, user, thread)
        return f"/v1/admin/projects/default/facts/{fact_id(space, ref_of(key))}"

    return path


@pytest.fixture
def fill(service, project_uid):
    """Gives ivan many facts in few transactions, since moto copies the table for each."""

    def fill(count):
        keys = [f"key-{number:04}" for number in range(count)]
        space = space_of("user", project_uid, "ivan")
        for start in range(0, count, 90):
            now = service.clock()
            stamp = service.writer.next_version(now)
            common = {"version": stamp, "created_at": iso(now), "updated_at": iso(now)}
            facts = (
                Fact(scope="user", user="ivan", key=key, value=Raw(b"1"), **common)
                for key in keys[start : start + 90]
            )
            changes = [Change(space, ref_of(fact.key), None, fact) for fact in facts]
            assert service.writer.commit(changes, stamp, now)
        return keys

    return fill
