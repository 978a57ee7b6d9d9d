"""Replies that drip, never end or stand in for the real one, and a broken certificate chain."""

import shutil
import socket
import ssl
import time

import httpx
import pytest

from tests.stand_ins import Certificates, Reply, made_up_documents, replies

DOCUMENT = made_up_documents(1)[0]


@pytest.fixture
def url(box):
    box.portal.publish(DOCUMENT)
    return box.portal.url_of(DOCUMENT)


def test_a_body_drips_past_its_real_end(box, http):
    box.archive.fail("metadata", Reply.dripping(0.02))
    started = time.monotonic()
    with http.stream("GET", f"{box.archive.url}/metadata/absent") as reply:
        chunks, received = reply.iter_raw(), b""
        while len(received) < 6:
            received += next(chunks)
    assert received.startswith(b"{}    ")
    assert time.monotonic() - started >= 0.1


def test_headers_drip_and_never_end(box):
    box.hub.fail("whoami", Reply.dripping_headers(0.01))
    with socket.create_connection(("127.0.0.1", httpx.URL(box.hub.url).port), timeout=5) as connection:
        connection.sendall(b"GET /api/whoami-v2 HTTP/1.1\r\n\r\n")
        with connection.makefile("rb") as reply:
            assert reply.read(35) == b"HTTP/1.1 200 OK\r\nX-Wait: .........."


def test_a_huge_reply_declares_its_size_and_an_endless_one_does_not(box, http, url):
    box.portal.fail("pdf", Reply.huge(2_500_000))
    box.portal.fail("pdf", Reply.huge())
    assert http.get(url).content == DOCUMENT.content.ljust(2_500_000)
    with http.stream("GET", url) as reply:
        assert "content-length" not in reply.headers
        chunks = reply.iter_raw(1_000_000)
        assert sum(len(next(chunks)) for _ in range(20)) == 20_000_000


def test_a_firewall_answers_for_a_pdf_with_200(box, http, url):
    box.portal.fail("pdf", replies.FIREWALL_PAGE)
    reply = http.get(url)
    assert (reply.status_code, "Request Rejected" in reply.text) == (200, True)


@pytest.mark.parametrize(("fault", "hops"), [(replies.OUTAGE_PAGE, []), (replies.OUTAGE_REDIRECT, [302])])
def test_an_upload_can_end_at_an_outage_page_and_store_nothing(box, http, fault, hops):
    box.archive.fail("put", fault)
    reply = http.put(f"{box.archive.s3_url}/item/a.pdf", content=DOCUMENT.content, follow_redirects=True)
    assert [hop.status_code for hop in reply.history] == hops
    assert (reply.status_code, "Temporarily Offline" in reply.text, box.archive.items) == (200, True, {})


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl program")
def test_a_chain_without_its_intermediate_needs_a_bundle_that_has_it(box, url, tmp_path, capfd):
    def fetch(trusted):
        context = ssl.create_default_context(cafile=trusted)
        return httpx.get(box.portal.url_of(DOCUMENT), verify=context, trust_env=False).content

    certificates = Certificates(tmp_path)
    box.portal.use_tls(certificates.server_context(with_intermediate=False))
    with pytest.raises(httpx.ConnectError, match="unable to get local issuer certificate"):
        fetch(certificates.root)
    assert fetch(certificates.root_and_intermediate) == DOCUMENT.content
    box.portal.use_tls(certificates.server_context(with_intermediate=True))
    assert fetch(certificates.root) == DOCUMENT.content
    assert capfd.readouterr().err == ""
