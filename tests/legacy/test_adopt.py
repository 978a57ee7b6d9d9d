import signal
import threading

import pytest

from gr_pipeline.holders.wayback.client import SCAN_PAGE_SIZE
from gr_pipeline.ledger.record import State
from gr_pipeline.legacy.adopt import Adopt
from gr_pipeline.run.validate import Validate
from tests.legacy.legacy import PORTAL, PREFIX
from tests.stand_ins import Reply, made_up_documents
from tests.support.rows import inherited_failure, inherited_upload, item_of, kinds, row_of


def adopt(me, **options):
    return Adopt(me.context()).run(**options)


def captured_backlog(me, count):
    documents = made_up_documents(count, per_day=50)
    me.put(*map(row_of, documents))
    for document in documents:
        me.box.wayback.add_capture(PORTAL + document.path, b"%PDF")
    return documents


def with_capture(me):
    return sum(record.wayback.ok for record in me.records.values())


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr("gr_pipeline.holders.wayback.client.SCAN_PAGE_SIZE", 4)


@pytest.mark.slow
def test_100_000_captures_are_linked_in_under_100_requests_despite_a_504(me):
    captured_backlog(me, 100_000)
    me.box.wayback.fail("cdx", 504, skip=7)
    result = adopt(me)
    assert (result.status, result.counters["captures_recorded"]) == ("ok", 100_000)
    assert me.box.wayback.count() + me.box.archive.count() < 100
    assert me.type("status", "--json").json["counters"]["wayback_done"] == 100_000


def test_it_needs_no_keys_only_reads_and_leaves_the_links_to_weekly(me):
    (document,) = me.publish(1)
    me.put(inherited_upload(me, document))
    me.box.wayback.add_capture(
        "http://www.gr.maharashtra.gov.in:80" + document.path.lower(), document.content
    )
    keys = dict(me.env)
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    counters = me.type("adopt", "--json").json["counters"]
    assert (counters["captures_recorded"], counters["links_due"]) == (1, 1)
    assert {request.method for service in me.box.services for request in service.requests} == {"GET"}
    assert me.record(document).state is State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL

    me.env = keys
    me.weekly()
    assert item_of(me, document).metadata["wayback_url"] == me.record(document).wayback.url
    assert (me.box.archive.uploads, me.box.wayback.count("save")) == ([], 0)


def test_an_item_proves_no_pdf_so_weekly_fills_the_empty_one_and_leaves_the_full_one(me):
    full, empty = me.publish(2)
    spent = inherited_failure(empty)
    me.put(
        inherited_failure(full),
        spent.with_changes(attempt_counts=spent.attempt_counts.with_changes(download=2, archive=2)),
    )
    me.box.archive.add_item(PREFIX + full.code, {f"{full.code}.pdf": full.content})
    me.box.archive.add_item(PREFIX + empty.code)
    me.box.archive.add_item(PREFIX + "unknown")
    me.box.portal.set_file(full, None)
    result = adopt(me)
    assert (result.counters["items_recorded"], result.counters["items_without_row"]) == (2, 1)
    assert [(row.archive.identifier, row.item_has_document) for row in me.records.values()] == [
        (PREFIX + document.code, False) for document in (full, empty)
    ]
    assert Validate(me.context()).run().errors == []
    before = me.ledger_bytes
    assert (adopt(me).counters["items_recorded"], me.ledger_bytes) == (0, before)

    me.weekly()
    assert me.box.archive.uploads == [(PREFIX + empty.code, f"{empty.code}.pdf")]
    assert all(row.item_has_document for row in me.records.values())


def test_a_missing_item_is_reported_but_not_one_that_is_only_unlisted(me):
    gone, unlisted = made_up_documents(2)
    me.put(inherited_upload(me, gone), inherited_upload(me, unlisted))
    del me.box.archive.items[PREFIX + gone.code]
    item_of(me, unlisted).metadata["collection"] = "opensource"
    before = me.ledger_bytes
    result = adopt(me)
    assert [(error.subject, error.kind) for error in result.errors] == [(gone.code, "item_missing")]
    assert (result.counters["items_missing"], me.ledger_bytes) == (1, before)


