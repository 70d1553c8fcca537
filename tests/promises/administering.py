"""The admins' calls, for the model-based test."""

import json
from copy import copy
from io import BytesIO

from factkeep.client.transfer import export_file, import_file
from factkeep.service.storage.addresses import fact_id, ref_of, space_of
from tests.promises.model import Refusal
from tests.support.site import ok

AGENTS = [("a", "bot"), ("a", "helper"), ("a-b", "bot")]


def id_of(place):
    return fact_id(space_of(place.scope, "any", place.user, place.thread), ref_of(place.key))


class Administering:
    def create(self, place, value, ttl_seconds=None):
        body = place._asdict() | {"value": value, "ttl_seconds": ttl_seconds}
        with self._admin("POST", body.pop("project"), "/facts", body) as response:
            if self.model.live(place):
                raise Refusal(409, "key_exists")
            fields = {"value": json.dumps(value), "source": "manual", "locked": not place.private}
            self.model.put(place, fields | {"expires_at": self.model.expiry(ttl_seconds)})
            self._same(ok(response), place)

    def edit(self, place, expected_version=None, **change):
        body = change | {"expected_version": expected_version}
        with self._admin("PATCH", place.project, f"/facts/{id_of(place)}", body) as response:
            if not (live := self.model.live(place)):
                raise Refusal(404, "fact_not_found")
            self.model.check(place, expected_version, as_agent=False)
            if "ttl_seconds" in change:
                change["expires_at"] = self.model.expiry(change.pop("ttl_seconds"))
            if "value" in change:
                change["value"] = json.dumps(change["value"])
                if change["value"] != live.content["value"]:
                    change |= {"source": "manual", "confidence": 1.0}
            self.model.put(place, change)
            self._same(ok(response), place)

    def remove(self, project, places):
        """An id that another project gave out names this project's own fact, if any."""
        ids = [id_of(place) for place in places]
        with self._admin("POST", project, "/facts/delete", {"ids": ids}) as response:
            own = [place._replace(project=place.project and project) for place in places]
            assert ok(response)["results"] == [
                {"id": id_of(place), "deleted": self.model.delete(place)} for place in own
            ]
        for place in own:
            self._learn_version(place)

    def history(self, place, limit=50):
        path = f"/facts/{id_of(place)}/history"
        with self._admin("GET", place.project, path, limit=limit) as response:
            revisions = self.model.history(place)
            lapsed = [r.version for r in self.model.records[place] if not r.certain]
            certain = [revision for revision in revisions if revision.certain]
            shown = [v for v in self._follow(response, "revisions") if v["version"] not in lapsed]
            assert [view["action"] for view in shown] == [r.action for r in certain]
            for view, revision in zip(shown, certain, strict=True):
                self._same(view, place, revision)

    def restore(self, place, revision):
        body = {"version": revision.version}
        path = f"/facts/{id_of(place)}/restore"
        with self._admin("POST", place.project, path, body) as response:
            if not any(revision is kept for kept in self.model.history(place)):
                raise Refusal(404, "not_found")
            newest = self.model.history(place)[0]
            ends = newest.content["expires_at"]
            fields = revision.content | {
                "expires_at": ends if (ends or 0) > self.model.now else None,
                "locked": newest.content["locked"],
            }
            self.model.put(place, fields, action="restored")
            self._same(ok(response), place)

    def browse(self, project, q="", scope=None, user=None, limit=50):
        given = {"q": q, "scope": scope or "", "user": user or "", "limit": limit}
        with self._admin("GET", project, "/facts", **given) as response:
            wanted = [
                place
                for place in self.model.of_project(project)
                if self.model.live(place) and _fold(q) in _fold(place.key)
                if scope in (None, place.scope) and user in (None, place.user)
            ]
            self._newest_first(self._follow(response, "facts"), wanted)

    def browse_deleted(self, project, limit=50):
        with self._admin("GET", project, "/deleted", limit=limit) as response:
            wanted = [p for p in self.model.of_project(project) if self.model.restorable(p)]
            self._newest_first(self._follow(response, "facts"), wanted)

    def export(self, project):
        file = BytesIO()
        export_file(self._post, file, project=project)
        facts = [row for row in map(json.loads, file.getvalue().splitlines()) if "key" in row]
        wanted = [p for p in self.model.records if p.project == project and self.model.live(p)]
        assert sorted(self._among(facts, wanted), key=wanted.index) == wanted
        facts = {place: copy(self.model.live(place)) for place in wanted}
        return file.getvalue(), facts, self.model.remade[project]

    def import_again(self, project, exported):
        """Facts that are gone come back only in a new project, or an empty one with no erasure."""
        content, facts, remade = exported
        places = [place for place in self.model.records if place.project == project]
        said = self.model.unforgotten(self.model.said_in(project))
        empty = not (said or any(map(self.model.live, places)) or project in self.model.erased_from)
        restores = remade != self.model.remade[project] or empty
        assert not facts or import_file(self._post, BytesIO(content), project=project).ok
        for place, revision in facts.items():
            if restores:
                self.model.bring_back(place, revision)
            self.history(place)

    def erase(self, project, user):
        with self._admin("POST", project, "/erase", {"user": user}) as response:
            self._finish(response, self.model.erase(project, user))

    def remake_project(self, project):
        with self._admin("DELETE", project, "") as response:
            self._finish(response, self.model.erase(project))
        self.model.remade[project] += 1
        self.tickets = [ticket for ticket in self.tickets if ticket[0].project != project]
        self._keys.pop((project, "proposer"), None)
        for agent in [agent for owner, agent in AGENTS if owner == project]:
            self._add_agent(project, agent)
        self.wait(5)

    def configure(self, project, agent, **change):
        with self._admin("PUT", project, f"/agents/{agent}", change) as response:
            settings = self.model.agents[project, agent]
            vars(settings).update(change)
            assert ok(response) == {"id": agent, **vars(settings)}
        # Another instance may take this long to notice.
        self.wait(5)


def _fold(text):
    return text.casefold().replace("ё", "е")
