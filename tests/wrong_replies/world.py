"""A small archive on simulated time: the stand-ins, the GRs that really exist, and one workspace."""

import copy
import hashlib
import json
import os
import re
import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from unittest import mock

import gr_pipeline
from gr_pipeline import Result
from gr_pipeline.cli.entry import application
from gr_pipeline.context import SystemClock
from tests.soak.simulated_time import SimulatedTime
from tests.stand_ins import Document, made_up_pdf
from tests.support.archivist import Archivist
from tests.wrong_replies.stores import Saved

START = datetime(2026, 3, 2, 10, tzinfo=UTC)
DEPARTMENT = "05"
ITEM_PREFIX = "in.gov.maharashtra.gr."
CODE = re.compile(r"(?<![0-9a-f])20\d{16}(?![0-9a-f])")
_COMMAND_LINES = {
    "daily": "daily --no-prefect",
    "weekly": "weekly --no-prefect",
    "licences": "weekly --no-prefect",
    "monthly": "monthly --no-prefect",
    "backfill": "backfill --no-prefect",
    "download": "job-gr-site --no-prefect",
    "sync-behind": "sync-hf",
    "audit": "audit --remote --repair",
    "move-in": "move-in --uploads-stopped --source ../predecessor",
    "texts": "download --texts",
    "trial": "doctor --trial",
    "check": "status --check",
}


@cache
def sha256(data):
    return hashlib.sha256(data).hexdigest()


@cache
def _parsed(line):
    """Once for each command line, since parsing costs more than most of these runs."""
    verb, arguments, _ = application(line.split()[0]).parse_args(
        [*line.split(), "--json"], exit_on_error=False
    )
    return verb, arguments


@dataclass
class GR:
    name: str  # of its situation, for messages
    document: Document  # as it was last listed
    versions: set[str] = field(default_factory=set)  # the SHA-256 of every PDF that it has had
    owed: set[str] = field(default_factory=set)  # those of them that the archive must end up with
    events: set[str] = field(default_factory=set)  # the kinds that the change log may have
    may_be_published: bool = True


@dataclass(frozen=True)
class Moment:
    services: Saved
    grs: dict
    files: dict
    seconds: float


class World:
    def __init__(self, box, folder):
        self.box, self.folder, self.grs = box, folder, {}
        self.root = folder / "archive"
        self.time = SimulatedTime(START)
        self._settings = Archivist(self.root, box).env | {"GR_PACE": "1"}
        box.now, box.clock = self.time.now, self.time.monotonic
        box.wayback.abandon_seconds = 120
        box.portal.departments = {DEPARTMENT: box.portal.departments[DEPARTMENT]}
        box.hub.seed({".gitattributes": b"*.tiff filter=lfs diff=lfs merge=lfs -text\n"})  # the owner's

    def install(self, monkeypatch):
        """Put the product on this world's time."""
        for module in walk_packages(gr_pipeline.__path__, "gr_pipeline."):
            if not module.name.endswith(("__main__", "worker_process")):
                import_module(module.name)  # one that is imported later would keep the real time
        self.time.install(monkeypatch)
        monkeypatch.setattr(SystemClock, "now", lambda _: self.time.now())
        monkeypatch.setattr("os.fsync", lambda _: None)  # no power is cut
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)  # Xet keeps its own time
        monkeypatch.setattr("gr_pipeline.holders.hub.client.find_spec", lambda _: None)
        monkeypatch.chdir(self.folder)

    def run(self, command):
        """Run the command line, and return what `--json` prints, with the exit code."""
        verb, arguments = _parsed(_COMMAND_LINES.get(command, command).replace("../", f"{self.folder}/"))
        with mock.patch.dict(os.environ, self._settings):
            try:
                outcome = verb(*arguments.args, **arguments.kwargs)
            except Exception as error:
                outcome = Result(command=command).ended_by(error)
        self.wait(minutes=3)
        result = outcome.model_dump() | {"exit": outcome.exit_code}
        if result["status"] == "cancelled":
            raise KeyboardInterrupt  # a run takes the signals that are meant for pytest
        return result

    def end_job(self):
        """As on Actions: the PDFs are synced, and only the files of a failed sync reach the next runner."""
        for folder in ("runs", "html"):  # sending them after every job would double the cost
            shutil.rmtree(self.root / "LFS" / folder, ignore_errors=True)
        if not self.local_pdfs() or self.run("sync-hf --no-ledger")["exit"] == 0:
            self.change_runner()

    def change_runner(self):
        shutil.rmtree(self.root / "LFS", ignore_errors=True)

    def wait(self, **time):
        self.time.skip_to(self.time.now() + timedelta(**time))

    def today(self):
        return self.time.now().date()

    def new_pdf(self, name, number):
        """Each has a size of its own in the listing."""
        return made_up_pdf(name, 2048 * (number + 1))

    def publish(self, name, day=None):
        day = day or self.today()
        code = f"{day:%Y%m%d}{len(self.grs):08}{DEPARTMENT}"
        pdf = self.new_pdf(name, len(self.grs) % 2)
        department = self.box.portal.departments[DEPARTMENT]
        document = Document(DEPARTMENT, code, f"The GR: {name}", day, pdf=pdf, department_name=department)
        self.box.portal.publish(document)
        self.grs[code] = GR(name, document, {sha256(pdf)}, {sha256(pdf)})
        return self.grs[code]

    def gr(self, name):
        return next(gr for gr in self.grs.values() if gr.name == name)

    def rows(self):
        return {row["unique_code"]: row for row in self._lines("import/grinfo")}

    def events(self):
        return self._lines("import/documents/changes")

    def local_pdfs(self):
        return {sha256(path.read_bytes()) for path in self.root.glob("LFS/pdfs/**/*.pdf")}

    def local_texts(self):
        found = self.root.glob("LFS/text/**/*.gz")
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in found}

    def files(self):
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in found}

    def save(self):
        return Moment(Saved(self.box), copy.deepcopy(self.grs), self.files(), self.time.monotonic())

    def restore(self, moment):
        moment.services.restore()
        self.grs, self.time._seconds = copy.deepcopy(moment.grs), moment.seconds
        for folder in self.folder.iterdir():
            shutil.rmtree(folder)
        (self.root / "import/grinfo").mkdir(parents=True)
        for name, data in moment.files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data)

    def _lines(self, folder):
        paths = sorted((self.root / folder).glob("*.jsonl"))
        return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
