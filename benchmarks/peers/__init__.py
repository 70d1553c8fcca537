"""mem0 and LangGraph's SqliteStore, each in its own environment and process.

`python -m benchmarks.peers` makes the environments. Then:

    with Peer("mem0", folder) as peer:
        peer.fill("ivan", [(key, text, vector), ...])
        reply, seconds = peer.call("search", "ivan", "where does he live", 5)

Both are given factkeep's own embedder. A call is timed inside the peer's process, so the pipe is
not counted. `drivers.py` has the operations: save, get, list and search.
"""

import os
import pickle
import subprocess
from pathlib import Path

from factkeep.service.search.model.preparation import prepare

NAMES = ("mem0", "SqliteStore")
HOME = Path(os.environ.get("FACTKEEP_PEERS", "~/.cache/factkeep-peers")).expanduser()
ROOT = Path(__file__).parents[2]

_QUIET = {
    "MEM0_TELEMETRY": "False",
    "ANONYMIZED_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


def installed(name):
    return (HOME / name / "ready").exists()


class Peer:
    def __init__(self, name, folder):
        if not installed(name):
            raise SystemExit(f"{name} is not installed: run `python -m benchmarks.peers`.")
        self.name = name
        folder.mkdir(parents=True, exist_ok=True)
        drivers = Path(__file__).with_name("drivers.py")
        self._process = subprocess.Popen(
            [HOME / name / "bin" / "python", drivers, name, folder, prepare()],
            env=os.environ
            | _QUIET
            | {"PYTHONPATH": str(ROOT / "chalicelib"), "MEM0_DIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def call(self, operation, *arguments):
        """The operation's result, and the seconds that it took."""
        pickle.dump((operation, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def fill(self, user, facts):
        """Stores (key, text, vector) triples as `save` would, but in bulk and with no model."""
        for start in range(0, len(facts), 1_000):
            self.call("fill", user, facts[start : start + 1_000])
