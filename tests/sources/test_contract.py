"""What every source must do. A new one joins by adding its stand-in to `SITES`."""

import inspect
import lzma
import os
import signal
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

import pytest

from gr_pipeline.errors import ServiceFailure
from gr_pipeline.ledger.holders import HOLDERS
from gr_pipeline.ledger.versions import verified_copies
from gr_pipeline.sources.api import Document
from gr_pipeline.sources.registry import BUILT_IN
from tests.sources.sites import (
    CONTACT,
    SITES,
    CkanSite,
    CongressSite,
    EdgarSite,
    GovInfoSite,
    altering,
    keeping,
    kinds,
    with_sites,
)
from tests.stand_ins import Reply
from tests.stand_ins.api_site import KEY
from tests.support import children
from tests.support.prefect_runs import eventually

CHALLENGE = "<!DOCTYPE html><html><head><title>Just a moment...</title></head></html>"


def test_every_source_has_a_stand_in_and_a_short_file():
    assert {site.source for site in SITES} == BUILT_IN.keys() - {"maharashtra"}
    for site in SITES:
        assert len(Path(inspect.getfile(BUILT_IN[site.source])).read_text().splitlines()) <= 80


def assert_no_secret_left(me, site):
    kept = [lzma.decompress(it) if name.endswith(".xz") else it for name, it in me.files().items()]
    sent = [repr(it).encode() for service in me.box.services for it in service.requests]
    for secret in (KEY, quote(KEY, safe=""), CONTACT):
        assert not any(secret.encode() in text for text in kept + sent)
    assert KEY not in repr([site.requests_to("file"), [request.query for request in site.requests]])


def test_daily_finds_a_late_arrival_and_monthly_and_weekly_bring_the_past(me, site, today):
    site.publish(4, today - timedelta(days=40), days_apart=6)
    site.publish(1, today)
    first = me.daily()
    site.publish(1, today - timedelta(days=1))
    runs = (first, me.daily(), me.monthly(), me.weekly())
    assert [(run.errors, run.warnings) for run in runs] == [([], [])] * 4
    assert [run.counters.get("crawl_new") for run in runs] == [1, 1, 4, None]
    assert [run.counters.get("download_downloaded") for run in runs] == [1, 1, None, 4]
    assert runs[1].counters["crawl_pages"] <= 3
    stored = {(me.root / record.lfs_path).read_bytes() for record in me.records.values()}
    assert (stored, me.type("validate").code) == ({entry.content for entry in site.entries}, 0)
    assert all(request.headers["user-agent"].startswith("gr-pipeline/") for request in site.requests)
    assert_no_secret_left(me, site)


@with_sites(GovInfoSite, EdgarSite, CkanSite)
def test_monthly_daily_and_weekly_bring_every_document_to_three_copies(me, site, today):
    keeping(me, site, *HOLDERS)
    site.publish(1, today - timedelta(days=30))
    monthly = me.monthly()
    site.publish(1, today)
    daily, weekly = me.daily(), me.weekly()
    assert (daily.counters["archive_uploaded"], weekly.counters["archive_uploaded"]) == (1, 1)
    assert me.type("sync-hf", "--backend", "lfs").code == 0
    runs = (monthly, daily, weekly, me.weekly())
    assert [(run.errors, run.warnings) for run in runs] == [([], [])] * 4
    records = me.records.values()
    assert [verified_copies(record) for record in records] == [3] * 2
    assert {name for item in me.box.archive.items.values() for name in item.files} >= {
        Path(record.lfs_path).name for record in records
    }
    assert sorted(me.box.archive.items) == sorted(f"org.example.made-up.{key}" for key in me.records)
    assert me.type("validate").code == 0
    assert not me.box.portal.requests
    assert_no_secret_left(me, site)


def test_an_empty_listing_is_no_failure(me, site):
    results = me.daily(), me.monthly()
    assert [(result.status, result.counters["crawl_new"]) for result in results] == [("ok", 0)] * 2
    assert me.state.monthly_completed_on


@pytest.mark.parametrize(
    ("site", "mode"), [*((site, "monthly") for site in SITES), (GovInfoSite, "daily")], indirect=["site"]
)
def test_a_quota_is_counted_across_runs_and_the_walk_goes_on_the_next_day(me, site, today, mode):
    a_page = 4 if site.source == "congress" else 1
    limits = f"limits = [{{requests = {2 * a_page}, seconds = 86400}}]"
    keeping(me, site, more=f"since = {today}\n{limits}")
    site.publish(9, today, days_apart=0)
    for _ in range(2):
        result = me.run(mode)
        assert (result.status, kinds(result)) == ("partial", ["quota_spent"])
        assert (len(me.records), site.count("api")) == (6, 2 * a_page)
    me.wait(hours=25)
    me.run(mode)
    assert len(me.records) == 9


@pytest.mark.parametrize(
    ("site", "status"), [(GovInfoSite, 200), (GovInfoSite, 429), (CongressSite, 403)], indirect=["site"]
)
def test_a_host_that_blocks_us_is_left_alone_and_the_others_are_not(me, site, today, status):
    site.publish(7, today, days_apart=0)
    site.fail("api", Reply.html(CHALLENGE, status), skip=4 if site.source == "congress" else 1)
    result = me.daily()
    assert (result.status, kinds(result)) == ("partial", ["blocked"])
    assert site.count("api") == (5 if site.source == "congress" else 2)
    assert [record.download.ok for record in me.records.values()] == [True] * 3
    assert me.daily().status == "ok"
    assert [record.download.ok for record in me.records.values()] == [True] * 7


