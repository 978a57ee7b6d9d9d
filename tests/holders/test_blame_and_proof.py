"""Services that stumble or lie: whose fault it is, what is retried, and what counts as a copy."""

from datetime import timedelta

import pytest

from gr_pipeline import Status
from gr_pipeline.errors import ServiceFailure
from gr_pipeline.holders.archive_org.stage import UploadToArchive
from gr_pipeline.holders.fetcher import PdfFetcher
from gr_pipeline.holders.wayback.stage import CaptureOnWayback
from gr_pipeline.ledger.record import State
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.ledger.versions import first_version, versions_of
from gr_pipeline.run.stage_loop import StageLoop
from gr_pipeline.stages.workflow import Workflow
from tests.holders.rules.days import day, verified
from tests.stand_ins import made_up_pdf, replies
from tests.support.rows import add_witness, inherited_upload, item_of, kinds, row_of

LINKED = State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL


@pytest.fixture(autouse=True)
def _one_calendar(me):
    me.box.now = me.clock.now


def test_copies_count_as_verified_only_after_a_later_request(me):
    me.publish(2)
    day(me)
    assert verified(me) == [0, 0]
    day(me)
    assert verified(me) == [3, 3]
    assert {row.download.archive_verified_on for row in me.records.values()} == {
        me.clock.today() - timedelta(1)
    }


@pytest.mark.parametrize(("service", "route"), [("portal", "pdf"), ("wayback", "save"), ("archive", "put")])
def test_the_next_daily_mends_one_503_and_adds_the_late_link(me, service, route):
    (gr,) = me.publish(1)
    getattr(me.box, service).fail(route, 503)
    day(me)
    assert me.record(gr).state is not LINKED
    day(me)
    assert me.record(gr).state is LINKED
    assert item_of(me, gr).metadata["wayback_url"] == me.record(gr).wayback.url


def test_recent_grs_go_first_then_our_own_failures_then_the_backlog(me):
    failed, *backlog, recent = sorted(me.publish(5, per_day=1), key=lambda gr: gr.date)
    me.put(row_of(failed))
    me.box.portal.fail("pdf", 503)
    me.run("weekly", "gr-site")
    me.put(*map(row_of, backlog))
    me.put(row_of(recent, "daily").with_changes(first_seen_crawl_date=me.clock.today(), gr_date=failed.date))
    me.run("weekly", "gr-site")
    asked = [request.path.rpartition("/")[2][:-4] for request in me.box.portal.requests_to("pdf")[1:]]
    del asked[2]  # a second opinion on the first file of unlisted size
    assert asked == [gr.code for gr in (recent, failed, *backlog[::-1])]


@pytest.mark.parametrize(
    ("count", "reply"),  # either side of the five that make a run partial, and past the ten that stop it
    [
        (1, replies.FIREWALL_PAGE),
        (4, replies.OUTAGE_PAGE),
        (5, replies.FIREWALL_PAGE),
        (11, replies.OUTAGE_PAGE),
    ],
)
def test_a_web_page_in_place_of_new_pdfs_makes_no_item_at_any_count(me, count, reply):
    me.publish(count, per_day=10)
    me.box.portal.fail("pdf", reply, times=None)
    assert day(me).status == ("partial" if count >= 5 else "ok")
    assert (me.box.archive.items, {row.attempts("download") for row in me.records.values()}) == ({}, {0})
    assert "download" in me.state.failing_since
    me.box.clear_faults()
    day(me)
    assert [row.state for row in me.records.values()] == [LINKED] * count


def test_when_most_recent_grs_give_404_no_attempt_is_spent_and_the_alarm_rings(me):
    documents = me.publish(6)
    for gr in documents[1:]:
        me.box.portal.set_file(gr, None)
    result = day(me)
    assert (result.status, "recent_failed" in kinds(result), len(me.box.archive.items)) == (
        "partial",
        True,
        1,
    )
    me.wait(days=6)
    assert day(me).status == "partial"
    assert len(me.box.archive.items) == 1
    assert "stage_failing" in kinds(Status(me.context()).run(check=True))


