"""What is settled without starting Prefect."""

import threading

import pytest

from flows.headless import launch
from tests.support.prefect_runs import History


def test_a_second_writer_is_refused_with_the_name_of_the_first(me):
    with me.workspace.lock.held_by("`monthly`, run 1"):
        typed = me.type("daily")
    assert typed.code == 1
    assert "locked by `monthly`, run 1" in typed.err
    assert not me.workspace.prefect.exists()


def test_a_usage_error_and_a_crawl_that_is_not_due_are_answered_at_once(me):
    me.publish(1)
    me.monthly()
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    assert me.type("job-wayback").code == 2
    assert "was completed on" in me.type("monthly", "--if-due").out
    assert not me.workspace.prefect.exists()


def test_a_damaged_history_is_kept_and_the_archiving_goes_on(me):
    me.publish(2)
    me.workspace.prefect.mkdir()
    History(me).path.write_bytes(b"not a database" * 100)
    result = me.type("daily", "--json").json
    assert (result["status"], result["counters"]["archive_uploaded"]) == ("ok", 2)
    assert "move .prefect/prefect.db away" in result["warnings"][0]
    assert History(me).path.read_bytes() == b"not a database" * 100


def test_a_folder_that_cannot_be_made_does_not_stop_the_archiving(me):
    me.publish(2)
    me.workspace.prefect.write_text("a file")
    result = me.type("daily", "--json").json
    assert (result["status"], result["counters"]["archive_uploaded"]) == ("ok", 2)
    assert "without Prefect" in result["warnings"][0]


def test_a_start_that_hangs_is_given_up(me, monkeypatch):
    me.publish(2)
    released = threading.Event()
    monkeypatch.setattr(launch, "START_SECONDS", 0.1)
    monkeypatch.setattr(launch, "_headless", lambda order: released.wait())
    result = me.type("daily", "--json").json
    released.set()
    assert (result["status"], result["counters"]["archive_uploaded"]) == ("ok", 2)
    assert "Prefect did not start" in result["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ([], 2, "Run `gr-pipeline daily` first"),
        (["--db", "missing.db"], 2, "There is no missing.db"),
        (["--db", "empty.db", "--port", "0"], 2, "holds no Prefect run"),
        (["--db", "history.zip", "--port", "0"], 1, "unzipped"),
        (["--db", "empty.db", "--port", "70000"], 2, "--port is 70000"),
    ],
)
def test_ui_says_why_it_has_nothing_to_show(me, tmp_path, arguments, code, said):
    (tmp_path / "empty.db").touch()
    (tmp_path / "history.zip").write_bytes(b"PK\3\4" * 100)
    typed = me.type("ui", *arguments)
    assert typed.code == code
    assert said in typed.err


def test_ui_says_when_its_port_is_taken(me, box, tmp_path):
    (tmp_path / "prefect.db").touch()
    typed = me.type("ui", "--db", tmp_path, "--port", box.hub.url.rpartition(":")[2])
    assert typed.code == 1
    assert "Choose another with --port" in typed.err


def test_deploy_needs_a_server_and_its_dry_run_lists_inactive_schedules(me):
    assert "set PREFECT_API_URL" in me.type("deploy").err
    me.env["PREFECT_API_URL"] = "http://127.0.0.1:1/api"
    rows = me.type("deploy", "--dry-run", "--json").json["tables"]["deployments"]
    assert [row["name"] for row in rows] == ["daily", "weekly", "monthly", "backfill"]
    assert all(row["schedule"].endswith("(inactive)") for row in rows)
    assert not me.files()


@pytest.mark.parametrize("text", ["", "deployments: [", "deployments: [{name: daily}]"])
def test_deploy_names_a_faulty_file_in_the_workspace(me, text):
    (me.root / "prefect.yaml").write_text(text)
    typed = me.type("deploy")
    assert typed.code == 2
    assert "prefect.yaml is not a list of deployments" in typed.err
