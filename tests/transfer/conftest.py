import io
import json
import re

import pytest

from factkeep import Admin
from factkeep.client.transfer import export_file, import_file
from factkeep.files import reading
from factkeep.service.domain import limits


class Files:
    """Import and export as the client does them, with a record of the requests."""

    def __init__(self, admin):
        self.admin = admin
        self.requests = []

    def post(self, path, body):
        self.requests.append(body)
        return self.admin.request("POST", path, body)

    def load(self, content, project="default", **options):
        if isinstance(content, list):
            content = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in content)
        data = content.encode() if isinstance(content, str) else content
        return import_file(self.post, io.BytesIO(data), project=project, **options)

    def dump(self, project="default", **options):
        export_file(self.post, target := io.BytesIO(), project=project, **options)
        return target.getvalue()

    def lines(self, project="default", **options):
        """As text, so that 1.0 differs from 1 and 1.10 from 1.1."""
        unstamped = re.sub(rb',"export_stamp":"\w+"', b"", self.dump(project, **options))
        return sorted(unstamped.splitlines())

    def records(self, project="default", **options):
        return [json.loads(line) for line in self.dump(project, **options).splitlines()]

    def values(self, project="default"):
        return {record["key"]: record["value"] for record in self.records(project)}

    def problems(self, content, **options):
        report = self.load(content, **options)
        assert not report.written
        return {problem.row: f"{problem.code}: {problem.message}" for problem in report.problems}


@pytest.fixture
def files_as(site):
    clients = []

    def open_files(key):
        clients.append(Admin(site.url, key, retries=0))
        return Files(clients[-1])

    yield open_files
    for client in clients:
        client.close()


@pytest.fixture
def files(site, files_as):
    return files_as(site.admin.key)


@pytest.fixture
def empty_store(tmp_path):
    """Another organization, on SQLite."""
    with Admin(data=tmp_path / "other") as admin:
        yield Files(admin)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", 7)


@pytest.fixture
def no_time(monkeypatch):
    """Each request does the least that it can."""
    return lambda: monkeypatch.setattr(limits, "WORK_SECONDS", 0)
