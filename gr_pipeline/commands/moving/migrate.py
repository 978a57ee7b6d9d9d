"""Tidying the quirks of the inherited ledger. Every row and stored identifier is kept."""

from dataclasses import dataclass

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.run import Run, writing
from gr_pipeline.domain.checks import Quirk, quirks
from gr_pipeline.domain.keys import normal_key
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.tidying import REMEDIES, tidied


@dataclass(frozen=True)
class Migrate:
    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        with writing(self.context, "migrate", dry_run=dry_run) as run:
            run.result.start_counting("scanned", "changed", "unchanged", *map(str, REMEDIES))
            run.result.tables["renamed"] = []
            for record in run.ledger:
                run.result.count("scanned")
                run.result.count("changed" if _tidy(run, record) else "unchanged")
                run.check_in()
            run.refresh_status()
        return run.result


def _tidy(run: Run, record: GRInfo) -> bool:
    found = [quirk for quirk in quirks(record) if quirk in REMEDIES]
    old_key, new_key = record.unique_code, normal_key(record.unique_code)
    if new_key != old_key and new_key in run.ledger:
        found.remove(Quirk.UNUSABLE_KEY)
        run.result.warn(f"{old_key!r} keeps its key, since another row has {new_key}. Compare the two rows.")
    for quirk in found:
        run.result.count(str(quirk))
    if Quirk.UNUSABLE_KEY in found:
        run.ledger.rename(old_key, tidied(record, found, run.now()))
        run.result.tables["renamed"].append({"old_key": old_key, "new_key": new_key})
    elif found and not run.dry_run:  # a dry run would have to hold the whole ledger in memory
        run.ledger.put(tidied(record, found, run.now()))
    return bool(found)
