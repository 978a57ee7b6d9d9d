"""Nothing that is published goes backwards, in git or on the Hub."""

import hashlib
import json
from datetime import date, timedelta

import pytest

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger import transitions, versions
from gr_pipeline.ledger.changes import Change
from gr_pipeline.ledger.paths import beside
from gr_pipeline.ledger.record import ItemFile
from gr_pipeline.ledger.setbacks import setbacks
from gr_pipeline.ledger.versions import first_version, without_item
from gr_pipeline.publish import losses
from gr_pipeline.publish.commit_push import CommitPush
from tests.stand_ins import made_up_pdf
from tests.support.clones import git
from tests.support.rows import CAPTURE, LONG_AGO, PDF, kinds, new_row
from tests.support.syncing import add_pdfs, sync, under, write

YEAR, UNKNOWN = "import/grinfo/2026.jsonl", "import/grinfo/unknown.jsonl"
EVENTS = "import/documents/changes/2026.jsonl"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"a" * 64 + b"\nsize 12345\n"
LATER, URL = LONG_AGO + timedelta(days=1), "https://portal.invalid/again.pdf"

FETCHED = new_row("1")
DOWNLOADED = transitions.downloaded(FETCHED, PDF, LONG_AGO)
CAPTURED = transitions.captured(DOWNLOADED, CAPTURE, LONG_AGO)


def archived(row, *files):
    return transitions.archived(row, identifier="i", url="u", files=list(files), wayback_url="", at=LONG_AGO)


def edited(row, stage, **fields):
    return transitions.changed(row, LATER, **{stage: row.result(stage).with_changes(**fields)})


ARCHIVED = archived(CAPTURED, ItemFile(name="1.pdf", sha256=PDF.sha256))
RETRACTED = edited(ARCHIVED, "archive", status="failed", retracted_at=LATER)
REVISED = transitions.reuploaded(ARCHIVED, URL, LATER.date())
SECOND = transitions.revision_downloaded(REVISED, URL, PDF.with_changes(sha256="b" * 64), LATER)
EVENT = Change(unique_code="1", kind="withdrawn", date=LATER.date(), title="निधी", before={}, after={})


def lines(*rows):
    return b"".join(row.to_line() + b"\n" for row in rows)


def push(clone, **options):
    return CommitPush(clone.context()).run(**options)


def judged(me, published, ours):
    write(me, YEAR, lines(ours))
    return [loss.text for loss in losses.find_losses(me.context(), [(YEAR, [published.to_line()])])]


@pytest.mark.parametrize(
    ("published", "ours", "lost"),
    [
        (DOWNLOADED, FETCHED, "download success"),
        (CAPTURED, DOWNLOADED, "wayback success"),
        (ARCHIVED, CAPTURED, "archive success"),
        (ARCHIVED, archived(CAPTURED), "document in its item"),
        (archived(ARCHIVED, ItemFile(name="2.pdf", sha256="b" * 64)), ARCHIVED, "2.pdf in its item"),
        (transitions.linked(ARCHIVED, LATER), ARCHIVED, "Wayback link"),
        (REVISED, ARCHIVED, "revision at"),
        (SECOND, REVISED, "version bbbbbbbb"),
        (DOWNLOADED, edited(DOWNLOADED, "download", sha256="c" * 64), "version aaaaaaaa"),
        (
            transitions.version_changed(SECOND, "b" * 64, LATER, capture=CAPTURED.wayback),
            SECOND,
            "capture of its version",
        ),
        (edited(ARCHIVED, "archive", tried_at=LATER + timedelta(1)), RETRACTED, "archive success"),
        (RETRACTED, ARCHIVED, "retraction"),
    ],
)
def test_each_kind_of_setback_is_named(me, published, ours, lost):
    (text,) = judged(me, published, ours)
    assert lost in text


