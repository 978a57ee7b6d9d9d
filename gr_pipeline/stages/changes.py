"""Detecting GRs that the portal has withdrawn, edited or uploaded again."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.changes import (
    Change,
    Claim,
    Kind,
    Values,
    gone_as,
    has_worked,
    is_flood,
    known_values,
    was_a_link,
)
from gr_pipeline.ledger.record import Download, GRInfo
from gr_pipeline.ledger.source import ListedGR, ListingPage
from gr_pipeline.ledger.versions import newest_version, version_with
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session

_ABSENCES_TO_BE_UNLISTED = 2  # paging hides a few rows from every crawl
_OF_ABSENCE = ("withdrawn", "unlisted")
_LOGGED_IN_TURN = ("reuploaded", "reappeared", "edited", "unlisted", "withdrawn")


class ChangeDetector:
    """Keeps the watchlist of suspicions, and logs an event once one is proven.

    What a crawl shows is first a claim. `settle` logs the claims, and holds those that come in a flood.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._log, self._list = session, session.changes, session.watchlist
        self._claims = session.claims
        self._is_monthly = False
        self._page_of: dict[str, dict[tuple[ListedGR, int], int]] = defaultdict(dict)  # by department

    def reuploaded(self, record: GRInfo, url: str) -> None:
        if was_a_link(record.newest_url):
            self._claim(record, "reuploaded", {"url": record.newest_url}, {"url": url})

    def listed(self, record: GRInfo, url: str) -> None:
        """Drop every suspicion of a GR that has been seen, at this address."""
        key, address_of = record.unique_code, record.conventions.address_of
        if self._list.absent.pop(key, None) is not None:
            self.checked(key)
        for claim in self._claims.of(key):
            if claim.kind in _OF_ABSENCE:
                self._claims.drop(key, claim)
            elif claim.kind == "reuploaded" and address_of(claim.after["url"] or "") == address_of(url):
                self._seen(claim)
        was = gone_as(self._log.history(key))
        if was:
            self._claim(record, "reappeared", {"status": was}, {"status": "listed"})

    def crawl_started(self, round_: int, *, anew: bool) -> None:
        self._list.round, self._is_monthly = round_, True
        if anew:
            self._list.differing, self._list.hidden_dates = {}, []

    def page_read(self, department_code: str, page: ListingPage) -> None:
        """When the portal shows a row on two pages, it skips another of that date, still published."""
        page_of = self._page_of[department_code]
        for row in page.rows:
            if page_of.setdefault((row, page.total_records), page.number) != page.number:
                self._list.hidden_dates = sorted(
                    {*self._list.hidden_dates, f"{department_code} {row.gr_date}"}
                )
        for earlier in [seen for seen in page_of if page.rows and seen[0].gr_date != page.rows[-1].gr_date]:
            del page_of[earlier]

    def crawl_completed(
        self, round_: int, unseen: Iterable[GRInfo], crawled: Collection[str], result: Result
    ) -> None:
        """Judge a complete crawl of the departments in `crawled`, once, and count the events."""
        watchlist, ledger = self._list, self._session.ledger

        def was_in_view(record: GRInfo) -> bool:
            return self._known(record)["department"] in crawled and was_a_link(record.newest_url)

        for record in ledger.records(key for key in watchlist.differing if key in ledger):
            # Its own row may have been hidden, while another one with the same address was not.
            if not self._may_be_hidden(record):
                self._edited(record, watchlist.differing[record.unique_code])
        is_repeat = watchlist.counted == round_  # after a kill
        before, watchlist.absent = watchlist.absent, {}
        suspected, watchlist.unchecked = set(watchlist.unchecked), []
        for record in filter(was_in_view, unseen):
            key, gone = record.unique_code, gone_as(self._log.history(record.unique_code))
            counts = not (is_repeat or self._may_be_hidden(record))
            watchlist.absent[key] = before.get(key, 0) + counts
            result.count("absent")
            # A hidden row may have a new address, and then a 404 at the old one is no withdrawal.
            was_suspect = key in suspected or any(it.kind == "withdrawn" for it in self._claims.of(key))
            is_suspect = was_suspect if is_repeat else (counts or key in before)
            if is_suspect and gone != "withdrawn" and has_worked(record):
                self._claim(record, "withdrawn", {}, {})
            if not gone and watchlist.absent[key] >= _ABSENCES_TO_BE_UNLISTED:
                self._claim(record, "unlisted", {"status": "listed"}, {"status": "unlisted"})
        self._judge_earlier_claims(round_)
        watchlist.counted, watchlist.differing, watchlist.hidden_dates = round_, {}, []
        self.settle(result)
        # A withdrawal needs more proof, for which the next weekly run asks.
        watchlist.unchecked = [
            key
            for key, claim in self._claims.each()
            if (claim.kind, claim.status) == ("withdrawn", "accepted")
        ]

    def settle(self, result: Result, half_read: Collection[str] = (), *, files_only: bool = False) -> None:
        """Log the claims or hold them. What the open monthly crawl found in `half_read` departments waits.

        With `files_only`, only the claims that a file was replaced at its address are judged.
        """
        ledger, held = self._session.ledger, Counter[tuple[Kind, str]]()
        claims = [(key, it) for key, it in self._claims.each() if key in ledger]
        claims = [(key, it) for key, it in claims if it.new_sha256 or not files_only]
        alike = Counter((it.kind, it.department) for _, it in claims if it.status != "accepted")
        for key, claim in sorted(claims, key=lambda pair: _LOGGED_IN_TURN.index(pair[1].kind)):
            group = claim.kind, claim.department
            waits = claim.department in half_read and claim.seen_in == self._list.round
            if claim.status == "new" and not waits:
                claim.status = "accepted"
                if is_flood(alike[group], ledger.size_of[claim.department]):
                    claim.status = "held"
            if claim.status == "held":
                held[group] += 1
            elif claim.status == "accepted" and claim.kind != "withdrawn":
                record = ledger.get(key)
                if self._is_news(record, claim):
                    self._add(record, claim.kind, claim.before, claim.after)
                    result.count(claim.kind)
                self._claims.drop(key, claim)
        for (kind, department), amount in sorted(held.items()):
            result.count("events_held", amount)
            result.warn(
                f"{department}: {amount:,} of {ledger.size_of[department]:,} GRs seem {kind}. "
                "So many may be a fault of the portal: they are held, and logged only if the next "
                "complete monthly crawl agrees."
            )

    def suspects(self) -> list[GRInfo]:
        """Absent GRs whose PDF the portal has not been asked for yet."""
        ledger = self._session.ledger
        records = ledger.records(key for key in self._list.unchecked if key in ledger)
        return [record for record in records if has_worked(record) and not self._may_be_replaced(record)]

    def withdrawn(self, record: GRInfo) -> None:
        with self._session.ledger.lock:
            was = gone_as(self._log.history(record.unique_code))
            if was != "withdrawn":
                before: Values = {"status": was or "listed", "url": record.newest_url}
                self._add(record, "withdrawn", before, {"status": "withdrawn", "http_status": "404"})
            self.checked(record.unique_code)

    def size_listed(self, record: GRInfo, size_kb: float | None) -> None:
        """A size that has changed by more than 1 KB may mean that the file was replaced at its address."""
        if not (size_kb and record.download.sha256):
            return
        version = newest_version(record)
        if version and abs(size_kb - (version.pdf.listed_kb or (version.pdf.size or 0) / 1024)) > 1:
            self._list.resized[record.unique_code] = size_kb

    def replaced(self, record: GRInfo, before: Download, after: Download) -> None:
        """The address gives other bytes. If they are the earlier ones again, a held claim is void."""
        key, url = record.unique_code, record.newest_url
        for claim in self._claims.of(key):
            if claim.before.get("sha256") == after.sha256:
                self._claims.drop(key, claim)
                return
        self._claim(
            record, "reuploaded", {"url": url, "sha256": before.sha256}, {"url": url, "sha256": after.sha256}
        )

    def checked(self, key: str) -> None:
        with self._session.ledger.lock:
            if key in self._list.unchecked:
                self._list.unchecked.remove(key)

    def _known(self, record: GRInfo) -> Values:
        return known_values(record, self._log.history(record.unique_code))

    def _may_be_hidden(self, record: GRInfo) -> bool:
        known = self._known(record)
        return f"{known['department']} {known['gr_date']}" in self._list.hidden_dates

    def _may_be_replaced(self, record: GRInfo) -> bool:
        """A new address may be in the log alone, after a kill, or in a second record, after an edit."""
        key = record.unique_code
        if not all(map(record.has_url, _new_urls([*self._log.history(key), *self._claims.of(key)]))):
            return True
        return any(
            other.created_at_utc >= record.created_at_utc and other.unique_code not in self._list.absent
            for other in self._session.ledger.relatives(record.base_key)
        )

    def _edited(self, record: GRInfo, listed: Values) -> None:
        known = self._known(record)
        after = {name: value for name, value in listed.items() if known.get(name) != value}
        if after:
            self._claim(record, "edited", {name: known.get(name) for name in after}, after)

    def _claim(self, record: GRInfo, kind: Kind, before: Values, after: Values) -> None:
        department = self._known(record)["department"] or record.department
        claim = Claim(
            kind=kind, department=department, before=before, after=after, raised_in=self._list.round
        )
        self._seen(self._claims.add(record.unique_code, claim))

    def _seen(self, claim: Claim) -> None:
        if self._is_monthly:
            claim.seen_in = self._list.round

    def _judge_earlier_claims(self, round_: int) -> None:
        """Accept what this complete crawl has shown again, and drop what it contradicts."""
        ledger = self._session.ledger
        for key, claim in self._claims.each():
            if key not in ledger:
                self._claims.drop(key, claim)
            elif claim.raised_in >= round_ or (claim.new_sha256 and self._list.resized.get(key)):
                continue  # a size that has changed again is no agreement; weekly compares the bytes
            elif claim.seen_in == round_:
                claim.status = "accepted"
            elif claim.kind != "reuploaded":
                self._claims.drop(key, claim)
            elif key not in self._list.absent:  # it is listed, and not at that address
                ledger.put(transitions.address_retracted(ledger.get(key), claim.after["url"] or ""))
                self._claims.drop(key, claim)

    def _is_news(self, record: GRInfo, claim: Claim) -> bool:
        """The log is saved first, so after a kill it may have the event already."""
        history, sha256 = self._log.history(record.unique_code), claim.new_sha256
        if sha256:  # the download may also have been taken back
            is_logged = history and history[-1].after.get("sha256") == sha256
            return not is_logged and version_with(record, sha256) is not None
        if claim.kind == "reuploaded":
            address_of = record.conventions.address_of
            return address_of(claim.after["url"] or "") not in map(address_of, _new_urls(history))
        if claim.kind == "edited":
            return not claim.after.items() <= self._known(record).items()
        return bool(gone_as(history)) == (claim.kind == "reappeared")

    def _add(self, record: GRInfo, kind: Kind, before: Values, after: Values) -> None:
        context = self._session.context
        self._log.add(
            Change(
                unique_code=record.unique_code,
                kind=kind,
                date=context.today(),
                title=record.title,
                department_code=record.department,
                before=before,
                after=after,
                links=links_to_copies(record, context.settings),
                source=record.source,
            )
        )


def _new_urls(events: Iterable[Change | Claim]) -> list[str]:
    urls = (event.after.get("url") for event in events)
    return [url for url in urls if url]
