"""Cuts the suite off from the real services and from the developer's settings, and offers the fixtures."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.guard import sitecustomize

ORIGINAL_ENVIRONMENT = dict(os.environ)
_HOME = tempfile.mkdtemp(prefix="gr-pipeline-tests-")
_NOWHERE = "http://127.0.0.1:1"
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)

# Some libraries read their settings on import, so this comes first.
for _name in list(os.environ):
    if _name.startswith(("GR_", "IA_", "HF_", "PREFECT_", "GITHUB_")) or _name.lower().endswith("_proxy"):
        del os.environ[_name]
os.environ |= dict.fromkeys(
    ("GR_PORTAL_URL", "GR_WAYBACK_URL", "GR_ARCHIVE_URL", "GR_ARCHIVE_S3_URL", "HF_ENDPOINT"), _NOWHERE
) | {
    "HF_HOME": f"{_HOME}/huggingface",
    "XDG_CACHE_HOME": f"{_HOME}/cache",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "GR_MIN_FREE_MB": "0",
    "PYTHONPATH": os.pathsep.join(map(str, (Path(sitecustomize.__file__).parent, Path(__file__).parents[1]))),
}

from tests.stand_ins import Sandbox  # noqa: E402
from tests.support.archivist import Archivist  # noqa: E402
from tests.support.github import GitHub  # noqa: E402
from tests.support.real_data import unpack_real_ledger  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test spends a quarter of its time waiting."""
    return (yield) + 1


def pytest_addoption(parser):
    parser.addoption("--soak-days", type=int, default=10, help="days that the soak test simulates")
    parser.addoption("--soak-kills", type=int, default=10, help="times that the kill test kills a run")
    parser.addoption("--soak-seed", type=int, default=1, help="seed of the soak tests' faults")
    parser.addoption(
        "--all-wrong-replies", action="store_true", help="try every wrong reply, not a seeded share of them"
    )
    parser.addoption(
        "--backfill-rows", type=int, default=300, help="rows of the real ledger to backfill; 0: all"
    )


@pytest.fixture(autouse=True)
def _own_folder_and_environment(tmp_path, monkeypatch):
    """No test finds the checkout's workspace or `.env` by looking upward, or leaves a variable behind."""
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(autouse=True)
def _no_fsync(request, monkeypatch):
    """No power is cut, so only the tests that are marked `durability` wait for the disk."""
    if not request.node.get_closest_marker("durability"):
        monkeypatch.setattr(os, "fsync", lambda _descriptor: None)


@pytest.fixture
def original_environment():
    """For the few tests that install packages."""
    return dict(ORIGINAL_ENVIRONMENT)


@pytest.fixture
def box():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def me(box, tmp_path):
    """An archivist with an empty workspace and keys for the sandbox."""
    return Archivist(tmp_path / "archive", box)


@pytest.fixture
def heir(me):
    """The same archivist, with the real ledger in the workspace."""
    unpack_real_ledger(me.root)
    return me


@pytest.fixture
def github():
    with GitHub() as started:
        yield started
    assert started.unknown == []
