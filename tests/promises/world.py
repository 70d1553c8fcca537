"""Makes each call on both the service and the model, and insists that they agree."""

import json
import re
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from unicodedata import normalize

from factkeep.service.api.app import App
from factkeep.service.bootstrap import Service
from tests.promises.administering import AGENTS, Administering, id_of
from tests.promises.model import Model, Place, Refusal, Settings
from tests.promises.reviewing import Reviewing
from tests.promises.talking import KEPT_DAYS, Talking
from tests.support.servers import ADMIN_KEY
from tests.support.site import Site, ok, refused
from tests.support.stores import holds, rows

# In the future, so that no emulator's own TTL acts on it.
START = 4_000_000_000
PART_OF_A_KEY = "ж #1/%2"
_WORD = re.compile(r"zq[a-z]{4}x")


def iso(moment):
    return moment and f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


class World(Administering, Reviewing, Talking):
    """Two instances of the service on one table, which take turns to answer."""

    def __init__(self, settings, table, server, http=None):
        self.model = Model(START)
        self.table, self.server = table, server
        self.services = [Service(settings, table, lambda: self.model.now) for _ in range(2)]
        self.services[0].credentials.set_up(ADMIN_KEY)
        self._apps = [App(settings, service) for service in self.services]
        self.instance = 0
        self.take_turn()
        self.site = Site(server.url, ADMIN_KEY, http or server.http)
        self.calm = True
        """Under faults, a count of what went and a context block may fall short."""
        self.words, self.versions, self.writes, self.tickets = [], [], [], []
        self._keys, self._calls = {}, count()
        for project, agent in AGENTS:
            self._add_agent(project, agent)

    def take_turn(self):
        self.instance = 1 - self.instance
        self.server.handler = self._apps[self.instance]

    def path_of(self, place):
        return f"/facts/{id_of(place)}"

    def words_in(self, text):
        return _WORD.findall(text)

    def word(self):
        """Text that no other value holds, so that it can be looked for anywhere."""
        letters = f"{len(self.words):04}".translate(str.maketrans("0123456789", "bcdfghjkmp"))
        self.words.append(f"zq{letters}x")
        return self.words[-1]

    # What agents do

    def save(self, who, key, value, scope=None, expected_version=None, ttl_seconds=None, **more):
        given = {"scope": scope, "expected_version": expected_version, "ttl_seconds": ttl_seconds}
        given |= {"append": (append := more.pop("append", False))}
        sent = more | {"happened_at": iso(more.get("happened_at"))}
        with self._tool(who, "save_memory", key=key, value=value, **given, **sent) as response:
            place = Place.of(who, self.model.writable(who, scope), _clean(key))
            if append and value == "":
                raise Refusal(400, "blank_value")
            self.model.check(place, expected_version, as_agent=True)
            fields = {"value": json.dumps(value), "source": "explicit", "confidence": 1.0} | more
            before = self.model.live(place)
            fields = self.model.saved_over(before, fields, append, expected_version)
            if ttl_seconds is None and place.scope == "thread" and not self.model.live(place):
                ttl_seconds = self.model.agents[who[:2]].thread_ttl_seconds
            if ttl_seconds is not None:
                fields["expires_at"] = self.model.expiry(ttl_seconds)
            reply = ok(response)
            assert reply["status"] == self.model.put(place, fields, who), "wrong status"
            self._same(reply["fact"], place)
            self._among(reply.get("similar", []), self.model.visible(who, place.scope))
            assert ("previous" in reply) == (reply["status"] == "updated")
            if "previous" in reply:
                assert json.dumps(reply["previous"]["value"]) == before.content["value"]
                assert reply["previous"]["updated_at"] == iso(before.updated_at)
            if reply["status"] != "unchanged":
                self.writes.append((self.model.now, response.request))

    def retrieve(self, who, key, scope=None):
        with self._tool(who, "retrieve_memory", key=key, scope=scope, history=True) as response:
            visible = self.model.visible(who, scope)
            having = [place for place in visible if place.key == _clean(key)]
            reply = ok(response)
            assert reply["found"] == bool(having), f"wrongly found: {reply['found']}"
            self._among(reply.get("similar", []), visible)
            if having:
                default = self.model.agents[who[:2]].default_scope
                best = min(having, key=lambda place: place.scope != default)
                self._same(reply["fact"], best)
                assert reply.get("also_in", []) == [p.scope for p in having if p != best]
                same_key = [p for p in self.model.visible(who) if p.key == best.key and p != best]
                rules = [p for p in same_key if self._is_rule(p)]
                others = (rules if best.private else []) if scope else same_key
                if best.key == "Name":
                    # A locked rule under the plain spelling is shown too.
                    others += [
                        p
                        for p in self.model.visible(who, None if best.private else scope)
                        if p.key == "name" and self._is_rule(p)
                    ]
                assert self._among(reply.get("others", []), others) == others
                earlier = [json.dumps(past["value"]) for past in reply.get("earlier", [])]
                assert earlier == (self.model.earlier(best) if best.private else []), (
                    "wrong earlier"
                )

    def _is_rule(self, place):
        return not place.private and self.model.live(place).content["locked"]

    def delete(self, who, key, scope=None):
        with self._tool(who, "delete_memory", key=key, scope=scope) as response:
            place = Place.of(who, self.model.writable(who, scope), _clean(key))
            self.model.check(place, as_agent=True)
            reply = ok(response)
            assert reply["deleted"] == self.model.delete(place, who)
            others = [p.scope for p in self.model.visible(who) if p.key == place.key]
            assert reply.get("also_in", []) == ([] if scope else others)
            if reply["deleted"]:
                self.writes.append((self.model.now, response.request))
                self._learn_version(place)

    def list(self, who, scope=None, memory_type=None, limit=50):
        given = {"scope": scope, "memory_type": memory_type, "limit": limit}
        with self._tool(who, "list_memories", **given) as response:
            wanted = [
                place
                for place in self.model.visible(who, scope)
                if memory_type in (None, self.model.live(place).content["memory_type"])
            ]
            facts = self._pages(ok(response), lambda c: self._as(who).list(cursor=c, **given))
            assert [fact["scope"] for fact in facts] == [p.scope for p in wanted], "wrong list"
            assert sorted(self._among(facts, wanted), key=wanted.index) == wanted

    def list_newest(self, who, since=None, limit=50):
        given = {"order": "newest", "since": iso(since), "limit": limit}
        with self._tool(who, "list_memories", **given) as response:
            wanted = [p for p in self.model.visible(who) if self.model.time(p) >= (since or 0)]
            facts = self._pages(ok(response), lambda c: self._as(who).list(cursor=c, **given))
            shown = self._among(facts, wanted)
            assert sorted(shown, key=wanted.index) == wanted, "wrong list"
            times = [self.model.time(place) for place in shown]
            assert times == sorted(times, reverse=True)

    def forget_everything(self, who):
        with self._tool(who, "delete_memory", everything=True) as response:
            self.model.writable(who, "user")
            deleted, locked = self.model.forget_everything(who)
            assert self._finish(response, deleted).get("locked", 0) == locked
            self.writes.append((self.model.now, response.request))

    def search(self, who, word, scope=None, limit=50):
        given = {"query": word, "scope": scope, "limit": limit}
        with self._tool(who, "list_memories", **given) as response:
            visible = self.model.visible(who, scope)
            facts = self._pages(ok(response), lambda c: self._as(who).list(cursor=c, **given))
            assert set(self._among(facts, visible)) >= self._holding(word, visible)
            self.check_messages(who, ok(response), word)

    def context(self, who, word):
        with self._expect(self._as(who).send("POST", "/v1/context", {"query": word})) as response:
            enabled = self.model.agents[who[:2]].memory_enabled
            visible = self.model.visible(who) if enabled else []
            reply = ok(response)
            shown = set(self._among(reply["facts"], visible))
            assert shown >= self._holding(word, visible) or not self.calm
            said = self.check_messages(who, reply, word, in_block=True)
            in_text = set(_WORD.findall(reply["text"])) - said
            assert all(self._holding(found, visible) for found in in_text)

    def forget_thread(self, who):
        with self._expect(self._as(who).send("DELETE", "/v1/thread")) as response:
            places = self.model.visible(who, self.model.writable(who, "thread"))
            unlocked = [place for place in places if not self.model.live(place).content["locked"]]
            said = self.model.said_in(who.project, who.user, who.thread) if who.user else []
            self._finish(response, sum(map(self.model.delete, unlocked)) + self.model.drop(said))

    def repeat(self, write):
        """A write arrives once more, however much has happened since. The model stands still."""
        when, request = write
        if self.model.now < when + 86_400:
            self.take_turn()
            # The agent may since have lost its right to write, or its project.
            before = self._stored_facts()
            assert self.site.http.send(request).status_code in (200, 400, 401, 403)
            assert self._stored_facts() == before or not self.calm, "a retry changed a fact"

    # What happens by itself

    def wait(self, seconds):
        self.model.now += seconds

    def maintain(self):
        assert self.services[self.instance].maintenance.run(20)
        self.model.forget_expired()

    def check_forgotten(self):
        """What the model no longer has is nowhere in the store."""
        kept = repr((self.model.records, self.model.proposals, self.model.messages))
        forgotten = [text for text in (*self.words, PART_OF_A_KEY) if text not in kept]
        assert not forgotten or not holds(self.table, *forgotten), "forgotten text is stored"

    def check_everything(self):
        for project in dict(AGENTS):
            self.browse(project)
            self.review_queue(project, 1)
        for place in self.model.records:
            self.history(place)
        self.check_forgotten()

    def _stored_facts(self):
        return {
            row
            for row in rows(self.table)
            if re.search('"version".*"key"|"key".*"version"|"sequence"', row)
        }

    def _add_agent(self, project, agent):
        talks = {"conversations": agent == "bot", "conversation_days": KEPT_DAYS}
        self._keys[project, agent] = self.site.agent(project, agent, **talks).key
        self.model.agents[project, agent] = Settings(**talks)

    def _learn_version(self, place):
        """A deletion's reply does not show the version that it made."""
        if self.model.restorable(place):
            self.history(place)

    def _post(self, path, body):
        self.take_turn()
        return self.site.admin.post(path, body)

    def _as(self, who):
        self.take_turn()
        retry = {"Idempotency-Key": str(next(self._calls))}
        return self.site.caller(self._keys[who[:2]]).at(who.user, who.thread, retry)

    def _tool(self, who, name, **arguments):
        return self._expect(self._as(who).tool(name, **arguments))

    def _admin(self, method, project, path, body=None, **query):
        self.take_turn()
        admin = self.site.admin.at(headers={"Idempotency-Key": str(next(self._calls))})
        path = f"/v1/admin/projects/{project or AGENTS[0][0]}{path}"
        return self._expect(admin.send(method, path, body, **query))

    @contextmanager
    def _expect(self, response):
        try:
            yield response
        except Refusal as refusal:
            refused(response, *refusal.args)
            assert not _WORD.search(response.text)

    def _finish(self, response, expected):
        deleted = ok(response)["deleted"]
        while not ok(response)["done"]:
            response = self.site.http.send(response.request)
            deleted += ok(response)["deleted"]
        assert deleted == expected or (deleted < expected and not self.calm)
        return ok(response)

    def _pages(self, page, following, name="facts"):
        found = page[name]
        while page["next_cursor"]:
            page = following(page["next_cursor"])
            found += page[name]
        return found

    def _follow(self, response, name):
        url = response.request.url

        def following(cursor):
            self.take_turn()
            return self.site.admin.get(url.path, cursor=cursor, **url.params)

        return self._pages(ok(response), following, name)

    def _holding(self, word, places):
        return {place for place in places if word in self.model.live(place).content["value"]}

    def _newest_first(self, views, wanted):
        assert sorted(self._among(views, wanted), key=wanted.index) == wanted
        times = [view["updated_at"] for view in views]
        assert times == sorted(times, reverse=True)

    def _among(self, views, places):
        """The places that the views show, each of which must be one of these, as it now is."""
        shown = []
        for view in views:
            owner = [name for name in ("scope", "key", "user", "thread") if name in view]
            matches = [p for p in places if all(getattr(p, name) == view[name] for name in owner)]
            assert len(matches) == 1, f"wrongly shown: {view}"
            self._same(view, matches[0])
            shown += matches
        return shown

    def _same(self, view, place, revision=None):
        revision = revision or self.model.records[place][-1]
        expected = revision.content | {
            "scope": place.scope,
            "key": place.key,
            "expires_at": iso(revision.content["expires_at"]),
            "created_at": iso(revision.created_at),
            "updated_at": iso(revision.updated_at),
        }
        expected["happened_at"] = iso(revision.content["happened_at"] or revision.created_at)
        # An export leaves out a time that is only the default.
        view = view | {"happened_at": view["happened_at"] or view["created_at"]}
        shown = view | {"value": json.dumps(view["value"])}
        assert {name: shown[name] for name in expected} == expected, "wrong fields"
        if "updated_by" in view:
            assert view["updated_by"].get("user") == (revision.author and revision.author.user)
        if "version" in view:
            if revision.version is None:
                assert (place, view["version"]) not in self.versions
                self.versions.append((place, view["version"]))
                revision.version = view["version"]
            assert view["version"] == revision.version


def _clean(key):
    return normalize("NFC", key.strip())
