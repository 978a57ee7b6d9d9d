"""What Wayback replays is the capture's content, whatever its status. Live bytes prove nothing."""

import gzip

import pytest

from gr_pipeline.errors import RecordFault, ServiceFailure
from gr_pipeline.holders.clients import wayback_client
from gr_pipeline.pdfs.audit import Audit
from gr_pipeline.workspace.pdf_files import PartFile
from tests.stand_ins import Reply, made_up_pdf
from tests.stand_ins.wayback.captures import digest_of
from tests.support.rows import kinds

URL, WHEN, PDF = "https://portal.invalid/1.pdf", "20240112102613", made_up_pdf("A GR")


def replay(me, when=WHEN):
    part = PartFile(me.root / "a.pdf", "wayback")
    return wayback_client(me.context()).fetch(f"/web/{when}id_/{URL}", part), part.path.read_bytes()


@pytest.mark.parametrize("status", ["403", "404", "416", "429", "500", "503"])
def test_an_archived_error_is_another_capture_and_is_asked_for_once(me, status):
    me.box.wayback.add_capture(URL, b"<html>No</html>", status=status, mimetype="text/html")
    with pytest.raises(RecordFault, match=f"other_capture.*{status}"):
        replay(me)
    assert me.box.wayback.count("replay") == 1


def test_an_archived_redirect_is_not_followed_to_the_portal(me):
    (gr,) = me.publish(1)
    me.box.wayback.add_capture(URL, b"", status="302", location=me.box.portal.url_of(gr))
    with pytest.raises(RecordFault, match="other_capture"):
        replay(me)
    assert me.box.portal.count() == 0


@pytest.mark.parametrize("service", ["portal", "wayback"])
def test_waybacks_own_redirect_to_anything_but_a_replay_is_an_outage(me, service):
    me.box.wayback.fail("replay", Reply.redirect(f"{getattr(me.box, service).url}/save/{URL}"), times=None)
    with pytest.raises(ServiceFailure, match="outage_page"):
        replay(me)
    assert (me.box.portal.count(), me.box.wayback.count("save")) == (0, 0)


def test_a_redirect_to_the_nearest_capture_is_followed(me):
    me.box.wayback.add_capture(URL, PDF)
    origin, body = replay(me, "20250101000000")
    assert (body, origin.sent_sha1) == (PDF, None)


def test_a_compressed_capture_is_listed_with_the_digest_of_what_is_sent(me):
    me.box.wayback.add_capture(URL, PDF, compressed=True)
    origin, body = replay(me)
    assert body == PDF
    assert (
        origin.sent_sha1
        == wayback_client(me.context()).find(URL).digest
        == digest_of(gzip.compress(PDF, mtime=0))
    )


@pytest.mark.parametrize("status", ["302", "503"])
def test_an_audit_takes_such_a_capture_for_a_mismatch(me, status):
    gr, _ = me.publish(2)
    me.daily()
    me.daily()
    wayback, url = me.box.wayback, me.box.portal.url_of(gr)
    (made,) = wayback.captures_of(url)
    wayback.delete_capture(made)
    wayback.add_capture(url, b"", made.timestamp, status, "text/html", location=url)
    assert kinds(Audit(me.context()).run(remote=True)) == ["wayback_mismatch"]
