"""`show` at full size: on the ledger alone, and with a row of facts for every GR."""

import gzip
import json
import random
import shutil
import statistics
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from benchmarks import corpus
from benchmarks.measure import cost_of, one_pass
from gr_pipeline.ledger.facts import Cited, Facts, FactsStore, Signed
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.sources.maharashtra.first_page import read_facts
from gr_pipeline.workspace.folders import Workspace

FIRST_PAGES = corpus.RECORDED.parent / "pdfs/first-pages.jsonl.gz"
_REPEATS = 3
Line = tuple[str, str, str, float]


def measured(root: Path, settings: dict[str, str]) -> Iterator[Line]:
    workspace = Workspace(root)
    year = max(Ledger(workspace.ledger).files(), key=lambda path: path.stat().st_size)
    code = json.loads(year.read_bytes().splitlines()[-1])["unique_code"]
    yield from _show(workspace, settings, code, "")
    if FIRST_PAGES.exists():
        write_facts(workspace)
        size = sum(path.stat().st_size for path in workspace.facts.iterdir())
        yield from _show(workspace, settings, code, f", with {size / 1e6:.0f} MB of facts")
        shutil.rmtree(workspace.facts)


def write_facts(workspace: Workspace) -> None:
    """Real subjects and lists, dealt at random. Each citation is made to name an earlier GR."""
    with gzip.open(FIRST_PAGES) as lines:
        samples = [read_facts(json.loads(line)["pages"]) for line in lines]
    choose, earlier = random.Random(0).choice, [("1/1", "1800-01-01")]
    signed = (Signed(signer="A Made-up Signer", time="2026-01-01T12:00:00+05:30", covers_whole_file=True),)
    for year, records in groupby(Ledger(workspace.ledger), key=lambda record: record.partition):
        rows = []
        for record in records:
            sample = choose(samples)
            targets = [(cited.text, *choose(earlier)) for cited in sample.cites]
            number = f"{sample.number}/{len(earlier)}"
            earlier.append((number, str(record.gr_date)))
            rows.append(
                Facts(
                    unique_code=record.unique_code,
                    sha256=record.download.sha256,
                    pages=4,
                    read=("glyphs",) * 4,
                    subject=sample.subject,
                    number=number,
                    cites=tuple(Cited(text=text, number=its, date=day) for text, its, day in targets),
                    signatures=signed,
                    text_file="LFS/text/2026-08/20260823T000000Z-000000.jsonl.gz",
                )
            )
        FactsStore(workspace.facts).put(year, rows)


def _show(workspace: Workspace, settings: dict[str, str], code: str, label: str) -> Iterator[Line]:
    arguments = ["show", code, "--json"]
    first = cost_of(arguments, settings)
    yield f"`show`, the first time{label}", f"{first.cpu:.1f} s", "", first.mebibytes
    tries = [(one_pass(workspace.ledger), cost_of(arguments, settings)) for _ in range(_REPEATS)]
    passes = statistics.median(cost.cpu / ledger for ledger, cost in tries)
    seconds = statistics.median(cost.cpu for _, cost in tries)
    yield f"`show`{label}", f"{passes:.2f} passes ({seconds:.1f} s)", "0.4", tries[0][1].mebibytes
