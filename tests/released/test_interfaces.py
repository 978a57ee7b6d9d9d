"""What the manual of a release documented is still offered. Additions are fine."""

import pytest

import gr_pipeline
from tests.released import command_line, python_api
from tests.released.recordings import lost, read
from tests.released.tour import Tour

COMMANDS, CLASSES, FLOWS = read("commands"), read("classes"), read("flows")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_its_arguments_and_requires_no_new_one(me, command):
    released, today = COMMANDS[command], command_line.arguments(me, command)
    assert lost(released, today) == []
    required = [flag for flag, details in today["flags"].items() if details.get("required")]
    assert [flag for flag in required if not released["flags"].get(flag, {}).get("required")] == []


def test_the_make_targets_remain():
    assert lost(read("make_targets"), command_line.make_targets()) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_make_passes_its_variables_to_the_command(command):
    recipe = command_line.make_recipe(command, "SOURCE=old", "DB=runs.db", "ARGS=--json")
    assert f'gr-pipeline {command} --source "old" --db "runs.db" --json' in recipe


def test_the_settings_keep_their_variables_and_defaults():
    assert lost(read("settings"), python_api.settings()) == []


@pytest.mark.parametrize("name", CLASSES)
def test_a_public_class_keeps_its_members_and_parameters(me, name):
    assert name in gr_pipeline.__all__
    released, today = dict(CLASSES[name]), python_api.public_class(name, me)
    methods = released.pop("methods", {})
    assert lost(released, today) + lost(list(methods), list(today.get("methods", ()))) == []
    faults = {each: python_api.broken_calls(methods[each], today["methods"][each]) for each in methods}
    assert {method: fault for method, fault in faults.items() if fault} == {}


@pytest.mark.slow
@pytest.mark.parametrize("path", FLOWS)
def test_a_flow_keeps_its_import_path_name_and_parameters(path):
    released, today = FLOWS[path], python_api.flow(path)
    assert today["name"] == released["name"]
    assert python_api.broken_calls(released["parameters"], today["parameters"]) == []


def test_json_output_keeps_its_fields_counters_and_tables(me):
    assert lost(read("json_output"), Tour(me).run()) == []


def test_the_comparison_reports_losses_and_allows_additions():
    released = {"flags": {"--limit": "20"}, "counters": ["new"]}
    assert lost(released, {"flags": {"--limit": "20", "--all": ""}, "counters": ["due", "new"]}) == []
    assert lost(released, {"flags": {}, "counters": ["due"]}) == ["/flags/--limit", "/counters: new"]
    assert lost(released, released | {"flags": {"--limit": "5"}}) == ["/flags/--limit: was '20', is '5'"]


@pytest.mark.parametrize(
    ("today", "is_broken"),
    [
        (["a", "b=1", "d=3", "*", "e=4", "c=2"], False),
        (["a", "b=1", "c=2"], False),
        (["a", "d=3", "b=1", "*", "c=2"], True),
        (["a", "*", "b=1", "c=2"], True),
        (["a", "b=0", "*", "c=2"], True),
        (["a", "b=1", "*", "c=2", "d"], True),
    ],
)
def test_only_optional_parameters_may_be_added_and_none_may_move(today, is_broken):
    assert bool(python_api.broken_calls(["a", "b=1", "*", "c=2"], today)) == is_broken
