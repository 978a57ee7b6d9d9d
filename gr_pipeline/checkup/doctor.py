"""Whether a run could work here. It only reads, from the disk and from each service, unless it is a trial."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from typing import cast

from gr_pipeline.checkup.checks import Check, Checkup, NotSetUp, Unproved
from gr_pipeline.checkup.trial import Trial
from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, GRError, RecordFault, ServiceFailure, WorkspaceError
from gr_pipeline.files import read_document
from gr_pipeline.holders.receiving import peek
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.config import HOW_TO_PUBLISH
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.listing import ListedGR
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import first_version
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.net.evidence import keeping_evidence
from gr_pipeline.ports import CursorListing, CursorSource
from gr_pipeline.result import Result
from gr_pipeline.run.validate import Validate
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS
from gr_pipeline.stages.crawl.reader import FIRST_VISIT_REACH
from gr_pipeline.workspace.run_files import new_run_id

log = logging.getLogger(__name__)

_MOST_TRIED = 3  # PDFs or items, since a single one may be gone while the service works


@dataclass(frozen=True)
class Doctor:
    """Checks the settings, the workspace and each service."""

    context: Context

    def run(self, *, trial: bool = False, dry_run: bool = False) -> Result:
        """A `trial` then takes one GR through the stages. With `dry_run` it only says what that leaves."""
        result = Result(command="doctor", dry_run=dry_run)
        with ExitStack() as stack:
            with suppress(GRError):  # a check reports that there is no workspace
                if not dry_run:
                    root, run_id = self.context.workspace.root, new_run_id(self.context.now())
                    stack.enter_context(keeping_evidence(root, run_id, result))
            return self._examine(result, trial=trial, dry_run=dry_run)

    def _examine(self, result: Result, *, trial: bool, dry_run: bool) -> Result:
        checkup, examination = Checkup(result, self.context.stop), _Examination(self.context)
        if not trial:
            checkup.carry_out(examination.checks())
            return result
        self.context.workspace.check_is_inherited("doctor --trial")
        steps = Trial(self.context)
        log.warning("%s", steps.announcement())
        result.note(steps.announcement())
        checkup.carry_out(examination.checks())
        if not dry_run:
            with self.context.stop.during_run():
                checkup.carry_out(steps.checks(examination.listed))
            steps.conclude(result, checkup.verdicts)
        return result


def check_collection(context: Context) -> None:
    """Raise unless archive.org describes the collection. In an outage it may deny every item."""
    name = context.conventions.item_collection
    collection = context.items.item(name)
    if collection and collection.metadata:
        return
    if not context.was_given("items"):  # a client of the user's own need not know the collection
        raise ServiceFailure("all_copies_missing", f"archive.org does not describe the collection {name}")


def _drop(_label: str, _page: bytes) -> None:
    """The doctor keeps no page."""


class _Examination:
    """The checks that only read."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.listed: list[GRInfo] = []  # those on the source's first page that have a file to fetch

    def checks(self) -> list[Check]:
        later = "Check the network and {}, or try again later."
        address = "`url` in archive.toml" if self.context.config.named_source else "GR_PORTAL_URL"
        withheld = "If the portal withholds listings, set GR_FRONT_LIST_ONLY=1. Otherwise try again later."
        blocked = "If a browser gets it, this machine is blocked: run on another, or ask the site's operator."
        return [
            Check("settings", self._settings),
            Check("workspace", self._workspace),
            Check("ledger", self._ledger, needs=("workspace",)),
            Check("disk", self._disk, needs=("workspace",)),
            Check("portal", self._portal, later.format(address), seconds=120),
            Check("department", self._department, withheld, needs=("portal",), seconds=120),
            Check("pdf", self._pdf, blocked, needs=("portal",), seconds=180),
            Check("keys", self._keys, later.format("GR_WAYBACK_URL")),
            Check("cdx", self._cdx, later.format("GR_WAYBACK_URL"), needs=("portal",), seconds=300),
            Check("archive.org", self._archive, later.format("GR_ARCHIVE_URL"), seconds=60),
            Check("dataset", self._dataset, later.format("HF_ENDPOINT")),
        ]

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
        if holder:
            return f"{workspace.root}, now in use by {holder}"
        return str(workspace.root)

    def _ledger(self) -> str:
        validation = Validate(self.context).run(inherited_quirks=False)
        if validation.errors:
            raise WorkspaceError(f"{validation.errors[0]} `gr-pipeline validate` lists every error.")
        return f"{validation.counters['records']:,} records, all valid."

    def _disk(self) -> str:
        self.context.check_files_are_kept()
        settings, free = self.context.settings, self.context.workspace.free_mb()
        needed = settings.min_free_mb + (settings.max_download_mb or 0)
        if free < needed:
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
            self._remember(page.rows)
            return f"{first.name} lists {len(page.rows):,} recent documents on its first page."
        front = self.context.source.listing(None, _drop, 0).page(1)
        self._remember(front.rows)
        return f"Its front list has {front.total_records:,} GRs."

    def _remember(self, rows: Sequence[ListedGR]) -> None:
        context, rules = self.context, self.context.conventions
        source = context.config.named_source
        for row in rows:
            key, department = (
                rules.base_key(row.code, row.url),
                rules.department_code("", row.department_name),
            )
            record = transitions.discovered(
                key, row, department, "daily", context.today(), context.now(), source
            )
            if row.url and not record.has_no_file and context.config.allows_licence(row.licence):
                self.listed.append(record)

    def _pdf(self) -> str:
        if not self.listed:
            raise Unproved("The first page names no file to fetch. Try again when it does.")
        faults = []
        for record in self.listed[:_MOST_TRIED]:
            try:
                prints = peek(self.context.source.fetch, record.source_url, record)
            except RecordFault as fault:
                faults.append(fault)
            else:
                return f"The file of {record.key} arrived whole, with {prints.size:,} bytes."
        first = faults[0]
        raise Failure(first.code, f"none of {len(faults)} files came; {self.listed[0].key}: {first.detail}")

    def _cdx(self) -> str:
        if not self.context.wants("captures"):
            raise NotSetUp(HOW_TO_PUBLISH)
        if not self.context.has("captures"):
            raise NotSetUp("Without archive.org keys, no capture is looked for.")
        if not self.listed:
            raise Unproved("The first page names no file to look up. Try again when it does.")
        record = self.listed[-1]
        if self.context.captures.find(record.source_url):
            return f"Wayback's index answers, and has a capture of {record.key}."
        return f"Wayback's index answers, and has no capture of {record.key} yet."

    def _department(self) -> str:
        if self.context.settings.front_list_only:
            raise NotSetUp("GR_FRONT_LIST_ONLY is set, so no department's listing is asked for.")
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
            raise NotSetUp(HOW_TO_PUBLISH)
        if not (self.context.has("captures") or self.context.has("items")):
            raise NotSetUp(f"Nothing is sent to Wayback or archive.org. {HOW_TO_GET_CREDENTIALS}")
        self.context.captures.free_slots()
        return "Wayback accepts the keys. `doctor --trial` tries a capture and an upload."

    def _archive(self) -> str:
        if not self.context.wants("items"):
            raise NotSetUp(HOW_TO_PUBLISH)
        check_collection(self.context)
        identifiers = self._known_items()
        if not identifiers:
            return "It describes the collection. The ledger names no item yet."
        for identifier in identifiers:
            with suppress(RecordFault):
                if self.context.items.item(identifier):
                    return f"It describes the collection, and the ledger's item {identifier}."
        raise ServiceFailure("item_missing", f"archive.org shows none of {', '.join(identifiers)}")

    def _known_items(self) -> list[str]:
        """An item that has only been sent may not show yet."""
        try:
            records = Ledger(self.context.workspace.ledger)
            known = (record for record in records if first_version(record).copy("archive.org").was_there)
            return [record.archive.identifier for record in islice(known, _MOST_TRIED)]
        except GRError:  # other checks report that
            return []

    def _dataset(self) -> str:
        settings = self.context.settings
        if not self.context.wants("dataset"):
            raise NotSetUp(HOW_TO_PUBLISH)
        if not (self.context.has("dataset") or settings.hf_token):
            raise NotSetUp("`sync-hf` has nowhere to send the PDFs. Set GR_HF_REPO and HF_TOKEN.")
        self.context.dataset.choose("auto")
        self.context.dataset.check_write_access()
        return f"HF_TOKEN may write to {settings.hf_repo}."