@pytest.mark.parametrize(
    ("published", "ours"),
    [
        (FETCHED, SECOND),
        (ARCHIVED, versions.without_hashes(ARCHIVED, LATER)),
        (ARCHIVED, without_item(ARCHIVED, LATER)),
        (ARCHIVED, first_version(ARCHIVED).without_copy("wayback", LATER, has_other_bytes=True)),
        (
            ARCHIVED,
            transitions.later_version(
                ARCHIVED, ARCHIVED.source_url, PDF.with_changes(sha256="c" * 64), LATER
            ),
        ),
        (ARCHIVED, RETRACTED),
        (RETRACTED, archived(RETRACTED)),
        (edited(ARCHIVED, "archive", tried_at=None), RETRACTED),
        (edited(ARCHIVED, "archive", tried_at=LATER + timedelta(36500)), RETRACTED),
        (edited(ARCHIVED, "download", on_hub=True, archive_verified_on=LATER.date()), ARCHIVED),
        (DOWNLOADED, transitions.bytes_lost(DOWNLOADED, PDF.sha256, RecordFault("bytes_lost"), LATER)),
        (SECOND, transitions.bytes_lost(SECOND, "b" * 64, RecordFault("bytes_lost"), LATER)),
    ],
)
def test_progress_and_corrections_on_evidence_are_no_loss(me, published, ours):
    assert judged(me, published, ours) == []


def test_only_the_lines_that_differ_are_parsed(me, monkeypatch):
    others, parsed, parse = [new_row(str(code)) for code in range(2, 50)], [], losses.parse_row
    monkeypatch.setattr(losses, "parse_row", lambda line: parsed.append(line) or parse(line))
    write(me, YEAR, lines(DOWNLOADED, *others))
    assert losses.find_losses(me.context(), [(YEAR, lines(FETCHED, *others).splitlines())]) == []
    assert len(parsed) == 2


LOSSES = {
    "emptied": ({YEAR: lines(ARCHIVED)}, {YEAR: b""}, "fewer_records"),
    "deleted": ({YEAR: lines(ARCHIVED)}, {YEAR: None}, "fewer_records"),
    "swapped": ({YEAR: lines(FETCHED)}, {YEAR: lines(new_row("2"))}, "other_records"),
    "older": ({YEAR: lines(ARCHIVED)}, {YEAR: lines(FETCHED)}, "older_results"),
    "older in another year": (
        {UNKNOWN: lines(ARCHIVED.with_changes(gr_date=None))},
        {UNKNOWN: b"", YEAR: lines(FETCHED)},
        "older_results",
    ),
    "twin of a tidy key": (
        {YEAR: lines(new_row("a_b"), new_row("a b"))},
        {YEAR: lines(new_row("a_b"))},
        "fewer_records",
    ),
    "event": ({EVENTS: EVENT.model_dump_json().encode() + b"\n"}, {EVENTS: b"\n"}, "fewer_changes"),
    "emptied pointer": ({YEAR: POINTER}, {YEAR: b""}, "not_compared"),
}
NO_LOSSES = {
    "dated": ({UNKNOWN: lines(new_row("1", day=None))}, {UNKNOWN: None, YEAR: lines(FETCHED)}),
    "renamed": ({YEAR: lines(new_row("a b"))}, {YEAR: lines(new_row("a_b"))}),
    "repaired": ({YEAR: b"=======\n" + lines(FETCHED, FETCHED)}, {YEAR: lines(FETCHED)}),
    "saved on Windows": (
        {YEAR: lines(FETCHED), EVENTS: EVENT.model_dump_json().encode()},
        {
            YEAR: b"\xef\xbb\xbf" + FETCHED.to_line() + b"\r\n",
            EVENTS: json.dumps(EVENT.model_dump(mode="json")).encode() + b"\r\n",
        },
    ),
}


def change(me, files):
    for path, text in files.items():
        if text is None:
            (me.root / path).unlink()
        else:
            write(me, path, text)


