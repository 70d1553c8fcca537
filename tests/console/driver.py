"""The console in a real browser, found by what a person or a screen reader sees."""

import os
import shutil
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect

P = "/v1/admin/projects/default"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def installed_browser():
    on_path = filter(None, map(shutil.which, _BROWSERS))
    return os.environ.get("FACTKEEP_CHROMIUM") or next(on_path, None)


def launch(playwright):
    """FACTKEEP_CHROMIUM, else a Chromium on PATH, else the one that Playwright installed."""
    try:
        return playwright.chromium.launch(
            executable_path=installed_browser(), args=["--disable-gpu"]
        )
    except Error as error:
        pytest.fail(
            "The console's tests need Chromium. Install it, run `playwright install chromium`, "
            f"or name it in FACTKEEP_CHROMIUM.\n{error}",
            pytrace=False,
        )


class Console:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.dialog = page.get_by_role("dialog")
        self.question = page.get_by_role("alertdialog")
        self.rows = page.locator("tbody tr")
        self.keys = page.locator("tbody .key")

    def sign_in(self, key):
        self.page.locator("input[type=password]").fill(key)
        expect(self.page.locator("button[type=submit]")).to_be_enabled()
        self.page.keyboard.press("Enter")

    def go(self, page, **params):
        self.page.goto(f"{self.url}#/{page}?{urlencode({'project': 'default'} | params)}")

    def _front(self):
        """The dialog on top, or the page."""
        return self.page.locator("body, dialog[open]").last

    def role(self, role, name, within=None):
        return (within or self._front()).get_by_role(role, name=name, exact=True)

    def button(self, name, within=None):
        return self.role("button", name, within)

    def field(self, label, within=None):
        return (within or self._front()).get_by_label(label, exact=True)

    def press(self, name, within=None):
        self.button(name, within).click()

    def confirm(self, action):
        self.press(action, self.question)
        expect(self.question).to_have_count(0)

    def shows(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    def row(self, key):
        return self.rows.filter(has=self.page.get_by_text(key, exact=True))

    def choose_file(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("input[type=file]").set_input_files(file)

    def download(self):
        with self.page.expect_download() as started:
            self.press("Download")
        return started.value.suggested_filename, started.value.path().read_bytes()

    def tab_to(self, target):
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab never reached {target}")

    def violations(self):
        expect(self.page.locator(".spinner")).to_have_count(0)
        found = Axe().run(self.page).response["violations"]
        return [(rule["id"], node["html"][:200]) for rule in found for node in rule["nodes"]]


def add(admin, key, value="value", scope="project", **more):
    return admin.post(f"{P}/facts", {"scope": scope, "key": key, "value": value, **more})


def stored(admin, **filters):
    return {fact["key"]: fact for fact in admin.get(f"{P}/facts", limit=200, **filters)["facts"]}
