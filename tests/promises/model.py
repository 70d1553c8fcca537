"""What memory should do, as plainly as it can be put. It shares no code with the service."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import inf
from typing import NamedTuple

SCOPES = ("thread", "user", "project", "organization")
KEPT_SECONDS = 30 * 86_400
BLANK = {
    "description": None,
    "memory_type": "semantic",
    "source": "explicit",
    "confidence": 1.0,
    "expires_at": None,
    "locked": False,
    "happened_at": None,
}


class Refusal(Exception):
    """Its arguments are the status and the error's code."""


class Who(NamedTuple):
    project: str
    agent: str
    user: str | None
    thread: str | None


class Place(NamedTuple):
    scope: str
    project: str | None
    user: str | None
    thread: str | None
    key: str

    @classmethod
    def of(cls, who, scope, key):
        return cls(
            scope,
            None if scope == "organization" else who.project,
            who.user if scope in ("thread", "user") else None,
            who.thread if scope == "thread" else None,
            key,
        )

    @property
    def private(self):
        return self.scope in ("thread", "user")


@dataclass
class Revision:
    content: dict
    """The value is JSON text, so that 1, 1.0 and true differ."""
    action: str
    author: Who | None
    created_at: float
    updated_at: float
    version: str | None = None
    """Opaque, so it is learnt from the first reply that shows it."""
    replaced_at: float | None = None
    certain: bool = True
    """A shared revision that had lapsed before it was replaced may or may not be kept."""


@dataclass
class Settings:
    memory_enabled: bool = True
    scopes: dict = field(default_factory=lambda: dict.fromkeys(SCOPES, "write"))
    thread_ttl_seconds: int | None = None
    secrets: str = "refuse"
    conversations: bool = False
    conversation_days: int = 365
    writes_per_minute: int | None = None

    @property
    def default_scope(self):
        order = ("user", "thread", "project", "organization")
        return next((scope for scope in order if scope in self.scopes), "thread")


def _items(value):
    decoded = json.loads(value)
    return [json.dumps(item) for item in (decoded if isinstance(decoded, list) else [decoded])]


