"""From the text of a portal page to typed rows, and the checks that a page must pass to be believed."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from urllib.parse import urljoin, urlsplit

from lxml.etree import LxmlError, strip_elements
from lxml.html import HtmlElement
from parsel import Selector

from gr_pipeline.errors import ServiceFailure
from gr_pipeline.ledger.source import Department, ListedGR, ListingPage, out_of_order, plain_path
from gr_pipeline.sources.maharashtra.departments import answers_to, from_dropdown
from gr_pipeline.values import order_of, read_date

ROWS_PER_PAGE = 10
DROPDOWN = "ctl00$SitePH$ddlDepartmentType"
LANGUAGE_BUTTON = "ctl00$HeaderMain1$SetCulture1$btn_Language"
PAGER = "ctl00$SitePH$ucPaging$"
_COLUMNS = ["SN", "Department Name", "Title", "Unique Code", "G.R. Date", "File Size (KB)", "Download"]
_END_OF_FORM = re.compile("</form>|</FORM>")  # the parser would close a cut page's tags by itself
_POSTBACK_TARGET = re.compile(r"__doPostBack\('([^']+)'")
# Traces of a pager and of GRs, by which they are noticed under other ids.
_PAGER_TRACE = re.compile(r"ucPaging|Total\s+Records|Page\$(Next|Last|\d)|__doPostBack[^<>]*>\s*Next\b")
_NOT_SHOWN = re.compile(
    r"<script\b.*?(</script|\Z)|<style\b.*?(</style|\Z)|<!--.*?(-->|\Z)", re.IGNORECASE | re.DOTALL
)
_GR_LINK = re.compile(r"/Upload/Government(%20| )Resolutions/", re.IGNORECASE)
_FILE = re.compile(r"\.pdf$|/upload/.*\.\w+$", re.IGNORECASE)
_DEVANAGARI = re.compile("[\u0900-\u097f]")
_BARE_CODE = re.compile(r"\s*[0-9]{16,}\.*\s*")
_LONG_NUMBER = re.compile(r"[0-9]{16,}")
# What .NET, SQL Server, Excel and Unix print for no date. None of the recorded rows has one of them.
_NO_DATE = (date.min, date(1753, 1, 1), date(1899, 12, 30), date(1900, 1, 1), date(1970, 1, 1))
_MOST_SWAPPED_DATES = 2  # in ten recorded rows: clerks too mistake the month for the day
_MOST_CODES_OF_A_FILE = 2  # on one recorded page
_IS_LOST: dict[str, Callable[[ListedGR], bool]] = {
    "date": lambda row: row.gr_date is None,
    "title": lambda row: not row.title.strip() or bool(_BARE_CODE.fullmatch(row.title)),
    "code": lambda row: not row.code.strip() or _names_another_code(row),
    "department": lambda row: not row.department_name,
    "link": lambda row: not row.url,
}


def file_address(page_url: str, href: str) -> str:
    """Where a Download link leads, or "" if that is a script, a web page or nowhere."""
    with suppress(ValueError):
        address = urljoin(page_url, href)
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and _FILE.search(parts.path):
            return address
    return ""


def read_dates(texts: Sequence[str], codes: Sequence[str]) -> list[date | None]:
    """A page's dates, day first. Where the month seems to come first, those in doubt are None."""
    signs = [order_of(text.strip(), code.strip()) for text, code in zip(texts, codes, strict=True)]
    seems_month_first = sum(signs) < 0
    if seems_month_first and signs.count(-1) > _MOST_SWAPPED_DATES:
        return [None] * len(texts)
    days = [read_date(text) for text in texts]
    for place, sign in enumerate(signs):
        if days[place] in _NO_DATE or (seems_month_first and sign < 0):
            days[place] = None
    return days


def are_marathi(rows: Sequence[ListedGR]) -> bool:
    """Titles do not tell: whole English pages have Marathi ones."""
    marathi = [
        row for row in rows if _DEVANAGARI.search(row.department_name) or "/marathi/" in row.url.lower()
    ]
    return len(marathi) > len(rows) / 2


