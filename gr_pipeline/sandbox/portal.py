"""The demo's GR portal: an English listing with a dropdown and a pager, and the PDFs that it links."""

import math
from html import escape
from urllib.parse import urlsplit

from gr_pipeline.sandbox.documents import Document, made_up_pdf
from gr_pipeline.sandbox.server import Reply, Request, Route, Service
from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS

LISTING_PATH = "/1145/Government-Resolutions"
DROPDOWN = "ctl00$SitePH$ddlDepartmentType"
PAGER = "ctl00$SitePH$ucPaging$"
PAGE_BOX = PAGER + "txtPageNo"
GO = PAGER + "btnGo"
HEADINGS = ("SN", "Department Name", "Title", "Unique Code", "G.R. Date", "File Size (KB)", "Download")
ROWS_PER_PAGE = 10

_PAGE = """<!DOCTYPE html>
<html lang="en-IN"><head><title>Government Resolutions - made-up portal</title></head><body>
<form method="post" action="./Government-Resolutions" id="frmMOLSite">
<select name="{dropdown}">{options}</select>
{pager}
<table id="SitePH_dgvDocuments"><tr>{headings}</tr>{rows}</table>
</form></body></html>
"""


class Portal(Service):
    def __init__(self) -> None:
        super().__init__(
            [
                Route("listing", "GET POST", LISTING_PATH, self._listing),
                Route("pdf", "GET", "/Site/Upload/.+", self._pdf),
            ]
        )
        self.departments = {department.value: department.name for department in DEPARTMENTS}
        self._documents: list[Document] = []
        self._files: dict[str, bytes | None] = {}  # by path

    @property
    def listing_url(self) -> str:
        return self.url + LISTING_PATH

    def url_of(self, document: Document) -> str:
        return self.url + document.path

    def publish(self, *documents: Document) -> None:
        self._documents += documents
        self._documents.sort(key=lambda document: document.date, reverse=True)
        for document in documents:
            self.set_file(document, made_up_pdf(f"Made-up GR {document.code}"))

    def set_file(self, document: Document, pdf: bytes | None) -> None:
        """Change what the document's URL serves (None: 404), leaving its row alone."""
        self._files[document.path] = pdf

    def file_at(self, url: str) -> bytes | None:
        return self._files.get(urlsplit(url).path)

    def _pdf(self, request: Request) -> Reply:
        pdf = self.file_at(request.path)
        if pdf is None:
            return self._not_found(request)
        return Reply(200, pdf, {"Content-Type": "application/pdf"})

    def _listing(self, request: Request) -> Reply:
        selected = request.form.get(DROPDOWN, "")
        page = int(request.form.get(PAGE_BOX, 1))
        if request.form.get("__EVENTTARGET") == PAGER + "lnkNext":
            page += 1
        elif request.form.get("__EVENTTARGET") == PAGER + "lnkPre":
            page -= 1
        listed = [document for document in self._documents if selected in ("", document.department)]
        shown = list(enumerate(listed, 1))[(page - 1) * ROWS_PER_PAGE : page * ROWS_PER_PAGE]
        text = _PAGE.format(
            dropdown=DROPDOWN,
            options=self._options(selected),
            pager=_pager(page, len(listed)),
            headings="".join(f"<th>{heading}</th>" for heading in HEADINGS),
            rows="".join(self._row(serial, document) for serial, document in shown),
        )
        return Reply.html(text)

    def _options(self, selected: str) -> str:
        options = '<option value="">-- Select --</option>'
        for value, name in self.departments.items():
            options += f'<option value="{value}">{escape(name)}</option>'
        return options.replace(f'value="{selected}"', f'selected value="{selected}"')

    def _row(self, serial: int, document: Document) -> str:
        department, day = self.departments[document.department], f"{document.date:%d-%m-%Y}"
        size_kb = math.ceil(len(self._files[document.path] or b"") / 1024)
        texts = (str(serial), department, document.title, document.code, day, str(size_kb))
        cells = "".join(f"<td>{escape(text)}</td>" for text in texts)
        return f'<tr>{cells}<td><a href="..{document.path}">PDF</a></td></tr>'


def _pager(page: int, total: int) -> str:
    pages = math.ceil(total / ROWS_PER_PAGE)
    html = f'<input type="text" name="{PAGE_BOX}" value="{page}" />'
    html += f'<input type="submit" name="{GO}" value="Go" />'
    for name, number in (("lblTotalRecords", total), ("lblTotalPages", pages), ("lblCurrentPageNo", page)):
        html += f'<span id="SitePH_ucPaging_{name}">{number}</span>'
    for name, to in (("lnkPre", page - 1), ("lnkNext", page + 1)):
        if 1 <= to <= pages:
            postback = f"javascript:__doPostBack('{PAGER}{name}','')"
            html += f'<a id="SitePH_ucPaging_{name}" href="{postback}">{to}</a>'
    return html
