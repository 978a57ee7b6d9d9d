import zlib
from dataclasses import replace

import pytest
from parsel import Selector

from gr_pipeline.sandbox.portal import DROPDOWN, GO, PAGE_BOX, PAGER
from tests.stand_ins import Sandbox, drift, made_up_documents, made_up_pdf, replies
from tests.stand_ins.portal_page import LANGUAGE, SEARCH

FINANCE = made_up_documents(35, ["05"], per_day=2)
HOUSING = made_up_documents(3, ["09"])


class Visitor:
    def __init__(self, http, portal):
        self.http, self.url = http, portal.listing_url
        self.reply = http.get(self.url)

    @property
    def page(self):
        return Selector(self.reply.text)

    def post(self, fields):
        form = {box.attrib["name"]: box.attrib["value"] for box in self.page.css("input[type=hidden]")}
        form[DROPDOWN] = self.page.css("#SitePH_ddlDepartmentType [selected]::attr(value)").get("")
        self.reply = self.http.post(self.url, data=form | fields)
        return self

    def english(self):
        return self.post({LANGUAGE: "English"})

    def choose(self, value):
        return self.post({"__EVENTTARGET": DROPDOWN, DROPDOWN: value})

    def follow(self, link):
        return self.post({"__EVENTTARGET": PAGER + link})

    def go(self, page):
        return self.post({GO: "Go", PAGE_BOX: str(page)})

    def label(self, name):
        return self.page.css(f"#SitePH_ucPaging_{name}::text").get()

    @property
    def codes(self):
        return self.page.css("#SitePH_dgvDocuments > tr > td:nth-child(4) span::text").getall()


def codes(documents):
    return [document.code for document in documents]


@pytest.fixture
def portal(box):
    box.portal.publish(*FINANCE, *HOUSING)
    return box.portal


@pytest.fixture
def visitor(http, portal):
    return Visitor(http, portal).english()


def test_the_front_list_is_marathi_until_a_cookie_says_otherwise(http, portal):
    visitor = Visitor(http, portal)
    assert visitor.label("lblTotalRecords") == "१९"
    assert "/Marathi/" in visitor.reply.text
    assert visitor.english().label("lblTotalRecords") == "19"
    assert visitor.codes[:6] == codes([*FINANCE[:2], *HOUSING, FINANCE[2]])
    http.cookies.clear()
    assert visitor.follow("lnkNext").label("lblCurrentPageNo") == "२"


def test_a_lazy_dropdown_filters_at_the_next_pager_postback(visitor):
    front = visitor.codes
    assert visitor.choose("05").codes == front
    assert visitor.follow("lnkNext").codes == codes(FINANCE[10:20])
    assert visitor.follow("lnkPre").codes == codes(FINANCE[:10])
    assert visitor.go(4).codes == codes(FINANCE[30:])
    assert visitor.label("lnkNext") is None


def test_switches_for_the_filter(portal, visitor):
    front = visitor.codes
    portal.go_applies_filter = False
    assert visitor.choose("09").go(1).codes == front
    portal.dropdown, portal.pager_on_single_page, portal.withheld = "immediate", False, {"05"}
    assert visitor.choose("05").follow("lnkNext").follow("lnkPre").codes == front
    assert visitor.choose("09").codes == codes(HOUSING)
    assert visitor.label("lblTotalRecords") is None
    assert visitor.choose("04").codes == []
    assert visitor.go(1).reply.status_code == 500


@pytest.mark.parametrize(
    "fields",
    [
        {"__VIEWSTATE": "made up"},
        {"__EVENTVALIDATION": ""},
        {"__EVENTTARGET": PAGER + "lnkPre"},
        {"__EVENTTARGET": DROPDOWN, DROPDOWN: "99"},
        {GO: "Go", LANGUAGE: "English"},
    ],
)
def test_a_postback_that_no_browser_would_send_is_refused(visitor, fields):
    assert visitor.post(fields).reply.status_code == 500
    assert "Server Error in '/' Application" in visitor.reply.text


def test_using_the_search_form_is_recorded(http, portal, visitor):
    assert portal.violations == []
    visitor.post({SEARCH: "Search", "ctl00$SitePH$txtGRNo": "2026"})
    http.get(portal.url + "/Site/Information/captcha.aspx")
    assert portal.violations == ["pressed Search", "filled ctl00$SitePH$txtGRNo", "requested the CAPTCHA"]


def test_a_cut_off_page_keeps_its_form_and_loses_its_pager(portal, visitor):
    portal.fail("listing", replies.CUT_OFF_PAGE)
    assert visitor.follow("lnkNext").page.css("#__VIEWSTATE")
    assert (visitor.codes, visitor.label("lblTotalRecords")) == ([], None)


def test_padded_pages_are_as_heavy_as_real_ones(portal, visitor):
    portal.pad_pages = True
    page = visitor.follow("lnkNext").follow("lnkPre").reply.content
    assert 72_000 < len(page) < 75_000
    assert len(zlib.compress(page)) > 20_000


