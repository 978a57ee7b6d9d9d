"""The checks that an upload must pass."""

import base64
import hashlib
import re

from gr_pipeline.sandbox.archive import META_HEADER
from gr_pipeline.sandbox.messages import Refusal
from tests.stand_ins import replies
from tests.stand_ins.messages import Request

_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


def check_keys(request: Request, access_key: str, secret_key: str) -> None:
    access, _, secret = request.headers.get("authorization", "").partition(":")
    if access != f"LOW {access_key}":
        raise Refusal(replies.S3_BAD_ACCESS_KEY)
    if secret != secret_key:
        raise Refusal(replies.S3_BAD_SECRET)


def check_upload(request: Request) -> None:
    identifier, name = request.args["identifier"], request.args.get("name", "")
    if "content-length" not in request.headers or "transfer-encoding" in request.headers:
        raise Refusal(replies.s3_error(411, "MissingContentLength", "Content-Length is required"))
    if not _IDENTIFIER.fullmatch(identifier):
        raise Refusal(replies.s3_error(400, "InvalidBucketName", "Bucket names should be valid identifiers"))
    if re.fullmatch(re.escape(identifier) + r"((_.*)?\.json|_(meta|files)\.xml)", name):
        raise Refusal(replies.s3_error(400, "InvalidArgument", f"{name} is a reserved file name"))
    md5 = hashlib.md5(request.body)
    if request.headers.get("content-md5") not in (
        None,
        md5.hexdigest(),
        base64.b64encode(md5.digest()).decode(),
    ):
        raise Refusal(replies.S3_BAD_DIGEST)
    is_readable = b"%PDF-" in request.body[:1024] and b"/Root" in request.body  # a cut file has no trailer
    if name.lower().endswith(".pdf") and not is_readable:
        raise Refusal(replies.S3_BAD_CONTENT)


def check_metadata(request: Request) -> None:
    for header, value in request.headers.items():
        if META_HEADER.fullmatch(header) and (not value.isascii() or re.search(r"\s", value)):
            raise Refusal(replies.s3_error(400, "InvalidArgument", f"{header} needs uri() encoding"))
