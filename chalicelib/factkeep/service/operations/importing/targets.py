"""The projects that an import's records may go to."""

from factkeep.service.auth.authenticator import Authenticator, check_slug
from factkeep.service.domain.errors import BadInput, NotFound
from factkeep.service.domain.identity import AdminCaller, ProjectAdmin
from factkeep.service.storage.erasure_marks import has_erasure
from factkeep.service.storage.export_scan import holds_facts
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.store_id import store_id

ORGANIZATION = ""
"""Stands where a project's name would, for the organization's facts."""
_NO_UID = "new"
"""Starts the stand-in uid of a project that is yet to be created. A real one is hexadecimal."""


class Targets:
    """One request's view of the projects. It adds to `declared` and `empty`."""

    def __init__(
        self,
        auth: Authenticator,
        facts: FactStore,
        admin: AdminCaller,
        default: str | None,
        declared: set[str],
        empty: dict[str, bool],
        now: float,
        confined: bool,
    ) -> None:
        self._auth = auth
        self._facts = facts
        self._admin = admin
        self._default = default
        self._declared = declared
        self._empty = empty
        self._now = now
        self._confined = confined
        self._entered: dict[str, ProjectAdmin | None] = {}
        self._erased: dict[str, bool] = {}
        self._store_id: str | None = None
        if default is not None:
            self._entered[default] = auth.enter(admin, default)

    def project(self, named: object) -> str:
        """The project of a record that names this one, or none. The admin may write there."""
        name = self._allowed(named)
        if self.uid(name) is None:
            raise BadInput(
                f"There is no project {name}.", "Create it first.", code="project_not_found"
            )
        return name

    def declare(self, named: object) -> str:
        name = self._allowed(named, declares=True)
        if self.caller(name) is None:
            self._admin.check_project(None)
        self._declared.add(name)
        return name

    def created(self, name: str) -> None:
        self._entered.pop(name, None)

    def caller(self, name: str) -> ProjectAdmin | None:
        """None for a project that does not exist yet."""
        if name not in self._entered:
            try:
                self._entered[name] = self._auth.enter(self._admin, name)
            except (NotFound, BadInput):
                self._entered[name] = None
        return self._entered[name]

    def uid(self, name: str) -> str | None:
        if caller := self.caller(name):
            return caller.project.uid
        return _NO_UID + name if name in self._declared else None

    def origin(self, name: str) -> str:
        """What an export from this project, or of the organization's facts, has in its stamps."""
        if name != ORGANIZATION:
            return self.uid(name) or ""
        if self._store_id is None:
            self._store_id = store_id(self._facts.table) or ""
        return self._store_id

    def was_empty(self, name: str) -> bool:
        """Ask before writing there: the first answer stands for the whole import."""
        if name not in self._empty:
            uid = None if name == ORGANIZATION else self.uid(name)
            is_new = name != ORGANIZATION and self.caller(name) is None
            self._empty[name] = is_new or not holds_facts(self._facts, uid, self._now)
        return self._empty[name]

    def takes_everything(self, name: str) -> bool:
        """Whether the project's own export may bring back what has gone from it.

        An empty project is being restored, unless an erasure may be what emptied it.
        """
        return self.was_empty(name) and not self.had_erasure(name)

    def had_erasure(self, name: str) -> bool:
        if name not in self._erased:
            caller = None if name == ORGANIZATION else self.caller(name)
            self._erased[name] = bool(caller and has_erasure(self._facts.table, caller.project.uid))
        return self._erased[name]

    def _allowed(self, named: object, *, declares: bool = False) -> str:
        if not named and self._default is None:
            raise BadInput(
                "The row names no project.", "Give one with --project.", code="project_required"
            )
        name = str(named or self._default)
        if name != self._default:
            check_slug("project", name)
            self._admin.check_project(name)
            # Only a backup, which declares its projects, reaches past the one that was chosen.
            stray = self._default is not None and not declares and name not in self._declared
            if self._confined or stray:
                raise BadInput(
                    f"The row belongs to the project {name}.",
                    "Import it there, or choose no project, so that each row goes to its own.",
                    code="other_project",
                )
        return name
