"""Headless Chromium, for tests and benchmarks of the console and of the pages mounted in it."""

import shutil
from contextlib import contextmanager

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import PATIENCE_SECONDS

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
# axe takes many turns of the event loop, and misjudges elements that the page replaces meanwhile.
_AXE_ON_A_STILL_PAGE = """async () => {
  for (let look = 1; ; look++) {
    let changed = false;
    const observer = new MutationObserver(() => (changed = true));
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    observer.disconnect();
    if (!(changed && violations.length && look < 10)) return violations;
  }
}"""


@contextmanager
def chromium():
    """Playwright runs an event loop in this thread meanwhile, so keep it to one module of blocking tests."""
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright, launch(playwright.chromium, chromium_program()) as browser:
        yield browser


def chromium_program():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not on PATH; `make tools` installs it"
    return program


def launch(browser_type, program, host="127.0.0.1"):
    """A browser that can reach only `host` and localhost."""
    only_host = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE {host}"
    return browser_type.launch(executable_path=program, args=[*_FLAGS, only_host])


@contextmanager
def visiting(browser, link, device=DESKTOP):
    """A page in a browser profile of its own. A script's error, or a breach of the page's policy, fails."""
    faults = []
    with browser.new_context(**device, ignore_https_errors=True) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        context.on("weberror", lambda failure: faults.append(failure.error.stack))
        context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page = context.new_page()
        page.goto(link)
        yield page
    assert not faults, faults


def check_accessibility(page):
    """axe-core finds nothing, under WCAG 2 at level AA and its own best practices."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    found = [
        (v["id"], [node["html"][:200] for node in v["nodes"]]) for v in page.evaluate(_AXE_ON_A_STILL_PAGE)
    ]
    assert not found, found
