"""A stand-in for the GR portal, with its clerks' edits, recorded pages, and switches for what is unknown."""

import hashlib
import html
import math
import random
import re
import secrets
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from email.utils import formatdate
from itertools import chain, count
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from gr_pipeline.sandbox.documents import UPLOAD_PATH
from gr_pipeline.sandbox.portal import DROPDOWN, GO, LISTING_PATH, PAGE_BOX, PAGER, ROWS_PER_PAGE
from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS
from tests.stand_ins import replies
from tests.stand_ins.documents import Document, made_up_pdf
from tests.stand_ins.messages import Refusal, Reply, Request, ranged, whole
from tests.stand_ins.portal_page import (
    ALWAYS_SHOWN,
    CATEGORY,
    LANGUAGE,
    RESET,
    SEARCH,
    TEXT_BOXES,
    Page,
    Signer,
    View,
    buttons_pressed,
    pager_links,
)
from tests.stand_ins.service import Route, Service

FRONT_LIST_DAYS = 7
_FIRST_UPLOAD = 1_700_000_000
_SESSION_COOKIE = re.compile(r"ASP\.NET_SessionId=(\w+)")
_CONTROL = re.compile(r"ctl00(?:\$\w+)+")
_LINK = re.compile(f'href="[^"]*{UPLOAD_PATH}([^"]+)"')
_PADDING_BYTES = 21_000  # 28 KB in base64; real view states are 8 to 37 KB
_REAL_PAGE_LENGTH = 73_000
_FILLER = "<!-- The real page has scripts, menus and a footer here. -->\r\n"


class Row(NamedTuple):
    age: int  # the negated date, so that the newest sorts first
    arrival: int
    document: Document


class Catalogue:
    """What the portal lists, kept in listing order so that a page is only a slice."""

    def __init__(self) -> None:
        self._rows: defaultdict[str, list[Row]] = defaultdict(list)
        self._arrivals = count()
        self._front: list[Row] | None = None

    def add(self, document: Document) -> None:
        self._insert(Row(-document.date.toordinal(), next(self._arrivals), document))

    def listing(self, department: str) -> list[Row]:
        """A department's rows or, for "", the front list."""
        if department:
            return self._rows[department]
        if self._front is None:
            listings = [rows for rows in self._rows.values() if rows]
            too_old = min((rows[0].age for rows in listings), default=0) + FRONT_LIST_DAYS + 1
            self._front = sorted(row for rows in listings for row in rows[: bisect_left(rows, (too_old,))])
        return self._front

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

    def _insert(self, row: Row) -> None:
        insort(self._rows[row.document.department], row)
        self._front = None


@dataclass(frozen=True)
class File:
    source: bytes | Path
    version: int

    @property
    def content(self) -> bytes:
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source

    def headers(self) -> dict[str, str]:
        if isinstance(self.source, Path):
            status = self.source.stat()
            tag = f"{status.st_mtime_ns:x}{status.st_size:x}"
        else:
            tag = hashlib.sha256(self.source).hexdigest()[:16]
        return {
            "Content-Type": "application/pdf",
            "ETag": f'"{tag}:0"',
            "Last-Modified": formatdate(_FIRST_UPLOAD + self.version, usegmt=True),
        }


class Files:
    """Files by `folder/name`, ignoring case as IIS does."""

    def __init__(self) -> None:
        # A string stands for the PDF made up from it, which is built only when asked for.
        self._sources: dict[str, bytes | Path | str] = {}
        self._versions: dict[str, int] = {}

    def add(self, document: Document) -> None:
        self.put(document.location, document.location if document.pdf is None else document.pdf)

    def put(self, location: str, source: bytes | Path | str | None) -> None:
        key = location.lower()
        if self._sources.pop(key, None) is not None:
            self._versions[key] = self._versions.get(key, 0) + 1
        if source is not None:
            self._sources[key] = source

    def at(self, path: str) -> File | None:
        decoded, prefix = unquote(path).lower(), unquote(UPLOAD_PATH).lower()
        if not decoded.startswith(prefix):
            return None
        key = decoded.removeprefix(prefix)
        if key not in self._sources and key.startswith("marathi/"):
            key = key.replace("marathi/", "english/", 1)
        source = self._sources.get(key)
        if source is None:
            return None
        return File(made_up_pdf(source) if isinstance(source, str) else source, self._versions.get(key, 0))


@dataclass(frozen=True)
class RecordedPage:
    """What the portal must know about a recorded page to accept postbacks from it."""

    text: str
    view: View
    view_state: str
    event_validation: str
    controls: frozenset[str]

    @classmethod
    def read(cls, text: str, view: View) -> "RecordedPage":
        controls = frozenset(_CONTROL.findall(text))
        return cls(text, view, _hidden(text, "__VIEWSTATE"), _hidden(text, "__EVENTVALIDATION"), controls)

    def file_locations(self) -> list[str]:
        return [unquote(html.unescape(link)) for link in _LINK.findall(self.text)]


