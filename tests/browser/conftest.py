"""The system's Chromium, driven by Playwright."""

import asyncio
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from django.db import connection
from playwright.sync_api import sync_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def playwrights_loop(loop):
    """Playwright leaves its event loop marked as running in this thread, which would break every other test."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def chromium():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    with playwrights_loop(None):
        playwright = sync_playwright().start()
        loop = asyncio.get_running_loop()
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
    yield browser, loop
    with playwrights_loop(loop):
        browser.close()
        playwright.stop()


@pytest.fixture
def new_page(chromium, site, monkeypatch):
    """Opens a page with cookies of its own, taking Playwright's context options such as `locale` and `viewport`.

    The test fails on a script or console error, and on any request that leaves this machine.
    """
    browser, loop = chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    contexts, faults = [], []

    def on_console(message):
        # Chromium also logs a page that answers 4xx, which is the test's to judge.
        is_refused_page = "status of 4" in message.text and message.location["url"] in visited
        if message.type == "error" and not is_refused_page:
            faults.append(f"{message.text} ({message.location['url']})")

    def refuse(route):
        faults.append(f"A request to another host: {route.request.url}")
        route.abort()

    def open_page(**options):
        context = browser.new_context(**{"base_url": site.url, "locale": "en-US", **options})
        contexts.append(context)
        context.set_default_timeout(15_000)
        context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), refuse)
        context.on("request", lambda request: request.is_navigation_request() and visited.add(request.url))
        context.on("console", on_console)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        return context.new_page()

    visited = set()
    with playwrights_loop(loop):
        yield open_page
        for context in contexts:
            context.close()
        connection.close()  # Django keeps a separate one while a loop runs
    assert faults == []


@pytest.fixture
def page(new_page):
    """A page in English. Paths are relative to the `site`."""
    return new_page()
