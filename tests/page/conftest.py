import pytest
from playwright.sync_api import expect

from benchmarks import harness

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def server(plugin):
    with harness.server(["-m", "embinv", "serve", "--plugin", str(plugin)]) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with harness.chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, server):
    """Every test also checks that the page throws nothing, talks to no other host and stores nothing of a face."""
    page = browser.new_page(viewport={"width": 1366, "height": 768}, base_url=server.url)
    page.set_default_timeout(60_000)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    page.close()
    assert not errors and not server.files() and len(stored) < 200
    assert [url for url in requests if not url.startswith((server.url, "data:", "blob:"))] == []
