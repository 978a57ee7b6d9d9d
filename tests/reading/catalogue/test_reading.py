"""Reading, sharing and trusting a GR, in real Chromium."""

import random
from datetime import UTC, date, datetime, time, timedelta

import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from gr_pipeline.files import write_document
from gr_pipeline.ledger.changes import Change, ChangeLog
from gr_pipeline.ledger.crawl_state import Coverage, CrawlState, DepartmentState, Gap
from gr_pipeline.ledger.facts import Facts, FactsStore
from gr_pipeline.reading.catalogue.site import BuildSite
from tests.reading.catalogue.conftest import MARKUP, Visitor, context_for, give_text, put
from tests.support.rows import new_row

pytestmark = pytest.mark.slow


def test_the_text_is_shown_page_by_page_with_the_searched_words_marked(visitor, built):
    visitor.open("?q=गडचिरोली kite&sort=oldest&exact=1")
    visitor.click(built.past[1].title)
    assert visitor.texts(".sheet h3") == ["Page 1 of 2", "Page 2 of 2\nOCR"]
    assert visitor.texts(".sheet mark") == ["गडचिरोली"]
    assert visitor.texts(".grid tr:last-child td") == ["गडचिरोली", "८०", "४,००,०००"]
    assert "१) पात्र अर्जदारांनी आपले अर्ज पौर्णिमेच्या आत जवळच्या तालुका कार्यालयात सादर करावेत." in visitor.texts(
        ".sheet p"
    )
    assert "दूरध्वनी क्रमांक […] येथे" in visitor.texts(".sheet")[0]
    (made,) = visitor.texts(".made")
    assert [
        part for part in ("the PDF prevails", "from the PDF", "OCR", "[…] hides") if part not in made
    ] == []
    visitor.click("Your words: 1", "button")
    expect(visitor.page.locator("mark.current")).to_be_in_viewport()

    visitor.click("English", "button")
    expect(visitor.page.get_by_text("Gadchiroli")).to_be_in_viewport()
    visitor.page.reload()
    settle(visitor.page)
    assert "machine translation" in visitor.texts(".sheets .note")[0]
    visitor.open(f"?gr={built.past[1].key}&q=petitions&exact=1")  # only the translation has it
    assert (visitor.texts(".sheet mark"), visitor.texts("[aria-pressed=true]")) == (
        ["petitions"],
        ["English"],
    )
    assert visitor.page.get_attribute("#robots", "content") == "noindex"


def test_citations_in_the_text_lead_to_a_gr_that_shows_its_corrigendum_first(visitor, built):
    first, corrigendum = built.past[0], built.past[24]
    visitor.open(f"?gr={built.past[12].key}")
    assert visitor.links(".sheet a") == [f"?gr={first.key}", f"?gr={built.past[6].key}"]
    visitor.page.click(".sheet a")
    expect(visitor.page.locator("#main h1")).to_have_text(first.title)
    assert visitor.links(".head .corrigenda a") == [f"?gr={corrigendum.key}"]
    assert visitor.codes == [record.key for record in built.past[6::6]]
    assert visitor.links("#after li:has(.corrigendum) a") == [f"?gr={corrigendum.key}"]
    assert visitor.texts(".facts .badge") == ["Read by OCR"]
    assert "(read by OCR)" in visitor.texts(".citation")[0]
    visitor.open(f"?gr={built.past[1].key}")
    assert (visitor.texts(".facts .badge"), "OCR" in visitor.texts(".citation")[0]) == ([], False)


def test_an_untidy_text_stays_text_and_says_which_pages_it_lacks(visitor, tmp_path):
    context = context_for(tmp_path / "archive")
    put(context, *(new_row(code) for code in "123"))
    cited = {"text": "(a+[b", "number": "अ-1/2", "date": "2026-03-02"}
    pages = [f"{MARKUP}\n-----\n|\n1) (a\n+[b.", "", "", "| <i>cell", ""]
    give_text(context, new_row("1"), pages, cites=[cited], credit="<b>Them</b>")
    give_text(context, new_row("2"), ["Private"], number="अ-1/2")
    (context.workspace.root / "withheld.txt").write_text("2")
    with visitor.at_site_of(context):
        visitor.open("?gr=1")
        assert (visitor.texts(".sheet.card p"), visitor.texts("td")) == ([MARKUP, "1) (a +[b."], ["<i>cell"])
        assert [text[:17] for text in visitor.texts("p.sheet")] == ["Pages 2 to 3 have", "Page 5 has no tex"]
        assert ("<b>Them</b>" in visitor.texts(".made")[0], visitor.texts(".tools :visible")) == (True, [])
        visitor.click("(a +[b")
        assert "has left its text off this site" in visitor.texts(".note")[0] and visitor.codes == ["1"]
        visitor.open("?gr=3")
        assert visitor.texts(".note") == ["The archive has no text of this GR yet."]


