"""Which certificates every client trusts, and what to say when a server's is refused."""

import os
import ssl
from functools import cache

import httpx

from gr_pipeline.domain.errors import ServiceFailure, UsageError

BAD_CERTIFICATE = "bad_certificate"
_NO_ISSUER = (2, 20, 21)  # OpenSSL's codes for a chain that leads to no known root


def certificate_file() -> str | None:
    return os.environ.get("SSL_CERT_FILE") or None


def trusted_certificates() -> ssl.SSLContext:
    try:
        return _context_for(certificate_file())
    except OSError as error:
        raise UsageError(
            f"SSL_CERT_FILE names {certificate_file()}, which cannot be used ({error.strerror}). "
            "Set it to a file of PEM certificates, or unset it."
        ) from None


def certificate_failure(error: BaseException | None) -> ServiceFailure | None:
    """The failure to report, if a refused certificate is among the causes of `error`."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    advice = (
        "The server probably leaves out its intermediate certificate. Set SSL_CERT_FILE to a PEM file "
        "that holds the usual roots and that intermediate"
        if error.verify_code in _NO_ISSUER
        else "Check this machine's clock. If a proxy signs the traffic, set SSL_CERT_FILE to a PEM file "
        "that holds its root"
    )
    return ServiceFailure(BAD_CERTIFICATE, f"the certificate is refused ({error.verify_message}). {advice}")


@cache
def _context_for(_file: str | None) -> ssl.SSLContext:
    return httpx.create_ssl_context()  # it reads the variable itself, and is slow to build
