"""Runs every benchmark, each in a process of its own."""

import argparse
import os
import platform
import subprocess
import sys

_ALL = (
    "speed search search_cost first_search recall rivals dynamodb load listing "
    "oversight importing interfaces "
    "adapters conversations conversation_speed cold_start background fan_out"
)
_ON_DATA = ("recall", "conversations")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=_ALL.split(), help=f"of: {_ALL}")
    parser.add_argument(
        "--recall-data", metavar="DIR", help="more sets for `recall` and `conversations`"
    )
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "benchmarks.peers"], check=True)
    print(f"\n{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    for name in options.names:
        more = [options.recall_data, "--peers"] if name in _ON_DATA and options.recall_data else []
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *more]).returncode:
            failed.append(name)
    if failed:
        print(f"\nFailed: {', '.join(failed)}", file=sys.stderr)
    return len(failed)


raise SystemExit(main())
