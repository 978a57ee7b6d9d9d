"""The catalogue's build and size, without facts and with them. `search.py` measures a first visit."""

import gzip
import json
from collections.abc import Callable
from itertools import cycle, groupby
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from benchmarks import corpus
from benchmarks.browser import CHROMIUM, chromium, served, settle
from benchmarks.measure import cost_of
from gr_pipeline.ledger.facts import Cited, Facts, FactsStore
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.workspace.folders import Workspace

FIRST_PAGES = corpus.RECORDED.parent / "pdfs/first-pages.jsonl.gz"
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
)
# Notes what has been fetched by the time that the first results are drawn.
_WATCH = """new MutationObserver(() => {
    if (document.querySelector("#main .results")) window.fetched ??= performance.getEntriesByType("resource");
}).observe(document, { childList: true, subtree: true })"""


def measure(root: Path, rows: int, report: Callable[..., None]) -> None:
    workspace = Workspace(root)
    corpus.write_ledger(workspace.ledger, corpus.documents(rows))
    measure_build(root, "no facts", report)
    write_facts(workspace)
    measure_build(root, "facts for all", report)


def measure_build(root: Path, label: str, report: Callable[..., None]) -> None:
    cost = cost_of(["site", "--json"], {"GR_ROOT": str(root), "GR_HF_REPO": "someone/grs"})
    built = cost.counters
    report(f"`site`, {built['rows']:,} GRs, {label}", f"{cost.cpu:.0f} s", "300 s, 2,048 MiB", cost.mebibytes)
    report(f"The site, {label}", f"{built['bytes'] / 1e6:.0f} MB, {built['files']:,} files", "800 MB, 60,000")


def write_facts(workspace: Workspace) -> None:
    """The facts of the recorded first pages, dealt to every GR in turn. Each also cites the GR before it."""
    samples = [{"subject": "काल्पनिक योजनेसाठी निधी वितरण", "number": "संकीर्ण-२०२३/प्र.क्र.२९/सेवा-४", "cites": []}]
    if FIRST_PAGES.exists():
        with gzip.open(FIRST_PAGES) as lines:
            samples = [conventions_of().read_facts(json.loads(line)["pages"]).row_fields() for line in lines]
    dealt, before = cycle(samples), Cited(text="पत्र")
    for year, records in groupby(Ledger(workspace.ledger), key=lambda record: record.partition):
        of_year = []
        for record, sample in zip(records, dealt, strict=False):
            fields = sample | {"cites": [before, *sample["cites"][1:]]}
            of_year.append(Facts(unique_code=record.unique_code, sha256=record.download.sha256, **fields))
            number, day = sample["number"], str(record.gr_date)
            before = Cited(text=f"शासन निर्णय क्र. {number}, दि. {day}", number=number, date=day)
        FactsStore(workspace.facts).put(year, of_year)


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
