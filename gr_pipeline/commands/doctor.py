"""Whether a run could work here. It only reads: from the disk, and from each service."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from gr_pipeline.commands.validate import Validate
from gr_pipeline.domain.archive_config import HOW_TO_PUBLISH
from gr_pipeline.domain.errors import Failure, GRError, Interrupted, StopStage, WorkspaceError
from gr_pipeline.domain.lifecycle import CrawlState
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.crawl.reader import FIRST_VISIT_REACH
from gr_pipeline.ports import CursorListing, CursorSource
from gr_pipeline.runtime.context import Context
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS
from gr_pipeline.storage.documents import read_document


class _NotSetUp(Exception):
    """An optional part is off. The message says how to switch it on."""


def _drop(_label: str, _page: bytes) -> None:
    """The doctor keeps no page."""


@dataclass(frozen=True)
class _Check:
    name: str
    examine: Callable[[], str]  # returns what it found, or raises
    remedy: str = ""  # for a failure that does not name its own
    needs: str = ""  # the check that must have passed
    seconds: float = 20  # after which nothing more is tried


@dataclass(frozen=True)
class Doctor:
    """Checks the settings, the workspace and each service."""

    context: Context

    def run(self) -> Result:
        result, verdicts = Result(command="doctor"), dict[str, str]()
        result.start_counting("ok", "off", "failed")
        rows = result.tables["checks"] = []
        for check in self._checks():
            if check.needs and verdicts[check.needs] != "ok":
                verdict, finding = "skipped", f"It needs the check of the {check.needs} to pass."
            else:
                verdict, finding = self._carry_out(check, result)
            verdicts[check.name] = verdict
            result.count(verdict)
            rows.append({"check": check.name, "verdict": verdict, "finding": finding})
        return result

    def _checks(self) -> list[_Check]:
        later = "Check the network and {}, or try again later."
        address = "`url` in archive.toml" if self.context.config.named_source else "GR_PORTAL_URL"
        withheld = "If the portal withholds listings, set GR_FRONT_LIST_ONLY=1. Otherwise try again later."
        return [
            _Check("settings", self._settings),
            _Check("workspace", self._workspace),
            _Check("ledger", self._ledger, needs="workspace"),
            _Check("disk", self._disk, needs="workspace"),
            _Check("portal", self._portal, later.format(address), seconds=120),
            _Check("department", self._department, withheld, needs="portal", seconds=120),
            _Check("keys", self._keys, later.format("GR_WAYBACK_URL")),
            _Check("archive.org", self._archive, later.format("GR_ARCHIVE_URL")),
            _Check("dataset", self._dataset, later.format("HF_ENDPOINT")),
        ]

    def _carry_out(self, check: _Check, result: Result) -> tuple[str, str]:
        stop = self.context.stop
        stop.deadline = time.monotonic() + check.seconds
        try:
            return "ok", check.examine()
        except _NotSetUp as off:
            return "off", str(off)
        except GRError as error:
            cause, remedy = str(error), ""
        except Failure as failure:
            cause = f"{str(failure).rstrip('.')}."
            remedy = "" if isinstance(failure, StopStage) else check.remedy
        except Interrupted:
            stop.check_signal()
            cause, remedy = f"No usable answer in {check.seconds:.0f} seconds.", check.remedy
        finally:
            stop.deadline = None
        result.problem(check.name, "check_failed", f"{cause} {remedy}".strip(), makes="failed")
        return "failed", result.errors[-1].message

    def _settings(self) -> str:
        """A malformed setting has stopped the program by now, so this only shows what is in force."""
        settings = self.context.settings
        changed = settings.model_dump(by_alias=True, exclude_defaults=True)
        return f"Set: {', '.join(changed)}." if changed else "All have their defaults."

    def _workspace(self) -> str:
        workspace = self.context.workspace
        for folder in (workspace.root, workspace.ledger, workspace.documents, workspace.logs, workspace.lfs):
            if os.path.lexists(folder) and not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
                raise WorkspaceError(
                    f"{folder} is not a folder that can be written. Correct its permissions."
                )
        holder = workspace.lock.holder()
        return f"{workspace.root}{f', now in use by {holder}' if holder else ''}"

    def _ledger(self) -> str:
        validation = Validate(self.context).run()
        if validation.errors:
            raise WorkspaceError(f"{validation.errors[0]} `gr-pipeline validate` lists every error.")
        return f"{validation.counters['records']:,} records, all valid."

    def _disk(self) -> str:
        self.context.check_files_are_kept()
        settings, free = self.context.settings, self.context.workspace.free_mb()
        if free < (needed := settings.min_free_mb + (settings.max_download_mb or 0)):
            lower = "GR_MIN_FREE_MB" + " or GR_MAX_DOWNLOAD_MB" * bool(settings.max_download_mb)
            raise WorkspaceError(
                f"{free:,} MB are free, and a run may need {needed:,}. Free some, or lower {lower}."
            )
        return f"{free:,} MB are free."

    def _portal(self) -> str:
        if isinstance(source := self.context.source, CursorSource):
            source.start_crawl(
                dry_run=bool(self.context.workspace.lock.holder())
            )  # a writer counts the quota
            listing = cast(CursorListing, source.listing(first := source.departments[0], _drop, 0))
            page = listing.page_at(None, self.context.today() - FIRST_VISIT_REACH)
            return f"{first.name} lists {len(page.rows):,} recent documents on its first page."
        front = self.context.source.listing(None, _drop, 0).page(1)
        return f"Its front list has {front.total_records:,} GRs."

    def _department(self) -> str:
        if self.context.settings.front_list_only:
            raise _NotSetUp("GR_FRONT_LIST_ONLY is set, so no department's listing is asked for.")
        if isinstance(portal := self.context.source, CursorSource):
            return f"Chosen: {', '.join(department.code for department in portal.departments)}."
        front = portal.listing(None, _drop, 0).page(1)
        # Best is one on the front list, which must have GRs; but not if the two lists would look the same.
        listed = {self.context.conventions.department_code("", row.department_name) for row in front.rows}
        department = max(
            front.departments, key=lambda it: (it.code in listed) == (len(listed) > 1), default=None
        )
        if department is None:
            raise Failure("no_departments", "the portal's dropdown is empty")
        known_total = max(self._known_total(department.code), int(department.code in listed))
        page = portal.listing(department, _drop, known_total).page(2)
        return f"{department.name} lists {page.total_records:,} GRs, and page {page.number} was read."

    def _known_total(self, code: str) -> int:
        try:
            return (
                read_document(self.context.workspace.crawl_state, CrawlState).department(code).total_records
                or 0
            )
        except GRError:  # other checks report that
            return 0

    def _keys(self) -> str:
        if not (self.context.wants("captures") or self.context.wants("items")):
            raise _NotSetUp(HOW_TO_PUBLISH)
        if not (self.context.has("captures") or self.context.has("items")):
            raise _NotSetUp(f"Nothing is sent to Wayback or archive.org. {HOW_TO_GET_CREDENTIALS}")
        self.context.captures.free_slots()
        return "Wayback accepts the keys. The right to upload shows only at the first upload."

    def _archive(self) -> str:
        if not self.context.wants("items"):
            raise _NotSetUp(HOW_TO_PUBLISH)
        self.context.items.item(self.context.conventions.item_collection)
        return "It answers."

    def _dataset(self) -> str:
        settings = self.context.settings
        if not self.context.wants("dataset"):
            raise _NotSetUp(HOW_TO_PUBLISH)
        if not (self.context.has("dataset") or settings.hf_token):
            raise _NotSetUp("`sync-hf` has nowhere to send the PDFs. Set GR_HF_REPO and HF_TOKEN.")
        self.context.dataset.choose("auto")
        self.context.dataset.check_write_access()
        return f"HF_TOKEN may write to {settings.hf_repo}."
