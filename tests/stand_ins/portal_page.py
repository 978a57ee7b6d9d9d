"""The portal's listing page: its controls, its view state and its markup."""

import base64
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import NamedTuple

from gr_pipeline.sandbox.portal import DROPDOWN, GO, HEADINGS, PAGE_BOX, PAGER, ROWS_PER_PAGE
from tests.stand_ins import replies
from tests.stand_ins.documents import Document
from tests.stand_ins.messages import Refusal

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


def pager_links(page: int, pages: int) -> dict[str, int]:
    """The links that a page shows, in order, and the page that each leads to."""
    before = {"lnkFirst": 1, "lnkPre": page - 1, "p1": page - 3, "p2": page - 2, "p3": page - 1}
    after = {"p4": page + 1, "p5": page + 2, "p6": page + 3, "lnkNext": page + 1, "lnkLast": pages}
    return {name: to for name, to in (before | after).items() if 1 <= to <= pages and to != page}


def buttons_pressed(form: dict[str, str]) -> set[str]:
    """An image button sends `name.x` and `name.y`; a submit button sends its name."""
    names = (name.removesuffix(".x").removesuffix(".y") for name in form)
    return {name for name in names if name.rpartition("$")[2].startswith("btn")}


_GENERATOR = "5A4DB0C5"
_SIGNATURE_LENGTH = 32


class View(NamedTuple):
    selected: str = ""  # what the dropdown shows
    applied: str = ""  # whose rows the grid shows; "" is the front list
    page: int = 1
    pages: int = 0  # as the pager shows it; 0 without a pager


class Signer:
    """Signs the state in a page's hidden fields, so that only true echoes pass."""

    def __init__(self) -> None:
        self._key = os.urandom(16)

    def hidden_fields(self, view: View, padding: bytes = b"") -> dict[str, str]:
        # The fixed bytes encode as "+/", which a client that does not form-encode would spoil.
        state = b"\xfb\xff\xbf" + json.dumps(view).encode() + b"\n" + padding
        encoded = base64.b64encode(state).decode()
        view_state = self._sign(encoded) + encoded
        return {
            "__EVENTTARGET": "",
            "__EVENTARGUMENT": "",
            "__LASTFOCUS": "",
            "__VIEWSTATE": view_state,
            "__VIEWSTATEGENERATOR": _GENERATOR,
            "__VIEWSTATEENCRYPTED": "",
            "__EVENTVALIDATION": self._sign(view_state[:_SIGNATURE_LENGTH]),
        }

    def view_in(self, form: dict[str, str]) -> View:
        view_state = form.get("__VIEWSTATE", "")
        signature, encoded = view_state[:_SIGNATURE_LENGTH], view_state[_SIGNATURE_LENGTH:]
        echoed = form.get("__VIEWSTATEGENERATOR") == _GENERATOR and "__VIEWSTATEENCRYPTED" in form
        if not echoed or signature != self._sign(encoded):
            raise Refusal(replies.VIEW_STATE_FAILURE)
        if form.get("__EVENTVALIDATION") != self._sign(signature):
            raise Refusal(replies.INVALID_POSTBACK)
        return View(*json.loads(base64.b64decode(encoded)[3:].partition(b"\n")[0]))

    def _sign(self, text: str) -> str:
        return hashlib.sha256(self._key + text.encode()).hexdigest()[:_SIGNATURE_LENGTH]


_DEVANAGARI = str.maketrans("0123456789", "०१२३४५६७८९")
_CELL_IDS = ("lblSN", "Label6", "Label1", "Label2", "Label7", "lblFileSize")
_LINK_LABELS = {"lnkFirst": "<< First", "lnkPre": "< Previous", "lnkNext": "Next >", "lnkLast": "Last >>"}
_MARATHI = {
    "Government Resolutions": "शासन निर्णय",
    "-- Select --": "-- निवडा --",
    "Search": "शोधा",
    "Reset": "पुन्हा भरा",
    "Total Records": "एकूण बाबी",
    "Page No.": "पान क्र.",
    "Go": "जा",
    "<< First": "<< पहिले",
    "< Previous": "< मागील",
    "Next >": "पुढील >",
    "Last >>": "शेवटचे >>",
    "SN": "क्रमांक",
    "Department Name": "विभागाचे नाव",
    "Title": "शीर्षक",
    "Unique Code": "सांकेतांक क्रमांक",
    "G.R. Date": "जी.आर. दिनांक",
    "File Size (KB)": "आकार (KB)",
    "Download": "डाउनलोड",
    "No records found.": "माहिती उपलब्ध नाही.",
}


