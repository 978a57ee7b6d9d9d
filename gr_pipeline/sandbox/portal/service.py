"""The portal's routes: its listing and its PDFs."""

import math
import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from gr_pipeline.sandbox.documents import Document
from gr_pipeline.sandbox.messages import Refusal, Reply, Request
from gr_pipeline.sandbox.portal import controls, errors
from gr_pipeline.sandbox.portal.catalogue import Catalogue
from gr_pipeline.sandbox.portal.files import File, Files
from gr_pipeline.sandbox.portal.markup import Page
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
            ]
        )
        self.departments = {department.value: department.name for department in DEPARTMENTS}
        self._catalogue = Catalogue()
        self._files = Files()
        self._signer = Signer()
        self._is_english: dict[str, bool] = {}  # by session

    @property
    def listing_url(self) -> str:
        return self.url + LISTING_PATH

    def url_of(self, document: Document) -> str:
        return self.url + document.path

    def publish(self, *documents: Document) -> None:
        """List each document after those of its date that are already there."""
        with self._lock:
            for document in documents:
                self._catalogue.add(document)
                self._files.add(document)

    def set_file(self, document: Document, pdf: bytes | Path | None) -> None:
        """Change what the document's URL serves (None: 404), leaving its row alone."""
        with self._lock:
            self._files.put(document.location, pdf)

    def file_at(self, url: str) -> bytes | None:
        """What a GET of this URL's path would bring, whatever its host."""
        with self._lock:
            file = self._file(urlsplit(url).path)
        return None if file is None else file.content

    def _not_found(self, request: Request) -> Reply:
        return errors.FILE_NOT_FOUND

    def _file(self, path: str) -> File | None:
        return self._files.at(path)

    def _pdf(self, request: Request) -> Reply:
        file = self._file(request.path)
        if file is None or request.method == "HEAD":
            return errors.FILE_NOT_FOUND
        return self._pdf_reply(request, file)

    def _pdf_reply(self, request: Request, file: File) -> Reply:
        return Reply(200, file.content, file.headers())

    def _listing(self, request: Request) -> Reply:
        session, headers = session_of(request), {}
        if session not in self._is_english:
            session = secrets.token_hex(12)
            self._is_english[session] = False
            headers["Set-Cookie"] = f"ASP.NET_SessionId={session}; path=/; HttpOnly"
        view = View()
        if request.method == "POST":
            view, control = self._validate(request.form)
            if control == controls.LANGUAGE:
                self._is_english[session] = not self._is_english[session]
            view = self._after(control, view, request.form)
        return Reply.html(self._render(view, self._is_english[session]), headers=headers)

    def _posted_from(self, form: dict[str, str]) -> tuple[View, frozenset[str]]:
        """The page that a form comes from, and the controls that it shows."""
        view = self._signer.view_in(form)
        pager = (*controls.pager_links(view.page, view.pages), "btnGo") if view.pages else ()
        return view, controls.ALWAYS_SHOWN | {controls.PAGER + name for name in pager}

    def _validate(self, form: dict[str, str]) -> tuple[View, str]:
        """The page that was posted from, and the one control on it that was used."""
        view, shown = self._posted_from(form)
        used = (controls.buttons_pressed(form) | {form.get("__EVENTTARGET", "")}) - {""}
        chosen = form.get(controls.DROPDOWN, "")
        if len(used) > 1 or not used <= shown or (chosen and chosen not in self.departments):
            raise Refusal(errors.INVALID_POSTBACK)
        return view, used.pop() if used else ""

    def _after(self, control: str, view: View, form: dict[str, str]) -> View:
        selected = form.get(controls.DROPDOWN, view.selected)
        if control in (controls.LANGUAGE, controls.RESET):
            return View()
        if control == controls.GO:
            typed = form.get(controls.PAGE_BOX, "").strip()
            page = int(typed) if typed.isdecimal() and len(typed) <= 6 else view.page
            return View(selected, selected, page)
        if control.startswith(controls.PAGER):
            links = controls.pager_links(view.page, view.pages)
            return View(selected, selected, links.get(control.removeprefix(controls.PAGER), view.page))
        return view._replace(selected=selected)

    def _render(self, view: View, english: bool) -> str:
        return self._page(view, english).render()

    def _page(self, view: View, english: bool) -> Page:
        rows = self._catalogue.listing(view.applied)
        pages = math.ceil(len(rows) / controls.ROWS_PER_PAGE)
        page = within(view.page, pages)
        view = view._replace(page=page, pages=pages)
        shown = rows[(page - 1) * controls.ROWS_PER_PAGE : page * controls.ROWS_PER_PAGE]
        hidden = self._signer.hidden_fields(view)
        documents = [row.document for row in shown]
        return Page(view, english, hidden, self.departments, documents, len(rows), english_rows=english)


def session_of(request: Request) -> str:
    cookie = _SESSION_COOKIE.search(request.headers.get("cookie", ""))
    return cookie[1] if cookie else ""


def within(page: int, pages: int) -> int:
    return max(min(page, pages), 1)
