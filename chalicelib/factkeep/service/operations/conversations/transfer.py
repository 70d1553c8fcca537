"""Messages as the records of an export, and of an imported backup or transcript."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import ConfigDict

from factkeep.files.rows import FORMAT
from factkeep.files.writing import MESSAGE_COLUMNS
from factkeep.service.domain import inputs
from factkeep.service.domain.clock import DAY, iso
from factkeep.service.domain.identity import Agent
from factkeep.service.domain.messages import Message, NewMessage
from factkeep.service.domain.secrets import mask_secrets
from factkeep.service.operations.export_stamps import Stamp, short_digest
from factkeep.service.operations.importing.drafts import BadRecordField
from factkeep.service.operations.importing.protocol import RecordResult, Status
from factkeep.service.operations.importing.run import Run
from factkeep.service.storage.addresses import Space, conversations_of, space_of
from factkeep.service.storage.export_scan import ScanPosition
from factkeep.service.storage.extractions import ExtractionStore
from factkeep.service.storage.message_scan import message_spaces
from factkeep.service.storage.messages import MessageStore, handle_of
from factkeep.service.storage.parallel import for_each

Record = dict[str, Any]


def exported_messages(
    store: MessageStore, project_uid: str, user: str | None, start: ScanPosition
) -> Iterator[tuple[Record | None, ScanPosition]]:
    """Of a user or a whole project. A position names a space, and a message's sequence in it."""
    spaces: Iterator[tuple[str, Space | None]]
    if user is None:
        spaces = message_spaces(store, project_uid, start.entry, inclusive=True)
    else:
        spaces = iter([("", conversations_of(space_of("user", project_uid, user)))])
    for entry, space in spaces:
        after = start.ref if entry == start.entry else ""
        if space:
            # Messages that extraction skips here must be skipped after a restore too.
            settled = ExtractionStore(store).settled(space)
            for _, message, _ in store.recorded(space, after):
                learn = message.learnable and message.sequence > settled
                yield _record(project_uid, message, learn), ScanPosition(0, entry, message.sequence)
        if (entry, "~") != start[1:]:
            yield None, ScanPosition(0, entry, "~")


def _record(project_uid: str, message: Message, learn: bool) -> Record:
    kept = ("user", "thread", "id", "role", "name", "at", "expires_at")
    return {
        "format": FORMAT,
        "type": "message",
        **{name: getattr(message, name) for name in kept},
        "content": message.text,
        "learn": learn,
        "export_stamp": str(_stamp(project_uid, message)),
    }


def _stamp(project_uid: str, message: Message) -> Stamp:
    place = short_digest((project_uid, message.user, message.thread, message.id), 4)
    return Stamp(place, short_digest((place, message.text), 5))


class _Given(NewMessage):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)
    blank_means_omitted = frozenset({"id", "name", "at", "expires_at"})

    user: inputs.OwnerId
    thread: inputs.OwnerId
    expires_at: inputs.Moment | None = None
    learn: bool | None = None


class _Row(NamedTuple):
    project: str
    message: Message
    may_be_deleted: bool
    """It was exported from this very project, so if it is not there now, it has been forgotten."""


class MessageRecords:
    def __init__(self, store: MessageStore, run: Run) -> None:
        self._store = store
        self._run = run

    def check(self, record: Record) -> _Row:
        run = self._run
        project = run.targets.project(record.get("project"))
        fields = {"user": run.request.user, "thread": run.request.thread}
        fields |= {
            MESSAGE_COLUMNS.get(name, name): v for name, v in record.items() if v is not None
        }
        given = inputs.parse(_Given, fields)
        if given.id is None and given.at is None:
            raise BadRecordField(
                "at", "is required where there is no `id`", "Give the message's time."
            )
        stamp, at = Stamp.read(record.get("export_stamp")), iso(given.at or run.started)
        # An export is restored as it was. A transcript has never been masked.
        masked = str if stamp else mask_secrets
        message = Message(
            # The same for the same row, so that importing a file again doubles nothing.
            id=given.id or short_digest((at, given.role, given.name, given.content), 8),
            user=given.user,
            thread=given.thread,
            role=given.role,
            name=given.name and masked(given.name),
            at=at,
            text=masked(given.content),
            expires_at=iso(given.expires_at or run.started + Agent("", "").conversation_days * DAY),
            learnable=stamp is None if given.learn is None else given.learn,
        )
        from_here = stamp and stamp.place == _stamp(run.targets.origin(project), message).place
        restoring = run.targets.takes_everything(project) or run.request.force
        return _Row(project, message, bool(from_here) and not restoring)

    def apply(self, checked: Sequence[_Row], *, write: bool) -> list[RecordResult]:
        statuses: list[Status] = ["valid"] * len(checked)
        by_space: dict[Space, list[int]] = defaultdict(list)
        for index, row in enumerate(() if self._run.request.check_only else checked):
            uid = self._run.targets.uid(row.project) or ""
            by_space[conversations_of(space_of("user", uid, row.message.user))].append(index)

        def apply_in(space: Space) -> None:
            indexes = by_space[space]
            handles = {i: handle_of((m := checked[i].message).thread, m.id) for i in indexes}
            free = self._store.free(space, [*handles.values()])
            for index, handle in handles.items():
                statuses[index] = self._status(checked[index], handle in free)
                # Of two rows with one id, only the first is new.
                free.pop(handle, None)
            if write:
                new = [checked[i].message for i in indexes if statuses[i] == "created"]
                self._store.add(space, new)

        for_each(self._store.table, apply_in, by_space)
        self._run.counts["messages"] += statuses.count("created")
        self._run.counts["messages_left"] += sum(s not in ("created", "valid") for s in statuses)
        return [{"status": status} for status in statuses]

    def _status(self, row: _Row, free: bool) -> Status:
        if row.message.expires_at <= iso(self._run.now):
            return "expired"
        if not free or not row.message.text.strip():
            return "unchanged"
        return "stale" if row.may_be_deleted else "created"
