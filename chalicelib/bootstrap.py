"""The one place that wires the parts together."""

import time

from chalicelib.auth.authenticator import Authenticator
from chalicelib.domain.clock import DAY, Clock
from chalicelib.search.slot import ModelSlot
from chalicelib.services.browsing import Browsing
from chalicelib.services.context import Context
from chalicelib.services.credentials import Credentials
from chalicelib.services.curation import Curation
from chalicelib.services.erasure import Erasure
from chalicelib.services.exporting import Exporter
from chalicelib.services.importing import Importer
from chalicelib.services.maintenance import Maintenance
from chalicelib.services.memory import Memory
from chalicelib.services.projects import Projects
from chalicelib.services.recall import Recall
from chalicelib.services.writer import Writer
from chalicelib.settings import Settings
from chalicelib.storage.directory import Directory, check_format
from chalicelib.storage.facts import FactStore
from chalicelib.storage.table import Table


def open_table(settings: Settings) -> Table:
    # Each store's library loads only where it is used.
    if settings.table:
        from chalicelib.storage.dynamodb import DynamoTable, make_client

        return DynamoTable(make_client(), settings.table)
    from chalicelib.storage.sqlite import SqliteTable

    return SqliteTable(settings.data)


class Service:
    """The whole product on one store."""

    def __init__(
        self, settings: Settings, table: Table | None = None, clock: Clock = time.time
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.table = table or open_table(settings)
        check_format(self.table)
        self.directory = directory = Directory(self.table)
        self.facts = facts = FactStore(self.table, settings.history_days * DAY)
        self.writer = writer = Writer(facts, clock)
        self.auth = auth = Authenticator(directory, clock)
        self.model = ModelSlot(settings.model, settings.cache)
        self.recall = Recall(facts, self.model, settings.search_memory_mb * 2**20, clock)
        self.context = Context(self.recall, clock)
        self.memory = Memory(facts, writer, self.recall, clock)
        self.curation = Curation(facts, writer, clock)
        self.browsing = Browsing(facts, clock)
        self.projects = Projects(directory, auth, clock)
        self.credentials = Credentials(directory, auth, clock)
        self.importer = Importer(facts, writer, self.projects, auth, clock)
        self.exporter = Exporter(facts, directory, clock)
        self.erasure = Erasure(facts, directory, auth, clock)
        self.maintenance = Maintenance(facts, writer, self.erasure, self.recall, clock)

    def close(self) -> None:
        self.table.close()
