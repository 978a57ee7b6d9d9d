"""The UI, and a real server with a process worker. PREFECT_TEST_DATABASE names another database for it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing, suppress

import httpx
import pytest

from tests.support.prefect_runs import STAGES, History, eventually, files_with_keys, held_at

pytestmark = pytest.mark.slow
LOGIN = ("admin", "made-up-password")


def test_ui_shows_a_downloaded_history_and_leaves_it_as_it_was(first_run, me, running):
    download = me.root / "download/prefect.db"
    download.parent.mkdir()
    download.write_bytes(History(first_run[0]).path.read_bytes())
    before = me.files()

    process = running(me.start("ui", "--db", download, "--port", "0"))
    address = re.search(r"(http://\S+)/v2/runs", process.stderr.readline())
    with httpx.Client(base_url=address[1], timeout=60) as browser:
        assert "<title>Prefect" in browser.get(address[0], headers={"Accept": "text/html"}).text
        (run,) = browser.post("/api/flow_runs/filter").json()
        assert len(browser.post("/api/task_runs/filter").json()) == len(STAGES)
        assert browser.delete(f"/api/flow_runs/{run['id']}").is_success
    process.send_signal(signal.SIGINT)

    assert (process.communicate(timeout=30)[1], process.returncode) == ("", 130)
    assert me.files() == before


class Server:
    def __init__(self, home, port, running, database):
        self._running, self._home = running, home
        self.address = {
            "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
            "PREFECT_API_AUTH_STRING": ":".join(LOGIN),
        }
        self.api = httpx.Client(base_url=self.address["PREFECT_API_URL"], auth=LOGIN, timeout=60)
        settings = {"PREFECT_SERVER_API_AUTH_STRING": ":".join(LOGIN)}
        settings |= {"PREFECT_SERVER_DATABASE_CONNECTION_URL": database} if database else {}
        self.process = self.prefect(
            settings, "server", "start", "--no-ui", "--analytics-off", f"--port={port}"
        )
        eventually(self._is_up)

    def _is_up(self):
        assert self.process.poll() is None, (self._home / "server.log").read_text()
        with suppress(httpx.TransportError):
            return self.api.get("/health").is_success

    def prefect(self, settings, *arguments):
        own = {"PREFECT_HOME": str(self._home), "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
        with (self._home / f"{arguments[0]}.log").open("w") as log:
            command = [sys.executable, "-m", "prefect", *arguments]
            environment = os.environ | self.address | own | settings
            return self._running(subprocess.Popen(command, env=environment, stdout=log, stderr=log))

    def post(self, path, **body):
        def answered():
            reply = self.api.post(path, json=body)
            return reply.status_code != 503 and reply  # how Prefect says that SQLite is busy

        return eventually(answered).raise_for_status().json()

    def read(self, kind, run=None):
        chosen = {"flow_runs": {"id": {"any_": [run]}}} if run else {}
        return self.post(f"/{kind}/filter", **chosen)

    def request(self, deployment):
        return self.post(f"/deployments/{deployment['id']}/create_flow_run")["id"]

    def end_of(self, run):
        unfinished = ("SCHEDULED", "PENDING", "RUNNING", "CANCELLING")
        eventually(lambda: self.read("flow_runs", run)[0]["state_type"] not in unfinished)
        return self.read("flow_runs", run)[0]["state_name"]


@pytest.fixture
def server(warm, tmp_path, free_port, running, original_environment):
    home = tmp_path / "server"
    shutil.copytree(warm.workspace.prefect, home)
    server = Server(home, free_port, running, original_environment.get("PREFECT_TEST_DATABASE"))
    with closing(server.api):
        yield server


def test_a_deployment_runs_through_a_server_and_a_process_worker(warm, box, server, tmp_path):
    warm.publish(3)
    warm.env |= server.address
    for pools_created in (1, 0):
        typed = warm.shell("deploy", "--json")
        assert typed.json["counters"] == {"work_pools_created": pools_created, "deployments": 4}, typed.err
    deployments = {deployment["name"]: deployment for deployment in server.read("deployments")}
    assert sorted(deployments) == ["backfill", "daily", "monthly", "weekly"]
    for deployment in deployments.values():
        assert [schedule["active"] for schedule in deployment["schedules"]] == [False]
        assert deployment["global_concurrency_limit"]["limit"] == 1

    # The worker is told nothing of the workspace, and finds the keys in its .env.
    (warm.root / ".env").write_text(
        "".join(f"{name}={warm.env[name]}\n" for name in ("IA_ACCESS_KEY", "IA_SECRET_KEY"))
    )
    services = {name: value for name, value in box.environment().items() if not name.startswith("IA_")}
    with held_at(box.wayback, "save") as arrival:
        run = server.request(deployments["daily"])
        server.prefect(
            services | {"PREFECT_WORKER_QUERY_SECONDS": "1"}, "worker", "start", "--pool=gr-pipeline"
        )
        arrival()
        assert server.end_of(server.request(deployments["daily"])) == "Cancelled"

    assert server.end_of(run) == "Completed"
    assert len(box.archive.items) == len(warm.records) == 3
    eventually(lambda: [task["state_name"] for task in server.read("task_runs", run)] == ["Completed"] * 5)
    assert {"daily-summary", "daily-departments"} < {found["key"] for found in server.read("artifacts", run)}
    assert not files_with_keys(tmp_path / "server")


def test_cancel_in_the_ui_stops_a_workers_run_with_its_work_saved(warm, box, server):
    warm.publish(2)
    warm.env |= server.address
    warm.shell("deploy")
    (daily,) = (deployment for deployment in server.read("deployments") if deployment["name"] == "daily")
    with held_at(box.wayback, "save") as arrival:
        run = server.request(daily)
        server.prefect(
            box.environment() | {"PREFECT_WORKER_QUERY_SECONDS": "1"}, "worker", "start", "--pool=gr-pipeline"
        )
        arrival()
        server.post(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
        assert server.end_of(run) == "Cancelled"
        eventually(lambda: "daily-summary" in {found["key"] for found in server.read("artifacts", run)}, 30)

    assert (warm.state.run.status, warm.state.run.run_id) == (
        "CANCELLED",
        server.read("flow_runs", run)[0]["name"],
    )
    assert [record.state for record in warm.records.values()] == ["DOWNLOAD_SUCCESS"] * 2


def test_the_command_line_reports_to_a_server_unless_it_refuses_the_key(warm, server):
    warm.env |= server.address
    flow = server.post("/flows/", name="daily")
    someone_elses = server.post("/flow_runs/", flow_id=flow["id"], state={"type": "RUNNING"})["id"]

    result = warm.shell("job-archive", "--json").json
    assert result["warnings"] == []
    assert [run["state_name"] for run in server.read("flow_runs") if run["name"] == result["run_id"]] == [
        "Completed"
    ]
    assert server.read("flow_runs", someone_elses)[0]["state_name"] == "Running"
    assert len(History(warm).flow_states) == 1

    warm.env["PREFECT_API_AUTH_STRING"] = "admin:wrong"
    (warning,) = warm.shell("job-archive", "--json").json["warnings"]
    assert "ran headless" in warning
    assert "401" in warning
    address = warm.env["PREFECT_API_URL"].partition("//")[2].encode()
    assert [path for path, text in warm.files().items() if path.startswith("LFS/") and address in text] == []
    assert History(warm).flow_states == ["Completed", "Completed"]


def test_a_server_that_freezes_in_mid_run_stops_neither_the_work_nor_the_exit(warm, box, server, running):
    warm.publish(2)
    warm.env |= server.address
    program = "import sys, gr_pipeline.cli as cli, flows.headless.launch as it; "
    program += "it.END_SECONDS = 1; sys.exit(cli.main())"
    command = [sys.executable, "-c", program, "daily", "--json"]
    with held_at(box.portal, "pdf") as arrival:
        process = running(subprocess.Popen(command, env=os.environ | warm.env, stdout=subprocess.PIPE))
        arrival()
        server.process.send_signal(signal.SIGSTOP)
    try:
        result = json.loads(process.communicate(timeout=60)[0])
    finally:
        server.process.kill()

    assert (process.returncode, result["counters"]["archive_uploaded"]) == (0, 2)
    assert "may lack parts" in result["warnings"][-1]
