"""`factkeep mcp`."""

import os
import sys
from argparse import Namespace

from factkeep.cli import CommandError, Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "mcp",
        help="offer the tools to an MCP client that speaks stdio",
        description="Passes MCP between standard input and output and the service at "
        "FACTKEEP_URL, with the key in FACTKEEP_KEY.",
    )
    parser.add_argument("--user", metavar="ID", help="default: FACTKEEP_USER")
    parser.add_argument("--thread", metavar="ID", help="default: FACTKEEP_THREAD")
    parser.add_argument("--language", choices=("en", "ru"), default="en", help="default: en")
    parser.add_argument("--data", metavar="DIR", help="use this folder, with no server or key")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from factkeep import FactkeepError, Memory
    from factkeep.client.bridge import bridge

    try:
        memory = Memory(
            user=options.user or os.environ.get("FACTKEEP_USER") or None,
            thread=options.thread or os.environ.get("FACTKEEP_THREAD") or None,
            language=options.language,
            data=options.data,
        )
    except FactkeepError as error:
        raise CommandError(str(error)) from error
    with memory:
        bridge(memory, sys.stdin.buffer, sys.stdout.buffer)
