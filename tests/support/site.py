"""A running service as its callers see it, over plain HTTP."""

import json
import time
from urllib.parse import quote

import httpx

EVERY_SCOPE = dict.fromkeys(("thread", "user", "project", "organization"), "write")


class FakeClock:
    """Moves a millisecond a look, and jumps when told to."""

    def __init__(self):
        self.now = time.time()

    def __call__(self):
        self.now += 0.001
        return self.now

    def advance(self, seconds):
        self.now += seconds


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refused(response, status, code=None):
    """The error's message and hint, once its status and shape are right."""
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert error["message"] and error["hint"] and error["code"] == (code or error["code"])
    return f"{error['message']} {error['hint']}"


class Caller:
    def __init__(self, http, key, user=None, thread=None, headers=None):
        self.http, self.key = http, key
        ids = {"X-User-Id": user, "X-Thread-Id": thread}
        self.headers = {"Authorization": f"Bearer {key}", **(headers or {})} | {
            name: quote(value, safe="") for name, value in ids.items() if value is not None
        }

    def at(self, user=None, thread=None, headers=None):
        """The same credential for another user and thread."""
        return Caller(self.http, self.key, user, thread, headers)

    def send(self, method, path, body=None, *, headers=None, **params):
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        headers = self.headers | (headers or {})
        return self.http.request(method, path, content=content, headers=headers, params=params)

    def get(self, path, **params):
        return ok(self.send("GET", path, **params))

    def post(self, path, body):
        return ok(self.send("POST", path, body))

    def tool(self, name, **arguments):
        return self.send("POST", f"/v1/tools/{name}", arguments)

    def save(self, key, value, **more):
        return ok(self.tool("save_memory", key=key, value=value, **more))

    def retrieve(self, key, **more):
        return ok(self.tool("retrieve_memory", key=key, **more))

    def value(self, key, **more):
        reply = self.retrieve(key, **more)
        return reply["fact"]["value"] if reply["found"] else None

    def delete(self, key, **more):
        return ok(self.tool("delete_memory", key=key, **more))

    def list(self, **more):
        return ok(self.tool("list_memories", **more))

    def keys(self, **more):
        """Of every page."""
        keys, cursor = [], None
        while True:
            page = self.list(cursor=cursor, **more)
            keys += [fact["key"] for fact in page["facts"]]
            if not (cursor := page["next_cursor"]):
                return keys

    def until_done(self, method, path, body=None):
        deleted = 0
        while True:
            reply = ok(self.send(method, path, body))
            deleted += reply["deleted"]
            if reply["done"]:
                return deleted


class Site:
    def __init__(self, url, admin_key, http=None):
        self.url = url
        self.http = http or httpx.Client(base_url=url, timeout=60)
        self.admin = Caller(self.http, admin_key)

    def caller(self, key, user=None, thread=None):
        return Caller(self.http, key, user, thread)

    def agent(self, project="default", agent="bot", scopes=None, **settings):
        """Makes the project, the agent and a key. `.at(user, thread)` adds an identity."""
        path = f"/v1/admin/projects/{project}"
        ok(self.admin.send("PUT", path, {}))
        settings = {"memory_enabled": True, "scopes": scopes or EVERY_SCOPE} | settings
        ok(self.admin.send("PUT", f"{path}/agents/{agent}", settings))
        return self.issue(role="agent", project=project, agent=agent)

    def issue(self, **fields):
        return self.caller(self.admin.post("/v1/admin/keys", fields)["key"])
