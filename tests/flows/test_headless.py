"""Runs under Prefect with no server."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.stand_ins import credentials, replies
from tests.support.archivist import Archivist
from tests.support.prefect_runs import STAGES, History, files_with_keys

pytestmark = pytest.mark.slow


def python(me, program):
    ran = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | me.env, capture_output=True, text=True, timeout=300
    )
    assert ran.returncode == 0, ran.stderr
    return ran


def test_the_history_file_alone_holds_the_whole_run(first_run):
    me, typed = first_run
    history = History(me)
    assert (typed.code, typed.json["warnings"]) == (0, [])
    assert history.flow_states == ["Completed"]
    assert history.task_states() == dict.fromkeys(STAGES, "Completed")
    assert "| archive_uploaded | 3 |" in history.artifact("daily-summary")
    assert [row["department"] for row in json.loads(history.artifact("daily-departments"))] == ["mahfin"]
    assert history.rows("SELECT data FROM artifact WHERE type = 'progress'") == [(100,)] * 4
    for stage, done in (("download", "downloaded"), ("wayback", "captured"), ("archive", "uploaded")):
        assert all(history.log(stage).count(f"{key}: {done}") == 1 for key in me.records)
    assert not files_with_keys(me.workspace.prefect)


def test_the_console_shows_each_line_of_the_log_once_and_nothing_else(first_run):
    me, typed = first_run
    (log,) = me.workspace.runs.glob("daily/*/run.log")
    shown, logged = (
        [line.split()[1:] for line in text.splitlines()] for text in (typed.err, log.read_text())
    )
    assert sorted(shown) == sorted(logged)


def test_the_command_line_the_flow_and_the_command_object_give_the_same_ledger(warm, box, tmp_path):
    warm.publish(5)
    box.portal.fail("pdf", 404, times=None, when=lambda request: box.portal.documents[0].code in request.path)
    plain, direct, flow = (Archivist(tmp_path / name, box) for name in ("plain", "direct", "flow"))
    Archivist(tmp_path / "earlier", box).daily()  # so that all four find the same captures and items

    under_prefect, without = warm.shell("daily", "--json"), plain.shell("daily", "--json", "--no-prefect")
    direct.daily()
    flow.env |= {
        "PREFECT_HOME": str(warm.workspace.prefect),
    }
    called = python(flow, "from flows.daily import daily; print(daily().model_dump_json())")

    assert len(direct.records) == 5
    assert warm.timeless_ledger == plain.timeless_ledger == direct.timeless_ledger == flow.timeless_ledger
    assert under_prefect.code == without.code == 0
    assert len({ran.out.replace(ran.json["run_id"], "") for ran in (under_prefect, without)}) == 1
    assert json.loads(called.stdout)["counters"] == without.json["counters"]


def test_a_dead_server_means_a_headless_run_and_a_partial_run_is_no_success(warm, box, free_port):
    warm.publish(2)
    warm.daily(limit=0)
    warm.env |= {"PREFECT_API_URL": f"http://me:hunter22@127.0.0.1:{free_port}/api"}
    box.portal.fail("listing", replies.ASPNET_ERROR, times=None)

    typed = warm.shell("job-gr-site", "--json")

    assert (typed.code, typed.json["status"]) == (3, "partial")
    (warning,) = (text for text in typed.json["warnings"] if "Prefect" in text)
    assert "at [hidden] did not take this run, so it ran headless" in warning
    assert warning in warm.type("runs", typed.json["run_id"], "--json").out
    history = History(warm)
    assert history.flow_states[-1] == "Partial"
    assert history.task_states() == {"crawl": "Partial", "download": "Completed", "extract": "Completed"}
    assert "so it ran headless" in history.artifact("job-gr-site-summary")
    assert "hunter22" not in typed.out + typed.err
    assert not files_with_keys(warm.root, ["hunter22"])


def test_an_exception_in_a_stage_ends_the_run_as_without_prefect_and_leaks_no_key(warm, box, tmp_path):
    """The second workspace shows that one process can keep two histories."""
    warm.publish(1)
    other = Archivist(tmp_path / "other", box)
    shutil.copytree(warm.workspace.prefect, other.workspace.prefect)
    program = f"""
from gr_pipeline.cli import main
from gr_pipeline.holders.wayback.stage import CaptureOnWayback
def broken(self):
    raise KeyError({credentials.SECRET_KEY!r})
CaptureOnWayback._work = broken
for arguments in (["--no-prefect"], [], ["--root", {str(other.root)!r}]):
    assert main(["daily", "--json", *arguments]) == 1
"""
    without, *under_prefect = map(json.loads, python(warm, program).stdout.splitlines())

    assert without["errors"][0]["kind"] == "bug"
    assert under_prefect == [without, without]
    for me in (warm, other):
        history = History(me)
        assert me.state.run.status == "ERROR"
        assert history.flow_states == ["Completed", "Failed"]
        assert history.task_states() == {"crawl": "Completed", "download": "Completed", "wayback": "Failed"}
        assert "KeyError" in history.artifact("daily-summary")
        assert not files_with_keys(me.workspace.prefect)
        assert not (me.workspace.prefect / "storage").exists()


def test_a_history_from_a_newer_prefect_does_not_stop_the_archiving(warm):
    warm.publish(2)
    with closing(sqlite3.connect(History(warm).path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'unheard_of'")
        connection.execute("ALTER TABLE flow_run RENAME COLUMN name TO title")

    typed = warm.shell("daily", "--json")

    assert (typed.code, typed.json["counters"]["archive_uploaded"]) == (0, 2)
    assert "Prefect could not start" in typed.json["warnings"][0]
    assert "Traceback" not in typed.err
