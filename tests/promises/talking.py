"""The world's calls about conversations. Only the agents named `bot` have them on."""

from dataclasses import dataclass
from itertools import count

from tests.promises.model import Place, Refusal, Who
from tests.support.site import ok

KEPT_DAYS = 1
_numbers = count()


@dataclass(eq=False)
class Said:
    who: Who
    id: str
    text: str | None
    """None once it is forgotten. Its id stays taken."""
    at: float
    covered: bool = False

    @property
    def expires_at(self):
        return self.at + KEPT_DAYS * 86_400


class Talking:
    def record(self, who, ids):
        sent = [{"role": "user", "id": id, "content": self.word()} for id in ids]
        request = self._as(who).send("POST", "/v1/messages", {"messages": sent})
        with self._expect(request) as response:
            self._may_talk(who)
            if who.thread is None:
                raise Refusal(400, "thread_required")
            before = len(self.model.messages)
            for message in sent:
                if not self._with_id(who, message["id"]):
                    self.model.messages.append(
                        Said(who, message["id"], message["content"], self.model.now)
                    )
            assert ok(response)["recorded"] == len(self.model.messages) - before, "wrong count"
            if len(self.model.messages) > before:
                self.writes.append((self.model.now, response.request))

    def forget_message(self, who, id):
        with self._tool(who, "delete_memory", message=id) as response:
            self.model.writable(who, "user")
            found = [said for said in self._with_id(who, id) if said.text]
            assert ok(response)["deleted"] == bool(found) or not self.calm
            for said in found:
                said.text = None

    def ask_for_prompt(self, who):
        """The ticket is kept, to be applied late or twice."""
        with self._expect(self._as(who).send("POST", "/v1/extractions", {})) as response:
            self._may_talk(who)
            waiting = [said for said in self.model.said_by(who) if not said.covered]
            reply = ok(response)
            assert reply["done"] == (not waiting), "wrong backlog"
            if waiting:
                new = reply["prompt"].partition("<new_messages>")[2]
                assert set(self.words_in(new)) == {said.text for said in waiting}, "wrong backlog"
                self.tickets.append((who, reply["ticket"], waiting, waiting[-1].text))

    def apply_reply(self, who, ticket, messages, quote):
        """Each reply has a key of its own, so only the rules about messages can refuse it."""
        key, source = f"learned {next(_numbers)}", messages[-1]
        output = {"facts": [{"key": key, "value": quote, "quote": quote}]}
        body = {"ticket": ticket, "output": output}
        [result] = ok(self._as(who).send("POST", "/v1/extractions/apply", body))["results"]
        holds = source in self.model.said_by(who) and not source.covered
        assert (result["status"] != "rejected") == holds, "wrongly learned"
        if holds:
            place = Place.of(who, "user", key)
            fields = {"value": f'"{quote}"', "source": "extracted", "happened_at": source.at}
            self.model.put(place, fields, who)
            self.model.cites[place] = source
            self.retrieve(who, key)
        for said in messages:
            said.covered = True

    def check_messages(self, who, reply, word, *, in_block=False):
        """Returns the texts shown. Each is the caller's own, and the one with the word is there."""
        on = who.agent == "bot" and who.user is not None
        own = self.model.said_by(who) if on else []
        visible = {
            (said.who.thread, said.id, said.text)
            for said in own
            if not (in_block and said.who.thread == who.thread)
        }
        shown = {(m["thread"], m["id"], m["text"]) for m in reply.get("messages", [])}
        assert shown <= visible, "wrong messages"
        assert shown >= {one for one in visible if one[2] == word} or not self.calm, (
            "wrong messages"
        )
        return {text for _, _, text in shown}

    def _may_talk(self, who):
        self.model.writable(who, "user")
        if who.agent != "bot":
            raise Refusal(403, "conversations_off")

    def _with_id(self, who, id):
        return [
            said
            for said in self.model.messages
            if said.who._replace(agent=who.agent) == who and said.id == id
            if said.expires_at > self.model.now
        ]
