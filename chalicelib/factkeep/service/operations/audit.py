"""The audit log: recording what admins do, and listing it."""

from secrets import token_hex
from typing import Annotated

from typing_extensions import TypedDict

from factkeep.service.domain import inputs
from factkeep.service.domain.audit import AuditAction, Details, Event
from factkeep.service.domain.clock import DAY, Clock, attempts, iso
from factkeep.service.domain.errors import Busy
from factkeep.service.domain.identity import AdminCaller, Project, ProjectAdmin
from factkeep.service.domain.inputs import Paging
from factkeep.service.domain.time_filter import Bounds, TimeFilter
from factkeep.service.operations.paging import page_of
from factkeep.service.storage.audit import AuditStore, project_digest
from factkeep.service.storage.directory import Directory, DirectoryChange
from factkeep.service.storage.listing import patience

SAME_VISIT_SECONDS = 600
"""For this long, a key's further reads of one user, or pieces of one file, add no event."""
_MOST_VISITS = 10_000
_FILTERED_AT_ONCE = 250


class AuditFilter(Paging, TimeFilter):
    project: inputs.Slug | None = None
    action: Annotated[AuditAction, inputs.AnyCase] | None = None
    actor: inputs.Version | None = None


class Actor(TypedDict):
    """A key. Both are null where the operator acted on the store itself."""

    key_id: str | None
    name: str | None


class EventView(TypedDict):
    id: str
    at: str
    action: AuditAction
    actor: Actor
    project: str | None
    user: str | None
    details: Details


class EventPage(TypedDict):
    events: list[EventView]
    next_cursor: str | None
    kept_days: int


class Audit:
    def __init__(self, store: AuditStore, directory: Directory, clock: Clock) -> None:
        self._store = store
        self._directory = directory
        self._clock = clock
        self._visits: dict[object, float] = {}

    def event(
        self,
        admin: AdminCaller,
        action: AuditAction,
        project: Project | None = None,
        *,
        user: str | None = None,
        details: Details | None = None,
    ) -> list[DirectoryChange]:
        """The writes of an event, for the transaction that makes its change."""
        at = iso(self._clock())
        event = Event(
            id=at + token_hex(6),
            at=at,
            action=action,
            key_id=admin.key_id,
            key_name=admin.name,
            project=project.id if project else None,
            project_digest=project_digest(project.uid) if project else None,
            user=user if project else None,
            details=details,
        )
        return self._store.writes(event, project.uid if project else None)

    def record(
        self,
        admin: AdminCaller,
        action: AuditAction,
        project: Project | None = None,
        *,
        user: str | None = None,
        details: Details | None = None,
        continues: bool = False,
    ) -> None:
        """Stores an event by itself. Call it before the read or the long job that it records.

        A request that `continues` earlier ones adds an event only if this process has none for it.
        """
        now = self._clock()
        # Only a hash is kept, so that no user's id stays in memory.
        visit = hash((admin.key_id, action, project and project.uid, user, repr(details)))
        if continues and now < self._visits.get(visit, 0):
            return
        # An unknown user is not named, or looking one up after erasure would store their id again.
        known = user is not None and project and self._store.knows_user(project.uid, user)
        if action == "read_user" and not known:
            return
        writes = self.event(admin, action, project, user=user if known else None, details=details)
        if not any(self._store.commit(writes) for _ in attempts()):
            raise Busy
        if len(self._visits) >= _MOST_VISITS:
            self._visits.clear()
        if known or user is None:
            self._visits[visit] = now + SAME_VISIT_SECONDS

    def read_user(self, caller: ProjectAdmin, user: str | None) -> None:
        """Call it before an admin is shown one user's data."""
        if user is not None and not caller.admin.in_process:
            self.record(caller.admin, "read_user", caller.project, user=user, continues=True)

    def page(self, admin: AdminCaller, wanted: AuditFilter) -> EventPage:
        project = wanted.project or admin.project
        admin.check_project(project)
        # A project's admin is not shown an earlier project of the same name.
        own = self._directory.projects.get(admin.project) if admin.project else None
        digest = project_digest(own.record.uid) if own else None
        since, until = wanted.bounds()
        since = max(since, iso(max(0, self._clock() - self._store.kept_seconds)))
        size = _FILTERED_AT_ONCE if wanted.actor else wanted.limit + 1
        events, cursor = page_of(
            repr(("audit", project, wanted.action, wanted.actor, wanted.since, wanted.until)),
            wanted,
            lambda before: self._store.newest(
                project, wanted.action, Bounds(since, before or until), size
            ),
            lambda event: event.id,
            keep=lambda event: (
                project in (None, event.project)
                and wanted.actor in (None, event.key_id)
                and (admin.project is None or event.project_digest == digest)
            ),
            budget=patience(),
        )
        return {
            "events": [_view(event) for event in events],
            "next_cursor": cursor,
            "kept_days": self._store.kept_seconds // DAY,
        }


def _view(event: Event) -> EventView:
    return {
        "id": event.id,
        "at": event.at,
        "action": event.action,
        "actor": {"key_id": event.key_id, "name": event.key_name},
        "project": event.project,
        "user": event.user,
        "details": event.details or {},
    }
