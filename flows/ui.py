"""Prefect's UI on the history of headless runs."""

import logging
import os
import shutil
import socket
import sqlite3
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from flows.headless import api, history
from flows.headless.request import cause_of
from gr_pipeline.context import Context
from gr_pipeline.errors import GRError, UsageError
from gr_pipeline.result import Result

log = logging.getLogger("gr_pipeline.ui")

_HIGHEST_PORT = 65535


@dataclass(frozen=True)
class ServeUi:
    """Serves Prefect's UI on a history of runs."""

    context: Context

    def run(self, *, db: Path | None = None, port: int = 4200) -> Result:
        """Serve until a signal comes. The workspace's own history is live; of any other, a copy is shown.

        Args:
            db: Another prefect.db, such as one from GitHub Actions. It is not altered.
            port: The port on 127.0.0.1; 0 picks a free one.
        """
        source = self._source(db)
        with self.context.stop.during_run(), ExitStack() as stack:
            listener = stack.enter_context(_listen(port))
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gr-pipeline-ui-")))
            database = _copy(source, home) if db else source
            try:
                if history.is_empty(database):
                    raise UsageError(
                        f"{source} holds no Prefect run. Name a run's {history.FILE_NAME} with --db."
                    )
                stack.enter_context(api.serving(home, database, listener, self.context.stop, ui=True))
            except (sqlite3.Error, RuntimeError) as error:
                raise GRError(
                    f"Prefect cannot open {source} ({cause_of(error)}). "
                    f"Name a whole, unzipped {history.FILE_NAME} that this release or an older one wrote."
                ) from None
            address = f"http://{api.LOOPBACK}:{listener.getsockname()[1]}/v2/runs"
            log.info("Open %s in a browser. Ctrl-C stops the UI.", address)
            while not self.context.stop.cancelled:
                time.sleep(0.1)
        return Result(command="ui", status="cancelled")

    def _source(self, db: Path | None) -> Path:
        if db is None:
            path = self.context.workspace.prefect / history.FILE_NAME
            remedy = "Run `gr-pipeline daily` first, or name a history with --db."
        else:
            path, remedy = db.expanduser(), "Check the path."
        if path.is_dir():
            path /= history.FILE_NAME
        if not path.is_file():
            raise UsageError(f"There is no {path}. {remedy}")
        return path


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= _HIGHEST_PORT:
        raise UsageError(f"--port is {port}. Give a number up to {_HIGHEST_PORT}, or 0 for any free port.")
    try:
        return socket.create_server((api.LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise GRError(f"Port {port} cannot be used ({reason}). Choose another with --port.") from None


def _copy(source: Path, home: Path) -> Path:
    """Opening a history may migrate it, and SQLite leaves files beside even one that it only reads."""
    copy = home / history.FILE_NAME
    shutil.copyfile(source, copy)
    latest, latest_copy = history.companions(source)[0], history.companions(copy)[0]
    if latest.is_file():
        shutil.copyfile(latest, latest_copy)
    return copy
