"""What a listed row does to the ledger: a new record, a new address of a known one, or nothing."""

from gr_pipeline.domain import transitions
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.listing import ListedGR
from gr_pipeline.domain.record import GRInfo, RunType
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.change_detector import ChangeDetector
from gr_pipeline.runtime.session import Session


class Intake:
    """Records listed rows in the ledger. Call it while holding the ledger's lock."""

    def __init__(self, session: Session, run_type: RunType, result: Result) -> None:
        self.detector = ChangeDetector(session)
        self.new: set[str] = set()
        self._session, self._run_type, self._result = session, run_type, result
        result.start_counting("pages", "new")

    def take(self, rows: list[ListedGR], department_code: str) -> list[GRInfo]:
        """Each row's record as it stood before, or the new one."""
        records = []
        for listed in rows:
            try:
                records.append(self._take(listed, department_code))
            except RecordFault as fault:
                self._result.problem(listed.code[:60], fault.code, str(fault))
        return records

    def _take(self, listed: ListedGR, department_code: str) -> GRInfo:
        ledger, now = self._session.ledger, self._session.now()
        today, rules = self._session.context.today(), self._session.context.conventions
        known = rules.identify(listed, ledger.relatives(rules.base_key(listed.code, listed.url)))
        if isinstance(known, str):
            record = transitions.discovered(known, listed, department_code, self._run_type, today, now)
            ledger.put(record)
            self.new.add(known)
            self._result.count("new")
            return record
        record = known
        if listed.url and not record.has_url(listed.url):
            if known.source_url and known.unique_code in self.new:  # one run has found both: no change
                record = transitions.listed_twice(record, listed.url, today)
            else:
                record = transitions.reuploaded(record, listed.url, today)
                if self.detector.reuploaded(known, listed.url):
                    self._result.count("reuploaded")
        if listed.url == known.newest_url:
            self.detector.size_listed(known, listed.size_kb)
        if self.detector.listed(known):
            self._result.count("reappeared")
        if self._run_type == "monthly":
            record = transitions.seen_again(record, today)
        if record is not known:
            ledger.put(record)
        return known
