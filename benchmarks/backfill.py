"""Backfill: the share of each service's rate that it uses, its memory, and the days that it needs."""

import json
import math
import random
import tarfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.measure import cost_of
from gr_pipeline.holders.archive_org.stage import MOST_LINKS
from tests.stand_ins import Document, Sandbox, preload

Report = Callable[..., None]
Row = dict[str, Any]

_PACE = 0.1  # the services and the pipeline's pauses run ten times as fast as in life
_SAMPLE_SECONDS = 180
_MINUTES_A_DAY = 300  # the default time budget
# As users report them.
_CAPTURE_SECONDS, _CDX_SECONDS = 33, (16, 52)
# Nobody reports these, so they are our guess.
_REPLY_SECONDS, _DOWNLOAD_SECONDS = 0.3, 2
# The existing ledger's backlog.
_UNCAPTURED, _IN_ITEMS, _NEVER_DOWNLOADED = 138_438, 161_000, 11_000
_BATCH = 500
_BACKFILL = ["backfill", "--no-prefect", "--json"]


def measure(folder: Path, rows: int, report: Report) -> None:
    if corpus.INHERITED.exists():
        rates(folder, report)
    else:
        report("`backfill`, rates", "not measured: the existing ledger is absent")
    full_size(folder, rows, report)


def rates(folder: Path, report: Report) -> None:
    """Backfill begins with the GRs that were never downloaded, so its first days and the rest are sampled."""
    with tarfile.open(corpus.INHERITED) as archive:
        files = (archive.extractfile(it) for it in archive if it.name.endswith(".jsonl"))
        # Thinned out, so that the sample needs a new CDX query about as often as the whole backlog does.
        rows = [json.loads(line) for file in files if file for line in file][::10]
    first = _sample(folder / "first-days", rows, "first days", report)
    downloaded = [row for row in rows if row["download"]["status"] == "success"]
    later = _sample(folder / "later-days", downloaded, "later days", report)
    days = {
        "captures": _UNCAPTURED / (_MINUTES_A_DAY * (first["captures"] + later["captures"]) / 2),
        "fetching": (_NEVER_DOWNLOADED / first["fetched"] + _IN_ITEMS / later["fetched"]) / _MINUTES_A_DAY,
        "links": _UNCAPTURED / MOST_LINKS,
    }
    each = ", ".join(f"{name} {math.ceil(count)}" for name, count in days.items())
    # One more run verifies the last captures.
    report("`backfill`, days to finish", f"{math.ceil(max(days.values())) + 1} ({each})", "90")


def _sample(root: Path, rows: list[Row], label: str, report: Report) -> dict[str, float]:
    """Returns the captures, and the GRs that the fetch stage handled, in a minute."""
    _write(root, ((row["gr_date"], json.dumps(row)) for row in rows))
    with Sandbox() as box:
        box.clock = lambda: time.monotonic() / _PACE
        preload(box, rows)
        _slow_down(box)
        settings = box.environment() | {"GR_ROOT": str(root), "GR_PACE": str(_PACE)}
        cost = cost_of([*_BACKFILL, "--time-budget", f"{_SAMPLE_SECONDS}s"], settings, exits=("0", "3"))
    counters = cost.counters
    jobs = {it.args["job_id"]: it.time for it in reversed(box.wayback.requests_to("status"))}  # first polls
    times = [request.time for service in box.services for request in service.requests]
    minutes = (max(times) - min(times)) / 60
    # A run waits for its first lookups once, so the rest of its day goes as the sample's second half does.
    late = sorted(it for it in jobs.values() if it > max(times) - 30 * minutes)
    steady = 60 * (len(late) - 1) / (late[-1] - late[0])
    captures = (counters["wayback_captured"] + steady * (_MINUTES_A_DAY - minutes)) / _MINUTES_A_DAY
    at_once = box.wayback.concurrency_limit * 60 / _CAPTURE_SECONDS
    shares = f"{captures / at_once:.0%} of what three at once allow, {captures / 6:.0%} of six"
    report(f"`backfill`, {label}: captures", f"{captures:.2f} a minute, {shares}", "90%", cost.mebibytes)
    for name, requests, allowed in (
        ("CDX", box.wayback.count("cdx"), 30),
        ("archive.org", box.archive.count(), 120),
        ("Hub", box.hub.count(), 200),
        ("portal", box.portal.count(), 60),
    ):
        rate = requests / minutes
        report(f"`backfill`, {label}: {name}", f"{rate:.1f} a minute, {rate / allowed:.0%} of {allowed}")
    fetched = (counters["fetch_due"] - counters["fetch_left"]) / minutes
    broken = f"{box.limits_broken.total()} limits broken, {json.loads(cost.output)['status']}"
    report(f"`backfill`, {label}: fetch", f"{fetched:.1f} GRs a minute; {broken}")
    return {"captures": captures, "fetched": fetched}


