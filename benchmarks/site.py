"""The catalogue's daily rebuild, its size and a first visit. `search.py` gives it a text for every GR."""

import gzip
from collections.abc import Callable
from datetime import UTC, date, datetime
from heapq import nlargest
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from benchmarks import corpus
from benchmarks.browser import CHROMIUM, chromium, served, settle
from benchmarks.measure import cost_of
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.text.store import TextRow, TextStore, TextWriter
from gr_pipeline.workspace.folders import Workspace

A_DAY = 100  # GRs
QUERIES = (
    "pension",
    "crop insurance",
    "ladki bahin yojana",
    "scholarshp",
    "निधी वितरण",
    "शेतकरी कर्जमाफी योजना",
    "9 January 2017",
    "मबावि २०२४/प्र.क्र.९६/कार्या-२",
    "202402091742573933",
    "administrative approval for the distribution of funds",
    '"old pension"',
    '"funds approval scheme"',
)
# Notes what has been fetched by the time that the first results are drawn.
_WATCH = """new MutationObserver(() => {
    if (document.querySelector("#main .results")) window.fetched ??= performance.getEntriesByType("resource");
}).observe(document, { childList: true, subtree: true })"""


def measure(root: Path, rows: int, report: Callable[..., None]) -> None:
    corpus.write_ledger(Workspace(root).ledger, corpus.documents(rows))
    cost_of(["search", "pension", "--json"], {"GR_ROOT": str(root)})  # builds the index
    measure_build(root, "no text", report)


def measure_build(root: Path, label: str, report: Callable[..., None]) -> None:
    """A daily rebuild as the `pages` workflow meets it: yesterday's index, a day's GRs, a new checkout."""
    workspace = Workspace(root)
    add_a_day(workspace)
    for path in (*workspace.ledger.iterdir(), *workspace.facts.glob("*")):
        path.touch()
    settings = {"GR_ROOT": str(root), "GR_HF_REPO": "someone/grs", "GR_SITE_URL": "https://grs.example"}
    cost = cost_of(["site", "--json"], settings)
    built = cost.counters
    work = f"`site` after {A_DAY} more GRs, {built['rows']:,} in all, {label}"
    report(work, f"{cost.cpu:.0f} s", "300 s, 2,048 MiB", cost.mebibytes)
    size = f"{built['bytes'] / 1e6:.0f} MB, {built['files']:,} files"
    report(
        f"The site, {label}", f"{size}, {built.get('texts_left_off', 0):,} texts left off", "800 MB, 60,000"
    )


def add_a_day(workspace: Workspace) -> None:
    """The newest GRs again, with their facts and texts, under new codes."""
    newest = nlargest(A_DAY, Ledger(workspace.ledger), key=lambda record: record.gr_date or date.min)
    ledger, texts = LedgerWriter(Ledger(workspace.ledger)), TextWriter(workspace, datetime.now(UTC))
    known = FactsStore(workspace.facts).of_each(newest)
    for number, record in enumerate(newest):
        code = f"{record.gr_date:%Y%m%d}2359{number:06}"
        ledger.put(record.with_changes(unique_code=code))
        if record.unique_code in known:
            facts = known[record.unique_code]
            text = TextStore(workspace).of(facts)
            own = facts.model_dump(include={"sha256", "origin", "read"}) | {"unique_code": code}
            row = TextRow(**own, text=text.texts, english=text.english)
            texts.add(record.partition, facts.model_copy(update={"unique_code": code}), row)
    ledger.save()
    texts.save()


def measure_visits(site: Path, report: Callable[..., None]) -> None:
    if not CHROMIUM:
        report("A first visit", "not measured: Chromium is not installed")
        return
    with served(site) as address, chromium() as browser:
        for query in QUERIES:
            with browser.new_context(viewport={"width": 360, "height": 740}) as visit:
                page = visit.new_page()
                page.add_init_script(_WATCH)
                page.goto(f"{address}?{urlencode({'q': query})}")
                settle(page)
                paths = {urlsplit(url).path[1:] for url in page.evaluate("fetched.map((it) => it.name)")}
            size = sum(_as_sent(site / path) for path in {"index.html", *paths})
            report(f"A first visit, up to the results of `{query}`", f"{size / 1000:.0f} KB", "400")


def _as_sent(path: Path) -> int:
    content = path.read_bytes()
    return len(content if path.suffix == ".gz" else gzip.compress(content, 6))
