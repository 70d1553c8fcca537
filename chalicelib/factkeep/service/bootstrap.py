"""The one place that wires the parts together."""

import time
from functools import partial

from factkeep.service.auth.authenticator import Authenticator
from factkeep.service.domain.clock import DAY, Clock
from factkeep.service.operations.admin_facts import AdminFacts
from factkeep.service.operations.admin_listing import AdminListing
from factkeep.service.operations.agent_calls import AgentCalls
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.context import Context
from factkeep.service.operations.conversations.browsing import ConversationBrowser
from factkeep.service.operations.conversations.extraction import Extractor
from factkeep.service.operations.conversations.forgetting import MessageForgetting
from factkeep.service.operations.conversations.recall import Recall
from factkeep.service.operations.conversations.recording import Recorder
from factkeep.service.operations.conversations.transfer import MessageRecords
from factkeep.service.operations.credentials import Credentials
from factkeep.service.operations.erasure import Erasure
from factkeep.service.operations.exporting import Exporter
from factkeep.service.operations.flusher import Flusher
from factkeep.service.operations.forgetting import Forgetting
from factkeep.service.operations.importing.importer import Importer
from factkeep.service.operations.maintenance import Maintenance
from factkeep.service.operations.memory import Memory
from factkeep.service.operations.projects import Projects
from factkeep.service.operations.proposing import Proposing
from factkeep.service.operations.purging import Purging
from factkeep.service.operations.reading import Reading
from factkeep.service.operations.review import Review
from factkeep.service.operations.saving import Saving
from factkeep.service.operations.usage import Usage
from factkeep.service.operations.write_limit import WriteLimit
from factkeep.service.search.embedding_jobs import EmbeddingJobs
from factkeep.service.search.index_jobs import IndexJobs
from factkeep.service.search.messages.jobs import MessageJobs
from factkeep.service.search.messages.searcher import MessageSearcher
from factkeep.service.search.model.loader import ModelLoader
from factkeep.service.search.searcher import Searcher
from factkeep.service.settings import Settings
from factkeep.service.storage import migration, work_queue
from factkeep.service.storage.audit import AuditStore
from factkeep.service.storage.counters import Counters
from factkeep.service.storage.directory import Directory
from factkeep.service.storage.expiry import Expiry
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.message_expiry import EXPIRE_MESSAGES, MessageExpiry
from factkeep.service.storage.messages import MessageStore
from factkeep.service.storage.table import Table
from factkeep.service.storage.vacated import vacate
from factkeep.service.storage.writer import Writer


def open_table(settings: Settings) -> Table:
    # Each store's library loads only where it is used.
    if settings.table:
        from factkeep.service.storage.dynamodb import DynamoTable, make_client

        return DynamoTable(make_client(), settings.table, streamed=bool(settings.work_queue))
    from factkeep.service.storage.sqlite import SqliteTable

    return SqliteTable(settings.data)


class Service:
    """The whole product on one store."""

    def __init__(
        self,
        settings: Settings,
        table: Table | None = None,
        clock: Clock = time.time,
        *,
        owner_key: str | None = None,
        fetch_model: bool = False,
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.table = table or open_table(settings)
        migration.open_format(self.table)
        self.directory = directory = Directory(self.table)
        self.facts = facts = FactStore(self.table, settings.history_days * DAY)
        self.writer = writer = Writer(facts, clock)
        self.auth = auth = Authenticator(directory, clock, owner_key)
        events, counters = AuditStore(self.table, settings.audit_days * DAY), Counters(self.table)
        self.audit = audit = Audit(events, directory, clock)
        self.usage = Usage(counters, lambda: self.maintenance.backlog(), clock)
        self.flusher = Flusher(self.usage, auth.last_use, clock)
        self.agent_calls = AgentCalls(self.usage, WriteLimit(counters, clock), audit)
        self.review = Review(facts, writer, audit, clock)
        proposing = Proposing(facts, clock)
        self.model = ModelLoader(settings.model, settings.cache, fetch=fetch_model)
        self.searcher = Searcher(facts, self.model, settings.search_memory_mb * 2**20, clock)
        self.messages = messages = MessageStore(self.table, clock)
        # On top of the facts' caches, those of messages may take a quarter as much memory.
        found = MessageSearcher(messages, self.model, settings.search_memory_mb * 2**18, clock)
        self.message_searcher = found
        facts.on_removed.append(found.drop)
        recall = Recall(found)
        self.message_forgetting = MessageForgetting(messages, facts, found, clock)
        self.context = Context(self.searcher, recall, clock)
        self.memory = Memory(
            Saving(facts, writer, self.searcher, proposing),
            Reading(facts, self.searcher, recall, clock),
            Forgetting(facts, writer, self.message_forgetting, proposing, clock),
        )
        self.admin_facts = AdminFacts(facts, writer, self.message_forgetting, audit, clock)
        self.purging = Purging(facts, writer, self.admin_facts, audit, clock)
        self.admin_listing = AdminListing(facts, audit, clock)
        self.projects = Projects(directory, auth, audit, clock)
        self.credentials = Credentials(directory, auth, audit, clock)
        self.importer = Importer(facts, writer, self.projects, auth, audit, clock)
        self.importer.types["message"] = partial(MessageRecords, messages)
        self.exporter = Exporter(facts, messages, directory, audit, clock)
        self.erasure = Erasure(facts, directory, auth, audit, self.usage, self.credentials, clock)
        self.recorder = Recorder(messages, clock)
        self.extractor = Extractor(messages, facts, writer, self.searcher, clock)
        self.conversations = ConversationBrowser(messages, self.admin_facts, audit)
        self._message_expiry = MessageExpiry(self.table, clock)
        message_jobs = MessageJobs(messages, self._message_expiry, self.model)
        self.embedding_jobs = EmbeddingJobs(facts, message_jobs, self.model, clock)
        self.maintenance = Maintenance(work_queue.WorkQueue(self.table), clock)
        self._register_work(self.maintenance)

    def _register_work(self, maintenance: Maintenance) -> None:
        """A kind of work comes before those for which it makes jobs."""
        table, expiry = self.table, Expiry(self.facts, self.writer, self.clock)
        maintenance.register(work_queue.EXPIRE, expiry.forget, forgets=True)
        maintenance.register(
            work_queue.MIGRATE,
            lambda _, deadline: migration.backfill(table, deadline),
            forgets=True,
        )
        maintenance.register(work_queue.SWEEP, self.erasure.finish_deletions, forgets=True)
        maintenance.register(work_queue.VACATE, partial(vacate, table), forgets=True)
        maintenance.register(work_queue.EMBED, self.embedding_jobs.embed)
        maintenance.register(EXPIRE_MESSAGES, self._message_expiry.forget, forgets=True)
        maintenance.register(work_queue.FINISH, self.embedding_jobs.finish)
        maintenance.register(work_queue.REINDEX, self.embedding_jobs.reindex)
        index_jobs = IndexJobs(self.facts, self.model, self.clock)
        maintenance.register(work_queue.STORE_INDEX, index_jobs.update)
        maintenance.register_chore("ttl", lambda deadline: table.expire(self.clock(), deadline))

    def close(self) -> None:
        self.flusher.stop()
        self.table.close()
