"""Headless Chromium, kept off the network."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.workspace import MACHINE_ENVIRONMENT

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    found = filter(None, (shutil.which(name, path=MACHINE_ENVIRONMENT.get("PATH")) for name in _NAMES))
    if not (executable := next(found, None)):
        pytest.skip("Chromium is not on PATH. Install it to test the HTML pages, such as with `apt install chromium`.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=_FLAGS) as browser,
    ):
        yield browser
