"""Lets a local service fetch its model while it goes on serving."""

import sys

from chalicelib.bootstrap import Service
from chalicelib.search.model import ModelError
from factkeep.model.preparation import prepare


def allow_preparing(service: Service) -> None:
    """The first search starts the work, or `service.model.start_preparing()` does."""

    def run() -> None:
        try:
            prepare(service.settings.model or "", service.settings.cache)
        except ModelError as error:
            print(f"factkeep: {error} Until then, search uses keywords.", file=sys.stderr)
        else:
            print("factkeep: search by meaning is ready.", file=sys.stderr)

    service.model.prepare = run
