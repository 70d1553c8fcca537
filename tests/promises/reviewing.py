"""Proposals and purging, for the model-based test: what they should do, and the calls."""

import json
from dataclasses import dataclass
from math import inf

from tests.promises.model import BLANK, KEPT_SECONDS, Place, Refusal, Who
from tests.support.site import ok

_PROPOSES = {"user": "write", "project": "propose", "organization": "propose"}


@dataclass(eq=False)
class Proposal:
    who: Who
    place: Place
    fields: dict | None
    """None proposes to delete."""
    base: str | None
    ends: float
    id: str | None = None

    @property
    def value(self):
        return self.fields and self.fields["value"]

    @property
    def content(self):
        """What makes it the same as another."""
        fields, names = self.fields or BLANK, ("description", "memory_type", "happened_at")
        return self.value, bool(fields["expires_at"]), [fields[name] for name in names]


class Reviewing:
    """A part of `World`."""

    def propose(self, who, scope, key, value=None):
        """With no value, to delete."""
        who, model = who._replace(agent="proposer"), self.model
        if who[:2] not in self._keys:
            self._keys[who[:2]] = self.site.agent(*who[:2], _PROPOSES).key
        place = Place.of(who, scope, key)
        tool, given = ("delete_memory", {}) if value is None else ("save_memory", {"value": value})
        with self._tool(who, tool, key=key, scope=scope, **given) as response:
            model.check(place, as_agent=True)
            live, fields = model.live(place), None
            if value is not None:
                saved = {"value": json.dumps(value), "source": "explicit", "confidence": 1.0}
                fields = (live.content if live else BLANK) | model.saved_over(
                    live, saved, False, None
                )
            changes = fields != (live and live.content)
            assert (ok(response).get("status") == "proposed") == changes, "wrong status"
            if changes:
                ends = min(model.now + KEPT_SECONDS, (fields or BLANK)["expires_at"] or inf)
                self._queue(Proposal(who, place, fields, live and live.version, ends))
                self.writes.append((model.now, response.request))
        self.review_queue(who.project)

    def review_queue(self, project, limit=50):
        with self._admin("GET", project, "/proposals", limit=limit) as response:
            views, waiting = self._follow(response, "proposals"), self.waiting(project)
            assert len(views) == len(waiting), "wrong proposals"
            # The fake clock stands still, so those of one moment come in any order.
            for proposal in waiting:
                value = proposal.value or "null"
                [view] = [
                    view
                    for view in views
                    if (view["scope"], view["key"]) == (proposal.place.scope, proposal.place.key)
                    and json.dumps(view["value"]) == value
                    and view["user"] == proposal.who.user
                ]
                live = self.model.live(proposal.place)
                assert proposal.id in (None, view["id"])
                assert view["stale"] == (proposal.base != (live and live.version))
                assert bool(view["current"]) == bool(live)
                proposal.id = view["id"]

    def waiting(self, project):
        model = self.model
        return [p for p in model.proposals if p.who.project == project and model.now < p.ends]

    def decide(self, proposal, verb, insist=False):
        model, place = self.model, proposal.place
        live = model.live(place)
        body = {"expected_version": live.version if live else "none"} if insist else {}
        path = f"/proposals/{proposal.id}/{verb}"
        with self._admin("POST", proposal.who.project, path, body) as response:
            if proposal not in self.waiting(proposal.who.project):
                raise Refusal(404, "proposal_not_found")
            if verb == "approve" and (proposal.fields or live):
                if not insist and proposal.base != (live and live.version):
                    raise Refusal(409, "version_conflict")
                if proposal.fields:
                    locked = {"locked": bool(live) and live.content["locked"]}
                    model.put(place, proposal.fields | locked, proposal.who)
                    self._same(ok(response)["fact"], place)
                else:
                    model.delete(place, proposal.who)
                    self._learn_version(place)
            ok(response)
            model.proposals.remove(proposal)

    def purge(self, place):
        with self._admin("DELETE", place.project, self.path_of(place), purge="true") as response:
            assert ok(response)["deleted"] or not self.model.live(place)
            del self.model.records[place]

    def purge_history(self, place):
        with self._admin("DELETE", place.project, f"{self.path_of(place)}/history") as response:
            self.model.history(place)
            assert ok(response)["done"]
            del self.model.records[place][:-1]
        self.history(place)

    def _queue(self, new):
        rivals = [p for p in self.waiting(new.who.project) if p.place == new.place]

        def same(old):
            return old.content == new.content

        if not any(same(old) and old.base == new.base for old in rivals):
            gone = [old for old in rivals if same(old) or old.who.user == new.who.user]
            self.model.proposals = [*(p for p in self.model.proposals if p not in gone), new]
