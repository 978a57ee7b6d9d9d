"""The names of the page's controls, and where its pager leads."""

DROPDOWN = "ctl00$SitePH$ddlDepartmentType"
PAGER = "ctl00$SitePH$ucPaging$"
PAGE_BOX = PAGER + "txtPageNo"
GO = PAGER + "btnGo"
LANGUAGE = "ctl00$HeaderMain1$SetCulture1$btn_Language"
LOGIN = "ctl00$HeaderMain1$HeadLoginView$btnlogin"
FONT_SIZE = "ctl00$HeaderMain1$SetCulture1$btn_Large1"
SEARCH = "ctl00$SitePH$btnSearch"
RESET = "ctl00$SitePH$btnReset"
CATEGORY = "ctl00$SitePH$ddlCategory"
DATE_FILTER = "ctl00$SitePH$rblDateFilter"
TEXT_BOXES = tuple(
    f"ctl00$SitePH${name}"
    for name in ("txtKeywords", "txtTitle", "txtFromDate", "txtToDate", "txtGRNo", "txtimgcode")
)
ALWAYS_SHOWN = frozenset({DROPDOWN, LANGUAGE, LOGIN, FONT_SIZE, SEARCH, RESET})
ROWS_PER_PAGE = 10


def pager_links(page: int, pages: int) -> dict[str, int]:
    """The links that a page shows, in order, and the page that each leads to."""
    before = {"lnkFirst": 1, "lnkPre": page - 1, "p1": page - 3, "p2": page - 2, "p3": page - 1}
    after = {"p4": page + 1, "p5": page + 2, "p6": page + 3, "lnkNext": page + 1, "lnkLast": pages}
    return {name: to for name, to in (before | after).items() if 1 <= to <= pages and to != page}


def buttons_pressed(form: dict[str, str]) -> set[str]:
    """An image button sends `name.x` and `name.y`; a submit button sends its name."""
    names = (name.removesuffix(".x").removesuffix(".y") for name in form)
    return {name for name in names if name.rpartition("$")[2].startswith("btn")}