def test_a_failed_listing_proves_no_absence_and_does_not_stop_the_scan(me):
    (document,) = captured_backlog(me, 1)
    me.put(inherited_upload(me, document))
    me.box.archive.fail("scrape", 502, times=None)
    result = adopt(me)
    assert (result.exit_code, kinds(result), result.counters["items_missing"]) == (3, ["http_502"], 0)
    assert with_capture(me) == 1


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("listing_incomplete", Reply.json({"items": [], "total": 5})),
        ("search_failed", Reply.json({"error": "the index is being rebuilt"})),
    ],
)
def test_after_a_bad_listing_the_next_adopt_records_every_item(me, kind, reply):
    archive = me.box.archive
    archive.count_disables_cursor, archive.scrape_page_size = True, 2
    for document in captured_backlog(me, 5):
        archive.add_item(PREFIX + document.code)
    archive.fail("scrape", reply, times=None)
    assert kinds(adopt(me)) == [kind]
    me.box.clear_faults()
    result = adopt(me)
    assert (result.errors, result.counters["items_recorded"]) == ([], 5)


@pytest.mark.usefixtures("small_pages")
def test_after_cdx_has_repeated_a_page_the_next_adopt_records_every_capture(me):
    captured_backlog(me, 12)
    pages = []
    me.box.wayback.fail("cdx", Reply.edited(lambda page: pages.append(page) or pages[0]), times=2)
    assert (kinds(adopt(me)), with_capture(me)) == (["resume_key_repeated"], 4)
    assert (kinds(adopt(me)), with_capture(me)) == ([], 12)


def test_an_empty_search_index_makes_no_item_missing(me):
    me.put(*(inherited_upload(me, document) for document in made_up_documents(30)))
    me.box.archive.fail("scrape", Reply.json({"items": [], "count": 0, "total": 0}))
    result = adopt(me)
    assert (result.errors, result.counters["items_missing"]) == ([], 0)
    assert "lacks the items of 30" in result.warnings[0]


@pytest.mark.usefixtures("small_pages")
def test_the_newest_capture_of_the_pdf_is_taken_also_across_pages(me):
    good, bad = made_up_documents(2)
    me.put(row_of(good), row_of(bad))
    for year in range(2015, 2021):
        me.box.wayback.add_capture(PORTAL + good.path, timestamp=f"{year}0101000000")
    for document in (good, bad):
        me.box.wayback.add_capture(PORTAL + document.path, b"Not found", status="404", mimetype="text/html")
    assert adopt(me).counters["captures_recorded"] == 1
    assert me.record(good).wayback.archive_time == "2020-01-01 00:00:00"
    assert me.record(bad).wayback.status == "not_attempted"


@pytest.mark.usefixtures("small_pages")
@pytest.mark.parametrize(("restart", "scanned"), [(False, 4), (True, 12)])
def test_a_scan_that_504s_stop_resumes_where_it_was(me, restart, scanned):
    captured_backlog(me, 12)
    me.box.wayback.fail("cdx", 504, skip=2, times=None)
    result = adopt(me)
    assert (result.exit_code, kinds(result), with_capture(me)) == (3, ["http_504"], 8)
    assert [request.query["limit"] for request in me.box.wayback.requests[2:5]] == ["4", "2", "1"]

    me.box.clear_faults()
    result = adopt(me, restart=restart)
    assert (result.status, result.counters["captures_scanned"], with_capture(me)) == ("ok", scanned, 12)
    assert not (me.workspace.documents / "adopt-scan.json").exists()


@pytest.mark.usefixtures("small_pages")
def test_a_dry_run_counts_and_writes_nothing(me):
    captured_backlog(me, 9)
    before = me.files()
    assert (adopt(me, dry_run=True).counters["captures_recorded"], me.files()) == (9, before)


def test_a_spent_time_budget_is_no_failure(me):
    captured_backlog(me, 1)
    result = adopt(me, time_budget="0s")
    assert (result.status, with_capture(me), "Run again" in result.notes[0]) == ("ok", 0, True)


@pytest.mark.slow
def test_a_signal_does_not_wait_for_a_reply_and_keeps_the_finished_pages(me):
    captured_backlog(me, SCAN_PAGE_SIZE + 1)
    asked_again, released = threading.Event(), threading.Event()

    def hang(request):
        if "resumeKey" in request.query:
            asked_again.set()
            released.wait(60)

    me.box.wayback.on("cdx", hang)
    process = me.start("adopt")
    try:
        assert asked_again.wait(60)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=10)
    finally:
        released.set()
    assert (process.returncode, with_capture(me)) == (130, SCAN_PAGE_SIZE)
    assert adopt(me).counters["captures_scanned"] == 1