@dataclass(frozen=True)
class Page:
    """In the style of the server's own output: CRLF, no tbody, `&#39;` in links."""

    view: View
    english: bool
    hidden: Mapping[str, str]
    departments: Mapping[str, str]
    documents: Sequence[Document]
    total: int
    english_rows: bool

    def render(self) -> str:
        language, other = ("en-IN", "मराठी") if self.english else ("mr-IN", "English")
        lines = [
            "<!DOCTYPE html>",
            f'<html id="Html" lang="{language}" xml:lang="{language}"><head>',
            f"<title>{self._say('Government Resolutions')} - made-up portal</title>",
            '<meta http-equiv="Content-Type" content="text/html; charset=utf-8" /></head><body>',
            '<form method="post" action="./Government-Resolutions" id="frmMOLSite">',
            *(f'<input type="hidden" name="{k}" id="{k}" value="{v}" />' for k, v in self.hidden.items()),
            _input("image", FONT_SIZE),
            _input("submit", LANGUAGE, other),
            _input("submit", LOGIN, "Login"),
            *self._search_panel(),
            *(self._pager() if self.view.pages else ()),
            *self._grid(),
            "</form>",
            "</body></html>\r\n",
        ]
        return "\r\n".join(lines)

    def _say(self, english: str) -> str:
        return english if self.english else _MARATHI[english]

    def _number(self, number: int) -> str:
        return str(number) if self.english else str(number).translate(_DEVANAGARI)

    def _search_panel(self) -> list[str]:
        return [
            '<div id="SitePH_SearchDocument">',
            f'<select name="{DROPDOWN}" id="{_id(DROPDOWN)}" onchange="javascript:'
            f'setTimeout(&#39;__doPostBack(\\&#39;{DROPDOWN}\\&#39;,\\&#39;\\&#39;)&#39;, 0)">',
            f'<option value="">{self._say("-- Select --")}</option>',
            _options(tuple(self.departments.items()), self.view.selected, self.english),
            "</select>",
            f'<select name="{CATEGORY}" id="{_id(CATEGORY)}">',
            '<option selected="selected" value="">-- All --</option><option value="2">GR</option></select>',
            f'<input type="radio" name="{DATE_FILTER}" value="1" checked="checked" />',
            f'<input type="radio" name="{DATE_FILTER}" value="2" />',
            *(_input("text", name) for name in TEXT_BOXES),
            '<img id="SitePH_ImgCaptcha" src="../Site/Information/captcha.aspx" />',
            '<input type="image" src="../../Images/Refresh.png" alt="Refresh Captcha" />',
            _input("submit", SEARCH, self._say("Search")),
            _input("submit", RESET, self._say("Reset")),
            "</div>",
        ]

    def _pager(self) -> list[str]:
        page, pages = self.view.page, self.view.pages
        links = pager_links(page, pages).items()
        return [
            '<div id="SitePH_pager"><div class="pagination">',
            f"{self._say('Total Records')} : {self._label('lblTotalRecords', self.total)}",
            f"{self._say('Page No.')} : {_input('text', PAGE_BOX, str(page))}",
            f"/ {self._label('lblTotalPages', pages)}",
            _input("submit", GO, self._say("Go")),
            *(self._link(name, to) for name, to in links if to < page),
            self._label("lblCurrentPageNo", page),
            *(self._link(name, to) for name, to in links if to > page),
            "</div></div>",
        ]

    def _label(self, name: str, number: int) -> str:
        return f'<span id="SitePH_ucPaging_{name}">{self._number(number)}</span>'

    def _link(self, name: str, to: int) -> str:
        label = self._say(_LINK_LABELS[name]) if name in _LINK_LABELS else self._number(to)
        postback = f"javascript:__doPostBack(&#39;{PAGER}{name}&#39;,&#39;&#39;)"
        return f'<a id="SitePH_ucPaging_{name}" href="{postback}">{label}</a>'

    def _grid(self) -> list[str]:
        if self.documents:
            headings = "".join(f'<th scope="col">{self._say(heading)}</th>' for heading in HEADINGS)
            rows = [f"<tr>{headings}</tr>", *(self._row(*entry) for entry in enumerate(self.documents))]
        else:
            rows = [f'<tr><td colspan="7">{self._say("No records found.")}</td></tr>']
        return ['<div class="gridView"><table id="SitePH_dgvDocuments">', *rows, "</table></div>"]

    def _row(self, index: int, document: Document) -> str:
        value, day, title, link = document.department, document.date, document.title, document.path
        department = document.department_name or self.departments.get(value, f"Department {value}")
        if not self.english_rows:
            department, title = _marathi_name(value), f"काल्पनिक शासन निर्णय {document.code}"
            link = link.replace("/English/", "/Marathi/", 1)
        serial = (self.view.page - 1) * ROWS_PER_PAGE + index + 1
        date = f"{day.day:02}-{day.month:02}-{day.year:04}"
        texts = (self._number(serial), department, title, document.code, date, document.listed_size)
        cells = "".join(
            f'<td>\r\n\t<span id="SitePH_dgvDocuments_{name}_{index}">{escape(text)}</span>\r\n</td>'
            for name, text in zip(_CELL_IDS, texts, strict=True)
        )
        return (
            f'<tr>{cells}<td>\r\n\t<a href="..{link}" id="SitePH_dgvDocuments_a1_{index}" target="_blank">'
            '<img src="../../Images/pdfIcon.png" alt="PDF File" /></a>\r\n</td></tr>'
        )


def _id(name: str) -> str:
    return name.removeprefix("ctl00$").replace("$", "_")


def _input(kind: str, name: str, value: str = "") -> str:
    shown = f' value="{value}"' if value else ""
    return f'<input type="{kind}" name="{name}"{shown} id="{_id(name)}" />'


def _marathi_name(value: str) -> str:
    return f"काल्पनिक विभाग {value.translate(_DEVANAGARI)}"


@lru_cache(maxsize=256)
def _options(departments: tuple[tuple[str, str], ...], selected: str, english: bool) -> str:
    options = []
    for value, label in departments:
        mark = 'selected="selected" ' if value == selected else ""
        text = label if english else _marathi_name(value)
        options.append(f'<option {mark}value="{escape(value)}">{escape(text)}</option>')
    return "\r\n".join(options)
