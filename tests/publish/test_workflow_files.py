"""Promises that the workflow files keep by what they say."""

import re

import pytest

from tests.support.runner import Actions, workflow

CALLERS = ("daily.yml", "weekly.yml", "monthly.yml")
JOBS = [job for name in (*CALLERS, "pipeline.yml") for job in workflow(name)["jobs"].values()]
STEPS = [step for job in JOBS for step in job.get("steps", ())]


def test_every_checkout_names_main_so_that_a_job_sees_the_one_before():
    assert [step["with"]["ref"] for step in STEPS if "checkout" in step.get("uses", "")] == ["main"] * 5


def test_every_action_is_pinned_to_a_commit():
    assert {
        bool(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", step["uses"])) for step in STEPS if "uses" in step
    } == {True}


def test_every_command_is_one_make_target_that_receives_signals_and_holds_no_expression():
    commands = {step["run"] for step in STEPS if "run" in step}
    plain = re.compile(r'exec make [a-z-]+( ARGS=(--[a-z]+|"[\w $-]+"))?')
    assert set(filter(plain.fullmatch, commands)) == commands != set()


def test_the_three_take_turns_can_be_started_by_hand_and_get_only_the_rights_they_need():
    for flow in map(workflow, CALLERS):
        assert flow["concurrency"] == {"group": "ledger", "queue": "max"}
        assert (flow[True].keys(), flow["permissions"]) == (
            {"schedule", "workflow_dispatch"},
            {},
        )  # YAML's `on`
    for job in JOBS:
        pushes = "uses" in job or any("commit-push" in step.get("run", "") for step in job["steps"])
        assert job["permissions"] == {"contents": "write" if pushes else "read"}


def test_each_job_leaves_time_to_commit_and_sync():
    for job in workflow("pipeline.yml")["jobs"].values():
        (work,) = (step for step in job["steps"] if "make job-" in step.get("run", ""))
        assert 5 * 60 < work["timeout-minutes"] <= job["timeout-minutes"] - 40 <= 320


def test_monthly_fires_on_the_first_seven_days():
    assert workflow("monthly.yml")[True]["schedule"][0]["cron"].split()[2:] == ["1-7", "*", "*"]


@pytest.mark.parametrize("name", CALLERS)
def test_a_schedule_does_nothing_until_it_is_enabled(box, name):
    actions = Actions(None, box)
    del actions.values["vars.GR_ENABLED"]
    assert actions.run(name) == {}
