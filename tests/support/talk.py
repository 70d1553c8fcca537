"""A caller who records messages, and has a scripted model extract facts from them."""

from tests.support.site import Caller, ok

PROJECT = "/v1/admin/projects/default"


def said(text, **more):
    return {"role": "user", "content": text, **more}


def answered(text, **more):
    return {"role": "assistant", "content": text, **more}


def fact(key, value, quote, **more):
    return {"key": key, "value": value, "quote": quote, **more}


def texts(reply):
    return [message["text"] for message in reply["messages"]]


class Talk(Caller):
    def __init__(self, agent, user, thread=None, headers=None):
        super().__init__(agent.http, agent.key, user, thread, headers)
        self.user = user

    def in_thread(self, thread):
        return Talk(self, self.user, thread)

    def record(self, *messages):
        """A plain text is the user's."""
        body = {"messages": [said(m) if isinstance(m, str) else m for m in messages]}
        return self.post("/v1/messages", body)["recorded"]

    def found(self, query, **more):
        return texts(self.list(query=query, **more))

    def block(self, query, **more):
        return self.post("/v1/context", {"query": query, **more})

    def piece(self, **more):
        return self.post("/v1/extractions", more)

    def send_reply(self, piece, output, **more):
        body = {"ticket": piece["ticket"], "output": output, **more}
        return self.send("POST", "/v1/extractions/apply", body)

    def apply(self, piece, *facts, **more):
        return ok(self.send_reply(piece, {"facts": facts}, **more))["results"]

    def learn(self, *facts):
        """The status of each fact, or the reason why it was rejected."""
        return [r.get("reason") or r["status"] for r in self.apply(self.piece(), *facts)]
