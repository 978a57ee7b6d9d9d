"""The catalogue as a reader meets it, in real Chromium."""

from contextlib import contextmanager
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from benchmarks.browser import served, settle
from gr_pipeline.ledger.facts import Facts, FactsStore
from gr_pipeline.ledger.record import Download
from gr_pipeline.reading.catalogue.site import BuildSite
from tests.reading.catalogue.conftest import MARKUP, NOWHERE, context_for, put
from tests.support.real_data import CHECKOUT
from tests.support.rows import new_row

pytestmark = pytest.mark.slow
AXE = CHECKOUT / "node_modules/axe-core/axe.min.js"


def with_title(built, part):
    return [record.key for record in reversed(built.past) if part in record.title]


@contextmanager
def own_site(visitor, folder, titles, numbers=()):
    """Serves GRs with these titles, newest first. The first have these numbers, and a subject."""
    days = (date(2026, 3, 1) - timedelta(days=rank) for rank in range(len(titles)))
    records = [new_row(f"{d:%Y%m%d}0000000005", d, title=t) for d, t in zip(days, titles, strict=True)]
    put(context := context_for(folder / "archive"), *records)
    for record, number in zip(records, numbers, strict=False):
        facts = Facts(unique_code=record.key, sha256="0" * 64, subject="age विषय", number=number)
        FactsStore(context.workspace.facts).put(record.partition, [facts])
    with visitor.at_site_of(context):
        visitor.open()
        yield context, [record.key for record in records]


def test_results_come_while_typing_and_one_back_undoes_it(visitor, built):
    visitor.open()
    for letters, found in (("ki", "7 GRs"), ("te gui", "1 GR")):
        visitor.page.locator("#q").press_sequentially(letters)
        expect(visitor.page.locator("#main h1")).to_have_text(found)
    assert (visitor.codes[:1], visitor.page.url) == (
        with_title(built, "Guidelines for the kite"),
        f"{built.url}?q=kite+gui",
    )
    assert visitor.texts("mark")[:2] == ["Guidelines", "kite-flying"]
    expect(visitor.page.locator("#q")).to_be_focused()
    visitor.page.go_back()
    expect(visitor.page.locator("#q")).to_have_value("")


def test_a_gr_is_found_by_whatever_people_type(visitor, built):
    visitor.open()
    first = built.past[0]
    for typed in ("SCHOLAR", "शिष्यवृ", "kite–flying", "kiteflying", '"scholarship"'):
        assert sorted(visitor.search(typed)) == sorted(with_title(built, "scholarship")), typed
    assert sorted(visitor.search("cooperative")) == sorted(with_title(built, "co-operative"))
    in_devanagari = first.key.translate(str.maketrans("0123456789", "०१२३४५६७८९"))
    number = f"काल्पनिक-{first.gr_date.year}/प्र.क्र.११/का-५"
    codes = (first.key, f" {first.key}... ", first.key[:10], f"{first.key[:8]} {first.key[8:]}")
    for typed in (*codes, in_devanagari, first.source_url, number):
        assert visitor.search(typed) == [first.key], typed
    assert visitor.search("odd_1.a") == ["odd_1.A"]
    for typed in ("ship", '"scholar"', "?!", "constructor", "__proto__"):
        assert (visitor.search(typed), visitor.heading) == ([], "No GRs found"), typed


def test_a_number_is_found_however_it_is_spelt(visitor, tmp_path):
    numbers = ["संकीर्ण-२०२३/प्र.क्र.०८/कार्यासन-४", "वेतन २०२३/प्र.क्र.८/सेवा-४", "संकीर्ण-२०२३/प्र.क्र.९/का-४"]
    with own_site(visitor, tmp_path, ["One", "Two", "Three"], numbers) as (_, codes):
        assert (visitor.search("संकिर्ण 2023/प्रक्र8/का.4"), visitor.texts(".note")) == (codes[:1], [])
        assert visitor.search("2023/8/4") == codes[:2]
        assert visitor.search("Sankirna-2023/C.R.8/D-4")[:2] == codes[:2]
        assert "the same figures" in visitor.texts(".note")[0]
        visitor.search("संकीर्ण-2023/7/4")
        assert visitor.heading == "No GR has every word"


