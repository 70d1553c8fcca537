"""What admins do: projects, agents, keys, facts and erasure."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from typing import Any, Literal, TypedDict, Unpack

from factkeep.client.admin_requests import (
    ask,
    fact_path,
    for_each_id,
    keyed_write,
    pages,
    project_path,
)
from factkeep.client.base import escape, given, time_text
from factkeep.client.exact import encode
from factkeep.client.memory import AsyncMemory, Id, Memory, id_text
from factkeep.client.oversight import OversightCalls
from factkeep.client.plans import (
    Async,
    Call,
    PagePlan,
    Plan,
    Sync,
    operation,
    paginated,
    totals,
    until_done,
)
from factkeep.client.results import (
    Access,
    AdminFact,
    Agent,
    Conversation,
    DeleteResult,
    Erased,
    IssuedKey,
    Key,
    Language,
    MemoryType,
    Message,
    Project,
    Revision,
    Role,
    Scope,
    Source,
)
from factkeep.client.transfer import ImportProgress, ImportReport, export_file, import_file
from factkeep.client.transfer.calls import File

Progress = Callable[[int], object]
_KEYS = "/v1/admin/keys"


class AgentSettings(TypedDict, total=False):
    memory_enabled: bool | None
    scopes: Mapping[Scope, Access] | None
    thread_ttl_seconds: int | None
    """None clears it."""
    secrets: Literal["refuse", "allow"] | None
    conversations: bool | None
    conversation_days: int | None
    writes_per_minute: int | None
    """None clears it."""


class FactFields(TypedDict, total=False):
    description: str | None
    """None clears it."""
    memory_type: MemoryType | None
    source: Source | None
    confidence: float | None
    expires_at: datetime | str | None
    """None clears it."""
    happened_at: date | str | None
    ttl_seconds: int | None
    locked: bool | None
    value_format: str | None


class FactChange(FactFields, total=False):
    value: Any
    expected_version: str | None


class _FileOptions(TypedDict, total=False):
    project: str | None
    scope: Scope | None
    user: str | None


class ImportOptions(_FileOptions, total=False):
    thread: str | None
    dry_run: bool
    overwrite: bool
    force: bool
    encoding: str | None
    sheet: str | None
    columns: Mapping[str, str] | None
    ignore: Iterable[str]
    namespaces: Iterable[str]
    on_progress: Callable[[ImportProgress], object] | None


class ExportOptions(_FileOptions, total=False):
    format: Literal["jsonl", "csv", "xlsx"] | None
    language: Language
    on_progress: Progress | None


class AdminCalls(OversightCalls):
    @operation
    def me(self) -> Plan[Key]:
        """Describe the key that this client holds."""
        return ask(Key, Call("GET", "/v1/admin/me"))

    @paginated
    def projects(self) -> PagePlan[Project]:
        return pages("/v1/admin/projects", "projects", Project)

    @operation
    def get_project(self, project: str) -> Plan[Project]:
        return ask(Project, Call("GET", project_path(project)))

    @operation
    def put_project(self, project: str) -> Plan[Project]:
        """Create a project, unless it exists."""
        return ask(Project, Call("PUT", project_path(project), b"{}"))

    @operation
    def delete_project(self, project: str, *, progress: Progress | None = None) -> Plan[int]:
        """Remove a project with its facts, agents and keys. Returns how many facts and messages."""
        return until_done(Call("DELETE", project_path(project)), progress)

    @paginated
    def agents(self, project: str) -> PagePlan[Agent]:
        return pages(f"{project_path(project)}/agents", "agents", Agent)

    @operation
    def get_agent(self, project: str, agent: str) -> Plan[Agent]:
        return ask(Agent, Call("GET", _agent_path(project, agent)))

    @operation
    def put_agent(self, project: str, agent: str, **settings: Unpack[AgentSettings]) -> Plan[Agent]:
        """Create an agent, or change the settings that are given."""
        return ask(Agent, Call("PUT", _agent_path(project, agent), encode(settings)))

    @operation
    def delete_agent(self, project: str, agent: str) -> Plan[bool]:
        """Remove an agent and revoke its keys. Its facts stay."""
        return bool((yield Call("DELETE", _agent_path(project, agent))).read()["deleted"])

    @paginated
    def keys(self, project: str | None = None) -> PagePlan[Key]:
        return pages(_KEYS, "keys", Key, project=project)

    @operation
    def create_key(
        self,
        role: Role,
        *,
        project: str | None = None,
        agent: str | None = None,
        user: Id | None = None,
        name: str | None = None,
        expires_at: datetime | str | None = None,
    ) -> Plan[IssuedKey]:
        """Issue a key. A retry after a lost reply gets the same one."""
        body = given(role=role, project=project, agent=agent, user=_id(user), name=name)
        body |= given(expires_at=time_text(expires_at))
        return ask(IssuedKey, Call("POST", _KEYS, encode(body), keyed=True))

    @operation
    def revoke_key(self, key_id: str) -> Plan[None]:
        # A second attempt would be told that there is no such key.
        (yield Call("DELETE", f"{_KEYS}/{escape('key id', key_id)}", repeatable=False)).read()

    @paginated
    def facts(
        self,
        project: str,
        *,
        q: str | None = None,
        scope: Scope | None = None,
        user: Id | None = None,
        agent: str | None = None,
        source: Source | None = None,
        memory_type: MemoryType | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        contains: str | None = None,
    ) -> PagePlan[AdminFact]:
        """The project's facts and the organization's, newest first. `q` is any part of a key.

        `contains` is any part of a value, in the shared scopes or among the facts of `user`.
        """
        filters = given(agent=agent, source=source, memory_type=memory_type, contains=contains)
        filters |= given(since=time_text(since), until=time_text(until))
        path = f"{project_path(project)}/facts"
        return pages(path, "facts", AdminFact, q=q, scope=scope, user=_id(user), **filters)

    @paginated
    def deleted_facts(self, project: str) -> PagePlan[AdminFact]:
        """Deleted project and organization facts that can still be restored."""
        return pages(f"{project_path(project)}/deleted", "facts", AdminFact)

    @operation
    def create_fact(
        self,
        project: str,
        scope: Scope,
        key: str,
        value: Any,
        *,
        user: Id | None = None,
        thread: Id | None = None,
        **fields: Unpack[FactFields],
    ) -> Plan[AdminFact]:
        """Enter a fact. Raises Conflict if the key exists."""
        place = given(scope=scope, key=key, value=value, user=_id(user), thread=_id(thread))
        return ask(
            AdminFact, keyed_write("POST", f"{project_path(project)}/facts", {**fields, **place})
        )

    @operation
    def get_fact(self, project: str, fact_id: str) -> Plan[AdminFact]:
        return ask(AdminFact, Call("GET", fact_path(project, fact_id)))

    @operation
    def edit_fact(
        self, project: str, fact_id: str, **change: Unpack[FactChange]
    ) -> Plan[AdminFact]:
        """Change the fields that are given."""
        return ask(AdminFact, keyed_write("PATCH", fact_path(project, fact_id), change))

    @operation
    def delete_fact(self, project: str, fact_id: str) -> Plan[bool]:
        call = Call("DELETE", fact_path(project, fact_id), keyed=True)
        return bool((yield call).read()["deleted"])

    @operation
    def delete_facts(
        self,
        project: str,
        fact_ids: Iterable[str],
        *,
        expected_versions: Mapping[str, str] | None = None,
    ) -> Plan[list[DeleteResult]]:
        """Delete any number of facts, and report on each. One past its expected version stays."""
        return for_each_id(
            f"{project_path(project)}/facts/delete", fact_ids, DeleteResult, expected_versions
        )

    @paginated
    def history(self, project: str, fact_id: str) -> PagePlan[Revision]:
        """A fact's revisions, newest first, from the current one."""
        return pages(f"{fact_path(project, fact_id)}/history", "revisions", Revision)

    @operation
    def restore_fact(
        self,
        project: str,
        fact_id: str,
        version: str,
        *,
        expected_version: str | None = None,
        with_lock: bool | None = None,
        with_expiry: bool | None = None,
    ) -> Plan[AdminFact]:
        """Bring a revision back, as a new one. Its lock and expiry come back only if asked for."""
        body = given(
            version=version,
            expected_version=expected_version,
            with_lock=with_lock,
            with_expiry=with_expiry,
        )
        return ask(AdminFact, keyed_write("POST", f"{fact_path(project, fact_id)}/restore", body))

    @operation
    def erase(self, project: str, user: Id, *, progress: Progress | None = None) -> Plan[Erased]:
        """Remove all that the project holds about a user, and revoke their pinned keys."""
        call = Call("POST", f"{project_path(project)}/erase", encode({"user": _id(user)}))
        total = yield from totals(call, progress)
        erased = Erased(total["deleted"])
        erased.found, erased.revoked_keys = total["found"] > 0, total["revoked_keys"]
        return erased

    @paginated
    def users_with_messages(self, project: str) -> PagePlan[str]:
        return pages(f"{project_path(project)}/conversations/users", "users", str)

    @paginated
    def conversations(self, project: str, user: Id) -> PagePlan[Conversation]:
        path = f"{project_path(project)}/conversations"
        return pages(path, "conversations", Conversation, user=_id(user))

    @paginated
    def messages(self, project: str, user: Id, thread: Id) -> PagePlan[Message]:
        """One conversation, in order."""
        path = f"{project_path(project)}/conversations/messages"
        return pages(path, "messages", Message, user=_id(user), thread=_id(thread))

    @paginated
    def cited_messages(self, project: str, fact_id: str) -> PagePlan[Message]:
        """The messages that a fact was extracted from."""
        return pages(f"{fact_path(project, fact_id)}/messages", "messages", Message)

    @operation
    def delete_conversation(self, project: str, user: Id, thread: Id) -> Plan[int]:
        """Forget one conversation. Returns the number of messages."""
        body = encode({"user": _id(user), "thread": _id(thread)})
        return until_done(Call("POST", f"{project_path(project)}/conversations/delete", body))


