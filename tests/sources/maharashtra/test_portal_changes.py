"""The portal's markup changes. A page is read rightly or refused, and one odd row hides no other."""

import re
from dataclasses import replace
from datetime import date

import pytest

from gr_pipeline.sources.maharashtra.pages import BadPage, check_page, parse_page
from tests.reading.events import events, next_month, relist
from tests.stand_ins import Document, Sandbox, drift
from tests.support.archivist import Archivist
from tests.support.rows import kinds, row_of

AUGUST = date(2026, 8, 9)  # on which day and month can be mistaken for each other


def swap(pattern, replacement):
    return lambda page: re.sub(pattern, replacement, page, flags=re.DOTALL)


def cells(name, text):
    return swap(rf'(_{name}_\d+">)[^<]*', rf"\g<1>{text}")


def oldest_first(page):
    days = re.findall(r'_Label7_\d+">([^<]*)', page)
    return re.sub(r'(_Label7_\d+">)[^<]*', lambda cell: cell[1] + days.pop(), page)


LINK = r'(?<=<a href=")\.\./Site/Upload/[^"]*'
REFUSED = {
    "other pager ids": (drift.other_pager_ids, "markup_changed"),
    "another pager": (swap("ucPaging", "pager"), "markup_changed"),
    "no totals": (swap(r"Total Records : <span.*?</span>", ""), "markup_changed"),
    "another grid id": (swap('id="SitePH_dgvDocuments"', 'id="grid"'), "markup_changed"),
    "no table": (swap(r"(</?)(table|tr|td|th)\b", r"\1div"), "markup_changed"),
    "month first": (drift.month_first_dates, "cells_changed"),
    "short years": (cells("Label7", "09-08-26"), "cells_changed"),
    "oldest first": (oldest_first, "cells_changed"),
    "no href": (drift.links_without_href, "cells_changed"),
    "javascript": (drift.javascript_links, "cells_changed"),
    "anchors": (swap(LINK, "#"), "cells_changed"),
    "a viewer": (swap(LINK, r"View.aspx?file=\g<0>"), "cells_changed"),
    "one file": (swap(LINK, "../Site/Upload/notice.pdf"), "cells_changed"),
    "no titles": (cells("Label1", ""), "cells_changed"),
    "codes for titles": (cells("Label1", "202608091200000005"), "cells_changed"),
    "no codes": (cells("Label2", "&nbsp;"), "cells_changed"),
    "rounded codes": (swap(r'(_Label2_\d+">\d{15})\d{3}', r"\g<1>000"), "cells_changed"),
    "null dates": (cells("Label7", "01-01-0001"), "cells_changed"),
    "Unix's null dates": (cells("Label7", "01-01-1970"), "cells_changed"),
    "no departments": (cells("Label6", ""), "cells_changed"),
    "Marathi departments": (cells("Label6", "वित्त विभाग"), "not_english"),
    "Marathi files": (swap("/English/", "/Marathi/"), "not_english"),
}


@pytest.fixture
def me(me):
    me.env["GR_PAGE_TRIES"] = "1"
    return me


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The text of the front list's pages 1 and 2, by number."""
    with Sandbox() as box:
        visitor, kept = Archivist(tmp_path_factory.mktemp("visitor"), box), []
        visitor.publish(25, newest=AUGUST)
        visitor.context().source.listing(None, lambda _label, page: kept.append(page.decode())).page(2)
    return dict(enumerate(kept[-2:], 1))


def read(text, number):
    page = parse_page(text, "https://portal.invalid/1145/Government-Resolutions")
    check_page(page, number, None)
    return page.rows


def crawl(me, **options):
    return me.run("daily", "gr-site", limit=0, **options)


def listed(me):
    return {(row.unique_code, row.title, row.gr_date, row.newest_url) for row in me.records.values()}


def shown(me, documents):
    return {(gr.code, gr.title, gr.date, me.box.portal.url_of(gr)) for gr in documents}


def on_second_page(change):
    return lambda page: change(page) if '_lblSN_0">11<' in page else page


@pytest.mark.parametrize("name", REFUSED)
def test_a_changed_page_is_refused(pages, name):
    change, kind = REFUSED[name]
    for number, text in pages.items():
        assert len(read(text, number)) == 10
        with pytest.raises(BadPage, match=kind):
            read(change(text), number)


@pytest.mark.parametrize("name", ["other pager ids", "no href", "Marathi departments"])
def test_a_change_to_every_page_makes_no_row_and_no_item(me, name):
    me.publish(25, newest=AUGUST)
    me.box.portal.rewrite, kind = REFUSED[name]
    result = me.daily()
    assert (result.exit_code, kinds(result)) == (3, ["portal_unreadable"])
    assert kind in result.errors[0].message
    assert not me.records and not me.box.archive.items
    assert list(me.state.failing_since) == ["crawl"]


