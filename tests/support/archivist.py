"""A user of the product: one workspace, settings that point at the sandbox, and a clock to move."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from unittest import mock

from gr_pipeline.cli import main
from gr_pipeline.context import Context, SystemClock
from gr_pipeline.files import read_document
from gr_pipeline.ledger.changes import ChangeLog
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.settings import Settings
from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS
from gr_pipeline.stages.workflow import Workflow
from gr_pipeline.workspace.folders import Workspace
from tests.stand_ins import made_up_documents

PROGRAM = str(Path(sys.executable).with_name("gr-pipeline"))


@dataclass
class Typed:
    """What came of a command line."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Archivist:
    def __init__(self, root, box):
        self.root, self.box = root, box
        self.workspace = Workspace(root)
        self.workspace.ledger.mkdir(parents=True, exist_ok=True)
        self.env = box.environment() | {"GR_ROOT": str(root), "GR_MIN_FREE_MB": "0"}
        self.env["GR_NO_EXTRACT"] = "1"  # reading starts a process, which would slow every run of the suite
        self.clock = SystemClock()

    def publish(self, count, **options):
        """Put made-up GRs on the portal, whose dropdown offers only the departments that have any."""
        documents = made_up_documents(count, **options)
        self.box.portal.publish(*documents)
        self.trim_dropdown()
        return documents

    def trim_dropdown(self):
        portal = self.box.portal
        used = {document.department for document in portal.documents}
        portal.departments = {known.value: known.name for known in DEPARTMENTS if known.value in used}

    def unset(self, *names):
        self.env |= dict.fromkeys(names, "")

    def wait(self, **time):
        self.clock.ahead += timedelta(**time)

    def context(self):
        return Context(Settings.from_env(self.env), self.clock)

    def run(self, mode, job=None, **options):
        """Call the command object. The clock then moves on, as it would between two real runs."""
        result = Workflow(self.context(), mode, job).run(RunOptions(**options))
        self.wait(seconds=2)
        return result

    def daily(self, **options):
        return self.run("daily", **options)

    def weekly(self, **options):
        return self.run("weekly", **options)

    def monthly(self, **options):
        return self.run("monthly", **options)

    def type(self, *arguments):
        """Run the command line in this process, on the real clock."""
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.env),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            code = main([str(argument) for argument in arguments])
        return Typed(code, out.getvalue(), err.getvalue())

    def start(self, *arguments, **popen):
        """Start the console script as a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [PROGRAM, *map(str, arguments)]
        return subprocess.Popen(command, env=os.environ | self.env, cwd=self.root, **pipes | popen)

    def shell(self, *arguments, timeout=300):
        process = self.start(*arguments)
        out, err = process.communicate(timeout=timeout)
        return Typed(process.returncode, out, err)

    @property
    def records(self):
        return {record.unique_code: record for record in Ledger(self.workspace.ledger)}

    def record(self, document):
        return self.records[getattr(document, "code", document)]

    def put(self, *records):
        writer = LedgerWriter(Ledger(self.workspace.ledger))
        for record in records:
            writer.put(record)
        writer.save()

    @property
    def ledger_bytes(self):
        return {path.name: path.read_bytes() for path in self.workspace.ledger.glob("*.jsonl")}

    @property
    def state(self):
        return read_document(self.workspace.crawl_state, CrawlState)

    @property
    def changes(self):
        return list(ChangeLog(self.workspace.changes))

    def files(self):
        """Every file in the workspace, with its bytes."""
        return {
            self.workspace.relative(path): path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file()
        }

    @property
    def timeless_ledger(self):
        return re.sub(
            rb"\d{4}-\d\d-\d\dT[\d:]+Z", b"", b"".join(data for _, data in sorted(self.ledger_bytes.items()))
        )