class Admin(AdminCalls, Sync):
    """The admin calls. One object is safe to share between threads."""

    def import_file(self, source: File, **options: Unpack[ImportOptions]) -> ImportReport:
        """Import JSON Lines, CSV or XLSX. If a row is bad, the report says so and none is kept."""
        return import_file(self._post, source, **options)

    def export_file(self, target: File, **options: Unpack[ExportOptions]) -> int:
        """Export a project, or with none everything. Returns the number of rows."""
        return export_file(self._post, target, **options)

    def _post(self, path: str, body: Any) -> Any:
        return self.request("POST", path, body, retry=True)

    def act_as(
        self, project: str, agent: str, *, user: Id | None = None, thread: Id | None = None
    ) -> Memory:
        """Memory as that agent sees it."""
        memory = self._share(Memory)
        memory._name(project=project, agent=agent, user=user, thread=thread)
        return memory


class AsyncAdmin(AdminCalls, Async):
    """`Admin`, with every call awaited."""

    async def import_file(self, source: File, **options: Unpack[ImportOptions]) -> ImportReport:
        """As `Admin.import_file`, in a worker thread."""
        from asyncio import to_thread

        return await to_thread(self._share(Admin).import_file, source, **options)

    async def export_file(self, target: File, **options: Unpack[ExportOptions]) -> int:
        """As `Admin.export_file`, in a worker thread."""
        from asyncio import to_thread

        return await to_thread(self._share(Admin).export_file, target, **options)

    def act_as(
        self, project: str, agent: str, *, user: Id | None = None, thread: Id | None = None
    ) -> AsyncMemory:
        """Memory as that agent sees it."""
        return self._share(Admin).act_as(project, agent, user=user, thread=thread).as_async()


def _agent_path(project: str, agent: str) -> str:
    return f"{project_path(project)}/agents/{escape('agent id', agent)}"


def _id(given_id: Id | None) -> str | None:
    if given_id is None:
        return None
    # As a filter, an empty id would be dropped, and so match every user.
    escape("id", text := id_text(given_id))
    return text
