"""`commit-push`, with real git and a remote on disk."""

import shlex
from datetime import date

import pytest

from gr_pipeline.errors import UsageError
from gr_pipeline.publish.commit_push import CommitPush
from gr_pipeline.reading.status import StatusReadme
from tests.support.clones import git
from tests.support.real_data import CHECKOUT
from tests.support.rows import kinds, new_row
from tests.support.syncing import write

YEAR = "import/grinfo/2026.jsonl"


@pytest.fixture
def job(remote):
    """A clone with one new record."""
    clone = remote.clone()
    clone.put(new_row("1"))
    StatusReadme(clone.context()).run()
    return clone


def push(clone, **options):
    return CommitPush(clone.context()).run(**options)


def row(code, **options):
    return new_row(code, **options).to_line().decode() + "\n"


def test_a_run_becomes_one_commit_of_its_data_and_of_nothing_else(remote):
    clone = remote.clone()
    clone.publish(2)
    run_id = clone.run("daily", "gr-site").run_id
    (clone.root / ".gitignore").unlink()
    for path in (".env", "staged.py", "import/grinfo/.2026.jsonl.0a.tmp", "export/with [odd] name.json"):
        write(clone, path, b"x=1")
    git(clone.root, "add", "staged.py")
    typed = clone.type("commit-push")
    assert (typed.code, remote.subjects) == (0, ["Record daily gr-site (ok)"])
    files = git(remote.path, "show", "--name-only", "--format=", "main").splitlines()
    documents = ["import/documents/crawl-state.json", "import/documents/history.jsonl"]
    assert files == ["README.md", "export/with [odd] name.json", *documents, YEAR]
    assert run_id in git(remote.path, "log", "-1", "--format=%b")
    assert git(remote.path, "rev-parse", "main") in typed.out


def test_no_change_is_a_success_that_brings_the_clone_up_to_date(remote):
    clone = remote.clone()
    remote.someone_pushes({YEAR: row("1")})
    assert (push(clone).status, remote.subjects, list(clone.records)) == ("ok", ["Another change"], ["1"])


def test_a_deleted_file_and_a_message_of_ones_own(remote, job):
    (job.workspace.export / ".gitkeep").unlink()
    push(job, message="--amend $(true)")
    assert remote.subjects == ["--amend $(true)"]
    assert "export" not in git(remote.path, "ls-tree", "--name-only", "main")


def test_the_first_push_to_an_empty_remote_works(me, remote, tmp_path):
    git(tmp_path, "init", "--bare", "empty.git")
    git(me.root, "init", "--initial-branch=main")
    git(me.root, "remote", "add", "origin", tmp_path / "empty.git")
    me.put(new_row("1"))
    assert (push(me).status, git(tmp_path / "empty.git", "show", f"main:{YEAR}")) == ("ok", row("1").strip())


def test_a_dry_run_lists_the_files_and_writes_nothing(remote, job):
    before = job.files()
    assert push(job, dry_run=True).tables["would_commit"] == [{"file": "README.md"}, {"file": YEAR}]
    assert (job.files(), remote.subjects) == (before, [])


def test_a_push_that_loses_a_race_is_rebased_and_both_changes_survive(remote, job):
    remote.someone_pushes({"docs/page.md": "Theirs"})
    write(job, ".gitignore", edit := (job.root / ".gitignore").read_bytes() + b"mine\n")
    result = push(job)
    assert (result.status, result.counters["rebases"]) == ("ok", 1)
    assert remote.subjects == ["Another change", "Update the archive"]
    assert (remote.text("docs/page.md"), remote.text(YEAR)) == ("Theirs", row("1").strip())
    assert (job.root / ".gitignore").read_bytes() == edit


def test_a_conflict_in_the_generated_status_alone_needs_no_rescue(remote, job):
    other = remote.clone()
    other.put(new_row("2", date(2020, 1, 1)), new_row("3", date(2020, 1, 1)))
    StatusReadme(other.context()).run()
    write(other, "README.md", b"The owner's words\n" + other.workspace.readme.read_bytes())
    push(other)
    assert (push(job).status, remote.rescues, len(remote.subjects)) == ("ok", [], 2)
    text = remote.text("README.md")
    assert text.startswith("The owner's words") and "Total records: 3," in text and "<<<<" not in text


