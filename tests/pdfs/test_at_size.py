"""Many files, a large one, a kill in mid-transfer, and the real ledger."""

import shutil
import time
from dataclasses import replace

import pytest

from benchmarks.measure import cost_of
from gr_pipeline.workspace.pdf_files import fingerprint
from tests.pdfs.keeping import canonical, counted, write
from tests.stand_ins import made_up_documents
from tests.support.rows import row_of

pytestmark = pytest.mark.slow


@pytest.fixture
def large(me, tmp_path):
    """A GR of 400 MB, and a plan to fetch it."""
    path = tmp_path / "large.pdf"
    with path.open("wb") as file:
        file.write(b"%PDF-1.4\n")
        file.seek(400_000_000 - 6)
        file.write(b"%%EOF\n")
    gr = replace(made_up_documents(1)[0], pdf=path)
    me.box.portal.publish(gr)
    me.put(row_of(gr))
    me.type("plan")
    yield gr
    shutil.rmtree(me.workspace.lfs)


def test_a_second_scan_of_20000_files_hashes_nothing(me):
    documents = made_up_documents(20_000, per_day=50)
    me.put(*map(row_of, documents))
    for gr in documents:
        write(me.root, canonical(gr), gr.content)
    first, second = (cost_of(["scan", "--json"], me.env) for _ in range(2))
    print(f"first {first.cpu:.1f} s, second {second.cpu:.1f} s, {second.mebibytes:.0f} MiB")
    assert (first.counters["hashed"], second.counters["hashed"], second.counters["files"]) == (
        20_000,
        0,
        20_000,
    )


def test_a_400_mb_download_needs_little_memory(me, large):
    idle = cost_of(["download", "--limit", "0", "--json"], me.env)
    busy = cost_of(["download", "--json"], me.env)
    print(f"{busy.mebibytes - idle.mebibytes:.0f} MiB beyond {idle.mebibytes:.0f} MiB")
    assert busy.counters["bytes"] == me.record(large).download.size == 400_000_000
    assert (busy.mebibytes - idle.mebibytes) * 2**20 < 150_000_000


def test_a_killed_download_is_continued(me, large):
    part, process = me.root / f"{canonical(large)}.portal.part", me.start("download")
    while process.poll() is None and not (part.exists() and part.stat().st_size > 1_000_000):
        time.sleep(0.002)
    process.kill(), process.communicate()
    held = part.stat().st_size
    assert me.record(large).lfs_path is None
    assert counted(me.type("download", "--json").json, "bytes") == (400_000_000 - held,)
    assert me.record(large).download.sha256 == fingerprint(large.pdf).sha256


def test_the_real_ledger_on_an_empty_machine_has_no_fault_and_keeps_every_row(heir):
    ledger, rows = heir.ledger_bytes, heir.records.values()
    named = sum(bool(row.lfs_path) for row in rows)
    audit = heir.type("audit", "--repair", "--json")
    assert (audit.code, counted(audit.json, "unverified", "absent", "faults")) == (0, (len(rows), named, 0))
    assert counted(heir.type("plan", "--json").json, "missing", "size_unknown") == (len(rows), len(rows))
    assert (heir.type("backfill-lfs-path").code, heir.type("sort").code, heir.ledger_bytes) == (1, 0, ledger)
