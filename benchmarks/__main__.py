"""Run the benchmarks, and print a Markdown table."""

import argparse
import json
import os
import platform
import shutil
import statistics
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from itertools import count
from pathlib import Path

from benchmarks import backfill, corpus, lookups, saves, search, site, texts
from benchmarks.measure import cost_of, one_pass
from tests.stand_ins import Document, Sandbox, made_up_documents

PARTS = (
    "ledger",
    "lookups",
    "monthly",
    "saves",
    "prefect",
    "crawl-rate",
    "wayback-rate",
    "ten-times",
    "inherited",
    "site",
    "search",
    "backfill",
    "texts",
)
_REPEATS = 3
_SAMPLE_SECONDS = 150


def report(work: str, figure: str, target: str = "", mebibytes: float | None = None) -> None:
    print(
        f"| {work} | {figure} | {target} | {'' if mebibytes is None else f'{mebibytes:,.0f} MiB'} |",
        flush=True,
    )


@contextmanager
def serving(root: Path, documents: list[Document]) -> Iterator[tuple[Sandbox, dict[str, str]]]:
    (root / "import/grinfo").mkdir(parents=True, exist_ok=True)
    with Sandbox() as box:
        box.portal.publish(*documents)
        box.portal.pad_pages = True  # to the size of the real ones
        used = {document.department for document in documents}
        box.portal.departments = {k: name for k, name in box.portal.departments.items() if k in used}
        yield box, box.environment() | {"GR_ROOT": str(root)}


def ledger_commands(
    root: Path, settings: dict[str, str], label: str = "", repeats: int = _REPEATS, *, daily: bool = True
) -> None:
    """Without `daily` for a ledger whose keys are not the portal's."""
    batches = count(1)

    def append() -> list[str]:
        rows = [
            {
                "Department Name": "Finance Department",
                "Title": gr.title,
                "Unique Code": gr.code,
                "G.R. Date": f"{gr.date:%d-%m-%Y}",
                "Download": f"https://gr.maharashtra.gov.in{gr.path}",
            }
            for gr in made_up_documents(200, newest=date(2025, 12, 31), seed=next(batches))
        ]
        (root / "GRs.json").write_text(json.dumps(rows))
        # To a copy, since later parts need a finished ledger. A changed file is replaced, so links suffice.
        copy = root.with_name(f"{root.name}-appended")
        if not copy.exists():
            shutil.copytree(root, copy, copy_function=os.link)
        return ["append-ledger", "--source", str(root / "GRs.json"), "--root", str(copy)]

    for work, arguments, target in (
        ("`status-readme`", lambda: ["status-readme"], 1.5),
        ("`validate`", lambda: ["validate"], 2),
        ("`daily`, nothing new", lambda: ["daily", "--no-prefect"], 3.5),
        ("`append-ledger`, 200 rows", append, 2),
    ):
        if work.startswith("`daily"):
            if not daily:
                continue
            cost_of(arguments(), settings)  # whatever is new or due, so that the next has nothing to do
        # Each try has a pass of its own beside it, since a shared machine's speed drifts.
        tries = [
            (one_pass(root / "import/grinfo"), cost_of([*arguments(), "--json"], settings))
            for _ in range(repeats)
        ]
        passes = statistics.median(cost.cpu / unit for unit, cost in tries)
        seconds = statistics.median(cost.cpu for _, cost in tries)
        report(
            work + label,
            f"{passes:.2f} passes ({seconds:.1f} s)",
            f"{target}",
            max(c.mebibytes for _, c in tries),
        )


def full_size(folder: Path, parts: list[str], rows: int) -> None:
    root, documents = folder / "full", corpus.documents(rows)
    corpus.write_ledger(ledger := root / "import/grinfo", documents)
    size = sum(path.stat().st_size for path in ledger.iterdir())
    kind = "recorded" if corpus.RECORDED.exists() else "made-up"
    report(f"One pass: {len(documents):,} {kind} rows, {size / 1e6:.0f} MB", f"{one_pass(ledger):.2f} s")
    with serving(root, [replace(it, size_kb=corpus.LISTED_KB) for it in documents]) as (box, settings):
        (root / "import/documents").mkdir()
        (root / "import/documents/crawl-state.json").write_text(json.dumps({"dataset": box.hub.repo_id}))
        if "ten-times" in parts:
            corpus.multiply_ledger(ledger, folder / "tenfold/import/grinfo", 10)
            tenfold = settings | {"GR_ROOT": str(folder / "tenfold")}
            ledger_commands(folder / "tenfold", tenfold, ", ten times the rows", 1, daily=False)
        if "ledger" in parts:
            ledger_commands(root, settings)
            helps = [cost_of(["--help"], settings) for _ in range(_REPEATS)]
            report(
                "`--help`",
                f"{statistics.median(cost.cpu for cost in helps):.2f} s",
                "0.8",
                helps[0].mebibytes,
            )
        if "lookups" in parts:
            for line in lookups.measured(root, settings):
                report(*line)
        if "prefect" in parts:
            _, warm = (cost_of(["daily", "--json"], settings) for _ in range(2))
            report("`daily` under Prefect, warm, at full size", f"{warm.cpu:.1f} s", "", warm.mebibytes)
        if "monthly" in parts:
            cost = cost_of(["monthly", "--no-prefect", "--json"], settings)
            pages = cost.counters["crawl_pages"]
            report(
                f"`monthly`, {pages:,} pages, unpaced",
                f"{1000 * cost.cpu / pages:.1f} ms a page",
                "20",
                cost.mebibytes,
            )
    if "saves" in parts:  # last, since it changes the rows
        for figures in saves.measured(root):
            report(*figures)


