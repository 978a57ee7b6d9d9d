"""`withdrawn`, `unlisted` and `reappeared`: logged on proof, once, and on nothing less."""

from dataclasses import replace
from datetime import date

import pytest

from tests.reading.events import ask_for_pdfs, events, next_month, relist
from tests.stand_ins import replies
from tests.support.rows import inherited_upload, kinds, row_of


def test_a_withdrawal_is_logged_once_by_the_next_weekly_run_with_our_copies(me, kept):
    me.weekly()
    gr, url = kept[2], me.box.portal.url_of(kept[2])
    me.box.portal.withdraw(gr)
    next_month(me)
    me.daily()
    assert events(me) == []
    assert me.weekly().counters["download_withdrawn"] == 1
    (event,) = me.changes
    assert (event.kind, event.unique_code, event.date) == ("withdrawn", gr.code, me.clock.today())
    assert (event.before, event.after["http_status"]) == ({"status": "listed", "url": url}, "404")
    assert event.links.keys() == {"archive.org", "wayback"}
    log = me.workspace.changes / f"{event.date.year}.jsonl"
    before = log.read_bytes()
    next_month(me)
    ask_for_pdfs(me)
    assert (log.read_bytes(), len(me.changes)) == (before, 1)


def test_two_absences_make_it_unlisted_once_and_a_later_404_withdrawn(me, kept):
    gr = kept[2]
    me.box.portal.unlist(gr)
    next_month(me)
    ask_for_pdfs(me)
    assert events(me) == []
    assert next_month(me).counters["crawl_unlisted"] == 1
    me.box.portal.set_file(gr, None)
    next_month(me)
    assert events(me) == [("unlisted", gr.code)]
    ask_for_pdfs(me)
    assert events(me) == [("unlisted", gr.code), ("withdrawn", gr.code)]


@pytest.mark.parametrize("crawl", ["daily", "monthly"])
def test_a_gr_that_comes_back_has_reappeared_once_and_starts_afresh(me, kept, crawl):
    gr = kept[0]
    me.box.portal.withdraw(gr)
    next_month(me)
    ask_for_pdfs(me)
    me.box.portal.publish(gr)
    me.run(crawl)
    me.run(crawl)
    me.box.portal.unlist(gr)
    next_month(me)
    assert events(me) == [("withdrawn", gr.code), ("reappeared", gr.code)]


@pytest.mark.parametrize("crawl", ["daily", "monthly"])
def test_a_sighting_between_two_absences_clears_the_first(me, kept, crawl):
    me.box.portal.unlist(kept[0])
    next_month(me)
    me.box.portal.publish(kept[0])
    me.run(crawl)
    me.box.portal.withdraw(kept[0])
    ask_for_pdfs(me)
    next_month(me)
    assert events(me) == []


@pytest.mark.parametrize("cause", ["withheld", "--department", "left the dropdown"])
def test_a_crawl_that_skips_a_department_proves_nothing_about_it(me, kept, cause):
    me.box.portal.withdraw(kept[1])
    if cause == "withheld":
        me.box.portal.withheld.add("07")
    if cause == "left the dropdown":
        del me.box.portal.departments["07"]
    for _ in range(2):
        next_month(me, departments=("mahfin",) if cause == "--department" else ())
        ask_for_pdfs(me)
    assert events(me) == []


def test_a_resumed_crawl_is_one_crawl_and_remembers_what_its_first_run_saw(me):
    documents = me.publish(60)
    me.monthly()
    me.box.portal.unlist(documents[1])
    for month in (1, 2):
        assert events(me) == []
        me.publish(1, newest=date(2026, 2, 20), seed=month)
        next_month(me, limit=1)
        assert me.state.monthly_round == month + 1
        me.wait(days=2)
        result = me.monthly()
        assert result.counters["crawl_absent"] == 1
        assert result.counters["crawl_pages"] < 6
    assert events(me) == [("unlisted", documents[1].code)]


def test_a_row_that_paging_hides_every_time_is_not_unlisted(me):
    documents = me.publish(15, per_day=13)
    me.monthly()
    hidden, of_another_day = documents[10], documents[14]
    for gr in (*documents[10:13], of_another_day):
        me.box.portal.unlist(gr)
    me.box.portal.publish(documents[9], *documents[11:13])  # page 2 repeats a row of page 1 in its place
    next_month(me)
    next_month(me)
    assert events(me) == [("unlisted", of_another_day.code)]
    me.box.portal.unlist(documents[9])
    next_month(me)
    next_month(me)
    assert events(me)[1:] == [("unlisted", hidden.code)]


