"""The flows, called from Python in the main thread, as a user or a worker calls them."""

import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode

import pytest

from tests.support.clones import PLAIN_GIT, Remote
from tests.support.monitor import Monitor
from tests.support.prefect_runs import KEYS, History, files_with_keys
from tests.support.real_data import CHECKOUT

pytestmark = pytest.mark.slow

PRELUDE = """
import json, os, signal
from flows.daily import daily
from flows.job import job
from flows.monthly import monthly
from flows.weekly import weekly
from gr_pipeline import Context, Workflow
from gr_pipeline.holders.stage import StageCommand

def report(*values):
    print(json.dumps(values))
"""


def reports(me, program):
    """What the program reported. Prefect records its runs in the workspace's history."""
    prefect = {"PREFECT_HOME": str(me.workspace.prefect)}
    command, environment = [sys.executable, "-c", PRELUDE + program], os.environ | me.env | prefect
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert ran.returncode == 0, ran.stderr
    return [json.loads(line) for line in ran.stdout.splitlines() if line.startswith("[")]


def test_each_flow_runs_the_stages_of_its_workflow_in_order_as_tasks_under_the_runs_id(warm):
    warm.publish(1)
    warm.unset("GR_NO_EXTRACT")
    program = """
from pkgutil import resolve_name
from typing import get_args
from prefect.runtime import flow_run, task_run
from gr_pipeline.stages.workflow import STAGES_OF
from gr_pipeline.ledger.due import Job

calls, run = [], StageCommand.run
def noting(stage):
    calls.append((type(stage).__name__, stage.name == task_run.name, flow_run.name))
    return run(stage)
StageCommand.run = noting

for mode in STAGES_OF:
    for name in (None, *get_args(Job))[: 1 if mode == "backfill" else None]:
        Workflow(Context.from_env(), mode, name).run()
        direct, calls = calls, []
        result = job(name, mode) if name else resolve_name(f"flows.{mode}:{mode}")()
        report(mode, name, [stage for stage, *_ in direct], calls, result.run_id)
        calls = []
"""
    runs = reports(warm, program)

    assert len(runs) >= 12
    for mode, job, direct, in_flow, run_id in runs:
        if mode == "backfill":  # side by side
            in_flow, direct = sorted(in_flow), sorted(direct)
        assert in_flow == [[stage, True, run_id] for stage in direct], (mode, job)
        assert bool(direct) == (mode != "monthly" or job in (None, "gr-site"))
        assert not direct or (warm.workspace.runs / mode / run_id / "result.json").exists()


def test_a_flows_parameters_take_effect(warm):
    warm.publish(9, departments=("01", "05", "06"))
    program = """
from dataclasses import asdict, replace
result = daily(
    "Agriculture, Dairy Development, Animal Husbandry and Fisheries Department, mahfin", limit=2
)
report(sorted(row["department"] for row in result.tables["departments"]), result.counters)

seen, run = [], StageCommand.run
StageCommand.run = lambda stage: seen.append(asdict(replace(stage._options, rules=None))) or run(stage)
shared = {"departments": "mahfin", "limit": 0, "time_budget": "7m"}
switches = {"catch_up": False, "include_inherited": True, "restart": True, "if_due": True}
for flow in (daily, weekly, monthly, job):
    given = {name: it for name, it in (shared | switches).items() if name in flow.parameters.properties}
    flow(**given, **({"name": "archive"} if flow is job else {}))
    report(given, seen.pop())

for bad in ({"departments": "Ministry of Kites"}, {"time_budget": "soon"}, {"limit": -1}):
    state = daily(**bad, return_state=True)
    report(state.name, state.message)
"""
    (departments, counters), *passed, kites, soon, negative = reports(warm, program)

    assert departments == ["mahagri", "mahfin"]
    assert (counters["crawl_new"], counters["download_downloaded"], counters["archive_uploaded"]) == (6, 2, 2)
    assert {record.department for record in warm.records.values()} == {"mahagri", "mahfin"}
    assert [len(given) for given, _ in passed] == [4, 4, 5, 7]
    for given, options in passed:
        assert options | given | {"departments": ["mahfin"]} == options
    for (state, message), cause in ((kites, "Ministry"), (soon, "soon"), (negative, "-1")):
        assert state == "Failed"
        assert cause in message


def test_the_command_line_names_its_flow_run_by_the_runs_id(first_run):
    me, typed = first_run
    assert History(me).rows("SELECT name FROM flow_run") == [(typed.json["run_id"],)]


