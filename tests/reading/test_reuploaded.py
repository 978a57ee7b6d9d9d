"""`reuploaded`: one record, one event, and both versions kept."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from urllib.parse import unquote

import httpx
import pytest

from gr_pipeline.ledger.paths import hub_url
from gr_pipeline.sources.maharashtra.departments import named
from tests.reading.events import ask_for_pdfs, events, next_month
from tests.stand_ins import Document, made_up_pdf
from tests.support.real_data import real_lines
from tests.support.rows import add_witness, inherited_upload, item_of, kinds, row_of

SECOND = made_up_pdf("the corrected order")
THIRD = made_up_pdf("the order, corrected again")


def local_pdfs(me):
    return sorted(path.read_bytes() for path in me.workspace.lfs.rglob("*.pdf"))


def shown_copies(me, gr):
    """What each address that `show` gives really serves."""
    places = me.type("show", gr.code, "--json").json["tables"]["records"][0]["places"]
    return {
        (place["place"], place["version"]): httpx.get(place["address"], follow_redirects=True).content
        for place in places
        if place["place"] in ("archive.org", "hub")
    }


@pytest.mark.parametrize("crawl", ["daily", "monthly"])
def test_both_versions_are_kept_here_and_in_one_item(me, crawl):
    (gr,) = me.publish(1)
    me.daily()
    new = me.box.portal.reupload(gr, SECOND)
    assert (found := me.run(crawl)).counters["crawl_reuploaded"] == 1
    assert (found if crawl == "daily" else me.weekly()).counters["download_new_versions"] == 1
    uploads = me.box.archive.count("put")
    next_month(me)
    me.weekly()
    (event,), urls = me.changes, [me.box.portal.url_of(document) for document in (gr, new)]
    assert (event.kind, event.before, event.after) == ("reuploaded", {"url": urls[0]}, {"url": urls[1]})
    assert (me.record(gr).urls, len(me.records), len(me.box.archive.items)) == (urls, 1, 1)
    assert local_pdfs(me) == sorted([gr.content, SECOND])
    assert shown_copies(me, gr) == {("archive.org", 1): gr.content, ("archive.org", 2): SECOND}
    assert me.box.archive.count("put") == uploads == 2


def test_both_versions_and_the_log_reach_the_dataset(me):
    (gr,) = me.publish(1)
    me.daily()
    me.box.portal.reupload(gr, SECOND)
    me.daily()
    me.weekly()
    assert me.type("sync-hf", "--backend", "lfs").code == 0
    me.weekly()  # it notes what the dataset holds
    copies = shown_copies(me, gr)
    assert (copies["hub", 1], copies["hub", 2]) == (gr.content, SECOND)
    (log,) = me.workspace.changes.iterdir()
    address = hub_url(me.context().settings.dataset_url, me.workspace.relative(log))
    assert httpx.get(address, follow_redirects=True).content == log.read_bytes()


def test_the_same_bytes_at_a_new_address_are_kept_once(me):
    (gr,) = me.publish(1)
    me.daily()
    me.box.portal.reupload(gr, gr.content)
    assert me.daily().counters["download_same_versions"] == 1
    assert (local_pdfs(me), me.box.archive.count("put")) == ([gr.content], 1)


def test_an_inherited_item_keeps_its_file_and_gains_the_new_one(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    me.box.portal.reupload(gr, SECOND)
    me.monthly()
    ask_for_pdfs(me)
    assert shown_copies(me, gr) == {("archive.org", 1): gr.content}  # the second is not there yet
    me.weekly()
    assert shown_copies(me, gr) == {("archive.org", 1): gr.content, ("archive.org", 2): SECOND}
    assert local_pdfs(me) == sorted([gr.content, SECOND])
    assert item_of(me, gr).metadata["title"] == "As it was"


def test_a_new_address_that_never_worked_proves_no_withdrawal(me, kept):
    new = me.box.portal.reupload(kept[2])
    me.box.portal.set_file(new, None)
    me.daily()
    me.box.portal.unlist(new)
    next_month(me)
    ask_for_pdfs(me)
    assert events(me) == [("reuploaded", kept[2].code)]


def test_two_addresses_found_side_by_side_are_no_event(me):
    (gr,) = me.publish(1)
    me.box.portal.publish(replace(gr, code=f"{gr.code}.", file_name=None))
    me.monthly()
    next_month(me)
    assert (len(me.record(gr).urls), events(me)) == (2, [])


@pytest.mark.parametrize("crawl", ["daily", "monthly"])
def test_two_addresses_found_side_by_side_are_both_kept(me, crawl):
    (gr,) = me.publish(1)
    me.box.portal.publish(replace(gr, code=f"{gr.code}.", file_name=None, pdf=SECOND))
    me.run(crawl)
    me.weekly()
    me.weekly()
    assert local_pdfs(me) == sorted(shown_copies(me, gr).values()) == sorted([gr.content, SECOND])


@pytest.mark.parametrize("dead", [0, 1])
def test_of_two_addresses_side_by_side_one_that_works_is_enough(me, dead):
    (gr,) = me.publish(1)
    pair = [gr, replace(gr, code=f"{gr.code}.", file_name=None, pdf=SECOND)]
    me.box.portal.publish(pair[1])
    me.box.portal.set_file(pair.pop(dead), None)
    assert me.daily().errors == []
    assert local_pdfs(me) == [pair[0].content]
    assert httpx.get(me.record(gr).wayback.content_url, follow_redirects=True).content == pair[0].content


def reupload_twice(me):
    (gr,) = me.publish(1)
    me.daily()
    me.wait(days=15)
    second = me.box.portal.reupload(gr, SECOND)
    me.monthly()
    me.box.portal.reupload(second, THIRD)
    me.monthly()
    return gr, second


def test_a_version_that_was_superseded_before_weekly_ran_is_kept_if_the_portal_still_serves_it(me):
    gr, second = reupload_twice(me)
    me.box.portal.set_file(second, SECOND)
    assert me.weekly().counters["download_new_versions"] == 2
    assert list(shown_copies(me, gr).values()) == [gr.content, SECOND, THIRD]


def test_a_superseded_version_that_is_gone_is_reported_twice_and_can_be_requeued(me):
    gr, second = reupload_twice(me)
    add_witness(me)
    assert [kinds(me.weekly()) for _ in range(3)] == [["http_404"], ["http_404"], []]
    assert list(shown_copies(me, gr).values()) == [gr.content, THIRD]
    me.box.portal.set_file(second, SECOND)
    assert me.type("requeue", "--code", gr.code, "--json").json["counters"]["requeued"] == 1
    me.weekly()
    assert list(shown_copies(me, gr).values()) == [gr.content, SECOND, THIRD]


def test_an_address_that_an_earlier_crawler_made_up_is_neither_replaced_nor_missed(me):
    listed, never_listed, _ = me.publish(3)
    me.box.portal.withdraw(never_listed)
    for gr in (listed, never_listed):
        me.put(
            row_of(gr).with_changes(source_url=f"https://gr.maharashtra.gov.in/assets/public/{gr.code}.pdf")
        )
    next_month(me)
    next_month(me)
    assert (me.record(listed).newest_url, events(me)) == (me.box.portal.url_of(listed), [])


def recorded_uploads(tag):
    """For each GR with this tag, the files that it was listed with, in turn."""
    rows = defaultdict(list)
    for row in real_lines("portal/odd-codes.jsonl"):
        rows[row["base_key"]].append(row)
    return {
        key: [document_of(row) for row in sorted(found, key=lambda row: row["first_seen"])]
        for key, found in rows.items()
        if any(tag in row["tags"] for row in found)
    }


def document_of(row):
    folder, name = unquote(row["url"]).split("/")[-2:]
    day = datetime.strptime(row["date"], "%d-%m-%Y").date()  # noqa: DTZ007 (a date has no zone)
    return Document(named(row["department"]).value, row["raw_code"], row["title"], day, name, folder)


def replay(me, uploads):
    portal = me.box.portal
    portal.publish(*(first for first, *_ in uploads.values()))
    me.trim_dropdown()
    for turn in range(max(map(len, uploads.values()))):
        for files in uploads.values():
            if 0 < turn < len(files):
                portal.withdraw(files[turn - 1])
                portal.publish(files[turn])
        assert (next_month(me).status, ask_for_pdfs(me).errors) == ("ok", [])


@pytest.mark.slow
def test_the_recorded_reuploads_are_logged_as_such_and_as_nothing_else(me):
    uploads = recorded_uploads("reupload_new_url")
    replay(me, uploads)
    next_month(me)
    assert me.records.keys() == uploads.keys()
    assert sorted(events(me)) == sorted(("reuploaded", key) for key in uploads for _ in uploads[key][1:])
    assert (len(uploads), len(me.changes)) == (86, 88)
    assert {key: len(row.versions) for key, row in me.records.items()} == {
        key: len(files) for key, files in uploads.items()
    }


@pytest.mark.slow
def test_the_recorded_reuploads_with_an_edit_are_not_taken_for_withdrawals(me):
    uploads = recorded_uploads("new_url_and_new_title_or_date")
    me.publish(40, departments=sorted({gr.department for files in uploads.values() for gr in files}))
    replay(me, uploads)
    assert (len(uploads), len(me.records), events(me)) == (15, 40 + 30, [])
