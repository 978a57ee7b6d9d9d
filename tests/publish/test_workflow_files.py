"""Promises that the workflow files keep by what they say."""

import re

import pytest

from gr_pipeline.publish.hand_over import ARTIFACT_PREFIX, OUTBOX
from gr_pipeline.sources.api import ApiSource
from gr_pipeline.sources.registry import BUILT_IN
from tests.support.runner import Actions, expand, workflow

CALLERS = ("daily.yml", "weekly.yml", "monthly.yml", "backfill.yml")
JOBS = [
    job for name in (*CALLERS, "maintenance.yml", "pipeline.yml") for job in workflow(name)["jobs"].values()
]
STEPS = [step for job in JOBS for step in job.get("steps", ())]


def test_every_checkout_names_main_so_that_a_job_sees_the_one_before():
    assert {step["with"]["ref"] for step in STEPS if "checkout" in step.get("uses", "")} == {"main"}


def test_every_action_is_pinned_to_a_commit():
    assert {
        bool(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", step["uses"])) for step in STEPS if "uses" in step
    } == {True}


def test_every_command_is_one_call_that_receives_signals_and_holds_no_expression():
    commands = {step["run"] for step in STEPS if "run" in step}
    plain = re.compile(r'exec make [a-z-]+( ARGS=(--[a-z]+|"[\w $-]+"))?')
    with_typed_text = re.compile(r'exec "\S+/gr-pipeline" [\w "$-]+( \$\{(\w+):\+"--[a-z]+=\$\2"\})+')
    assert (
        {it for it in commands if plain.fullmatch(it) or with_typed_text.fullmatch(it)} == commands != set()
    )


def test_the_schedules_take_turns_can_be_started_by_hand_and_get_only_the_rights_they_need():
    for flow in map(workflow, CALLERS):
        assert flow["concurrency"] == {"group": "ledger", "queue": "max"}
        assert (flow[True].keys(), flow["permissions"]) == (
            {"schedule", "workflow_dispatch"},
            {},
        )  # YAML's `on`
    for job in JOBS:
        pushes = "uses" in job or any("commit-push" in step.get("run", "") for step in job["steps"])
        assert job["permissions"] == (
            {"contents": "write", "actions": "write"} if pushes else {"contents": "read"}
        )


def test_each_job_leaves_time_to_commit_and_sync():
    for job in workflow("pipeline.yml")["jobs"].values():
        (work,) = (step for step in job["steps"] if "$TIME_BUDGET" in step.get("run", ""))
        assert 5 * 60 < work["timeout-minutes"] <= job["timeout-minutes"] - 40 <= 320
        assert {"commit", "sync"} <= {step.get("id") for step in job["steps"][job["steps"].index(work) :]}


def test_each_job_takes_files_over_before_its_work_and_hands_them_on_after_its_sync():
    for job in workflow("pipeline.yml")["jobs"].values():
        steps = [step.get("run") or step.get("with", {}).get("path", "") for step in job["steps"]]
        marks = ("make take-over", "$TIME_BUDGET", "--no-ledger", "make hand-over", OUTBOX)
        places = [next(n for n, text in enumerate(steps) if mark in text) for mark in marks]
        assert places == sorted(places)
        assert [job["steps"][place]["if"] for place in places[-2:]] == ["always()"] * 2
        assert job["steps"][places[-1]]["with"]["name"].startswith(ARTIFACT_PREFIX)


def test_monthly_fires_on_the_first_seven_days():
    assert workflow("monthly.yml")[True]["schedule"][0]["cron"].split()[2:] == ["1-7", "*", "*"]


@pytest.mark.parametrize("name", CALLERS)
def test_a_schedule_does_nothing_until_it_is_enabled(box, name):
    actions = Actions(None, box)
    del actions.values["vars.GR_ENABLED"]
    assert actions.run(name) == {}


def test_backfill_needs_its_own_switch_even_by_hand(box):
    actions = Actions(None, box)
    assert (actions.run("backfill.yml"), actions.dispatch("backfill.yml")) == ({}, {})


def test_maintenance_that_writes_waits_in_the_same_queue():
    flow = workflow("maintenance.yml")
    tasks = flow[True]["workflow_dispatch"]["inputs"]["task"]["options"]
    groups = {task: expand(flow["concurrency"]["group"], {"inputs.task": task}) for task in tasks}
    assert [task for task, group in groups.items() if group != "ledger"] == ["doctor"]


def test_a_sources_credentials_go_only_to_the_steps_that_need_them():
    def receivers(name):
        passed = (name, f"${{{{ secrets.{name} }}}}")
        steps = {step["name"] for step in STEPS if passed in step.get("env", {}).items()}
        jobs = (
            (file, job) for file in (*CALLERS, "maintenance.yml") for job in workflow(file)["jobs"].values()
        )
        assert name in workflow("pipeline.yml")[True]["workflow_call"]["secrets"]
        return frozenset(steps | {file for file, job in jobs if passed in job.get("secrets", {}).items()})

    listing = {"Crawl and download", "Check the settings and each service"}
    listing |= {"daily.yml", "monthly.yml", "maintenance.yml"}
    fetching = {"Capture on Wayback", "Upload to archive.org", "Fetch, capture, link and verify"}
    fetching |= {"Verify the copies, and queue what is missing", "weekly.yml", "backfill.yml"}
    sources = [source for source in BUILT_IN.values() if issubclass(source, ApiSource)]
    assert {receivers(it.key.variable) for it in sources if it.key} == {frozenset(listing)}
    contacts = {it.contact_variable for it in sources if it.contact_variable}
    assert {*map(receivers, contacts)} == {frozenset(listing | fetching)}


def test_the_backfill_alone_moves_to_the_runner_that_is_named():
    jobs = workflow("pipeline.yml")["jobs"]
    named = {name: expand(job["runs-on"], {"vars.GR_BACKFILL_RUNNER": "mine"}) for name, job in jobs.items()}
    assert [name for name, runner in named.items() if runner == "mine"] == ["backfill"]
    assert {expand(job["runs-on"], {}) for job in jobs.values()} == {"ubuntu-latest"}


def test_adopt_gets_the_keys_that_the_search_needs():
    (step,) = (step for step in STEPS if "make adopt" in step.get("run", ""))
    assert step["env"] == {name: f"${{{{ secrets.{name} }}}}" for name in ("IA_ACCESS_KEY", "IA_SECRET_KEY")}
