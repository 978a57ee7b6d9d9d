"""Services that fail now and then, or answer with an outage page."""

import time

import pytest

from gr_pipeline.errors import RecordFault, ServiceFailure
from gr_pipeline.holders.clients import archive_org_client, hub_client, wayback_client
from gr_pipeline.holders.wayback.client import AlreadyCaptured
from gr_pipeline.workspace.pdf_files import PartFile
from tests.pdfs.keeping import archived, confirm_on_hub, do
from tests.stand_ins import RateLimit, Reply, replies
from tests.support.requests_of import call

READS = [
    *("metadata", "scrape", "download", "cdx", "replay", "user"),
    *("auth_check", "repo_info", "paths_info", "tree", "resolve"),
]
PAGES = {"page": replies.OUTAGE_PAGE, "redirect": replies.OUTAGE_REDIRECT}
URL = "https://gr.maharashtra.gov.in/a.pdf"


@pytest.mark.parametrize("name", [*READS, "status"])
def test_a_read_outlasts_an_error_and_both_kinds_of_outage_page(me, name):
    read = call(me, name)
    for reply in (replies.gateway_error(502), *PAGES.values()):
        read.service.fail(name, reply)
    assert read.make()
    assert read.service.count(name) >= 4


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("name", [*READS, "commit", "preupload"])
def test_a_lasting_outage_page_is_the_services_failure_and_is_not_stored(me, name, page):
    read = call(me, name)
    read.service.fail(name, PAGES[page], times=None)
    with pytest.raises(ServiceFailure):
        read.make()
    assert not list(me.root.glob("*.part"))


def test_a_web_page_that_wayback_has_captured_is_no_outage(me):
    me.box.wayback.add_capture(URL, b"<html>Gone</html>", timestamp="20240101000000", mimetype="text/html")
    part = PartFile(me.root / "a.pdf", "wayback")
    wayback_client(me.context()).fetch(f"/web/20240101000000id_/{URL}", part)
    assert part.path.read_bytes() == b"<html>Gone</html>"


def test_a_portal_pdf_is_asked_for_once(me):
    read = call(me, "pdf")
    read.service.fail("pdf", 503)
    with pytest.raises(ServiceFailure):
        read.make()
    assert read.service.count("pdf") == 1


@pytest.mark.parametrize("page", [*PAGES.values(), Reply.redirect(replies.OUTAGE_PATH, 307)])
@pytest.mark.parametrize("name", ["put", "patch"])
def test_a_write_that_meets_an_outage_page_twice_has_failed(me, name, page):
    write = call(me, name)
    write.service.fail(name, page, times=None)
    with pytest.raises(ServiceFailure) as failure:
        write.make()
    assert (failure.value.code, write.service.count(name)) == ("outage_page", 2)


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("name", ["put", "patch", "save"])
def test_a_write_that_meets_an_outage_page_is_sent_again(me, name, page):
    write = call(me, name)
    write.service.fail(name, PAGES[page])
    assert write.make()
    assert write.service.count(name) == 2


@pytest.mark.parametrize("reply", [Reply(502), Reply.dropped(), Reply(200, b"Back soon")])
@pytest.mark.parametrize("name", ["put", "patch", "save"])
def test_other_failed_writes_are_not_repeated(me, name, reply):
    write = call(me, name)
    write.service.fail(name, reply)
    with pytest.raises(ServiceFailure):
        write.make()
    assert write.service.count(name) == 1


@pytest.mark.parametrize("page", PAGES)
def test_no_row_says_archived_after_an_outage_page(me, page):
    me.publish(2)
    me.box.archive.fail("put", PAGES[page], times=None)
    me.daily()
    rows = me.records.values()
    assert [(row.archive.ok, row.archive.fault, row.attempts("archive")) for row in rows] == [
        (False, "service", 0)
    ] * 2
    me.box.clear_faults()
    assert (me.daily().counters["archive_uploaded"], len(me.box.archive.items)) == (2, 2)


NOTICES = {"json": Reply.json({"message": "Down for maintenance"}), "text": Reply(200, b"Back soon")}


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        *((name, NOTICES[form]) for name in ("metadata", "replay", "paths_info") for form in NOTICES),
        ("replay", Reply(200)),
        ("paths_info", Reply.json({})),
        ("tree", Reply.json({})),
    ],
)
def test_a_notice_that_is_no_web_page_says_nothing_of_a_copy(me, name, notice):
    read = call(me, name)
    read.service.fail(name, notice, times=None)
    with pytest.raises(ServiceFailure):
        read.make()