@pytest.mark.parametrize("mode", ["daily", "weekly"])
def test_two_404s_make_no_item_while_a_pdf_that_worked_fails_too(me, mode):
    old, *new = me.publish(3)[::-1]
    me.put(inherited_upload(me, old), *map(row_of, new if mode == "weekly" else ()))
    me.box.portal.fail("pdf", replies.FILE_NOT_FOUND, times=None)
    me.run(mode)
    assert ([me.record(gr).attempts("download") for gr in new], me.box.archive.uploads) == ([0, 0], [])


def test_a_file_that_is_no_pdf_gets_an_empty_item_only_after_both_attempts(me):
    (gr,) = me.publish(1)
    me.put(row_of(gr))
    me.box.portal.set_file(gr, b"<html>no</html>")
    add_witness(me)
    me.weekly()
    assert not me.box.archive.uploads
    me.weekly()
    assert me.record(gr).state is State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT


def test_many_tried_and_none_worked_is_a_failing_stage(me):
    me.put(*map(row_of, me.publish(5)))
    me.box.archive.fail("put", replies.S3_BAD_CONTENT, times=None)
    assert me.weekly().status == "ok"
    assert list(me.state.failing_since) == ["archive"]


@pytest.mark.parametrize(
    ("count", "earlier", "size"), [(15, 0, None), (3, 1, None), (2, 1, None), (1, 1, 60_000)]
)
def test_one_pdf_at_every_address_is_the_portals_failure(me, count, earlier, size):
    me.publish(earlier, seed=1)
    me.daily()
    known = set(me.records)
    documents = me.publish(count, newest=me.clock.today(), per_day=10)
    me.box.portal.file_everywhere = notice = made_up_pdf("under maintenance", size)
    assert "same_file_everywhere" in kinds(day(me))
    assert {row.state for key, row in me.records.items() if key not in known} <= {
        "FETCHED",
        "DOWNLOAD_FAILED",
    }
    assert len(me.box.archive.items) == earlier
    assert notice not in [*me.box.hub.files.values(), *me.files().values()]
    me.box.portal.file_everywhere = None
    day(me)
    assert all(item_of(me, gr).files[f"{gr.code}.pdf"] == gr.content for gr in documents)


def test_a_notice_that_begins_in_mid_run_costs_only_the_grs_after_it(me):
    me.publish(8)
    portal, notice = me.box.portal, made_up_pdf("under maintenance")
    portal.on("pdf", lambda _: portal.count("pdf") > 3 and setattr(portal, "file_everywhere", notice))
    counters = me.daily().counters
    assert (counters["download_downloaded"], counters["download_failed"]) == (3, 5)
    assert sum(row.download.ok for row in me.records.values()) == len(me.box.archive.items) == 3
    assert all(notice not in item.files.values() for item in me.box.archive.items.values())


def test_two_codes_may_share_a_file(me):
    one, other, *_ = me.publish(4)
    me.box.portal.set_file(other, one.content)
    assert me.daily().errors == []
    assert me.record(one).download.sha256 == me.record(other).download.sha256


def test_every_gr_is_captured_while_cdx_is_down_and_verified_by_its_bytes(me):
    me.publish(11)
    me.box.wayback.fail("cdx", 503, times=None)
    assert day(me).counters["wayback_captured"] == 11
    me.run("daily", "wayback")
    assert all(row.download.wayback_verified_on for row in me.records.values())


def test_a_cut_capture_is_not_reused(me):
    (gr,) = me.publish(1)
    me.box.portal.set_file(gr, pdf := made_up_pdf("large", 1_500_000))
    yesterday = f"{me.clock.now() - timedelta(days=1):%Y%m%d%H%M%S}"
    me.box.wayback.add_capture(me.box.portal.url_of(gr), pdf[: 2**20], yesterday)
    assert day(me).counters["wayback_captured"] == 1
    day(me)
    assert (verified(me), yesterday in me.record(gr).wayback.url) == ([3], False)


def test_a_capture_with_another_digest_and_our_bytes_is_reused(me):
    (gr,) = me.publish(1)
    me.box.wayback.add_capture(me.box.portal.url_of(gr), gr.content, digest="COMPRESSED")
    assert (me.daily().counters["wayback_reused"], me.box.wayback.count("save"), verified(me)) == (1, 0, [1])


