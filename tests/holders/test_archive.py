"""The archive stage, and the faults that people have reported of uploads."""

import json
import shutil

import pytest

from gr_pipeline.ledger.record import State
from tests.stand_ins import Reply, credentials, made_up_pdf, replies
from tests.support.rows import inherited_failure, item_of, kinds, row_of

OTHER = made_up_pdf("other bytes")


def identifier(gr):
    return f"in.gov.maharashtra.gr.{gr.code}"


def test_a_gr_that_wayback_refuses_is_archived_without_a_link(me):
    (gr,) = me.publish(1)
    me.box.wayback.fail("save", replies.spn_error("blocked-url"))
    me.daily()
    assert me.record(gr).state is State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL
    assert "wayback_url" not in item_of(me, gr).metadata


def test_a_gr_that_wayback_never_tried_is_archived_after_three_days(me):
    (gr,) = me.publish(1)
    me.box.wayback.fail("user", replies.SPN_LOGIN_REQUIRED, times=None)
    me.daily()
    assert me.record(gr).state is State.DOWNLOAD_SUCCESS
    me.wait(days=3)
    me.daily()
    assert me.record(gr).state is State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL


def test_metadata_only_items_are_really_created_last_and_25_at_most(me):
    *missing, present = me.publish(28, per_day=9)
    for gr in missing:
        me.box.portal.set_file(gr, None)
    me.put(*map(row_of, [*missing, present]))
    me.weekly()
    uploads = me.box.archive.uploads
    assert (uploads[0], len(uploads)) == ((identifier(present), f"{present.code}.pdf"), 26)
    row = me.record(missing[0])
    assert row.state is State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT
    assert json.loads(item_of(me, missing[0]).files[f"{row.unique_code}.json"])["title"] == row.title
    me.run("weekly", "archive")
    assert len(uploads) == 28


def test_an_inherited_failure_gets_a_metadata_only_item_only_on_request(me):
    (gr,) = me.publish(1)
    me.box.portal.set_file(gr, None)
    me.put(inherited_failure(gr))
    me.weekly()
    assert (me.record(gr).state, me.box.archive.items) == (State.DOWNLOAD_FAILED, {})
    me.weekly(include_inherited=True)
    assert me.record(gr).state is State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT


def test_an_item_that_has_our_bytes_is_not_uploaded_again(me):
    (gr,) = me.publish(1)
    me.box.archive.add_item(identifier(gr), {"another-name.pdf": gr.content})
    me.daily()
    assert me.box.archive.uploads == []
    assert me.record(gr).state is State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL
    assert item_of(me, gr).metadata["wayback_url"] == me.record(gr).wayback.url


