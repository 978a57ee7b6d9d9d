"""One commit of the workspace's data to the main branch, or to a rescue branch if it cannot go there."""

from dataclasses import dataclass
from itertools import chain, repeat

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, WorkspaceError
from gr_pipeline.files import write_if_changed
from gr_pipeline.net.pacing import Pacer, RetryPolicy
from gr_pipeline.publish.git import BRANCH, REMOTE, Git, GitFailure
from gr_pipeline.publish.losses import find_losses, may_publish
from gr_pipeline.reading.status import StatusReadme
from gr_pipeline.result import Result
from gr_pipeline.run import report
from gr_pipeline.run.session import open_session
from gr_pipeline.run.validate import Validate
from gr_pipeline.workspace.folders import CONFIG_FILE, LEDGER_FOLDER, NOT_FOR_GIT
from gr_pipeline.workspace.run_files import RunFiles, new_run_id

_README, _HISTORY = "README.md", "import/documents/history.jsonl"
DATA_PATHS = (
    *(LEDGER_FOLDER, "import/documents", "export", _README, CONFIG_FILE),
    ".gitattributes",  # without it, other clones get a year that Git LFS keeps as a mere pointer
    ":(exclude,glob)**/.*.tmp",
)
_YEARS_AND_EVENTS = (f":(glob){LEDGER_FOLDER}/*.jsonl", ":(glob)import/documents/changes/*.jsonl")
# No ignore rule keeps these out of a commit.
_ESSENTIAL = (
    *_YEARS_AND_EVENTS,
    CONFIG_FILE,
    _HISTORY,
    ":(glob)import/documents/*.json",
    ":(glob)import/documents/facts/**/*.jsonl",
    ":(glob)import/documents/quarantine/*.txt",
)
_HIDDEN = ":(exclude,glob)**/.*"
_LOCAL = tuple(f":(exclude){rule[1:]}" for rule in NOT_FOR_GIT if rule.startswith("/import/documents/"))
_REFUSAL = (
    f"nothing was pushed to {BRANCH}. Restore the file with `git restore --source={REMOTE}/{BRANCH} FILE`, "
    "or pass --force if that is meant."
)
_PUSHING = RetryPolicy(lambda error: isinstance(error, GitFailure), seconds=2)


@dataclass(frozen=True)
class CommitPush:
    """Validates, commits and pushes the archive's data."""

    context: Context
    git: Git | None = None

    def run(self, message: str = "", *, dry_run: bool = False, force: bool = False) -> Result:
        """`force` allows a commit that loses a record, a success or an event. No push is ever forced."""
        git = self.git or Git(self.context.workspace.root)
        git.open()
        with open_session(
            self.context, "commit-push", dry_run=dry_run, reads_ledger=False, keeps_log=False
        ) as session:
            session.result.start_counting("files", "rebases")
            try:
                _Delivery(self.context, git, session.result).run(message.strip(), force)
            except GitFailure as failure:
                text = f"{failure.detail}. Nothing was pushed. Mend what git names, and run again."
                session.result.problem("", failure.code, text, makes="failed")
        return session.result


