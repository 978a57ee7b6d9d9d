"""The verify stage: the copies that were never verified, then those that were verified longest ago."""

from datetime import date, timedelta

from gr_pipeline.domain.versions import HOLDERS, Holder, versions_of
from gr_pipeline.pipeline.stage import StageCommand
from gr_pipeline.pipeline.verifier import Verifier
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.ledger import Ledger

VERIFY_AGAIN_AFTER = timedelta(days=365)
# Of the time that is left. archive.org goes last, since it answers for one item at a time.
_SHARES: dict[Holder, float] = {"hub": 1 / 3, "wayback": 1 / 2, "archive.org": 1}


class VerifyCopies(StageCommand):
    """Asks each holder for the checksums of the copies that rows claim."""

    name = "verify"
    service = "items"

    @classmethod
    def is_wanted(cls, context: Context) -> bool:
        return bool(context.config.wanted)

    @classmethod
    def can_run(cls, context: Context) -> bool:
        return context.has("items" if context.wants("items") else "captures") or context.config.wanted == (
            "hub",
        )

    def _work(self) -> None:
        result, queues = self._loop.result, self._oldest_first()
        result.start_counting("verified", "missing")
        for holder, share in _SHARES.items():
            keys = queues[holder] if holder != "hub" or self._context.has("dataset") else []
            taken = [] if self._session.dry_run else keys[: self._options.limit]
            result.count("due", len(keys))
            result.count("left", len(keys) - len(taken))
            verifier = Verifier(self._session, result)
            verifier.verify(holder, taken, share)
            self._loop.progress.done += verifier.answered
            if verifier.stopped_by:
                result.problem(holder, verifier.stopped_by.kind, verifier.stopped_by.message, makes="partial")

    def _oldest_first(self) -> dict[Holder, list[str]]:
        stale = self._context.today() - VERIFY_AGAIN_AFTER
        days: dict[Holder, dict[str, date]] = {holder: {} for holder in HOLDERS}
        for record in filter(self._options.selection.takes, Ledger(self._session.workspace.ledger)):
            self._context.stop.check_signal()
            for version in versions_of(record) if record.download.sha256 or record.revisions else ():
                verified = version.verified
                for holder in version.claimed if version.sha256 else ():
                    if holder in self._due.wanted and (day := verified.get(holder, date.min)) <= stale:
                        days[holder][record.unique_code] = day
        return {holder: sorted(due, key=due.__getitem__) for holder, due in days.items()}
