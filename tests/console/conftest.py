from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.driver import Console, launch

expect.set_options(timeout=20_000)


@pytest.fixture
def store():
    """The browser sees only HTTP, which the API's own tests cover on both stores."""
    return "sqlite"


# Playwright keeps an event loop running, which must be gone before other tests start their own.
@pytest.fixture(scope="module")
def window():
    """Gives a browser window for some settings. Opening one costs more than most tests do."""
    with sync_playwright() as playwright:
        browser, windows = launch(playwright), {}

        def window(options):
            if repr(options) not in windows:
                windows[repr(options)] = browser.new_context(**options)
                # A window closes with its last tab.
                windows[repr(options)].new_page()
            return windows[repr(options)]

        yield window


@pytest.fixture
def visit(window, site):
    """Opens the console. A script error, a policy violation or an outside request fails a test."""
    pages, faults = [], []

    def on_message(message):
        # The browser logs each refused request, and tests make those on purpose.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_request(request):
        if urlsplit(request.url.removeprefix("blob:")).hostname != "127.0.0.1":
            faults.append(request.url)

    def visit(key=site.admin.key, url=f"{site.url}/", **options):
        defaults = {"locale": "en-US", "reduced_motion": "reduce", "timezone_id": "Europe/Moscow"}
        page = window(defaults | options).new_page()
        pages.append(page)
        page.set_default_timeout(20_000)
        page.on("pageerror", faults.append)
        page.on("console", on_message)
        page.on("request", on_request)
        page.goto(url)
        console = Console(page, url)
        console.faults = faults
        if key:
            console.sign_in(key)
            expect(page.locator(".sidebar")).to_be_visible()
        return console

    yield visit
    for page in pages:
        page.context.set_offline(False)
        page.context.new_cdp_session(page).send(
            "Storage.clearDataForOrigin", {"origin": site.url, "storageTypes": "local_storage"}
        )
        page.close()
    assert not faults
