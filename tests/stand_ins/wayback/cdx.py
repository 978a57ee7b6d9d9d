"""Answers to CDX queries."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from urllib.parse import quote_plus, unquote_plus

from gr_pipeline.sandbox.messages import Fields, Refusal
from tests.stand_ins.messages import Reply
from tests.stand_ins.wayback.captures import Capture, CaptureIndex, url_key

COLUMNS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
_Row = tuple[str, ...]


def search(index: CaptureIndex, query: Fields, visible: Callable[[Capture], bool]) -> Reply:
    names = query["fl"].split(",") if query.get("fl") else list(COLUMNS)
    columns = [_column(name) for name in names]
    filters = [_filter(text) for text in query.every("filter")]
    rows = (row for row in _rows(index, query, visible) if all(accepts(row) for accepts in filters))
    if not re.fullmatch(r"-?\d{1,9}", query.get("limit", "0")):
        raise _bad_query("limit must be a number")
    limit = int(query.get("limit", "0"))
    found = list(islice(rows, limit)) if limit > 0 else list(rows)[limit:]
    table = [[row[column] for column in columns] for row in found]
    if query.get("showResumeKey") == "true" and limit > 0 and next(rows, None):
        # The real server builds the key from the columns asked for, so it can lack the URL.
        key, timestamp = found[-1][:2]
        table += [[], [quote_plus(f"{key if 'urlkey' in names else '-'} {timestamp}")]]
    if query.get("output") == "json":
        return Reply.json([names, *table] if table else [])
    return Reply(200, "".join(" ".join(row) + "\n" for row in table), {"Content-Type": "text/plain"})


def _rows(index: CaptureIndex, query: Fields, visible: Callable[[Capture], bool]) -> Iterator[_Row]:
    url = query.get("url", "")
    match_type = query.get("matchType", "prefix" if url.endswith("*") else "exact")
    if not url or match_type not in ("exact", "prefix"):
        raise _bad_query("url is required, and matchType must be exact or prefix")
    wanted = url_key(url.removesuffix("*"))
    last_key, _, last_timestamp = unquote_plus(query.get("resumeKey", "")).partition(" ")
    earliest, latest = query.get("from", ""), query.get("to", "").ljust(14, "9")
    exact = ((wanted, capture) for capture in index.of(wanted))
    for key, capture in exact if match_type == "exact" else index.under(wanted, last_key):
        seen = last_key in (key, "-") and capture.timestamp <= last_timestamp
        if not seen and visible(capture) and earliest <= capture.timestamp <= latest:
            details = (capture.mimetype, capture.status, capture.digest, str(capture.length))
            yield (key, capture.timestamp, capture.url, *details)


def _filter(text: str) -> Callable[[_Row], bool]:
    name, _, expression = text.removeprefix("!").partition(":")
    column, negated = _column(name), text.startswith("!")
    try:
        pattern = re.compile(expression)
    except re.error:
        raise _bad_query(f"bad filter {text}") from None
    return lambda row: bool(pattern.fullmatch(row[column])) != negated


def _column(name: str) -> int:
    if name not in COLUMNS:
        raise _bad_query(f"no field is called {name}")
    return COLUMNS.index(name)


def _bad_query(reason: str) -> Refusal:
    return Refusal(Reply(400, reason, {"Content-Type": "text/plain"}))
