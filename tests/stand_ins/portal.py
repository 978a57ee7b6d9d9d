"""The portal with its clerks' edits, recorded pages, and switches for what is unknown about the real one."""

import random
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

from gr_pipeline.sandbox.documents import Document
from gr_pipeline.sandbox.messages import Refusal
from gr_pipeline.sandbox.portal import catalogue, controls, service
from gr_pipeline.sandbox.portal.catalogue import Row
from gr_pipeline.sandbox.portal.files import File
from gr_pipeline.sandbox.portal.markup import Page
from gr_pipeline.sandbox.portal.view_state import View
from gr_pipeline.sandbox.service import Route
from tests.stand_ins import replies
from tests.stand_ins.messages import Reply, Request, ranged, whole
from tests.stand_ins.recorded import RecordedPage
from tests.stand_ins.service import Service

_PADDING_BYTES = 21_000  # 28 KB in base64; real view states are 8 to 37 KB
_REAL_PAGE_LENGTH = 73_000
_FILLER = "<!-- The real page has scripts, menus and a footer here. -->\r\n"


class Catalogue(catalogue.Catalogue):
    def remove(self, document: Document) -> Row:
        rows = self._rows[document.department]
        for at in range(bisect_left(rows, (-document.date.toordinal(),)), len(rows)):
            if rows[at].document == document:
                self._front = None
                return rows.pop(at)
        raise ValueError(f"The portal does not list {document.code}.")

    def replace(self, old: Document, new: Document) -> None:
        self._insert(self.remove(old)._replace(document=new))

    def documents(self) -> list[Document]:
        return [row.document for row in sorted(chain.from_iterable(self._rows.values()))]


