"""Atom feeds of new GRs and of changes. Nothing in them depends on when they are written."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from html import escape
from typing import Generic, TypeVar
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gr_pipeline.ledger.changes import Change, ChangeLog, gone_as
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import Source
from gr_pipeline.reading.wording import meaning
from gr_pipeline.run.links import links_to_copies
from gr_pipeline.settings import Settings
from gr_pipeline.values import one_line

FEWEST_ENTRIES = 50
MOST_ENTRIES = 1000  # the busiest day on record had 457 GRs
MOST_OF_A_DEPARTMENT = 300  # and one department has had 215 on one date
_REACH = timedelta(days=7)
_LATE_BUT_NEW = timedelta(days=90)
_ID = "urn:gr-pipeline"  # feed readers remember ids, so their form may never change
_NEVER = datetime(1970, 1, 1, tzinfo=UTC)
T = TypeVar("T")


class _Latest(Generic[T]):
    """The items of the last week that had any, within the limits of a feed."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: list[tuple[date, str, T]] = []

    def add(self, day: date, order: str, item: T) -> None:
        kept = self._kept
        insort(kept, (day, order, item))  # `order` is unique, so items are never compared
        while len(kept) > self._most or (len(kept) > FEWEST_ENTRIES and kept[-1][0] - kept[0][0] > _REACH):
            del kept[0]

    def __iter__(self) -> Iterator[T]:
        return (item for *_, item in reversed(self._kept))


@dataclass(frozen=True)
class _Entry:
    id: str
    title: str
    at: datetime
    department: str
    text: str
    links: dict[str, str]  # the one to open first


class Feeds:
    """The archive's feeds. Show it every record, then ask for the files."""

    def __init__(self, settings: Settings, log: ChangeLog, rules: Source) -> None:
        self._settings, self._log, self._rules = settings, log, rules
        self._all = _Latest[GRInfo](MOST_ENTRIES)
        self._of: dict[str, _Latest[GRInfo]] = defaultdict(lambda: _Latest(MOST_OF_A_DEPARTMENT))

    def consider(self, record: GRInfo) -> GRInfo:
        day, dated = record.first_seen_crawl_date, record.gr_date
        if dated and day - dated > _LATE_BUT_NEW:  # a crawl that finds thousands of old GRs brings no news
            day = dated + _LATE_BUT_NEW
        for latest in (self._all, self._of[record.department]):
            latest.add(day, f"{dated} {record.unique_code}", record)
        return record

    def files(self) -> Iterator[tuple[str, bytes]]:
        of_all, of_department, of_changes = self._rules.names.feeds
        yield _feed("all", of_all, [*map(self._new, self._all)])
        for code, latest in sorted(self._of.items()):
            yield _feed(
                code,
                f"{of_department}: {self._rules.department_name(code, '')}",
                [*map(self._new, latest)],
            )
        yield _feed("changes", of_changes, self._changes())

    def _new(self, record: GRInfo) -> _Entry:
        key, name = record.key, self._rules.department_name(record.department, record.department_name)
        copies, portal = (
            links_to_copies(record, self._settings),
            {self._rules.worded("portal"): record.newest_url},
        )
        links = copies | portal if gone_as(self._log.history(key)) else portal | copies
        text = f"{name}, {record.gr_date or 'undated'}. Code {key}."
        title = record.title.strip() or key
        return _Entry(f"gr:{key}", title, record.created_at_utc, record.department, text, links)

    def _changes(self) -> list[_Entry]:
        latest = _Latest[tuple[Change, int]](MOST_ENTRIES)
        events_of: Counter[str] = Counter()
        for position, change in enumerate(self._log):
            events_of[key := change.key] += 1
            latest.add(change.date, f"{position:09}", (change, events_of[key]))
        return [_changed(change, number) for change, number in latest]


def _changed(change: Change, number: int) -> _Entry:
    key, address = change.key, change.after.get("url")
    return _Entry(
        f"change:{key}:{number}:{change.kind}",
        f"{change.kind.capitalize()}: {change.title.strip() or key}",
        datetime.combine(
            change.date, time(12), change.conventions.timezone
        ),  # the same date in most of the world
        change.department_code,
        f"{meaning(change)} {change.conventions.department_name(change.department_code, '')}. Code {key}.",
        ({change.conventions.worded("portal"): address} if address else {}) | change.links,
    )


def _feed(name: str, title: str, entries: list[_Entry]) -> tuple[str, bytes]:
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = max((entry.at for entry in entries), default=_NEVER)
    _add_texts(feed, id=f"{_ID}:feed:{name}", title=title, updated=updated.isoformat())
    _add_texts(SubElement(feed, "author"), name="gr-pipeline")
    for entry in entries:
        _add_entry(SubElement(feed, "entry"), entry)
    indent(feed, " ")
    return f"{name}.xml", tostring(feed, encoding="utf-8", xml_declaration=True) + b"\n"


def _add_entry(element: Element, entry: _Entry) -> None:
    at = entry.at.isoformat()
    _add_texts(element, id=f"{_ID}:{entry.id}", title=entry.title, published=at, updated=at)
    SubElement(element, "category", term=one_line(entry.department))
    links = {place: url for place, url in entry.links.items() if url.startswith(("https://", "http://"))}
    for position, (place, url) in enumerate(links.items()):
        relation = "related" if position else "alternate"
        SubElement(element, "link", rel=relation, title=one_line(place), href=one_line(url))
    anchors = ", ".join(f'<a href="{escape(url)}">{escape(place)}</a>' for place, url in links.items())
    html = f"<p>{escape(entry.text)}</p>" + (f"<p>Read it: {anchors}</p>" if anchors else "")
    SubElement(element, "content", type="html").text = one_line(html)


def _add_texts(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = one_line(text)
