"""The `factkeep` command.

Each public module of this package adds its commands in `register(commands)`, and gives each a
`run`. A module imports what is slow to load inside `run`, so that every command starts quickly.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


class CommandError(Exception):
    """Ends the command with its message and status 1."""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="factkeep", description="Long-term memory for AI agents.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in iter_modules(__path__):
        if not module.name.startswith("_"):
            import_module(f"{__name__}.{module.name}").register(commands)
    options = parser.parse_args(arguments)
    try:
        return int(options.run(options) or 0)
    except CommandError as error:
        print(f"factkeep: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        from factkeep.client.errors import full_package_needed

        print(f"factkeep: {full_package_needed(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
