"""The verify stage: the copies that were never verified, then those that were verified longest ago."""

from datetime import date, timedelta

from gr_pipeline.context import Context
from gr_pipeline.holders.registry import holders_of
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.holders.verifier import verify
from gr_pipeline.ledger.versions import HOLDERS, HolderName, versions_of
from gr_pipeline.ledger.year_files import Ledger

VERIFY_AGAIN_AFTER = timedelta(days=365)


class VerifyCopies(StageCommand):
    """Asks each holder for the checksums of the copies that rows claim."""

    name = "verify"

    @classmethod
    def is_wanted(cls, context: Context) -> bool:
        return bool(context.config.wanted)

    @classmethod
    def can_run(cls, context: Context) -> bool:
        """A dataset that is not set up is only left out."""
        return all(context.has(holder) for holder in context.config.wanted if holder != "hub")

    def _work(self) -> None:
        result, queues = self._loop.result, self._oldest_first()
        result.start_counting("verified", "missing")
        holders = holders_of(self._session)
        for turn, holder in enumerate(holders):
            keys = queues[holder.name]
            taken = [] if self._session.dry_run else keys[: self._options.limit]
            result.count("due", len(keys))
            result.count("left", len(keys) - len(taken))
            if not taken:
                continue
            verifier = verify(self._session, holder, taken, result, share=1 / (len(holders) - turn))
            self._loop.progress.done += verifier.answered
            if verifier.loop.stopped:
                cause = verifier.loop.result.errors[-1]
                result.problem(holder.name, cause.kind, cause.message, makes="partial")

    def _oldest_first(self) -> dict[HolderName, list[str]]:
        stale = self._context.today() - VERIFY_AGAIN_AFTER
        days: dict[HolderName, dict[str, date]] = {holder: {} for holder in HOLDERS}
        for record in filter(self._options.selection.takes, Ledger(self._session.workspace.ledger)):
            self._context.stop.check_signal()
            if not (record.download.sha256 or record.revisions):  # most inherited rows
                continue
            for version in versions_of(record):
                if not version.sha256:
                    continue
                for holder in version.claimed:
                    day = version.verified.get(holder, date.min)
                    if holder in self._due.wanted and day <= stale:
                        days[holder][record.unique_code] = day
        return {holder: sorted(due, key=due.__getitem__) for holder, due in days.items()}
