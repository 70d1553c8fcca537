"""`factkeep` with bugs planted in it. Each strikes only the user whose id is its name."""

import sys
import time
from contextlib import suppress

from factkeep.cli import main
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.layout import FACT, digest
from factkeep.service.storage.table import Delete, Expect, Put
from factkeep.service.storage.writer import Writer

BUGS = ["dropped condition", "swallowed conflict", "cached reads"]


def plant():
    writes, commit, get = FactStore.writes, Writer.commit, FactStore.get
    cache = {}

    def unconditional(write):
        if not isinstance(write, Put | Delete):
            return write
        pk, sk = write.item.key if isinstance(write, Put) else write.key
        stricken = digest("dropped condition") in pk and sk.startswith(FACT)
        return write._replace(expect=Expect.ANYTHING) if stricken else write

    def committing(self, changes, *rest):
        # For every user: it gives the other process time to come between a read and its write.
        time.sleep(0.003)
        return commit(self, changes, *rest) or changes[0].space.user == digest("swallowed conflict")

    def reading(self, addresses):
        if not addresses or addresses[0][0].user != digest("cached reads"):
            return get(self, addresses)
        with suppress(KeyError):
            return cache.pop(tuple(addresses))
        found = cache[tuple(addresses)] = get(self, addresses)
        return found

    FactStore.writes = lambda *arguments: [unconditional(write) for write in writes(*arguments)]
    Writer.commit, FactStore.get = committing, reading


if __name__ == "__main__":
    plant()
    sys.exit(main())
