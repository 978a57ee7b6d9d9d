"""Commands on services that the caller gives them: no socket, no credentials, and a frozen clock."""

import os
import re
import socket
import subprocess
import sys
import threading
import time

import pytest

from gr_pipeline import Reader, RunOptions, Settings, State, SyncHub, Workflow, ports
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.pdfs.audit import Audit
from tests.support.fakes import Fakes
from tests.support.real_data import CHECKOUT


@pytest.fixture
def fakes():
    fakes = Fakes()
    fakes.source.publish(3)
    return fakes


@pytest.fixture
def context(fakes, tmp_path, monkeypatch):
    opened = []

    def refuse(*arguments, **_):
        opened.append(arguments)
        raise AssertionError("a socket was opened")

    monkeypatch.setattr(socket.socket, "__init__", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    (tmp_path / "import/grinfo").mkdir(parents=True)
    settings = Settings.from_env({"GR_NO_EXTRACT": "1", "GR_MIN_FREE_MB": "0"}, root=tmp_path)
    assert (settings.ia_credentials, settings.hf_token, settings.hf_repo) == (None, None, None)
    yield fakes.context(settings)
    assert not opened


def daily(context, **options):
    return Workflow(context, "daily").run(RunOptions(**options))


def states(context):
    return [record.state for record in Ledger(context.workspace.ledger)]


def files(context):
    return {path: path.is_file() and path.read_bytes() for path in context.workspace.root.rglob("*")}


def test_daily_and_sync_run_on_fakes(context, fakes):
    result = daily(context)
    assert (result.status, result.errors, result.warnings) == ("ok", [], [])
    assert states(context) == [State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL] * 3
    pdfs = set(fakes.source.pdfs.values())
    assert {content for item in fakes.items.files.values() for content in item.values()} == pdfs
    assert fakes.captures.made.keys() == fakes.source.pdfs.keys()

    synced = SyncHub(context).run()
    assert (synced.status, synced.errors) == ("ok", [])
    assert pdfs < set(fakes.dataset.files.values())
    assert context.workspace.ledger.joinpath("2026.jsonl").read_bytes() in fakes.dataset.files.values()
    assert b"None" not in fakes.dataset.files["README.md"]
    assert SyncHub(context).run().counters["commits"] == 0


def test_a_remote_audit_asks_the_services_that_were_given(context, fakes):
    daily(context)
    SyncHub(context).run()
    assert Audit(context).run(remote=True, repair=True).errors == []
    fakes.items.files.popitem()
    assert len(Audit(context).run(remote=True).errors) == 1


def test_a_given_dataset_comes_before_the_configured_one(me, fakes):
    me.publish(1)
    me.daily()
    before = me.box.hub.count()
    assert SyncHub(fakes.context(Settings.from_env(me.env))).run().status == "ok"
    assert any(path.endswith(".pdf") for path in fakes.dataset.files)
    assert me.box.hub.count() == before


def test_three_daily_runs_on_a_frozen_clock_find_what_is_new(context, fakes):
    found = []
    for count in (0, 5, 0):
        fakes.source.publish(count)
        run = threading.Thread(target=lambda: found.append(daily(context)), daemon=True)
        run.start()
        run.join(30)
        assert not run.is_alive(), "the run waits for the clock"
    assert [(result.status, result.counters["crawl_new"]) for result in found] == [
        ("ok", 3),
        ("ok", 5),
        ("ok", 0),
    ]
    assert len({result.run_id for result in found}) == 3
    assert len(fakes.items.files) == 8
    assert {record.updated_at_utc for record in Reader(context).search("Made-up")} == {fakes.clock.moment}


def test_a_cancel_ends_the_run_under_way_and_the_context_goes_on(context, fakes, monkeypatch):
    released = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(fakes.captures, "free_slots", lambda: (context.cancel(), released.wait(30)))
        started = time.monotonic()
        result = daily(context)
        released.set()

    assert time.monotonic() - started < 20  # it did not wait for the reply
    assert (result.status, result.exit_code) == ("cancelled", 130)
    assert states(context) == [State.DOWNLOAD_SUCCESS] * 3
    assert daily(context).status == "ok"
    assert states(context) == [State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL] * 3


@pytest.mark.parametrize("rows", [0, 3])
@pytest.mark.parametrize("command", [daily, lambda context: SyncHub(context).run()], ids=["daily", "sync"])
def test_a_cancel_between_runs_ends_the_next_one_only(context, fakes, command, rows):
    if rows:
        daily(context)
    fakes.source.publish(1)
    context.cancel()

    assert command(context).status == "cancelled"
    assert (len(states(context)), len(fakes.items.files), fakes.dataset.commits) == (rows, rows, 0)
    assert command(context).status == "ok"
    assert len(fakes.items.files) == 4 or fakes.dataset.commits


@pytest.mark.parametrize("mode", ["daily", "weekly", "monthly", "sync-hf"])
def test_a_dry_run_with_work_to_do_changes_nothing_here_or_there(context, fakes, mode):
    daily(context, limit=1)
    fakes.source.publish(2)
    before = files(context)

    if mode == "sync-hf":
        result = SyncHub(context).run(dry_run=True)
    else:
        result = Workflow(context, mode).run(RunOptions(dry_run=True))

    assert (result.status, result.dry_run) == ("ok", True)
    assert result.counters[{"weekly": "download_due", "sync-hf": "lfs_files"}.get(mode, "crawl_new")]
    assert files(context) == before
    assert (len(fakes.captures.made), len(fakes.items.files), fakes.dataset.commits) == (1, 1, 0)


def test_the_manuals_own_source_and_its_cancel_do_what_it_says(context, capsys):
    section = (CHECKOUT / "docs/python.md").read_text().partition("## Use your own services")[2]
    examples = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    for example in examples:
        exec(example, {})
    assert capsys.readouterr().out == "ok 1\ncancelled\nok\n"


def test_every_name_that_the_ports_offer_exists():
    assert [name for name in ports.__all__ if not hasattr(ports, name)] == []


@pytest.mark.slow
def test_mypy_accepts_the_fakes_and_refuses_a_client_that_lacks_a_method(tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text(
        "from gr_pipeline import Items\nfrom tests.support.fakes import FakeSource\n"
        "items: Items = FakeSource()\n"
    )
    command = [sys.executable, "-m", "mypy", "--explicit-package-bases", "--no-error-summary"]
    ran = subprocess.run(
        [*command, "tests/support/fakes.py", wrong],
        cwd=CHECKOUT,
        env=os.environ,
        capture_output=True,
        text=True,
    )
    errors = [line for line in ran.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 1, ran.stdout + ran.stderr
    assert "wrong.py:3: error: Incompatible types" in errors[0]
