"""The checks of `doctor`, which only read. Each has its verdict, its finding and its remedy."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import cast

from gr_pipeline.context import Context
from gr_pipeline.errors import (
    Failure,
    GRError,
    Interrupted,
    RecordFault,
    ServiceFailure,
    StopStage,
    WorkspaceError,
)
from gr_pipeline.files import read_document
from gr_pipeline.holders.base import peek
from gr_pipeline.holders.clients import archive_org_client, hub_client, wayback_client
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.config import HOW_TO_PUBLISH
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import ListedGR
from gr_pipeline.ledger.versions import first_version
from gr_pipeline.net.evidence import watched
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.ports import CursorListing, CursorSource
from gr_pipeline.result import Result
from gr_pipeline.run.validate import Validate
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS
from gr_pipeline.stages.crawl.reader import FIRST_VISIT_REACH

_MOST_TRIED = 3  # PDFs or items, since a single one may be gone while the service works


class NotSetUp(Exception):
    """An optional part is off. The message says how to switch it on."""


class Unproved(Exception):
    """Nothing failed, but the service cannot show the outcome yet. The message says how to look later."""


@dataclass(frozen=True)
class Check:
    """One thing to examine."""

    name: str
    examine: Callable[[], str]  # returns what it found, or raises
    remedy: str = ""  # for a failure that does not name its own
    needs: tuple[str, ...] = ()  # the checks that must have passed
    seconds: float = 20  # after which nothing more is tried


class Checkup:
    """Carries out checks, and writes each one's verdict into a result."""

    def __init__(self, result: Result, stop: StopSignal) -> None:
        self.verdicts: dict[str, str] = {}
        self._result, self._stop = result, stop
        result.start_counting("ok", "off", "failed")
        result.tables["checks"] = []

    def carry_out(self, checks: list[Check]) -> None:
        for check in checks:
            self._stop.check_signal()
            verdict, finding = self._judge(check)
            self.verdicts[check.name] = verdict
            self._result.count(verdict)
            self._result.tables["checks"].append(
                {"check": check.name, "verdict": verdict, "finding": finding}
            )

    def _judge(self, check: Check) -> tuple[str, str]:
        for needed in check.needs:
            if self.verdicts[needed] != "ok":
                return "skipped", f"It needs the check `{needed}` to pass."
        try:
            with self._stop.within(check.seconds):
                return "ok", watched(check.examine)
        except NotSetUp as off:
            return "off", str(off)
        except Unproved as unproved:
            return "unproved", str(unproved)
        except (GRError, StopStage) as error:
            return self._failed(check, str(error), "")
        except Failure as failure:
            return self._failed(check, str(failure), check.remedy)
        except Interrupted:
            self._stop.check_signal()
            return self._failed(check, f"No usable answer in {check.seconds:.0f} seconds", check.remedy)

    def _failed(self, check: Check, cause: str, remedy: str) -> tuple[str, str]:
        message = f"{cause.rstrip('.')}. {remedy}".strip()
        self._result.problem(check.name, "check_failed", message, makes="failed")
        return "failed", self._result.errors[-1].message


def check_collection(context: Context) -> None:
    """Raise unless archive.org describes the collection. In an outage it may deny every item."""
    name = context.conventions.item_collection
    collection = archive_org_client(context).item(name)
    if collection and collection.metadata:
        return
    if not context.was_given("archive.org"):  # a client of the user's own need not know the collection
        raise ServiceFailure("all_copies_missing", f"archive.org does not describe the collection {name}")


def _drop(_label: str, _page: bytes) -> None:
    """The doctor keeps no page."""


class ReadOnlyChecks:
    """The doctor's checks of the settings, the workspace and each service."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.listed: list[GRInfo] = []  # those on the source's first page that have a file to fetch

    def all(self) -> list[Check]:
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
            lower = "GR_MIN_FREE_MB"
            if settings.max_download_mb:
                lower += " or GR_MAX_DOWNLOAD_MB"
            raise WorkspaceError(
                f"{free:,} MB are free, and a run may need {needed:,}. Free some, or lower {lower}."
            )
        return f"{free:,} MB are free."

    def _portal(self) -> str:
        source = self.context.source
        if isinstance(source, CursorSource):
            is_in_use = bool(self.context.workspace.lock.holder())
            source.start_crawl(dry_run=is_in_use)  # the writer counts the quota
            first = source.departments[0]
            listing = cast(CursorListing, source.listing(first, _drop, 0))
            page = listing.page_at(None, self.context.today() - FIRST_VISIT_REACH)
            self._remember(page.rows)
            return f"{first.name} lists {len(page.rows):,} recent documents on its first page."
        front = self.context.source.listing(None, _drop, 0).page(1)
        self._remember(front.rows)
        return f"Its front list has {front.total_records:,} GRs."

    def _remember(self, rows: Sequence[ListedGR]) -> None:
        context, rules = self.context, self.context.conventions
        source, today, now = context.config.named_source, context.today(), context.now()
        for row in rows:
            key = rules.base_key(row.code, row.url)
            department = rules.department_code("", row.department_name)
            record = transitions.discovered(key, row, department, "daily", today, now, source)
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
        if not self.context.wants("wayback"):
            raise NotSetUp(HOW_TO_PUBLISH)
        if not self.context.has("wayback"):
            raise NotSetUp("Without archive.org keys, no capture is looked for.")
        if not self.listed:
            raise Unproved("The first page names no file to look up. Try again when it does.")
        record = self.listed[-1]
        if wayback_client(self.context).find(record.source_url):
            return f"Wayback's index answers, and has a capture of {record.key}."
        return f"Wayback's index answers, and has no capture of {record.key} yet."

    def _department(self) -> str:
        if self.context.settings.front_list_only:
            raise NotSetUp("GR_FRONT_LIST_ONLY is set, so no department's listing is asked for.")
        portal = self.context.source
        if isinstance(portal, CursorSource):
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
            state = read_document(self.context.workspace.crawl_state, CrawlState)
        except GRError:  # other checks report that
            return 0
        return state.department(code).total_records or 0

    def _keys(self) -> str:
        if not (self.context.wants("wayback") or self.context.wants("archive.org")):
            raise NotSetUp(HOW_TO_PUBLISH)
        if not (self.context.has("wayback") or self.context.has("archive.org")):
            raise NotSetUp(f"Nothing is sent to Wayback or archive.org. {HOW_TO_GET_CREDENTIALS}")
        wayback_client(self.context).free_slots()
        return "Wayback accepts the keys. `doctor --trial` tries a capture and an upload."

    def _archive(self) -> str:
        if not self.context.wants("archive.org"):
            raise NotSetUp(HOW_TO_PUBLISH)
        check_collection(self.context)
        identifiers = self._known_items()
        if not identifiers:
            return "It describes the collection. The ledger names no item yet."
        for identifier in identifiers:
            with suppress(RecordFault):
                if archive_org_client(self.context).item(identifier):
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
        if not self.context.wants("hub"):
            raise NotSetUp(HOW_TO_PUBLISH)
        if not (self.context.has("hub") or settings.hf_token):
            raise NotSetUp("`sync-hf` has nowhere to send the PDFs. Set GR_HF_REPO and HF_TOKEN.")
        hub_client(self.context).choose("auto")
        hub_client(self.context).check_write_access()
        return f"HF_TOKEN may write to {settings.hf_repo}."
