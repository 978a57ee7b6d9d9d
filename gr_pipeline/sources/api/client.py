"""An `ApiSource` as the pipeline sees it: listings that are read by cursor, and files."""

from functools import partial

import httpx

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.listing import Department
from gr_pipeline.domain.record import Download
from gr_pipeline.domain.transfer import Origin, Receiver
from gr_pipeline.ports import KeepPage
from gr_pipeline.services.http import PRODUCT, new_client
from gr_pipeline.services.pacing import Pacer
from gr_pipeline.sources.api.blocks import BlockWatch
from gr_pipeline.sources.api.files import SourceFiles, origin_of
from gr_pipeline.sources.api.listing import ApiListing
from gr_pipeline.sources.api.quota import Quota
from gr_pipeline.sources.api.requests import JsonRequests
from gr_pipeline.sources.api.source import ApiSource, Key
from gr_pipeline.sources.surroundings import Surroundings


class ApiClient:
    """The client of an archive's source."""

    connections = 1  # limits are for each user, so more would gain nothing

    def __init__(self, source: ApiSource, context: Surroundings) -> None:
        settings, config, stop = context.settings, context.config, context.stop
        self._source = source
        self._settings, self._config, self._now = settings, config, context.now
        self._quota_file = context.workspace.quota
        self.departments = source.chosen_collections()
        self.overlap = None if source.order == "none" else source.overlap
        self.replaces_files = source.replaces_files
        self._url, files_url = source.url, source.files_url
        _check_addresses(self._url, files_url, *(f"https://{host}" for host in config.hosts))
        self._client = new_client(self._url, settings.timeout_seconds)
        self._client.headers["User-Agent"] = f"{PRODUCT} {self._contact()}"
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

    def listing(self, department: Department | None, keep: KeepPage, known_total: int = 0) -> ApiListing:
        assert department and self._quota, "start_crawl comes first, and there is no front list"
        kept = partial(keep, department.code)
        get = JsonRequests(
            self._client, self._url, self._credential(), self._pacer, self._quota, self._watch, kept
        )
        source = type(self._source)(self._config, get, self._source.date_of(self._now()))
        return ApiListing(source, department, get, self._files)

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
        key = self._source.key
        if key is None:
            return None
        secret = self._settings.secret(key.variable)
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
        contact = self._settings.secret(variable)
        if "@" not in contact:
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
