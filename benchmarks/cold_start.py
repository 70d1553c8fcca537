"""From process start to the first reply of the Lambda zip: python -m benchmarks.cold_start

The zip runs on its own Python against moto on loopback. Beside it runs a bare handler that uses the
same libraries, from the same zip, for one read. Lambda's own start and download are not included.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.harness import scratch, show
from factkeep.service.bootstrap import Service
from factkeep.service.settings import Settings
from factkeep.service.storage.dynamodb import make_client
from factkeep.service.storage.schema import create_table
from infra import package, target
from tests.infra.runtime import SCHEDULED, Function, gateway_event
from tests.support.aws import moto_server

TABLE = "cold-start"
VARIABLES = {"FACTKEEP_TABLE": TABLE, "FACTKEEP_TENANT": "benchmark", "OPENBLAS_NUM_THREADS": "1"}
FACTS = 50

BARE = """
import os

import boto3
import chalice
import msgspec
from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics
from pydantic import BaseModel

app = chalice.Chalice("bare", configure_logs=False)
log = Logger(service="bare")
client = boto3.client("dynamodb")


class Call(BaseModel):
    key: str


@app.route("/v1/tools/{name}", methods=["POST"])
def retrieve(name):
    call = Call.model_validate(msgspec.json.decode(app.current_request.raw_body))
    key = {"pk": {"S": "bare"}, "sk": {"S": call.key}}
    client.get_item(TableName=os.environ["FACTKEEP_TABLE"], Key=key, ConsistentRead=True)
    metrics = EphemeralMetrics(namespace="bare", service="bare")
    metrics.add_metric("Calls", "Count", 1)
    metrics.flush_metrics()
    return msgspec.json.encode({"found": False}).decode()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", type=Path, help="a built package's folder")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with scratch() as root, moto_server() as endpoint:
        folder = options.package
        built = package.Package.open(folder) if folder else package.build(root / "dist")
        with zipfile.ZipFile(built.zip) as archive:
            archive.extractall(root)
        (root / "bare.py").write_text(BARE)
        subprocess.run([target.interpreter(), "-m", "py_compile", root / "bare.py"], check=True)
        measure(root, endpoint, options.rounds)


def measure(root: Path, endpoint: str, rounds: int) -> None:
    headers = [("Authorization", f"Bearer {set_up(endpoint)}"), ("X-User-Id", "ivan")]

    def start(handler: str) -> closing[Function]:
        return closing(Function(root, handler, VARIABLES, endpoint, subprocess.DEVNULL))

    def call(function: Function, tool: str, **arguments: str) -> Any:
        body = json.dumps(arguments).encode()
        reply = function.invoke(
            gateway_event(["/v1/tools/{name}"], "POST", f"/api/v1/tools/{tool}", headers, body)
        )
        assert reply["statusCode"] == 200, reply
        return json.loads(reply["body"])

    with start("app.app") as api, start("app.maintenance") as maintenance:
        for number in range(FACTS):
            call(api, "save_memory", key=f"trip_{number}", value=f"Visited museum number {number}")
        assert maintenance.invoke(SCHEDULED)["finished"]
        assert call(api, "retrieve_memory", key="trip_7")["found"]
        assert call(api, "list_memories", query="музеи")["search"] == "hybrid"

    jobs = {
        "Bare handler, one read": ("bare.app", "retrieve_memory", {"key": "trip_7"}),
        "`retrieve_memory`": ("app.app", "retrieve_memory", {"key": "trip_7"}),
        "`retrieve_memory`, a miss": ("app.app", "retrieve_memory", {"key": "tripp_7"}),
        f"Search of {FACTS} facts": ("app.app", "list_memories", {"query": "музеи"}),
    }
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, (handler, tool, arguments) in jobs.items():
            began = time.perf_counter()
            with start(handler) as function:
                call(function, tool, **arguments)
                times[name].append(1_000 * (time.perf_counter() - began))
    bare = next(iter(times.values()))
    rows = [
        # Each against the bare start of its own round, which met the same noise.
        (name, statistics.median(ms), min(ms), statistics.median(map(float.__truediv__, ms, bare)))
        for name, ms in times.items()
    ]
    header = ["First call", "Median, ms", "Best, ms", "Times the bare handler"]
    show(f"Cold start on {target.RUNTIME}, {rounds} starts each", header, rows)


def set_up(endpoint: str) -> str:
    """Returns an agent key."""
    os.environ["AWS_ENDPOINT_URL"] = endpoint
    create_table(make_client(), TABLE)
    with closing(Service(Settings(table=TABLE, model="off"))) as service:
        keys = service.credentials.set_up()
    assert keys is not None
    return keys.agent


if __name__ == "__main__":
    main()
