"""Everything that can go wrong by design. Any other exception is a bug."""

from datetime import timedelta

from gr_pipeline.domain.redaction import redact

_LONGEST_DETAIL = 400


class GRError(Exception):
    """A command cannot work. The message names the cause and the remedy."""

    kind = "error"

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class UsageError(GRError):
    """An argument or a setting is wrong."""

    kind = "usage"


class WorkspaceError(GRError):
    """The workspace is locked, damaged or cannot be written."""

    kind = "workspace"


class Interrupted(Exception):
    """A signal came or a budget ran out; the work in hand is left for a later run."""


class Failure(Exception):
    """One piece of work did not succeed. The subclass says whose fault it is."""

    def __init__(self, code: str, detail: str = "") -> None:
        self.code = redact(code)[:_LONGEST_DETAIL]
        # The detail may quote a server, and ends up in a public ledger.
        printable = redact(detail).encode(errors="replace").decode()
        self.detail = " ".join(printable.split())[:_LONGEST_DETAIL]
        super().__init__(f"{self.code}: {self.detail}" if self.detail else self.code)


class RecordFault(Failure):
    """The record's own fault, such as a 404. It spends one of the record's two attempts."""


class ServiceFailure(Failure):
    """The service's fault. It spends no attempt, and ten in a row stop the stage."""


class Busy(ServiceFailure):
    """The service asks us to wait and repeat. It is a service failure once patience runs out."""

    def __init__(self, code: str, detail: str = "", *, seconds: float) -> None:
        super().__init__(code, detail)
        self.seconds = seconds


class Deferred(Failure):
    """Nothing failed, but this record must be left alone for a while."""

    def __init__(self, code: str, detail: str = "", *, wait: timedelta, overloaded: bool = False) -> None:
        super().__init__(code, detail)
        self.wait = wait
        self.overloaded = overloaded  # a series of these stops the stage, as service failures do


class StopStage(Failure):
    """Bad keys, missing rights or a spent quota: no other record would fare better."""


class HostBlocked(StopStage):
    """One host refuses robots. It is left alone, and the work that needs other hosts goes on."""
