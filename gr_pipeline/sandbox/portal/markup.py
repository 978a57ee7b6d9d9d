"""The listing page, in the style of the server's own output: CRLF, no tbody, `&#39;` in links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from gr_pipeline.sandbox.documents import Document
from gr_pipeline.sandbox.portal import controls
from gr_pipeline.sandbox.portal.view_state import View

_DEVANAGARI = str.maketrans("0123456789", "०१२३४५६७८९")
_CELL_IDS = ("lblSN", "Label6", "Label1", "Label2", "Label7", "lblFileSize")
_HEADINGS = ("SN", "Department Name", "Title", "Unique Code", "G.R. Date", "File Size (KB)", "Download")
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
            _input("image", controls.FONT_SIZE),
            _input("submit", controls.LANGUAGE, other),
            _input("submit", controls.LOGIN, "Login"),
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
            f'<select name="{controls.DROPDOWN}" id="{_id(controls.DROPDOWN)}" onchange="javascript:'
            f'setTimeout(&#39;__doPostBack(\\&#39;{controls.DROPDOWN}\\&#39;,\\&#39;\\&#39;)&#39;, 0)">',
            f'<option value="">{self._say("-- Select --")}</option>',
            _options(tuple(self.departments.items()), self.view.selected, self.english),
            "</select>",
            f'<select name="{controls.CATEGORY}" id="{_id(controls.CATEGORY)}">',
            '<option selected="selected" value="">-- All --</option><option value="2">GR</option></select>',
            f'<input type="radio" name="{controls.DATE_FILTER}" value="1" checked="checked" />',
            f'<input type="radio" name="{controls.DATE_FILTER}" value="2" />',
            *(_input("text", name) for name in controls.TEXT_BOXES),
            '<img id="SitePH_ImgCaptcha" src="../Site/Information/captcha.aspx" />',
            '<input type="image" src="../../Images/Refresh.png" alt="Refresh Captcha" />',
            _input("submit", controls.SEARCH, self._say("Search")),
            _input("submit", controls.RESET, self._say("Reset")),
            "</div>",
        ]

    def _pager(self) -> list[str]:
        page, pages = self.view.page, self.view.pages
        links = controls.pager_links(page, pages).items()
        return [
            '<div id="SitePH_pager"><div class="pagination">',
            f"{self._say('Total Records')} : {self._label('lblTotalRecords', self.total)}",
            f"{self._say('Page No.')} : {_input('text', controls.PAGE_BOX, str(page))}",
            f"/ {self._label('lblTotalPages', pages)}",
            _input("submit", controls.GO, self._say("Go")),
            *(self._link(name, to) for name, to in links if to < page),
            self._label("lblCurrentPageNo", page),
            *(self._link(name, to) for name, to in links if to > page),
            "</div></div>",
        ]

    def _label(self, name: str, number: int) -> str:
        return f'<span id="SitePH_ucPaging_{name}">{self._number(number)}</span>'

    def _link(self, name: str, to: int) -> str:
        label = self._say(_LINK_LABELS[name]) if name in _LINK_LABELS else self._number(to)
        postback = f"javascript:__doPostBack(&#39;{controls.PAGER}{name}&#39;,&#39;&#39;)"
        return f'<a id="SitePH_ucPaging_{name}" href="{postback}">{label}</a>'

    def _grid(self) -> list[str]:
        if self.documents:
            headings = "".join(f'<th scope="col">{self._say(heading)}</th>' for heading in _HEADINGS)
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
        serial = (self.view.page - 1) * controls.ROWS_PER_PAGE + index + 1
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
