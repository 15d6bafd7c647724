"""Headless Chromium, through Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.tools import find_program

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
VIEWPORT = {"width": 1360, "height": 1000}
TIMEOUT_MILLISECONDS = 60_000
# HTML, Jinja and Matplotlib's mathtext would each interpret a part of this, unless it is escaped.
INJECTION_TEXT = "<script>document.title='run'</script><img src=x onerror=alert(1)> $x^{{7*7}}$"


@contextmanager
def open_browser_page(**options):
    """Yield a page. `options` go to `Browser.new_page`."""
    executable = find_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=OFFLINE_FLAGS)
        page = browser.new_page(viewport=VIEWPORT, **options)
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        yield page
        browser.close()
