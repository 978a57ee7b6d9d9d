"""Registering the deployments of `prefect.yaml` with a Prefect server."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, Field, ValidationError

from flows.headless import api
from flows.headless.request import cause_of
from gr_pipeline.context import Context
from gr_pipeline.errors import GRError, UsageError, redact
from gr_pipeline.result import Result

_FILE_NAME = "prefect.yaml"
_QUOTED = 600  # characters of what `prefect deploy` says


class _Pool(BaseModel):
    name: str


class _Deployment(BaseModel):
    name: str
    work_pool: _Pool
    schedules: list[dict[str, Any]] = Field(default_factory=list)

    def row(self) -> dict[str, str]:
        times = (
            f"{entry.get('cron', 'custom')} ({'active' if entry.get('active', True) else 'inactive'})"
            for entry in self.schedules
        )
        return {"name": self.name, "work_pool": self.work_pool.name, "schedule": ", ".join(times)}


class _Project(BaseModel):
    deployments: list[_Deployment] = Field(min_length=1)


@dataclass(frozen=True)
class Deploy:
    """Registers the deployments of `prefect.yaml` with a Prefect server."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        path = self._file()
        deployments = _read(path)
        server = api.server_url()
        if not server:
            raise UsageError(
                "deploy needs a Prefect server. Start one with `prefect server start`, "
                "and set PREFECT_API_URL, as in http://127.0.0.1:4200/api."
            )
        result = Result(command="deploy", dry_run=dry_run)
        result.tables["deployments"] = [deployment.row() for deployment in deployments]
        if dry_run:
            result.note(f"These would be registered with {server}, from {path}.")
            return result
        pools = sorted({deployment.work_pool.name for deployment in deployments})
        with tempfile.TemporaryDirectory() as home, api.configured(Path(home)):
            result.count("work_pools_created", _create_missing(pools, server))
            self._register(path, deployments)
        result.count("deployments", len(deployments))
        for pool in pools:
            result.note(f"A run needs a worker on this machine: prefect worker start --pool {pool}")
        return result

    def _file(self) -> Path:
        """The workspace's own, else the one that was installed with this package, else the checkout's."""
        root, package = self.context.workspace.root, Path(__file__).parent
        for folder in (root, package, package.parent):
            if (folder / _FILE_NAME).is_file():
                return folder / _FILE_NAME
        raise UsageError(f"There is no {_FILE_NAME} in {root}. Copy it there from gr-pipeline's repository.")

    def _register(self, path: Path, deployments: list[_Deployment]) -> None:
        # Prefect notes the current folder as the one to run in, which is how a run finds the workspace.
        command = [
            sys.executable,
            "-m",
            "prefect",
            "--no-prompt",
            "deploy",
            "--all",
            f"--prefect-file={path}",
        ]
        ran = subprocess.run(
            command, cwd=self.context.workspace.root, capture_output=True, text=True, errors="replace"
        )
        # It passes over an entry that it finds invalid, and still exits with 0.
        if ran.returncode or ran.stdout.count("successfully created") < len(deployments):
            said = " ".join(redact(ran.stdout + ran.stderr).split())[-_QUOTED:]
            raise GRError(f"Not every deployment was registered. Check {path}. Prefect says: {said}")


def _read(path: Path) -> list[_Deployment]:
    try:
        return _Project.model_validate(yaml.safe_load(path.read_bytes())).deployments
    except yaml.YAMLError as error:
        fault = " ".join(str(error).split())
    except ValidationError as error:
        fault = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'the file'}: {e['msg']}" for e in error.errors())
    raise UsageError(
        f"{path} is not a list of deployments ({fault}). Correct it, or remove it to use the built-in one."
    )


def _create_missing(pools: list[str], server: str) -> int:
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    created, template = 0, ProcessWorker.get_default_base_job_template()
    try:
        with get_client(sync_client=True) as client:
            for name in pools:
                with suppress(ObjectAlreadyExists):
                    client.create_work_pool(
                        WorkPoolCreate(name=name, type="process", base_job_template=template)
                    )
                    created += 1
    except Exception as error:
        raise GRError(
            f"The Prefect server at {server} did not create the work pool ({cause_of(error)}). "
            "Check that it is running, and PREFECT_API_URL and its key."
        ) from None
    return created