def _hidden(text: str, name: str) -> str:
    found = re.search(f'<input[^>]* name="{name}"[^>]* value="([^"]*)"', text)
    return html.unescape(found[1]) if found else ""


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
        if SEARCH in (*form, form.get("__EVENTTARGET")):
            self.violations.append("pressed Search")
        boxes = (*TEXT_BOXES, CATEGORY)
        self.violations.extend(f"filled {name}" for name in boxes if form.get(name))

    def _file(self, path: str) -> File | None:
        return self._files.at(path) if self.file_everywhere is None else File(self.file_everywhere, -1)

    def _not_found(self, request: Request) -> Reply:
        return replies.FILE_NOT_FOUND

    def _pdf(self, request: Request) -> Reply:
        file = self._file(request.path)
        if file is None or request.method == "HEAD":
            return replies.FILE_NOT_FOUND
        if self.ranges:
            return ranged(request, file.source, file.headers())
        return Reply(200, whole(file.source), file.headers())

    def _listing(self, request: Request) -> Reply:
        session, headers = _session_of(request), {}
        if session not in self._is_english:
            session = secrets.token_hex(12)
            self._is_english[session] = False
            headers["Set-Cookie"] = f"ASP.NET_SessionId={session}; path=/; HttpOnly"
        view, was_english = View(), self._is_english[session]
        if request.method == "POST":
            view, control = self._validate(request.form)
            if control == LANGUAGE:
                self._is_english[session] = not was_english
            view = self._after(control, view, request.form)
        english = self._is_english[session]
        page = self._page(view, english, english_rows=was_english if self.language_lags else english)
        return Reply.html(self.rewrite(page) if self.rewrite else page, headers=headers)

    def _posted_from(self, form: dict[str, str]) -> tuple[View, frozenset[str]]:
        """The page that a form comes from, and the controls that it shows."""
        recorded = self._recorded_by_state.get(form.get("__VIEWSTATE", ""))
        if recorded:
            if form.get("__EVENTVALIDATION", "") != recorded.event_validation:
                raise Refusal(replies.INVALID_POSTBACK)
            return recorded.view, recorded.controls
        view = self._signer.view_in(form)
        pager = (*pager_links(view.page, view.pages), "btnGo") if view.pages else ()
        return view, ALWAYS_SHOWN | {PAGER + name for name in pager}

    def _validate(self, form: dict[str, str]) -> tuple[View, str]:
        """The page that was posted from, and the one control on it that was used."""
        view, shown = self._posted_from(form)
        used = (buttons_pressed(form) | {form.get("__EVENTTARGET", "")}) - {""}
        chosen = form.get(DROPDOWN, "")
        if len(used) > 1 or not used <= shown or (chosen and chosen not in self.departments):
            raise Refusal(replies.INVALID_POSTBACK)
        return view, used.pop() if used else ""

    def _after(self, control: str, view: View, form: dict[str, str]) -> View:
        selected = form.get(DROPDOWN, view.selected)
        if control in (LANGUAGE, RESET):
            return View()
        if control == SEARCH:  # as with a wrong CAPTCHA: the unfiltered list, and no complaint
            return View(selected)
        if control == DROPDOWN and self.dropdown == "immediate":
            return View(selected, selected)
        if control == GO:
            typed = form.get(PAGE_BOX, "").strip()
            page = int(typed) if typed.isdecimal() and len(typed) <= 6 else view.page
            return View(selected, selected if self.go_applies_filter else view.applied, page)
        if control.startswith(PAGER):
            links = pager_links(view.page, view.pages)
            return View(selected, selected, links.get(control.removeprefix(PAGER), view.page))
        return view._replace(selected=selected)

    def _page(self, view: View, english: bool, english_rows: bool) -> str:
        applied = "" if view.applied in self.withheld else view.applied
        recorded = self._recorded.get(applied)
        if english and recorded:
            if view.selected == applied:
                return recorded[_within(view.page, len(recorded)) - 1].text
            applied = ""  # a recording cannot show another selection
        rows = self._catalogue.listing(applied)
        pages = math.ceil(len(rows) / ROWS_PER_PAGE)
        number = _within(view.page, pages)
        if pages == 1 and not self.pager_on_single_page:
            pages = 0
        view = View(view.selected, applied, number, pages)
        shown = [row.document for row in rows[(number - 1) * ROWS_PER_PAGE : number * ROWS_PER_PAGE]]
        padding = random.Random(repr(view)).randbytes(_PADDING_BYTES) if self.pad_pages else b""
        hidden = self._signer.hidden_fields(view, padding)
        page = Page(view, english, hidden, self.departments, shown, len(rows), english_rows).render()
        if not self.pad_pages:
            return page
        filler = _FILLER * ((_REAL_PAGE_LENGTH - len(page)) // len(_FILLER))
        return page.replace("</body>", f"{filler}</body>")


def _session_of(request: Request) -> str:
    cookie = _SESSION_COOKIE.search(request.headers.get("cookie", ""))
    return cookie[1] if cookie else ""


def _within(page: int, pages: int) -> int:
    return max(min(page, pages), 1)
