import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from factkeep import Memory
from tests.connect.scripted import scripted_model

HERE = Path(__file__).parent


@pytest.fixture
def store():
    """Nothing here depends on the store, but for the tests that ask for both."""
    return "sqlite"


@pytest.fixture
def memory(site, bot):
    """Over HTTP, with every scope, and with no user or thread."""
    with Memory(site.url, bot.key) as memory:
        yield memory


@pytest.fixture
def model(monkeypatch):
    with scripted_model() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def _installed(name):
    manifest = HERE / "node_modules" / name / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None


@pytest.fixture(scope="session")
def node():
    """Runs Node in this folder, with the packages that package.json pins."""
    if not (shutil.which("node") and shutil.which("npm")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Node.js 20 or later, with npm, is needed for the TypeScript and conformance tests.")
    pinned = json.loads((HERE / "package.json").read_text())["devDependencies"]
    (HERE / "node_modules").mkdir(exist_ok=True)
    with FileLock(HERE / "node_modules" / ".lock"):
        if any(_installed(name) != version for name, version in pinned.items()):
            quietly = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run([shutil.which("npm"), "install", *quietly], cwd=HERE, check=True)

    def run(*arguments, input=None, check=True):
        done = subprocess.run(
            ["node", *map(str, arguments)], cwd=HERE, input=input, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    return run