def lost_meaning(rows: Sequence[ListedGR]) -> str:
    """What is wrong with these rows as a whole, or "". One odd row is left for the crawl to report."""
    for cell, is_lost in _IS_LOST.items():
        lost = sum(map(is_lost, rows))
        if lost > max(1, len(rows) / 2):
            return f"{lost} of {len(rows)} rows have no {cell} that can be read with certainty"
    files = Counter(path for path, _ in {(plain_path(row.url), row.code) for row in rows if row.url})
    sharing = max(files.values(), default=0)
    if sharing > max(_MOST_CODES_OF_A_FILE, len(rows) / 2):
        return f"{sharing} GRs link to one file"
    if len(out_of_order(rows)) > 1:
        return "the rows are not in order of date, newest first"
    return ""


def _names_another_code(row: ListedGR) -> bool:
    """A file is named after its code. If codes were rounded, every known GR would get a second item."""
    code, name = _LONG_NUMBER.search(row.code), _LONG_NUMBER.search(row.url.rpartition("/")[2])
    return bool(code and name and code[0] != name[0])


class BadPage(ServiceFailure):
    """A reply that is not the page we asked for. It is never the end of a listing."""


@dataclass(frozen=True)
class Form:
    """What a browser needs in order to post the page back."""

    action: str
    fields: dict[str, str]
    buttons: dict[str, str]  # name to label
    links: frozenset[str]  # postback targets


@dataclass(frozen=True)
class Page(ListingPage):
    """A portal page, with what is needed to check it and to turn it."""

    form: Form
    english: bool
    serials: list[int | None]
    has_pager: bool
    unread: str = ""  # a part that the page seems to have, and that the parser cannot find

    @property
    def selected(self) -> str:
        return self.form.fields.get(DROPDOWN, "")


def parse_page(text: str, url: str) -> Page:
    """Raise `BadPage` unless `text` is a whole listing page, in either language."""
    selector = _select(text)
    forms = selector.xpath("//form[@id='frmMOLSite']")
    if not forms:
        raise _not_a_listing(text, selector)
    form: HtmlElement = forms[0].root
    strip_elements(form, "script", "style", with_tail=False)  # their text would be taken for a cell's
    grids = form.xpath(".//table[@id='SitePH_dgvDocuments']")
    dropdowns = form.xpath(".//select[@name=$name]", name=DROPDOWN)
    if not (dropdowns and _END_OF_FORM.search(text)):
        raise BadPage("cut_page", "the page lacks its dropdown or its end")
    headings = [_text(cell).strip() for grid in grids[:1] for cell in grid.iter("th")]
    language = selector.xpath("/html/@lang").get("").lower()
    english = language.startswith("en") or (not language and headings == _COLUMNS)
    if english and headings and headings != _COLUMNS:
        raise BadPage("columns_changed", f"the grid's columns are now {headings}; the parser needs updating")
    lines = [row.findall("td") for grid in grids[:1] for row in grid.iter("tr")]
    lines = [cells for cells in lines if len(cells) == len(_COLUMNS)]
    labels = {
        label.get("id").removeprefix("SitePH_ucPaging_"): _number(_text(label))
        for label in form.xpath(".//span[starts-with(@id, 'SitePH_ucPaging_lbl')]")
    }
    total = labels.get("lblTotalRecords")
    unread = ""
    if total is None and _seems_to_have_pager(text, len(lines)):
        unread = "the pager's Total Records"
    elif not lines and (_GR_LINK.search(text) or form.xpath(".//tr[count(td) >= $n]", n=len(_COLUMNS))):
        unread = "the grid's rows"
    elif not (grids or dropdowns[0].xpath("option[@selected and @value != '']")):
        unread = "the front list's grid"  # only an empty department may do without one
    days = read_dates([_text(cells[4]) for cells in lines], [_text(cells[3]) for cells in lines])
    # A value has been seen under three names at once; the first counts.
    names = {it.get("value", ""): _text(it).strip() for it in [*dropdowns[0].iter("option")][::-1]}
    return Page(
        form=_form(form, url),
        english=english,
        departments=[from_dropdown(value, names[value]) for value in sorted(names) if value],
        rows=[_row(cells, day, url) for cells, day in zip(lines, days, strict=True)],
        serials=[_number(_text(cells[0])) for cells in lines],
        has_pager=total is not None,
        unread=unread,
        total_records=len(lines) if total is None else total,
        total_pages=labels.get("lblTotalPages") or 1,
        number=labels.get("lblCurrentPageNo") or 1,
    )


