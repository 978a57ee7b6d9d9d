"""Xet's content-addressed store (CAS), as far as an upload needs it."""

import time
import uuid
from collections.abc import Callable

from gr_pipeline.sandbox.hub import xet_format
from gr_pipeline.sandbox.hub.errors import error_reply, refusal
from gr_pipeline.sandbox.hub.repository import Repository
from gr_pipeline.sandbox.messages import Reply, Request
from gr_pipeline.sandbox.service import Route

_TOKEN = "xet-stand-in-token"


class XetStore:
    def __init__(self, repository: Repository, base_url: Callable[[], str]) -> None:
        self._repository, self._base_url = repository, base_url
        self._xorbs: dict[str, list[bytes]] = {}
        self._terms: dict[str, list[xet_format.Term]] = {}
        # hf_xet caches "already uploaded" per CAS URL, so a reused port must not reuse the URL.
        self._path = f"/cas/{uuid.uuid4().hex}"

    def routes(self) -> list[Route]:
        v1 = r"/cas/\w+/v1"
        declined = error_reply(404, "not offered")  # the client then uses the plain v1 routes
        return [
            Route("cas_chunk", "GET", v1 + r"/chunks/[\w-]+/\w+", lambda _: declined),
            Route("cas_xorb", "POST", v1 + r"/xorbs/default/(?P<xorb>\w+)", self._add_xorb),
            Route("cas_shard", "POST", v1 + r"/shards", self._add_shard),
            Route("cas_telemetry", "POST", r"/v1/telemetry", lambda _: Reply.json({})),
            Route("cas_declined", "GET POST", r"/cas/\w+/(?:v2|v1/xorb-grants)/.+", lambda _: declined),
        ]

    def grant(self) -> Reply:
        url, expires = self._base_url() + self._path, int(time.time()) + 3600
        # hf_xet reads the JSON body; huggingface_hub reads the headers.
        headers = {"X-Xet-Cas-Url": url, "X-Xet-Access-Token": _TOKEN, "X-Xet-Token-Expiration": str(expires)}
        return Reply.json({"casUrl": url, "accessToken": _TOKEN, "exp": expires}, headers=headers)

    def _add_xorb(self, request: Request) -> Reply:
        admit(request)
        new = request.args["xorb"] not in self._xorbs
        self._xorbs[request.args["xorb"]] = xet_format.xorb_chunks(request.body)
        return Reply.json({"was_inserted": new})

    def _add_shard(self, request: Request) -> Reply:
        admit(request)
        for xet_hash, terms in xet_format.shard_files(request.body):
            if any(term.xorb not in self._xorbs for term in terms):
                raise refusal(400, "shard names a xorb that was never uploaded")
            data = b"".join(chunk for xorb, first, end in terms for chunk in self._xorbs[xorb][first:end])
            blob = self._repository.store_large(data, "xet")
            self._terms[xet_hash], self._repository.xet_hashes[blob.content_id] = terms, xet_hash
        return Reply.json({"result": 1})


def admit(request: Request) -> None:
    if request.headers.get("authorization") != f"Bearer {_TOKEN}":
        raise refusal(401, "bad Xet token")
