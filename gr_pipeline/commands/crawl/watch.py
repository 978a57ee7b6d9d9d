"""From what the crawls see, and fail to see, to the events of the change log."""

from collections import Counter
from collections.abc import Iterable

from gr_pipeline.commands.links import links_to_copies
from gr_pipeline.commands.run import Run
from gr_pipeline.domain.changes import Change, Kind, Values, gone_as, has_worked, known_values
from gr_pipeline.domain.keys import stored_base
from gr_pipeline.domain.record import GRInfo

_ABSENCES_TO_BE_UNLISTED = 2  # paging hides a few rows from every crawl


class Watch:
    def __init__(self, run: Run) -> None:
        self._run, self._log, self._list = run, run.changes, run.watchlist

    def reuploaded(self, record: GRInfo, url: str) -> None:
        # The log is saved before the ledger, so after a kill it may know already.
        if all(change.after.get("url") != url for change in self._log.history(record.unique_code)):
            self._add(record, "reuploaded", {"url": record.newest_url}, {"url": url})

    def listed(self, record: GRInfo) -> bool:
        """Drop every suspicion of a GR that has been seen. Return whether it had been reported gone."""
        key = record.unique_code
        if self._list.absent.pop(key, None):
            self.checked(key)
        if was := gone_as(self._log.history(key)):
            self._add(record, "reappeared", {"status": was}, {"status": "listed"})
        return bool(was)

    def crawl_completed(self, round_: int, absent: Iterable[GRInfo]) -> Counter[str]:
        """Judge a complete crawl, once, and count the events."""
        events: Counter[str] = Counter()
        watchlist = self._list
        for key, after in watchlist.differing.items():
            if key in self._run.ledger:
                events["edited"] += self._edited(self._run.ledger.get(key), after)
        before, watchlist.absent, watchlist.unchecked, watchlist.differing = watchlist.absent, {}, [], {}
        counted_already = watchlist.round == round_
        watchlist.round = round_
        for record in absent:
            key, gone = record.unique_code, gone_as(self._log.history(record.unique_code))
            watchlist.absent[key] = max(1, before.get(key, 0) + (not counted_already))
            events["absent"] += 1
            if gone != "withdrawn" and has_worked(record):
                watchlist.unchecked.append(key)
            if not gone and watchlist.absent[key] >= _ABSENCES_TO_BE_UNLISTED:
                self._add(record, "unlisted", {"status": "listed"}, {"status": "unlisted"})
                events["unlisted"] += 1
        return events

    def suspects(self) -> list[GRInfo]:
        """Absent GRs whose PDF the portal has not been asked for yet."""
        ledger = self._run.ledger
        records = ledger.records(key for key in self._list.unchecked if key in ledger)
        return [record for record in records if not self._may_be_replaced(record)]

    def withdrawn(self, record: GRInfo) -> None:
        with self._run.ledger.lock:
            was = gone_as(self._log.history(record.unique_code))
            if was != "withdrawn":
                before: Values = {"status": was or "listed", "url": record.newest_url}
                self._add(record, "withdrawn", before, {"status": "withdrawn", "http_status": "404"})
            self.checked(record.unique_code)

    def checked(self, key: str) -> None:
        with self._run.ledger.lock:
            if key in self._list.unchecked:
                self._list.unchecked.remove(key)

    def _may_be_replaced(self, record: GRInfo) -> bool:
        """A GR that is edited and re-uploaded at once gets a second record, and was never withdrawn."""
        return any(
            other.created_at_utc >= record.created_at_utc and other.unique_code not in self._list.absent
            for other in self._run.ledger.relatives(stored_base(record.unique_code))
        )

    def _edited(self, record: GRInfo, listed: Values) -> bool:
        known = known_values(record, self._log.history(record.unique_code))
        after = {name: value for name, value in listed.items() if known.get(name) != value}
        if after:
            self._add(record, "edited", {name: known.get(name) for name in after}, after)
        return bool(after)

    def _add(self, record: GRInfo, kind: Kind, before: Values, after: Values) -> None:
        context = self._run.context
        self._log.add(
            Change(
                unique_code=record.unique_code,
                kind=kind,
                date=context.clock.today(),
                title=record.title,
                department_code=record.department,
                before=before,
                after=after,
                links=links_to_copies(record, context.settings),
            )
        )