def test_recorded_pages_are_served_unaltered(http, portal):
    recorded = made_up_documents(12, ["21"])
    with Sandbox() as elsewhere:
        elsewhere.portal.publish(*recorded)
        recorder = Visitor(http, elsewhere.portal).english().choose("21")
        pages = [recorder.go(number).reply.text for number in (1, 2)]
    portal.serve_recorded("21", pages)
    visitor = Visitor(http, portal).english().choose("21")
    assert [visitor.go(1).reply.text, visitor.follow("lnkNext").reply.text] == pages
    assert visitor.follow("lnkNext").reply.status_code == 500
    assert http.get(portal.url_of(recorded[11])).content == recorded[11].content


def test_withdrawing_unlisting_and_reuploading(http, portal, visitor):
    withdrawn, unlisted, old = HOUSING
    portal.withdraw(withdrawn)
    portal.unlist(unlisted)
    new = portal.reupload(old)
    assert visitor.choose("09").go(1).codes == [old.code + "..."]
    assert [http.get(portal.url_of(each)).status_code for each in (*HOUSING, new)] == [404, 200, 404, 200]


def test_a_pdf_on_disk_can_be_resumed(http, portal, tmp_path):
    pdf = made_up_pdf("large", 3_000_000)
    (tmp_path / "large.pdf").write_bytes(pdf)
    document = replace(HOUSING[0], file_name="परिपत्रक (2).PDF", pdf=tmp_path / "large.pdf")
    portal.publish(document)
    url = portal.url_of(document)
    resume = {"Range": "bytes=100-", "If-Range": http.get(url).headers["ETag"]}
    assert http.head(url).status_code == 404
    assert http.get(url, headers=resume).content == pdf[100:]
    assert http.get(url, headers=resume | {"If-Range": '"stale"'}).content == pdf
    assert http.get(url, headers={"Range": "bytes=3000000-"}).status_code == 416
    portal.ranges = False
    assert http.get(url, headers=resume).content == pdf


@pytest.mark.parametrize(
    ("rewrite", "selector", "before", "after"),
    [
        (drift.other_pager_ids, "#SitePH_ucPaging_lblCurrentPageNo::text", "1", None),
        (drift.iso_dates, "#SitePH_dgvDocuments_Label7_0::text", "02-03-2026", "2026-03-02"),
        (drift.month_first_dates, "#SitePH_dgvDocuments_Label7_0::text", "02-03-2026", "03-02-2026"),
        (drift.links_without_href, "#SitePH_dgvDocuments_a1_0::attr(href)", f"..{FINANCE[0].path}", None),
        (
            drift.javascript_links,
            "#SitePH_dgvDocuments_a1_0::attr(href)",
            f"..{FINANCE[0].path}",
            "javascript:__doPostBack('ctl00$SitePH$dgvDocuments$ctl02$a1','')",
        ),
    ],
)
def test_changed_markup_keeps_the_rows_and_a_working_pager(http, portal, rewrite, selector, before, after):
    usual = Visitor(http, portal).english()
    assert usual.page.css(selector).get() == before
    second_page = usual.follow("lnkNext").codes
    portal.rewrite = rewrite
    changed = Visitor(http, portal)
    assert changed.page.css(selector).get() == after
    assert changed.follow("lnkNext").codes == second_page


def test_an_empty_department_can_show_a_label_and_no_grid(http, portal):
    portal.rewrite, portal.dropdown = drift.label_for_empty_grid, "immediate"
    visitor = Visitor(http, portal).english()
    assert visitor.choose("09").codes == codes(HOUSING)
    assert not visitor.choose("19").page.css("#SitePH_dgvDocuments")
    assert visitor.page.css("#SitePH_lblMessage::text").get() == "No records found."


def test_the_rows_can_lag_one_page_behind_the_language(http, portal):
    portal.language_lags = True
    mixed = Visitor(http, portal).english().reply.text
    assert ('lang="en-IN"' in mixed, "/Marathi/" in mixed, FINANCE[0].title in mixed) == (True, True, False)
    assert FINANCE[0].title in Visitor(http, portal).reply.text


def test_one_file_can_be_served_at_every_address(http, portal):
    portal.file_everywhere = notice = made_up_pdf("Under maintenance")
    urls = [portal.url_of(document) for document in FINANCE[:2]]
    assert [http.get(url).content for url in urls] + [portal.file_at(urls[0])] == [notice] * 3
    portal.file_everywhere = None
    assert http.get(urls[0]).content == FINANCE[0].content


def test_a_file_replaced_at_its_url_is_listed_with_its_new_size(http, portal):
    portal.replace_file(FINANCE[0], pdf := made_up_pdf("the corrected order", 88 * 1024))
    assert http.get(portal.url_of(FINANCE[0])).content == pdf
    assert Visitor(http, portal).page.css("#SitePH_dgvDocuments_lblFileSize_0::text").get() == "88"
