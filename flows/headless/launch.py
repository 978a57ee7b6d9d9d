"""Running a workflow as a flow, with no server to start. If Prefect fails, the work runs without it."""

import hashlib
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from flows.headless import api, history
from flows.headless.request import Launch, cause_of
from gr_pipeline.errors import GRError, Interrupted, WorkspaceError
from gr_pipeline.files import WriterLock
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.result import Result
from gr_pipeline.stages.run_all import RunAll
from gr_pipeline.stages.workflow import Workflow
from gr_pipeline.workspace.run_files import RunFiles

START_SECONDS = 300.0  # a first start on a busy machine has taken a minute
END_SECONDS = 45.0
_AFTER_SIGNAL_SECONDS = 15.0
_POLL_SECONDS = 0.05


def run_under_prefect(workflow: Workflow | RunAll, options: RunOptions, *, headless: bool = False) -> Result:
    """Return or raise what `Workflow.run` would. `headless` ignores PREFECT_API_URL."""
    request = Launch(workflow, options)
    skipped = workflow.skipped(options)
    if skipped:
        return skipped
    with request.stop.during_run(), ExitStack() as stack:
        if not options.publish:  # whose own sync is to send the run's files
            request.until_reported = stack
        server = "" if headless else api.server_url()
        if _lock_prefect_folder(request, stack) and _supervise(request, server):
            result = request.result()
        elif request.stop.cancelled:
            result = Result(command=workflow.name, status="cancelled")
        else:
            result = workflow.run(options)
        return _with_warnings(result, request)


def _lock_prefect_folder(request: Launch, stack: ExitStack) -> bool:
    """Refuse a second writer before Prefect's slow start. Return whether Prefect can have its folder."""
    workspace, holder = request.workspace, f"`{request.workflow.name}`"
    if workspace.lock.holder():
        with workspace.lock.held_by(holder):  # raises, unless that writer has just ended
            pass
    # The ledger's own lock is free while Prefect starts and stops, so its folder has one of the same kind.
    lock = WriterLock(workspace.prefect)
    try:
        stack.enter_context(lock.held_by(holder))
    except WorkspaceError as error:
        if lock.holder():
            raise
        request.warnings.append(f"This run went without Prefect, and is not in its history. {error}")
        return False
    return True


def _supervise(request: Launch, server: str) -> bool:
    """Return whether a flow did the work.

    Prefect gets a thread of its own. There it cannot take over the signals, and can be left if it hangs.
    """
    stop = request.stop
    thread = threading.Thread(target=_run_flow, args=(request, server), daemon=True)
    thread.start()

    def wait(until: Callable[[], object], seconds: float = float("inf")) -> bool:
        deadline = time.monotonic() + seconds
        while thread.is_alive() and not until():
            if time.monotonic() > deadline:
                return False
            thread.join(_POLL_SECONDS)
        return True

    if not wait(lambda: request.is_taken or stop.cancelled, START_SECONDS):
        request.warnings.append(
            f"Prefect did not start in {START_SECONDS:.0f} s, so this run went without it."
        )
    if not request.is_taken and stop.cancelled:
        # Python may abort if it exits while another thread is in the middle of an import.
        wait(lambda: request.is_taken, _AFTER_SIGNAL_SECONDS)
    if request.take():
        return False
    wait(lambda: request.outcome)
    if not (wait(lambda: stop.cancelled, END_SECONDS) and wait(lambda: False, _AFTER_SIGNAL_SECONDS)):
        request.warnings.append(
            "Prefect did not answer at the end, so its record of this run may lack parts."
        )
    if request.warnings:
        from flows.headless.prefect_internals import abandon_deliveries

        abandon_deliveries()
    return True


def _run_flow(request: Launch, server: str) -> None:
    if server:
        _try_or_warn(
            request,
            _on_server,
            f"The Prefect server at {server} did not take this run, so it ran headless. "
            "Check the server and its key, or unset PREFECT_API_URL.",
        )
    if not request.is_taken:
        _try_or_warn(
            request,
            _headless,
            "Prefect could not start, so this run went without it and is not in its history. "
            f"If that lasts, move .prefect/{history.FILE_NAME} away; a new history is then begun.",
        )


def _try_or_warn(request: Launch, way: Callable[[Launch], None], if_unstarted: str) -> None:
    try:
        way(request)
    except Interrupted:
        pass  # a signal came during the start
    except Exception as error:
        warning = "Prefect's record of this run may lack parts." if request.flow_run_id else if_unstarted
        request.warnings.append(f"{warning} The cause: {cause_of(error)}.")


def _on_server(request: Launch) -> None:
    workspace = request.workspace
    place = hashlib.sha256(f"{socket.gethostname()}:{workspace.root}".encode(errors="replace")).hexdigest()
    with api.configured(workspace.prefect):
        from flows.headless.recording import record

        record(request, tag=f"workspace-{place[:8]}")


def _headless(request: Launch) -> None:
    home = request.workspace.prefect
    database = home / history.FILE_NAME
    history.discard_if_empty(database)
    with (
        socket.create_server((api.LOOPBACK, 0)) as listener,
        api.serving(home, database, listener, request.stop),
    ):
        from flows.headless.recording import record

        record(request)
    history.make_self_contained(database)


def _with_warnings(result: Result, request: Launch) -> Result:
    for warning in list(request.warnings):
        result.warn(warning)
    # Save them for `runs` to show, unless the result file is already synced: a sync never replaces one.
    if request.warnings and result.run_id and not request.options.publish:
        with suppress(GRError):
            RunFiles(request.workspace.runs / request.workflow.mode / result.run_id).write_result(result)
    return result
