"""Signing in, and serving the page: by the service, under a prefix, or from another host."""

import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

import factkeep.service
from factkeep.service.api.app import App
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
            reply = site.http.get(self.path[5:] or "/", headers=dict(self.headers))
            self.send_response(reply.status_code)
            for name in ("Content-Type", "Content-Security-Policy"):
                self.send_header(name, reply.headers.get(name, ""))
            self.end_headers()
            return self.wfile.write(reply.content)

    add(admin, "hours")
    add(admin, "other")
    with serving(Stage) as gateway:
        ui = visit(url=f"{gateway}/prod{slash}#/memory?q=hours")
        expect(ui.keys).to_have_text(["hours"])
        ui.role("link", "Access keys").click()
        ui.shows(f"{gateway}/prod/mcp")


def test_a_file_that_was_throttled_is_fetched_again(visit, site):
    ui = visit(key=None, url="about:blank")
    ui.page.route("**/lib/api.js", lambda route: route.fulfill(status=429), times=1)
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
    linked = set(re.findall(r'"console/\w+/([^"]+)"', page.text))
    assets = [path for path in FILES.rglob("*") if path.suffix in (".js", ".css", ".svg")]
    assert linked == {path.relative_to(FILES).as_posix() for path in assets}
    versioned = site.http.get(re.search(r"console/\w+/lib/api.js", page.text)[0])
    plain = site.http.get("/console/lib/api.js")
    assert versioned.content == plain.content == (FILES / "lib/api.js").read_bytes()
    assert "immutable" in versioned.headers["cache-control"]
    assert plain.headers["cache-control"] == page.headers["cache-control"] == "no-cache"
    refused(site.http.get("/console/0123456789abcdef/lib/api.js"), 404)
    refused(site.http.get("/console/..%2Fsettings.py"), 404)


def test_every_text_has_its_russian_with_the_same_placeholders(visit):
    ui = visit(key=None)
    russian = ui.page.evaluate("import('./console/lib/ru.js').then((module) => module.default)")
    scripts = [path for path in FILES.rglob("*.js") if path.parent.name != "vendor"]
    source = "".join(path.read_text(encoding="utf-8") for path in scripts)
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', source)) == set(russian)
    for english, text in russian.items():
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", text))
        assert text.count("|") == 2 * english.count("|")
