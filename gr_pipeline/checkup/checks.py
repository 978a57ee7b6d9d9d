"""Carrying out a list of checks, each with its verdict, its finding and its remedy."""

from collections.abc import Callable
from dataclasses import dataclass

from gr_pipeline.errors import Failure, GRError, Interrupted, StopStage
from gr_pipeline.net.evidence import watched
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.result import Result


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
