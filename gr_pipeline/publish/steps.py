"""What `--publish` adds to a run: export, commit and sync. Each runs however the others ended."""

from collections.abc import Callable
from functools import partial

from gr_pipeline.publish.commit_push import CommitPush
from gr_pipeline.publish.sync import SyncHub
from gr_pipeline.reading.export import Export
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session

# It gets a session that has ended, because a commit and a sync take the lock themselves.
PublishStep = Callable[[Session], Result]


def export(session: Session) -> Result:
    return _step(session, "export", Export(session.context).run)


def commit(session: Session) -> Result:
    return _step(session, "commit", CommitPush(session.context).run)


def sync(session: Session) -> Result:
    """The dataset gets only a ledger that the main branch has too. The PDFs go in any case."""
    context = session.context
    is_pushed = {"step": "commit", "status": "ok"} in session.result.tables.get("published", ())
    if not context.wants("hub"):
        return Result(command="sync", notes=["Skipped, since archive.toml does not publish to the Hub."])
    if not context.has("hub"):
        session.result.warn("Skipped for lack of a dataset: sync. Set GR_HF_REPO and HF_TOKEN.")
        return Result(command="sync", notes=["Skipped; the run's summary says why."])
    return _step(session, "sync", partial(SyncHub(context).run, ledger=is_pushed))


PUBLISH_STEPS: tuple[PublishStep, ...] = (export, commit, sync)


def _step(session: Session, name: str, command: Callable[..., Result]) -> Result:
    try:
        session.context.stop.check_signal()
        result = command(dry_run=session.dry_run).model_copy(update={"command": name})
    except Exception as error:  # even a bug in one step must not keep the PDFs from the dataset
        result = Result(command=name).ended_by(error)
    session.result.absorb(result)
    session.result.tables.setdefault("published", []).append({"step": name, "status": result.status})
    return result