def _slow_down(box: Sandbox) -> None:
    box.behave_as_reported()
    box.wayback.capture_seconds, box.wayback.abandon_seconds = _CAPTURE_SECONDS, 60
    for service in box.services:
        service.delay = _REPLY_SECONDS * _PACE
    chance = random.Random(0)
    box.wayback.on("cdx", lambda _: time.sleep(chance.uniform(*_CDX_SECONDS) * _PACE))
    box.archive.on("download", lambda _: time.sleep(_DOWNLOAD_SECONDS * _PACE))


def full_size(folder: Path, count: int, report: Report) -> None:
    """The queues are longest on the first day, and when every copy is due to be verified again."""
    today, limit = date.today(), ["--limit", str(_BATCH)]  # noqa: DTZ011 (a day more or less is the same)
    for number, (label, template, options, target) in enumerate(
        (
            (f"all {count:,} rows to do, one batch", _inherited(), limit, "400 MiB"),
            ("every copy due to be verified, dry run", _verified(date(2020, 1, 1)), ["--dry-run"], "400 MiB"),
            ("nothing left", _verified(today), [], "seconds"),
        )
    ):
        _write(root := folder / f"backfill-{number}", _copies(template, count))
        with Sandbox() as box:
            preload(box, (json.loads(line) for _, line in islice(_copies(_inherited(), count), 2 * _BATCH)))
            started = time.monotonic()
            cost = cost_of([*_BACKFILL, *options], box.environment() | {"GR_ROOT": str(root)})
            seconds, requests = time.monotonic() - started, sum(it.count() for it in box.services)
        figure = f"{cost.cpu:.1f} s of CPU, {seconds:.1f} s in all, {requests:,} requests"
        report(f"`backfill`, {label}", figure, target, cost.mebibytes)


_DAY, _KEY = date(2000, 1, 1), "200001010000000005"


def _finished() -> Row:
    title = "Administrative approval of funds for the repair of roads and bridges in the districts. " * 2
    row: Row = json.loads(corpus.finished_row(Document("05", _KEY, title, _DAY, f"{_KEY}.pdf")).to_line())
    return row | {"first_seen_run_type": "monthly"}


def _verified(day: date) -> Row:
    row = _finished()
    row["download"] |= {f"{holder}_verified_on": f"{day}" for holder in ("hub", "archive", "wayback")}
    return row


def _inherited() -> Row:
    """As most rows of the existing ledger: on archive.org, with no hash and no capture."""
    row = _finished()
    return row | {
        "state": "ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL",
        "lfs_path": None,
        "download": {"status": "success", "error": "", "hash": "", "path": "", "size": None},
        "wayback": {"status": "failed", "error": "", "url": "", "content_url": ""},
        "archive": {name: row["archive"][name] for name in ("status", "error", "identifier", "url")},
    }


def _copies(template: Row, count: int) -> Iterator[tuple[str, str]]:
    """The row under `count` keys, 25 a day, newest first. Each comes with its date."""
    line = json.dumps(template, sort_keys=True)
    for number in range(count):
        day = date(2026, 1, 31) - timedelta(days=number // 25)
        yield (
            f"{day}",
            line.replace(_KEY, f"{day:%Y%m%d}{99 - number % 25:08}05").replace(f"{_DAY}", f"{day}"),
        )


def _write(root: Path, lines: Iterable[tuple[str | None, str]]) -> None:
    years = defaultdict(list)
    for day, line in lines:
        years[day[:4] if day else "unknown"].append(line + "\n")
    (ledger := root / "import/grinfo").mkdir(parents=True)
    for year, of_year in years.items():
        (ledger / f"{year}.jsonl").write_text("".join(of_year))
