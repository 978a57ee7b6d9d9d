"""One commit through huggingface_hub: its process-wide switches, and its exceptions as our failures."""

import logging
import math
import re
import resource
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import Context, copy_context
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import CommitOperationAdd, HfApi, constants, set_client_factory
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]
from huggingface_hub.utils._http import default_client_factory
from huggingface_hub.utils._xet import abort_xet_session

from gr_pipeline.errors import Busy, Failure, Interrupted, RecordFault, ServiceFailure, StopStage
from gr_pipeline.holders.hub.replies import FIRST_WAIT, refusal, unexpected
from gr_pipeline.net.evidence import recording
from gr_pipeline.net.http import (
    LARGEST_REPLY,
    Deadline,
    certificate_failure,
    declared_length,
    following_redirects,
    outage_page,
    read_whole,
    trusted_certificates,
)
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import Settings, is_loopback, temporary_environment

_RETRIED_BY_THE_LIBRARY = re.compile(r"/preupload/|/lfs/")
# Xet's requests are hidden from us and it reads any reply whole, so the commit as a whole has the limits.
_TIMEOUTS_FOR_XET = 10
_ROOM_FOR_XET = 4  # the memory that it may add, in multiples of the commit and the largest reply
_library = threading.Lock()  # an abandoned commit keeps the library's switches until it has ended


class _Client(httpx2.Client):
    """Gives each of the library's requests a deadline and a size limit, and gives all up once `ended`."""

    def __init__(self, settings: Settings, stop: StopSignal, ended: threading.Event, caller: Context) -> None:
        super().__init__(verify=trusted_certificates(), trust_env=not is_loopback(settings.hf_endpoint))
        self._seconds, self._stop, self._ended = settings.timeout_seconds, stop, ended
        self._caller = caller  # the library's threads have no context, and would keep no evidence

    def send(self, request: httpx2.Request, **_options: Any) -> httpx2.Response:
        reply = self._caller.copy().run(following_redirects, self._send_one, request)
        if outage := outage_page(reply.status_code, reply.content):
            raise unexpected(outage.detail)
        return reply

    def _send_one(self, request: httpx2.Request) -> httpx2.Response:
        request.extensions["timeout"] = httpx2.Timeout(self._seconds).as_dict()
        start = partial(super().send, request, stream=True)
        deadline = Deadline(self._stop, self._seconds, declared_length(request.headers) or 0)
        try:
            # The library's own threads wait here, and would hold up the program's exit.
            with recording(request) as exchange:
                return deadline.wait_for(
                    lambda: read_whole(start(), exchange, self._stop), self._check_wanted
                )
        except httpx2.ConnectError as error:
            raise certificate_failure(error) or error from error.__cause__
        except ServiceFailure as failure:
            if failure.code == "timeout":  # in the form that the library repeats
                raise httpx2.ReadTimeout(failure.detail, request=request) from None
            raise

    def _check_wanted(self) -> None:
        if self._ended.is_set():
            raise Interrupted


def create_commit(
    settings: Settings,
    stop: StopSignal,
    backend: str,
    files: Mapping[str, Path | bytes],
    message: str,
    parent: str | None,
) -> str:
    ended = threading.Event()
    client = partial(_Client, settings, stop, ended, copy_context())

    def commit() -> str:
        with _library, _library_set_up(settings, backend, client):
            try:
                return _commit(settings, backend, files, message, parent)
            finally:
                ended.set()

    size = sum(map(_size, files.values()))
    seconds = most_memory = math.inf
    if backend == "xet":
        seconds = settings.timeout_seconds * _TIMEOUTS_FOR_XET
        most_memory = _peak_memory() + _ROOM_FOR_XET * (size + LARGEST_REPLY)

    def check_memory() -> None:
        if _peak_memory() > most_memory:
            raise ServiceFailure("reply_too_large", "a reply was too large, and was filling the memory")

    try:
        return Deadline(stop, seconds, size).wait_for(commit, check_memory)
    except ServiceFailure as failure:
        if ended.is_set():
            raise
        raise StopStage("xet_failed", failure.detail) from None
    finally:
        if not ended.is_set():
            ended.set()
            abort_xet_session()  # type: ignore[no-untyped-call]


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _size(content: Path | bytes) -> int:
    if isinstance(content, bytes):
        return len(content)
    return content.stat().st_size if content.is_file() else 0  # the library reports a missing one


@contextmanager
def _library_set_up(settings: Settings, backend: str, client: Callable[[], _Client]) -> Iterator[None]:
    """The library has no timeout of its own, and its telemetry goes to the environment's endpoint."""
    local = is_loopback(settings.hf_endpoint)
    with ExitStack() as stack:
        for name, value in (("HF_HUB_DISABLE_TELEMETRY", True), ("HF_HUB_DISABLE_XET", backend == "lfs")):
            stack.callback(setattr, constants, name, getattr(constants, name))
            setattr(constants, name, value)
        if local:  # Xet has its own HTTP client, and a proxy cannot reach this machine's ports
            stack.enter_context(temporary_environment({"NO_PROXY": "localhost,127.0.0.0/8,::1"}))
        logger = logging.getLogger("huggingface_hub")  # its warnings quote signed upload addresses
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        if constants.HF_HUB_DISABLE_PROGRESS_BARS is None:
            stack.enter_context(disable_progress_bars())
        stack.callback(set_client_factory, default_client_factory)
        set_client_factory(client)
        yield


def _commit(
    settings: Settings, backend: str, files: Mapping[str, Path | bytes], message: str, parent: str | None
) -> str:
    api = HfApi(settings.hf_endpoint, settings.hf_token.get_secret_value() if settings.hf_token else False)
    # New operations for each try: the library then sees that a commit whose reply was lost has landed.
    operations = [CommitOperationAdd(path, content) for path, content in files.items()]
    repo, failure = settings.hf_repo or "", Failure("")
    try:
        made = api.create_commit(
            repo, operations, commit_message=message, parent_commit=parent, repo_type="dataset"
        )
        return str(made.oid)
    except HfHubHTTPError as error:
        reply, request = error.response, error.response.request
        failure = refusal(reply.status_code, reply.headers, error.server_message or "", repo)
    except httpx2.HTTPError as error:
        code, request = "connection_failed", error.request
        if isinstance(error, httpx2.TimeoutException):
            code = "timeout"
        failure = Busy(code, f"Hugging Face did not answer ({type(error).__name__})", seconds=FIRST_WAIT)
    except (OSError, RuntimeError) as error:  # a transfer, which the library has already repeated
        cause = error.__cause__ or error
        if isinstance(cause, Failure | Interrupted):
            raise cause from None
        said = f"{cause.response.status_code}" if hasattr(cause, "response") else str(cause)
        raise StopStage(f"{backend}_failed", said.partition("?")[0]) from None
    except (ValueError, KeyError, TypeError) as error:
        if isinstance(error, ValueError) and error.__cause__:
            raise RecordFault("refused", str(error)) from error.__cause__
        raise ServiceFailure("unexpected_reply", f"{error!r:.100}. Check HF_ENDPOINT") from None
    if isinstance(failure, Busy) and _RETRIED_BY_THE_LIBRARY.search(request.url.path):
        raise ServiceFailure(failure.code, failure.detail)
    raise failure
