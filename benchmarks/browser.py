"""A real Chromium, and a built site on loopback for it to visit. The browser tests use them too."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from gr_pipeline.reading.catalogue.site import SiteServer

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_ONLY_LOOPBACK = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-quic",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_ONLY_LOOPBACK)


@contextmanager
def served(folder: Path) -> Iterator[str]:
    """Gives the address of the folder."""
    with SiteServer(folder, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def settle(page: Page) -> None:
    """Wait until the page that the address names has been drawn."""
    page.locator("#main:not([aria-busy]) > :not(.loading, noscript)").first.wait_for()
