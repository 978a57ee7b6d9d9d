"""The weekly workflow: retries, recovery, late links, and its share of time."""

import json

import pytest

from gr_pipeline.holders.archive_org import stage as archive
from gr_pipeline.ledger.record import State
from tests.net.clocks import SkippingClock
from tests.stand_ins import Reply, made_up_pdf, replies
from tests.support.rows import add_witness, inherited_failure, inherited_upload, item_of, kinds, row_of

LINKED, UNLINKED = State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL, State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL


def test_weekly_finishes_monthly_and_inherited_rows_without_crawling(me):
    found, failed, _unknown = me.publish(3)
    me.put(row_of(found), inherited_failure(failed))
    assert me.weekly().status == "ok"
    assert [record.state for record in me.records.values()] == [LINKED, LINKED]
    assert me.box.portal.count("listing") == 0
    me.weekly()  # verifies the copies
    sent = [service.count() for service in me.box.services[:3]]
    me.weekly()
    assert [service.count() for service in me.box.services[:3]] == sent


@pytest.mark.parametrize("wayback_works", [True, False])
def test_a_recovered_document_goes_to_the_same_item(me, wayback_works):
    gr, _ = me.publish(2)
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
    row, item = me.record(gr), item_of(me, gr)
    assert len(me.box.archive.items) == 2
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
    assert (kinds(me.weekly()), me.record(gr).state) == (["link_not_shown"], UNLINKED)
    me.box.archive.fail("patch", replies.PATCH_NO_CHANGES, applied=True)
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


