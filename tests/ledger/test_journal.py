"""The journal: cheap saves during a run, and what the next writer makes of them after `kill -9`."""

import os
import signal
from datetime import date

import pytest

from gr_pipeline.ledger import writer as ledger_writer
from gr_pipeline.publish.commit_push import CommitPush
from gr_pipeline.run.session import open_session
from gr_pipeline.run.validate import Validate
from tests.support.clones import PLAIN_GIT, git
from tests.support.rows import row_of

DAY = date(2025, 1, 1)


@pytest.fixture
def keys(me, monkeypatch):
    """Three rows, in year files that count as large."""
    me.put(*map(row_of, me.publish(3)))
    monkeypatch.setattr(ledger_writer, "REWRITE_PER_SAVE", 1)
    return sorted(me.records)


def retitle(session, key, title):
    session.ledger.update(key, lambda row: row.with_changes(title=title))
    session.save(cheaply=True)


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def killed(me, keys, ending=die):
    """A run that retitles two rows, adds one and notes its progress, and never ends."""
    if not (child := os.fork()):
        try:
            with open_session(me.context(), "test") as session:
                session.state.monthly_completed_on = DAY
                session.ledger.put(session.ledger.get(keys[0]).with_changes(unique_code="added"))
                for key, title in ((keys[0], "early"), (keys[0], "first"), (keys[1], "second")):
                    retitle(session, key, title)
                ending(session)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL


def next_writer(me):
    with open_session(me.context(), "test", reads_ledger=False) as session:
        return session.result


def titles(me, keys):
    return [me.records[key].title for key in keys[:2]]


def test_a_kill_leaves_the_crawl_state_with_the_year_files_and_the_next_writer_advances_both(me, keys):
    before = me.ledger_bytes
    killed(me, keys)
    assert (me.ledger_bytes, me.state.monthly_completed_on) == (before, None)
    assert "journal_waiting" in Validate(me.context()).run().warnings[0]
    with open_session(me.context(), "test", dry_run=True):
        pass
    assert me.ledger_bytes == before

    assert not next_writer(me).warnings
    assert (titles(me, keys), me.state.monthly_completed_on) == (["first", "second"], DAY)
    assert "added" in me.records
    assert not [*me.workspace.journal.folder.iterdir()]


def test_a_sync_sends_the_rows_of_a_killed_run(me, keys):
    killed(me, keys)
    assert me.type("sync-hf", "--backend", "lfs").code == 0
    assert titles(me, keys) == ["first", "second"]


def test_a_commit_holds_the_rows_of_a_killed_run(me, keys, tmp_path_factory):
    os.environ |= PLAIN_GIT
    git(remote := tmp_path_factory.mktemp("remote"), "init", "--bare", "--initial-branch=main")
    git(me.root, "init", "--initial-branch=main")
    git(me.root, "remote", "add", "origin", str(remote))
    killed(me, keys)
    assert CommitPush(me.context()).run().status == "ok"
    assert '"title": "second"' in git(remote, "grep", "-h", keys[1], "main", "--", "import/grinfo")


def test_a_cut_last_line_loses_only_its_row(me, keys):
    killed(me, keys)
    rows = me.workspace.journal.folder / "rows.log"
    rows.write_bytes(rows.read_bytes()[:-40])
    assert not next_writer(me).warnings
    assert titles(me, keys)[0] == "first"
    assert titles(me, keys)[1] != "second"


def test_a_damaged_line_is_reported_and_holds_the_crawl_state_back(me, keys):
    killed(me, keys)
    rows = me.workspace.journal.folder / "rows.log"
    rows.write_bytes(rows.read_bytes().replace(b'"added"', b"\0"))
    assert "journal_rows_left_out: 1 " in next_writer(me).warnings[0]
    assert (titles(me, keys), me.state.monthly_completed_on) == (["first", "second"], None)


def test_a_row_that_was_pulled_after_the_kill_is_not_overwritten(me, keys):
    killed(me, keys)
    me.put(me.records[keys[0]].with_changes(title="pulled"))
    assert "journal_rows_left_out: 1 " in next_writer(me).warnings[0]
    assert titles(me, keys) == ["pulled", "second"]


def test_a_kill_between_rewriting_and_clearing_the_journal_undoes_nothing(me, keys):
    def ending(session):
        session.ledger.update(keys[0], lambda row: row.with_changes(title="last"))
        session.workspace.journal.close = die

    killed(me, keys, ending)
    assert not next_writer(me).warnings
    assert (titles(me, keys), me.state.monthly_completed_on) == (["last", "second"], DAY)


def test_the_journal_outlasts_a_damaged_ledger_and_its_repair(me, keys):
    killed(me, keys)
    with next(me.workspace.ledger.glob("*.jsonl")).open("ab") as file:
        file.write(b"damage\n")
    assert "journal_kept" in Validate(me.context()).run(repair=True).warnings[0]
    next_writer(me)
    assert titles(me, keys) == ["first", "second"]


def test_a_renamed_row_does_not_come_back(me, keys):
    def ending(session):
        session.ledger.rename(keys[0], session.ledger.get(keys[0]).with_changes(unique_code="renamed"))
        session.save(cheaply=True)
        die()

    killed(me, keys, ending)
    next_writer(me)
    assert set(me.records) == {"added", "renamed", *keys[1:]}


def test_year_files_are_rewritten_as_often_as_their_size_allows_and_at_the_end(me, keys, monkeypatch):
    size = me.workspace.ledger.joinpath(f"{me.records[keys[0]].partition}.jsonl").stat().st_size
    monkeypatch.setattr(ledger_writer, "REWRITE_PER_SAVE", size // 3 + 1)
    seen = []
    with open_session(me.context(), "test") as session:
        for title in "abcdefg":
            retitle(session, keys[0], title)
            assert session.ledger.get(keys[0]).title == title
            seen.append(titles(me, keys)[0])
    assert (seen[2:], titles(me, keys)[0]) == ([*"cccff"], "g")
    assert not me.workspace.journal.exists()
