"""Atom feeds of new GRs and of changes. Nothing in them depends on when they are written."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from html import escape
from typing import Generic, TypeVar
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gr_pipeline.context import Context
from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger.changes import Change, ChangeLog, corrected, gone_as
from gr_pipeline.ledger.due import was_found_new
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.reading.table import current_version
from gr_pipeline.reading.wording import (
    WORDS,
    corrections,
    day_in_words,
    department_in,
    edits_in_words,
    headings,
    meaning,
)
from gr_pipeline.search.private import public_line
from gr_pipeline.values import one_line

FEWEST_ENTRIES = 50
MOST_ENTRIES = 1000  # the busiest day on record had 457 GRs
MOST_OF_A_DEPARTMENT = 300  # and one department has had 215 on one date
_REACH = timedelta(days=7)
_LATE_BUT_NEW = timedelta(days=90)
_ID = "urn:gr-pipeline"  # feed readers remember ids, so their form may never change
_NEVER = date(1970, 1, 1)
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
class Edition:
    """The feeds in one language."""

    language: str = "en"
    site: str | None = None  # the catalogue's address, whole or from the feeds' folder
    subjects: Mapping[str, str] = field(default_factory=dict)  # by key


@dataclass(frozen=True)
class _Entry:
    id: str
    key: str
    title: str
    published: date
    updated: date
    department: str
    paragraphs: list[str]
    links: dict[str, str]  # to the PDF, the best first


class Feeds:
    """The archive's feeds. Show it every record, then ask for the files."""

    def __init__(self, context: Context, log: ChangeLog) -> None:
        self._settings, self._log, self._rules = context.settings, log, context.conventions
        self._all = _Latest[GRInfo](MOST_ENTRIES)
        self._of: dict[str, _Latest[GRInfo]] = defaultdict(lambda: _Latest(MOST_OF_A_DEPARTMENT))
        self._searches: dict[tuple[str, str], _Latest[GRInfo]] = {}

    def consider(self, record: GRInfo) -> GRInfo:
        shown = self._corrected(record)
        _add(self._all, record, shown.gr_date)
        _add(self._of[shown.department], record, shown.gr_date)
        return record

    def add_search(self, name: str, words: str, records: Iterable[GRInfo]) -> None:
        """One more feed, of the GRs that a saved search finds."""
        latest = self._searches[name, words] = _Latest(MOST_OF_A_DEPARTMENT)
        for record in records:
            _add(latest, record, self._corrected(record).gr_date)

    def files(self, edition: Edition) -> Iterator[tuple[str, bytes]]:
        """Each feed's file name and content."""
        of_all, of_some, of_changes = self._titles(edition.language)
        feeds = {"all": (of_all, self._all)}
        for code, latest in sorted(self._of.items()):
            feeds[code] = f"{of_some}: {department_in(edition.language, self._rules, code)}", latest
        for (name, words), latest in self._searches.items():
            feeds[name] = f"{of_some}: {words}", latest
        for name, (title, latest) in feeds.items():
            yield f"{name}.xml", self._feed(name, title, [self._new(gr, edition) for gr in latest], edition)
        yield "changes.xml", self._feed("changes", of_changes, self._changes(edition), edition)

    def _corrected(self, record: GRInfo) -> GRInfo:
        return corrected(record, self._log.history(record.unique_code))

    def _titles(self, language: str) -> tuple[str, str, str]:
        names, words = self._rules.names, WORDS[language]
        if language == "en":
            return names.feeds
        archive = names.archive[language]
        return f"{archive}: {words['new']} {names.grs[language]}", archive, f"{archive}: {words['changes']}"

    def _headings(self, key: str, title: str, edition: Edition) -> list[str]:
        """The portal's title and the subject. The subject is in Marathi, and leads in that language."""
        texts = headings(public_line(title), edition.subjects.get(key, ""))
        if edition.language != "en":
            texts.reverse()
        return texts or [key]

    def _new(self, record: GRInfo, edition: Edition) -> _Entry:
        key, language, rules = record.key, edition.language, self._rules
        words, history = WORDS[language], self._log.history(key)
        version, address = current_version(record)
        copies, portal = links_to_copies(version, self._settings), {rules.worded(words["portal"]): address}
        links = portal | copies
        if gone_as(history) or address != record.newest_url:
            links = copies | portal

        record, found = self._corrected(record), record.first_seen_crawl_date
        published = min(record.gr_date or found, found)  # a date in the future is a mistake
        news = [published, *(change.date for change in history if change.kind == "edited")]
        if was_found_new(record):
            news.append(found)

        title, *paragraphs = self._headings(key, record.title, edition)
        department = department_in(language, rules, record.department, record.department_name)
        paragraphs.append(f"{department}, {day_in_words(record.gr_date, language)}. {words['code']} {key}.")
        paragraphs.append(public_line(edits_in_words(*corrections(history), rules, language)))
        return _Entry(f"gr:{key}", key, title, published, max(news), record.department, paragraphs, links)

    def _changes(self, edition: Edition) -> list[_Entry]:
        latest = _Latest[tuple[Change, int]](MOST_ENTRIES)
        events_of: Counter[str] = Counter()
        for position, change in enumerate(self._log):
            events_of[change.key] += 1
            latest.add(change.date, f"{position:09}", (change, events_of[change.key]))
        return [self._changed(change, number, edition) for change, number in latest]

    def _changed(self, change: Change, number: int, edition: Edition) -> _Entry:
        key, language, words = change.key, edition.language, WORDS[edition.language]
        _, latest = corrections(self._log.history(key))
        title = self._headings(key, latest.get("title") or change.title, edition)[0]
        code = latest.get("department") or change.department_code
        paragraphs = [
            public_line(meaning(change, language)),
            f"{department_in(language, self._rules, code)}. {words['code']} {key}.",
        ]
        links = {self._rules.worded(words["portal"]): change.after.get("url") or ""} | change.links
        entry_id, title = f"change:{key}:{number}:{change.kind}", f"{words[change.kind]}: {title}"
        return _Entry(entry_id, key, title, change.date, change.date, code, paragraphs, links)

    def _feed(self, name: str, title: str, entries: list[_Entry], edition: Edition) -> bytes:
        feed = Element("feed", {"xmlns": "http://www.w3.org/2005/Atom", "xml:lang": edition.language})
        if edition.language != "en":
            name += f":{edition.language}"
        updated = max((entry.updated for entry in entries), default=_NEVER)
        _add_texts(feed, id=f"{_ID}:feed:{name}", title=title, updated=self._noon(updated))
        _add_texts(SubElement(feed, "author"), name="gr-pipeline")
        for entry in entries:
            self._add_entry(SubElement(feed, "entry"), entry, edition)
        indent(feed, " ")
        content: bytes = tostring(feed, encoding="utf-8", xml_declaration=True)
        return content + b"\n"

    def _add_entry(self, element: Element, entry: _Entry, edition: Edition) -> None:
        words = WORDS[edition.language]
        links = [link for link in entry.links.items() if link[1].startswith(("https://", "http://"))]
        if edition.site:  # the page lists every copy, so one link to the PDF is enough
            page = f"{edition.site}/gr/{quote(entry.key)}.html?lang={edition.language}"
            links = [(words["page"], page), *links[:1]]

        _add_texts(element, id=f"{_ID}:{entry.id}", title=entry.title)
        _add_texts(element, published=self._noon(entry.published), updated=self._noon(entry.updated))
        SubElement(element, "category", term=one_line(entry.department))
        relation = "alternate"
        for place, url in links:
            SubElement(element, "link", rel=relation, title=one_line(place), href=one_line(url))
            relation = "related"
        html = "".join(f"<p>{escape(text)}</p>" for text in entry.paragraphs if text)
        if links:
            anchors = ", ".join(f'<a href="{escape(url)}">{escape(place)}</a>' for place, url in links)
            html += f"<p>{words['read']}: {anchors}</p>"
        SubElement(element, "content", type="html").text = one_line(html)

    def _noon(self, day: date) -> str:
        """It falls on the same date in most of the world."""
        return datetime.combine(day, time(12), self._rules.timezone).isoformat()


def _add(latest: _Latest[GRInfo], record: GRInfo, dated: date | None) -> None:
    day = record.first_seen_crawl_date
    if dated and day - dated > _LATE_BUT_NEW:  # a crawl that finds thousands of old GRs brings no news
        day = dated + _LATE_BUT_NEW
    latest.add(day, f"{dated} {record.unique_code}", record)


def _add_texts(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = one_line(text)
