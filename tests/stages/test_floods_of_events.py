"""Many events of one kind in one department are held until the next complete crawl agrees."""

from collections import Counter
from datetime import date

import pytest

from gr_pipeline.ledger.changes import is_flood
from tests.reading.events import ask_for_pdfs, events, next_month, relist
from tests.reading.test_killed import at_every_moment, killed_before_saving
from tests.stand_ins import made_up_pdf
from tests.support.rows import row_of


def logged(me):
    return Counter(kind for kind, _ in events(me))


def held(result):
    return result.counters.get("crawl_events_held", 0)


@pytest.fixture
def five(me, monkeypatch):
    """Five archived GRs, in a world where three events are a flood."""
    monkeypatch.setattr("gr_pipeline.stages.changes.is_flood", lambda events, _size: events > 2)
    documents = me.publish(5)
    me.run("daily", "gr-site")
    me.monthly()
    return documents


@pytest.mark.slow
def test_195_of_200_that_vanish_are_reported_and_held_until_the_next_crawl_agrees(me):
    documents = me.publish(200, per_day=40)
    me.run("daily", "gr-site")
    for gr in documents[5:]:
        me.box.portal.withdraw(gr)
    assert any("195 of 200 GRs seem withdrawn" in warning for warning in next_month(me).warnings)
    ask_for_pdfs(me)
    assert logged(me) == {}
    next_month(me)
    ask_for_pdfs(me)
    assert held(next_month(me)) == 0
    assert logged(me) == {"withdrawn": 195}


@pytest.mark.parametrize("seen_by", ["daily", "monthly"])
def test_grs_that_come_back_in_between_must_vanish_twice_again(me, five, seen_by):
    for _ in range(2):
        for gr in five[:3]:
            me.box.portal.withdraw(gr)
        assert held(next_month(me)) == 3
        ask_for_pdfs(me)
        me.box.portal.publish(*five[:3])
        me.run(seen_by, "gr-site")
    assert logged(me) == {}


def test_a_flood_of_unlisted_and_then_of_reappeared_each_waits_one_crawl(me, five):
    for gr in five[:3]:
        me.box.portal.unlist(gr)
    assert [(held(next_month(me)), len(events(me))) for _ in range(3)] == [(3, 0), (3, 0), (0, 3)]
    me.box.portal.publish(*five[:3])
    assert [(held(next_month(me)), len(events(me))) for _ in range(2)] == [(3, 3), (0, 6)]
    assert logged(me) == {"unlisted": 3, "reappeared": 3}


CHANGES = {
    "edited": lambda page: page.replace("Made-up res", "NEW! Made-up res"),
    "reuploaded": lambda page: page.replace("/English/", "/Moved/"),
}


@pytest.mark.parametrize("kind", CHANGES)
@pytest.mark.parametrize("lasts", [True, False])
def test_a_flood_of_changes_is_logged_only_if_it_lasts(me, five, kind, lasts):
    me.box.portal.rewrite = CHANGES[kind]
    amount = held(next_month(me))
    assert amount > 2 and held(me.run("daily", "gr-site")) == amount
    ask_for_pdfs(me)
    assert logged(me) == {}
    if not lasts:
        me.box.portal.rewrite = None
    assert held(next_month(me)) == held(next_month(me)) == 0
    assert logged(me) == ({kind: amount} if lasts else {})
    moved = sum("/Moved/" in record.newest_url for record in me.records.values())
    assert moved == (5 if lasts and kind == "reuploaded" else 0)


def test_other_edits_are_no_agreement(me, five):
    for word in ("NEW", "OLD"):
        me.box.portal.rewrite = lambda page, word=word: page.replace("Made-up res", word)
        assert held(next_month(me)) > 2
    assert logged(me) == {}


@pytest.mark.parametrize(("size", "amount", "is_one"), [(30, 20, False), (210, 21, False), (209, 21, True)])
def test_a_flood_is_more_than_20_and_more_than_a_tenth(size, amount, is_one):
    assert is_flood(amount, size) == is_one


