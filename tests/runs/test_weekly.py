"""The weekly workflow: retries, recovery, late links, and its share of time."""

import json

import pytest

from gr_pipeline.commands.stages import archive
from gr_pipeline.domain.record import State
from gr_pipeline.sandbox import Reply, replies
from tests.support.rows import inherited_failure, inherited_upload, item_of, kinds, row_of

LINKED, UNLINKED = State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL, State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL


def test_weekly_finishes_monthly_and_inherited_rows_without_crawling(me):
    found, failed, _unknown = me.publish(3)
    me.put(row_of(found), inherited_failure(failed))
    assert me.weekly().status == "ok"
    assert [record.state for record in me.records.values()] == [LINKED, LINKED]
    assert me.box.portal.count("listing") == 0
    sent = [service.count() for service in me.box.services[:3]]
    me.weekly()
    assert [service.count() for service in me.box.services[:3]] == sent


@pytest.mark.parametrize("wayback_works", [True, False])
def test_a_recovered_document_goes_to_the_same_item(me, wayback_works):
    (gr,) = me.publish(1)
    me.box.portal.set_file(gr, None)
    me.daily(), me.weekly()
    assert (me.record(gr).state, me.record(gr).attempts("download")) == (
        State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT,
        2,
    )
    me.box.portal.set_file(gr, gr.content)
    if not wayback_works:
        me.box.wayback.fail("save", 503)
    me.wait(weeks=1)
    assert me.weekly().counters["download_due"] == 0
    me.wait(weeks=1)
    me.weekly()
    row, (item,) = me.record(gr), me.box.archive.items.values()
    assert row.state is (LINKED if wayback_works else UNLINKED)
    assert (item.files[f"{gr.code}.pdf"], item.metadata.get("wayback_url", "")) == (
        gr.content,
        row.wayback.url,
    )


def test_a_late_capture_changes_only_the_items_link(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    me.weekly()
    row, ((_, patch),) = me.record(gr), me.box.archive.patches
    assert json.loads(patch) == [{"op": "add", "path": "/wayback_url", "value": row.wayback.url}]
    assert (row.state, row.lfs_path) == (LINKED, None)
    assert me.box.archive.uploads == me.box.portal.requests == []


def test_a_link_is_not_claimed_until_the_item_has_it(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    me.box.archive.fail("patch", 500)
    me.weekly()
    assert (me.record(gr).state, me.record(gr).archive.status) == (UNLINKED, "success")
    me.box.archive.fail("patch", replies.PATCH_NO_CHANGES)
    me.weekly()
    assert me.record(gr).state is LINKED


def test_links_stop_after_three_refusals_or_at_their_cap_and_follow_the_uploads(me, monkeypatch):
    *old, new = me.publish(6)
    me.put(*(inherited_upload(me, gr) for gr in old), row_of(new))
    me.box.archive.fail("patch", Reply.json({"success": False, "error": "not allowed"}, 403), times=3)
    result = me.weekly()
    assert (result.status, me.box.archive.count("patch")) == ("partial", 3)
    assert me.record(new).state is LINKED
    monkeypatch.setattr(archive, "MOST_LINKS", 4)
    assert me.weekly().counters["archive_linked"] == 4


def test_a_missing_item_is_reported_and_not_linked(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    me.box.archive.items.clear()
    assert (kinds(me.weekly()), me.record(gr).state) == (["item_missing"], UNLINKED)


def test_ten_bad_records_cannot_block_the_queue(me):
    documents = me.publish(12, per_day=1)
    me.put(*map(row_of, documents))
    me.box.portal.fail(
        "pdf", 500, times=None, when=lambda r: not any(gr.code in r.path for gr in documents[10:])
    )
    assert me.weekly().counters["download_downloaded"] == 0
    assert me.weekly().counters["download_downloaded"] == 2


def test_the_wayback_backlog_cannot_starve_the_archive_stage(me):
    *backlog, waiting = me.publish(150)
    me.put(row_of(waiting))
    me.run("weekly", "gr-site")
    me.put(*(inherited_upload(me, gr) for gr in backlog))
    me.wait(weeks=1)
    me.box.wayback.capture_seconds = 0.3
    result = me.weekly(time_budget="5s")
    assert (result.exit_code, item_of(me, waiting).files[f"{waiting.code}.pdf"]) == (0, waiting.content)
    assert f"wayback leaves {result.counters['wayback_left']} for a later run" in result.notes[0]


@pytest.mark.parametrize(
    "choice", [("--error", "BADCONTENT"), ("--state", "WAYBACK_UPLOADED"), ("--code", "202603020000000005..")]
)
def test_requeue_gives_chosen_records_their_attempts_back(me, choice):
    refused, other = me.publish(2)
    me.box.archive.fail(
        "put", replies.S3_BAD_CONTENT, times=2, when=lambda request: refused.code in request.path
    )
    me.daily(), me.weekly()
    assert me.weekly().counters["archive_due"] == 0
    untouched = me.record(other)
    assert me.type("requeue", *choice, "--json").json["counters"] == {"matched": 1, "requeued": 1}
    assert (me.record(refused).attempts("archive"), me.record(other)) == (0, untouched)
    me.weekly()
    assert me.record(refused).state is LINKED


def test_requeue_refuses_to_guess(me):
    assert me.type("requeue").code == 2
    unknown = me.type("requeue", "--code", "202603020000000005")
    assert (unknown.code, "No record has this code" in unknown.err) == (1, True)
