"""The internetarchive library's session, made to use our endpoints, our name and no retries of its own."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import requests
from internetarchive import ArchiveSession
from requests.adapters import HTTPAdapter

from gr_pipeline.domain.errors import ServiceFailure
from gr_pipeline.services.http import MOST_REDIRECTS, USER_AGENT
from gr_pipeline.settings import Settings, is_loopback

# The library has these built in; the adapter below sends their requests to the configured addresses.
MAIN_HOST = "https://archive.org"
UPLOAD_HOST = "https://s3.us.archive.org"


class _Rewriting(HTTPAdapter):
    def __init__(self, built_in: str, configured: str) -> None:
        super().__init__(max_retries=0)
        self._built_in, self._configured = built_in, configured

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        request.url = self._configured + (request.url or "").removeprefix(self._built_in)
        return super().send(request, *args, **kwargs)


class LibrarySession(ArchiveSession):
    def __init__(self, settings: Settings) -> None:
        keys = dict(zip(("access", "secret"), settings.ia_credentials or (), strict=False))
        super().__init__(config={"s3": keys}, config_file=os.devnull, http_adapter_kwargs={"max_retries": 0})
        # Set here too: the library lets variables of its own override its configuration.
        self.access_key, self.secret_key = keys.get("access", ""), keys.get("secret", "")
        self.headers["User-Agent"] = USER_AGENT  # the library's holds the access key
        self.max_redirects = MOST_REDIRECTS
        self.trust_env = not is_loopback(settings.archive_url)
        self._own_hosts = {urlsplit(url).hostname for url in (settings.archive_url, settings.archive_s3_url)}
        self._may_leave_loopback = self.trust_env
        self.mount(f"{MAIN_HOST}/", _Rewriting(MAIN_HOST, settings.archive_url))
        self.mount(f"{UPLOAD_HOST}/", _Rewriting(UPLOAD_HOST, settings.archive_s3_url))
        logging.getLogger("internetarchive").setLevel(logging.CRITICAL + 1)  # it logs the account's name

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """Uploads are often redirected. The keys may follow only to archive.org's own hosts."""
        host = urlsplit(prepared_request.url or "").hostname or ""
        if host not in self._own_hosts and not (self._may_leave_loopback and host.endswith(".archive.org")):
            raise ServiceFailure("foreign_redirect", f"archive.org redirects to {host}, which gets no keys")


@contextmanager
def library_failures() -> Iterator[None]:
    """The library's exceptions carry the request, keys included, so none may travel further."""
    try:
        yield
    except requests.Timeout as error:
        raise ServiceFailure("timeout", type(error).__name__) from None
    except requests.RequestException as error:
        raise ServiceFailure("connection_failed", type(error).__name__) from None