@pytest.mark.parametrize(("size", "is_held"), [(210, False), (209, True)])
def test_the_tenth_is_of_the_departments_rows(me, size, is_held):
    documents = me.publish(size)
    me.put(*map(row_of, documents))
    for gr in documents[:21]:
        relist(me, gr, title="Another title")
    assert (held(me.monthly()), len(events(me))) == ((21, 0) if is_held else (0, 21))


def test_a_flood_holds_no_other_kind_and_no_other_department(me, five):
    (other,) = me.publish(1, departments=("07",))
    me.put(row_of(other))
    for gr in (*five[:3], other):
        me.box.portal.reupload(gr)
    relist(me, five[4], title="Another title")
    next_month(me)
    assert events(me) == [("reuploaded", other.code), ("edited", five[4].code)]


def test_a_crawl_in_several_runs_lets_no_part_of_a_flood_through(me):
    def fails_after_page_1(page):
        return "" if '_lblSN_0">11<' in page else CHANGES["reuploaded"](page)

    me.publish(21)
    me.run("daily", "gr-site", limit=0)
    me.monthly()
    me.publish(1, departments=("07",), newest=date(2026, 8, 9))  # so that Go alone opens the listing
    me.env["GR_PAGE_TRIES"], me.box.portal.rewrite = "1", fails_after_page_1
    assert next_month(me).status == "partial"
    me.box.portal.rewrite = CHANGES["reuploaded"]
    me.run("daily", "gr-site", limit=0)
    assert (held(me.monthly()), logged(me)) == (21, {})


@pytest.mark.slow
@at_every_moment
def test_a_crawl_that_is_run_again_after_a_kill_does_not_agree_with_itself(me, five, unsaved):
    for gr in five[2:]:
        me.box.portal.withdraw(gr)
    with killed_before_saving(me, unsaved):
        next_month(me)
    assert held(me.monthly()) == 3
    ask_for_pdfs(me)
    assert logged(me) == {}
    with killed_before_saving(me, unsaved):
        next_month(me)
    me.monthly()
    ask_for_pdfs(me)
    assert logged(me) == {"withdrawn": 3}


@pytest.mark.parametrize("ending", ["?v=17", "#page=1"])
def test_an_address_that_differs_only_in_its_query_is_the_same(me, ending):
    documents = me.publish(3)
    me.monthly()
    me.box.portal.rewrite = lambda page: page.replace('.pdf"', f'.pdf{ending}"')
    assert next_month(me).status == "ok"
    assert (events(me), [me.record(gr).revisions for gr in documents]) == ([], [()] * 3)


@pytest.mark.parametrize("lasts", [True, False])
def test_a_flood_of_files_replaced_in_place_is_kept_at_once_and_logged_only_if_it_lasts(me, five, lasts):
    portal = me.box.portal
    stamped = [portal.replace_file(gr, made_up_pdf(f"stamped {gr.code}", 9000)) for gr in five[:3]]
    next_month(me)
    assert (ask_for_pdfs(me).counters["download_events_held"], logged(me)) == (3, {})
    assert sum(len(record.versions) for record in me.records.values()) == 5 + 3
    for gr, before in zip(stamped, five, strict=False) if not lasts else ():
        portal.replace_file(gr, before.content)
    next_month(me), ask_for_pdfs(me)
    assert (held(next_month(me)), logged(me)) == (0, {"reuploaded": 3} if lasts else {})


def test_a_notice_in_place_of_every_resized_file_is_no_event(me):
    documents = me.publish(4)
    me.run("daily", "gr-site")
    for gr in documents[:2]:
        me.box.portal.replace_file(gr, gr.content, size_kb=500)
    next_month(me)
    me.box.portal.file_everywhere = made_up_pdf("under maintenance")
    assert ask_for_pdfs(me).counters.get("download_new_versions", 0) == 0
    assert (logged(me), [len(record.versions) for record in me.records.values()]) == ({}, [1] * 4)
