"""Runs every command with `--json` in the sandbox, and notes the names that each one prints."""

import json
import os
import subprocess
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from tests.stand_ins import made_up_documents, made_up_pdf

_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Tour:
    """One archive's life, in which each command has something to report."""

    def __init__(self, me):
        self.me, self.portal = me, me.box.portal
        self.portal.departments = {"05": "Finance Department"}
        yesterday = datetime.now(UTC).date() - timedelta(days=1)
        self.documents = made_up_documents(7, newest=yesterday, per_day=1)
        self.printed = defaultdict(lambda: {"fields": [], "counters": [], "tables": {}})

    def run(self):
        self._start()
        self._move_in()
        self._run_workflows()
        self._publish()
        self._keep_pdfs()
        self._read()
        self._use_prefect()
        return dict(sorted(self.printed.items()))

    def _type(self, command, *arguments, exits=(0,)):
        typed = self.me.type(command, *arguments, "--json")
        assert typed.code in exits, f"{command} {arguments}: {typed.out}{typed.err}"
        result, printed = typed.json, self.printed[command]
        printed["fields"] = sorted({*printed["fields"], *result})
        printed["counters"] = sorted({*printed["counters"], *result["counters"]})
        for name, rows in result["tables"].items():
            printed["tables"][name] = sorted(set(printed["tables"].get(name, ())).union(*rows))
        if result["errors"]:
            printed["error_fields"] = sorted(result["errors"][0])

    def _start(self):
        self._type("demo", "--no-prefect")
        self._type("init")
        self.portal.publish(*self.documents[1:])
        self._type("doctor")

    def _move_in(self):
        inherited, folder = self.documents[-2:], self.me.root.parent / "inherited"
        folder.mkdir()
        for command, document in zip(("baseline-ledger", "append-ledger"), inherited, strict=True):
            row = {
                "Department Name": "Finance Department",
                "Title": document.title,
                "Unique Code": document.code,
                "G.R. Date": f"{document.date:%d-%m-%Y}",
                "Download": self.portal.url_of(document),
                "download_time_utc": f"{document.date} 12:00:00 UTC+0000",
            }
            (folder / "merged_fetch.json").write_text(json.dumps([row]))
            self._type(command, "--source", folder / "merged_fetch.json")
        first = inherited[0]
        (folder / first.file_name).write_bytes(first.content)
        self.me.box.wayback.add_capture(self.portal.url_of(first))
        self.me.box.archive.add_item(f"in.gov.maharashtra.gr.{first.code}", {first.file_name: first.content})
        self._type("import-pdfs", "--source", folder, "--no-sync")
        for command in ("backfill-lfs-path", "migrate", "adopt"):
            self._type(command)

    def _run_workflows(self):
        self._type("daily", "--no-prefect")
        self.portal.publish(self.documents[0])
        for command in ("job-gr-site", "job-wayback", "job-archive"):
            self._type(command, "--no-prefect")
        self.portal.reupload(self.documents[1], made_up_pdf("the corrected order"))
        self._type("monthly", "--no-prefect")
        self._type("weekly", "--no-prefect")
        self._type("requeue", "--code", self.documents[2].code)

    def _publish(self):
        self._type("sync-hf", "--backend", "lfs")
        self.me.env |= _PLAIN_GIT
        remote = self.me.root.parent / "remote.git"
        self._git("init", "--bare", "--initial-branch=main", remote)
        self._git("init", "--initial-branch=main")
        self._git("remote", "add", "origin", remote)
        self._git("add", ".gitignore")
        self._git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Start")
        self._git("push", "origin", "main")
        self._type("commit-push")

    def _git(self, *arguments):
        environment = os.environ | _PLAIN_GIT
        subprocess.run(
            ["git", *arguments], cwd=self.me.root, env=environment, check=True, capture_output=True
        )

    def _keep_pdfs(self):
        pdfs = self.me.root / "LFS/pdfs"
        moved, deleted, damaged = (next(pdfs.rglob(each.file_name)) for each in self.documents[2:5])
        moved.rename(pdfs / moved.name)
        deleted.unlink()
        (pdfs / "stray.pdf").write_bytes(made_up_pdf("no GR"))
        for command in ("scan", "sort", "plan", "download"):
            self._type(command)
        damaged.write_bytes(made_up_pdf("other bytes"))
        self._type("audit", exits=(1, 3))
        self._type("audit", "--remote", "--repair")

    def _read(self):
        for command in ("status", "status-readme", "validate", "runs", "changes", "export"):
            self._type(command)
        self._type("status", "--copies", "--check")
        self._type("runs", "last")
        self._type("search", "resolution")
        self._type("show", self.documents[1].code)
        self._type("export", "--format", "csv")

    def _use_prefect(self):
        """Only as far as these two commands go without starting Prefect."""
        self._type("ui", exits=(2,))
        self.me.env["PREFECT_API_URL"] = "http://127.0.0.1:1/api"
        self._type("deploy", "--dry-run")
