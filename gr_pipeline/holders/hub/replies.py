"""What the Hub's refusals mean."""

import re
from collections.abc import Mapping

from gr_pipeline.errors import Busy, Failure, RecordFault, ServiceFailure, StopStage
from gr_pipeline.net.http import retry_after

FIRST_WAIT = 5
_QUOTA_SECONDS = 3600  # its reply also names a shorter wait, which is another limit's


def unexpected(what: str) -> Busy:
    """A reply that is not the API's: an outage, or else the wrong address."""
    return Busy("unexpected_reply", f"{what}. If it lasts, check HF_ENDPOINT", seconds=FIRST_WAIT)


def refusal(status: int, headers: Mapping[str, str], body: str, repo: str | None) -> Failure:
    """`Busy` is worth repeating, `RecordFault` refuses one commit, and the others end the sync."""
    code, said = f"http_{status}", f"Hugging Face says: {headers.get('X-Error-Message') or body:.150}"
    if status == 401:
        return StopStage("bad_token", f"HF_TOKEN was refused for {repo}. Make a new token with write access")
    if status == 403:
        remedy = "Give the token write access, or check the account's storage quota"
        return StopStage("no_write_access", f"HF_TOKEN may not write to {repo} ({said}). {remedy}")
    if status == 404:
        return StopStage("no_dataset", f"{repo} was not found. Create the dataset, or correct GR_HF_REPO")
    if status == 412:
        return ServiceFailure("head_moved", "somebody else keeps committing to the dataset")
    if status == 429 and "repository commits" in said + body:
        return Busy("commit_quota", "the hour's commits are used up", seconds=_QUOTA_SECONDS)
    if status == 429:
        reset = re.search(r"\bt=([0-9]+)", headers.get("RateLimit", ""))
        return Busy(code, said, seconds=int(reset[1]) + 1 if reset else retry_after(headers))
    if status in (408, 409) or status >= 500:
        return Busy(code, said, seconds=FIRST_WAIT)
    return RecordFault(code, said)
