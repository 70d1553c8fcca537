"""`factkeep backup`."""

from argparse import Namespace
from pathlib import Path

from factkeep.cli import CommandError, Commands
from factkeep.cli._output import printable, say


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "backup",
        help="copy a data folder, even while it is served",
        description="Makes a consistent copy of a data folder, with its keys and history. "
        "The copy is a data folder too.",
    )
    parser.add_argument("destination", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="default: FACTKEEP_DATA, or ./factkeep-data"
    )
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from factkeep.service.domain.errors import FactkeepError, Unavailable
    from factkeep.service.settings import Settings
    from factkeep.service.storage.sqlite.backup import back_up

    try:
        settings = Settings.from_environment(data=options.data)
        if settings.table and not options.data:
            raise CommandError("FACTKEEP_TABLE names a DynamoDB table. This copies a data folder.")
        copy = back_up(settings.data.expanduser(), options.destination.expanduser())
    except (Unavailable, OSError) as error:
        raise CommandError(printable(f"No backup was made. {error}")) from error
    except FactkeepError as error:
        raise CommandError(printable(f"{error.message} {error.hint}")) from error
    say(printable(f"Copied {copy.stat().st_size // 1024:,} KB to {copy.parent}."))
