"""huggingface_hub's process-wide switches, and its many exceptions as our few failures."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import httpx2
from huggingface_hub import constants, set_client_factory
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]
from huggingface_hub.utils._http import default_client_factory

from gr_pipeline.domain.errors import Busy, Failure, RecordFault, ServiceFailure, StopStage
from gr_pipeline.services.http import retry_after
from gr_pipeline.settings import Settings, is_loopback

COMMIT_QUOTA, HEAD_MOVED = "commit_quota", "head_moved"
HUB_ERRORS = (HfHubHTTPError, httpx2.HTTPError)
_QUOTA_SECONDS = 3600  # its reply also names a shorter wait, which is another limit's
_FIRST_WAIT = 5
_RETRIED_BY_THE_LIBRARY = re.compile(r"/preupload/|/lfs/")


@contextmanager
def library_set_up(settings: Settings) -> Iterator[None]:
    """The library has no timeout of its own, and its telemetry goes to the environment's endpoint."""
    local = is_loopback(settings.hf_endpoint)

    def limit_time(request: httpx2.Request) -> None:  # a client's timeout misses some of the calls
        request.extensions["timeout"] = httpx2.Timeout(settings.timeout_seconds).as_dict()

    with ExitStack() as stack:
        for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET"):
            stack.callback(setattr, constants, name, getattr(constants, name))
        constants.HF_HUB_DISABLE_TELEMETRY = True
        if local:  # Xet has its own HTTP client, and a proxy cannot reach this machine's ports
            stack.enter_context(_variable("NO_PROXY", "localhost,127.0.0.0/8,::1"))
        logger = logging.getLogger("huggingface_hub")  # its warnings quote signed upload addresses
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        if constants.HF_HUB_DISABLE_PROGRESS_BARS is None:
            stack.enter_context(disable_progress_bars())
        stack.callback(set_client_factory, default_client_factory)
        hooks = {"request": [limit_time]}
        set_client_factory(
            lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, trust_env=not local)
        )
        yield


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})


def classify(error: HfHubHTTPError | httpx2.HTTPError, repo: str) -> Failure:
    """`Busy` is worth repeating, `RecordFault` refuses one commit, and the others end the sync."""
    if isinstance(error, HfHubHTTPError):
        failure = _from_reply(error, repo)
    else:
        code = "timeout" if isinstance(error, httpx2.TimeoutException) else "connection_failed"
        failure = Busy(code, f"Hugging Face did not answer ({type(error).__name__})", seconds=_FIRST_WAIT)
    request = error.response.request if isinstance(error, HfHubHTTPError) else error.request
    if isinstance(failure, Busy) and _RETRIED_BY_THE_LIBRARY.search(request.url.path):
        return ServiceFailure(failure.code, failure.detail)
    return failure


def _from_reply(error: HfHubHTTPError, repo: str) -> Failure:
    status, headers = error.response.status_code, error.response.headers
    code, said = f"http_{status}", f"Hugging Face says: {error.server_message or 'nothing more':.150}"
    if status == 401:
        return StopStage("bad_token", f"HF_TOKEN was refused for {repo}. Make a new token with write access")
    if status == 403:
        remedy = "Give the token write access, or check the account's storage quota"
        return StopStage("no_write_access", f"HF_TOKEN may not write to {repo} ({said}). {remedy}")
    if status == 404:
        return StopStage("no_dataset", f"{repo} was not found. Create the dataset, or correct GR_HF_REPO")
    if status == 412:
        return ServiceFailure(HEAD_MOVED, "somebody else keeps committing to the dataset")
    if status == 429 and "repository commits" in str(error):
        return Busy(COMMIT_QUOTA, "the hour's commits are used up", seconds=_QUOTA_SECONDS)
    if status == 429:
        reset = re.search(r"\bt=([0-9]+)", headers.get("RateLimit", ""))
        return Busy(code, said, seconds=int(reset[1]) + 1 if reset else retry_after(headers))
    if status in (408, 409) or status >= 500:
        return Busy(code, said, seconds=_FIRST_WAIT)
    return RecordFault(code, said)
