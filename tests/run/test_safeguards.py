"""Safeguards that no ordinary run shows: flushing, checksums, the order and rhythm of saves, and the pace."""

import hashlib
import os
import time
from base64 import b64encode
from pathlib import Path

import pytest

from gr_pipeline.files import atomic_file
from gr_pipeline.run import session

pytestmark = pytest.mark.durability


@pytest.fixture
def disk(monkeypatch):
    """Each flush, as the inode and its size then, and each rename, as the new path, in order."""
    events, fsync, replace = [], os.fsync, os.replace

    def flushing(descriptor):
        status = os.fstat(descriptor)
        events.append((status.st_ino, status.st_size))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", flushing)
    monkeypatch.setattr(os, "replace", lambda old, new: (replace(old, new), events.append(Path(new)))[0])
    return events


def assert_durable(path, events):
    renamed = max(index for index, event in enumerate(events) if event == path)
    assert events[renamed - 1 : renamed] == [(path.stat().st_ino, path.stat().st_size)], "the file"
    assert [inode for inode, _ in events[renamed + 1 : renamed + 2]] == [path.parent.stat().st_ino], (
        "the folder"
    )


def test_a_file_is_flushed_whole_before_it_is_named_and_its_folder_after(tmp_path, disk):
    with atomic_file(tmp_path / "file") as file:
        file.write(b"whole")
    assert_durable(tmp_path / "file", disk)


def test_a_run_flushes_its_pdf_its_ledger_and_its_crawl_state(me, disk):
    (gr,) = me.publish(1)
    me.daily()
    for path in (
        me.root / me.record(gr).lfs_path,
        me.workspace.ledger / "2026.jsonl",
        me.workspace.crawl_state,
    ):
        assert_durable(path, disk)


def test_an_upload_carries_its_md5(me):
    (gr,) = me.publish(1)
    me.daily()
    (request,) = me.box.archive.requests_to("put")
    md5 = hashlib.md5(gr.content)
    assert request.headers.get("content-md5") in (md5.hexdigest(), b64encode(md5.digest()).decode())


@pytest.mark.parametrize("mode", ["daily", "monthly"])
def test_the_crawl_state_on_disk_is_never_ahead_of_the_ledger(me, monkeypatch, mode):
    me.publish(3)
    seen, replace = set(), os.replace

    def replacing(old, new):
        replace(old, new)
        if Path(new) == me.workspace.crawl_state:
            seen.add((me.state.department("mahfin").total_records or 0, len(me.records)))

    monkeypatch.setattr(os, "replace", replacing)
    me.run(mode, "gr-site")

    assert (3, 3) in seen
    assert [(counted, rows) for counted, rows in seen if counted > rows] == []


def test_a_stage_saves_while_it_waits_for_a_reply(me, monkeypatch):
    assert session.SAVE_EVERY <= 30
    monkeypatch.setattr(session, "SAVE_EVERY", 0.05)
    me.publish(2)
    saved = []

    def hold_the_second(_request):
        deadline = time.monotonic() + (10 if saved else 0)
        while (
            not (count := sum(row.download.ok for row in me.records.values())) and time.monotonic() < deadline
        ):
            time.sleep(0.02)
        saved.append(count)

    me.box.portal.on("pdf", hold_the_second)
    me.run("daily", "gr-site")

    assert saved == [0, 1]


def test_the_portal_gets_one_request_a_second_over_all_connections(me):
    pace = 0.1
    me.env["GR_PACE"] = str(pace)
    me.publish(3, departments=("04", "05", "06"))

    me.run("daily", "gr-site")

    times = [request.time for request in me.box.portal.requests]
    assert len(times) > 10
    assert max(times) - min(times) >= (len(times) - 2) * pace  # the first may have arrived late
    first, _, third = (request.time for request in me.box.portal.requests_to("pdf"))
    assert third - first >= pace
