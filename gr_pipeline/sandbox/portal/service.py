"""The portal's routes, and the switches for what is unknown about the real one."""

import re
import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from gr_pipeline.sandbox import replies
from gr_pipeline.sandbox.documents import Document
from gr_pipeline.sandbox.messages import Refusal, Reply, Request, ranged, whole
from gr_pipeline.sandbox.portal import controls
from gr_pipeline.sandbox.portal.catalogue import Catalogue
from gr_pipeline.sandbox.portal.files import File, Files
from gr_pipeline.sandbox.portal.markup import Page
from gr_pipeline.sandbox.portal.recorded import RecordedPage
from gr_pipeline.sandbox.portal.view_state import Signer, View
from gr_pipeline.sandbox.service import Route, Service
from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS

LISTING_PATH = "/1145/Government-Resolutions"
_SESSION_COOKIE = re.compile(r"ASP\.NET_SessionId=(\w+)")


class Portal(Service):
    def __init__(self) -> None:
        super().__init__(
            [
                Route("listing", "GET POST", LISTING_PATH, self._listing),
                Route("pdf", "GET HEAD", r"(?i)/Site/Upload/(?P<path>.+)", self._pdf),
                Route("captcha", "GET HEAD POST", r"(?i).*captcha.*", self._not_found),
            ]
        )
        self.departments = {department.value: department.name for department in DEPARTMENTS}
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
        self._files = Files()
        self._signer = Signer()
        self._is_english: dict[str, bool] = {}  # by session
        self._recorded: dict[str, list[RecordedPage]] = {}  # by department
        self._recorded_by_state: dict[str, RecordedPage] = {}

    @property
    def listing_url(self) -> str:
        return self.url + LISTING_PATH

    @property
    def documents(self) -> list[Document]:
        """Everything listed, in listing order."""
        with self._lock:
            return self._catalogue.documents()

    def url_of(self, document: Document) -> str:
        return self.url + document.path

    def publish(self, *documents: Document) -> None:
        """List each document after those of its date that are already there."""
        with self._lock:
            for document in documents:
                self._catalogue.add(document)
                self._files.add(document)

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

    def set_file(self, document: Document, pdf: bytes | Path | None) -> None:
        """Change what the document's URL serves (None: 404), leaving its row alone."""
        with self._lock:
            self._files.put(document.location, pdf)

    def file_at(self, url: str) -> bytes | None:
        """What a GET of this URL's path would bring, whatever its host. Not logged, never faulted."""
        with self._lock:
            file = self._file(urlsplit(url).path)
        return None if file is None else Reply(body=whole(file.source)).content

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

    def _not_found(self, request: Request) -> Reply:
        return replies.FILE_NOT_FOUND

    def _file(self, path: str) -> File | None:
        return self._files.at(path) if self.file_everywhere is None else File(self.file_everywhere, -1)

    def _pdf(self, request: Request) -> Reply:
        file = self._file(request.path)
        if file is None or request.method == "HEAD":
            return replies.FILE_NOT_FOUND
        if self.ranges:
            return ranged(request, file.source, file.headers())
        return Reply(200, whole(file.source), file.headers())

    def _listing(self, request: Request) -> Reply:
        cookie = _SESSION_COOKIE.search(request.headers.get("cookie", ""))
        session, headers = cookie[1] if cookie else "", {}
        if session not in self._is_english:
            session = secrets.token_hex(12)
            self._is_english[session] = False
            headers["Set-Cookie"] = f"ASP.NET_SessionId={session}; path=/; HttpOnly"
        view, was_english = View(), self._is_english[session]
        if request.method == "POST":
            view, control = self._validate(request.form)
            if control == controls.LANGUAGE:
                self._is_english[session] = not self._is_english[session]
            view = self._after(control, view, request.form)
        english = self._is_english[session]
        page = self._render(view, english, was_english if self.language_lags else english)
        return Reply.html(self.rewrite(page) if self.rewrite else page, headers=headers)

    def _validate(self, form: dict[str, str]) -> tuple[View, str]:
        """The page that was posted from, and the one control on it that was used."""
        if recorded := self._recorded_by_state.get(form.get("__VIEWSTATE", "")):
            if form.get("__EVENTVALIDATION", "") != recorded.event_validation:
                raise Refusal(replies.INVALID_POSTBACK)
            view, shown = recorded.view, recorded.controls
        else:
            view = self._signer.view_in(form)
            pager = (*controls.pager_links(view.page, view.pages), "btnGo") if view.pages else ()
            shown = controls.ALWAYS_SHOWN | {controls.PAGER + name for name in pager}
        used = (controls.buttons_pressed(form) | {form.get("__EVENTTARGET", "")}) - {""}
        chosen = form.get(controls.DROPDOWN, "")
        if len(used) > 1 or not used <= shown or (chosen and chosen not in self.departments):
            raise Refusal(replies.INVALID_POSTBACK)
        return view, used.pop() if used else ""

    def _after(self, control: str, view: View, form: dict[str, str]) -> View:
        selected = form.get(controls.DROPDOWN, view.selected)
        if control in (controls.LANGUAGE, controls.RESET):
            return View()
        if control == controls.SEARCH:  # as with a wrong CAPTCHA: the unfiltered list, and no complaint
            return View(selected)
        if control == controls.DROPDOWN and self.dropdown == "immediate":
            return View(selected, selected)
        if control == controls.GO:
            typed = form.get(controls.PAGE_BOX, "").strip()
            page = int(typed) if typed.isdecimal() and len(typed) <= 6 else view.page
            return View(selected, selected if self.go_applies_filter else view.applied, page)
        if control.startswith(controls.PAGER):
            links = controls.pager_links(view.page, view.pages)
            return View(selected, selected, links.get(control.removeprefix(controls.PAGER), view.page))
        return view._replace(selected=selected)

    def _render(self, view: View, english: bool, english_rows: bool) -> str:
        applied = "" if view.applied in self.withheld else view.applied
        if english and (recorded := self._recorded.get(applied)):
            if view.selected == applied:
                return recorded[_within(view.page, len(recorded)) - 1].text
            applied = ""  # a recording cannot show another selection
        rows = self._catalogue.listing(applied)
        pages = -(-len(rows) // controls.ROWS_PER_PAGE)
        page = _within(view.page, pages)
        view = View(view.selected, applied, page, pages if pages > 1 or self.pager_on_single_page else 0)
        shown = rows[(page - 1) * controls.ROWS_PER_PAGE : page * controls.ROWS_PER_PAGE]
        hidden = self._signer.hidden_fields(view, self.pad_pages)
        documents = [row.document for row in shown]
        listing = Page(view, english, hidden, self.departments, documents, len(rows), english_rows)
        return listing.render(self.pad_pages)


def _within(page: int, pages: int) -> int:
    return max(min(page, pages), 1)
