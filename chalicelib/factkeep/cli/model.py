"""`factkeep model`."""

from argparse import Namespace

from factkeep.cli import CommandError, Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser("model", help="prepare the search model and print its folder")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from factkeep.service.search.model.choice import ModelError
    from factkeep.service.search.model.preparation import prepare

    try:
        folder = prepare()
    except ModelError as error:
        raise CommandError(str(error)) from error
    if folder is None:
        raise CommandError("FACTKEEP_MODEL is off, so there is no model to prepare.")
    print(folder)
