"""What holds for every command, and what a run looks like."""

import io
import json
import os
import re
import subprocess
import sys
from datetime import date

import pytest
from rich.console import Console

from gr_pipeline import markdown
from gr_pipeline.cli import dashboard
from gr_pipeline.cli.commands import COMMANDS, GROUPS
from gr_pipeline.ledger.crawl_state import Lifecycle, Progress
from gr_pipeline.progress import ProgressTracker
from tests.stand_ins import Document, replies
from tests.support.real_data import CHECKOUT


def test_every_command_has_a_make_target_and_takes_json(me):
    targets = re.search(r"COMMANDS := (.*?)\n\n", (CHECKOUT / "Makefile").read_text(), re.DOTALL)[1]
    assert sorted(targets.replace("\\", "").split()) == sorted(COMMANDS)
    assert [name for name in COMMANDS if "--json" not in me.type(name, "--help").out] == []


def test_help_imports_no_heavy_library():
    script = "import sys; from gr_pipeline.cli import main; main(['--help']); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "cyclopts" in modules
    assert not modules & {"prefect", "httpx", "internetarchive", "huggingface_hub", "parsel", "xlsxwriter"}


def test_a_search_for_json_imports_only_what_it_needs(me):
    script = "import sys; from gr_pipeline.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "search", "kite", "--json", "--root", me.root]
    subprocess.check_output(command)  # which builds the index
    modules = set(subprocess.check_output(command, text=True).split())
    assert "gr_pipeline.search.find" in modules
    assert not modules & {"rich", "numpy", "httpx", "gr_pipeline.stages"}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("daily --limit many", "--limit"),
        ("daily --limit=-1", "--limit"),
        ("daily --time-budget soon", "5h"),
        ("daily --department mahnone", "mahfin"),
        ("job-wayback --mode yearly", "weekly"),
        ("status --colour", "--colour"),
        ("dayly", "daily"),
        ("--verbose status", "Options follow the command"),
        ("--root archive status", "Options follow the command"),
    ],
)
def test_a_usage_error_is_exit_2_and_still_one_json_object(me, arguments, named):
    typed = me.type(*arguments.split(), "--json")
    assert (typed.code, typed.json["status"], typed.json["counters"]) == (2, "failed", {})
    assert named in typed.json["errors"][0]["message"]
    assert me.files() == {}


def test_a_folder_that_is_no_workspace_points_to_init_which_makes_it_one(me, tmp_path):
    root = tmp_path / "new"
    refused = me.type("status", "--root", root)
    assert (refused.code, "gr-pipeline init" in refused.err) == (2, True)
    assert (me.type("init", "--root", root, "--dry-run").code, root.exists()) == (0, False)
    root.mkdir()
    (root / ".gitignore").write_text("mine")
    assert me.type("init", "--root", root).code == me.type("status", "--root", root).code == 0
    assert (root / ".gitignore").read_text().startswith("mine\n.env\n/LFS/*\n")
    assert me.type("init", "--root", root, "--json").json["counters"] == {"files": 0}


def test_the_workspace_and_env_are_found_upward(me, monkeypatch):
    me.publish(2)
    (me.root / ".env").write_text(
        "".join(f"{name}={value}\n" for name, value in me.box.environment().items())
    )
    for name in me.env:
        monkeypatch.delenv(name, raising=False)
    me.env = {}
    monkeypatch.chdir(me.workspace.ledger)
    assert me.type("daily", "--no-prefect", "--json").json["counters"]["archive_uploaded"] == 2


def test_text_from_outside_steers_neither_the_terminal_nor_markdown(me, tmp_path):
    me.box.portal.publish(Document("05", "202603021200000005", "A title", date(2026, 3, 2)))
    me.trim_dropdown()
    me.box.wayback.fail("save", replies.spn_error("celery", "\x1b[2J[red]<img src=x> | [a](b)"))
    me.env["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary.md")
    typed = me.type("daily", "--no-prefect")
    assert "\x1b" not in typed.out + typed.err + me.type("runs", "last").out
    assert "[red]" in me.type("runs", "last").out
    assert r"&lt;img src=x&gt; \| \[a\](b)" in (tmp_path / "summary.md").read_text()
    assert markdown.escaped("_a_ WAYBACK_UPLOADED\n#") == r"\_a\_ WAYBACK_UPLOADED \#"


def test_away_from_a_terminal_a_run_gives_plain_lines_and_its_progress(me, monkeypatch):
    me.publish(40)
    me.box.portal.delay = 0.04
    monkeypatch.setattr(dashboard, "SECONDS_BETWEEN_LINES", 0.02)
    typed = me.type("monthly", "--no-prefect")
    assert re.search(r"Progress: crawl RUNNING: 0 of 1; mahfin RUNNING: \d+ of 40", typed.err)
    assert "\x1b" not in typed.err


def test_the_dashboard_has_a_row_for_each_active_department():
    tracker, console = ProgressTracker(), Console(file=io.StringIO(), width=80)
    tracker.show("mahfin", active := Progress(status=Lifecycle.RATE_LIMITED, total=13_464))
    tracker.show("mahhome", Progress(status=Lifecycle.COMPLETED))
    active.done, active.failed = 1200, 2
    console.print(dashboard.draw(tracker))
    _, row = console.file.getvalue().splitlines()
    assert re.fullmatch(r"mahfin +RATE_LIMITED .* 1,202/13,464 +[\d,.]+ +\w+s +2", row)


def test_on_a_terminal_the_dashboard_leaves_standard_output_to_the_json(me):
    me.publish(40)
    me.box.portal.delay = 0.1
    me.env |= {"TERM": "xterm", "COLUMNS": "100"}
    screen, terminal = os.openpty()
    process = me.start("monthly", "--no-prefect", "--json", stderr=terminal)
    os.close(terminal)
    drawn = b""
    with pytest.raises(OSError, match="Input/output"):  # how a terminal says that the program has ended
        while True:
            drawn += os.read(screen, 65536)
    os.close(screen)
    assert json.loads(process.communicate()[0])["status"] == "ok"
    assert b"Per min" in drawn
    assert b"/40" in drawn


def test_help_begins_with_a_dozen_everyday_commands_and_lists_each_command_once(me):
    listed = re.findall(r"^│ ([a-z][a-z-]+)", me.type("--help").out, re.MULTILINE)
    assert (listed[:12], sorted(listed)) == (list(GROUPS["Everyday"]), sorted(COMMANDS))


def test_counters_that_are_zero_are_only_in_the_json(me, tmp_path):
    me.env["GITHUB_STEP_SUMMARY"] = str(summary := tmp_path / "summary.md")
    assert me.type("scan").out.strip()
    me.publish(1)
    shown = me.type("daily", "--no-prefect").out + summary.read_text()
    assert ("download_downloaded" in shown, "download_failed" in shown) == (True, False)
    assert me.type("daily", "--no-prefect", "--json").json["counters"]["download_failed"] == 0
