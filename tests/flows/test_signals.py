"""Stopping a run that is under Prefect."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.prefect_runs import History, eventually, held_at

pytestmark = pytest.mark.slow


def downloaded(me):
    return sum(record.download.status == "success" for record in me.records.values())


def test_a_signal_saves_at_once_and_more_signals_do_not_spoil_the_record(warm, box, running):
    warm.publish(3)
    with held_at(box.wayback, "save") as arrival:
        process = running(warm.start("daily", "--json"))
        arrival()
        process.send_signal(signal.SIGTERM)
        eventually(lambda: warm.state.run.status == "CANCELLED", seconds=2.5)
        assert downloaded(warm) == 3
        assert (warm.workspace.prefect / "writer.txt").exists()  # Prefect is still shutting down
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate(timeout=60)

    assert (process.returncode, json.loads(out)["status"], json.loads(out)["warnings"]) == (
        130,
        "cancelled",
        [],
    )
    assert "Traceback" not in err
    assert History(warm).flow_states[-1] == "Cancelled"
    assert History(warm).task_states()["wayback"] == "Cancelled"


def test_while_prefect_starts_a_second_writer_is_refused_and_a_signal_ends_the_run(warm, box, running):
    warm.publish(2)
    process = running(warm.start("daily", "--json"))
    eventually(lambda: (note := warm.workspace.prefect / "writer.txt").exists() and note.read_text())
    second = warm.type("weekly")
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)

    assert second.code == 1
    assert f"locked by `daily` (process {process.pid}" in second.err
    assert (process.returncode, json.loads(out)["status"], err) == (130, "cancelled", "")
    assert box.portal.count() == 0
    assert not warm.workspace.runs.exists()


def test_a_killed_run_showed_its_progress_and_is_closed_as_crashed_by_the_next(warm, box, running):
    warm.publish(2)

    def recorded():
        with closing(sqlite3.connect(History(warm).path)) as connection:
            query = "SELECT 1 FROM artifact WHERE description LIKE 'wayback RUNNING: 0 of 2%'"
            return connection.execute(query).fetchall()

    with held_at(box.wayback, "save") as arrival:
        process = running(warm.start("daily"))
        arrival()
        eventually(recorded, seconds=60)
        process.kill()
        process.communicate()

    assert warm.shell("weekly").code == 0
    assert History(warm).flow_states == ["Completed", "Crashed", "Completed"]
    assert History(warm).task_states(1)["wayback"] == "Crashed"