def test_an_inherited_item_without_its_pdf_is_noticed_and_filled(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    item_of(me, gr).files.clear()
    assert (kinds(me.weekly()), me.record(gr).state) == (
        ["archive_missing"],
        State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT,
    )
    me.weekly()
    assert (item_of(me, gr).files, me.record(gr).state) == ({f"{gr.code}.pdf": gr.content}, LINKED)


@pytest.mark.parametrize("inherited", ["failure", "upload", "nothing"])
def test_a_new_address_is_tried_although_the_old_one_used_up_the_attempts(me, inherited):
    (gr,) = me.publish(1)
    rows = {"failure": inherited_failure, "upload": lambda gr: inherited_upload(me, gr), "nothing": row_of}
    me.put(rows[inherited](gr))
    me.box.portal.reupload(gr, gr.content)
    for seed in (1, 2):  # a GR that works, in each run
        me.put(*map(row_of, me.publish(1, seed=seed)))
        me.weekly()
    assert me.weekly().errors == []  # it has given up, or is waiting for weeks
    me.monthly()
    me.weekly()
    assert me.record(gr).state is LINKED


def test_a_new_address_that_fails_too_is_given_up_in_its_turn(me):
    (gr,) = me.publish(1)
    me.put(inherited_failure(gr))
    me.box.portal.set_file(me.box.portal.reupload(gr), None)
    add_witness(me)
    me.monthly()
    assert [me.weekly().counters["download_due"] for _ in range(3)] == [1, 1, 0]


def test_an_items_older_bytes_are_not_taken_while_the_portal_may_have_newer_ones(me):
    (gr,) = me.publish(1)
    me.box.archive.add_item(f"in.gov.maharashtra.gr.{gr.code}", {f"{gr.code}.pdf": made_up_pdf("older")})
    me.box.portal.fail("pdf", 503, times=2)
    me.daily(), me.weekly(), me.weekly()
    assert (me.root / me.record(gr).lfs_path).read_bytes() == gr.content
    assert gr.content in item_of(me, gr).files.values()


def test_a_moved_portal_is_noticed_although_other_places_have_some_pdfs(me):
    *new, old = me.publish(25, per_day=1)
    me.put(*map(row_of, new), inherited_upload(me, old))
    for gr in new[::6]:
        me.box.archive.add_item(f"in.gov.maharashtra.gr.{gr.code}", {f"{gr.code}.pdf": gr.content})
    me.box.portal.fail("pdf", replies.FILE_NOT_FOUND, times=None)
    result = me.weekly()
    assert (result.status, result.counters["download_recovered"], me.box.archive.uploads) == (
        "partial",
        2,
        [],
    )


def test_one_withdrawn_witness_does_not_put_the_blame_on_the_portal(me):
    documents = me.publish(14, per_day=1)
    me.put(*(inherited_upload(me, gr) for gr in documents[:2]), *map(row_of, documents[2:]))
    for gr in (documents[0], *documents[2:]):
        me.box.portal.set_file(gr, None)
    assert me.run("weekly", "gr-site").status == "ok"


@pytest.mark.parametrize("gone", [False, True])
def test_a_portal_that_shuts_wayback_out_does_not_use_up_the_backlog(me, gone):
    documents = me.publish(20)
    me.put(*(inherited_upload(me, gr) for gr in documents))
    me.box.wayback.fail("save", replies.spn_error("no-access"), times=None)
    if gone:
        me.box.portal.fail("pdf", replies.FILE_NOT_FOUND, times=None)
    assert me.run("weekly", "wayback").status == "partial"
    assert {row.attempts("wayback") for row in me.records.values()} == {1}


def test_one_witness_that_always_fails_does_not_keep_new_grs_back(me):
    *_, newest = sorted(me.publish(3, per_day=1), key=lambda gr: gr.date)
    me.daily()
    me.box.portal.fail("pdf", 500, times=None, when=lambda request: newest.code in request.path)
    me.put(row_of(me.publish(1, seed=9)[0]))
    assert me.weekly().counters["download_downloaded"] == 1


def test_ten_bad_records_cannot_block_the_queue(me):
    documents = me.publish(12, per_day=1)
    me.put(*map(row_of, documents))
    me.box.portal.fail(
        "pdf", 500, times=None, when=lambda r: not any(gr.code in r.path for gr in documents[10:])
    )
    assert sum(me.weekly().counters["download_downloaded"] for _ in range(2)) == 2


def test_the_wayback_backlog_cannot_starve_the_archive_stage(me, monkeypatch):
    *backlog, waiting = me.publish(8)
    me.put(row_of(waiting))
    me.run("weekly", "gr-site")
    me.put(*(inherited_upload(me, gr) for gr in backlog))
    me.wait(weeks=1)
    me.env |= {"GR_TIMEOUT_SECONDS": "1000000", "GR_CAPTURE_SECONDS": "1000000"}
    clock = SkippingClock(monkeypatch)
    me.box.wayback.on("save", lambda _: clock.skip(3600))
    result = me.weekly(time_budget="5h")
    assert me.box.wayback.count("save") == 4
    assert (result.exit_code, item_of(me, waiting).files[f"{waiting.code}.pdf"]) == (0, waiting.content)
    assert f"wayback leaves {result.counters['wayback_left']} for a later run" in result.notes[0]


def test_requeue_gives_chosen_records_their_attempts_back(me):
    refused, other = me.publish(2)
    me.box.archive.fail(
        "put", replies.S3_BAD_CONTENT, times=2, when=lambda request: refused.code in request.path
    )
    me.daily()
    me.publish(1, seed=1)
    me.daily(), me.weekly()
    assert me.weekly().counters["archive_due"] == 0
    untouched = me.record(other)
    for choice in (
        "--state WAYBACK_UPLOADED --dry-run",
        "--code 202603020000000005.. --dry-run",
        "--error BADCONTENT",
    ):
        assert me.type("requeue", *choice.split(), "--json").json["counters"] == {"matched": 1, "requeued": 1}
    assert (me.record(refused).attempts("archive"), me.record(other)) == (0, untouched)
    me.weekly()
    assert me.record(refused).state is LINKED


def test_requeue_refuses_to_guess(me):
    assert me.type("requeue").code == 2
    unknown = me.type("requeue", "--code", "202603020000000005")
    assert (unknown.code, "No record has this code" in unknown.err) == (1, True)