def test_a_capture_of_other_bytes_is_asked_for_once_more_and_never_counted(me):
    (gr,) = me.publish(1)
    me.box.wayback.cut_captures_at = 100
    for _ in range(3):
        day(me)
        me.wait(days=2)  # until a copy that does not show counts as lost
    day(me), day(me, "weekly")
    row = me.record(gr)
    assert (me.box.wayback.count("save"), row.wayback.error_code, verified(me)) == (
        2,
        "capture_mismatch",
        [2],
    )
    assert Status(me.context()).run().counters["copies_2"] == 1
    assert me.type("validate").code == 0


@pytest.mark.parametrize("lost", ["capture", "item", "file"])
def test_what_was_sent_and_never_appears_is_sent_again_after_two_days(me, lost):
    (gr,) = me.publish(1)
    day(me)
    identifier = me.record(gr).archive.identifier
    if lost == "capture":
        me.box.wayback.delete_capture(me.box.wayback.captures[0])
    elif lost == "item":
        del me.box.archive.items[identifier]
    else:
        me.box.archive.empty_item(identifier)
    assert (day(me).warnings, me.box.wayback.count("save"), len(me.box.archive.uploads)) == ([], 1, 1)
    assert "is missing" in day(me).warnings[0]
    day(me)
    assert (verified(me), item_of(me, gr).metadata["wayback_url"]) == ([3], me.record(gr).wayback.url)


@pytest.mark.parametrize("in_place", [False, True])
def test_each_version_gets_three_verified_copies(me, in_place):
    (gr,) = me.publish(1)
    day(me), day(me)
    change = me.box.portal.replace_file if in_place else me.box.portal.reupload
    change(gr, second := made_up_pdf("corrected", 88 * 1024))
    me.monthly()
    me.run("weekly", "gr-site")
    assert Status(me.context()).run().counters["copies_0"] == 1
    day(me, "weekly"), day(me, "weekly")
    versions = versions_of(me.record(gr))
    assert [len(version.verified) for version in versions] == [3, 3]
    assert len({version.capture.url for version in versions}) == 2
    assert sorted(item_of(me, gr).files.values(), key=len) == [gr.content, second]
    assert [change.kind for change in me.changes] == ["reuploaded"]
    asked = me.box.portal.count("pdf")
    me.monthly(), me.weekly()
    assert (me.box.portal.count("pdf"), me.type("validate").code) == (asked, 0)


@pytest.mark.parametrize(("size_kb", "looks"), [(1, 0), (2, 1), (500, 1)])
def test_a_listed_size_that_is_wrong_by_over_1_kb_is_looked_at_once(me, size_kb, looks):
    (gr,) = me.publish(1)
    assert len(gr.content) < 1024
    me.daily()
    me.box.portal.replace_file(gr, gr.content, size_kb=size_kb)
    for _ in range(2):
        me.monthly(), me.weekly()
    assert (me.box.portal.count("pdf"), me.changes, me.record(gr).revisions) == (1 + looks, [], ())


def test_a_wait_that_a_wrong_clock_stored_holds_nothing_back(me):
    (gr,) = me.publish(1)
    me.wait(days=3650)
    me.box.wayback.fail("save", replies.SPN_URL_CAP)
    me.daily()
    me.wait(days=-3649)
    me.weekly()
    assert me.record(gr).state is LINKED


def test_a_notice_that_a_stage_beside_has_uploaded_stays_in_the_row_and_is_reported(me):
    first, second, *_ = me.publish(4)
    me.monthly()
    me.box.portal.file_everywhere = made_up_pdf("under maintenance", len(first.content))
    with Workflow(me.context(), "weekly").session(RunOptions()) as session:
        fetcher = PdfFetcher(session, StageLoop(session, "fetch"), session.ledger.keys())
        fetcher.ensure_local(first_version(session.ledger.get(first.code)))
        CaptureOnWayback(session).run(), UploadToArchive(session).run()
        with pytest.raises(ServiceFailure):
            fetcher.ensure_local(first_version(session.ledger.get(second.code)))
    assert [(it.subject, it.kind) for it in session.result.errors] == [(first.code, "same_file_everywhere")]
    assert me.record(first).item_has_document
