"""Erasing a user, and deleting a project. Each is called again until it is done."""

from msgspec.structs import replace

from factkeep.service.auth.authenticator import Authenticator, check_slug
from factkeep.service.domain.clock import Clock, Deadline, iso
from factkeep.service.domain.identity import AdminCaller, ProjectAdmin
from factkeep.service.domain.replies import Progress
from factkeep.service.storage.directory import Directory
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.purge import Purge
from factkeep.service.storage.work_queue import sweep_later

# By then no cached key works, and no request that began before the deletion is still running.
_LATE_WRITE_SECONDS = 60


class Erasure:
    def __init__(
        self, facts: FactStore, directory: Directory, auth: Authenticator, clock: Clock
    ) -> None:
        self._facts = facts
        self._directory = directory
        self._auth = auth
        self._clock = clock

    def erase_user(self, caller: ProjectAdmin, user: str) -> Progress:
        purge = Purge(self._facts, self._clock(), Deadline(), caller.project.id)
        done = purge.user(caller.project.uid, user)
        self._facts.scrub()
        return {"deleted": purge.deleted, "done": done}

    def delete_project(self, admin: AdminCaller, project_id: str) -> Progress:
        # A project's own admin would lose their key halfway.
        admin.check_project(None)
        projects = self._directory.projects
        found = projects.get(check_slug("project", project_id))
        if found and not found.record.deleting:
            self._directory.commit(projects.put(replace(found.record, deleting=True), found))
            self._auth.forget()
            found = projects.get(project_id)
        if found is None or not found.record.deleting:
            return {"deleted": 0, "done": found is None}
        uid = found.record.uid
        progress = self.sweep(uid, Deadline(), project_id)
        if progress["done"]:
            when = iso(self._clock() + _LATE_WRITE_SECONDS)
            again = sweep_later(uid, when)
            progress["done"] = self._directory.commit(projects.delete(found), again)
        return progress

    def sweep(
        self, project_uid: str, deadline: Deadline, project_id: str | None = None
    ) -> Progress:
        """Removes all that is stored under a deleted project's uid."""
        purge = Purge(self._facts, self._clock(), deadline, project_id)
        if done := purge.project(project_uid):
            keys, agents = self._directory.keys, self._directory.agents(project_uid)
            keys.remove(r.record.id for r in keys.scan() if r.record.project_uid == project_uid)
            agents.remove(row.record.id for row in agents.scan())
        self._facts.scrub()
        return {"deleted": purge.deleted, "done": done}