@pytest.mark.parametrize(
    ("theirs", "kind"),
    [
        ({YEAR: row("2")}, "conflict"),
        ({"README.md": "# Their title\n"}, "conflict"),
        ({"import/grinfo/2020.jsonl": row("1", day=date(2020, 1, 1))}, "invalid_after_rebase"),
    ],
)
def test_work_that_cannot_join_main_goes_to_a_rescue_branch(remote, job, theirs, kind):
    write(job, "README.md", b"# My title\n")
    ours = job.ledger_bytes
    remote.someone_pushes(theirs)
    result = push(job)
    (branch,) = remote.rescues
    assert (result.exit_code, kinds(result)[-1], remote.subjects) == (1, kind, ["Another change"])
    assert (remote.text(YEAR, branch), branch in result.errors[-1].message) == (row("1").strip(), True)
    assert (job.ledger_bytes, git(job.root, "status", "--short", "--branch").startswith("## main")) == (
        ours,
        True,
    )


def test_an_invalid_ledger_never_reaches_main_not_even_with_a_later_push(remote, job):
    job.publish(1)
    run_id = job.run("daily", "gr-site").run_id
    sound = (job.root / YEAR).read_bytes()
    for damage in (b"{cut", b"{cut again"):
        write(job, YEAR, sound + damage)
        assert kinds(push(job)) == ["unreadable", "invalid"]
    first, second = remote.rescues
    assert (first, remote.text(YEAR, second).endswith("again"), remote.subjects) == (
        f"rescue/{run_id}",
        True,
        [],
    )
    write(job, YEAR, sound)
    assert (push(job).status, len(remote.subjects)) == ("ok", 1)


def test_a_protected_main_leaves_the_work_on_a_rescue_branch(remote, job):
    remote.hook("if grep -q refs/heads/main; then echo protected branch; exit 1; fi")
    result = push(job)
    assert (kinds(result), len(remote.rescues)) == (["push_failed"], 1)
    assert "protected branch" in result.errors[0].message


def test_the_manuals_steps_after_a_rescue_bring_the_work_to_main(remote, job):
    remote.hook("if grep -q refs/heads/main; then exit 1; fi")
    push(job)
    remote.hook("exit 0")
    (branch,), owner = remote.rescues, remote.clone()
    git(owner.root, "remote", "set-branches", "origin", "*")  # as in an ordinary clone
    section = (CHECKOUT / "docs/operations.md").read_text().partition("## After a rescue")[2]
    for line in section.partition("```sh\n")[2].partition("```")[0].splitlines():
        for command in line.replace("rescue/RUN_ID", branch).split("&&"):
            program, *words = shlex.split(command, comments=True)
            if program == "git":
                git(owner.root, *words)
            else:
                assert [owner.type(target).code for target in words] == [0] * len(words)
    assert (remote.text(YEAR), remote.rescues) == (row("1").strip(), [])


def test_when_nothing_can_be_pushed_it_says_so_and_a_later_call_delivers(remote, job):
    remote.hook("exit 1")
    assert kinds(push(job)) == ["push_failed", "rescue_failed"]
    remote.hook("exit 0")
    assert (push(job).status, remote.text(YEAR)) == ("ok", row("1").strip())


@pytest.mark.parametrize(
    ("command", "cause"),
    [(("switch", "-c", "idea"), "not at rest on main"), (("remote", "rm", "origin"), "no remote")],
)
def test_a_clone_that_is_not_ready_is_refused(job, command, cause):
    git(job.root, *command)
    with pytest.raises(UsageError, match=cause):
        push(job)


def test_a_workspace_that_is_no_clone_is_refused(me, job):
    assert "not a git clone" in me.type("commit-push").err
    (job.root / "inner/import/grinfo").mkdir(parents=True)
    assert job.type("commit-push", "--root", job.root / "inner").code == 2


def test_runs_of_two_clones_both_stay_in_the_history(remote):
    for _ in range(2):  # first both add the file, then both add to it
        clones = remote.clone(), remote.clone()
        for clone in clones:
            assert clone.type("requeue", "--state", "DOWNLOAD_FAILED").code == 0
        assert [push(clone).errors for clone in clones] == [[], []]
    assert len(set(remote.text("import/documents/history.jsonl").splitlines())) == 4


def test_no_ignore_rule_keeps_held_events_or_the_archives_source_out_of_git(remote, job):
    write(job, ".git/info/exclude", b"*.json\n*.toml\n")
    write(job, "archive.toml", b'source = "maharashtra"')
    write(job, "import/documents/held-events.json", b"{}")
    assert push(job).warnings == []
    assert remote.text("import/documents/held-events.json") == "{}"
    assert "maharashtra" in remote.text("archive.toml")
