"""Measuring a whole process, and the pass that its CPU time is compared with."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A child's peak memory starts from its parent's, so a small go-between starts the program and reports.
_GO_BETWEEN = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, code, file=sys.stderr)
"""
_NOT_INHERITED = ("GR_", "IA_", "HF_", "PREFECT_", "PYTHONDONTWRITEBYTECODE")
_BYTECODE = tempfile.TemporaryDirectory()  # an installed program does not compile itself at every start
_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    cpu: float
    mebibytes: float
    output: str

    @property
    def counters(self) -> Any:
        return json.loads(self.output)["counters"]


def cost_of(arguments: list[str], settings: dict[str, str], exits: tuple[str, ...] = ("0",)) -> Cost:
    """Run the program with these settings and no others of its own. It must exit with one of `exits`."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    inherited.setdefault("PYTHONPYCACHEPREFIX", _BYTECODE.name)
    program = str(Path(sys.executable).with_name("gr-pipeline"))
    ran = subprocess.run(
        [sys.executable, "-S", "-c", _GO_BETWEEN, program, *arguments],
        env=inherited | settings | {"HF_HUB_DISABLE_TELEMETRY": "1"},
        cwd=settings["GR_ROOT"],  # away from the checkout's .env
        capture_output=True,
        text=True,
        check=True,
    )
    cpu, memory, code = ran.stderr.split()
    if code not in exits:
        raise SystemExit(f"`{' '.join(arguments)}` exited {code}: {ran.stdout[:2000]}")
    return Cost(float(cpu), int(memory) * _BYTES_PER_UNIT / 2**20, ran.stdout)


def one_pass(ledger: Path) -> float:
    """The CPU seconds of `json.loads` over every line."""
    started = time.thread_time()
    for path in ledger.glob("*.jsonl"):
        with path.open("rb") as lines:
            for line in lines:
                json.loads(line)
    return time.thread_time() - started
