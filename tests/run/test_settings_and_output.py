"""A setting is never lost in silence, and neither a secret nor outside text escapes through the output."""

import json
import logging
import os

import pytest

from flows.headless.api import server_url
from gr_pipeline import errors as redaction
from gr_pipeline.cli.display import logging_to_console, show
from gr_pipeline.context import Context
from gr_pipeline.result import Result
from gr_pipeline.settings import misspelt_settings
from gr_pipeline.workspace.run_files import RunFiles
from tests.reading.events import relist
from tests.stand_ins import replies
from tests.support.rows import new_row
from tests.support.syncing import write


@pytest.mark.parametrize("exported", [None, "", " "])
@pytest.mark.parametrize("named_by", ["--root", "GR_ROOT", "the nearest .env", "the current folder"])
def test_the_archives_env_is_read_from_anywhere(me, tmp_path, monkeypatch, named_by, exported):
    write(me, ".env", b"GR_FRONT_LIST_ONLY=1\n")
    me.env |= {} if exported is None else {"GR_FRONT_LIST_ONLY": exported}
    if named_by != "GR_ROOT":
        me.unset("GR_ROOT")
    if named_by == "the nearest .env":
        (tmp_path / ".env").write_text(f"GR_ROOT={me.root}\nGR_FRONT_LIST_ONLY=\n")
    if named_by == "the current folder":
        write(me, "notes/.env", b"EDITOR=vi\n")
        monkeypatch.chdir(me.root / "notes")
    typed = me.type("monthly", "--no-prefect", *["--root", me.root] * (named_by == "--root"))
    assert ("Monthly is skipped" in typed.out, me.box.portal.requests) == (True, [])


def test_the_environment_comes_first_then_the_archives_env_then_one_outside_it(me, tmp_path):
    os.environ["GR_PACE"] = "1"
    (tmp_path / ".env").write_text("GR_PACE=2\nGR_PAGE_TRIES=2\n")
    write(me, ".env", b"GR_PACE=3\nGR_PAGE_TRIES=3\nGR_TIMEOUT_SECONDS=3\n")
    settings = Context.from_env(me.root).settings
    assert (settings.pace, settings.page_tries, settings.timeout_seconds) == (1, 3, 3)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("GR_FRONTLIST_ONLY", "GR_FRONT_LIST_ONLY?"),
        ("gr_front_list_only", "GR_FRONT_LIST_ONLY?"),
        ("GR_HF_TOKEN", "mean HF_TOKEN?"),
        ("PREFECT_APIURL", "PREFECT_API_URL?"),
        ("GR_COLOUR", "docs/settings.md"),
    ],
)
def test_a_misspelt_setting_is_a_warning_that_does_not_show_its_value(me, name, hint):
    write(me, ".env", f"{name}=hunter2\n".encode())
    typed = me.type("status", "--json")
    (warning,) = typed.json["warnings"]
    assert (typed.code, name in warning, hint in warning, "hunter2" in typed.out) == (0, True, True, False)


def test_the_variables_of_other_programs_are_no_warning():
    names = ("HF_HOME", "HF_TOKEN_PATH", "PREFECT_UI_URL", "PREFECT_UI_API_URL", "GRADLE_HOME", "GR_PACE")
    assert list(misspelt_settings(dict.fromkeys(names, "1") | {"GR_OLD": ""})) == []


@pytest.mark.parametrize(
    "quoted",
    [
        "https://me:pass@Prefect.Example.invalid/api/accounts/a1b2c3/",
        "401 for url 'https://prefect.example.invalid/api/accounts/a1b2c3/flows/'",
        "the certificate is not valid for 'prefect.example.invalid'",
        "POST /api/accounts/a1b2c3/flows/",
    ],
)
def test_the_prefect_servers_address_is_hidden_however_it_is_quoted(monkeypatch, quoted):
    monkeypatch.setattr(redaction, "_secrets", set())
    os.environ["PREFECT_API_URL"] = "https://me:pass@Prefect.Example.invalid/api/accounts/a1b2c3/"
    server_url()
    (result := Result(command="daily")).warn(quoted)
    assert [word for word in ("example", "a1b2c3", "pass") if word in result.warnings[0].lower()] == []


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\x85", "\u2028", "\n  "])
def test_outside_text_starts_no_line_of_a_log_or_of_the_output(tmp_path, capsys, line_break):
    text, files = f"Finance{line_break}::error::Forged ##[error]", RunFiles(tmp_path / "daily/1")
    result = Result(command="daily", tables={"rows": [{"name": "::error::Forged"}]})
    with logging_to_console(), files.logging():
        logging.getLogger("gr_pipeline.crawl").warning("Reading %s", text)
        result.warn(text), result.problem(text, text, text), result.note(text)
        assert len(files.log.read_text().splitlines()) == 3
        result.ended_by(ValueError(text))
    show(result, as_json=False)
    shown = "".join(capsys.readouterr())
    assert "Forged" in shown and "##[" not in shown
    assert [it for it in (shown + files.log.read_text()).splitlines() if it.strip().startswith("::")] == []


def test_line_breaks_from_the_services_start_no_line_of_a_run_or_of_its_files(me):
    (gr,) = me.publish(1)
    me.box.portal.departments["99"] = "New\n::error::Forged"
    me.box.wayback.fail("save", replies.spn_error("error:odd\n::error::Forged"))
    typed = me.type("daily", "--no-prefect")
    relist(me, gr, title="Another\u2028title")
    me.monthly()
    logs = b"".join(text for path, text in me.files().items() if path.endswith("run.log")).decode()
    for text in (typed.out + typed.err, logs):
        assert text.count("Forged") >= 2
        assert not any(line.strip().startswith("::") for line in text.splitlines())
    (event,) = "".join(path.read_text() for path in me.workspace.changes.iterdir()).splitlines()
    assert json.loads(event)["kind"] == "edited"


@pytest.mark.parametrize(
    ("words", "is_json"),
    [
        (("status", "--json=true"), True),
        (("status", "--json=1"), True),
        (("status", "--json=false"), False),
        (("status", "--json=true", "--nonsense"), True),
        (("status", "--json=perhaps"), False),
        (("search", "--", "--json"), False),
        (("search", "--json", "--", "--json"), True),
    ],
)
def test_json_is_printed_when_the_option_asks_for_it(me, words, is_json):
    me.put(new_row(title="On the --json option"))
    typed = me.type(*words)
    assert typed.out.startswith("{") == is_json
    assert ("On the --json option" in typed.out) == (words[0] == "search")


@pytest.mark.parametrize("separator", ["\u2028", "\u2029", "\x85", "\x0b", "\x1c"])
def test_a_row_is_one_line_for_every_reader(me, separator):
    me.put(new_row(title=f"निधी{separator}वितरण"))
    (line,) = me.ledger_bytes["2026.jsonl"].decode().splitlines()
    assert (json.loads(line)["title"], "निधी" in line) == (f"निधी{separator}वितरण", True)