class Portal(Service, service.Portal):
    def __init__(self) -> None:
        super().__init__()
        self.dropdown: Literal["lazy", "immediate"] = "lazy"  # lazy: filters at the next pager postback
        self.pager_on_single_page = True
        self.go_applies_filter = True
        self.withheld: set[str] = set()  # these departments get the front list
        self.ranges = True
        self.pad_pages = False
        self.rewrite: Callable[[str], str] | None = None  # edits each listing page; see `drift`
        self.language_lags = False  # the reply to the language button has the rows of the old language
        self.file_everywhere: bytes | None = None  # served in place of every PDF, and of every 404
        self.violations: list[str] = []  # uses of the search form or its CAPTCHA
        self._catalogue = Catalogue()
        self._was_english = False  # before the request that is being answered
        self._recorded: dict[str, list[RecordedPage]] = {}  # by department
        self._recorded_by_state: dict[str, RecordedPage] = {}

    def _more_routes(self) -> list[Route]:
        return [Route("captcha", "GET HEAD POST", r"(?i).*captcha.*", self._not_found)]

    @property
    def documents(self) -> list[Document]:
        """Everything listed, in listing order."""
        with self._lock:
            return self._catalogue.documents()

    def serve_unlisted(self, *documents: Document) -> None:
        """Serve each document's PDF without listing it."""
        with self._lock:
            for document in documents:
                self._files.add(document)

    def unlist(self, document: Document) -> None:
        with self._lock:
            self._catalogue.remove(document)

    def withdraw(self, document: Document) -> None:
        with self._lock:
            self.unlist(document)
            self.set_file(document, None)

    def reupload(self, document: Document, pdf: bytes | Path | None = None) -> Document:
        """Replace a file as the portal's clerks do: the code and the URL gain dots."""
        stem, dot, ending = str(document.file_name).rpartition(".")
        new = replace(document, code=f"{document.code}...", file_name=f"{stem}...{dot}{ending}", pdf=pdf)
        with self._lock:
            self._catalogue.replace(document, new)
            self.set_file(document, None)
            self._files.add(new)
        return new

    def replace_file(self, document: Document, pdf: bytes | Path, size_kb: int | None = None) -> Document:
        """Replace a file at its own URL. The row shows the new file's size, or `size_kb`."""
        new = replace(document, pdf=pdf, size_kb=size_kb)
        with self._lock:
            self._catalogue.replace(document, new)
            self._files.add(new)
        return new

    def serve_recorded(self, value: str, pages: list[str]) -> None:
        """Serve these pages, unaltered, as pages 1, 2, ... of a department's English listing."""
        views = (View(value, value, number, len(pages)) for number in range(1, len(pages) + 1))
        recorded = list(map(RecordedPage.read, pages, views))
        with self._lock:
            self._recorded[value] = recorded
            for page in recorded:
                if page.view_state:
                    self._recorded_by_state[page.view_state] = page
                for location in page.file_locations():
                    self._files.put(location, location)

    def forget_sessions(self) -> None:
        """Expire every cookie, so that each visitor's next page is in Marathi again."""
        with self._lock:
            self._is_english.clear()

    def _arrived(self, request: Request) -> None:
        form = request.form
        if request.route == "captcha":
            self.violations.append("requested the CAPTCHA")
        if controls.SEARCH in (*form, form.get("__EVENTTARGET")):
            self.violations.append("pressed Search")
        boxes = (*controls.TEXT_BOXES, controls.CATEGORY)
        self.violations.extend(f"filled {name}" for name in boxes if form.get(name))

    def _file(self, path: str) -> File | None:
        return self._files.at(path) if self.file_everywhere is None else File(self.file_everywhere, -1)

    def _pdf_reply(self, request: Request, file: File) -> Reply:
        if self.ranges:
            return ranged(request, file.source, file.headers())
        return Reply(200, whole(file.source), file.headers())

    def _listing(self, request: Request) -> Reply:
        self._was_english = self._is_english.get(service.session_of(request), False)
        return super()._listing(request)

    def _posted_from(self, form: dict[str, str]) -> tuple[View, frozenset[str]]:
        recorded = self._recorded_by_state.get(form.get("__VIEWSTATE", ""))
        if recorded is None:
            return super()._posted_from(form)
        if form.get("__EVENTVALIDATION", "") != recorded.event_validation:
            raise Refusal(replies.INVALID_POSTBACK)
        return recorded.view, recorded.controls

    def _after(self, control: str, view: View, form: dict[str, str]) -> View:
        selected = form.get(controls.DROPDOWN, view.selected)
        if control == controls.SEARCH:  # as with a wrong CAPTCHA: the unfiltered list, and no complaint
            return View(selected)
        if control == controls.DROPDOWN and self.dropdown == "immediate":
            return View(selected, selected)
        after = super()._after(control, view, form)
        if control == controls.GO and not self.go_applies_filter:
            return after._replace(applied=view.applied)
        return after

    def _render(self, view: View, english: bool) -> str:
        page = self._recorded_or_made_up(view, english)
        return self.rewrite(page) if self.rewrite else page

    def _recorded_or_made_up(self, view: View, english: bool) -> str:
        applied = "" if view.applied in self.withheld else view.applied
        if english and (recorded := self._recorded.get(applied)):
            if view.selected == applied:
                return recorded[service.within(view.page, len(recorded)) - 1].text
            applied = ""  # a recording cannot show another selection
        page = super()._render(view._replace(applied=applied), english)
        if not self.pad_pages:
            return page
        filler = _FILLER * ((_REAL_PAGE_LENGTH - len(page)) // len(_FILLER))
        return page.replace("</body>", f"{filler}</body>")

    def _page(self, view: View, english: bool) -> Page:
        page = super()._page(view, english)
        view = page.view
        if view.pages == 1 and not self.pager_on_single_page:
            view = view._replace(pages=0)
        padding = random.Random(repr(view)).randbytes(_PADDING_BYTES) if self.pad_pages else b""
        hidden = self._signer.hidden_fields(view, padding)
        english_rows = self._was_english if self.language_lags else english
        return replace(page, view=view, hidden=hidden, english_rows=english_rows)
