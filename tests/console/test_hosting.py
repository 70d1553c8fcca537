"""Signing in, and serving the page: by the service, under a prefix, or from another host."""

import re
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import factkeep.service
from factkeep.service.api.app import App
from factkeep.service.api.console_bundle import bundle_script
from tests.console.driver import add
from tests.support.site import ok, refused

FILES = Path(factkeep.service.__file__).parent / "console"


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def relay(handler, reply):
    handler.send_response(reply.status_code)
    for name in ("Content-Type", "Content-Security-Policy"):
        handler.send_header(name, reply.headers.get(name, ""))
    handler.end_headers()
    handler.wfile.write(reply.content)


def fetch(url, headers):
    reply = httpx.get(url, headers=headers, trust_env=False)
    return {"status": reply.status_code, "headers": dict(reply.headers), "body": reply.content}


def test_sign_in_names_what_is_wrong_with_a_key_and_forgets_it_on_sign_out(visit, admin, bot):
    ui = visit(key=None, locale="ru-RU")
    expect(ui.field("Адрес сервиса")).to_have_count(0)
    for key, complaint in (("x" * 40, "не подходит"), (bot.key, "ключ агента"), ("ёж", "не подх")):
        ui.sign_in(key)
        expect(ui.page.get_by_role("alert")).to_contain_text(complaint)
    ui.sign_in(f" {admin.key} ")
    ui.shows("В памяти пока пусто")
    assert admin.key not in ui.page.evaluate("JSON.stringify(localStorage)") + ui.page.url
    ui.press("Выйти")
    ui.field("Не выходить на этом устройстве").check()
    ui.sign_in(admin.key)
    ui.shows("В памяти пока пусто")
    assert admin.key in ui.page.evaluate("JSON.stringify(localStorage)")
    ui.press("Выйти")
    assert admin.key not in ui.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_revoked_key_leads_back_to_sign_in(visit, admin):
    issued = admin.post("/v1/admin/keys", {"role": "admin"})
    ui = visit(issued["key"])
    ui.shows("Nothing is remembered yet")
    ok(admin.send("DELETE", f"/v1/admin/keys/{issued['id']}"))
    ui.role("link", "Agents").click()
    ui.shows("Your key no longer works")


def test_language_and_theme_follow_the_browser_until_switched(visit):
    ui = visit(locale="ru-RU", color_scheme="dark")
    root = ui.page.locator("html")
    expect(root).to_have_attribute("lang", "ru")
    expect(root).to_have_css("color-scheme", "dark")
    ui.press("Светлая тема")
    ui.field("English").check()
    ui.shows("Nothing is remembered yet")
    ui.page.reload()
    expect(ui.page).to_have_title("Memory · factkeep")
    expect(root).to_have_attribute("lang", "en")
    expect(root).to_have_css("color-scheme", "light")


