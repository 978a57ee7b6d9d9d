"""An `ApiSource` as the pipeline sees it: listings that are read by cursor, and files."""

from datetime import date
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import httpx

from gr_pipeline.domain.archive_config import ArchiveConfig
from gr_pipeline.domain.errors import ServiceFailure, UsageError
from gr_pipeline.domain.listing import CursorPage, Department, ListedGR
from gr_pipeline.domain.record import Download
from gr_pipeline.domain.transfer import Origin, Receiver
from gr_pipeline.ports import KeepPage
from gr_pipeline.services.http import PRODUCT, new_client
from gr_pipeline.services.pacing import Pacer
from gr_pipeline.sources.api.blocks import BlockWatch
from gr_pipeline.sources.api.conventions import collections_of
from gr_pipeline.sources.api.files import SourceFiles, origin_of
from gr_pipeline.sources.api.quota import Quota
from gr_pipeline.sources.api.registry import source_named
from gr_pipeline.sources.api.requests import JsonRequests
from gr_pipeline.sources.api.source import ApiSource, Document, Key
from gr_pipeline.sources.surroundings import Surroundings

_LONGEST_TITLE = 5000  # a line of the ledger has a limit


class ApiClient:
    """The client of an archive's source."""

    connections = 1  # limits are for each user, so more would gain nothing

    def __init__(self, context: Surroundings) -> None:
        settings, config, stop = context.settings, context.config, context.stop
        source = self._source = source_named(config.source)
        self._settings, self._config, self._now = settings, config, context.now
        self._quota_file = context.workspace.quota
        self.departments = collections_of(source, config)
        self.overlap = None if source.order == "none" else source.overlap
        self.replaces_files = source.replaces_files
        self._url, files_url = source.addresses(config)
        _check_addresses(self._url, files_url, *(f"https://{host}" for host in config.hosts))
        self._client = new_client(self._url, settings.timeout_seconds)
        self._client.headers["User-Agent"] = f"{PRODUCT} ({self._contact()})"
        self._pacer, self._watch = Pacer(source.interval, settings.pace_for(self._url), stop), BlockWatch()
        hosts = (*source.hosts, *config.hosts)
        self._files = SourceFiles(self._client, self._pacer, self._watch, (self._url, files_url), hosts)
        self._quota: Quota | None = None

    @property
    def is_held(self) -> bool:
        return self._pacer.is_held

    def start_crawl(self, *, dry_run: bool) -> None:
        self._credential()
        limits = self._config.limits or self._source.limits
        self._quota = Quota(limits, self._quota_file, self._pacer, self._now, saves=not dry_run)

    def listing(self, department: Department | None, keep: KeepPage, known_total: int = 0) -> "ApiListing":
        assert department and self._quota, "start_crawl comes first, and there is no front list"
        kept = partial(keep, department.code)
        get = JsonRequests(
            self._client, self._url, self._credential(), self._pacer, self._quota, self._watch, kept
        )
        source = self._source(self._config, get, self._config.conventions.date_of(self._now()))
        return ApiListing(source, department, get, self._files, self._config)

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return self._files.fetch(url, receiver)

    def allows(self, url: str) -> bool:
        try:
            return self._files.allows(httpx.URL(url))
        except (httpx.InvalidURL, ValueError):
            return False

    def may_differ(self, url: str, known: Download) -> bool:
        return self._files.may_differ(url, known)

    def _credential(self) -> tuple[Key, str] | None:
        if not (key := self._source.key):
            return None
        if not (secret := self._settings.secret(key.variable)):
            raise UsageError(
                f"{self._source.title} needs a key. Set {key.variable} in the environment or in .env; "
                f"{key.how_to_get}."
            )
        return key, secret

    def _contact(self) -> str:
        if not (variable := self._source.contact_variable):
            return "archives public documents"
        if "@" not in (contact := self._settings.secret(variable)):
            raise UsageError(
                f"{self._source.title} wants to know who asks. Set {variable}, in the environment or in "
                '.env, to your organisation and e-mail address, as in "Example Library admin@example.org".'
            )
        return contact


def _check_addresses(*addresses: str) -> None:
    for address in addresses:
        try:
            origin_of(httpx.URL(address))
        except (httpx.InvalidURL, ValueError) as error:
            raise UsageError(f"{address!r} cannot be asked ({error}). Correct it in archive.toml.") from None


def _storable(text: str) -> str:
    return text[:_LONGEST_TITLE].encode(errors="replace").decode()  # JSON can hold half a character


class ApiListing:
    """One collection, as rows for the ledger."""

    def __init__(
        self,
        source: ApiSource,
        department: Department,
        get: JsonRequests,
        files: SourceFiles,
        config: ArchiveConfig,
    ) -> None:
        self._config = config
        self._source, self._department, self._get, self._files = source, department, get, files

    @property
    def failed_tries(self) -> int:
        return self._get.failed_tries

    def page_at(self, cursor: Any, since: date | None) -> CursorPage:
        source = self._source
        try:
            page = source.page(self._department.value, since, cursor)
            warnings = [page.warning] if page.warning else []
            wanted = [it for it in page.documents if not self._is_before(it, since)]
            rows = [self._row(document, warnings) for document in wanted]
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            detail = f"{source.title} has answered in an unknown form ({type(error).__name__}: {error})"
            raise ServiceFailure("unreadable_reply", detail) from None
        if not (cursor or page.cursor or page.documents) and since == self._config.since:
            # Most APIs answer a misspelt collection with an empty list.
            warnings.append(
                f"{self._department.value} lists nothing. Check `collections` and `since` in archive.toml."
            )
        has_passed = bool(page.documents) and not wanted  # for a source that cannot leave out older ones
        return CursorPage(rows, None if has_passed else page.cursor, warnings)

    def _is_before(self, document: Document, since: date | None) -> bool:
        day = {"date": document.day, "change": document.changed, "none": None}[self._source.order]
        return day is not None and since is not None and day < since

    def _row(self, document: Document, warnings: list[str]) -> ListedGR:
        if not document.id.strip():
            raise ValueError("a document has no id")
        licence = None
        if self._source.licences_differ:
            licence = _storable(document.licence or "").strip()
        url, file_type = self._file_of(document, licence, warnings)
        name = _storable(document.collection_name or self._department.name)
        title = _storable(document.title or "")
        return ListedGR(name, title, document.id, document.day, url, file_type=file_type, licence=licence)

    def _file_of(
        self, document: Document, licence: str | None, warnings: list[str]
    ) -> tuple[str, str | None]:
        """A file that may not be fetched is left out of the row, so that no stage asks for it."""
        types, address = self._source.file_types, (document.url or "").strip()
        try:
            url = httpx.URL(address)
        except (httpx.InvalidURL, ValueError):
            url = httpx.URL()
        ending = PurePosixPath(url.path).suffix[1:].lower()
        file_type = document.file_type or (types[0] if len(types) == 1 else ending)
        if not address or file_type not in types:
            return "", None
        if not self._config.allows_licence(licence):
            under = f"the licence {licence[:200]!r}" if licence else "no stated licence"
            warnings.append(
                f"Files under {under} are not fetched: that is not in `licences` in archive.toml."
            )
        elif self._files.allows(url):
            return str(url), file_type
        elif url.scheme in ("http", "https") and url.host and not url.userinfo:
            warnings.append(
                f"Files on {url.netloc.decode()} are not fetched. To fetch them, add that host to `hosts` "
                "in archive.toml, and run monthly."
            )
        else:
            warnings.append(f"{document.id[:60]!r} is listed without its file, whose address cannot be used.")
        return "", None
