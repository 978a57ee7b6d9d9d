"""The figures of the status page, and of the page of departments."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from gr_pipeline.context import Context
from gr_pipeline.files import read_document
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import verified_copies, wanted_versions
from gr_pipeline.reading.catalogue.files import present
from gr_pipeline.reading.finder import listed_by_portal
from gr_pipeline.reading.status import DAYS_WITHOUT_MONTHLY
from gr_pipeline.search.index import Row
from gr_pipeline.workspace.run_files import read_history

_MOST_POINTS = 120
_LATEST_RUNS = 5
_DAYS_WITHOUT_CHECK = 3


class Health:
    """The ledger's counts of copies. Show it every GR, then ask for the summary."""

    def __init__(self, context: Context) -> None:
        self._context, self._wanted = context, context.config.wanted
        self._verified = [0] * (len(self._wanted) + 1)
        self._with_copy = 0
        self._recorded_at: Counter[str] = Counter()
        self._verified_at: Counter[str] = Counter()
        self._listed_names: dict[str, str] = {}

    def count(self, record: GRInfo) -> None:
        self._listed_names[record.department] = record.department_name
        if record.has_no_file:
            return
        self._verified[verified_copies(record, self._wanted)] += 1
        versions = wanted_versions(record)
        self._with_copy += any(version.claimed for version in versions)
        for version in versions:
            for holder in version.claimed:
                self._recorded_at[holder] += 1
                self._verified_at[holder] += holder in version.verified

    def summary(self) -> dict[str, object]:
        context, today = self._context, self._context.today()
        runs = read_history(context.workspace.history)
        dated = [(context.conventions.date_of(run.ended_at), run) for run in runs]
        past = {
            day: run.verified
            for day, run in dated
            if len(run.verified) == len(self._verified) and day < today
        }
        points = [*past.items(), (today, self._verified)]
        every = len(points) // _MOST_POINTS + 1
        return {
            "verified": self._verified,
            "with_copy": self._with_copy,
            "holders": [
                {"holder": name, "recorded": self._recorded_at[name], "verified": self._verified_at[name]}
                for name in self._wanted
            ],
            "chart": points[:-1:every] + points[-1:],
            "runs": [
                {"date": day, "command": run.command, "status": run.status, "errors": run.errors}
                for day, run in reversed(dated[-_LATEST_RUNS:])
            ],
        }

    def departments(self, rows: Sequence[Row]) -> list[dict[str, object]]:
        grouped = defaultdict(list)
        for row in rows:
            grouped[row["department"]].append(row)
        listed = listed_by_portal(self._context.workspace)
        return [
            {
                "code": code,
                "name": self.name_of(code),
                "count": len(its),
                "with_text": sum("text" in row for row in its),
                "years": sorted({int(row["date"][:4]) for row in its if "date" in row}),
                "newest": newest_day(self._context, its),
            }
            | present(listed=listed.get(code))
            for code, its in sorted(grouped.items())
        ]

    def name_of(self, code: str) -> dict[str, str]:
        """A department's name in each language that has one."""
        rules = self._context.conventions
        if code == rules.unknown_department:  # it stands for many, and each row has its own name
            return {"en": f"Other {rules.names.departments['en']}", "mr": "इतर विभाग"}
        names = {"en": rules.department_name(code, "")}
        if names["en"] == code:
            names["en"] = self._listed_names.get(code) or code
        for language, translated in rules.names.translated_departments.items():
            if code in translated:
                names[language] = translated[code]
        return names


def newest_day(context: Context, rows: Sequence[Row]) -> str | None:
    """A date in the future is a mistake, and does not count."""
    today = context.today().isoformat()
    return max((row["date"] for row in rows if "" < row.get("date", "") <= today), default=None)


def freshness(context: Context, rows: Sequence[Row]) -> dict[str, object]:
    """Three days, each with the age at which it is too old.

    The browser judges them by its own clock, since an archive that has stalled builds no site.
    """
    state, today = read_document(context.workspace.crawl_state, CrawlState), context.today()
    state.discard_future_dates(context.now(), context.conventions)
    checked = max((it.covered_on for it in state.coverage.values() if it.covered_on <= today), default=None)
    gaps = [gap for days in state.coverage.values() for gap in days.uncovered()]
    return {
        "newest": {"day": newest_day(context, rows), "old_after": context.config.quiet_days},
        "checked": {"day": checked, "old_after": _DAYS_WITHOUT_CHECK},
        "crawled": {"day": state.monthly_completed_on, "old_after": DAYS_WITHOUT_MONTHLY},
        "uncovered": gaps and [min(gap.first for gap in gaps), max(gap.last for gap in gaps)],
    }
