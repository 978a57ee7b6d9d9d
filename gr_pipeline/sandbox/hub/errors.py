"""Errors in the form that huggingface_hub turns into its exceptions."""

from gr_pipeline.sandbox.messages import Refusal, Reply


def error_reply(status: int, message: str, code: str | None = None) -> Reply:
    headers = {"X-Error-Message": message.encode("ascii", "replace").decode()}
    if code:
        headers["X-Error-Code"] = code
    return Reply.json({"error": message}, status, headers)


def rate_limited(reset: int) -> Reply:
    headers = {"RateLimit": f'"api";r=0;t={reset}', "RateLimit-Policy": '"fixed window";"api";q=1000;w=300'}
    return error_reply(429, "too many requests").with_headers(headers)


def commit_quota_spent() -> Reply:
    """As on the real Hub, the header shows requests still left and a misleading wait."""
    message = "rate limit for repository commits (128 per hour); retry this action in about 1 hour"
    return error_reply(429, message).with_headers({"RateLimit": '"api";r=949;t=271'})


def refusal(status: int, message: str, code: str | None = None) -> Refusal:
    return Refusal(error_reply(status, message, code))