@pytest.mark.parametrize("kind", ["reuploaded", "withdrawn"])
def test_a_404_waits_for_a_second_crawl_where_paging_may_have_hidden_a_new_address(me, kind):
    documents, portal = me.publish(13, per_day=13), me.box.portal
    me.monthly()
    me.weekly()
    gone = documents[10]
    for gr in documents[10:]:
        portal.unlist(gr)
    portal.set_file(gone, None)
    portal.publish(documents[9], *documents[11:])  # page 2 repeats a row of page 1 in its place
    next_month(me)
    ask_for_pdfs(me)
    assert events(me) == []
    if kind == "reuploaded":
        portal.publish(replace(gone, code=f"{gone.code}...", file_name=None))
    next_month(me)
    ask_for_pdfs(me)
    assert events(me) == [(kind, gone.code)]


def test_a_moved_gr_is_not_missed_when_its_new_department_leaves_the_dropdown(me, kept):
    relist(me, kept[0], department="07")
    next_month(me)
    del me.box.portal.departments["07"]
    next_month(me)
    next_month(me)
    assert events(me) == [("edited", kept[0].code)]


def test_a_portal_that_answers_404_to_everything_proves_nothing_until_it_recovers(me, kept):
    me.box.portal.unlist(kept[2])
    me.box.portal.withdraw(kept[3])
    next_month(me)
    me.box.portal.fail("pdf", replies.FILE_NOT_FOUND, times=None)
    assert (kinds(ask_for_pdfs(me)), events(me)) == (["no_proof", "no_proof"], [])
    me.box.portal.clear_faults()
    ask_for_pdfs(me)
    assert events(me) == [("withdrawn", kept[3].code)]


@pytest.mark.parametrize("reply", [replies.FILE_NOT_FOUND, 403, 503, replies.NOT_A_PDF])
def test_a_passing_failure_is_no_withdrawal(me, kept, reply):
    me.box.portal.unlist(kept[2])
    next_month(me)
    before = me.box.portal.count("pdf")
    me.box.portal.fail("pdf", reply)
    ask_for_pdfs(me)
    assert (me.box.portal.count("pdf") > before, events(me)) == (True, [])


def test_the_proof_does_not_hang_on_one_listed_pdf(me, kept):
    me.box.portal.withdraw(kept[2])
    next_month(me)
    me.box.portal.reupload(kept[4])  # the newest
    ask_for_pdfs(me)
    assert events(me) == [("withdrawn", kept[2].code)]


@pytest.mark.parametrize(
    ("origin", "is_proof"),
    [("never", False), ("wayback", False), ("imported", False), ("inherited", True), ("both", True)],
)
def test_a_404_is_proof_only_where_the_address_worked_while_it_was_listed(me, kept, origin, is_proof):
    gr = replace(kept[0], code="202001010000000005", file_name=None, date=date(2020, 1, 1))
    row = inherited_upload(me, gr) if origin in ("inherited", "both") else row_of(gr)
    if source := {"wayback": "wayback", "imported": "local", "both": "local"}.get(origin):
        row = row.with_changes(
            download=row.download.with_changes(status="success", source=source, sha256="a" * 64)
        )
    me.put(row)
    next_month(me)
    ask_for_pdfs(me)
    assert events(me) == [("withdrawn", gr.code)] * is_proof


def test_a_gr_that_is_edited_and_reuploaded_at_once_was_not_withdrawn(me, kept):
    relist(me, me.box.portal.reupload(kept[2]), title="Corrected in passing")
    next_month(me)
    ask_for_pdfs(me)
    assert (len(me.records), events(me)) == (7, [])


def test_dry_runs_log_nothing(me, kept):
    me.box.portal.withdraw(kept[2])
    me.box.portal.reupload(kept[3])
    next_month(me, departments=("mahfin",))
    before = me.files()
    assert me.monthly(dry_run=True).counters["crawl_reuploaded"] == 1
    ask_for_pdfs(me, dry_run=True)
    assert me.files() == before


def test_daily_warns_when_a_total_falls(me, kept):
    me.box.portal.withdraw(kept[2])
    assert "Finance Department: Total Records fell from 3 to 2" in me.daily().warnings[0]
    assert events(me) == []
