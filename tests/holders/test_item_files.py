"""Which file of an archive.org item counts as our copy."""

from gr_pipeline.ledger.paths import Fingerprint
from gr_pipeline.ledger.remote import Item, RemoteFile

OURS = Fingerprint(9, "a" * 64, "b" * 40, "c" * 32)


def test_a_replaced_file_that_archive_org_keeps_under_history_is_no_copy():
    replaced = RemoteFile("history/files/1.pdf.~1~", OURS.md5, OURS.sha1)
    current = RemoteFile("1.pdf", "d" * 32, "e" * 40)
    beside = RemoteFile("1.aaaaaaaa.pdf", OURS.md5, OURS.sha1)
    assert Item("a", {}, (replaced, current)).holding(OURS) is None
    assert Item("a", {}, (replaced, current, beside)).holding(OURS) == beside
