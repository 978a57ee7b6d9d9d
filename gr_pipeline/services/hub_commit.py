"""One commit through huggingface_hub: its process-wide switches, and its exceptions as our failures."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import CommitOperationAdd, HfApi, constants, set_client_factory
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]
from huggingface_hub.utils._http import default_client_factory

from gr_pipeline.domain.errors import Busy, Failure, RecordFault, ServiceFailure, StopStage
from gr_pipeline.services.hub_replies import FIRST_WAIT, refusal
from gr_pipeline.settings import Settings, is_loopback, temporary_environment

_RETRIED_BY_THE_LIBRARY = re.compile(r"/preupload/|/lfs/")


@contextmanager
def library_set_up(settings: Settings, backend: str) -> Iterator[None]:
    """The library has no timeout of its own, and its telemetry goes to the environment's endpoint."""
    local = is_loopback(settings.hf_endpoint)

    def limit_time(request: httpx2.Request) -> None:  # a client's timeout misses some of the calls
        request.extensions["timeout"] = httpx2.Timeout(settings.timeout_seconds).as_dict()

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
        hooks = {"request": [limit_time]}
        set_client_factory(
            lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, trust_env=not local)
        )
        yield


def create_commit(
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
        code, request = (
            "timeout" if isinstance(error, httpx2.TimeoutException) else "connection_failed",
            error.request,
        )
        failure = Busy(code, f"Hugging Face did not answer ({type(error).__name__})", seconds=FIRST_WAIT)
    except (OSError, RuntimeError) as error:  # a transfer, which the library has already repeated
        cause = error.__cause__ or error
        said = f"{cause.response.status_code}" if hasattr(cause, "response") else str(cause)
        raise StopStage(f"{backend}_failed", said.partition("?")[0]) from None
    except (ValueError, KeyError, TypeError) as error:
        if isinstance(error, ValueError) and error.__cause__:
            raise RecordFault("refused", str(error)) from error.__cause__
        raise ServiceFailure("unexpected_reply", f"{error!r:.100}. Check HF_ENDPOINT") from None
    if isinstance(failure, Busy) and _RETRIED_BY_THE_LIBRARY.search(request.url.path):
        raise ServiceFailure(failure.code, failure.detail)
    raise failure
