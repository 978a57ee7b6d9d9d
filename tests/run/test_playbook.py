"""Remedies of the playbook, followed as it words them."""

import os
import shutil
from dataclasses import replace

import pytest

from gr_pipeline.ledger.reader import LONGEST_LINE
from gr_pipeline.ledger.record import State
from gr_pipeline.stages.crawl.intake import LONGEST_TITLE
from tests.pdfs.keeping import archived, canonical, do, faults, flip_a_bit, older, stored, write
from tests.publish.test_going_backwards import ARCHIVED, CAPTURED, POINTER, YEAR, lines, push
from tests.stand_ins import made_up_documents
from tests.support.clones import PLAIN_GIT, Remote, git
from tests.support.rows import inherited_upload, kinds, row_of

needs_git_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")


@pytest.fixture
def remote(box, tmp_path):
    os.environ |= PLAIN_GIT | {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    return Remote(tmp_path, box)


def track(clone):
    git(clone.root, "lfs", "install")
    git(clone.root, "lfs", "track", YEAR)


def test_the_rule_that_keeps_a_year_in_git_lfs_is_pushed(remote):
    clone, rule = remote.clone(), f"{YEAR} filter=lfs diff=lfs merge=lfs -text"
    write(clone.root, ".gitattributes", rule.encode())
    assert (push(clone).status, remote.text(".gitattributes")) == ("ok", rule)


@pytest.mark.slow
@needs_git_lfs
def test_file_too_large_ends_for_every_clone_once_git_lfs_tracks_the_file(remote, monkeypatch):
    monkeypatch.setattr("gr_pipeline.run.validate.GITHUB_REFUSES", 200)
    clone = remote.clone()
    clone.put(ARCHIVED)
    assert kinds(push(clone))[0] == "file_too_large"
    track(clone)
    assert (push(clone).errors, remote.text(YEAR)[:30]) == ([], POINTER[:30].decode())
    other = remote.clone()
    assert (other.type("validate").code, other.record("1")) == (0, ARCHIVED)


@pytest.mark.slow
@needs_git_lfs
@pytest.mark.parametrize("setup", [("uninstall",), ("install", "--skip-smudge")])
def test_not_compared_ends_once_git_lfs_is_set_up(remote, setup):
    first = remote.clone()
    track(first), first.put(CAPTURED), push(first)
    git(first.root, "lfs", *setup)
    clone = remote.clone()
    write(clone.root, YEAR, lines(ARCHIVED))
    assert kinds(push(clone)) == ["not_compared", "would_lose"]
    git(clone.root, "lfs", "install", "--force")
    assert (push(clone).errors, remote.clone().record("1")) == ([], ARCHIVED)


def test_a_gr_with_an_endless_title_is_archived_under_the_start_of_it(me):
    (gr,) = made_up_documents(1)
    me.box.portal.publish(replace(gr, title="x" * LONGEST_LINE))
    me.trim_dropdown()
    result = me.daily()
    assert (result.errors, "is cut to" in result.warnings[0]) == ([], True)
    assert (len(me.record(gr).title), me.record(gr).item_has_document) == (LONGEST_TITLE, True)
    assert (me.monthly().errors, me.changes) == ([], [])


def test_a_row_that_is_full_holds_no_other_back_and_goes_on_once_it_is_shortened(me):
    full, other = me.publish(2)
    row = row_of(full)
    me.put(row.with_changes(title=row.title + "x" * (LONGEST_LINE - len(row.to_line()) - 10)), row_of(other))
    result = me.weekly()
    assert (result.status, kinds(result)) == ("ok", ["row_too_long"])
    assert me.record(other).state is State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL
    me.put(me.record(full).with_changes(title=row.title))
    assert (me.weekly().errors, me.record(full).item_has_document) == ([], True)


def test_conflict_ends_after_a_repair(me):
    (gr,) = archived(me, 1)
    write(me.root, older(gr), gr.content)
    spoilt = flip_a_bit(me.root / canonical(gr))
    assert faults(do(me, "sort")) == [(older(gr), "conflict")]
    do(me, "audit", "--repair")
    assert (faults(do(me, "sort")), stored(me)[canonical(gr)]) == ([], gr.content)
    assert sorted(stored(me).values()) == sorted([gr.content, spoilt])


@pytest.mark.parametrize("place", [canonical, older])
def test_changed_ends_when_the_command_is_run_again(me, place):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    write(me.root, older(gr), gr.content), write(me.root, canonical(gr), gr.content)
    do(me, "scan")
    path = me.root / place(gr)
    stamp, spoilt = path.stat().st_mtime_ns, flip_a_bit(path)
    os.utime(path, ns=(stamp, stamp))
    assert faults(do(me, "sort")) == [(older(gr), "changed")]
    assert (faults(do(me, "sort")), older(gr) in stored(me)) == ([], False)
    assert sorted(stored(me).values()) == sorted([gr.content, spoilt])


def test_a_pointer_in_the_dataset_is_replaced_only_by_force(me):
    me.box.hub.seed({YEAR: POINTER})
    me.put(ARCHIVED)
    assert faults(do(me, "sync-hf", code=1)) == [("", "not_compared")]
    do(me, "sync-hf", "--force")
    assert me.box.hub.files[YEAR] == lines(ARCHIVED)
