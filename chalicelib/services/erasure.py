"""Erasing a user, and deleting a project. Each is called again until it is done."""

from msgspec.structs import replace

from chalicelib.auth.authenticator import Authenticator, check_slug
from chalicelib.domain.clock import Clock, Deadline, iso
from chalicelib.domain.identity import AdminCaller, ProjectAdmin
from chalicelib.domain.replies import Progress
from chalicelib.storage.directory import Directory
from chalicelib.storage.due import enqueue
from chalicelib.storage.facts import FactStore
from chalicelib.storage.purge import Purge
from chalicelib.storage.table import Item, Put, try_write

# By then no cached key works, and no request that began before the deletion is still running.
_LATE_WRITE_SECONDS = 60
_GONE = "gone"


class Erasure:
    def __init__(
        self, facts: FactStore, directory: Directory, auth: Authenticator, clock: Clock
    ) -> None:
        self._facts = facts
        self._table = facts.table
        self._directory = directory
        self._auth = auth
        self._clock = clock

    def erase_user(self, caller: ProjectAdmin, user: str) -> Progress:
        purge = Purge(self._facts, self._clock(), Deadline(), caller.project.id)
        done = purge.user(caller.project.uid, user)
        self._table.scrub()
        return {"deleted": purge.deleted, "done": done}

    def delete_project(self, admin: AdminCaller, project_id: str) -> Progress:
        # A project's own admin would lose their key halfway.
        admin.check_project(None)
        projects = self._directory.projects
        found = projects.get(check_slug("project", project_id))
        if found and not found.record.deleting:
            try_write(self._table, [projects.put(replace(found.record, deleting=True), found)])
            self._auth.forget()
            found = projects.get(project_id)
        if found is None or not found.record.deleting:
            return {"deleted": 0, "done": found is None}
        uid = found.record.uid
        progress = self.sweep(uid, Deadline(), project_id)
        if progress["done"]:
            when = iso(self._clock() + _LATE_WRITE_SECONDS)
            again = enqueue(Item(_GONE, uid, uid, b""), "sweep", self._table.shards, when)
            progress["done"] = try_write(self._table, [projects.delete(found), Put(again)])
        return progress

    def sweep(
        self, project_uid: str, deadline: Deadline, project_id: str | None = None
    ) -> Progress:
        """Removes all that hangs on a deleted project's uid."""
        purge = Purge(self._facts, self._clock(), deadline, project_id)
        if done := purge.project(project_uid):
            keys, agents = self._directory.keys, self._directory.agents(project_uid)
            own = (row.record for row in keys.scan() if row.record.project_uid == project_uid)
            self._table.remove(
                [keys.key(key.id) for key in own] + [agents.key(r.record.id) for r in agents.scan()]
            )
        self._table.scrub()
        return {"deleted": purge.deleted, "done": done}
