"""New bytes are believed only from the source, or with the checksum that their holder lists."""

import hashlib
from datetime import date

import pytest

from gr_pipeline.ledger.remote import Capture
from tests.holders.rules.days import day, everything_held, inherit, verified
from tests.stand_ins import Reply, made_up_pdf
from tests.stand_ins.wayback.captures import digest_of
from tests.support.rows import add_witness, inherited_failure, item_of, kinds, row_of

NOTICE = made_up_pdf("under maintenance", 9000)
CORRECTED = made_up_pdf("corrected", 50_000)


def hashes(me, gr):
    return [pdf.sha256 for pdf in me.record(gr).versions]


def sha256(*contents):
    return [hashlib.sha256(content).hexdigest() for content in contents]


@pytest.mark.parametrize("times", [1, 3])
def test_a_notice_from_the_download_host_is_refused_and_the_real_pdfs_follow(me, times):
    documents = inherit(me, 4)
    me.box.archive.fail("download", Reply(200, NOTICE, {"Content-Type": "application/pdf"}), times, skip=1)
    assert kinds(day(me, "backfill")) == ["unlisted_bytes"] * times
    day(me, "backfill"), day(me, "backfill")
    assert NOTICE not in everything_held(me)
    assert [hashes(me, gr) for gr in documents] == [sha256(gr.content) for gr in documents]
    assert verified(me) == [3] * 4


@pytest.mark.parametrize("status", [503, 404])
def test_the_portal_is_not_asked_in_place_of_a_holder_that_does_not_answer(me, status):
    gr, _ = inherit(me, 2)
    me.box.portal.replace_file(gr, CORRECTED)
    me.box.archive.fail("download", status, times=None)
    day(me, "backfill")
    assert (hashes(me, gr), me.box.portal.count("pdf")) == ([None], 0)


def test_a_later_version_at_the_portal_joins_the_one_that_the_item_gives_after_an_outage(me):
    gr, _ = inherit(me, 2)
    me.box.portal.replace_file(gr, CORRECTED)
    me.box.archive.fail("download", 503, times=None)
    day(me, "backfill")
    me.box.clear_faults()
    for mode in ("backfill", "backfill", "backfill", "backfill", "weekly", "weekly"):
        day(me, mode)
    assert hashes(me, gr) == sha256(gr.content, CORRECTED)
    assert {gr.content, CORRECTED} <= {*me.box.hub.files.values()} & {*item_of(me, gr).files.values()}


def test_if_the_source_and_a_capture_differ_both_are_versions(me):
    (gr,) = me.publish(1)
    row = inherited_failure(gr)
    me.box.wayback.add_capture(row.source_url, gr.content, "20260303000000")
    capture = Capture("20260303000000", row.source_url, digest=digest_of(gr.content))
    me.put(row.with_changes(wayback=capture.for_ledger(me.box.wayback.url).with_changes(status="success")))
    me.box.portal.replace_file(gr, CORRECTED)
    assert "Both are versions" in day(me, "weekly").warnings[0]
    day(me, "weekly"), day(me, "weekly")
    assert (hashes(me, gr), verified(me)) == (sha256(gr.content, CORRECTED), [3])
    assert me.type("validate").code == 0


def test_one_file_that_wayback_has_for_many_grs_is_refused_in_every_run(me):
    documents = me.publish(4)
    for gr in documents:
        me.put(row_of(gr))
        me.box.portal.set_file(gr, None)
        me.box.wayback.add_capture(me.record(gr).source_url, NOTICE)
    day(me, "weekly")
    me.run("weekly", codes=(documents[0].code,))
    assert not any(record.download.ok for record in me.records.values())
    assert NOTICE not in everything_held(me)


def test_a_file_that_the_portal_gives_only_once_is_not_taken(me):
    me.publish(3)
    me.box.portal.fail("pdf", Reply(200, NOTICE, {"Content-Type": "application/pdf"}), skip=1)
    assert kinds(day(me)) == ["unsteady_file"]
    day(me), day(me)
    assert (verified(me), NOTICE in everything_held(me)) == ([3] * 3, False)


def test_a_notice_that_begins_with_the_last_gr_is_refused(me):
    me.publish(3)
    portal = me.box.portal
    portal.on("pdf", lambda _: portal.count("pdf") == 3 and setattr(portal, "file_everywhere", NOTICE))
    assert kinds(day(me)) == ["same_file_everywhere"]
    assert NOTICE not in everything_held(me)


def test_one_file_for_many_grs_is_noticed_across_runs(me):
    add_witness(me)
    documents = me.publish(3, newest=date(2024, 1, 5))
    for found in (documents[:2], documents[2:]):
        for gr in found:
            me.put(inherited_failure(gr))
            me.box.portal.set_file(gr, None)
            me.box.wayback.add_capture(me.record(gr).source_url, NOTICE)
        result = day(me, "weekly")
    assert (result.status, me.record(documents[2]).download.ok) == ("partial", False)
    assert sha256(NOTICE)[0] in " ".join(error.message for error in result.errors)


def test_the_portals_pdf_is_taken_when_its_item_is_dark(me):
    gr, _ = inherit(me, 2)
    item_of(me, gr).dark = True
    day(me, "backfill")
    assert gr.content in me.box.hub.files.values()


def test_a_capture_of_other_bytes_stays_in_the_row(me):
    (gr,) = inherit(me, 1)
    add_witness(me)
    row = me.record(gr)
    me.box.wayback.add_capture(row.source_url, CORRECTED, "20260303000000")
    capture = Capture("20260303000000", row.source_url, digest=digest_of(CORRECTED))
    stored = capture.for_ledger(me.box.wayback.url).with_changes(status="success")
    me.put(row.with_changes(wayback=stored))
    for _ in range(3):
        day(me, "backfill")
    wayback = me.record(gr).wayback
    assert (wayback.ok, wayback.other_captures) == (True, (stored.url,))


def test_items_that_never_answer_do_not_keep_the_other_grs_back(me, monkeypatch):
    monkeypatch.setattr("gr_pipeline.stages.backfill.BATCH", 24)
    codes = [gr.code for gr in inherit(me, 30)]
    bad = sorted(codes, key=lambda code: (me.record(code).gr_date, code))[-12:]
    me.box.archive.fail("download", 500, times=None, when=lambda it: it.path[-22:-4] in bad)
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    for _ in range(2):
        day(me, "backfill")
    assert {code for code in codes if not me.record(code).download.sha256} == set(bad)
