"""Backfill keeps its speed when the services are slow, and finishes whatever form a copy has."""

import threading
import time
from datetime import date

import pytest

from gr_pipeline.errors import RecordFault
from gr_pipeline.holders.base import peek
from gr_pipeline.holders.clients import archive_org_client
from gr_pipeline.holders.wayback.index import CaptureIndex
from gr_pipeline.ledger.paths import pdf_path
from gr_pipeline.ledger.versions import verified_copies
from gr_pipeline.net.pacing import Pacer
from gr_pipeline.pdfs.audit import Audit
from tests.support.fast_time import empty_runner
from tests.support.rows import inherited_failure, inherited_upload, kinds, row_of
from tests.support.syncing import under


def inherit(me, count, **options):
    documents = me.publish(count, **options)
    me.put(*(inherited_upload(me, gr) for gr in documents))
    return documents


def test_later_grs_are_looked_up_while_the_first_are_captured(me):
    for month in (1, 2, 3):
        inherit(me, 10, newest=date(2020, month, 20), seed=month)
    wayback, all_asked, in_time = me.box.wayback, threading.Event(), []
    wayback.on("cdx", lambda _: wayback.count("cdx") == 3 and all_asked.set())
    wayback.on("save", lambda _: wayback.count("save") == 1 and in_time.append(all_asked.wait(10)))
    assert me.run("weekly", "wayback").counters["wayback_captured"] == 30
    assert (in_time, wayback.count("cdx")) == ([True], 3)


def test_grs_that_the_portal_has_lost_are_looked_up_side_by_side(me):
    inherit(me, 1)
    me.run("backfill")
    for month in (1, 2, 3):
        (gr,) = me.publish(1, newest=date(2020, month, 20), seed=month)
        me.box.portal.set_file(gr, None)
        me.put(inherited_failure(gr))
    meeting, met = threading.Barrier(3, timeout=10), []
    me.box.wayback.on("cdx", lambda it: "/20200" in it.query["url"] and met.append(meeting.wait()))
    assert (me.run("backfill").counters["fetch_failed"], sorted(met)) == (3, [0, 1, 2])


@pytest.mark.parametrize(("failures", "queries"), [(5, 6), (10, 18)])
def test_a_month_is_scanned_once_more_before_its_grs_are_looked_up_singly(me, failures, queries):
    urls = [row_of(gr).source_url for gr in me.publish(8, newest=date(2020, 1, 20))]
    me.box.wayback.add_capture(urls[-1])
    me.box.wayback.fail("cdx", 504, times=failures)
    index = CaptureIndex(me.context(), urls)
    assert [index.find(url, "") is not None for url in urls] == [False] * 7 + [True]
    assert me.box.wayback.count("cdx") == queries


def test_lookups_that_were_started_ahead_end_with_the_stage(me):
    for month in range(1, 13):
        inherit(me, 1, newest=date(2020, month, 20), seed=month)
    wayback, ended = me.box.wayback, threading.Event()
    wayback.on("cdx", lambda request: "/20200" in request.query["url"] and ended.wait(10))
    index = CaptureIndex(me.context())
    for record in me.records.values():
        index.look_ahead(record.source_url, "")
    index.close()
    ended.set()
    time.sleep(0.5)
    assert wayback.count("cdx") <= 4


def test_a_404_ends_the_slowing_down_that_errors_began(me, monkeypatch):
    """Otherwise thousands of GRs that nobody has would each wait sixteen times as long."""
    (gr,) = me.publish(1)
    me.box.archive.missing_item_status = 404
    context, intervals, wait = me.context(), [], Pacer.wait
    monkeypatch.setattr(Pacer, "wait", lambda pacer: (intervals.append(pacer._slowdown), wait(pacer)))
    for _ in range(4):
        me.box.archive.fail("download", 502)
        with pytest.raises(RecordFault):
            peek(archive_org_client(context).fetch, f"{me.box.archive.url}/download/absent/{gr.code}.pdf")
    assert intervals == [1, 2] * 4


def test_a_pdf_that_the_hub_keeps_in_plain_git_is_verified_by_its_bytes(me):
    (gr,) = inherit(me, 1)
    place = pdf_path(me.record(gr)).removeprefix("LFS/")
    me.box.hub.seed({place: gr.content})
    assert me.box.hub.via[place] == "regular"
    for _ in range(2):
        empty_runner(me)
        result = me.run("backfill")
    assert (verified_copies(me.record(gr)), result.counters["fetch_due"]) == (3, 0)
    assert under("LFS/pdfs", me.box.hub.files) == {}
    me.box.hub.seed({place: gr.content.swapcase()})
    assert kinds(Audit(me.context()).run(remote=True)) == ["hub_mismatch"]