class _Delivery:
    def __init__(self, context: Context, git: Git, result: Result) -> None:
        self._context, self._git, self._result = context, git, result
        runs = RunFiles.all(context.workspace)
        self._last_run = runs[0] if runs else None

    def run(self, message: str, force: bool) -> None:
        git, result = self._git, self._result
        files, is_valid = self._files(), self._is_valid()
        is_whole = is_valid and self._loses_nothing(force)
        result.count("files", len(files))
        if result.dry_run:
            result.tables["would_commit"] = [{"file": file} for file in files]
            return
        if files:
            git.commit(files, message or self._message())
        if is_whole:
            self._push_or_rescue(bool(files))
        elif files:
            try:
                if is_valid:
                    self._rescue("would_lose", f"The commit would take something from {BRANCH}")
                else:
                    self._rescue("invalid", "The ledger is not valid")
            finally:
                git.undo_commit()  # the files stay as they are, and no later push carries the damage along

    def _files(self) -> list[str]:
        git = self._git
        if unwatched := git.unwatched(_ESSENTIAL):
            raise GitFailure(
                "unwatched_file",
                f"git is told to overlook changes to {unwatched[0]}. Undo that with `git update-index "
                "--no-assume-unchanged`, `--no-skip-worktree` or `git sparse-checkout disable`",
            )
        files = {*git.changed(DATA_PATHS), *git.untracked([*_ESSENTIAL, _HIDDEN])}
        others = git.untracked([*DATA_PATHS, _HIDDEN, *_LOCAL], unless_in_gitignore=True)
        if ignored := sorted(set(others) - files):
            self._result.warn(
                f"Your own git ignore rules keep {len(ignored):,} files out of the commit, such as "
                f"{ignored[0]}. `git check-ignore -v` names the rule. Remove it, or move it to .gitignore."
            )
        return sorted(files)

    def _loses_nothing(self, force: bool) -> bool:
        """Compares with what was last pushed, since a commit made by hand goes along with ours."""
        git = self._git
        if not (base := git.last_published()):
            return True
        paths = git.changed_since(base, _YEARS_AND_EVENTS) + git.untracked([*_YEARS_AND_EVENTS, _HIDDEN])
        losses = find_losses(self._context, ((path, git.lines_at(base, path)) for path in sorted(set(paths))))
        return may_publish(losses, self._result, force=force, refusal=_REFUSAL)

    def _is_valid(self) -> bool:
        validation = Validate(self._context).run(inherited_quirks=False)  # those are the same every day
        self._result.errors += validation.errors
        self._result.worsen(validation.status)
        for warning in validation.warnings:
            self._result.warn(warning)
        return validation.status == "ok"

    def _message(self) -> str:
        if not (run := self._last_run):
            return "Update the archive"
        if not (outcome := run.read_result()):
            return f"Save a {run.workflow} run that was killed\n\nRun {run.run_id}."
        name = " ".join(dict.fromkeys((run.workflow, outcome.command.removeprefix("job-"))))
        counters = "".join(f"\n{name}: {count:,}" for name, count in outcome.counters.items() if count)
        return f"Record {name} ({outcome.status})\n\nRun {run.run_id}.\n{counters}"

    def _push_or_rescue(self, has_committed: bool) -> None:
        try:
            self._push()
        except Failure as failure:
            self._rescue(failure.code, failure.detail)
        else:
            self._result.tables["pushed"] = [{"branch": BRANCH, "commit": self._git.head()}]
            if not has_committed:
                self._result.note("There was nothing new to commit.")

    def _push(self) -> None:
        is_repeat = chain([False], repeat(True))

        def push() -> None:
            if next(is_repeat) and self._git.is_behind():
                self._rebase()
            self._git.push()

        try:
            Pacer(0, self._context.settings.pace, self._context.stop).retry(push, _PUSHING)
        except GitFailure as refusal:
            detail = f"The push to {BRANCH} failed {_PUSHING.tries} times ({refusal.detail:.300})"
            raise Failure("push_failed", detail) from None

    def _rebase(self) -> None:
        git, ours = self._git, self._git.head()
        try:
            conflicts = git.rebase()
            while conflicts and self._settle(conflicts):
                conflicts = git.rebase(resume=True)
        except GitFailure as failure:
            raise Failure("rebase_failed", f"The rebase on {BRANCH} failed ({failure.detail:.300})") from None
        finally:
            git.abandon_rebase()  # if it is unfinished
        if conflicts:
            raise Failure("conflict", f"Newer commits on {BRANCH} also change {', '.join(conflicts)}")
        # Two sound ledgers can merge without a conflict into one that has a key twice.
        if git.differs_from(ours, "import") and not self._is_valid():
            git.go_back_to(ours)
            raise Failure(
                "invalid_after_rebase", f"With the newer commits on {BRANCH} the ledger is not valid"
            )
        self._result.count("rebases")

    def _settle(self, conflicts: list[str]) -> bool:
        """Any two runs change the history and the status, so a conflict in those alone is mended here."""
        if not {_HISTORY, _README}.issuperset(conflicts):
            return False
        if _HISTORY in conflicts:  # first, since the status is made from it
            write_if_changed(self._context.workspace.history, self._git.lines_of_both_sides(_HISTORY))
            self._git.mark_resolved(_HISTORY)
        return _README not in conflicts or self._settle_status()

    def _settle_status(self) -> bool:
        """If we changed only the generated status, take the remote's README and generate it again."""
        before, theirs, ours = self._git.sides(_README)
        if _owners_text(before) != _owners_text(ours):
            return False
        write_if_changed(self._context.workspace.readme, theirs)
        try:
            StatusReadme(self._context).run()
        except WorkspaceError:
            return False
        self._git.mark_resolved(_README)
        return True

    def _rescue(self, kind: str, cause: str) -> None:
        git, result = self._git, self._result
        run_id = self._last_run.run_id if self._last_run else new_run_id(self._context.now())
        refusal = ""
        for branch in (f"rescue/{run_id}", f"rescue/{run_id}-{git.head()[:7]}"):  # the first may be taken
            try:
                git.push(branch)
            except GitFailure as failure:
                refusal = failure.detail
                continue
            result.tables["pushed"] = [{"branch": branch, "commit": git.head()}]
            remedy = "Merge or delete that branch; docs/operations.md says how."
            return result.problem("", kind, f"{cause}, so the work is on {branch}. {remedy}", makes="failed")
        result.problem("", kind, f"{cause}.", makes="failed")
        remedy = "The work is only in this clone. Check the remote and the right to push, and run again."
        message = f"The rescue branch could not be pushed ({refusal}). {remedy}"
        return result.problem("", "rescue_failed", message, makes="failed")


def _owners_text(text: bytes) -> tuple[bytes, bytes]:
    before, _, rest = text.partition(report.START)
    return before, rest.partition(report.END)[2]
