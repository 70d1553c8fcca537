"""`factkeep serve`."""

from argparse import Namespace
from pathlib import Path

from factkeep.cli import CommandError, Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser("serve", help="run the service and its console")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=8765, help="default: %(default)s")
    store = parser.add_mutually_exclusive_group()
    store.add_argument("--data", type=Path, metavar="DIR", help="default: ./factkeep-data")
    store.add_argument("--table", metavar="NAME", help="keep facts in this DynamoDB table")
    parser.add_argument("--create-table", action="store_true", help="create it if it is missing")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from factkeep.local.server import serve
    from factkeep.service.domain.errors import FactkeepError
    from factkeep.service.settings import Settings

    try:
        # A folder named here wins over FACTKEEP_TABLE.
        table = "" if options.data else options.table
        settings = Settings.from_environment(data=options.data, table=table)
        serve(settings, options.host, options.port, create_table=options.create_table)
    except FactkeepError as error:
        raise CommandError(f"{error.message} {error.hint}") from error
