"""The download stage."""

import pytest

from gr_pipeline.ledger.record import State
from tests.stand_ins import Reply, made_up_pdf, replies
from tests.support.rows import add_witness, inherited_upload, kinds, row_of

PDF = made_up_pdf("whole", 5000)


def download(me):
    return me.run("daily", "gr-site")


def stored(me):
    return [path.name for path in me.workspace.lfs.glob("pdfs/**/*.pdf")]


def test_an_outage_stops_the_stage_at_ten_and_spends_no_attempt(me):
    me.publish(15)
    for failure in (503, 403, 401, 429, Reply.dropped()):
        me.box.portal.fail("pdf", failure, times=2)
    result = me.daily()
    assert (result.exit_code, me.box.portal.count("pdf"), kinds(result)[-1]) == (3, 10, "service_down")
    assert (
        sorted(record.state for record in me.records.values()) == ["DOWNLOAD_FAILED"] * 10 + ["FETCHED"] * 5
    )
    assert {record.attempts("download") for record in me.records.values()} == {0}
    assert not me.box.archive.items


def test_a_success_resets_the_count_of_failures(me):
    me.publish(20)
    me.monthly()
    me.box.portal.fail("pdf", 503, times=9)
    me.box.portal.fail("pdf", 503, times=9, skip=1)
    result = me.run("weekly", "gr-site")
    assert (result.status, result.counters["download_downloaded"]) == ("ok", 2)


@pytest.mark.parametrize("earlier", [0, 1])
def test_twelve_404s_in_a_row_do_not_stop_the_stage(me, earlier):
    documents = me.publish(14, per_day=2)
    me.put(*map(row_of, documents))
    documents = sorted(documents, key=lambda gr: gr.code, reverse=True)[earlier:]
    for gr in documents[:12]:
        me.box.portal.set_file(gr, None)
    result = me.run("weekly", "gr-site")
    assert (result.status, kinds(result), result.counters["download_downloaded"]) == (
        "ok",
        ["http_404"] * 12,
        2,
    )
    assert {me.record(gr).attempts("download") for gr in documents[:12]} == {1}


def test_when_a_pdf_that_worked_fails_too_the_portal_is_blamed(me):
    old, *new = me.publish(13)[::-1]
    me.put(inherited_upload(me, old))
    me.box.portal.fail("pdf", replies.FILE_NOT_FOUND, times=None)
    result = me.daily()
    assert (result.status, me.box.portal.count("pdf")) == ("partial", 10)
    assert "no attempt is spent" in result.errors[0].message
    assert {me.record(gr).attempts("download") for gr in new} == {0}
    assert not me.box.archive.uploads


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b"<html>Not found</html>", "not_a_pdf"),
        (b"", "empty_file"),
        (PDF[:3000], "cut_pdf"),
        (PDF + b"7 0 obj <<", "cut_pdf"),
    ],
    ids=["html", "empty", "cut", "cut update"],
)
def test_what_is_not_a_whole_pdf_is_not_stored(me, body, kind):
    (gr,) = me.publish(1)
    me.box.portal.set_file(gr, body)
    add_witness(me)
    me.put(row_of(gr))
    assert kinds(me.run("weekly", "gr-site")) == [kind]
    row = me.record(gr)
    assert (row.state, row.lfs_path, row.attempts("download")) == (State.DOWNLOAD_FAILED, None, 1)
    assert not [path for path in me.workspace.lfs.glob("pdfs/**/*") if path.is_file()]


def test_an_untidy_pdf_is_kept_as_it_is(me):
    bodies = [
        b"\xef\xbb\xbf\r\n" + PDF,
        PDF + b"\0" * 70_000,
        PDF + b"<html>footer</html>",
        PDF.replace(b"xref\n0 7", b"xref\n9 9"),
    ]
    documents = me.publish(len(bodies))
    for gr, body in zip(documents, bodies, strict=True):
        me.box.portal.set_file(gr, body)
    download(me)
    assert [(me.root / me.record(gr).lfs_path).read_bytes() for gr in documents] == bodies


def test_a_pdf_over_500_mb_is_refused_from_its_header(me):
    me.publish(1)
    me.box.portal.fail("pdf", Reply(200, b"%PDF-", {"Content-Length": "500000001"}))
    assert kinds(download(me)) == ["too_large"]
    assert not stored(me)


def test_only_the_configured_portal_is_asked_for_pdfs(me):
    ours, foreign, redirected = me.publish(3)
    me.box.portal.unlist(foreign)  # or the crawl would correct its address
    me.put(
        row_of(ours, "daily"),
        row_of(foreign, "daily").with_changes(source_url=f"{me.box.hub.url}{foreign.path}"),
    )
    me.box.portal.fail(
        "pdf", Reply.redirect(me.box.hub.url), when=lambda request: redirected.code in request.path
    )
    assert kinds(download(me)) == ["foreign_host"] * 2
    assert stored(me) == [f"{ours.code}.pdf"]
    assert me.box.hub.count() == 0
    assert {request.method for request in me.box.portal.requests_to("pdf")} == {"GET"}


def test_other_bytes_at_the_pdfs_place_are_not_replaced(me):
    (gr,) = me.publish(1)
    place = me.root / f"LFS/pdfs/mahfin/2026-03/{gr.code}.pdf"
    place.parent.mkdir(parents=True)
    place.write_bytes(PDF)
    download(me)
    row = me.record(gr)
    assert place.read_bytes() == PDF
    assert row.lfs_path.endswith(f"{gr.code}.{row.download.sha256[:8]}.pdf")


def test_the_cap_on_bytes_leaves_the_rest_for_later(me):
    for gr in me.publish(4):
        me.box.portal.set_file(gr, made_up_pdf(gr.code, 600_000))
    me.env["GR_MAX_DOWNLOAD_MB"] = "1"
    result = download(me)
    assert (result.status, len(stored(me)), result.counters["download_left"]) == ("ok", 2, 2)