def check_page(page: Page, number: int, department: Department | None) -> None:
    """Raise `BadPage` unless this is page `number` of the department's listing, or of the front list."""
    if not page.english or are_marathi(page.rows):
        raise BadPage("not_english", "the page or its rows are not in English")
    if page.unread:
        raise BadPage("markup_changed", f"{page.unread} cannot be found; the parser needs updating")
    fault = lost_meaning(page.rows)
    if fault:
        raise BadPage("cells_changed", f"{fault}; if that lasts, the parser needs updating")
    if page.selected != (department.value if department else ""):
        raise BadPage("wrong_department", f"the dropdown shows {page.selected!r}")
    names = {row.department_name for row in page.rows} - {""}
    if department and not all(answers_to(department, name) for name in names):
        raise BadPage("listing_withheld", "the portal shows other departments' GRs in place of this listing")
    if page.number != number:
        raise BadPage("wrong_page", f"page {page.number} came in place of page {number}")
    first = (number - 1) * ROWS_PER_PAGE + 1
    serials = list(range(first, min(first + ROWS_PER_PAGE, page.total_records + 1)))
    pages = max(1, math.ceil(page.total_records / ROWS_PER_PAGE))
    if page.total_pages != pages or number > pages or page.serials != serials:
        raise BadPage(
            "pager_disagrees",
            f"{len(page.rows)} rows do not fit page {number} of {page.total_pages} "
            f"with {page.total_records} records",
        )


def _seems_to_have_pager(text: str, rows: int) -> bool:
    """A script may name a pager that is not there. Only a full page can have more rows behind it."""
    if rows < ROWS_PER_PAGE:
        text = _NOT_SHOWN.sub("", text)
    return bool(_PAGER_TRACE.search(text))


def _select(text: str) -> Selector:
    if not text.strip():
        raise BadPage("blank_page", "the reply is empty")
    try:
        return Selector(text, type="html")
    except (LxmlError, ValueError):
        raise BadPage("not_a_listing", "the reply is not HTML") from None


def _not_a_listing(text: str, selector: Selector) -> BadPage:
    if "<app-root" in text:
        return BadPage("other_site", "the portal serves a different site, which this crawler cannot read")
    title = selector.xpath("normalize-space(//title)").get("")
    if "Server Error in" in text:
        return BadPage("server_error_page", title)
    return BadPage("not_a_listing", f"the page has no listing form; its title is {title!r}")


def _form(form: HtmlElement, url: str) -> Form:
    fields, buttons = {}, {}
    for field in form.iter("input", "select"):
        name, kind = field.get("name"), field.get("type", "text").lower()
        if not name:
            continue
        if field.tag == "select":
            options = field.xpath("option[@selected]") or field.xpath("option[1]")
            fields[name] = next((option.get("value", "") for option in options), "")
        elif kind == "submit":
            buttons[name] = field.get("value", "")
        elif kind in ("hidden", "text") or field.get("checked") is not None:
            fields[name] = field.get("value", "")
    hrefs = form.xpath(".//a[starts-with(@id, 'SitePH_ucPaging_')]/@href")
    links = frozenset(target for href in hrefs for target in _POSTBACK_TARGET.findall(href)[:1])
    return Form(_resolve(url, form.get("action", "")), fields, buttons, links)


def _row(cells: list[HtmlElement], day: date | None, url: str) -> ListedGR:
    _, department, title, code, _, size = (_text(cell) for cell in cells[:6])
    href = next((link.get("href", "").strip() for link in cells[6].iter("a")), "")
    return ListedGR(
        department_name=department.strip(),
        title=title,
        code=code,
        gr_date=day,
        url=file_address(url, href),
        size_kb=float(size) if re.fullmatch(r"\s*[0-9]{1,9}(\.[0-9]+)?\s*", size) else None,
    )


def _resolve(url: str, link: str) -> str:
    try:
        return urljoin(url, link)
    except ValueError:
        return ""


def _text(element: HtmlElement) -> str:
    """The text of the element's span, if it has one. The server's own has an id, and a badge has none."""
    places = element.findall(".//span[@id]") or element.findall("span") or [element]
    return "".join(places[0].itertext())


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\s*\d{1,9}\s*", text) else None
