"""`kill -9` at random moments, and a disk that fills in mid-write."""

import hashlib
import random
import time
from collections import Counter
from datetime import date

import pytest

from gr_pipeline.run.validate import Validate
from tests.support import children


def assert_sound(me, before):
    """The ledger validates, has lost no row, and names no file that is not whole on disk."""
    result, records = Validate(me.context()).run(), me.records
    assert (result.errors, [it for it in result.warnings if "journal_waiting" not in it]) == ([], [])
    assert records.keys() >= before.keys()
    for key, row in records.items():
        if row.lfs_path and row != before.get(key):
            assert hashlib.sha256((me.root / row.lfs_path).read_bytes()).hexdigest() == row.download.sha256
    return records


def finish(me):
    time.sleep(2 * me.box.wayback.abandon_seconds)
    # Resuming would not read again the pages on which GRs have been published since the last kill.
    assert [me.monthly(restart=True).status, me.weekly().status, me.weekly().status] == ["ok"] * 3
    assert len(me.records) == len(me.box.portal.documents) == len(me.box.wayback.captures)
    assert {row.state for row in me.records.values()} == {"ARCHIVE_UPLOADED_WITH_WAYBACK_URL"}
    assert set(Counter(me.box.archive.uploads).values()) == {1}
    assert not [path for path in me.root.rglob("*") if path.name.endswith((".tmp", ".part", ".meta.json"))]


@pytest.mark.slow
def test_the_ledger_validates_after_every_kill(me, pytestconfig):
    chance, records, kills = random.Random(pytestconfig.getoption("soak_seed")), {}, Counter()
    me.box.wayback.abandon_seconds = 0.1
    journals = 0
    while kills.total() < pytestconfig.getoption("soak_kills"):
        seed = len(me.box.portal.documents) // 4
        me.publish(4, departments=("05", "07"), newest=date(2026 - seed % 3, 3, 2), seed=seed)
        mode = chance.choice(["daily", "weekly", "weekly", "monthly"])
        process = children.start(me, children.saving_all_the_time, mode, chance.choice([0, 1000, 10**6]))
        process.join(chance.uniform(0.02, 0.9))
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        kills[mode] += process.exitcode == -9
        journals += me.workspace.journal.exists()
        records = assert_sound(me, records)
        me.wait(seconds=2)
    print(f"\n{dict(kills)} kills, {journals} with a journal; {len(records)} records")
    finish(me)


@pytest.mark.slow
def test_a_disk_that_fills_in_mid_write_fails_the_run_and_damages_nothing(me):
    me.box.wayback.abandon_seconds = 0.1
    me.publish(40, per_day=10)
    records = {}
    for size in (100, 600, 5_000, 20_000, 45_000, 60_000):
        process = children.start(me, children.on_a_disk_that_holds, "daily", size)
        process.join(120)
        assert process.exitcode == 1
        records = assert_sound(me, records)
        me.wait(seconds=2)
    assert records
    finish(me)
