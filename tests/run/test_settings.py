"""Settings and `.env`."""

import os

import pytest

from gr_pipeline.errors import UsageError
from gr_pipeline.settings import Settings, load_env_file
from gr_pipeline.values import parse_duration, parse_size
from tests.support.guard.sitecustomize import OutsideConnection, refuse_outside


def test_env_is_found_upward_and_loses_to_the_process(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / ".env").write_text("GR_PACE=3\nGR_HF_REPO=from/file\n")
    os.environ["GR_PACE"] = "2"
    load_env_file(tmp_path / "a/b")
    assert (Settings.from_env().pace, Settings.from_env().hf_repo) == (2, "from/file")


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbfGR_HF_REPO=a/b\r\n",
        b"\n\n# a comment\nexport GR_HF_REPO = 'a/b'  \n",
        b'  GR_HF_REPO=" a/b " # why',
        b"GR_PACE=1\rGR_HF_REPO=a/b\r",
    ],
)
def test_env_works_however_an_editor_saved_it(tmp_path, text):
    (tmp_path / ".env").write_bytes(text)
    load_env_file()
    assert Settings.from_env().hf_repo == "a/b"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("HF_TOKEN=hunter2".encode("utf-16"), "not UTF-8"), (b"A=1\n\nHF_TOKEN: hunter2\n", "line 3")],
)
def test_an_unreadable_env_is_named_without_quoting_it(tmp_path, text, cause):
    (tmp_path / ".env").write_bytes(text)
    with pytest.raises(UsageError, match=cause) as error:
        load_env_file()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "environment",
    [
        {"GR_PACE": "fast"},
        {"GR_PACE": "-1"},
        {"GR_PACE": "nan"},
        {"GR_PORTAL_URL": "portal.invalid"},
        {"GR_WAYBACK_URL": "http://127.0.0.1:port"},
        {"GR_HF_REPO": "no-owner"},
        {"IA_ACCESS_KEY": "hunter2"},
        {"HF_TOKEN": "hunter2 and more"},
        {"GR_FRONT_LIST_ONLY": "perhaps"},
    ],
)
def test_a_bad_setting_is_named_and_no_key_is_shown(environment):
    with pytest.raises(UsageError, match=next(iter(environment))) as error:
        Settings.from_env(environment)
    assert "hunter2" not in str(error.value)


def test_no_setting_hurries_a_real_service():
    hurried = Settings.from_env({"GR_PACE": "0"})
    assert (hurried.pace_for(hurried.portal_url), hurried.pace_for("http://127.0.0.1:8")) == (1, 0)
    assert Settings.from_env({"GR_PACE": "2"}).pace_for(hurried.portal_url) == 2


def test_durations_and_sizes_are_read_as_typed():
    assert [parse_duration(text) for text in ("5h", "1H 30m", "0.5s", "90")] == [18000, 5400, 0.5, 90]
    assert [parse_size(text) for text in ("500MB", "2.5 g", "1KiB", "7")] == [500e6, 2.5e9, 1024, 7]
    for parse in (parse_duration, parse_size):
        with pytest.raises(UsageError, match="Write it as"):
            parse("-5 parsecs")


@pytest.mark.parametrize("text", ["1,5GB", "1,500MB", "2GB500MB", "1e9", "GB", "", "5 furlongs"])
def test_a_size_that_could_be_misread_is_refused(text):
    with pytest.raises(UsageError, match=r"as in 500MB or 1\.5GB"):
        parse_size(text)


def test_the_suite_refuses_all_but_loopback():
    # The hook is called by hand, so that nothing is sent even if it is wrong.
    with pytest.raises(OutsideConnection):
        refuse_outside("socket.getaddrinfo", ("example.invalid", 443))
    with pytest.raises(OutsideConnection):
        refuse_outside("socket.connect", (None, ("192.0.2.1", 443)))
    assert refuse_outside("socket.connect", (None, ("127.0.0.1", 443))) is None