def test_untidy_titles_are_found_and_shown_plainly(visitor, tmp_path):
    titles = ["D.A. raised.........Corrigendum", "Devsthan allowances", "NA", "निवृत्तीवेतन", "निवृत्तिवेतन"]
    titles += ["शिष्यवृतती", "शिष्यवृत्ती", "शिष्यवृत्ती", "Alowance", *["Dearness allowance"] * 6]
    with own_site(visitor, tmp_path, titles, ["अ-1/2"]) as (_, codes):
        assert (visitor.search("d.a."), visitor.texts("a.title")) == (
            codes[:1],
            ["D.A. raised...Corrigendum"],
        )
        assert visitor.search("निवृत्तीवेतन") == codes[3:5]
        assert "Of the 15 GRs, 15 have no text yet" in visitor.texts(".coverage")[0]
        visitor.search("dearness alowance")
        expect(visitor.page.locator(".suggestion a")).to_have_text("dearness allowance")
        visitor.open(f"?gr={codes[2]}")
        assert (visitor.heading, "“" in visitor.texts(".citation")[0]) == (f"Untitled ({codes[2]})", False)


def test_a_gr_whose_download_failed_offers_the_portal_only_as_a_try(visitor, tmp_path):
    record = new_row()
    put(context_for(tmp_path / "archive"), record.with_changes(download=Download(status="failed")))
    with own_site(visitor, tmp_path, []):
        visitor.open(f"?gr={record.key}")
        assert visitor.texts(".read a") == ["Try the official portal"]
        assert visitor.links(".read a") == [record.source_url]


def test_filters_and_pages_live_in_the_address(visitor, built):
    page, year = visitor.page, built.past[-12].gr_date.year
    visitor.open("?q=made&sort=newest")
    assert (visitor.heading, visitor.codes) == ("42 GRs", with_title(built, "")[:20])
    visitor.click("Next")
    page.reload()
    settle(page)
    assert visitor.codes == with_title(built, "")[20:40]
    page.select_option("#department", "mahfin")
    page.select_option("#year", str(year))
    settle(page)
    expected = [code for code in with_title(built, "pension") if code.startswith(str(year))]
    assert (page.url, visitor.codes) == (
        f"{built.url}?q=made&department=mahfin&year={year}&sort=newest",
        expected,
    )
    visitor.open("?q=made&page=99")
    assert len(visitor.codes) == 2
    visitor.open("?year=unknown")
    assert visitor.codes == ["odd_1.A"]
    visitor.open("?q=kite&department=nowhere")
    visitor.click("Show 7 GRs without the filters")
    assert len(visitor.codes) == 7


def test_back_returns_to_the_same_place_in_the_results(visitor):
    visitor.open("?q=made")
    link = visitor.page.locator("a.title").nth(15)
    link.scroll_into_view_if_needed()
    visitor.page.locator(".list li").nth(15).locator(".sentence").wait_for()
    link.click()
    visitor.page.get_by_role("link", name="Read the PDF").wait_for()
    assert visitor.page.evaluate("scrollY") == 0
    visitor.page.go_back()
    expect(link).to_be_in_viewport()


@pytest.mark.parametrize(("typed", "meant"), [("pention cloud", "pension cloud"), ("शिष्यवृती", "शिष्यवृत्ती")])
def test_a_misspelling_gets_a_suggestion_that_finds_something(visitor, typed, meant):
    visitor.open(f"?q={typed}")
    expect(visitor.page.locator(".suggestion a")).to_have_text(meant)
    visitor.page.click(".suggestion a")
    settle(visitor.page)
    assert visitor.heading == "7 GRs"