@pytest.mark.parametrize("slash", ["", "/"])
def test_it_works_under_a_stage_prefix(visit, site, admin, slash):
    class Stage(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/prod"):
                return self.send_error(403)
            return relay(self, site.http.get(self.path[5:] or "/", headers=dict(self.headers)))

    add(admin, "hours")
    add(admin, "other")
    with serving(Stage) as gateway:
        ui = visit(url=f"{gateway}/prod{slash}#/memory?q=hours")
        expect(ui.keys).to_have_text(["hours"])
        ui.role("link", "Access keys").click()
        ui.shows(f"{gateway}/prod/mcp")


def test_a_file_that_was_throttled_is_fetched_again(visit, site):
    ui = visit(key=None, url="about:blank")
    ui.page.route("**/main.js", lambda route: route.fulfill(status=429), times=1)
    ui.page.goto(site.url)
    ui.shows("Sign in to the console")


def test_on_another_host_it_asks_where_the_service_is(
    visit, site, admin, service, thread_server, tmp_path
):
    add(admin, "hours")
    shutil.copytree(FILES, tmp_path / "www/console")
    shutil.copy(FILES / "index.html", tmp_path / "www")
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")) as host:
        ui = visit(key=None, url=f"{host}/?address={site.url}#/memory?address={site.url}")
        expect(ui.field("Service address")).to_have_value("")
        ui.field("Service address").fill(site.url)
        ui.sign_in(admin.key)
        expect(ui.page.get_by_role("alert")).to_contain_text("cannot be reached")
        assert "CORS" in ui.faults.pop()

        allowing = service.settings.model_copy(update={"allowed_origins": [host]})
        thread_server.handler = App(allowing, service)
        ui.sign_in(admin.key)
        ui.press("Edit: hours")
        ui.field("Value").fill("9 to 18")
        ui.press("Save")
        expect(ui.row("hours")).to_contain_text("9 to 18")


def test_files_come_under_a_strict_policy_and_only_versioned_ones_are_kept(site):
    page = site.http.get("/")
    policy = page.headers["content-security-policy"]
    for rule in ("default-src 'none'", "connect-src 'self'", "frame-ancestors 'none'"):
        assert rule in policy
    assert "unsafe" not in policy and "*" not in policy
    versioned = site.http.get(re.search(r"console/\w+/main.js", page.text)[0])
    plain = site.http.get("/console/lib/api.js")
    assert plain.content == (FILES / "lib/api.js").read_bytes()
    assert "immutable" in versioned.headers["cache-control"]
    assert plain.headers["cache-control"] == page.headers["cache-control"] == "no-cache"
    refused(site.http.get("/console/0123456789abcdef/lib/api.js"), 404)
    refused(site.http.get("/console/..%2Fsettings.py"), 404)


def test_a_first_visit_works_where_only_ten_requests_run_at_once(visit, site, admin):
    running, asked, turned_away = threading.Semaphore(10), [], []

    class SmallAccount(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if not running.acquire(blocking=False):
                turned_away.append(self.path)
                return self.send_error(503)
            time.sleep(0.2)  # Long enough for all that the page asks for at once to overlap.
            reply = site.http.get(self.path, headers=dict(self.headers))
            running.release()
            return relay(self, reply)

    add(admin, "hours")
    with serving(SmallAccount) as gateway, ThreadPoolExecutor(64) as pool:
        ui = visit(key=None, url="about:blank")

        # Over HTTP/1.1 a browser asks for six files at a time. The gateway speaks HTTP/2, which has
        # no such limit, so the page's requests are passed on here as fast as it makes them.
        def pass_on(route):
            reply = pool.submit(fetch, route.request.url, route.request.headers)
            while not reply.done():
                ui.page.wait_for_timeout(20)
            route.fulfill(**reply.result())

        ui.page.route("**/*", pass_on)
        ui.page.goto(gateway)
        assert not turned_away
        ui.sign_in(admin.key)
        expect(ui.keys).to_have_text(["hours"])
        ui.page.unroute_all(behavior="wait")
    assert not turned_away
    assert len({path for path in asked if path == "/" or "/console/" in path}) <= 4


@pytest.mark.parametrize(
    "line",
    [
        'import * as all from "./b.js";',
        "export let count = 0;",
        'import("./b.js");',
        'import { gone } from "./b.js";',
    ],
)
def test_a_module_that_cannot_be_bundled_is_named(line):
    with pytest.raises(ValueError, match=r"a\.js cannot be bundled"):
        bundle_script({"a.js": line, "b.js": ""}, "a.js")


def test_every_text_has_its_russian_once_with_the_same_placeholders(visit):
    ui = visit(key=None)

    def texts(name):
        return ui.page.evaluate(f"import('./console/{name}').then((module) => module.default)")

    russian = texts("lib/ru.js")
    by_file = Counter(text for path in FILES.glob("ru/*.js") for text in texts(f"ru/{path.name}"))
    assert [text for text, files in by_file.items() if files > 1] == []
    scripts = [path for path in FILES.rglob("*.js") if path.parent.name != "vendor"]
    source = "".join(path.read_text(encoding="utf-8") for path in scripts)
    code = re.sub(r"^ */?\*.*", "", source, flags=re.MULTILINE)
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', code)) == set(russian) == set(by_file)
    for english, text in russian.items():
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", text))
        assert text.count("|") == 2 * english.count("|")