def test_a_text_that_fails_to_load_leaves_the_page_and_can_be_tried_again(visitor, built):
    visitor.page.route("**/text/**", lambda route: route.abort())
    visitor.open(f"?gr={built.past[0].key}")
    assert (visitor.heading, visitor.texts(".sheet")) == (built.past[0].title, [])
    visitor.page.unroute("**/text/**")
    visitor.click("Try again", "button")
    expect(visitor.page.locator(".sheet")).to_have_count(2)


def test_the_oldest_texts_are_left_off_a_site_that_is_too_large_and_stay_searchable(visitor, tmp_path):
    context, chance = context_for(tmp_path / "archive"), random.Random(1)
    records = [new_row(f"{year}", date(year, 1, 1)) for year in range(1990, 2026)]
    put(context, *records)
    for record in records:
        give_text(context, record, [f"Moonbeams {''.join(chance.choices('.,;!?', k=20_000))}"])
    whole = BuildSite(context).run()
    assert (whole.warnings, "texts_left_off" in whole.counters) == ([], False)
    limit = whole.counters["bytes"] - 20_000
    context = context_for(tmp_path / "archive", GR_SITE_MAX_MB=str(limit / 1e6))
    with visitor.at_site_of(context) as result:
        left_off = result.counters["texts_left_off"]
        assert (0 < left_off < 20, result.counters["bytes"] <= limit) == (True, True)
        assert f", {left_off} in all." in result.warnings[0]
        visitor.open("?q=moonbeams")
        assert visitor.heading == "36 GRs"
        visitor.open(f"?gr={records[left_off - 1].key}")
        assert "no room for the texts from before" in visitor.texts(".note")[0]
        visitor.open(f"?gr={records[left_off].key}")
        assert visitor.texts(".sheet p")[0].startswith("Moonbeams")
        visitor.open("?view=health")
        assert f", {left_off} in all." in visitor.texts(".about")[0]


def test_share_gives_an_address_that_opens_the_gr_even_once_its_file_is_gone(visitor, built):
    page, recent, old = visitor.page, built.past[-1], built.past[0]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for record, shared in ((recent, f"gr/{recent.key}.html"), (old, f"?gr={old.key}")):
        visitor.open(f"gr/{record.key}.html?lang=en")
        assert (visitor.heading, page.url) == (record.title, f"{built.url}?gr={record.key}&lang=en")
        visitor.click("Share", "button")
        page.get_by_text("Copied").wait_for()
        assert page.evaluate("navigator.clipboard.readText()") == built.url + shared
        assert page.get_attribute("[rel=canonical]", "href") == built.url + shared
    page.evaluate("() => { navigator.share = async (what) => { window.shared = what; }; }")  # as on a phone
    visitor.click("Share", "button")
    assert page.evaluate("shared") == {"title": old.title, "text": old.title, "url": built.url + shared}
    assert page.goto(f"{built.url}list/nothing.html").status == 404
    assert visitor.heading.startswith("There is no such page")


def test_a_corrected_gr_has_the_new_values_and_says_the_old_ones(visitor, tmp_path):
    context = context_for(tmp_path / "archive")
    put(context, new_row("1", title="Wrong"))
    before = {"title": "Wrong", "gr_date": "2026-03-02", "department": "mahfin"}
    after = {"title": "Right", "gr_date": "2025-02-03", "department": "mahhome"}
    log = ChangeLog(context.workspace.changes)
    log.add(Change(unique_code="1", kind="edited", date=date(2026, 4, 1), before=before, after=after))
    log.save()
    with visitor.at_site_of(context):
        visitor.open("?view=changes")
        visitor.click("Right")
        assert (visitor.heading, visitor.texts(".head .meta")) == (
            "Right",
            ["3 February 2025\nHome Department"],
        )
        assert sorted(visitor.texts(".corrected dd")) == ["2 March 2026", "Finance Department", "Wrong"]
        (citation,) = visitor.texts(".citation")
        assert "Home Department, “Right”, 3 February 2025" in citation and "Title: Wrong" in citation


def test_grs_of_unknown_departments_are_each_shown_and_cited_under_their_own(visitor, tmp_path):
    context, names = context_for(tmp_path / "archive"), {"1": "Kite Board", "2": "Cloud Office"}
    for code, name in names.items():
        put(context, new_row(code).with_changes(department_code="mahunknown", department_name=name))
    with visitor.at_site_of(context):
        visitor.open()
        assert sorted(visitor.texts(".list .meta span")) == sorted(names.values())
        assert visitor.texts("#department option")[1:] == ["Other departments"]
        for code, name in names.items():
            visitor.open(f"?gr={code}")
            assert name in visitor.texts(".head .meta")[0] and name in visitor.texts(".citation")[0]


