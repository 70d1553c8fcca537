"""Erasing a user, and deleting a project. Each is called again until it is done."""

from collections.abc import Sequence

from msgspec.structs import replace

from factkeep.service.auth.authenticator import Authenticator, check_slug
from factkeep.service.domain.clock import Clock, Deadline, iso
from factkeep.service.domain.identity import AdminCaller, Project, ProjectAdmin
from factkeep.service.domain.replies import Erased, Progress
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.credentials import Credentials
from factkeep.service.operations.usage import Usage
from factkeep.service.storage.deletions import Deletions
from factkeep.service.storage.directory import Directory, Versioned
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.purge import Purge
from factkeep.service.storage.work_queue import JobKey

# By then no cached key works, and no request that began before the deletion is still running.
_LATE_WRITE_SECONDS = 60
# Maintenance takes over a deletion whose admin has not asked for this long.
_ABANDONED_SECONDS = 30


class Erasure:
    def __init__(
        self,
        facts: FactStore,
        directory: Directory,
        auth: Authenticator,
        audit: Audit,
        usage: Usage,
        credentials: Credentials,
        clock: Clock,
    ) -> None:
        self._audit = audit
        self._usage = usage
        self._credentials = credentials
        self._facts = facts
        self._directory = directory
        self._auth = auth
        self._clock = clock
        self._deletions = Deletions(facts.table)

    def erase_user(self, caller: ProjectAdmin, user: str) -> Erased:
        # The audit event leaves out the user's id, which is being erased.
        self._audit.record(caller.admin, "erase", caller.project)
        purge = Purge(self._facts, self._clock(), Deadline(), caller.project.id)
        # The keys go first, or one could write again behind the erasure.
        revoked = self._credentials.revoke_pinned(caller, user)
        found = revoked > 0 or purge.holds_user(caller.project.uid, user)
        done = purge.user(caller.project.uid, user)
        self._facts.scrub()
        return {"deleted": purge.deleted, "done": done, "revoked_keys": revoked, "found": found}

    def delete_project(self, admin: AdminCaller, project_id: str) -> Progress:
        # A project's own admin would lose their key halfway.
        admin.check_project(None)
        projects = self._directory.projects
        found = projects.get(check_slug("project", project_id))
        if found:
            job = Deletions.job(
                found.record.uid, project_id, iso(self._clock() + _ABANDONED_SECONDS)
            )
            marked = projects.put(replace(found.record, deleting=True), found)
            event = self._audit.event(admin, "delete_project", found.record)
            self._directory.commit(
                *([projects.unchanged(found)] if found.record.deleting else [marked, *event]), job
            )
            self._auth.forget()
            found = projects.get(project_id)
        if found is None or not found.record.deleting:
            return {"deleted": 0, "done": found is None}
        return self._delete(found, Deadline())

    def finish_deletions(self, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
        """Handles the queue SWEEP: deletions that were left halfway, and writes that came late."""
        for deletion in self._deletions.read(jobs):
            found = (
                self._directory.projects.get(deletion.project_id) if deletion.project_id else None
            )
            if found and found.record.uid == deletion.project_uid:
                done = self._delete(found, deadline)["done"]
            elif done := self._sweep(deletion.project_uid, deadline)["done"]:
                self._deletions.finish(deletion)
            if not done:
                return False
        return True

    def _delete(self, found: Versioned[Project], deadline: Deadline) -> Progress:
        project = found.record
        progress = self._sweep(project.uid, deadline, project.id)
        if progress["done"]:
            again = Deletions.job(project.uid, None, iso(self._clock() + _LATE_WRITE_SECONDS))
            progress["done"] = self._directory.commit(self._directory.projects.delete(found), again)
        return progress

    def _sweep(
        self, project_uid: str, deadline: Deadline, project_id: str | None = None
    ) -> Progress:
        """Removes all that is stored under a deleted project's uid."""
        purge = Purge(self._facts, self._clock(), deadline, project_id)
        if done := purge.project(project_uid):
            keys, agents = self._directory.keys, self._directory.agents(project_uid)
            keys.remove(r.record.id for r in keys.scan() if r.record.project_uid == project_uid)
            agents.remove(row.record.id for row in agents.scan())
            self._usage.remove(project_uid)
        self._facts.scrub()
        return {"deleted": purge.deleted, "done": done}