def test_a_reuploaded_gr_shows_both_versions_and_its_citations_lead_both_ways(visitor, built):
    record, oldest = built.past[-5], built.past[1]
    first, second = (version.sha256 for version in record.versions)
    visitor.open(f"?gr={record.key}")
    assert visitor.links(".read a")[0].endswith(f"/{record.key}.{second[:8]}.pdf")
    assert visitor.texts(".version code") == [second, first]
    assert len(visitor.texts(".version .verified")) == 5
    assert visitor.codes == [oldest.key, built.past[-11].key]
    visitor.click(oldest.title)
    assert "What came after (6)" in visitor.texts("h2") and visitor.codes[-1] == record.key
    visitor.click("Cite this GR")
    expect(visitor.page.locator(".citation")).to_be_in_viewport()

    visitor.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visitor.click("Copy the citation", "button")
    visitor.page.get_by_text("Copied").wait_for()
    copied = visitor.page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith(
        "Government of Maharashtra, School Education and Sports Department, “Approval of"
    )
    item = f"{NOWHERE}/download/in.gov.maharashtra.gr.{oldest.key}/{oldest.key}.pdf"
    assert copied.endswith(f"Code {oldest.key}. {built.url}?gr={oldest.key} Archived at {item}")


def test_only_a_gr_that_is_gone_has_a_notice(visitor, built):
    visitor.open("?view=changes&kind=withdrawn")
    assert visitor.codes == [built.past[-4].key]
    visitor.click(built.past[-4].title)
    assert visitor.texts(".notice strong") == ["Withdrawn from the portal"]
    assert "/download/" in visitor.links(".read a")[0]
    visitor.open(f"?gr={built.past[-20].key}")
    assert (visitor.texts(".notice:not(.corrigenda)"), visitor.texts(".timeline .badge")) == (
        [],
        ["Unlisted", "Reappeared"],
    )


def test_a_title_is_only_text_and_a_link_only_a_web_address(visitor):
    visitor.open("?gr=odd_1.A")
    assert (visitor.heading, visitor.texts("#main :is(img, b)")) == (MARKUP, [])
    assert visitor.links("#main a:not(.chip)") == ["?department=mahfin"]
    visitor.open("?gr=<b>nothing</b>")
    assert (visitor.heading, visitor.texts("#main b")) == ("No GR has this code", [])
    link_to = "async (href) => (await import('./assets/dom.js')).h('a', { href }).hasAttribute('href')"
    assert [visitor.page.evaluate(link_to, href) for href in (" javascript:1", "data:,", "?q=1")] == [
        False,
        False,
        True,
    ]


def test_the_front_page_passes_over_a_date_in_the_future(visitor, built):
    visitor.open()
    assert visitor.codes == with_title(built, "")[:10]
    assert "This is not the site of the Government of Maharashtra" in visitor.texts(".strip")[0]


def test_every_feed_and_download_is_there(visitor):
    visitor.open("?view=departments")
    feeds = visitor.links("#main a[href*=feed]")
    visitor.open("?view=downloads")
    feeds += visitor.links("#main a[href*=feed]")
    files = [visitor.url + name for name in visitor.links("#main a[download]")]
    for feed in feeds:
        visitor.open(feed)
        files += visitor.texts(".address")
    assert (len(files), {visitor.page.request.get(url).status for url in files}) == (18, {200})


def test_marathi_is_remembered_and_said_to_be_model_written(visitor):
    visitor.open("?q=kite")
    visitor.click("मराठी")
    assert visitor.heading == "७ शासन निर्णय"
    visitor.open("?department=mahfin")
    assert visitor.page.get_attribute("html", "lang") == "mr"
    assert "वित्त विभाग" in visitor.texts(".meta")[0] and "भाषा मॉडेलने" in visitor.texts("footer")[0]
    assert visitor.texts("a.title")[0] == "Dated in the future by mistake"  # it has no subject
    assert visitor.texts("a.title")[1].endswith("(काल्पनिक)")


