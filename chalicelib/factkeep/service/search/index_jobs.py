"""The handler that keeps large spaces' stored indexes up to date, a few segments at a time."""

from collections.abc import Sequence

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.search.model.loader import ModelLoader
from factkeep.service.search.segments import Segment, encode_segment
from factkeep.service.search.summaries import summarize
from factkeep.service.storage.addresses import Space, space_at
from factkeep.service.storage.facts import FactStore, stored_from
from factkeep.service.storage.journal import KEPT_SECONDS, SETTLE_SECONDS, Position
from factkeep.service.storage.layout import FACT, SEGMENT_CHARS, VECTOR
from factkeep.service.storage.stored_index import LARGE_PASSAGES, SEGMENTS, Manifest, StoredIndexes
from factkeep.service.storage.table import Item, Range, scan
from factkeep.service.storage.vacated import retire
from factkeep.service.storage.vectors import unpack
from factkeep.service.storage.versions import time_of
from factkeep.service.storage.work_queue import JobKey

_SEGMENTS_AT_ONCE = 4
# With more facts than this waiting for vectors, a segment waits too.
_MOST_UNFINISHED = 4


class _NotEmbedded(Exception):
    """The job that embeds these facts will ask for another update."""


class IndexJobs:
    def __init__(self, facts: FactStore, model: ModelLoader, clock: Clock) -> None:
        self._facts = facts
        self._table = facts.table
        self._indexes = StoredIndexes(facts.table)
        self._model = model
        self._clock = clock

    def update(self, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
        """Handles the queue STORE_INDEX."""
        if self._model.is_coming():
            return False
        for job in self._table.get(jobs).values():
            space = space_at(job.pk)
            # Well under the size that gave it an index, so that it does not come and go.
            if self._indexes.estimate_size(space) < LARGE_PASSAGES // 2:
                self._indexes.remove(space)
                retire(self._table, [space], job.key)
            elif not self._catch_up(space, deadline):
                return False
            self._indexes.end_update(job)
        return True

    def _catch_up(self, space: Space, deadline: Deadline) -> bool:
        """False where the job must run again."""
        model = self._model.loaded.id if self._model.loaded else None
        manifest = self._indexes.manifest(space) or Manifest(model)
        if manifest.model != model:
            if model is None and self._leave_to_model(space, manifest):
                return True
            manifest = Manifest(model, ver=manifest.ver)
        resumed = bool(manifest.target)
        if not resumed and not self._plan(space, manifest):
            return True
        settled = max(time_of(head.version) for head in manifest.target.values()) + SETTLE_SECONDS
        if self._table.shards > 1 and self._clock() < settled:
            self._indexes.request_update(space, settled)
            return True
        try:
            self._write_outdated(space, manifest, deadline)
        except _NotEmbedded:
            self._indexes.save(space, manifest, manifest.target)
            return True
        target = manifest.target
        if not manifest.outdated:
            manifest.position, manifest.target = target, {}
        if not self._indexes.save(space, manifest, target) or manifest.outdated:
            return False
        # An update that was planned earlier leaves out what has been written since.
        return not resumed or self._catch_up(space, deadline)

    def _leave_to_model(self, space: Space, manifest: Manifest) -> bool:
        """A process with no model can use any model's index, and must not spoil it.

        But one that nothing updates until the journal has expired is of no use, and still has the
        words of deleted facts.
        """
        journal = self._facts.journal
        changed = journal.changes(space, manifest.position, journal.positions([space])[space])
        if changed:
            self._indexes.request_update(space, self._clock() + KEPT_SECONDS)
        return changed is not None

    def _plan(self, space: Space, manifest: Manifest) -> bool:
        """Returns whether there is anything to do."""
        journal = self._facts.journal
        position = journal.positions([space])[space]
        if not position or (position == manifest.position and not manifest.unfinished):
            return False
        changed = journal.changes(space, manifest.position, position) if manifest.position else None
        manifest.target = position
        if changed is None:
            manifest.position, manifest.outdated = {}, list(SEGMENTS)
        else:
            manifest.outdated = sorted(
                {ref[:SEGMENT_CHARS] for ref in changed} | manifest.unfinished
            )
        return self._indexes.save(space, manifest, position)

    def _write_outdated(self, space: Space, manifest: Manifest, deadline: Deadline) -> None:
        while names := manifest.outdated[:_SEGMENTS_AT_ONCE]:
            reserved = self._indexes.reserve(space, names, self._clock())
            made = {name: self._segment(space, name, manifest.target) for name in names}
            bodies = {
                name: encode_segment(s) if s != Segment() else b"" for name, s in made.items()
            }
            manifest.unfinished -= made.keys()
            manifest.unfinished |= {name for name in made if made[name].unfinished}
            # A segment that another write has reached is read again, after the rest.
            again = self._indexes.put(space, bodies, reserved)
            manifest.outdated = manifest.outdated[len(names) :] + again
            if deadline.passed:
                return

    def _segment(self, space: Space, name: str, target: Position) -> Segment:
        from factkeep.service.search.index import Index

        embedder = self._model.loaded
        index, unfinished, late = Index(embedder.width if embedder else 0), [], 0
        newest = max(head.version for head in target.values())
        vectors: dict[str, Item] = {}
        facts = [stored_from(space, row) for row in self._rows(space, FACT + name)]
        if embedder:
            vectors = {row.sk[len(VECTOR) :]: row for row in self._rows(space, VECTOR + name)}
        for stored in (stored for stored in facts if stored.fact.action != "deleted"):
            summary = summarize(stored.ref, stored.fact)
            index.add(summary, stored.fact)
            if embedder:
                index.attach(
                    [(summary, unpack(vectors.get(stored.ref), summary.version, embedder.id))]
                )
                if summary.embedded < summary.passages:
                    index.remove(summary)
                    unfinished.append(stored.ref)
                    late += summary.version <= newest and summary.expires > self._clock()
            if late > _MOST_UNFINISHED:
                raise _NotEmbedded
        segment = index.dump() if index.live_rows else Segment()
        segment.unfinished = unfinished
        segment.model = embedder.id if embedder and segment.summaries else None
        return segment

    def _rows(self, space: Space, prefix: str) -> list[Item]:
        return list(scan(self._table, Range.prefixed(space.pk, prefix)))
