"""A dashboard on loopback, a client for its API, and Chromium."""

import shutil
from datetime import timedelta

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from devtools.support import NOON, build_post, store_labeled_posts
from hubbub.web.server import serve_dashboard
from hubbub.web.settings import DashboardSettings

TOKEN = "a-token-for-the-tests"
BROWSER_TIMEOUT_MS = 30_000
# These save CPU time: no emulated GPU, and no renderers for the browser's own interface.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,InitialWebUI,"
    "SpareRendererForSitePerProcess,PreloadTopChromeWebUI",
]


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture
def token():
    """Parametrize this fixture to require a token."""
    return


@pytest.fixture
def url(context, token):
    with serve_dashboard(context, port=0, settings=DashboardSettings(token=token)) as dashboard:
        yield dashboard.url


@pytest.fixture
def api(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60, verify=False) as client:
        yield client


@pytest.fixture
def launch_posts(database):
    """Four hours of 20 posts each. The third hour is negative, and the others are positive."""
    posts = [
        (
            build_post(
                n,
                f"Nimbus {'has a surcharge' if n // 20 == 2 else 'is lovely'}, says seat {n}",
                posted_at=NOON + n * timedelta(minutes=3),
                followers=[10, 1000, 10_000, None][n % 4],
                likes=n % 7 or None,
            ),
            "negative" if n // 20 == 2 else "positive",
        )
        for n in range(80)
    ]
    store_labeled_posts(database, posts)


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("The browser tests need `chromium` on the PATH.")
    expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS) as browser,
    ):
        yield browser


@pytest.fixture
def open_page(browser, url):
    """Fails the test if a script throws, violates the content policy or requests another host."""
    errors, contexts = [], []

    def open_page(timezone_id="UTC"):
        contexts.append(
            browser.new_context(base_url=url, timezone_id=timezone_id, reduced_motion="reduce")
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(BROWSER_TIMEOUT_MS)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: "Policy" in message.text and errors.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(url) or errors.append(request.url)
        )
        return page

    yield open_page
    for browser_context in contexts:
        browser_context.close()
    assert errors == []


@pytest.fixture
def page(open_page):
    return open_page()