@pytest.mark.parametrize("lost", ["**/site.json", "**/shards/*", "**/rows/*"])
def test_a_failed_request_is_said_and_can_be_tried_again(visitor, lost):
    visitor.page.route(lost, lambda route: route.abort())
    visitor.open("?q=kite")
    assert visitor.heading == "This could not be loaded"
    visitor.page.unroute(lost)
    visitor.click("Try again", "button")
    assert visitor.heading == "7 GRs"


def test_a_lost_script_does_not_leave_the_page_loading_for_ever(visitor):
    visitor.page.route("**/analyser.js", lambda route: route.abort())
    visitor.page.goto(visitor.url)
    visitor.page.evaluate(
        "document.getAnimations().forEach((wait) => { wait.currentTime = 0; wait.pause(); })"
    )
    assert "reload" not in visitor.texts("#main")[0]
    visitor.page.evaluate("document.getAnimations().forEach((wait) => wait.finish())")
    assert "reload the page" in visitor.texts("#main")[0]


def test_a_slow_answer_shows_as_loading_and_never_replaces_a_later_page(visitor):
    held = []
    visitor.open()
    visitor.page.route("**/health.json.gz", lambda route: held.append(route))
    with visitor.page.expect_request("**/health.json.gz"):
        visitor.page.get_by_role("link", name="Status").click()
    expect(visitor.page.locator("#main[aria-busy]")).to_have_attribute("data-loading", "Loading…")
    visitor.click("Downloads")
    held[0].continue_()
    visitor.page.evaluate("async () => { await (await import('./assets/data.js')).load('health'); }")
    assert visitor.heading == "Downloads"


def test_an_open_page_follows_a_new_build(visitor, tmp_path):
    context = context_for(tmp_path / "growing")
    BuildSite(context).run(tmp_path / "www")
    with served(tmp_path / "www") as visitor.url:
        visitor.open()
        assert "The archive has no GRs yet." in visitor.texts("#main p")
        put(context, new_row(title="Fresh"))
        BuildSite(context).run(tmp_path / "www")
        assert visitor.search("fresh") == ["202603020000000005"]


def test_the_keyboard_reaches_a_gr(visitor, built):
    visitor.open("?q=kite&sort=newest&exact=1")
    for key in ("Tab", "Enter", *["Tab"] * 4, "Enter"):  # the skip link, three controls, and the first result
        visitor.page.keyboard.press(key)
    expect(visitor.page.locator("#main h1")).to_have_text(built.past[-5].title)
    expect(visitor.page.locator("#main")).to_be_focused()


@pytest.mark.parametrize(
    ("language", "scheme", "width"), [("en", "light", 360), ("mr", "dark", 360), ("en", "dark", 1200)]
)
def test_every_page_fits_the_screen_and_passes_axe(visitor, built, language, scheme, width):
    if not AXE.exists():
        pytest.skip("axe is not installed; run `npm ci`")
    page = visitor.page
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 740})
    page.add_init_script(path=AXE)
    views = [f"view={view}" for view in ("departments", "changes", "health", "downloads", "feed", "missing")]
    grs = [f"gr={code}" for code in (built.past[-4].key, built.past[-5].key, "odd_1.A", "1")]
    grs += [f"gr={built.past[0].key}&q=pension", f"gr={built.past[-12].key}&text=en"]
    queries = ("", "q=made&page=2", "q=pention", "q=Kite-11/5", "q=kite&since=2001", *views, *grs)
    year = built.past[0].gr_date.year
    plain = ("list/", f"list/mahfin-{year}.html", f"gr/{built.past[-4].key}.html", "list/missing.html")
    page.route("**/open-gr.js", lambda route: route.abort())
    for query in (*(f"?lang={language}&{query}" for query in queries), *plain):
        visitor.open(query)
        page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        found = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
        assert [(query, rule["id"], rule["nodes"][0]["html"]) for rule in found] == []
        assert (query, page.evaluate("document.documentElement.scrollWidth") <= width) == (query, True)
        assert "{" not in page.inner_text("body") and "undefined" not in page.inner_text("body")
