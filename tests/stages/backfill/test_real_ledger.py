"""The real ledger, on empty runners, against services that fail, lag and limit as their users report."""

import json
import time
from collections import Counter
from datetime import timedelta

import pytest

from gr_pipeline.ledger.versions import first_version, verified_copies
from gr_pipeline.pdfs.audit import Audit
from tests.stand_ins import preload
from tests.stand_ins.preloading import is_obtainable
from tests.support.fast_time import empty_runner, speed_up
from tests.support.syncing import sync

pytestmark = pytest.mark.slow
MOST_RUNS = 40
A_DAYS_CAPTURES = 1500  # a limit in place of the time budget, so that the machine's speed does not matter


def inherit(heir, size=None):
    """Keep about `size` rows, spread evenly, and give the services what they claim. Returns the rows."""
    files = {
        path: path.read_bytes().splitlines(keepends=True) for path in heir.workspace.ledger.glob("*.jsonl")
    }
    step = max(1, sum(map(len, files.values())) // size) if size else 1
    for path, lines in files.items():
        path.write_bytes(b"".join(lines[::step]))
    rows = [json.loads(line) for lines in files.values() for line in lines[::step]]
    return rows, preload(heir.box, rows)


def scheduled(me, work):
    """A job on an empty runner, with its sync. The next one starts a day after it, or when it has ended."""
    empty_runner(me)
    started, real = me.clock.now(), time.monotonic()
    result = work()
    synced = sync(me)
    me.clock.ahead += max(timedelta(), started + timedelta(days=1) - me.clock.now())
    counted = {name: amount for name, amount in result.counters.items() if amount}
    errors = dict(Counter(error.kind for error in [*result.errors, *synced.errors]))
    print(f"{result.command} {time.monotonic() - real:.0f} s: {result.status} {counted} {errors}", flush=True)
    return result


def test_new_grs_have_three_verified_copies_within_three_daily_runs(heir, request):
    box, seed = heir.box, request.config.getoption("--soak-seed")
    speed_up(heir, 0.002)
    inherit(heir)
    inherited = set(box.archive.items)
    box.behave_as_reported(seed)
    new = heir.publish(100, newest=heir.clock.today(), per_day=20)
    for _ in range(3):
        scheduled(heir, heir.daily)
        records = heir.records
        copies = Counter(verified_copies(records[gr.code]) for gr in new)
        print(f"seed {seed}: {dict(copies)}")
    assert copies == {3: 100}
    made = {
        name: list(item.files.values()) for name, item in box.archive.items.items() if name not in inherited
    }
    assert made == {records[gr.code].archive.identifier: [gr.content] for gr in new}
    assert (box.limits_broken, box.sent_twice) == ({}, {})


def test_the_schedules_bring_every_gr_to_three_copies_and_mend_lost_ones(heir, request):
    box, size = heir.box, request.config.getoption("--backfill-rows")
    speed_up(heir, 0.0005)
    rows, documents = inherit(heir, size)
    box.behave_as_reported(request.config.getoption("--soak-seed"))
    reachable = {row["unique_code"]: copies_within_reach(box, row) for row in rows}
    print(f"{len(rows):,} rows; within reach: {dict(Counter(reachable.values()))}")

    def copies():
        return {code: verified_copies(record) for code, record in heir.records.items()}

    def backfill_until_done():
        for _ in range(MOST_RUNS):
            scheduled(heir, lambda: heir.run("backfill", limit=min(A_DAYS_CAPTURES, len(rows) // 2)))
            for service in box.services:
                service.requests.clear()  # they would fill the memory
            now = copies()
            print(dict(Counter(now.values())), dict(box.limits_broken), len(box.sent_twice), flush=True)
            if now == reachable:
                break
        assert {code: (have, reachable[code]) for code, have in now.items() if have != reachable[code]} == {}
        assert (box.limits_broken, box.sent_twice) == ({}, {})

    backfill_until_done()
    records = heir.records
    for code in (code for code, count in reachable.items() if count):
        assert box.hub.files[first_version(records[code]).hub_path] == documents[code].content

    served = [row["unique_code"] for row in rows if is_obtainable(row)]
    uncaptured, emptied, dropped = (records[code] for code in served[:: len(served) // 3][:3])
    for capture in box.wayback.captures_of(uncaptured.source_url):
        box.wayback.delete_capture(capture)
    box.archive.empty_item(emptied.archive.identifier)
    box.hub.lose(first_version(dropped).hub_path)
    heir.wait(days=7)
    audit = scheduled(heir, lambda: Audit(heir.context()).run(remote=True, repair=True))
    assert {(row["unique_code"], row["fault"]) for row in audit.tables["mended"]} >= {
        (uncaptured.unique_code, "wayback_missing"),
        (emptied.unique_code, "archive_missing"),
        (dropped.unique_code, "hub_missing"),
    }
    backfill_until_done()
    pdf = {
        record.unique_code: documents[record.unique_code].content for record in (uncaptured, emptied, dropped)
    }
    assert [it.body for it in box.wayback.captures_of(uncaptured.source_url)] == [pdf[uncaptured.unique_code]]
    assert list(box.archive.items[emptied.archive.identifier].files.values()) == [pdf[emptied.unique_code]]
    assert box.hub.files[first_version(heir.record(dropped.unique_code)).hub_path] == pdf[dropped.unique_code]


def copies_within_reach(box, row):
    """Wayback can capture only what the portal still serves."""
    if is_obtainable(row) or box.wayback.captures_of(row["source_url"]):
        return 3
    item = box.archive.items.get(
        row["archive"].get("identifier") or f"in.gov.maharashtra.gr.{row['unique_code']}"
    )
    on_hub = (row["lfs_path"] or "").removeprefix("LFS/mahGRs/") in box.hub.files
    return 2 if on_hub or (item and item.files) else 0
