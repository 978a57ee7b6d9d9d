"""One file that is larger than the free disk costs nothing but that file."""

import errno
import math
import os
from types import SimpleNamespace

import pytest

from gr_pipeline.errors import ServiceFailure
from gr_pipeline.holders.clients import archive_org_client
from gr_pipeline.ledger.remote import Origin
from gr_pipeline.publish.commit_push import CommitPush
from gr_pipeline.workspace.pdf_files import PartFile
from tests.stand_ins import Reply
from tests.support.clones import PLAIN_GIT, Remote
from tests.support.rows import kinds

MB = 1_000_000


def small_disk(monkeypatch, root, size):
    def usage(_):
        return SimpleNamespace(free=size - sum(it.stat().st_size for it in root.glob("LFS/pdfs/*/*/*")))

    monkeypatch.setattr("shutil.disk_usage", usage)


@pytest.mark.parametrize("length", [7 * MB, math.inf], ids=["declared", "undeclared"])
def test_the_other_grs_go_on_and_are_pushed(box, tmp_path, monkeypatch, length):
    os.environ |= PLAIN_GIT
    me = Remote(tmp_path, box).clone()
    large, *others = me.publish(3)
    me.env["GR_MIN_FREE_MB"] = "5"
    small_disk(monkeypatch, me.root, 10 * MB)
    box.portal.fail("pdf", Reply.huge(length), times=None, when=lambda it: large.code in it.path)
    for run in (me.daily, me.weekly):
        assert kinds(run()) == ["no_room"]
    assert (me.record(large).attempts("download"), len(box.archive.items)) == (0, 2)
    assert all(me.record(gr).item_has_document for gr in others)
    assert not list(me.root.glob(f"LFS/pdfs/*/*/{large.code}*"))
    assert CommitPush(me.context()).run().status == "ok"
    box.clear_faults()
    me.daily()
    assert me.record(large).item_has_document


def test_a_declared_length_is_refused_unread_and_once(me, monkeypatch):
    me.box.archive.add_item("a", {"a.pdf": b"%PDF-" * 190})
    small_disk(monkeypatch, me.root, 1000)
    part = PartFile(me.root / "a.pdf", "test")
    with pytest.raises(ServiceFailure, match="no_room"):
        archive_org_client(me.context()).fetch(f"{me.box.archive.url}/download/a/a.pdf", part)
    assert (part.received, me.box.archive.count("download"), part.path.exists()) == (0, 1, False)


def test_only_the_rest_of_a_resumed_file_needs_room(tmp_path, monkeypatch):
    part = PartFile(tmp_path / "a.pdf", "test")
    part.write(Origin(length=1500), [b"a" * 1000])
    small_disk(monkeypatch, tmp_path, 1000)
    part.write(part.origin(), [b"b" * 500])
    assert part.path.stat().st_size == 1500


def test_a_part_is_removed_when_something_else_fills_the_disk(tmp_path):
    def blocks():
        yield b"a"
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(ServiceFailure, match="no_room"):
        PartFile(tmp_path / "a.pdf", "test").write(Origin(), blocks())
    assert list(tmp_path.iterdir()) == []
