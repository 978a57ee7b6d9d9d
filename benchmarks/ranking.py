"""How often the known answer to a query is on the first page, and whether the site gives the same page.

The ranking was tuned on the queries at even places of each set. Those at odd places are the test.
"""

import json
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import corpus
from benchmarks.browser import chromium, served, settle
from gr_pipeline.context import Context
from gr_pipeline.ledger.selection import Selection
from gr_pipeline.reading.search import Search
from gr_pipeline.values import typed_date

TEXTS = corpus.RECORDED.parent / "texts"
TARGETS = {"title": 82, "subject": 82, "body": 80, "cited": 80, "other_english": 60, "across": 25}
BEFORE_THE_TEXTS = "2019-12-31"  # `across` is asked of an archive that has only later texts
_VISIT = """async (address) => {
    history.pushState({}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
    while (document.querySelector("#main[aria-busy]")) await new Promise((done) => setTimeout(done, 5));
    const links = [...document.querySelectorAll("#main a.title")];
    return links.map((link) => new URL(link.href).searchParams.get("gr"));
}"""


def queries(name: str) -> list[list[str]]:
    """Pairs of a code and the words that should find it."""
    return json.loads((TEXTS / "queries.json").read_text())[name]


def first_pages(context: Context, typed: list[str], until: str = "") -> list[list[str]]:
    selection = Selection(until=typed_date(until) if until else None)
    results = (Search(context).run(words, selection, limit=20) for words in typed)
    return [[row["unique_code"] for row in result.tables["records"]] for result in results]


def first_pages_of_site(site: Path, typed: list[str], until: str = "") -> list[list[str]]:
    with served(site) as address, chromium() as browser:
        page, pages = browser.new_page(viewport={"width": 360, "height": 300}), []
        for place, words in enumerate(typed):
            if place % 100 == 0:  # a page keeps every file that it has fetched
                page.goto(address)
                settle(page)
            pages.append(page.evaluate(_VISIT, "?" + urlencode({"q": words, "until": until})))
        return pages


def shares(context: Context, name: str, pages: list[list[str]]) -> tuple[float, float]:
    """The percentage found, of the queries for tuning and of those for testing."""
    codes = [context.conventions.chosen_key(code) for code, _ in queries(name)]
    found = [code in page for code, page in zip(codes, pages, strict=True)]
    tuned, tested = found[::2], found[1::2]
    return 100 * sum(tuned) / len(tuned), 100 * sum(tested) / len(tested)
