"""Enough of GitHub Actions to run the real workflow files: conditions, variables, steps and artifacts."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.archivist import PROGRAM
from tests.support.github import TOKEN
from tests.support.real_data import CHECKOUT

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")
_TOKEN = re.compile(r"'[^']*'|&&|\|\||!=|==|!|[\w.-]+(?:\(\))?")
_OPERATORS = {"&&": "and", "||": "or", "!": "not", "==": "==", "!=": "!="}
_SECRETS = ("HF_TOKEN", "IA_ACCESS_KEY", "IA_SECRET_KEY")


def workflow(name):
    return yaml.safe_load((CHECKOUT / ".github/workflows" / name).read_text())


def evaluate(expression, values):
    def translate(match):
        token = match[0]
        return f" {_OPERATORS.get(token) or (token if token[0] == chr(39) else repr(values.get(token, '')))} "

    return eval(_TOKEN.sub(translate, expression).strip())


def expand(value, values):
    if not isinstance(value, str):
        return value
    if (whole := _EXPRESSION.fullmatch(value)) and "}}" not in whole[1]:
        return evaluate(whole[1], values)
    return _EXPRESSION.sub(lambda match: str(evaluate(match[1], values)), value)


def holds(part, values, has_failed, cancelled):
    """Without a status function, a condition also requires that all went well so far."""
    condition = _EXPRESSION.sub(r"\1", part.get("if", "'yes'"))
    allowed = not has_failed or "always()" in condition or "cancelled()" in condition
    return allowed and bool(evaluate(condition, values | {"always()": True, "cancelled()": cancelled}))


@dataclass
class Job:
    failed_steps: dict[str, str] = field(default_factory=dict)  # with their output
    artifacts: dict[str, list[str]] = field(default_factory=dict)
    summary: str = ""


class Actions:
    def __init__(self, remote, box, github=None):
        self.remote, self.github = remote, github
        self.machine = box.environment() | (github.environment() if github else {})
        self.values = {f"secrets.{name}": self.machine.pop(name) for name in _SECRETS}
        self.values |= {f"vars.{name}": self.machine.pop(name) for name in ("GR_HF_REPO", "GR_PORTAL_URL")}
        self.values["vars.GR_ENABLED"] = "true"
        self.values |= {"github.event_name": "schedule", "github.run_attempt": 1, "github.token": TOKEN}
        self.execute = lambda command, **options: subprocess.run(command, timeout=300, **options).returncode
        self.before_step = lambda job, step: None
        self.cancelled = False
        self.extra_arguments = ""

    def run(self, name):
        """The jobs that ran, by name."""
        return self._run_jobs(workflow(name), self.values)

    def dispatch(self, name, **typed):
        """Start it by hand, with these inputs and the defaults of the others."""
        flow = workflow(name)
        inputs = flow[True]["workflow_dispatch"]["inputs"]  # YAML's `on`
        values = {f"inputs.{key}": typed.get(key, it.get("default", "")) for key, it in inputs.items()}
        return self._run_jobs(flow, self.values | values | {"github.event_name": "workflow_dispatch"})

    def _run_jobs(self, flow, values):
        ran, results = {}, {}
        for name, job in flow["jobs"].items():
            needed = results.get(job.get("needs"), "success")
            known = values | {f"needs.{job.get('needs')}.result": needed, "github.job": name}
            if not holds(job, known, needed != "success", self.cancelled):
                jobs = {}
            elif "uses" in job:
                jobs = self._call(job, known)
            else:
                jobs = {name: self._run_steps(name, job, flow.get("env", {}) | job.get("env", {}), known)}
            failed = any(done.failed_steps for done in jobs.values())
            results[name] = "failure" if failed else "success" if jobs else "skipped"
            ran |= jobs
        return ran

    def _call(self, job, values):
        passed = {name: value for name, value in values.items() if name.startswith(("vars.", "github."))}
        for kind, key in (("inputs", "with"), ("secrets", "secrets")):
            passed |= {f"{kind}.{name}": expand(value, values) for name, value in job[key].items()}
        return self._run_jobs(workflow(Path(job["uses"]).name), passed)

    def _run_steps(self, name, job, env, values):
        done, clone = Job(), None
        for step in job["steps"]:
            outcome, action = "skipped", step.get("uses", "").partition("@")[0]
            if holds(step, values, bool(done.failed_steps), self.cancelled):
                self.before_step(name, step)
                outcome = "success"
                if action == "actions/checkout":
                    clone = self.remote.clone(step["with"]["ref"])
                    self.machine["VENV"] = _ready_environment(clone.root)
                elif action == "actions/upload-artifact":
                    done.artifacts |= self._upload(step["with"], values, clone.root)
                elif step.get("run") == "exec make tesseract":
                    pass  # a test installs nothing on this machine
                elif "run" in step and (output := self._fails(step, env, values, clone.root)):
                    outcome, done.failed_steps[step["name"]] = "failure", output
            values = values | {f"steps.{step.get('id')}.outcome": outcome}
        done.summary = clone.root.with_suffix(".md").read_text()
        return done

    def _upload(self, options, values, root):
        """Only an artifact of one folder is stored, since no job reads the others."""
        if (folder := root / options["path"]).is_dir():
            self.github.upload_folder(expand(options["name"], values), folder)
        return _artifact(options, values, root)

    def _fails(self, step, env, values, root):
        variables = {name: str(expand(value, values)) for name, value in (env | step.get("env", {})).items()}
        variables |= {"GITHUB_STEP_SUMMARY": str(root.with_suffix(".md")), "MAKEFLAGS": ""}
        script = re.sub(r'make (job-[a-z-]+|backfill) ARGS="', rf"\g<0>{self.extra_arguments} ", step["run"])
        with root.with_suffix(".log").open("w+") as log:
            options = {
                "cwd": root,
                "env": os.environ | self.machine | variables,
                "stdout": log,
                "stderr": log,
            }
            code = self.execute(["bash", "-e", "-c", script], **options)
            log.seek(0)
            return code and f"exit {code}\n{log.read()}"


def _ready_environment(root):
    """One that holds only a link to the program, with a stamp newer than the clone: make installs nothing."""
    folder = root.with_suffix(".venv")
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/gr-pipeline").symlink_to(PROGRAM)
    (folder / ".ready").touch()
    return str(folder)


def _artifact(options, values, root):
    found = [path for pattern in options["path"].split() for path in root.glob(pattern.rstrip("/"))]
    names = [path.relative_to(root).as_posix() for path in found]
    visible = [name for name in names if options.get("include-hidden-files") or not name.startswith(".")]
    return {expand(options["name"], values): visible} if visible else {}
