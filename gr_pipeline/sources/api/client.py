"""An `ApiSource` as the pipeline sees it: collections that are read by cursor, and files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import httpx

from gr_pipeline.errors import RecordFault, ServiceFailure, UsageError
from gr_pipeline.ledger.source import CursorPage, Department, ListedGR
from gr_pipeline.net.http import PRODUCT, new_client
from gr_pipeline.net.pacing import Breaker, Pacer
from gr_pipeline.ports import KeepPage
from gr_pipeline.sources import Surroundings
from gr_pipeline.sources.api.requests import JsonRequests, Quota, SourceFiles
from gr_pipeline.sources.api.source import ApiSource, Document, Key, Page

_SCHEMES = ("https", "http")
_LONGEST_TITLE = 5000  # a line of the ledger has a limit


class ApiListing:
    """Asks the source for pages, and decides which of their documents and files the archive takes."""

    def __init__(
        self, source: ApiSource, collection: Department, get: JsonRequests, files: SourceFiles
    ) -> None:
        self._source, self._collection, self._get, self._files = source, collection, get, files
        self._config = source.config

    @property
    def failed_tries(self) -> int:
        return self._get.failed_tries

    def page_at(self, cursor: Any, since: date | None) -> CursorPage:
        with self._reading():
            page = self._source.page(self._collection.value, since, cursor)
            wanted = [it for it in page.documents if not self._is_before(it, since)]
            found = CursorPage([], page.cursor)
            if page.warning:
                found.warnings.append(page.warning)
            self._add(wanted, found)
        self._add_details(page.entries, found, Breaker())
        if cursor is None and since == self._config.since and self._may_be_misspelt(page):
            found.warnings.append(
                f"{self._collection.value} lists nothing. Check `collections` and `since` in archive.toml."
            )
        if page.documents and not wanted:  # the listing has passed `since`
            return replace(found, cursor=None)
        return found

    def read_again(self, unread: Mapping[str, Any]) -> CursorPage:
        found = CursorPage([], None)
        self._add_details(unread, found, Breaker(len(unread) + 1))
        return found

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            detail = f"{self._source.title} has answered in an unknown form ({type(error).__name__}: {error})"
            raise ServiceFailure("unreadable_reply", detail) from None

    def _may_be_misspelt(self, page: Page) -> bool:
        """Most APIs answer a misspelt collection with an empty list. One of the usual ones may be empty."""
        is_empty = not (page.cursor or page.documents or page.entries)
        return is_empty and (bool(self._config.collections) or len(self._source.collections) == 1)

    def _is_before(self, document: Document, since: date | None) -> bool:
        if since is None or self._source.filters_by_date:
            return False
        day = {"date": document.day, "change": document.changed}.get(self._source.order)
        return day is not None and day < since

    def _add_details(self, entries: Mapping[str, Any], found: CursorPage, outage: Breaker) -> None:
        """An entry that cannot be read stops no other, unless so many fail that the API must be down."""
        for name, entry in entries.items():
            try:
                with self._reading():
                    self._add([*self._source.details(entry)], found)
            except (RecordFault, ServiceFailure) as failure:
                if isinstance(failure, ServiceFailure) and outage.failed():
                    raise
                found.unread[name] = entry
                found.warnings.append(f"{name} could not be read ({failure.code}). Each crawl tries again.")
            else:
                outage.reset()

    def _add(self, documents: Sequence[Document], found: CursorPage) -> None:
        for document in documents:
            row = self._row(document)
            first = self._with_file(row, document.url or "", document.file_type, found.warnings)
            rows = {self._source.address_of(first.url): first}
            for address in document.other_urls:
                other = self._with_file(row, address, document.file_type, found.warnings)
                if other.url:
                    part = self._source.part_at(other.url)
                    rows.setdefault(self._source.address_of(other.url), replace(other, part=part))
            found.rows.extend(rows.values())

    def _row(self, document: Document) -> ListedGR:
        if not document.id.strip():
            raise ValueError("a document has no id")
        row = ListedGR(
            _storable(document.collection_name or self._collection.name),
            _storable(document.title or ""),
            document.id,
            document.day,
            url="",
            other_date=document.other_day or document.changed,
            item=document.item or "",
        )
        if self._source.licences_differ:
            row = replace(row, licence=_storable(document.licence or "").strip())
        name = _storable(document.department or "").strip()
        if name and not self._source.has_departments:
            raise ValueError("a document names a department, and the source lacks `has_departments = True`")
        if name:
            row = replace(row, department_name=name, department_code=self._source.chosen_department(name))
        return row

    def _with_file(self, row: ListedGR, address: str, file_type: str, warnings: list[str]) -> ListedGR:
        """A file that may not be fetched is left out of the row, so that no stage asks for it."""
        types, address = self._source.file_types, address.strip()
        url = self._resolved(address)
        if not file_type and len(types) == 1:
            file_type = types[0]
        file_type = file_type or PurePosixPath(url.path).suffix[1:].lower()
        if not address or file_type not in types:
            return row
        if not self._config.allows_licence(row.licence):
            under = f"the licence {row.licence[:200]!r}" if row.licence else "no stated licence"
            warnings.append(
                f"Files under {under} are not fetched: that is not in `licences` in archive.toml."
            )
        elif self._files.allows(url):
            return replace(row, url=str(url), file_type=file_type)
        elif url.scheme in _SCHEMES and url.host and not url.userinfo:
            warnings.append(
                f"Files on {url.netloc.decode()} are not fetched. To fetch them, add that host to `hosts` "
                "in archive.toml, and run monthly."
            )
        else:
            shown = address.rpartition("@")[2][:200]  # without a password
            warnings.append(f"{row.code[:60]!r} is listed without its file, since {shown!r} cannot be asked.")
        return row

    def _resolved(self, address: str) -> httpx.URL:
        """An empty URL for what is no address."""
        try:
            url = httpx.URL(address)
            if url.scheme or address.startswith("www."):  # the latter is a host, typed without its scheme
                return url
            return httpx.URL(f"{self._source.files_url}/").join(url)
        except (httpx.InvalidURL, ValueError):
            return httpx.URL()


def _storable(text: str) -> str:
    return text[:_LONGEST_TITLE].encode(errors="replace").decode()  # JSON can hold half a character


class ApiClient(SourceFiles):
    """The client of an archive's source: its files, and a listing for each collection."""

    connections = 1  # limits are for each user, so more would gain nothing

    def __init__(self, source: ApiSource, context: Surroundings) -> None:
        self._source, self._context, settings = source, context, context.settings
        self.departments = source.chosen_collections()
        self.overlap = None if source.order == "none" else source.overlap
        self.replaces_files = source.replaces_files
        pace, hosts = settings.pace_for(source.url), (*source.hosts, *context.config.hosts)
        super().__init__(
            new_client(source.url, settings.timeout_seconds),
            Pacer(source.interval, pace, context.stop, limit=context.limits.of(source.url)),
            [source.url, source.files_url, *(f"{scheme}://{host}" for host in hosts for scheme in _SCHEMES)],
        )
        self._client.headers["User-Agent"] = f"{PRODUCT} {self._contact()}"
        self._quota_pacer = Pacer(0, pace, context.stop, self.pacer)  # a quota holds back no other archive
        self._quota: Quota | None = None

    @property
    def is_held(self) -> bool:
        return self._quota_pacer.is_held

    def start_crawl(self, *, dry_run: bool) -> None:
        self._credential()
        context = self._context
        limits = context.config.limits or self._source.limits
        self._quota = Quota(
            limits, context.workspace.quota, self._quota_pacer, context.now, saves=not dry_run
        )

    def listing(self, department: Department | None, keep: KeepPage, known_total: int = 0) -> ApiListing:
        assert department and self._quota, "start_crawl comes first, and there is no front list"
        kept = partial(keep, department.code)
        get = JsonRequests(
            self._client, self._source.url, self._credential(), self.pacer, self._quota, self._watch, kept
        )
        source = type(self._source)(self._source.config, get, self._source.date_of(self._context.now()))
        return ApiListing(source, department, get, self)

    def _credential(self) -> tuple[Key, str] | None:
        key = self._source.key
        if key is None:
            return None
        secret = self._context.settings.secret(key.variable)
        if not secret:
            raise UsageError(
                f"{self._source.title} needs a key. Set {key.variable} in the environment or in .env; "
                f"{key.how_to_get}."
            )
        return key, secret

    def _contact(self) -> str:
        """A contact gets no brackets, since the SEC asks for a name and then an address."""
        variable = self._source.contact_variable
        if not variable:
            return "(archives public documents)"
        contact = self._context.settings.secret(variable)
        if "@" not in contact:
            raise UsageError(
                f"{self._source.title} wants to know who asks. Set {variable}, in the environment or in "
                '.env, to your organisation and e-mail address, as in "Example Library admin@example.org".'
            )
        return contact
