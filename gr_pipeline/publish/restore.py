"""Rebuilding an archive's ledger, change log and facts from the Hugging Face dataset alone."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, GRError, Interrupted, UsageError, WorkspaceError
from gr_pipeline.files import atomic_file, write_document
from gr_pipeline.holders.hub.editor import DatasetEditor, OutgoingFile
from gr_pipeline.ledger.remote import HubFile
from gr_pipeline.publish.manifest import LIKELY_YEARS, MANIFEST, YearFiles
from gr_pipeline.result import Result
from gr_pipeline.run.init import Init
from gr_pipeline.run.validate import Validate
from gr_pipeline.workspace.folders import LEDGER_FOLDER, Workspace
from gr_pipeline.workspace.run_files import Restored, unknown_gaps


@dataclass(frozen=True)
class Restore:
    """Copies the dataset's ledger, change log and facts into a folder that has no other data."""

    context: Context

    def run(self, *, dry_run: bool = False, force: bool = False) -> Result:
        """Every file is read at one commit, and checked against its hash before any is put in place.

        Args:
            force: Restore a dataset that differs from its manifest.
        """
        context = self.context
        workspace = Workspace((context.settings.root or Path.cwd()).expanduser().resolve())
        context.adopt(workspace)  # which may have an archive.toml and nothing else
        settings = context.settings
        if not context.has("hub"):
            cause = "GR_HF_REPO is not set. Set it to the dataset to restore from, as owner/name."
            if context.config.named_source:
                cause = (
                    f'{workspace.config_file} names no dataset. Put "hub" in its `to`, and set `hub_repo`.'
                )
            raise UsageError(cause)
        result = Result(command="restore", dry_run=dry_run)
        result.start_counting(*_folders(workspace), "unchanged")
        try:
            with context.stop.during_run():
                self._restore(workspace, DatasetEditor(context, result), result, force)
        except Failure as failure:
            cause = str(failure)
            if failure.code == "bad_token" and not settings.hf_token:
                cause = (
                    f"{settings.hf_repo} is private or does not exist. Set HF_TOKEN, or correct GR_HF_REPO"
                )
            result.problem("", failure.code, f"{cause}. Nothing was restored; run again.", makes="failed")
        except (GRError, Interrupted) as error:
            result.ended_by(error)
        return result

    def _restore(self, workspace: Workspace, dataset: DatasetEditor, result: Result, force: bool) -> None:
        years = YearFiles(dataset, workspace)
        if not _is_whole(years, result, force):
            return
        held = {name: years.held_in(workspace.relative(at)) for name, at in _folders(workspace).items()}
        if not held["ledger_files"]:
            raise Failure(
                "no_ledger",
                f"The dataset has no ledger under {LEDGER_FOLDER}/. Check GR_HF_REPO and its history",
            )
        _say_what_is_unchecked(years, result)
        files = years.held
        missing = _missing_from(workspace, files)
        if not result.dry_run:
            _fetch(workspace, dataset, files, self.context.today())
        for name, folder in held.items():
            result.count(name, len(folder.keys() & missing))
        result.count("unchanged", len(files) - len(missing))
        result.tables["source"] = [{"dataset": self.context.settings.hf_repo, "commit": dataset.head}]
        if not result.dry_run:
            self._finish(workspace, result)

    def _finish(self, workspace: Workspace, result: Result) -> None:
        workspace.check_source()
        validation = Validate(self.context).run(inherited_quirks=False)
        result.count("records", validation.counters["records"])
        result.errors += validation.errors
        result.worsen(validation.status)
        if validation.status == "ok":
            Init(self.context).run()
            result.note(f"{workspace.root} is restored. `plan` and `download` bring the PDFs here.")
            alarm = unknown_gaps(workspace)
            if alarm:
                result.note(alarm)


def _folders(workspace: Workspace) -> dict[str, Path]:
    return {
        "ledger_files": workspace.ledger,
        "change_log_files": workspace.changes,
        "facts_files": workspace.facts,
    }


def _is_whole(years: YearFiles, result: Result, force: bool) -> bool:
    """Report each difference from the manifest: as a warning if forced, else as an error."""
    faults = [f"The dataset lacks {path}, which its manifest names." for path in years.missing()]
    faults += [f"The dataset's {path} is not the file that its manifest names." for path in years.altered()]
    if years.is_damaged:
        faults.append(f"The dataset's {MANIFEST} cannot be read.")
    remedy = "Nothing was restored. Take the file from the dataset's history, or pass --force to do without."
    for fault in faults:
        if force:
            result.warn(fault)
        else:
            result.problem("", "incomplete_dataset", f"{fault} {remedy}", makes="failed")
    return force or not faults


def _say_what_is_unchecked(years: YearFiles, result: Result) -> None:
    if not years.has_manifest:
        result.warn(
            f"The dataset has no usable {MANIFEST}, so a year that was deleted from it or cut short cannot "
            f"be noticed. Each year from {LIKELY_YEARS[0]} to {LIKELY_YEARS[-1]} was asked for by name. "
            'Compare the records with the count in its commit "Update the ledger". A sync adds one.'
        )
    elif years.unlisted():
        unlisted = ", ".join(years.unlisted())
        result.warn(f"The manifest does not name {unlisted}, which may therefore be incomplete.")


def _missing_from(workspace: Workspace, files: dict[str, HubFile]) -> set[str]:
    """The dataset's files that are not here. Raises if the workspace has data that the dataset does not."""
    found = (path for folder in _folders(workspace).values() for path in folder.glob("*.jsonl"))
    here = {workspace.relative(path): path for path in found if path.stat().st_size}
    for name, path in sorted(here.items()):
        if not OutgoingFile(name, path).is_same_as(files.get(name)):
            raise WorkspaceError(
                f"{path} has other data than the dataset, and restore overwrites none. "
                "Restore into an empty folder with --root, and compare the two."
            )
    return files.keys() - here.keys()


def _fetch(workspace: Workspace, dataset: DatasetEditor, files: dict[str, HubFile], today: date) -> None:
    with workspace.lock.held_by("`restore`"), ExitStack() as stack:
        missing = sorted(_missing_from(workspace, files))  # again, now that no run can write
        copies = {path: stack.enter_context(dataset.copy_of(path, files[path])) for path in missing}
        if any(path.startswith(LEDGER_FOLDER) for path in missing):  # first, so that a kill cannot skip it
            write_document(workspace.restored, Restored(restored_on=today))
        for path, copy in copies.items():
            with copy.open("rb") as source, atomic_file(workspace.root / path) as target:
                shutil.copyfileobj(source, target)
