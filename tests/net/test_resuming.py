"""Cut transfers, and weekly's other sources."""

import json
from dataclasses import replace

import pytest

from gr_pipeline.ledger.record import State
from tests.pdfs.keeping import archived, canonical, counted, do, history, put_on_hub, stored
from tests.stand_ins import Reply, made_up_pdf
from tests.support.rows import inherited_failure, inherited_upload, item_of, kinds

PDF, CHANGED = made_up_pdf("first", 300_000), made_up_pdf("changed", 300_000)


@pytest.fixture
def gr(me):
    (document,) = me.publish(1)
    return me.box.portal.replace_file(document, PDF)


def leave_a_part(me):
    me.box.portal.fail("pdf", Reply.cut(100_000))
    me.box.portal.fail("pdf", Reply.dropped())
    assert kinds(me.run("daily", "gr-site")) == ["connection_failed"]
    me.box.portal.requests.clear()


def ranges(service, route):
    return [request.headers.get("range") for request in service.requests_to(route)]


def without(*names):
    def strip(real):
        headers = {name: value for name, value in real.headers.items() if name not in names}
        return replace(real, headers=headers, cut_after=100_000)

    return Reply(from_real=strip)


def test_a_cut_transfer_is_continued_within_the_run(me, gr):
    me.box.portal.fail("pdf", Reply.cut(100_000), times=2)
    me.run("daily", "gr-site")
    assert ranges(me.box.portal, "pdf") == [None, "bytes=100000-", "bytes=200000-"]
    download = me.record(gr).download
    assert (stored(me), download.source) == ({canonical(gr): PDF}, "portal")
    assert me.box.portal.requests_to("pdf")[1].headers["if-range"] == download.etag
    assert download.last_modified.endswith("GMT") and download.tried_at


def test_a_part_is_described_never_synced_and_continued_by_the_next_run(me, gr):
    leave_a_part(me)
    sidecar = json.loads(stored(me)[canonical(gr) + ".portal.meta.json"])
    assert (sidecar["held"], sidecar["length"], sidecar["url"].endswith(gr.path)) == (100_000, 300_000, True)
    assert sidecar["etag"] and sidecar["last_modified"]
    assert (stored(me)[canonical(gr) + ".portal.part"], me.record(gr).lfs_path) == (PDF[:100_000], None)
    do(me, "sync-hf")
    assert not [path for path in me.box.hub.files if path.startswith("LFS/pdfs")]
    me.run("weekly", "gr-site")
    assert (ranges(me.box.portal, "pdf"), stored(me)) == (["bytes=100000-"], {canonical(gr): PDF})
    tries = [entry for entry in history(me) if entry["source"] == "portal"]
    assert [(entry["bytes"], entry["outcome"]) for entry in tries] == [
        (100_000, "connection_failed"),
        (200_000, "ok"),
    ]
    assert all(entry["url"].endswith(gr.path) and entry["start"] <= entry["end"] for entry in tries)


@pytest.mark.parametrize("server", ["honours If-Range", "ignores If-Range", "ignores ranges"])
def test_two_files_are_never_joined(me, gr, server):
    leave_a_part(me)
    me.box.portal.set_file(gr, CHANGED)
    me.box.portal.ranges = server != "ignores ranges"
    if server == "ignores If-Range":
        me.box.portal.on("pdf", lambda request: request.headers.pop("if-range", None))
    me.run("weekly", "gr-site")
    assert stored(me) == {canonical(gr): CHANGED}


def test_without_an_etag_the_date_decides_and_without_either_nothing_is_continued(me, gr):
    me.box.portal.fail("pdf", without("ETag", "Last-Modified"))
    me.box.portal.fail("pdf", without("ETag"))
    me.run("daily", "gr-site"), me.run("weekly", "gr-site")
    _, again, continued, *_ = me.box.portal.requests_to("pdf")
    assert ("range" in again.headers, continued.headers["if-range"].endswith("GMT")) == (False, True)
    assert stored(me) == {canonical(gr): PDF}


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".meta.json", b"{"),
        (".meta.json", None),
        (".part", None),
        (".part", PDF + b"more"),
        (".part", bytes(99)),
    ],
    ids=["bad sidecar", "no sidecar", "no part", "long part", "zeroed part"],
)
def test_what_a_crash_left_cannot_spoil_the_file_or_spend_an_attempt(me, gr, suffix, content):
    leave_a_part(me)
    path = me.root / f"{canonical(gr)}.portal{suffix}"
    path.unlink() if content is None else path.write_bytes(content)
    assert kinds(me.run("weekly", "gr-site")) == []
    assert stored(me) == {canonical(gr): PDF}


def test_a_transfer_from_archive_org_is_continued_through_its_redirect(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, replace(gr, pdf=PDF)))
    me.box.archive.redirect_downloads = True
    me.box.archive.fail("download", Reply.cut(100_000), when=lambda request: request.host == "node")
    do(me, "plan"), do(me, "download")
    assert (ranges(me.box.archive, "download")[-1], stored(me)) == ("bytes=100000-", {canonical(gr): PDF})


def test_a_source_that_breaks_off_leaves_no_part_once_another_has_served(me, gr):
    me.daily()
    put_on_hub(me, stored(me))
    (me.root / canonical(gr)).unlink()
    me.box.hub.fail("resolve", Reply.cut(100_000))
    me.box.hub.fail("resolve", 503, times=None)
    do(me, "plan")
    assert (counted(do(me, "download"), "from_archive_org"), stored(me)) == ((1,), {canonical(gr): PDF})


def test_weekly_saves_from_a_capture_what_the_portal_has_lost(me):
    saved, error_page = documents = me.publish(2)
    me.put(*map(inherited_failure, documents))
    me.box.wayback.add_capture(me.record(saved).source_url)
    me.box.wayback.add_capture(me.record(error_page).source_url, b"<html>Not found</html>")
    for gr in documents:
        me.box.portal.set_file(gr, None)
    assert kinds(me.weekly()) == ["http_404"]
    row = me.record(saved)
    assert (row.download.source, row.state) == ("wayback", State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL)
    assert (stored(me), item_of(me, saved).files) == (
        {row.lfs_path: saved.content},
        {saved.file_name: saved.content},
    )


def test_a_bad_path_is_not_taken_for_lost_bytes(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site")
    me.put(me.record(gr).with_changes(lfs_path="../outside.pdf"))
    me.box.portal.set_file(gr, CHANGED)
    me.wait(weeks=1)
    assert kinds(me.run("weekly", "archive")) == ["bad_path"]
    assert me.record(gr).download.lost_sha256 == ()


def test_copies_are_counted_by_department_and_year(me):
    three, two = archived(me, 2)
    one, none = me.publish(2, departments=("07",), newest=three.date.replace(year=2020))
    me.put(inherited_upload(me, one), inherited_failure(none))
    put_on_hub(me, {canonical(three): three.content})
    me.run("daily", "gr-site", departments=("05",))
    rows = {
        (row.pop("department"), row.pop("year")): list(row.values())
        for row in do(me, "status", "--copies")["tables"]["copies"]
    }
    assert rows == {
        ("mahfin", "2026"): [0, 0, 1, 1, 1, 1, 0, 0, len(three.content) + len(two.content)],
        (me.record(one).department, "2020"): [1, 1, 0, 0, 2, 0, 0, 0, 0],
    }
    do(me, "status-readme")
    assert "1 have 3, 1 have 2, 1 have 1, 1 have 0" in me.workspace.readme.read_text()
