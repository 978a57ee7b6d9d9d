"""`doctor`, and its trial: one GR goes through the real stages, in a scratch workspace."""

import logging
import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from gr_pipeline.checkup.checks import Check, Checkup, NotSetUp, ReadOnlyChecks, Unproved
from gr_pipeline.context import Context
from gr_pipeline.errors import Busy, Failure, GRError, ServiceFailure
from gr_pipeline.holders.base import is_served, peek
from gr_pipeline.holders.clients import archive_org_client, wayback_client
from gr_pipeline.holders.hub.editor import DatasetEditor, OutgoingFile
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.due import Job
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.net.evidence import keeping_evidence
from gr_pipeline.net.pacing import Pacer
from gr_pipeline.ports import Items
from gr_pipeline.result import Result
from gr_pipeline.run.session import open_session
from gr_pipeline.stages.workflow import Workflow
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.run_files import new_run_id

log = logging.getLogger(__name__)

TEST_COLLECTION = "test_collection"
_SECONDS_FOR_A_STEP = 600
_LOOKS_AT_THE_ITEM, _SECONDS_BETWEEN_LOOKS = 16, 30
_MOST_LOOKUPS = 3  # for a GR that has no capture yet; each may take a minute
_SEE_THE_MANUAL = "docs/operations.md explains that kind of error."


class _TestItems:
    """An archive.org client whose new items go to the test collection, and stay out of its search."""

    def __init__(self, real: Items) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def upload(self, identifier: str, name: str, path: Path, metadata: dict[str, Any]) -> None:
        as_a_test = {"collection": TEST_COLLECTION, "title": "A trial of gr-pipeline", "noindex": "true"}
        self._real.upload(identifier, name, path, metadata | as_a_test)