def test_the_manuals_own_flow_imports_prefect_with_telemetry_off_and_time_to_start(tmp_path):
    manual = (CHECKOUT / "docs/prefect.md").read_text().partition("## Write your own flow")[2]
    imports = re.search(r"```python\n(.*?)@flow", manual, re.DOTALL)[1]
    program = f"""
import os, sys
seen = []
def watch(event, args):
    if event == "import" and args[0] == "prefect":
        seen.append(os.environ.get("PREFECT_SERVER_ANALYTICS_ENABLED"))
sys.addaudithook(watch)
{imports}
from prefect.settings import get_current_settings
print(seen[0], get_current_settings().server.ephemeral.startup_timeout_seconds)
"""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment = plain | {"PREFECT_HOME": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert ran.stdout == "false 300\n", ran.stderr


def test_a_user_writes_a_flow_from_our_tasks_as_the_manual_shows(warm):
    warm.publish(2)
    manual = (CHECKOUT / "docs/prefect.md").read_text().partition("## Write your own flow")[2]
    program = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    program += """
report(result.counters)

@flow
def misplaced():
    with flow_session("weekly") as session:
        crawl(session)
    return state_of(session.result)

state = misplaced(return_state=True)
report(state.name, state.message)
try:
    flow_session("daily").__enter__()
except Exception as error:
    report(str(error))
"""
    (counters,), (state, message), (outside,) = reports(warm, program)

    assert (counters["crawl_new"], counters["download_downloaded"]) == (2, 2)
    assert [record.state for record in warm.records.values()] == ["DOWNLOAD_SUCCESS"] * 2
    assert warm.box.wayback.count("save") == warm.box.archive.count("put") == 0
    assert state == "Failed"
    assert "Give flow_session the mode daily" in message
    assert "only within a @flow" in outside


def test_the_exception_that_prefect_pickles_holds_no_credential(warm):
    program = """
def broken(stage):
    raise KeyError(os.environ["IA_SECRET_KEY"])
StageCommand.run = broken
report(weekly(return_state=True).name)
"""
    assert reports(warm, program) == [["Failed"]]
    (stored,) = (warm.workspace.prefect / "storage").iterdir()
    pickled = b64decode(stored.read_text())
    assert b"KeyError" in pickled
    assert not any(key.encode() in pickled for key in KEYS)
    assert not files_with_keys(warm.workspace.prefect)


def test_a_signal_stops_a_flow_cleanly_in_a_stage_and_spoils_no_summary(warm):
    warm.publish(2)
    program = """
from unittest import mock
import flows.session
from gr_pipeline.holders.wayback.stage import CaptureOnWayback
from prefect import get_client

def signalled(owner, name, number):
    real = getattr(owner, name)
    return mock.patch.object(owner, name, lambda *given: (signal.raise_signal(number), real(*given))[1])

for number in (signal.SIGTERM, signal.SIGINT):
    for moment in ((CaptureOnWayback, "_work"), (flows.session, "show_summary")):
        with signalled(*moment, number):
            state = daily(return_state=True)
        with get_client(sync_client=True) as client:
            run = state.state_details.flow_run_id
            keys = [artifact.key for artifact in client.read_artifacts() if artifact.flow_run_id == run]
            report(client.read_flow_run(run).state.name, "daily-summary" in keys)
"""
    assert reports(warm, program) == [["Cancelled", True], ["Completed", True]] * 2
    assert len(warm.box.archive.items) == 2


def test_publishing_is_three_tasks_after_the_stages_also_of_a_partial_run(warm, tmp_path):
    os.environ |= PLAIN_GIT
    remote = Remote(tmp_path, warm.box)
    me = remote.clone()
    shutil.copytree(warm.workspace.prefect, me.workspace.prefect)
    me.publish(1, newest=me.clock.today())
    me.box.wayback.fail("user", 401, times=None)
    with Monitor() as monitor:
        me.env["GR_HEARTBEAT_URL"] = monitor.address
        typed = me.shell("daily", "--publish", "--json")
    assert (typed.code, remote.subjects, monitor.heard) == (3, ["Record daily (partial)"], ["fail"])
    assert [History(me).task_states()[name] for name in ("export", "commit", "sync")] == ["Completed"] * 3
    assert (files_with_keys(me.root, [monitor.TOKEN]), monitor.TOKEN in typed.out + typed.err) == ([], False)


def test_a_sync_while_prefect_ends_leaves_out_the_result_that_is_still_to_get_its_warnings(warm):
    warm.publish(1)
    program = """
from flows.headless import launch
from gr_pipeline import RunOptions
from gr_pipeline.publish.sync import SyncHub

usual = launch._with_warnings

def after_a_sync(result, request):
    report(SyncHub(Context.from_env()).run("lfs").status)
    request.warnings.append("Prefect was slow.")
    return usual(result, request)

launch._with_warnings = after_a_sync
launch.run_under_prefect(Workflow(Context.from_env(), "monthly"), RunOptions(), headless=True)
report(SyncHub(Context.from_env()).run("lfs").status)
"""
    assert reports(warm, program) == [["ok"], ["ok"]]
    (result,) = (data for path, data in warm.box.hub.files.items() if path.endswith("result.json"))
    assert b"Prefect was slow." in result