@pytest.mark.parametrize("name", ["other pager ids", "month first"])
def test_a_change_to_one_page_ends_the_crawl_there_and_leaves_no_gap(me, name):
    documents = me.publish(25, newest=AUGUST)
    change, kind = REFUSED[name]
    me.box.portal.rewrite = on_second_page(change)
    result = crawl(me)
    assert (result.exit_code, kinds(result)) == (3, [kind, kind])  # the department, then the front list
    assert listed(me) == shown(me, documents[:10])
    me.box.portal.rewrite = None
    assert crawl(me).status == "ok"
    assert listed(me) == shown(me, documents)


@pytest.mark.parametrize("name", ["other pager ids", "month first", "javascript"])
def test_two_monthlies_of_a_changed_portal_log_no_event(me, name):
    documents = me.publish(15, newest=AUGUST)
    me.monthly()
    me.box.portal.rewrite = REFUSED[name][0]
    assert [next_month(me).status, next_month(me).status] == ["partial", "partial"]
    assert (events(me), listed(me)) == ([], shown(me, documents))


def test_links_that_stay_lost_ring_the_alarm(me):
    me.publish(5)
    me.box.portal.rewrite = drift.links_without_href
    me.wait(days=-12)
    me.daily()
    me.wait(days=12)
    me.daily()
    alarm = me.type("status", "--check")
    assert alarm.code != 0 and "crawl" in alarm.out + alarm.err


def test_a_pager_that_vanishes_without_a_trace_is_not_the_end(me):
    me.publish(25)
    me.box.portal.dropdown = "immediate"
    me.monthly()
    me.box.portal.rewrite = swap(r'<div id="SitePH_pager">.*?</div></div>', "")
    assert kinds(next_month(me)) == ["markup_changed"]


@pytest.mark.parametrize(
    "change",
    [
        drift.iso_dates,
        swap(r">(\d\d)-08-2026<", r">\1 Aug 2026<"),
        swap(r">(\d\d)-08-2026<", r">\1.08.2026 12:00:00 AM<"),
        swap(r'<span id="SitePH_dgvDocuments_Label', r'<span class="badge">NEW</span>\g<0>'),
        swap(r'<span id="SitePH_dgvDocuments_Label.*?</span>', r"<div><b>New!</b>\g<0></div>"),
        swap(r'_Label1_\d+">', r"\g<0><script>count(1)</script><style>b {}</style>"),
    ],
)
def test_dates_in_another_plain_form_and_decorated_cells_are_read_rightly(pages, change):
    assert change(pages[1]) != pages[1]
    assert read(change(pages[1]), 1) == read(pages[1], 1)


def test_a_lone_date_that_seems_month_first_is_left_unknown(me):
    (gr,) = me.publish(1, newest=AUGUST)
    me.box.portal.rewrite = drift.month_first_dates
    assert "has no date" in crawl(me).warnings[0]
    assert me.record(gr).gr_date is None


def test_marathi_rows_after_the_language_button_are_fetched_again(me):
    documents = me.publish(15)
    me.box.portal.language_lags = True
    me.env |= {"GR_FRONT_LIST_ONLY": "1", "GR_PAGE_TRIES": "1"}
    assert crawl(me).status == "ok"
    assert listed(me) == shown(me, documents)
    assert {record.department for record in me.records.values()} == {"mahfin"}


@pytest.mark.parametrize("dropdown", ["lazy", "immediate"])
def test_a_label_without_a_grid_is_an_empty_listing_unless_it_had_rows(me, dropdown):
    gr, *_ = me.publish(1, departments=("07",)) + me.publish(12)
    portal = me.box.portal
    portal.departments["29"] = "Home Department"
    portal.rewrite, portal.dropdown = drift.label_for_empty_grid, dropdown
    assert me.monthly().status == "ok"
    assert (me.state.monthly_round, me.state.departments["mahhome"].total_records) == (2, 0)
    portal.unlist(gr)
    assert kinds(next_month(me)) == ["listing_empty"]


def test_a_front_list_without_a_grid_is_not_nothing_new(me):
    me.box.portal.rewrite, me.env["GR_FRONT_LIST_ONLY"] = drift.label_for_empty_grid, "1"
    assert kinds(crawl(me)) == ["portal_unreadable"]


def one_cell(name, serial, text):
    pattern = rf'(_lblSN_\d">{serial}<.*?_{name}_\d">)[^<]*'
    return swap(pattern, rf"\g<1>{text}")


