"""A project's proposals as items, all in one partition.

Each proposal has its own item, an entry under its fact that finds repeats, and, if it names a user,
a link under that user for erasure. The three are written and removed together.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec

from factkeep.service.domain.clock import DAY, Deadline, seconds
from factkeep.service.domain.proposals import Proposal
from factkeep.service.storage.addresses import ref_of
from factkeep.service.storage.layout import digest
from factkeep.service.storage.receipts import Receipt, find_receipt, keep_receipt
from factkeep.service.storage.table import (
    Delete,
    Item,
    ItemKey,
    Put,
    Range,
    Table,
    Write,
    scan,
    try_write,
)

_PROPOSAL, _BY_FACT, _BY_USER = "p#", "f#", "u#"
# The TTL removes items in no order, and a proposal must not outlast its link.
_LINK_OUTLASTS_SECONDS = 30 * DAY
_REMOVED_AT_ONCE = 25

_decode = msgspec.json.Decoder(Proposal).decode


class Summary(NamedTuple):
    """What tells one proposal for a fact from another, with none of its text."""

    id: str
    content: str
    author: str
    user: str | None
    appends: bool
    base_version: str
    expires_at: str


def summarize(proposal: Proposal) -> Summary:
    fact, author = proposal.fact, proposal.author
    content = fact and (
        proposal.append,
        fact.value,
        fact.description,
        fact.memory_type,
        fact.happened_at,
        bool(fact.expires_at),
    )
    return Summary(
        proposal.id,
        digest(msgspec.json.encode(content).decode()),
        author.agent or "",
        None if author.user is None else digest(author.user),
        proposal.append,
        proposal.base_version,
        proposal.expires_at,
    )


class ProposalStore:
    """Of one project. Expired proposals are among what it returns."""

    def __init__(self, table: Table, project_uid: str) -> None:
        self._table = table
        self._pk = f"proposals#{project_uid}"

    def get(self, proposal_id: str) -> Proposal | None:
        return next(iter(self._get([proposal_id])), None)

    def newest(self, before: str, size: int) -> Iterator[Proposal]:
        span = Range.prefixed(self._pk, _PROPOSAL, size, descending=True)
        span = span.after(_PROPOSAL + before) if before else span
        return (_decode(item.body) for item in scan(self._table, span))

    def of_user(self, user: str, before: str) -> Iterator[Proposal]:
        """Newest first."""
        span = Range.prefixed(self._pk, _user_prefix(user), descending=True)
        links = scan(self._table, span.after(span.low + before) if before else span)
        while ids := [link.ver for link in islice(links, _REMOVED_AT_ONCE)]:
            yield from self._get(ids)

    def summaries(self, proposal: Proposal | None = None) -> Iterator[Summary]:
        """Of the proposals for the same fact as this one; or of all."""
        span = Range.prefixed(self._pk, _fact_prefix(proposal) if proposal else _BY_FACT)
        return (msgspec.json.decode(item.body, type=Summary) for item in scan(self._table, span))

    def add(
        self, proposal: Proposal, replacing: Sequence[Summary], call_id: str | None, now: float
    ) -> bool:
        """False where another writer came first. A retry of a call that was stored adds nothing."""
        summary, ttl = summarize(proposal), int(seconds(proposal.expires_at)) + 1
        own, entry, *link = self._keys(proposal, summary)
        same = next((old.id for old in replacing if old.content == summary.content), None)
        writes: list[Write] = [
            Put(Item(*own, proposal.id, msgspec.json.encode(proposal), ttl)),
            Put(Item(*entry, proposal.id, msgspec.json.encode(summary), ttl), same),
            *(Put(Item(*key, proposal.id, b"", ttl + _LINK_OUTLASTS_SECONDS)) for key in link),
        ]
        writes += (w for old in replacing for w in self._removal(proposal, old) if w.key != entry)
        if call_id:
            writes.append(keep_receipt(call_id, Receipt("proposed"), now))
        return self.commit(writes) or bool(call_id and find_receipt(self._table, call_id))

    def removal(self, proposal: Proposal) -> list[Write]:
        """It fails if the proposal is gone, so each is decided once."""
        own, *others = self._keys(proposal, summarize(proposal))
        return [Delete(own, proposal.id), *map(Delete, others)]

    def commit(self, writes: Sequence[Write]) -> bool:
        return try_write(self._table, writes)

    def has_user(self, user: str) -> bool:
        [page] = self._table.query([Range.prefixed(self._pk, _user_prefix(user), 1)])
        return bool(page.rows)

    def erase(self, user: str | None, deadline: Deadline) -> bool:
        """Removes one user's proposals, or all. True once done."""
        prefix = "" if user is None else _user_prefix(user)
        span = Range.prefixed(self._pk, prefix, _REMOVED_AT_ONCE)
        while rows := self._table.query([span])[0].rows:
            if user is not None:
                found = self._get([link.ver for link in rows])
                # The links go last, so that a call that fails halfway can be repeated.
                own = [self._keys(proposal, summarize(proposal))[:2] for proposal in found]
                self._table.remove([entry for _, entry in own])
                self._table.remove([key for key, _ in own])
            self._table.remove([row.key for row in rows])
            if deadline.passed:
                return False
        return True

    def _removal(self, same_fact: Proposal, summary: Summary) -> list[Write]:
        """The condition is on the entry that was read, since the TTL may have taken the rest."""
        own, entry, *link = self._keys(same_fact, summary)
        return [Delete(entry, summary.id), *map(Delete, (own, *link))]

    def _get(self, ids: Sequence[str]) -> list[Proposal]:
        keys = [(self._pk, _PROPOSAL + proposal_id) for proposal_id in ids]
        found = self._table.get(keys)
        return [_decode(found[key].body) for key in keys if key in found]

    def _keys(self, same_fact: Proposal, summary: Summary) -> list[ItemKey]:
        sks = [_PROPOSAL + summary.id, _fact_prefix(same_fact) + summary.content]
        if summary.user is not None:
            sks.append(f"{_BY_USER}{summary.user}#{summary.id}")
        return [(self._pk, sk) for sk in sks]


def _user_prefix(user: str) -> str:
    return f"{_BY_USER}{digest(user)}#"


def _fact_prefix(proposal: Proposal) -> str:
    return f"{_BY_FACT}{proposal.scope[0]}{ref_of(proposal.key)}#"