def test_an_unknown_reply_is_never_an_empty_listing(me, site):
    client = me.context().source
    client.start_crawl(dry_run=True)
    listing = client.listing(client.departments[0], lambda *_: None)
    for body in ("{}", "[]", "null"):
        site.fail("api", Reply(200, body))
        with pytest.raises(ServiceFailure, match="unreadable_reply"):
            listing.page_at(None, None)


def test_a_web_page_in_place_of_a_listing_leaves_monthly_unfinished(me, ckan):
    ckan.fail("api", Reply(200, "<html>Down for maintenance</html>"), times=None)
    result = me.monthly()
    assert (result.status, kinds(result), me.state.monthly_completed_on) == ("partial", ["not_json"], None)


def test_what_the_server_lists_for_a_date_is_taken_whatever_its_own_dates(me, site, today):
    site.publish(7, today, days_apart=0)
    site.fail("api", Reply.edited(lambda body: body.replace(f'"{today}'.encode(), b'"2001-02-03')))
    me.run("daily", "gr-site", limit=0)
    assert len(me.records) == (7 if BUILT_IN[site.source].filters_by_date else 0)


@with_sites(GovInfoSite, CongressSite)
def test_each_file_is_fetched_once_and_an_undated_document_is_filed(me, site, today, monkeypatch):
    own, shared = site.publish(2, today, days_apart=0)
    paths = [site.path_of(own), site.path_of(shared)]
    site.publish(1, today)
    links = {"url": paths[0], "other_urls": [paths[1][1:], paths[0]]}
    altering(monkeypatch, site, lambda it: replace(it, day=None, other_day=today, **links))
    result = me.daily()
    assert (result.errors, result.warnings, result.counters["download_downloaded"]) == ([], [], 6)
    stored = sorted((me.root / record.lfs_path).read_bytes() for record in me.records.values())
    assert stored == sorted([own.content, shared.content] * 3)
    assert site.count("file") == 3  # the first file of a run is compared with another
    assert [*me.ledger_bytes] == [f"{today.year}.jsonl"]
    assert (me.monthly().counters["crawl_new"], me.changes, me.type("validate").code) == (0, [], 0)


@with_sites(CkanSite)
def test_a_query_is_part_of_an_address_unless_the_source_says_otherwise(me, site, today, monkeypatch):
    (entry,) = site.publish(1, today)
    monkeypatch.setattr(BUILT_IN[site.source], "ignored_query", ("token",))
    altering(monkeypatch, site, lambda it: replace(it, url=f"{it.url}?{query}"))
    query = "edition=2025&token=expired"
    me.monthly()
    for token in "ab":
        query = f"token={token}&edition=2025"
        me.daily()
    assert [request.query["token"] for request in site.requests_to("file")] == ["a"]
    query, entry.content = "edition=2026&token=c", site.content_of("the next edition")
    assert me.daily().counters["download_new_versions"] == 1
    assert [len(record.revisions) for record in me.records.values()] == [1]


@with_sites(GovInfoSite, CongressSite)
def test_one_entry_whose_details_fail_stops_no_other_and_is_tried_again(me, site, today, monkeypatch):
    site.publish(1, today)
    source, broken = BUILT_IN[site.source], {"odd"}
    page, details = source.page, source.details

    def read(self, entry):
        if entry != "odd":
            return details(self, entry)
        return [Document("odd", {"odd": "Odd one"}["lacking" if broken else entry], today)]

    def with_entry(self, *arguments):
        listed = page(self, *arguments)
        return replace(listed, entries={"The odd one": "odd", **listed.entries})

    monkeypatch.setattr(source, "details", read)
    monkeypatch.setattr(source, "page", with_entry)
    result = me.daily()
    assert (result.status, len(me.records)) == ("ok", 1)
    assert result.warnings == ["The odd one could not be read (unreadable_reply). Each crawl tries again."]
    monkeypatch.setattr(source, "page", page)  # it has left the days that daily reads
    broken.clear()
    assert (me.daily().warnings, len(me.records)) == ([], 2)
    assert not me.state.department(site.collection.lower()).unread


@with_sites(CongressSite)
def test_a_killed_monthly_goes_on_from_its_cursor(me, site, today):
    keeping(me, site, more=f"since = {today}")
    site.publish(9, today, days_apart=0)
    two_pages = 8  # requests
    site.fail("api", Reply.slow(600), skip=two_pages)
    child = children.start(me, children.saving_all_the_time, "monthly")
    collection = site.collection.lower()
    eventually(
        lambda: me.state.department(collection).monthly.last_page == 2 and site.count("api") > two_pages
    )
    os.kill(child.pid, signal.SIGKILL)
    child.join()
    result = me.monthly()
    assert (result.status, result.counters["crawl_new"], result.counters["crawl_pages"]) == ("ok", 3, 1)
    assert (len(me.records), me.changes) == (9, [])
