"""The parts of `make bench` share one ledger, and none may spoil it for the next."""

import subprocess
import sys

import pytest


@pytest.mark.slow
def test_a_later_part_still_finds_the_ledger_finished():
    command = [sys.executable, "-m", "benchmarks", "--rows", "50", "--only", "ledger", "--only", "lookups"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.index("`append-ledger`") < ran.stdout.index("`show`")