class Trial:
    """The steps of one trial, as checks that follow the doctor's own."""

    def __init__(self, context: Context) -> None:
        self._context = context
        name = new_run_id(context.now()).lower()
        self._identifier = f"gr-pipeline-trial-{name}"
        self._dataset_path = f"LFS/runs/trial/{name}/trial.pdf"
        self._workspace = Workspace(context.workspace.logs / "trial" / name)
        self._candidates: list[GRInfo] = []

    def announcement(self) -> str:
        return (
            "The trial changes no ledger. It leaves behind: a permanent Wayback capture of one GR; "
            f"the archive.org item {self._identifier} in {TEST_COLLECTION}, which is emptied about monthly; "
            f"and one commit of {self._dataset_path} in the dataset."
        )

    def checks(self, candidates: list[GRInfo]) -> list[Check]:
        """`candidates` are the GRs of the front list.

        The upload comes before the capture, so that the capture's link is a change to an existing item.
        """
        self._candidates = candidates
        keys = "Use the keys of an account that may upload, from https://archive.org/account/s3.php."
        refused = "If Wayback goes on refusing the portal's PDFs, write to info@archive.org."
        token = "Check HF_TOKEN, and the storage quota of its account."
        steps = [
            ("download", self._download, "Try from another network.", ("workspace", "pdf")),
            ("text", self._extract, "Preserving does not depend on it.", ("trial download",)),
            ("upload", self._upload, keys, ("trial download", "keys", "archive.org")),
            ("capture", self._capture, refused, ("trial download", "keys")),
            ("commit", self._commit, token, ("trial download", "dataset")),
            ("item checksum", self._read_item_back, "Try again later.", ("trial upload",)),
            ("item change", self._change_item, keys, ("trial item checksum", "trial capture")),
            ("capture checksum", self._read_capture_back, refused, ("trial capture",)),
        ]
        return [
            Check(f"trial {name}", examine, f"{remedy} {_SEE_THE_MANUAL}", needs, _SECONDS_FOR_A_STEP)
            for name, examine, remedy, needs in steps
        ]

    def conclude(self, result: Result, verdicts: dict[str, str]) -> None:
        """Name what is still unproved. The scratch workspace is kept only if its logs are needed."""
        steps = {name: verdict for name, verdict in verdicts.items() if name.startswith("trial ")}
        unproved = [name for name, verdict in steps.items() if verdict not in ("ok", "failed")]
        collection = self._context.conventions.item_collection
        unproved.append(f"that the account may add to {collection} and change its items")
        result.note(f"Still unproved: {'; '.join(unproved)}.")
        if "failed" in steps.values():
            result.note(f"The trial's files and logs are kept in {self._workspace.root}.")
        else:
            shutil.rmtree(self._workspace.root, ignore_errors=True)

    def _download(self) -> str:
        self._workspace.ledger.mkdir(parents=True)
        self._put(self._choose())
        self._run_stage("gr-site", "download", must_count="downloaded")
        record = self._record()
        return f"GR {record.key}: {record.download.size:,} bytes, SHA-256 {record.download.sha256}."

    def _choose(self) -> GRInfo:
        """A GR whose PDF is served. Best is one without a capture, since the stage would reuse that."""
        source = self._context.source
        served = (record for record in self._candidates if is_served(source.fetch, record.source_url))
        chosen = self._candidates[0]
        with suppress(Failure):  # the stages report it
            for lookups, chosen in enumerate(served, start=1):
                if lookups > _MOST_LOOKUPS or not wayback_client(self._context).find(chosen.source_url):
                    break
        return chosen

    def _extract(self) -> str:
        if self._context.settings.no_extract:
            raise NotSetUp("GR_NO_EXTRACT is set.")
        result = self._run_stage("gr-site", "extract")
        if not result.counters.get("extract_read"):
            raise Failure("no_text", " ".join(result.warnings) or "the PDF is unreadable")
        return "The PDF was read."

    def _upload(self) -> str:
        record = self._record()
        self._put(
            transitions.changed(
                record,
                self._context.now(),
                archive=record.archive.with_changes(identifier=self._identifier),
                wayback=record.wayback.with_changes(status="failed"),  # so that the upload does not wait
            )
        )
        self._run_stage("archive", "archive", must_count="uploaded")
        return f"archive.org took the PDF: {self._record().archive.url}"

    def _capture(self) -> str:
        result = self._run_stage("wayback", "wayback")
        if result.counters.get("wayback_reused"):
            raise Unproved("Wayback has the newest GRs already. Try again when the portal has a new one.")
        if not result.counters.get("wayback_captured"):
            raise Unproved(f"Wayback made no capture yet. {' '.join(result.warnings)}")
        return f"Wayback made {self._record().wayback.url}"

    def _commit(self) -> str:
        sent = Result(command="trial")
        editor = DatasetEditor(self._context, sent)
        file = OutgoingFile(self._dataset_path, self._workspace.file(self._record().download.path))

        def send() -> None:
            editor.send([file], "Add the PDF of a trial")

        editor.edit(send)
        _raise_first_error(sent)
        return f"Commit {editor.head} was sent by {editor.hub.backend}, and shows the PDF's checksum."

    def _read_item_back(self) -> str:
        settings, record = self._context.settings, self._record()
        pacer = Pacer(0, settings.pace_for(settings.archive_url), self._context.stop)
        for _ in range(_LOOKS_AT_THE_ITEM):
            item = None
            with suppress(Busy):  # the item is being created
                item = archive_org_client(self._context).item(self._identifier)
            if item and item.holding(record.download):
                return "The item shows the PDF's checksum."
            if item and any(file.sha1 for file in item.pdfs):
                raise ServiceFailure("archive_mismatch", "the item has other bytes than were sent")
            pacer.pause(_SECONDS_BETWEEN_LOOKS)
        raise Unproved(f"archive.org is still taking the PDF in. Look at {record.archive.url} later.")

    def _change_item(self) -> str:
        self._run_stage("archive", "archive", must_count="linked")
        return "The item names the capture now."

    def _read_capture_back(self) -> str:
        record = self._record()
        link = record.wayback.content_url
        try:
            prints = peek(wayback_client(self._context).fetch, link, record, whole=False)
        except Failure as failure:
            raise Unproved(
                f"Wayback can take a day to show a capture ({failure}). Then {link} should give the PDF."
            ) from None
        if prints.sha256 != record.download.sha256:
            raise ServiceFailure("wayback_mismatch", f"{link} gives other bytes than the portal gave us")
        return "The capture has the PDF's checksum."

    def _run_stage(self, job: Job, name: str, must_count: str = "") -> Result:
        """Run one stage of a daily job, and raise its first error."""

        def run_if_named(stage: StageCommand) -> Result:
            if stage.name == name:
                return stage.run()
            return Result(command=stage.name)

        options = RunOptions(time_budget=f"{_SECONDS_FOR_A_STEP}s")
        result = Workflow(self._scratch(), "daily", job).run(options, run_if_named)
        self._context.stop.check_signal()
        _raise_first_error(result)
        if must_count and not result.counters.get(f"{name}_{must_count}"):
            raise Unproved(f"It has to wait. {' '.join([*result.warnings, *result.notes])}")
        return result

    def _scratch(self) -> Context:
        """The caller's clients and stop signal, with the scratch workspace."""
        context = self._context
        scratch = Context(
            context.settings.model_copy(update={"root": self._workspace.root}),
            context.clock,
            source=context.source,
            captures=wayback_client(context),
            items=cast(Items, _TestItems(archive_org_client(context))),
        )
        scratch.stop = context.stop
        return scratch

    def _put(self, record: GRInfo) -> None:
        with open_session(self._scratch(), "trial", keeps_log=False) as session:
            session.ledger.put(record)
        _raise_first_error(session.result)

    def _record(self) -> GRInfo:
        (record,) = Ledger(self._workspace.ledger)
        return record


def _raise_first_error(result: Result) -> None:
    for error in result.errors:
        raise Failure(error.kind, error.message.replace(f"{error.kind}: ", "", 1))


@dataclass(frozen=True)
class Doctor:
    """Checks the settings, the workspace and each service."""

    context: Context

    def run(self, *, trial: bool = False, dry_run: bool = False) -> Result:
        """Run the checks.

        Args:
            trial: Also capture, upload and commit one GR as a test. --dry-run says what stays.
        """
        result = Result(command="doctor", dry_run=dry_run)
        with ExitStack() as stack:
            with suppress(GRError):  # a check reports that there is no workspace
                if not dry_run:
                    root, run_id = self.context.workspace.root, new_run_id(self.context.now())
                    stack.enter_context(keeping_evidence(root, run_id, result))
            checkup, checks = Checkup(result, self.context.stop), ReadOnlyChecks(self.context)
            if trial:
                self._try_out(checkup, checks, result)
            else:
                checkup.carry_out(checks.all())
        return result

    def _try_out(self, checkup: Checkup, checks: ReadOnlyChecks, result: Result) -> None:
        self.context.workspace.check_is_inherited("doctor --trial")
        trial = Trial(self.context)
        log.warning("%s", trial.announcement())
        result.note(trial.announcement())
        checkup.carry_out(checks.all())
        if not result.dry_run:
            with self.context.stop.during_run():
                checkup.carry_out(trial.checks(checks.listed))
            trial.conclude(result, checkup.verdicts)