@pytest.mark.parametrize("case", LOSSES | NO_LOSSES)
def test_what_is_a_loss_and_what_is_only_tidying(me, case):
    published, ours, *expected = (LOSSES | NO_LOSSES)[case]
    change(me, published)
    change(me, ours)
    files = [(path, published.get(path, b"").splitlines(keepends=True)) for path in sorted(ours)]
    assert [loss.kind for loss in losses.find_losses(me.context(), files)] == expected


def clone_with(remote, published, ours):
    remote.someone_pushes({path: text.decode() for path, text in published.items()})
    remote._box.hub.seed(published)
    clone = remote.clone()
    change(clone, ours)
    return clone


@pytest.mark.parametrize("case", ["deleted", "older", "event"])
def test_git_and_the_hub_refuse_the_same_losses_unless_forced(remote, box, case):
    published, ours, kind = LOSSES[case]
    clone = clone_with(remote, published, ours)
    assert kinds(push(clone, dry_run=True)) == [kind]
    assert (kinds(push(clone)), remote.subjects) == ([kind, "would_lose"], ["Another change"])
    assert (kinds(sync(clone)), under("import/", box.hub.files)) == ([kind], published)
    forced = clone.type("commit-push", "--force")
    assert (forced.code, len(remote.subjects), "--force replaced" in forced.err) == (0, 2, True)
    assert sync(clone, force=True).status == "ok"


def test_git_and_the_hub_take_the_same_tidying(remote):
    clone = clone_with(remote, *NO_LOSSES["dated"])
    assert (push(clone).errors, len(remote.subjects), sync(clone).errors) == ([], 2, [])


@pytest.mark.parametrize("knows_the_remote", [True, False])
def test_a_loss_that_was_committed_by_hand_is_refused_and_the_remedy_works(remote, knows_the_remote):
    clone = clone_with(remote, {YEAR: lines(ARCHIVED)}, {YEAR: b""})
    git(clone.root, "commit", "--all", "--message", "By hand")
    if not knows_the_remote:
        git(clone.root, "update-ref", "-d", "refs/remotes/origin/main")
    assert (kinds(push(clone)), remote.subjects) == (["fewer_records"], ["Another change"])
    git(clone.root, "restore", "--source=origin/main", YEAR)
    assert (push(clone).status, remote.text(YEAR)) == ("ok", ARCHIVED.to_line().decode())


def test_a_capture_that_migrate_withdraws_is_no_loss(me):
    me.put(row := edited(CAPTURED, "wayback", archive_status_code="404"))
    me.type("migrate")
    assert (me.record("1").wayback.ok, judged(me, row, me.record("1"))) == (False, [])


@pytest.mark.slow
def test_migrating_the_real_ledger_loses_nothing(heir):
    before = under("import/grinfo/", heir.files())
    heir.type("migrate")
    assert under("import/grinfo/", heir.files()) != before
    assert losses.find_losses(heir.context(), ((path, it.split(b"\n")) for path, it in before.items())) == []


@pytest.mark.parametrize("path", [YEAR, EVENTS, "import/documents/crawl-state.json"])
@pytest.mark.parametrize("pointer", [POINTER, b"\xef\xbb\xbf" + POINTER.replace(b"\n", b"\r\n")])
def test_a_git_lfs_pointer_is_named_and_never_repaired(me, path, pointer):
    write(me, path, pointer)
    typed = me.type("validate", "--repair")
    assert (typed.code, "and `git lfs pull`" in typed.err, me.files()[path]) == (1, True, pointer)


def test_a_git_lfs_pointer_is_not_synced(me, box):
    box.hub.seed({YEAR: lines(ARCHIVED)})
    write(me, YEAR, POINTER)
    assert (kinds(sync(me, force=True)), box.hub.files[YEAR]) == (["damaged_ledger"], lines(ARCHIVED))


