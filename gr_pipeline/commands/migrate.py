"""Tidying the quirks of the inherited ledger. Every row and stored identifier is kept."""

from dataclasses import dataclass

from gr_pipeline.domain.checks import Quirk, quirks
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.legacy.tidying import REMEDIES, tidied
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session, open_session


@dataclass(frozen=True)
class Migrate:
    """Brings inherited rows into today's form."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        self.context.workspace.check_is_inherited("migrate")
        with open_session(self.context, "migrate", dry_run=dry_run) as session:
            session.result.start_counting("scanned", "changed", "unchanged", *map(str, REMEDIES))
            session.result.tables["renamed"] = []
            for record in session.ledger:
                session.result.count("scanned")
                session.result.count("changed" if _tidy(session, record) else "unchanged")
                session.checkpoint()
            session.refresh_status()
        return session.result


def _tidy(session: Session, record: GRInfo) -> bool:
    found = [quirk for quirk in quirks(record) if quirk in REMEDIES]
    old_key, new_key = record.unique_code, record.key
    if new_key != old_key and new_key in session.ledger:
        found.remove(Quirk.UNUSABLE_KEY)
        session.result.warn(
            f"{old_key!r} keeps its key, since another row has {new_key}. Compare the two rows."
        )
    for quirk in found:
        session.result.count(str(quirk))
    if Quirk.UNUSABLE_KEY in found:
        session.ledger.rename(old_key, tidied(record, found, session.now()))
        session.result.tables["renamed"].append({"old_key": old_key, "new_key": new_key})
    elif found:
        session.ledger.put(tidied(record, found, session.now()))
    return bool(found)
