"""The catalogue at full size, without facts and with them: its build, its size and a first visit."""

import gzip
import json
from collections.abc import Callable
from itertools import cycle, groupby
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import corpus
from benchmarks.browser import CHROMIUM, chromium, served, settle
from benchmarks.measure import cost_of
from gr_pipeline.ledger.facts import Cited, Facts, FactsStore
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.workspace.folders import Workspace

FIRST_PAGES = corpus.RECORDED.parent / "pdfs/first-pages.jsonl.gz"
QUERIES = (
    "s",
    "pension",
    "crop insurance",
    "scholarshp",
    "निधी वितरण",
    "संकीर्ण-२०२३/प्र.क्र.२९/सेवा-४",
    "202402091742573933",
    "administrative approval for the distribution of funds",
    '"old pension"',
    '"administrative approval for the distribution of funds"',
)


def measure(root: Path, rows: int, report: Callable[..., None]) -> None:
    workspace = Workspace(root)
    corpus.write_ledger(workspace.ledger, corpus.documents(rows))
    measure_build(root, "no facts", report)
    write_facts(workspace)
    measure_build(root, "facts for all", report)
    measure_visits(root / "export/site", report)


def measure_build(root: Path, label: str, report: Callable[..., None]) -> None:
    cost = cost_of(["site", "--json"], {"GR_ROOT": str(root), "GR_HF_REPO": "someone/grs"})
    built = cost.counters
    report(f"`site`, {built['rows']:,} GRs, {label}", f"{cost.cpu:.0f} s", "60 s, 1,024 MiB", cost.mebibytes)
    report(f"The site, {label}", f"{built['bytes'] / 1e6:.0f} MB, {built['files']:,} files", "200 MB, 10,000")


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

        def kilobytes(*typed: str) -> float:
            fetched: set[str] = set()
            with browser.new_context() as visit:
                visit.on("request", lambda request: fetched.add(urlsplit(request.url).path))
                page = visit.new_page()
                page.goto(address)
                settle(page)
                for text in typed:
                    page.fill("#q", text)
                    page.press("#q", "Enter")
                    settle(page)
            return sum(_as_sent(site / (path[1:] or "index.html")) for path in fetched) / 1000

        report("A first visit, front page only", f"{kilobytes():.0f} KB")
        for query in QUERIES:
            report(f"A first visit, and `{query}`", f"{kilobytes(query):.0f} KB", "400")
        slowly = ("pension"[: end + 1] for end in range(len("pension")))
        report("A first visit, and `pension` with results after every letter", f"{kilobytes(*slowly):.0f} KB")


def _as_sent(path: Path) -> int:
    content = path.read_bytes()
    return len(content if path.suffix == ".gz" else gzip.compress(content, 6))
