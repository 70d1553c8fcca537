"""`make test` runs this first: it finds a Chromium for the console's tests, or installs one."""

import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.console.driver import installed_browser

if __name__ == "__main__":
    with sync_playwright() as playwright:
        found = installed_browser() or Path(playwright.chromium.executable_path).exists()
    install = [sys.executable, "-m", "playwright", "install", "chromium"]
    if not found and subprocess.run(install).returncode:
        print(
            "No Chromium was found, and none could be installed, so the console's tests will "
            "fail. Install Chromium or Chrome, or name one in FACTKEEP_CHROMIUM.",
            file=sys.stderr,
        )