def inherited(folder: Path) -> None:
    """The existing ledger's rows are shorter, so a pass is cheaper while checking a row is hardly so."""
    if not corpus.INHERITED.exists():
        report("Inherited rows", "not measured: the existing ledger is absent")
        return
    with tarfile.open(corpus.INHERITED) as archive:
        archive.extractall(folder / "sample", filter="data")
    corpus.multiply_ledger(folder / "sample/import/grinfo", folder / "inherited/import/grinfo", 8)
    with serving(folder / "inherited", made_up_documents(5)) as (_, settings):
        ledger_commands(folder / "inherited", settings, ", the existing rows eight times")


def prefect(folder: Path) -> None:
    with serving(folder / "prefect", made_up_documents(5)) as (_, settings):
        cold, *warm = (cost_of(["daily", "--json"], settings) for _ in range(1 + _REPEATS))
        direct = cost_of(["daily", "--json", "--no-prefect"], settings).cpu
    report("What Prefect adds, first run", f"{cold.cpu - direct:.1f} s", "", cold.mebibytes)
    report(
        "What Prefect adds, warm",
        f"{statistics.median(c.cpu for c in warm) - direct:.1f} s",
        "12",
        warm[0].mebibytes,
    )


def crawl_rate(folder: Path) -> None:
    with serving(folder / "crawl", made_up_documents(6000, ("05", "07", "29"))) as (box, settings):
        box.portal.delay = 2
        cost_of(
            ["monthly", "--no-prefect", "--time-budget", f"{_SAMPLE_SECONDS}s"], settings | {"GR_PACE": "1"}
        )
        times = [request.time for request in box.portal.requests][5:]  # the landing page is read alone
    report(
        "Crawl rate, 2 s a page",
        f"{100 * (len(times) - 1) / (times[-1] - times[0]):.0f}% of one a second",
        "95%",
    )


def wayback_rate(folder: Path) -> None:
    with serving(folder / "wayback", made_up_documents(19)) as (box, settings):
        cost_of(["job-gr-site", "--no-prefect"], settings)
        box.wayback.capture_seconds, box.wayback.abandon_seconds = 30, 60
        cost_of(["job-wayback", "--no-prefect"], settings | {"GR_PACE": "1"})
        times = [request.time for request in box.wayback.requests_to("save")]
    rate = 60 * (len(times) - 1) / (times[-1] - times[0])
    report("Wayback rate, 30 s a capture", f"{rate:.2f} a minute, {100 * rate / 6:.0f}% of six", "90%")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="one part; repeatable")
    parser.add_argument("--rows", type=int, default=180_000)
    options = parser.parse_args()
    parts = options.only or list(PARTS)
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}\n")
    print("| Work | CPU or rate | Target | Peak memory |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory(prefix="gr-pipeline-bench-") as name:
        os.environ["XDG_CACHE_HOME"] = f"{name}/cache"  # so that no search index is left behind
        if {"ledger", "lookups", "monthly", "prefect", "saves", "ten-times"} & set(parts):
            full_size(Path(name), parts, options.rows)
        if "site" in parts:
            site.measure(Path(name) / "site", options.rows, report)
        if "search" in parts:
            search.measure(Path(name) / "search", options.rows, report)
        for part, measure in (
            ("inherited", inherited),
            ("prefect", prefect),
            ("crawl-rate", crawl_rate),
            ("wayback-rate", wayback_rate),
        ):
            if part in parts:
                measure(Path(name))
        if "backfill" in parts:
            backfill.measure(Path(name), options.rows, report)
        if "texts" in parts:
            texts.measure(Path(name) / "texts", options.rows, report)


if __name__ == "__main__":
    main()
