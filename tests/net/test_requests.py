"""The one retry layer and the one redirect follower, which every client uses."""

import pytest

from gr_pipeline.errors import Busy, Failure, RecordFault, ServiceFailure
from gr_pipeline.holders.clients import archive_org_client
from gr_pipeline.net.pacing import Pacer
from gr_pipeline.net.stop_signal import StopSignal
from tests.stand_ins import Reply, replies

BUSY, DOWN, GONE = Busy("http_429", seconds=1), ServiceFailure("http_502"), RecordFault("http_404")
METADATA = {"collection": "maharashtragr", "mediatype": "texts", "title": "शासन निर्णय"}


@pytest.fixture
def upload(me):
    path = me.root / "a.txt"
    path.write_bytes(b"text " * 30_000)
    return lambda: archive_org_client(me.context()).upload("an-item", path.name, path, METADATA)


@pytest.mark.parametrize(
    ("failures", "tries"),
    [([GONE], 1), ([DOWN], 4), ([BUSY], 5), ([BUSY] * 4 + [DOWN], 6), ([BUSY, DOWN], 8)],
)
def test_the_tries_of_a_read_add_up(failures, tries):
    made = []

    def request():
        made.append(failures[len(made) % len(failures)])
        raise made[-1]

    with pytest.raises(Failure) as raised:
        Pacer(0, 0, StopSignal()).read(request)
    assert (len(made), raised.value) == (tries, made[-1])


def test_an_upload_is_sent_seven_times_at_most(me, upload):
    for reply in [replies.S3_BAD_DIGEST, replies.OUTAGE_PAGE, *[replies.S3_SLOW_DOWN] * 4] * 4:
        me.box.archive.fail("put", reply)
    with pytest.raises(ServiceFailure, match="BadDigest"):
        upload()
    assert me.box.archive.count("put") == 7


def test_a_redirected_upload_arrives_whole_and_with_the_keys(me, upload):
    me.box.archive.fail("put", Reply.redirect("/an-item/a.txt", 307), times=2)
    upload()
    assert me.box.archive.count("put") == 3
    assert "a.txt" in [file.name for file in archive_org_client(me.context()).item("an-item").files]


def test_an_upload_that_is_redirected_without_end_is_given_up(me, upload):
    me.box.archive.fail("put", Reply.redirect("/an-item/a.txt", 307), times=None)
    with pytest.raises(ServiceFailure, match="too_many_redirects"):
        upload()
    assert me.box.archive.count("put") == 5
