"""What single servers are known to do, from their own source code and their users' reports."""

import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from gr_pipeline.ledger.source import conventions_of
from tests.sources.sites import (
    CONTACT,
    CkanSite,
    CongressSite,
    EdgarSite,
    OpenStatesSite,
    altering,
    keeping,
    kinds,
)
from tests.stand_ins import Reply
from tests.stand_ins.federal_register import FederalRegisterSite

CHALLENGE = Reply.html("<html><head><title>Just a moment...</title></head></html>", 403)


@pytest.mark.parametrize("blocked", [1, 12])
def test_files_behind_a_challenge_keep_no_others_back(me, ckan, today, blocked):
    with CkanSite() as other:
        other.entries, usual = ckan.entries, ckan.url_of
        ckan.publish(20, today, days_apart=0)
        ckan.url_of = lambda entry: other.url_of(entry) if entry.number > 20 - blocked else usual(entry)
        other.fail("file", CHALLENGE)
        keeping(me, ckan, more=f'hosts = ["{other.files_url.removeprefix("http://")}"]')
        me.monthly()
        result = me.weekly()
        assert (result.status, [error.kind for error in result.errors]) == ("partial", ["blocked"])
        assert (result.counters["download_downloaded"], other.count()) == (20 - blocked, 1)
        assert me.weekly().counters["download_downloaded"] == blocked


def test_a_bill_whose_texts_answer_500_is_left_for_later_and_is_not_unlisted(me, today):
    with CongressSite() as site:
        keeping(me, site)
        site.publish(9, today, days_apart=0)
        failing = {"/bill/119/hr/8/text"}
        site.fail("api", Reply(500, "error"), None, when=lambda request: request.path in failing)
        result = me.monthly()
        assert (result.status, len(me.records)) == ("ok", 8)
        assert result.warnings == ["HR 8 could not be read (http_500). Each crawl tries again."]
        failing.clear()
        failing.add("/bill/119/hr/2/text")
        me.wait(days=1)
        me.monthly()
        me.wait(days=1)
        me.monthly()
        assert (len(me.records), me.changes) == (9, [])


def test_ten_bills_in_a_row_that_fail_are_an_outage(me, today):
    with CongressSite() as site:
        keeping(me, site)
        site.page_size = 10
        site.publish(10, today, days_apart=0)
        site.fail("api", Reply(200, "{}"), None, when=lambda request: request.path.endswith("/text"))
        result = me.monthly()
        assert (result.status, kinds(result)) == ("partial", ["unreadable_reply"])


def with_links(*urls):
    def edit(body):
        reply = json.loads(body)
        for bill in reply["results"]:
            bill["versions"][0]["links"] = [{"url": url, "media_type": "application/pdf"} for url in urls]
        return json.dumps(reply).encode()

    return Reply.edited(edit)


def test_both_pdfs_of_an_undated_version_are_filed_by_the_bills_date(me, today):
    with OpenStatesSite() as site:
        keeping(me, site)
        bill, annex = site.publish(2, today - timedelta(days=400))
        bill.changed = today
        site.fail("api", with_links(site.url_of(annex), site.url_of(bill)))
        assert me.daily().counters["download_downloaded"] == 2
    first, further = me.records.values()
    assert [(me.root / it.lfs_path).read_bytes() for it in (first, further)] == [bill.content, annex.content]
    assert all(f"/ca/{bill.day:%Y-%m}/" in it.lfs_path for it in (first, further))
    assert further.key in me.type("show", first.key).out


def test_californias_form_is_no_file_even_for_a_row_that_had_it_as_one(me, today):
    with OpenStatesSite() as site:
        keeping(me, site)
        site.publish(1, today)
        site.fail("file", Reply.html("<html><form></form></html>"), None)
        assert kinds(me.daily()) == ["not_a_pdf"]
        site.publish(2, today)
        site.fail("api", with_links(f"{site.files_url}/faces/billPdf.xhtml?bill_id=1"))
        result = me.daily()
    assert (result.status, result.errors, result.counters["download_due"]) == ("ok", [], 0)
    assert result.warnings == ["ca: links to /billPdf.xhtml lead to a form. Their files are not fetched."]
    assert [record.has_no_file for record in me.records.values()] == [True] * 3
    assert me.type("validate").code == 0


def test_edgar_is_told_a_name_and_then_an_address(me):
    with EdgarSite() as site:
        keeping(me, site).daily()
        assert re.fullmatch(rf"gr-pipeline/[\w.]+ {CONTACT}", site.requests[0].headers["user-agent"])


@pytest.mark.parametrize("kind", ["CORRECT", "UNKNOWN"])
def test_the_federal_registers_two_other_types_are_archived_by_default(me, today, kind):
    with FederalRegisterSite() as site:
        site.collection = kind
        site.publish(1, today)
        me.workspace.config_file.write_text(re.sub("collections.*", f"since = {today}", site.config()))
        monthly, weekly = me.monthly(), me.weekly()
    assert (monthly.warnings, weekly.counters["download_downloaded"]) == ([], 1)
    assert [record.department for record in me.records.values()] == [kind.lower()]


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ("ftp://files.example/a.csv", "ftp://files.example/a.csv"),
        ("www.files.example/a.csv", "www.files.example/a.csv"),
        ("https://me:secret@files.example/a.csv", "files.example/a.csv"),
    ],
)
def test_a_link_that_cannot_be_asked_is_named_in_the_warning(me, ckan, today, monkeypatch, link, shown):
    ckan.publish(1, today)
    altering(monkeypatch, ckan, lambda document: replace(document, url=link))
    (warning,) = me.daily().warnings
    assert warning.endswith(f"since {shown!r} cannot be asked.")


@pytest.mark.parametrize(("source", "is_same"), [("maharashtra", True), ("govinfo", False)])
def test_a_capture_of_another_query_is_of_another_address(source, is_same):
    key_of = conventions_of(source).capture_key
    assert key_of("http://www.a.example/get?id=1") == key_of("https://a.example/get?id=1")
    assert (key_of("https://a.example/get?id=1") == key_of("https://a.example/get?id=2")) == is_same
