import json
from typing import NamedTuple

import pytest

from factkeep.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def store():
    """The commands speak HTTP, and never see the store."""
    return "sqlite"


@pytest.fixture
def run(site, monkeypatch, capsys, tmp_path):
    """Runs a command against the site, in an empty folder. `status` is what it must end with."""
    monkeypatch.setenv("FACTKEEP_URL", site.url)
    monkeypatch.setenv("FACTKEEP_KEY", site.admin.key)
    monkeypatch.chdir(tmp_path)

    def run(words, *more, status=0):
        result = Result(main([*words.split(), *more]), *capsys.readouterr())
        assert result.status == status, result
        return result

    return run


@pytest.fixture
def ask(run):
    return lambda words, *more, **how: json.loads(run(words, *more, "--json", **how).out)
