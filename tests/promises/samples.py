"""Sample stores as text: how one is filled, written down and loaded again."""

import json
import re
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing
from io import BytesIO

from factkeep.client.transfer import export_file
from factkeep.service.storage.sqlite import FILE_NAME
from tests.support.site import ok
from tests.support.talk import Talk, answered, fact, said

WRITTEN_AT = 1_798_761_600
"""The start of 2027."""
SHOP = "/v1/admin/projects/shop"
RETRY = {"Idempotency-Key": "sample"}
_BLOB = re.compile(r"X'([0-9A-F]*)'")


def fill(site):
    """Something of every kind that a store holds. Returns its credentials."""
    bot = site.agent("shop", thread_ttl_seconds=86_400)
    ivan = bot.at("иван#1", "chat/1")
    ivan.save("name", "Ваня")
    ivan.save("name", "Иван", description="Как обращаться", source="extracted", confidence=0.5)
    ivan.save("Name", "007", memory_type="procedural")
    ivan.save("Ёлка 2026-12-31", {"id": 10**40, "ok": [1.0, False, None]}, memory_type="episodic")
    ivan.save("policy", "Возврат в течение 14 дней. " * 50)
    ivan.save("draft", "short-lived", scope="thread")
    bot.at(None, "anonymous").save("step", 3, scope="thread", ttl_seconds=0)
    bot.at("olga", headers=RETRY).save("city", "Казань")
    for scope, key in (("project", "tip"), ("project", "old tip"), ("organization", "motto")):
        ivan.save(key, "first", scope=scope)
        ivan.save(key, "second", scope=scope)
    ivan.delete("old tip", scope="project")
    site.admin.post(f"{SHOP}/facts", {"scope": "organization", "key": "phone", "value": "+7 495"})
    site.agent("gone")
    site.admin.until_done("DELETE", "/v1/admin/projects/gone")
    ok(site.admin.send("PUT", f"{SHOP}/agents/idle", {"scopes": {"project": "read"}}))
    pinned = site.issue(role="agent", project="shop", agent="bot", user="olga", name="pinned")
    _fill_conversations(site)
    _fill_oversight(site)
    return {
        "agent": bot.key,
        "pinned": pinned.key,
        "project admin": site.issue(role="admin", project="shop").key,
        "token": bot.post("/v1/tokens", {"user": "иван#1", "thread": "chat/1"})["token"],
    }


def _fill_conversations(site):
    petr = Talk(site.agent("shop", "talker", conversations=True), "пётр", "chat/1")
    petr.record(said("Я живу в Туле", id="1", name="Пётр"), answered("Ясно"), said("Не то", id="2"))
    petr.learn(fact("home", "Тула", "живу в Туле"))
    ok(petr.tool("delete_memory", message="2"))
    petr.delete("pet")
    petr.record(said("У меня кот", at="2026-03-05T08:10:00Z"))


def _fill_oversight(site):
    proposer = site.agent("shop", "proposer", {"project": "propose"}, writes_per_minute=8)
    for key in ("approved", "waiting", "tip"):
        proposer.at("иван#1").save(key, "proposed", append=key == "tip")
    oldest = site.admin.get(f"{SHOP}/proposals")["proposals"][-1]
    site.admin.post(f"{SHOP}/proposals/{oldest['id']}/approve", {})
    site.admin.post(f"{SHOP}/export", {"user": "иван#1"})
    site.issue(role="viewer", project="shop", expires_at="2100-01-01T00:00:00Z")
    revoked = site.admin.post("/v1/admin/keys", {"role": "admin"})
    ok(site.admin.send("DELETE", f"/v1/admin/keys/{revoked['id']}"))
    # Reading usage stores what has been counted.
    site.admin.get(f"{SHOP}/usage")


def look(site, credentials):
    """What admins and agents are shown, by call."""
    admin = site.caller(credentials["project admin"])
    paths = [f"{SHOP}/facts", f"{SHOP}/deleted", f"{SHOP}/agents", SHOP]
    seen = {path: site.admin.get(path) for path in paths} | {"keys": admin.get("/v1/admin/keys")}
    for key in seen["keys"]["keys"]:
        # Looking is a use.
        del key["last_used_at"]
    seen["proposals"] = admin.get(f"{SHOP}/proposals")
    seen["audit"] = admin.get("/v1/admin/audit")
    seen["usage"] = admin.get(f"{SHOP}/usage")["usage"]
    seen["conversations"] = admin.get(f"{SHOP}/conversations", user="пётр")
    seen["messages"] = admin.get(f"{SHOP}/conversations/messages", user="пётр", thread="chat/1")
    for one in seen[paths[0]]["facts"] + seen[paths[1]]["facts"]:
        seen[f"history of {one['key']}"] = site.admin.get(f"{SHOP}/facts/{one['id']}/history")
    for name, query in (("key", {"q": "елк"}), ("user", {"user": "иван#1"})):
        seen[f"ids by {name}"] = [fact["id"] for fact in admin.get(paths[0], **query)["facts"]]
    token = site.caller(credentials["token"])
    seen["keys of a token"] = token.keys()
    seen["keys of a pinned key"] = site.caller(credentials["pinned"]).keys()
    seen["twins"] = token.save("Name", "007")
    seen["search"] = token.keys(query="возврат")[:1]
    seen["retry"] = (
        site.caller(credentials["agent"]).at("olga", headers=RETRY).save("city", "Казань")
    )
    return seen


def export_of(site):
    file = BytesIO()
    export_file(site.admin.post, file)
    return file.getvalue()


def dump(settings, table):
    if settings.table:
        pages = table.client.get_paginator("scan").paginate(TableName=table.name)
        items = (item for page in pages for item in page["Items"])
        how = {"ensure_ascii": False, "default": lambda data: b64encode(data).decode()}
        return "".join(f"{json.dumps(item, **how)}\n" for item in items)

    def readable(blob):
        text = bytes.fromhex(blob[1]).decode().replace("'", "''")
        return f"CAST('{text}' AS BLOB)"

    with closing(sqlite3.connect(table.path)) as db:
        lines = (
            _BLOB.sub(readable, line).replace("\x1f", "'||char(31)||'") for line in db.iterdump()
        )
        return "".join(f"{line}\n" for line in lines)


def load(text, settings, client):
    """Past the product's own code, into an empty folder or table."""
    if not settings.table:
        settings.data.mkdir()
        with closing(sqlite3.connect(settings.data / FILE_NAME)) as db:
            db.executescript(text)
        return
    for item in map(json.loads, text.splitlines()):
        if "zbody" in item:
            item["zbody"]["B"] = b64decode(item["zbody"]["B"])
        client.put_item(TableName=settings.table, Item=item)