def test_a_year_that_git_stores_through_a_filter_is_compared_by_its_rows(remote):
    clone = remote.clone()
    for way in ("clean", "smudge"):
        git(clone.root, "config", f"filter.store.{way}", "tr a-z n-za-m")
    write(clone, ".gitattributes", b"*.jsonl filter=store\n")
    clone.put(ARCHIVED)
    assert push(clone).status == "ok"
    clone.put(FETCHED)
    assert kinds(push(clone))[0] == "older_results"


@pytest.mark.parametrize(
    ("file", "rule"), [("../ignore", "*.jsonl"), (".git/info/exclude", "import/"), (".gitignore", "*.json*")]
)
def test_no_ignore_rule_keeps_the_ledger_out_of_git(remote, tmp_path, file, rule):
    clone = remote.clone()
    git(clone.root, "config", "core.excludesFile", tmp_path / "ignore")
    write(clone, file, f"{rule}\n".encode())
    write(clone, "import/documents/inventory.jsonl", b"{}")
    clone.put(FETCHED, new_row("2", date(2020, 1, 1)))
    write(clone, EVENTS, EVENT.model_dump_json().encode())
    result = push(clone)
    assert (result.status, result.warnings) == ("ok", [])
    pushed = git(remote.path, "show", "--name-only", "--format=", "main").split()
    assert pushed == [EVENTS, "import/grinfo/2020.jsonl", YEAR]


def test_other_files_that_the_users_rules_hide_are_named(remote):
    clone = remote.clone()
    write(clone, ".git/info/exclude", b"*.xml\n.DS_Store\n")
    write(clone, "export/feeds/all.xml", b"x"), write(clone, "export/.DS_Store", b"x")
    (warning,) = push(clone).warnings
    assert "1 files out of the commit, such as export/feeds/all.xml" in warning


@pytest.mark.parametrize("mark", ["assume-unchanged", "skip-worktree"])
def test_a_year_that_git_overlooks_is_an_error(remote, mark):
    clone = clone_with(remote, {YEAR: lines(FETCHED)}, {YEAR: lines(ARCHIVED)})
    git(clone.root, "update-index", f"--{mark}", YEAR)
    assert kinds(push(clone)) == ["unwatched_file"]
    git(clone.root, "update-index", f"--no-{mark}", YEAR)
    assert (push(clone).status, len(remote.subjects)) == ("ok", 2)


@pytest.mark.parametrize("path", ["LFS/pdfs/stray.pdf", "LFS/runs/daily/1/run.log"])
def test_other_bytes_never_replace_a_file_on_the_hub(me, box, path):
    box.hub.seed({path: made_up_pdf("theirs")})
    write(me, path, made_up_pdf("ours"))
    pdfs = add_pdfs(me, 1)
    ours = beside(path, hashlib.sha256(made_up_pdf("ours")).hexdigest())
    result = sync(me, force=True)
    assert (result.errors, ours in result.warnings[0]) == ([], True)
    assert under("LFS/", box.hub.files) == pdfs | {path: made_up_pdf("theirs"), ours: made_up_pdf("ours")}
    again = sync(me)
    assert (again.counters["commits"], again.warnings) == (0, [])


def test_an_address_that_the_next_crawl_contradicts_is_no_loss(me):
    me.publish(25)
    me.monthly()
    me.box.portal.rewrite = lambda page: page.replace("/English/", "/Moved/")
    assert me.monthly().counters["crawl_events_held"] == 25
    assert sync(me).status == "ok"
    me.box.portal.rewrite = None
    me.monthly()
    assert [row.revisions for row in me.records.values()] == [()] * 25
    assert sync(me).errors == []


def test_an_earlier_retraction_does_not_cover_an_address_that_came_back():
    stale = transitions.address_retracted(REVISED, URL)
    published = transitions.reuploaded(stale, URL, LATER.date())
    assert list(setbacks(published, stale, LATER)) == [f"its revision at {URL}"]
