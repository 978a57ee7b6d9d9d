"""Certificates and proxies."""

import os

import pytest

from gr_pipeline.errors import Failure
from tests.stand_ins import Certificates
from tests.support.requests_of import call
from tests.support.syncing import add_pdfs


@pytest.fixture
def certificates(me, tmp_path):
    """Every service leaves out its intermediate, and only the root is trusted."""
    made = Certificates(tmp_path)
    for service in me.box.services:
        service.use_tls(made.server_context(with_intermediate=False))
    me.env |= me.box.environment()
    os.environ["SSL_CERT_FILE"] = str(made.root)
    return made


@pytest.mark.parametrize("name", ["listing", "pdf", "metadata", "put", "cdx", "repo_info", "commit"])
def test_a_missing_intermediate_is_named_with_its_remedy(me, certificates, name):
    with pytest.raises(Failure, match=r"intermediate.*SSL_CERT_FILE") as failure:
        call(me, name).make()
    assert failure.value.code == "bad_certificate"


def test_the_remedy_works_in_a_daily_run(me, certificates):
    me.publish(1)
    assert "SSL_CERT_FILE" in str(me.daily().errors)
    os.environ["SSL_CERT_FILE"] = str(certificates.root_and_intermediate)
    assert (me.daily().errors, len(me.box.archive.uploads)) == ([], 1)


@pytest.mark.slow
def test_the_remedy_works_for_xet(me, certificates):
    os.environ["SSL_CERT_FILE"] = str(certificates.root_and_intermediate)
    add_pdfs(me, 1)
    assert me.shell("sync-hf", "--backend", "xet").code == 0  # Xet reads the variable once a process
    assert "xet" in me.box.hub.via.values()


def test_a_certificate_file_that_cannot_be_used_is_named(me, tmp_path):
    (tmp_path / "text.pem").write_text("not a certificate")
    for name in ("missing.pem", "text.pem"):
        os.environ["SSL_CERT_FILE"] = str(tmp_path / name)
        typed = me.type("sync-hf")
        assert (typed.code, "SSL_CERT_FILE" in typed.err) == (2, True)


@pytest.mark.parametrize("command", ["sync-hf", "adopt"])
@pytest.mark.parametrize(("name", "scheme"), [("ALL_PROXY", "socks5"), ("https_proxy", "socks4")])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(me, monkeypatch, command, name, scheme):
    monkeypatch.setattr("gr_pipeline.net.http.is_loopback", lambda _: False)  # or no proxy would apply
    os.environ[name] = me.box.portal.url.replace("http://", f"{scheme}://me:hush@")
    typed = me.type(command, "--json")
    assert (typed.code, name in typed.out, "hush" in typed.out + typed.err) == (2, True, False)