def test_a_daily_run_leaves_no_gr_out_while_half_the_lookups_and_one_item_read_fail(me):
    me.publish(4)
    me.box.wayback.fail_at_random("cdx", 0.5, Reply(503))
    me.box.archive.fail("metadata", 502)
    result = me.daily()
    assert (result.errors, len(me.box.wayback.captures), len(me.box.archive.items)) == ([], 4, 4)
    assert all(row.item_names_capture for row in me.records.values())


def test_one_error_fails_neither_audit_nor_plan(me):
    archived(me, 2)
    confirm_on_hub(me)
    me.box.archive.fail("metadata", 502)
    for command in (("audit", "--remote"), ("plan",)):
        for path in me.workspace.lfs.rglob("*.pdf"):
            path.unlink()
        asked = me.box.hub.count("paths_info")
        me.box.hub.fail("paths_info", 503)
        do(me, *command)
        assert me.box.hub.count("paths_info") > asked + 1


def test_the_collection_is_listed_to_its_end_and_repeats_do_not_count(me):
    archive, items = me.box.archive, archive_org_client(me.context())
    archive.count_disables_cursor, archive.scrape_page_size = True, 2
    for number in range(5):
        archive.add_item(f"item{number}", {}, {"collection": "grs"})
    assert len(set(items.identifiers("grs"))) == 5
    assert archive.count("scrape") == 3
    archive.fail("scrape", Reply.json({"items": [{"identifier": "a"}] * 2, "total": 2}))
    with pytest.raises(ServiceFailure, match="1 of 2"):
        list(items.identifiers("grs"))


def test_a_description_from_a_secondary_copy_is_used_if_it_is_there(me):
    note = {"error": "a secondary copy was used", "errcode": 106}
    me.box.archive.fail("metadata", Reply.json(note))
    me.box.archive.fail("metadata", Reply.json(note | {"metadata": {"wayback_url": "link"}, "files": []}))
    assert archive_org_client(me.context()).item("item").wayback_url == "link"


def test_a_503_for_an_item_that_does_not_exist_means_absent(me):
    archive = me.box.archive
    archive.missing_item_status = 503
    with pytest.raises(RecordFault, match="http_404"):
        archive_org_client(me.context()).fetch(
            f"{archive.url}/download/none/a.pdf", PartFile(me.root / "a.pdf", "test")
        )
    assert archive.count("download") == 1
    read = call(me, "download")
    archive.fail("download", 503)
    assert read.make()


def test_a_patch_asks_for_reduced_priority(me):
    call(me, "patch").make()
    assert me.box.archive.requests_to("patch")[0].headers.get("x-accept-reduced-priority")


def finds(captures):
    try:
        captures.find(URL)
    except ServiceFailure:
        return False
    return True


def test_lookups_mostly_work_when_half_fail_and_each_try_waits_its_turn(me):
    me.env["GR_PACE"] = "0.01"
    me.box.wayback.fail_at_random("cdx", 0.5, Reply(503), Reply.dropped(), *PAGES.values())
    captures, started = wayback_client(me.context()), time.monotonic()
    assert sum(finds(captures) for _ in range(30)) >= 27
    assert time.monotonic() - started >= (me.box.wayback.count("cdx") - 1) * 0.01 * 60 / 24


def test_cdx_is_left_alone_while_it_is_down_and_tried_again_later(me):
    me.env["GR_PACE"] = "0.004"
    me.box.wayback.fail("cdx", 503, times=None)
    captures = wayback_client(me.context())
    assert not any(finds(captures) for _ in range(40))
    assert me.box.wayback.count("cdx") == 10
    me.box.clear_faults()
    time.sleep(300 * 0.004)
    assert finds(captures) and finds(captures)


def test_a_failed_lookup_is_not_the_captures_failure(me):
    me.box.wayback.fail("cdx", 503, times=None)
    me.box.wayback.fail("save", replies.SPN_SAME_SNAPSHOT)
    with pytest.raises(AlreadyCaptured):
        wayback_client(me.context()).capture(URL)


def test_commits_keep_to_the_hours_quota(me, monkeypatch):
    monkeypatch.setattr("gr_pipeline.holders.hub.client.COMMITS_AN_HOUR", 2)
    me.env["GR_PACE"] = str(1 / 3600)
    me.box.hub.limits.append(RateLimit("commits", ["commit"], 2, 1))
    dataset = hub_client(me.context())
    for number in range(3):
        dataset.commit({f"{number}.txt": b"x"}, "Add")
    assert (me.box.hub.count("commit"), me.box.limits_broken) == (3, {})
