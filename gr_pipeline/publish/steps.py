"""What follows a run: the heartbeat, and the export, commit and sync of `--publish`."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, GRError, Interrupted, ServiceFailure, redact
from gr_pipeline.net.evidence import unrecorded
from gr_pipeline.net.http import following_redirects, network_failures, new_client, send
from gr_pipeline.net.pacing import READS, Pacer
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.publish.commit_push import CommitPush
from gr_pipeline.publish.sync import SyncHub
from gr_pipeline.reading.export import Export
from gr_pipeline.reading.status import Status
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.settings import Settings

_SECONDS = 10
# It gets a session that has ended, because a commit and a sync take the lock themselves.
PublishStep = Callable[[Session], Result]


def _without_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


def _send_heartbeat(url: str, settings: Settings, stop: StopSignal) -> None:
    """The address is a secret, so only a failure's code may be shown."""
    logging.getLogger("httpx").addFilter(_without_secrets)  # it logs each request's address

    def request() -> None:
        with network_failures():
            reply = following_redirects(partial(send, client, stop=stop), client.build_request("GET", url))
        if not reply.is_success:
            raise ServiceFailure(f"http_{reply.status_code}")

    with unrecorded(), new_client(url, min(_SECONDS, settings.timeout_seconds)) as client:
        Pacer(0, settings.pace_for(url), stop).retry(request, READS)


@dataclass(frozen=True)
class Heartbeat:
    """Tells the monitor at `GR_HEARTBEAT_URL` how a run ended. A stopped schedule cannot report itself."""

    context: Context

    def run(self, *, failed: bool = False, dry_run: bool = False) -> Result:
        """Report one run.

        Args:
            failed: Report a bad run.
        """
        settings, result = self.context.settings, Result(command="heartbeat", dry_run=dry_run)
        if not settings.heartbeat_url:
            result.note("GR_HEARTBEAT_URL is not set, so no monitor is told.")
            return result
        url, news = settings.heartbeat_url.get_secret_value(), "was good"
        if failed:
            path, mark, query = url.partition("?")
            url, news = f"{path.rstrip('/')}/fail{mark}{query}", "failed"
        try:
            if not dry_run:
                _send_heartbeat(url, settings, self.context.stop)
        except Failure as failure:
            message = f"The monitor was not told of this run ({failure.code}). Check GR_HEARTBEAT_URL."
            result.problem("", "heartbeat_failed", message, makes="failed")
        else:
            result.note(f"The monitor {'would be' if dry_run else 'was'} told that the run {news}.")
        return result

    def after(self, run: Result) -> None:
        self.after_all([self.context], run, are_ok=run.status == "ok")

    def after_all(self, archives: Sequence[Context], run: Result, *, are_ok: bool) -> None:
        """Runs are good if they are `ok` and `status --check` passes. The monitor's faults only warn."""
        if not self.context.settings.heartbeat_url or run.dry_run or self.context.stop.cancelled:
            return
        try:
            alarms = [alarm for it in archives if are_ok for alarm in Status(it).run(check=True).errors]
            for problem in (*alarms, *self.run(failed=not are_ok or bool(alarms)).errors):
                run.warn(problem.message)
        except (GRError, Interrupted) as error:
            run.ended_by(error)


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


# Each runs however the others ended.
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