class Model:
    def __init__(self, now):
        self.now = now
        self.records = {}
        """Each place's revisions, oldest first."""
        self.remade = Counter()
        self.erased_from = set()
        """The projects that have erased a user."""
        self.agents = {}
        self.proposals = []
        self.messages = []
        self.cites = {}
        """The message that each learned fact rests on."""

    def live(self, place):
        last = self._unexpired(place)
        return last if last and last.action != "deleted" else None

    def restorable(self, place):
        last = self.records[place][-1] if place in self.records else None
        kept = last and last.action == "deleted" and self.now < last.updated_at + KEPT_SECONDS
        return last if kept else None

    def history(self, place):
        """Newest first."""
        if not (self.live(place) or self.restorable(place)):
            raise Refusal(404, "fact_not_found")
        return [
            revision
            for revision in reversed(self.records[place])
            if revision.replaced_at is None or self.now < revision.replaced_at + KEPT_SECONDS
        ]

    def readable(self, who, named=None):
        settings = self.agents[who[:2]]
        if not settings.memory_enabled:
            raise Refusal(403, "memory_off")
        missing = [scope for scope in ("thread", "user") if getattr(who, scope) is None]
        if named is None:
            return [scope for scope in SCOPES if scope in settings.scopes and scope not in missing]
        if named not in settings.scopes:
            raise Refusal(403, "scope_off")
        if named in missing:
            raise Refusal(400, f"{named}_required")
        return [named]

    def writable(self, who, named=None):
        settings = self.agents[who[:2]]
        scope = named or settings.default_scope
        if settings.memory_enabled and settings.scopes.get(scope) == "read":
            raise Refusal(403, "scope_read_only")
        return self.readable(who, scope)[0]

    def visible(self, who, named=None):
        """The live places that a caller can read, narrowest scope first."""
        return [
            place
            for scope in self.readable(who, named)
            for place in self.records
            if place == Place.of(who, scope, place.key) and self.live(place)
        ]

    def of_project(self, project):
        return [place for place in self.records if place.project in (project, None)]

    def said_in(self, project, user=None, thread=None):
        return [
            said
            for said in self.messages
            if said.who.project == project and user in (None, said.who.user)
            if thread in (None, said.who.thread)
        ]

    def said_by(self, who):
        return self.unforgotten(self.said_in(who.project, who.user))

    def unforgotten(self, messages):
        return [said for said in messages if said.text and said.expires_at > self.now]

    def drop(self, messages):
        """Returns how many of them were live."""
        self.messages = [said for said in self.messages if said not in messages]
        return len(self.unforgotten(messages))

    def earlier(self, place):
        """The values that agents replaced, newest first, back to an admin's last correction."""
        values = []
        for newer, older in pairwise(self.history(place)):
            if newer.content["value"] != older.content["value"]:
                if newer.action != "updated" or newer.author is None:
                    break
                values.append(older.content["value"])
        return values[:10]

    def time(self, place):
        live = self.live(place)
        if live.content["happened_at"]:
            return live.content["happened_at"]
        return live.created_at if live.content["memory_type"] == "episodic" else live.updated_at

    def saved_over(self, live, fields, append, guarded):
        """What a save makes of its fields, given the fact that is there."""
        value = fields["value"]
        if value == '""' and (append or (live and live.content["value"] != value and not guarded)):
            raise Refusal(400, "blank_value")
        if append:
            old = _items(live.content["value"]) if live and live.content["value"] != '""' else []
            new = [item for item in _items(value) if item not in [*old, "null"]]
            if live and not new:
                kept = {name: live.content[name] for name in ("value", "source", "confidence")}
                return fields | kept
            fields = fields | {"value": f"[{', '.join(old + new)}]"}
            if live:
                least = min(live.content["confidence"], fields["confidence"])
                fields |= {"source": live.content["source"], "confidence": least}
        elif live and live.content["value"] != value and live.content["memory_type"] != "episodic":
            fields = {"happened_at": None} | fields
        return fields

    def expiry(self, ttl_seconds):
        return self.now + ttl_seconds if ttl_seconds else None

    def check(self, place, expected_version=None, *, as_agent):
        live = self.live(place)
        if expected_version and (not live or live.version != expected_version):
            raise Refusal(409, "version_conflict")
        if as_agent and live and live.content["locked"]:
            raise Refusal(403, "fact_locked")

    def put(self, place, fields, author=None, action=None):
        live = self.live(place)
        content = (live.content if live else BLANK) | fields
        if live and content == live.content:
            return "unchanged"
        status = "updated" if live else "created"
        earlier = live or (self.restorable(place) if action == "restored" else None)
        created_at = earlier.created_at if earlier else self.now
        self._add(place, Revision(content, action or status, author, created_at, self.now))
        return status

    def delete(self, place, author=None):
        live = self.live(place)
        if live and place.private:
            del self.records[place]
            if cited := self.cites.pop(place, None):
                cited.text = None
        elif live:
            self._add(place, Revision(live.content, "deleted", author, live.created_at, self.now))
        return live is not None

    def bring_back(self, place, exported):
        if not self.live(place) and (exported.content["expires_at"] or inf) > self.now:
            if not place.private and place in self.records:
                # It joins a history, which must say who brought it back, and when.
                exported = replace(exported, author=None, updated_at=self.now)
            self._add(place, replace(exported, action="imported", version=None))

    def erase(self, project, user=None):
        """One user, or with none the whole project. Returns how many facts and messages went."""
        doomed = [p for p in self.records if p.project == project and user in (None, p.user)]
        (self.erased_from.add if user else self.erased_from.discard)(project)
        count = sum(self.live(place) is not None for place in doomed)
        count += self.drop(self.said_in(project, user))
        for place in doomed:
            del self.records[place]
        self.proposals = [
            p for p in self.proposals if p.who.project != project or user not in (None, p.who.user)
        ]
        for revisions in self.records.values():
            for revision in revisions:
                author = revision.author
                if author and author.project == project and user in (None, author.user):
                    revision.author = author._replace(user=None)
        return count

    def forget_everything(self, who):
        """Returns how many facts went, and how many locked ones stay."""
        own = [p for p in self.records if (p.project, p.user) == (who.project, who.user)]
        locked = [p for p in own if self.live(p) and self.live(p).content["locked"]]
        kept = {place: self.records.pop(place) for place in locked}
        deleted = self.erase(who.project, who.user)
        self.records |= kept
        return deleted, len(kept)

    def forget_expired(self):
        self.drop([said for said in self.messages if said.expires_at <= self.now])
        for place in [p for p in self.records if p.private and not self.live(p)]:
            del self.records[place]

    def _unexpired(self, place):
        last = self.records[place][-1] if place in self.records else None
        ends = last and last.content["expires_at"]
        return None if ends and ends <= self.now else last

    def _add(self, place, revision):
        if place.private and not self.live(place):
            self.records.pop(place, None)
            self.cites.pop(place, None)
        if place in self.records:
            last = self.records[place][-1]
            last.certain = bool(self.live(place) or self.restorable(place))
            last.replaced_at = self.now
        self.records.setdefault(place, []).append(revision)
