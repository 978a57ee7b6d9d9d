"""One built site with the demo's made-up past, and a visitor who reads it in Chromium."""

import gzip
import json
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from benchmarks.browser import CHROMIUM, chromium, served, settle
from gr_pipeline.checkup.demo import add_made_up_past
from gr_pipeline.context import Context
from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.reading.catalogue.site import BuildSite
from gr_pipeline.settings import Settings
from gr_pipeline.text.store import TextRow, TextWriter
from tests.support.rows import new_row

NOWHERE = "http://127.0.0.1:1"
MARKUP = '<img src=x onerror="document.title=1"> & <b>bold</b> ' + "unbroken" * 12


@dataclass
class Built:
    """A site under the project path /gr-pipeline/."""

    context: Context
    folder: Path
    past: list[GRInfo]
    url: str = ""


def context_for(root, **settings):
    (root / "import/grinfo").mkdir(parents=True, exist_ok=True)
    services = dict.fromkeys(("GR_PORTAL_URL", "GR_WAYBACK_URL", "GR_ARCHIVE_URL", "HF_ENDPOINT"), NOWHERE)
    return Context(Settings.from_env(services | {"GR_HF_REPO": "someone/grs"} | settings, root=root))


def put(context, *records):
    writer = LedgerWriter(Ledger(context.workspace.ledger))
    for record in records:
        writer.put(record)
    writer.save()


def give_text(context, record, pages, english=(), credit=None, **facts):
    """An imported text."""
    row = {
        "unique_code": record.unique_code,
        "sha256": "",
        "origin": "test",
        "read": ["imported"] * len(pages),
    }
    writer = TextWriter(context.workspace, context.now())
    writer.add(
        record.partition, Facts(**row, **facts), TextRow(**row, text=pages, english=english, credit=credit)
    )
    writer.save()


def summary(site):
    return json.loads((site / "site.json").read_text())


def data(site, name):
    return json.loads(gzip.decompress((site / f"data/{summary(site)['build']}/{name}.json.gz").read_bytes()))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("catalogue")
    context = context_for(root / "archive")
    past = add_made_up_past(context)
    put(
        context,
        new_row("odd_1.A", None, title=MARKUP).with_changes(source_url="javascript:document.title=1"),
        new_row("220201010000000005", date(2202, 1, 1), title="Dated in the future by mistake"),
    )
    BuildSite(context).run(root / "www/gr-pipeline")
    with served(root / "www") as address:
        yield Built(context, root / "www/gr-pipeline", past, f"{address}gr-pipeline/")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed (Debian's package is chromium)")
    with chromium() as started:
        yield started


class Visitor:
    """A reader on a phone 360 pixels wide."""

    def __init__(self, page, url):
        self.page, self.url, self.sites = page, url, [url]

    def open(self, query=""):
        self.page.goto(self.url + query)
        settle(self.page)

    @contextmanager
    def at_site_of(self, context):
        """Builds and serves another archive's site. Gives the build's result."""
        result = BuildSite(context).run()
        with served(context.workspace.root / "export/site") as self.url:
            self.sites.append(self.url)
            yield result

    def click(self, name, role="link"):
        self.page.get_by_role(role, name=name).first.click()
        settle(self.page)

    def search(self, query):
        self.page.fill("#q", query)
        self.page.press("#q", "Enter")
        settle(self.page)
        return self.codes

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def links(self, selector):
        return [link.get_attribute("href") for link in self.page.locator(selector).all()]

    @property
    def codes(self):
        return [parse_qs(address[1:])["gr"][0] for address in self.links("#main a.title")]

    @property
    def heading(self):
        return self.page.inner_text("#main h1")


@pytest.fixture
def visitor(browser, built):
    """Also fails a test in which a script breaks, or the page asks another origin for anything."""
    with browser.new_context(viewport={"width": 360, "height": 740}, locale="en-IN") as context:
        page, faults, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: asked.append(request.url))
        reader = Visitor(page, built.url)
        yield reader
    assert faults == []
    assert [
        url for url in asked if not url.removeprefix("blob:").startswith((reader.url, *reader.sites))
    ] == []