@pytest.mark.parametrize(
    ("serial", "text", "report"),
    [(1, "09-08-2062", "in the future"), (20, "09-08-2062", "in the future"), (5, "", "has no date")],
)
def test_one_odd_date_is_reported_and_hides_no_other_row(me, serial, text, report):
    documents = me.publish(21, newest=AUGUST)
    me.box.portal.rewrite = one_cell("Label7", serial, text)
    result = crawl(me)
    assert (result.status, len(me.records)) == ("ok", 21)
    assert [documents[serial - 1].code in it and report in it for it in result.warnings] == [True]


@pytest.mark.parametrize("serial", [5, 10])
def test_one_old_date_does_not_end_a_first_visit(me, serial):
    me.publish(21, newest=AUGUST)
    me.box.portal.rewrite = one_cell("Label7", serial, "09-08-1962")
    assert (crawl(me).status, len(me.records)) == ("ok", 21)


def test_a_known_row_of_2062_stops_no_crawl_and_crowds_nothing_out_of_the_feeds(me):
    odd = Document("05", "202603010000099905", "Ahead of its time", date(2062, 3, 1))
    me.box.portal.publish(odd)
    me.put(row_of(odd), *map(row_of, me.publish(3)))
    me.box.portal.dropdown = "immediate"
    new = me.publish(60, newest=AUGUST, seed=1)
    crawl(me, catch_up=False)
    assert me.type("export").code == 0
    feed = (me.root / "export/feeds/all.xml").read_text()
    assert {gr.code for gr in new} <= me.records.keys()
    assert sum(gr.code in feed for gr in new) >= 49


def test_one_row_without_a_link_is_reported_and_gains_it_without_an_event(me):
    documents = me.publish(12)
    me.box.portal.rewrite = swap(rf'href="[^"]*{documents[2].code}\.pdf"', 'href="javascript:void(0)"')
    assert "has no link" in crawl(me).warnings[0]
    assert (len(me.records), me.record(documents[2]).source_url) == (12, "")
    me.box.portal.rewrite = None
    crawl(me)
    assert (events(me), listed(me)) == ([], shown(me, documents))


@pytest.fixture
def undated(me):
    """An archived GR whose row had no date, and has one now."""
    gr, *_ = me.publish(3)
    me.box.portal.rewrite = one_cell("Label7", 1, "")
    me.daily()
    me.box.portal.rewrite = None
    assert gr.code.encode() in me.ledger_bytes["unknown.jsonl"]
    return gr


@pytest.mark.parametrize("mode", ["daily", "monthly"])
def test_a_later_crawl_fills_a_null_date_and_moves_the_row(me, undated, mode):
    before = me.record(undated)
    assert me.type("sync-hf", "--backend", "lfs").code == 0
    assert me.run(mode).counters["crawl_dated"] == 1
    after = me.record(undated)
    assert (after.gr_date, after.lfs_path, after.archive.url) == (
        undated.date,
        before.lfs_path,
        before.archive.url,
    )
    assert (me.ledger_bytes["unknown.jsonl"], events(me)) == (b"", [])
    assert me.type("validate").code == me.type("sync-hf", "--backend", "lfs").code == 0
    assert me.box.hub.files["import/grinfo/unknown.jsonl"] == b""


def test_an_undated_gr_that_is_uploaded_again_stays_one_record(me, undated):
    me.box.portal.reupload(undated)
    crawl(me)
    assert (len(me.records), me.record(undated).gr_date) == (3, undated.date)


def test_a_date_in_the_future_fills_nothing(me, undated):
    relist(me, undated, date=date(2062, 3, 2))
    me.monthly()
    assert me.record(undated).gr_date is None


def test_a_kill_between_the_two_files_leaves_a_valid_ledger_which_the_next_run_tidies(
    me, undated, monkeypatch
):
    put_in_place = type(me.root).replace

    def dies_at_unknown(temporary, path):
        if path.name == "unknown.jsonl":
            raise SystemExit
        return put_in_place(temporary, path)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(type(me.root), "replace", dies_at_unknown)
        crawl(me)
    assert all(undated.code.encode() in rows for rows in me.ledger_bytes.values())
    assert (me.type("validate").code, len(me.records), me.record(undated).gr_date) == (0, 3, undated.date)
    assert crawl(me).status == "ok"
    assert me.ledger_bytes["unknown.jsonl"] == b""


def test_another_undated_row_under_the_same_code_is_still_damage(me):
    (gr,) = me.publish(1)
    me.put(row_of(gr))
    other = row_of(replace(gr, file_name="other.pdf")).with_changes(gr_date=None)
    (me.workspace.ledger / "unknown.jsonl").write_bytes(other.to_line() + b"\n")
    assert me.type("validate", "--json").json["counters"]["error_duplicate_key"] == 1
