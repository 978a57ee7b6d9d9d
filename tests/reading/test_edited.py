"""`edited`: a real change of title, date or department, when no listed row says otherwise."""

from dataclasses import replace
from datetime import date

import pytest

from tests.reading.events import ask_for_pdfs, events, next_month, relist


@pytest.mark.parametrize(
    ("change", "after"),
    [
        ({"title": "Another\u2028title"}, {"title": "Another\u2028title"}),
        ({"date": date(2025, 1, 2)}, {"gr_date": "2025-01-02"}),
        ({"department": "07"}, {"department": "mahadmin"}),
    ],
)
def test_an_edit_is_logged_once_and_leaves_the_row_alone(me, kept, change, after):
    gr, row = kept[0], me.record(kept[0])
    relist(me, gr, **change)
    for _ in range(2):
        next_month(me)
        ask_for_pdfs(me)
    (event,) = me.changes
    before = {"title": gr.title, "gr_date": "2026-03-02", "department": "mahfin"}
    assert (event.kind, event.before, event.after) == (
        "edited",
        {name: before[name] for name in after},
        after,
    )
    assert me.record(gr) == row.with_changes(last_seen_crawl_date=me.clock.today())
    assert [len(log.read_text().splitlines()) for log in me.workspace.changes.iterdir()] == [1]


def test_an_edit_that_is_undone_is_a_second_edit(me, kept):
    edited = relist(me, kept[0], title="Another title")
    next_month(me)
    relist(me, edited, title=kept[0].title)
    next_month(me)
    assert [(change.before["title"], change.after["title"]) for change in me.changes] == [
        (kept[0].title, "Another title"),
        ("Another title", kept[0].title),
    ]


def test_case_spacing_joiners_and_a_renamed_department_are_no_edit_but_a_vowel_sign_is(me, kept):
    relist(me, kept[0], title=kept[0].title.upper().replace(" ", "\xa0 ") + "\u200d.")
    me.box.portal.departments["05"] = "Department of Sums"
    relist(me, kept[3], title=kept[3].title.replace("शासन", "शसन"))
    assert next_month(me).status == "ok"
    assert events(me) == [("edited", kept[3].code)]


@pytest.mark.parametrize("other_row", [{"date": date(2026, 4, 1)}, {"title": "Other"}, {"department": "07"}])
def test_one_matching_row_among_several_means_no_edit(me, kept, other_row):
    me.box.portal.publish(replace(kept[0], **other_row), kept[2])
    next_month(me)
    assert (len(me.records), events(me)) == (6, [])


@pytest.mark.parametrize("order", [("mahfin", "mahadmin"), ("mahadmin", "mahfin")])
@pytest.mark.parametrize("is_first_crawl", [True, False])
def test_nor_when_the_rows_are_read_by_different_runs(me, order, is_first_crawl):
    documents = me.publish(3, departments=("05", "07", "09"))
    me.daily() if is_first_crawl else me.monthly()
    me.box.portal.publish(replace(documents[0], department="07"))
    me.wait(days=31)
    for department in (*order, "mahhouse"):
        me.monthly(departments=(department,))
        me.wait(days=1)
    assert (me.state.monthly_round, events(me)) == (2 if is_first_crawl else 3, [])


def test_an_edit_seen_by_an_earlier_run_is_logged_when_the_crawl_is_complete(me, kept):
    relist(me, kept[0], title="Another title")
    me.daily()
    next_month(me, departments=("mahfin",))
    assert events(me) == []
    me.wait(days=1)
    me.monthly()
    assert events(me) == [("edited", kept[0].code)]


def test_a_matching_row_that_paging_hides_makes_no_edit(me):
    documents = me.publish(11, per_day=20)
    me.box.portal.publish(replace(documents[10], title="The same file under another title"))
    me.monthly()
    me.box.portal.unlist(documents[10])
    me.box.portal.publish(documents[9])
    next_month(me)
    assert events(me) == []
