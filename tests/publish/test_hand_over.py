"""On Actions, a file that no holder has yet outlives the job that fetched it."""

from itertools import count

import pytest

from gr_pipeline.holders.hub.editor import OutgoingFile
from gr_pipeline.ledger.paths import beside
from gr_pipeline.publish.hand_over import HandOver, TakeOver
from tests.sources.sites import CkanSite, keeping
from tests.stand_ins import Reply, made_up_pdf
from tests.stand_ins.federal_register import FederalRegisterSite
from tests.support.archivist import Archivist
from tests.support.github import TOKEN
from tests.support.rows import kinds
from tests.support.syncing import add_pdfs, sync, under, write

TEXT = "LFS/text/2026-03/run.jsonl.gz"


@pytest.fixture
def me(me, github):
    me.env |= github.environment() | {"GITHUB_TOKEN": TOKEN}
    return me


@pytest.fixture
def next_job(me, github):
    """Ends a job, and gives the next one's machine, which has what was committed and no more."""
    numbers = count()

    def start(last, *, synced=False):
        assert HandOver(last.context()).run(synced=synced).status == "ok"
        github.keep_outbox(last.root)
        runner = Archivist(me.root.with_name(f"runner-{next(numbers)}"), me.box)
        runner.env = last.env | {"GR_ROOT": str(runner.root)}
        for path, content in under(
            ("import/grinfo", "import/documents", "archive.toml"), last.files()
        ).items():
            write(runner, path, content)
        return runner

    return start


def take_over(runner, **options):
    return TakeOver(runner.context()).run(**options)


def test_the_files_go_from_job_to_job_until_a_sync_has_worked(me, hub, github, next_job):
    (document,) = me.publish(1)
    me.run("daily", "gr-site")
    write(me, TEXT, b"text")
    files = under("LFS/", me.files())
    assert {path.split("/")[1] for path in files} == {"pdfs", "text", "html", "runs"}
    write(me, "LFS/pdfs/cut.pdf.portal.part", b"%PDF")
    me.box.portal.withdraw(document)
    runner = me
    for _ in range(3):
        runner = next_job(runner)
        assert (take_over(runner).status, under("LFS/", runner.files())) == ("ok", files)
        assert github.handed_over() == [files.keys()]  # the earlier artifact is deleted, and none piles up
    assert (sync(runner).status, under("LFS/", hub.files)) == ("ok", files)
    runner = next_job(runner, synced=True)
    assert (github.handed_over(), take_over(runner).counters["files"]) == ([], 0)


def test_a_job_that_dies_after_taking_over_loses_nothing(me, github, next_job):
    pdfs = add_pdfs(me, 1)
    assert take_over(next_job(me)).counters["files"] == 1
    assert github.handed_over() == [pdfs.keys()]


@pytest.mark.parametrize(
    ("route", "reply", "kind"),
    [
        ("list", 503, "http_503"),
        ("list", 403, "http_403"),
        ("list", Reply.json({}), "unreadable_reply"),
        ("zip", 404, "not_taken_over"),
        ("blob", Reply.edited(lambda body: body[:-1]), "not_taken_over"),
    ],
)
def test_what_could_not_be_taken_over_is_kept_though_the_sync_works(me, github, next_job, route, reply, kind):
    pdfs = add_pdfs(me, 2)
    runner = next_job(me)
    github.fail(route, reply, times=None)
    result = take_over(runner)
    assert (result.exit_code, kinds(result), under("LFS/", runner.files())) == (1, [kind], {})
    github.clear_faults()
    runner = next_job(runner, synced=True)
    assert (take_over(runner).status, under("LFS/", runner.files())) == ("ok", pdfs)


def test_a_short_listing_of_artifacts_is_reported(me, github):
    github.fail("list", Reply.json({"total_count": 1, "artifacts": []}))
    assert "counts 1 more" in take_over(me).warnings[0]


def test_a_stale_file_goes_beside_the_one_that_its_row_names_now(me, hub, github):
    (document,) = me.publish(1)
    me.run("daily", "gr-site")
    sync(me)
    path, stale = me.record(document).lfs_path, made_up_pdf("what a job without a commit had fetched")
    (me.root / path).unlink()
    github.upload("hand-over-gr-site-1", {path: stale, "taken.json": "{}"})
    assert (take_over(me).status, sync(me).status) == ("ok", "ok")
    other = beside(path, OutgoingFile(path, stale).sha256)
    assert under("LFS/pdfs/", hub.files) == {path: document.content, other: stale}


