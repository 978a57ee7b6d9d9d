"""The internetarchive library's session, made to use our endpoints, our name and no retries of its own."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from internetarchive import ArchiveSession
from requests.adapters import HTTPAdapter

from gr_pipeline.domain.errors import ServiceFailure
from gr_pipeline.services.certificates import certificate_failure, certificate_file
from gr_pipeline.services.deadline import Deadline
from gr_pipeline.services.http import MOST_REDIRECTS, USER_AGENT, declared_length, read_body
from gr_pipeline.services.stop_signal import StopSignal
from gr_pipeline.settings import Settings, is_loopback

# The library has these built in; the adapter below sends their requests to the configured addresses.
MAIN_HOST = "https://archive.org"
UPLOAD_HOST = "https://s3.us.archive.org"
_BLOCK = 65_536


class _Adapter(HTTPAdapter):
    """Sends a request to the configured address, and reads its reply within a deadline and a size limit."""

    def __init__(self, stop: StopSignal, built_in: str = "", configured: str = "") -> None:
        super().__init__(max_retries=0)
        self._stop, self._built_in, self._configured = stop, built_in, configured

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        request.url = self._configured + (request.url or "").removeprefix(self._built_in)
        kwargs["verify"] = certificate_file() or kwargs.get("verify", True)  # requests ignores the variable
        start = partial(super().send, request, *args, **kwargs)
        deadline = Deadline(self._stop, kwargs["timeout"], declared_length(request.headers) or 0)
        return deadline.wait_for(lambda: self._read_whole(start()))

    def _read_whole(self, response: requests.Response) -> requests.Response:
        with closing(response.raw) as raw:
            blocks = iter(partial(raw.read1, _BLOCK, decode_content=True), b"")
            response.raw = BytesIO(read_body(response.headers, blocks, self._stop))
        response.content  # noqa: B018 - read now, since the library closes an upload's reply unread
        return response


class LibrarySession(ArchiveSession):
    """The library's session, with our addresses, credentials and limits.

    The session through which every request to archive.org's API goes.
    """

    def __init__(self, settings: Settings, stop: StopSignal) -> None:
        keys = dict(zip(("access", "secret"), settings.ia_credentials or (), strict=False))
        super().__init__(config={"s3": keys}, config_file=os.devnull, http_adapter_kwargs={"max_retries": 0})
        # Set here too: the library lets variables of its own override its configuration.
        self.access_key, self.secret_key = keys.get("access", ""), keys.get("secret", "")
        self.headers["User-Agent"] = USER_AGENT  # the library's holds the access key
        self.max_redirects = MOST_REDIRECTS
        self.trust_env = not is_loopback(settings.archive_url)
        self._own_hosts = {urlsplit(url).hostname for url in (settings.archive_url, settings.archive_s3_url)}
        self._may_leave_loopback = self.trust_env
        for scheme in ("http://", "https://"):  # where redirects lead
            self.mount(scheme, _Adapter(stop))
        self.mount(f"{MAIN_HOST}/", _Adapter(stop, MAIN_HOST, settings.archive_url))
        self.mount(f"{UPLOAD_HOST}/", _Adapter(stop, UPLOAD_HOST, settings.archive_s3_url))
        logging.getLogger("internetarchive").setLevel(logging.CRITICAL + 1)  # it logs the account's name

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        """requests would turn a write into a GET, and the 200 of an outage page would pass for its reply."""
        if resp.request.method != "GET" and resp.status_code not in (307, 308):
            return None
        return super().get_redirect_target(resp)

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
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise ServiceFailure("timeout", type(error).__name__) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise certificate_failure(error) or ServiceFailure(
            "connection_failed", type(error).__name__
        ) from None
