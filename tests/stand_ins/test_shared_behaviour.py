"""The log, the faults and the made-up documents, which all the stand-ins share."""

import io
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from pypdf import PdfReader

from tests.stand_ins import Reply, made_up_documents, made_up_pdf

DOCUMENT = made_up_documents(1)[0]


@pytest.fixture
def url(box):
    box.portal.publish(DOCUMENT)
    return box.portal.url_of(DOCUMENT)


def test_the_environment_names_only_loopback(box):
    urls = [value for value in box.environment().values() if "://" in value]
    assert len(set(urls)) == 5
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


def test_faults_skip_count_and_queue(box, http, url):
    box.portal.fail("pdf", 418, times=None, when=lambda request: "teapot" in request.query)
    box.portal.fail("pdf", Reply(503), times=2, skip=1)
    box.portal.fail("pdf", 500)
    assert [http.get(url).status_code for _ in range(5)] == [200, 503, 503, 500, 200]
    assert http.get(url + "?teapot").status_code == 418
    box.portal.clear_faults()
    assert http.get(url + "?teapot").status_code == 200
    assert box.portal.count("pdf") == 7


def test_a_misspelt_route_is_an_error(box):
    with pytest.raises(ValueError, match="listing"):
        box.portal.count("listings")


@pytest.mark.parametrize("fault", [Reply.dropped(), Reply.cut(100)])
def test_broken_connections(box, http, url, fault):
    box.portal.fail("pdf", fault)
    with pytest.raises(httpx.RemoteProtocolError):
        http.get(url)
    assert http.get(url).content == DOCUMENT.content


def test_concurrency_is_measured_and_callbacks_see_each_request(box, http, url):
    seen = []
    together = threading.Barrier(3)
    box.portal.on("pdf", seen.append)
    box.portal.on("pdf", lambda _: together.wait(30))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(http.get, [url] * 3))
    assert box.portal.peak_concurrency == len(seen) == 3


def test_a_vanishing_client_prints_nothing(box, http, url, capfd):
    box.portal.set_file(DOCUMENT, bytes(20_000_000))
    with http.stream("GET", url):
        pass
    with socket.create_connection(("127.0.0.1", httpx.URL(box.archive.s3_url).port)) as upload:
        upload.sendall(b"PUT /item/a.txt HTTP/1.1\r\nContent-Length: 100\r\n\r\nhalf")
    time.sleep(0.05)
    assert capfd.readouterr().err == ""
    assert box.archive.requests == []


@pytest.mark.parametrize("header", [b"No colon", b"Two words: a", b"Folded: a\r\n b"])
def test_a_malformed_header_is_refused(box, header):
    with socket.create_connection(("127.0.0.1", httpx.URL(box.hub.url).port), timeout=5) as connection:
        connection.sendall(b"GET /api/whoami-v2 HTTP/1.1\r\n%s\r\n\r\n" % header)
        assert connection.recv(12) == b"HTTP/1.1 400"
    assert box.hub.requests == []


def test_a_stopped_service_drops_open_connections(box, http, url):
    http.get(url)
    box.portal.stop()
    with pytest.raises(httpx.TransportError):
        http.get(url)


def test_made_up_documents_are_repeatable_and_distinct():
    documents = made_up_documents(50, ("05", "21"))
    assert documents == made_up_documents(50, ("05", "21"))
    codes = {document.code for document in documents + made_up_documents(50, ("05", "21"), seed=1)}
    assert len(codes) == 100
    assert all(len(code) == 18 and code.isdecimal() for code in codes)


@pytest.mark.parametrize("size", [None, 50_000])
def test_a_made_up_pdf_opens(size):
    pdf = made_up_pdf("Order (2) शासन", size)
    assert PdfReader(io.BytesIO(pdf), strict=True).pages[0].extract_text().startswith("Order (2)")
    assert size in (None, len(pdf))
