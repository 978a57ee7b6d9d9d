"""Errors in the form that huggingface_hub turns into its exceptions."""

from gr_pipeline.sandbox.messages import Refusal, Reply


def error_reply(status: int, message: str, code: str | None = None) -> Reply:
    headers = {"X-Error-Message": message.encode("ascii", "replace").decode()}
    if code:
        headers["X-Error-Code"] = code
    return Reply.json({"error": message}, status, headers)


def refusal(status: int, message: str, code: str | None = None) -> Refusal:
    return Refusal(error_reply(status, message, code))
