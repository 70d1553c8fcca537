"""Importing a file through the command line, against saving its facts one by one over HTTP.

    python -m benchmarks.importing [--facts 100000] [--sample 5000] [--formats jsonl,csv,xlsx]

Each case has a new `factkeep serve` on SQLite, with the search model off, or with `--model`
indexing in the background. The import is timed from the command's start to its exit. The single
saves go over one kept-alive connection of http.client, the lightest client there is; a sample is
timed in an empty store, where saves are fastest, and scaled up. `--sample 0` saves them all.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import xlsxwriter  # type: ignore[import-untyped]

from benchmarks.harness import ADMIN_KEY, scratch, show
from tests.support.servers import serve

COLUMNS = ("scope", "user", "key", "value", "description")
WORDS = ("заказ", "доставка", "Москва", "вечером", "курьер", "prefers", "email", "invoice", "tea")
OWNERS: dict[str, Callable[[int], str | None]] = {
    "10 facts a user": lambda number: f"user-{number // 10}",
    "1 fact a user": lambda number: f"user-{number}",
    "project scope": lambda _: None,
}
Row = dict[str, str | None]


def rows(shape: str, numbers: range) -> Iterator[Row]:
    chance = random.Random(numbers.start)
    for number in numbers:
        user = OWNERS[shape](number)
        yield {
            "scope": "user" if user else "project",
            "user": user,
            "key": f"{chance.choice(WORDS)}_{number}",
            "value": " ".join(chance.choices(WORDS, k=8)),
            "description": chance.choice([None, "from the CRM"]),
        }


def write_file(path: Path, facts: Iterator[Row]) -> None:
    if path.suffix == ".xlsx":
        # Like Excel, it keeps the texts in a table apart from the sheet.
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([COLUMNS, *(fact.values() for fact in facts)]):
                sheet.write_row(number, 0, row)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(facts)
        else:
            file.writelines(json.dumps(fact, ensure_ascii=False) + "\n" for fact in facts)


@contextmanager
def new_server(model: str) -> Iterator[Any]:
    with (
        scratch() as data,
        serve("--data", data, env={"FACTKEEP_MODEL": model}) as site,
    ):
        yield site


def run_command(site: Any, *arguments: str) -> tuple[float, bytes]:
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "factkeep", *arguments, "--project", "default"],
        env=os.environ | {"FACTKEEP_URL": site.url, "FACTKEEP_KEY": ADMIN_KEY},
        stdout=subprocess.PIPE,
        check=True,
    )
    return time.perf_counter() - began, done.stdout


def seconds_a_save(site: Any, facts: list[Row]) -> float:
    key = site.agent().key
    with closing(HTTPConnection(urlsplit(site.url).netloc)) as connection:
        began = time.perf_counter()
        for fact in facts:
            user = fact.pop("user")
            headers = {"Authorization": f"Bearer {key}"} | ({"X-User-Id": user} if user else {})
            connection.request("POST", "/v1/tools/save_memory", json.dumps(fact).encode(), headers)
            if json.load(connection.getresponse()).get("status") != "created":
                raise SystemExit("A save failed.")
        return (time.perf_counter() - began) / len(facts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--sample", type=int, default=5_000)
    parser.add_argument("--formats", default="jsonl,csv,xlsx")
    parser.add_argument("--model", action="store_const", const="", default="off")
    options = parser.parse_args()
    total = options.facts
    results = []
    for shape in OWNERS:
        with new_server(options.model) as site:
            sample = range(options.sample or total)
            single = total * seconds_a_save(site, [*rows(shape, sample)])
        for suffix in options.formats.split(","):
            with scratch() as folder, new_server(options.model) as site:
                write_file(path := folder / f"facts.{suffix}", rows(shape, range(total)))
                took, report = run_command(site, "import", str(path), "--json")
                if json.loads(report)["counts"]["created"] != total:
                    raise SystemExit("The import lost facts.")
                export, _ = run_command(site, "export", "--format", suffix)
            results.append((shape, suffix, took, single, single / took, export))
    header = ("Facts", "Format", "Import, s", "One by one, s", "Ratio", "Export, s")
    show(f"Importing {total:,} facts", header, results)


if __name__ == "__main__":
    main()
