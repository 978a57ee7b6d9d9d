"""Files of other types, on other hosts, of any size, and replaced in place."""

import hashlib
import resource
import zipfile

import httpx
import pytest

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.versions import verified_copies
from gr_pipeline.sources.api.requests import BlockWatch
from gr_pipeline.workspace.pdf_files import check_type
from tests.sources.sites import CkanSite, OpenStatesSite, keeping, kinds, with_sites, zipped
from tests.stand_ins import Reply

REJECTED = Reply.html("<html><head><title>Request Rejected</title></head></html>")


def only(me):
    (record,) = me.records.values()
    return record


@pytest.mark.parametrize(
    ("file_type", "content", "fault"),
    [
        ("zip", zipped("a"), None),
        ("zip", zipped("a")[:-30], "cut_file"),
        ("xlsx", b"a,b", "wrong_type"),
        ("json", b'\xef\xbb\xbf [{"a": 1}]\n', None),
        ("json", b'[{"a": 1', "cut_file"),
        ("csv", b"", "empty_file"),
        ("csv", b"\n<!DOCTYPE HTML><p>Sorry", "wrong_type"),
        ("html", b"<html>A bill", None),
        ("txt", b"<SEC-DOCUMENT><html>", None),
    ],
    ids=range(9),
)
def test_a_file_is_checked_as_its_type_allows(tmp_path, file_type, content, fault):
    (path := tmp_path / "file").write_bytes(content)
    try:
        check_type(path, file_type)
    except RecordFault as found:
        assert found.code == fault
    else:
        assert fault is None


@pytest.mark.parametrize("validators", [True, False])
def test_a_file_that_is_replaced_in_place_keeps_both_versions(me, ckan, today, validators):
    keeping(me, ckan, "archive.org")
    ckan.validators = validators
    (entry,) = ckan.publish(1, today)
    me.daily()
    unchanged = me.monthly()
    assert unchanged.counters.get("crawl_files_to_compare", 0) == (not validators)
    assert ("if-none-match" in ckan.requests_to("file")[-1].headers) == validators
    me.weekly()
    assert (len(only(me).versions), me.changes) == (1, [])

    before, entry.content = entry.content, zipped("other rows")
    me.monthly()
    assert me.weekly().counters["download_new_versions"] == 1
    record = only(me)
    names = [f"{record.key}.zip", f"{record.key}.{hashlib.sha256(entry.content).hexdigest()[:8]}.zip"]
    assert [(me.root / it.path).read_bytes() for it in record.versions] == [before, entry.content]
    assert [it.path.rpartition("/")[2] for it in record.versions] == names
    assert [file.name for file in record.archive.files] == names
    assert [(change.kind, change.key) for change in me.changes] == [("reuploaded", record.key)]
    assert me.monthly().counters.get("crawl_files_to_compare", 0) == (not validators)
    me.weekly()
    assert verified_copies(only(me), ["archive.org"]) == 1


def test_a_row_without_a_file_is_no_work_until_it_gains_one(me, ckan, today):
    keeping(me, ckan, "archive.org")
    (entry,) = ckan.publish(1, today)
    content, entry.content = entry.content, None
    results = me.daily(), me.weekly(), me.weekly()
    assert [(it.errors, it.warnings, it.counters["download_due"]) for it in results] == [([], [], 0)] * 3
    status = me.type("status", "--json").json["counters"]
    assert (status["without_file"], status["download_pending"], status["verified_0"]) == (1, 0, 0)
    assert me.type("plan", "--json").json["counters"]["planned"] == 0
    assert (me.type("validate").code, me.box.archive.items) == (0, {})
    entry.content = content
    me.daily()
    assert (only(me).lfs_path[-4:], me.changes) == (".zip", [])


def test_files_on_another_host_wait_until_archive_toml_allows_it(me, ckan, today):
    with CkanSite() as other:
        other.entries = ckan.entries
        ckan.publish(1, today)
        ckan.url_of, host = other.url_of, other.files_url.removeprefix("http://")
        result = me.daily()
        assert (result.status, other.count()) == ("ok", 0)
        assert f"Files on {host} are not fetched" in result.warnings[0]
        keeping(me, ckan, more=f'hosts = ["{host}"]')
        assert me.daily().counters["download_downloaded"] == 1


@with_sites(OpenStatesSite)
@pytest.mark.parametrize("route", ["api", "file"])
def test_a_redirect_to_another_host_is_not_followed(me, site, today, route):
    site.publish(1, today)
    with CkanSite() as stranger:
        site.fail(route, Reply.redirect(f"{stranger.url}/elsewhere"), times=None)
        assert (kinds(me.daily()), stranger.count()) == (["foreign_host"], 0)


def test_a_block_page_in_place_of_a_file_stops_the_run_and_spares_what_had_arrived(me, ckan, today):
    (entry,) = ckan.publish(1, today)
    entry.content = zipped("x" * 300_000)
    ckan.fail("file", Reply.cut(200_000))
    ckan.fail("file", REJECTED)
    assert (kinds(me.daily()), only(me).attempt_counts.download) == (["blocked"], 0)
    assert me.weekly().status == "ok"
    assert ckan.requests_to("file")[-1].headers["range"] == "bytes=200000-"
    assert (me.root / only(me).lfs_path).read_bytes() == entry.content


def test_a_bill_about_captchas_is_no_block_page():
    page = b"<html><title>AB 1: Access denied to bots; CAPTCHA rules</title><p>captcha</p>"
    watch = BlockWatch()
    request = httpx.Request("GET", "https://bills.example/1")
    watch.examine(httpx.Response(200, request=request), page)
    watch.check(request.url)


def test_a_web_page_that_is_the_document_can_be_fetched_back_from_its_item(me, today):
    with OpenStatesSite() as site:
        keeping(me, site, "archive.org")
        site.publish(1, today)[0].content = b"<html>A bill</html>"
        retyped = Reply.edited(
            lambda it: it.replace(b"text/html", b"").replace(b"application/pdf", b"text/html")
        )
        site.fail("api", retyped)
        me.daily()
    (path := me.root / only(me).lfs_path).unlink()
    assert (me.type("plan").code, me.type("download").code) == (0, 0)
    assert (path.suffix, path.read_bytes()) == (".html", b"<html>A bill</html>")


@pytest.mark.slow
def test_a_file_of_gigabytes_is_streamed_and_resumed(me, ckan, today, tmp_path):
    (entry,) = ckan.publish(1, today)
    entry.content, size = tmp_path / "large.zip", 2_200_000_000
    with entry.content.open("wb") as file:
        file.write(b"PK")
        file.seek(size)
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("rows.csv", "a")
    ckan.fail("file", Reply.cut(600_000_000))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        result = me.daily()
    finally:
        for path in me.workspace.lfs.rglob("*.zip*"):
            path.unlink()
    assert (result.errors, only(me).download.size) == ([], entry.content.stat().st_size)
    assert ckan.requests_to("file")[-1].headers["range"] == "bytes=600000000-"
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 200_000  # kB


def test_an_address_that_differs_only_in_its_query_may_be_another_file(me, ckan, today):
    (entry,) = ckan.publish(1, today)
    me.daily()
    address, entry.content = ckan.url_of(entry), zipped("corrected")
    ckan.url_of = lambda _entry: f"{address}?version=2"
    assert me.daily().counters["download_new_versions"] == 1
    me.monthly()
    assert (only(me).urls, len(only(me).versions)) == ([address, f"{address}?version=2"], 2)
    assert [change.kind for change in me.changes] == ["reuploaded"]