def test_a_stored_identifier_wins(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site")
    me.put(
        me.record(gr).with_changes(
            archive=me.record(gr).archive.with_changes(identifier=f"{identifier(gr)}-")
        )
    )
    me.daily()
    assert list(me.box.archive.items) == [f"{identifier(gr)}-"]


def test_an_upload_whose_reply_was_lost_is_not_repeated(me):
    (gr,) = me.publish(1)
    me.box.archive.fail("put", Reply.dropped(), applied=True)
    assert kinds(me.daily()) == ["connection_failed"]
    assert (me.record(gr).state, me.record(gr).attempts("archive")) == (State.WAYBACK_UPLOADED, 0)
    me.weekly()
    assert (me.record(gr).state, me.box.archive.count("put")) == (State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL, 1)


def test_an_item_with_queued_tasks_is_left_until_they_are_done(me):
    (gr,) = me.publish(1)
    item = me.box.archive.add_item(identifier(gr), pending_tasks=True)
    assert (me.daily().counters["archive_deferred"], me.box.archive.uploads) == (1, [])
    item.pending_tasks = False
    me.daily()
    assert me.record(gr).item_has_document


@pytest.mark.parametrize("reply", [replies.S3_SLOW_DOWN, replies.S3_BAD_DIGEST, replies.S3_BUCKET_LOCK])
def test_a_full_queue_is_waited_out_on_the_same_attempt(me, reply):
    (gr,) = me.publish(1)
    me.box.archive.fail("put", reply)
    assert me.daily().errors == []
    assert (item_of(me, gr).files[f"{gr.code}.pdf"], me.record(gr).attempts("archive")) == (gr.content, 1)


def test_a_spam_verdict_is_sent_once_and_a_second_stops_the_stage(me):
    me.publish(4)
    me.box.archive.fail("put", replies.S3_SPAM, times=None)
    result = me.daily()
    assert (result.status, kinds(result), me.box.archive.count("put")) == ("partial", ["spam", "spam"], 2)
    assert not any(credentials.ACCOUNT.encode() in data for data in me.files().values())


@pytest.mark.parametrize(
    "reply", [replies.S3_COLLECTION_DENIED, replies.S3_BAD_ACCESS_KEY, replies.S3_BAD_SECRET]
)
def test_missing_rights_or_bad_keys_stop_the_stage_at_once(me, reply):
    me.publish(3)
    me.box.archive.fail("put", reply, times=None)
    assert (me.daily().status, me.box.archive.count("put"), me.box.archive.items) == ("partial", 1, {})
    assert {record.attempts("archive") for record in me.records.values()} == {0}


@pytest.mark.parametrize(
    ("item", "kind"), [({"owner": "stranger"}, "item_not_ours"), ({"dark": True}, "item_dark")]
)
def test_an_item_that_we_may_not_write_is_that_records_fault(me, item, kind):
    refused, other = me.publish(2)
    me.box.archive.add_item(identifier(refused), **item)
    result = me.daily()
    assert (result.status, kinds(result)) == ("ok", [kind])
    assert (me.record(refused).state, me.record(refused).attempts("archive")) == (State.WAYBACK_UPLOADED, 1)
    assert me.box.archive.items.keys() == {identifier(refused), identifier(other)}


@pytest.mark.parametrize(
    ("route", "reply", "tries"), [("put", 500, 1), ("metadata", replies.metadata_error(102), 4)]
)
def test_an_outage_stops_the_stage_at_ten_and_spends_no_attempt(me, route, reply, tries):
    me.publish(11)
    me.box.archive.fail(route, reply, times=None)
    assert (me.daily().status, me.box.archive.count(route)) == ("partial", 10 * tries)
    assert {(row.state, row.attempts("archive")) for row in me.records.values()} == {
        (State.WAYBACK_UPLOADED, 0)
    }


@pytest.mark.parametrize("target", [True, "node"])
def test_a_redirected_upload_arrives(me, target):
    (gr,) = me.publish(1)
    me.box.archive.redirect_uploads = target
    me.daily()
    assert item_of(me, gr).files[f"{gr.code}.pdf"] == gr.content


def test_a_pdf_that_is_gone_from_here_comes_from_a_capture_when_the_portal_has_other_bytes(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site"), me.run("daily", "wayback")
    shutil.rmtree(me.workspace.lfs / "pdfs")
    me.box.portal.set_file(gr, OTHER)
    assert me.run("daily", "archive").errors == []
    assert item_of(me, gr).files == {f"{gr.code}.pdf": gr.content}


def test_bytes_that_no_place_has_are_reported_lost_and_the_gr_is_downloaded_afresh(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site")
    lost = me.record(gr).download.sha256
    shutil.rmtree(me.workspace.lfs / "pdfs")
    me.box.portal.set_file(gr, OTHER)
    me.wait(days=3)
    me.box.wayback.fail("cdx", 503, times=5)
    assert kinds(me.run("daily", "archive")) == ["http_503"]  # a place that does not answer may have them
    result = me.run("weekly", "archive")
    assert kinds(result) == ["bytes_lost"]
    assert lost in result.errors[0].message
    assert me.record(gr).download.lost_sha256 == (lost,)
    assert item_of(me, gr).files == {f"{gr.code}.pdf": OTHER}
