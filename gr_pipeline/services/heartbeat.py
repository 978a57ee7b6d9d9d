"""The request to a monitor such as healthchecks.io. Its address is a secret."""

import logging
from functools import partial

import httpx

from gr_pipeline.domain.errors import Failure, ServiceFailure
from gr_pipeline.domain.redaction import redact
from gr_pipeline.services.evidence import unrecorded
from gr_pipeline.services.http import following_redirects, network_failures, new_client, send
from gr_pipeline.services.pacing import READS, Pacer
from gr_pipeline.services.stop_signal import StopSignal
from gr_pipeline.settings import Settings

_SECONDS = 10


def _without_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


def send_heartbeat(address: str, settings: Settings, stop: StopSignal, *, good: bool) -> None:
    """Request `address`, with `/fail` after its path unless `good`. A failure holds only its code."""
    logging.getLogger("httpx").addFilter(_without_secrets)  # it logs each request's address
    path, mark, query = address.partition("?")
    url = address if good else f"{path.rstrip('/')}/fail{mark}{query}"

    def request(client: httpx.Client) -> None:
        with network_failures():
            reply = following_redirects(partial(send, client, stop=stop), client.build_request("GET", url))
        if not reply.is_success:
            raise ServiceFailure(f"http_{reply.status_code}")

    with unrecorded(), new_client(address, min(_SECONDS, settings.timeout_seconds)) as client:
        try:
            Pacer(0, settings.pace_for(address), stop).retry(partial(request, client), READS)
        except Failure as failure:
            raise ServiceFailure(failure.code) from None
