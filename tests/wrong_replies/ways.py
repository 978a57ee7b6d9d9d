"""The ways to answer wrongly. Each works from the request and the real reply, and knows no route."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote

from tests.stand_ins import Reply, Request, made_up_pdf, replies
from tests.wrong_replies.rival import write_first
from tests.wrong_replies.stores import undone
from tests.wrong_replies.world import CODE

NOTICE = made_up_pdf("This service is down for maintenance.", 20_000)
_TABLE_ROW = re.compile(rb"<tr>(?:(?!<tr>).)*?\.pdf.*?</tr>", re.DOTALL)


@dataclass
class Call:
    """A request that is about to be answered."""

    service: str
    request: Request
    serve: Callable[[], Reply]
    world: object
    earlier: Callable[[Request], Reply]  # the service as it was before the scene was arranged
    others: list  # the replies that the clean run got to requests of this kind

    @cached_property
    def real(self):
        """Reading it does the request's work."""
        return self.serve()

    @property
    def kind(self):
        return f"{self.service}.{self.request.route}.{self.request.method}"

    @cached_property
    def text(self):
        body = b"" if self.request.method == "PUT" else self.request.body
        parts = (self.request.path, *self.request.query.values(), body.decode(errors="replace"))
        return unquote(" ".join(parts))

    @property
    def subject(self):
        """The one GR that the request is about, or else nothing."""
        codes = set(CODE.findall(self.text))
        return codes.pop() if len(codes) == 1 else ""

    @property
    def only_asks(self):
        return self.request.method in ("GET", "HEAD")


def empty(call):
    value = _json_of(call.real)
    if value is not None:
        return replace(call.real, body=json.dumps(type(value)()))
    if _is_html(call.real):
        return replace(call.real, body=replies.BLANK_PAGE.body)
    return replace(call.real, body=b"")


def other(call):
    """One notice in place of every PDF. For anything else, the reply to another request of the kind."""
    if call.only_asks and call.request.path.endswith(".pdf") and _json_of(call.real) is None:
        return Reply(200, NOTICE, {**call.real.headers, "Content-Type": "application/pdf"})
    for reply in call.others:
        if reply.status == 200 and len(reply.content) > 2 and reply.content != call.real.content:
            return replace(call.real, body=reply.body)
    return call.real


def short(call):
    """A list lacks an entry, a page a row, a text its last line, and any other file its second half."""
    content, value = call.real.content, _json_of(call.real)
    if value is not None:
        if not _drop_an_entry(value):
            return call.real
        return replace(call.real, body=json.dumps(value))
    if _is_html(call.real):
        return replace(call.real, body=_TABLE_ROW.sub(b"", content, count=1))
    if content.startswith(b"%PDF"):
        return replace(call.real, body=content[: len(content) // 2])
    return replace(call.real, body=b"".join(content.splitlines(keepends=True)[:-1]))


def stale(call):
    reply = call.earlier(call.request)
    if "Set-Cookie" in call.real.headers:
        return reply.with_headers({"Set-Cookie": call.real.headers["Set-Cookie"]})
    return reply


def not_found(_call):
    return replies.FILE_NOT_FOUND.with_headers({"X-Error-Code": "EntryNotFound"})  # as the Hub says it


def server_error(_call):
    return replies.gateway_error(503)


def dropped(call):
    with undone(call.world.box, call.service):
        return call.real


def lost(call):
    call.serve()
    return Reply.dropped()


def unchanged(call):
    return call.real


@dataclass(frozen=True)
class Way:
    answer: Callable[[Call], Reply]
    applies: Callable[[Call, bool], bool]  # to a request of the clean run; the flag says that it stored
    otherwise: str  # why it does not apply
    prepare: Callable[[Call], None] = lambda _: None


def _differs(answer):
    def applies(call, _stored):
        wrong = answer(call)
        is_served = call.real.status < 300 or wrong.status != call.real.status
        return is_served and (wrong.status, wrong.content) != (call.real.status, call.real.content)

    return applies


def _is_stale(call, stored):
    return not stored and call.request.method != "PUT" and _differs(stale)(call, stored)


def _may_write(call, stored):
    return stored or not call.only_asks


WAYS = {
    "empty": Way(empty, _differs(empty), "the real reply is empty"),
    "other": Way(other, _differs(other), "every reply of the kind is the same"),
    "short": Way(short, _differs(short), "the reply lists nothing"),
    "stale": Way(stale, _is_stale, "the request stores, or its reply was the same before"),
    "404": Way(not_found, lambda call, _: call.real.status != 404, "the real reply is 404"),
    "5xx": Way(server_error, lambda call, _: call.real.status < 500, "the real reply is 5xx"),
    "dropped": Way(dropped, lambda _, stored: stored, "the request stores nothing"),
    "lost": Way(lost, _may_write, "the request only asks"),
    "rival": Way(unchanged, _may_write, "the request only asks", prepare=write_first),
}


def _json_of(reply):
    if "json" in reply.headers.get("Content-Type", ""):
        return json.loads(reply.content)
    return None


def _is_html(reply):
    return "html" in reply.headers.get("Content-Type", "")


def _drop_an_entry(value):
    """From the first list: the last entry that names a PDF, or else the last. Says if there was one."""
    candidates = [value] if isinstance(value, list) else value.values()
    for entries in candidates:
        if isinstance(entries, list) and entries:
            pdfs = [entry for entry in entries if ".pdf" in json.dumps(entry)]
            entries.remove((pdfs or entries)[-1])
            return True
    return False