def test_no_file_is_replaced_and_nothing_but_our_own_files_under_lfs_is_taken(me, github):
    ((path, mine),) = add_pdfs(me, 1).items()
    before = me.files()
    github.upload("hand-over-a-1", {path: b"older", "import/grinfo/2026.jsonl": b"x", "taken.json": "{}"})
    github.upload("hand-over-b-1", {"LFS/pdfs/theirs.pdf": b"x", "taken.json": "{}"}, from_fork=True)
    github.upload("unsynced-a-1", {"LFS/runs/old.log": b"x", "taken.json": "{}"})
    assert (take_over(me, dry_run=True).counters["artifacts"], me.files()) == (1, before)
    assert take_over(me).status == "ok"
    files = under(("LFS/", "import/grinfo/"), me.files())
    assert (files.pop(path), list(files.values())) == (mine, [b"older"])


def test_an_artifact_that_has_expired_fails_one_job(me, github):
    github.upload("hand-over-a-1", {TEXT: b"text"})["expired"] = True
    assert (kinds(take_over(me)), take_over(me).status) == (["hand_over_expired"], "ok")


def test_an_artifact_that_cannot_be_deleted_is_only_taken_again(me, github, next_job):
    add_pdfs(me, 1)
    take_over(runner := next_job(me))
    github.fail("delete", 403)
    result = HandOver(runner.context()).run(synced=True)
    assert (result.status, len(github.handed_over())) == ("ok", 1)
    assert "actions: write" in result.warnings[0]


def test_away_from_actions_the_command_says_what_it_is_for(me):
    me.unset("GITHUB_TOKEN")
    typed = me.type("take-over")
    assert (typed.code, "GITHUB_TOKEN is not set" in typed.err) == (2, True)


def test_without_a_dataset_a_file_is_handed_on_until_another_holder_has_shown_it(me, github, next_job):
    with FederalRegisterSite() as site:
        keeping(me, site, "archive.org", more="since = 2020-01-01")
        site.publish(1, me.clock.today())
        me.run("daily", "gr-site")
        site.fail("file", 404, times=None)
        runner = next_job(me, synced=True)  # sync-hf had nothing to do
        assert take_over(runner).counters["files"] == 1
        assert runner.run("daily", "archive").counters["archive_uploaded"] == 1
        runner.run("daily", "archive")
        next_job(runner, synced=True)
    assert github.handed_over() == []


def test_a_file_that_its_licence_withholds_is_in_no_artifact(me, github, next_job):
    with CkanSite() as site:
        keeping(me, site).unset("GITHUB_ACTIONS")
        site.licence_of = lambda entry: {1: "cc-by", 2: "other-closed"}[entry.number]
        site.publish(2, me.clock.today())
        me.daily()
        keeping(me, site, "hub")
    paths = {record.licence: record.lfs_path for record in me.records.values()}
    next_job(me)
    assert github.handed_over()[0] & set(paths.values()) == {paths["cc-by"]}


def test_another_source_without_a_holder_lists_but_refuses_to_download(me):
    with CkanSite() as site:
        keeping(me, site)
        site.publish(2, me.clock.today())
        for result in (me.daily(), me.weekly()):
            assert (result.status, kinds(result)) == ("partial", ["no_holder"])
            assert "`to` in archive.toml" in result.errors[0].message
        assert ([it.attempts("download") for it in me.records.values()], site.count("file")) == ([0, 0], 0)
        assert "no_holder" in me.type("doctor").err
        me.unset("GITHUB_ACTIONS")
        assert me.daily().counters["download_downloaded"] == 2


def test_maharashtra_with_neither_a_dataset_nor_keys_refuses_too(me):
    me.publish(1)
    me.unset("GR_HF_REPO", "IA_ACCESS_KEY", "IA_SECRET_KEY")
    result = me.run("daily", "gr-site")
    assert (kinds(result), me.box.portal.count("pdf")) == (["no_holder"], 0)
    assert "GR_HF_REPO" in result.errors[0].message
