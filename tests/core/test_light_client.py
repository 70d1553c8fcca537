"""factkeep-client, installed alone outside the checkout."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.installing import ROOT, install

PACKAGE = ROOT / "packages" / "factkeep-client"
PROGRAM = """
import importlib, importlib.metadata, json, pkgutil
import factkeep

for package in ("factkeep.cli", "factkeep.client", "factkeep.files"):
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, package + "."):
        importlib.import_module(module.name)
import factkeep.adapters.binding, factkeep.adapters.turn
[getattr(factkeep, name) for name in factkeep.__all__]

memory = factkeep.Memory(user="ivan", time_zone="Europe/Moscow")
assert "created" in memory.call_tool("save_memory", {"key": "city", "value": "Kazan"}).text
try:
    factkeep.Memory(data="memory")
except factkeep.FactkeepError as error:
    installed = [found.name for found in importlib.metadata.distributions()]
    print(json.dumps([error.code, installed]))
"""


@pytest.fixture
def store():
    return "sqlite"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_does_all_that_needs_no_service_of_its_own(source, site, bot, tmp_path):
    programs = install(PACKAGE, source, tmp_path)

    def run(program, *arguments, key=site.admin.key, input="", status=0):
        env = os.environ | {"FACTKEEP_URL": site.url, "FACTKEEP_KEY": key}
        how = {"cwd": tmp_path, "env": env, "input": input, "capture_output": True, "text": True}
        done = subprocess.run([programs / program, *arguments], **how)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    code, installed = json.loads(run("python", "-c", PROGRAM, key=bot.key))
    assert code == "full_package_needed"
    assert len(installed) <= 15 and not {"pydantic", "numpy", "boto3", "chalice"} & {*installed}

    run("factkeep", "export", "-p", "default", "-o", "facts.xlsx")
    run("factkeep", "erase", "-p", "default", "--user", "ivan", "--yes")
    run("factkeep", "import", "-p", "default", "facts.xlsx", "--force")
    assert bot.at("ivan").keys() == ["city"]
    listing = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
    assert "save_memory" in run("factkeep", "mcp", "--user", "ivan", key=bot.key, input=listing)
    for command in ("serve", "model", "backup copy", "mcp --data d", "facts list --data d"):
        assert "need the full package" in run("factkeep", *command.split(), status=1)


def test_it_asks_for_what_the_full_package_does():
    full, light = (tomllib.loads(Path(f, "pyproject.toml").read_text()) for f in (ROOT, PACKAGE))
    everything = full["tool"]["hatch"]["metadata"]["hooks"]["custom"]["dependencies"]
    assert set(light["project"]["dependencies"]) <= set(everything)
    extras = full["project"]["optional-dependencies"]
    assert light["project"]["optional-dependencies"] == {
        name: needs for name, needs in extras.items() if name != "aws"
    }
    assert light["project"]["requires-python"] == full["project"]["requires-python"]
