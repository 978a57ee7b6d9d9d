"""Telling an outside monitor how a daily run ended. A schedule that has stopped cannot report itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from gr_pipeline.commands.status import Status
from gr_pipeline.domain.errors import Failure, GRError, Interrupted
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.context import Context
from gr_pipeline.services.heartbeat import send_heartbeat


@dataclass(frozen=True)
class Heartbeat:
    """Requests `GR_HEARTBEAT_URL`, if that is set."""

    context: Context

    def run(self, *, failed: bool = False, dry_run: bool = False) -> Result:
        settings, result = self.context.settings, Result(command="heartbeat", dry_run=dry_run)
        if not settings.heartbeat_url:
            result.note("GR_HEARTBEAT_URL is not set, so no monitor is told.")
            return result
        try:
            if not dry_run:
                address = settings.heartbeat_url.get_secret_value()
                send_heartbeat(address, settings, self.context.stop, good=not failed)
        except Failure as failure:
            message = f"The monitor was not told of this run ({failure.code}). Check GR_HEARTBEAT_URL."
            result.problem("", "heartbeat_failed", message, makes="failed")
        else:
            news = "failed" if failed else "was good"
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