def test_back_keeps_the_longer_list_of_what_came_after_and_the_place_in_it(visitor, tmp_path):
    context = context_for(tmp_path / "archive")
    put(context, new_row("1"), *(new_row(f"2{day:02}", date(2026, 4, day)) for day in range(1, 26)))
    cited = {"text": "अ-1/2", "number": "अ-1/2", "date": "2026-03-02"}
    citing = [Facts(unique_code=f"2{day:02}", sha256="a", cites=[cited]) for day in range(1, 26)]
    FactsStore(context.workspace.facts).put(
        "2026", [Facts(unique_code="1", sha256="a", number="अ-1/2"), *citing]
    )
    with visitor.at_site_of(context):
        visitor.open("?gr=1")
        visitor.click("Show more", "button")
        link = visitor.page.locator("#after a[href='?gr=218']")
        link.click()
        expect(visitor.page.locator(".facts code")).to_have_text("218")
        visitor.page.go_back()
        expect(link).to_be_in_viewport()
        assert len(visitor.codes) == 20


def test_the_status_is_judged_by_the_readers_clock(visitor, tmp_path):
    context, day = context_for(tmp_path / "archive"), date(2026, 3, 2)
    put(context, new_row("1", day), new_row("2", date(2202, 1, 1)))

    def status(days_later):
        visitor.page.clock.set_fixed_time(datetime.combine(day + timedelta(days_later), time(12), UTC))
        visitor.open("?view=health")
        return visitor.texts(".verdict > *")

    with visitor.at_site_of(context):
        verdict, newest, checked, crawled = status(120)
        assert (verdict, newest) == ("The archive may be behind", "Its newest GR is dated 2 March 2026.")
        assert "never checked" in checked and "never been checked" in crawled
        assert visitor.texts(".freshness dd") == ["2 March 2026\n120 days ago", "Never", "Never"]
        visitor.open()
        assert visitor.texts(".behind") == ["The archive may be behind. Its newest GR is dated 2 March 2026."]
        assert "Withdrawn\n0" not in visitor.texts(".tally a")

    state = CrawlState(monthly_completed_on=day, coverage={"mahfin": Coverage(covered_on=day)})
    write_document(context.workspace.crawl_state, state)
    with visitor.at_site_of(context):
        assert (status(1), visitor.texts(".behind")) == (["The archive is up to date"], [])
        assert status(4)[1:] == ["The portal was last checked on 2 March 2026."]
        assert "later withdrawals and corrections are not known" in status(46)[-1]

    state.coverage["mahfin"].gaps = [Gap(first=date(2026, 1, 5), last=date(2026, 1, 9))]
    write_document(context.workspace.crawl_state, state)
    with visitor.at_site_of(context):
        assert status(1)[1:] == ["Some GRs from 5 January 2026 to 9 January 2026 may be missing."]


def test_yesterday_begins_at_the_readers_midnight(browser, built):
    newest = built.past[-1].gr_date
    with browser.new_context(timezone_id="Asia/Kolkata", locale="en-IN") as context:
        reader = Visitor(context.new_page(), built.url)
        reader.page.clock.set_fixed_time(datetime.combine(newest, time(19), UTC))  # 00:30 in India
        reader.open("?view=health")
        assert reader.texts(".freshness dd .small")[0] == "yesterday"


def test_a_department_shows_its_years_its_counts_and_its_neighbours(visitor, tmp_path):
    context = context_for(tmp_path / "archive")
    old = [new_row(f"{year}", date(year, 1, 1)) for year in (1998, 2016, 2017, 2018)]
    put(context, *(record.with_changes(department_code="mahedu") for record in old))
    put(context, new_row("1").with_changes(department_code="mahschool"))
    give_text(context, old[0], ["Moonbeams"])
    state = CrawlState(departments={"mahedu": DepartmentState(total_records=9)})
    write_document(context.workspace.crawl_state, state)
    with visitor.at_site_of(context):
        visitor.open("?view=departments")
        earlier, later = (f".card:has(.title[href$={code}]) dd" for code in ("mahedu", "mahschool"))
        expected = ["4", "9", "25%", "1 Jan 2018", "1998, 2016–2018", "School Education Department"]
        assert (visitor.texts(earlier), visitor.texts(later)[1]) == (expected, "Not counted yet")
        assert visitor.links(f"{later} a") == ["?department=mahedu"]


def test_a_marathi_reader_can_copy_the_address_of_a_marathi_feed(visitor, built):
    visitor.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visitor.open("?view=departments&lang=mr")
    visitor.click("फीड: वित्त विभाग")
    visitor.click("पत्ता कॉपी करा", "button")
    visitor.page.get_by_text("कॉपी झाला").wait_for()
    assert visitor.page.evaluate("navigator.clipboard.readText()") == f"{built.url}feeds/mr/mahfin.xml"


def test_the_marathi_menu_suits_a_thumb_and_the_runs_are_named_in_marathi(visitor):
    visitor.open("?view=health&lang=mr")
    boxes = [link.bounding_box() for link in visitor.page.locator(".bar a").all()]
    assert (len(boxes), min(min(box["width"], box["height"]) for box in boxes) >= 44) == (6, True)
    assert "साप्ताहिक" in visitor.texts("td") and "weekly" not in visitor.texts("#main")[0]
