"""The scrape API, for queries of the form `field:value AND field:prefix*`."""

import base64
import re
from bisect import bisect_right
from collections.abc import Iterable

from gr_pipeline.sandbox.messages import Fields, Refusal
from tests.stand_ins.archive.items import Item
from tests.stand_ins.messages import Reply

_TERM = re.compile(r'(\w+):[("]*([^\s()"]+)[)"]*')


def scrape(items: Iterable[Item], query: Fields, page_size: int, count_disables_cursor: bool) -> Reply:
    count = query.get("count", str(page_size))
    if "count" in query and not (count.isdecimal() and 100 <= int(count) <= 10_000):
        raise _bad_query("count must be between 100 and 10000")
    found = [item for item in items if not item.dark and not item.being_created]
    for term in query.get("q", "").split(" AND "):
        if not (match := _TERM.fullmatch(term.strip())):
            raise _bad_query(f"the query term {term!r} is not understood")
        found = [item for item in found if _matches(item, match[1], match[2])]
    if query.get("total_only") == "true":
        return Reply.json({"items": [], "count": 0, "total": len(found)})
    found.sort(key=lambda item: item.identifier)
    try:
        last_sent = base64.urlsafe_b64decode(query.get("cursor", "")).decode()
    except ValueError:
        raise _bad_query("bad cursor") from None
    if count_disables_cursor and "count" in query:
        last_sent = ""
    start = bisect_right(found, last_sent, key=lambda item: item.identifier)
    page = found[start : start + int(count)]
    fields = ["identifier", *query.get("fields", "").split(",")]
    rows = [{key: item.metadata[key] for key in fields if key in item.metadata} for item in page]
    answer: dict[str, object] = {"items": rows, "count": len(rows), "total": len(found)}
    if start + len(page) < len(found):
        answer["cursor"] = base64.urlsafe_b64encode(page[-1].identifier.encode()).decode()
    return Reply.json(answer)


def _matches(item: Item, key: str, wanted: str) -> bool:
    if wanted.endswith("*"):
        return any(value.startswith(wanted[:-1]) for value in item.values(key))
    return wanted in item.values(key)


def _bad_query(reason: str) -> Refusal:
    return Refusal(Reply.json({"error": reason}, 400))
