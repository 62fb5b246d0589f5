import shutil
from urllib.parse import urlsplit

import httpx
import pytest

from tests.serving import running_service


@pytest.fixture(scope="session")
def page_service():
    with running_service() as service:
        yield service


@pytest.fixture
def client(page_service):
    with httpx.Client(base_url=page_service.url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")  # Playwright holds an event loop, which other tests must not meet
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on PATH"
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Fails the test on any console error, and on any request to another host.

    Chromium itself logs each refused request, so a test names in `provokes` those that it means to cause.
    """
    contexts, problems = [], []

    def open_page(url, provokes=(), **device):
        def check_message(message):
            is_provoked = message.text.startswith("Failed to load") and any(map(message.text.count, provokes))
            if message.type in ("error", "warning") and not is_provoked:
                problems.append(message.text)

        def check_request(request):
            if urlsplit(request.url.removeprefix("blob:")).netloc != urlsplit(url).netloc:
                problems.append(f"asked for {request.url}")

        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.on("console", check_message)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("request", check_request)
        page.goto(url)
        return page

    yield open_page
    found = list(problems)
    for context in contexts:
        context.close()
    assert found == []
