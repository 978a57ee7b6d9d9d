"""Failures that the real services are known to send, for `Service.fail`."""

from html import escape

from tests.stand_ins.credentials import ACCOUNT
from tests.stand_ins.messages import Reply


def gateway_error(status: int = 502) -> Reply:
    return Reply.html(f"<html><body><h1>{status}</h1>The server is not answering.</body></html>", status)


def too_many_requests(retry_after: int | None = None, text: str = "Too Many Requests") -> Reply:
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Reply.html(f"<html><body><h1>429</h1><p>{escape(text)}</p></body></html>", 429, headers)


def aspnet_error(message: str = "The wait operation timed out", status: int = 500) -> Reply:
    return Reply.html(
        f'<!DOCTYPE html>\r\n<html><head><title>{escape(message)}</title></head><body bgcolor="white">'
        "<span><h1>Server Error in '/' Application.<hr width=100% size=1 color=silver></h1>"
        f"<h2> <i>{escape(message)}</i> </h2></span><b> Description: </b>An unhandled exception occurred "
        "during the execution of the current web request.</body></html>",
        status,
    )


def spn_error(status_ext: str, message: str = "The capture failed.") -> Reply:
    """Save Page Now sends its errors with HTTP 200. A bare code gets its `error:` prefix."""
    if ":" not in status_ext and " " not in status_ext:
        status_ext = f"error:{status_ext}"
    return Reply.json({"status": "error", "status_ext": status_ext, "message": message})


def spn_pending(job_id: str = "spn2-pending") -> Reply:
    return Reply.json({"status": "pending", "job_id": job_id, "resources": []})


def spn_same_snapshot(url: str = "") -> Reply:
    message = "The same snapshot had been made 5 minutes ago. You can make new capture of this URL later."
    return Reply.json({"url": url, "job_id": None, "message": message})


def spn_url_cap(captures: int = 5) -> Reply:
    return spn_error("too-many-daily-captures", f"This URL has been already captured {captures} times today")


def spn_daily_quota(limit: int = 30_000) -> Reply:
    # The real code is not known. This one is the worst case: only the message tells it from the URL's cap.
    return spn_error("too-many-daily-captures", f"You cannot make more than {limit} captures per day.")


def s3_error(status: int, code: str, resource: str = "", message: str = "The request failed.") -> Reply:
    body = (
        f"<?xml version='1.0' encoding='UTF-8'?>\n<Error><Code>{code}</Code>"
        f"<Message>{escape(message)}</Message><Resource>{escape(resource)}</Resource>"
        "<RequestId>00000000-0000-4000-8000-000000000000</RequestId></Error>"
    )
    return Reply(status, body.encode(), {"Content-Type": "application/xml"})


def metadata_error(errcode: int) -> Reply:
    """101: being created. 102 and 105: unavailable. 104: deleted."""
    return Reply.json({"error": "The item's metadata cannot be read.", "errcode": errcode})


# Any service. Each one serves the outage page at OUTAGE_PATH.
OUTAGE_PATH = "/sorry/offline.html"
OUTAGE_PAGE = Reply.html(
    "<html><head><title>Temporarily Offline</title></head><body><h1>Temporarily Offline</h1>"
    "<p>Our services are temporarily offline.</p></body></html>"
)
OUTAGE_REDIRECT = Reply.redirect(OUTAGE_PATH)

# The portal
FIREWALL_PAGE = Reply.html(
    "<html><head><title>Request Rejected</title></head><body>The requested URL was rejected. "
    "Please consult with your administrator.<br><br>Your support ID is: 1234567890</body></html>"
)
ASPNET_ERROR = aspnet_error()
POOL_TIMEOUT = aspnet_error(
    "Timeout expired. The timeout period elapsed prior to obtaining a connection from the pool."
)
VIEW_STATE_FAILURE = aspnet_error("Validation of viewstate MAC failed.")
INVALID_POSTBACK = aspnet_error("Invalid postback or callback argument.")
CUT_OFF_PAGE = Reply.edited(
    lambda page: page.partition(b'<div id="SitePH_pager"')[0].partition(b'<div class="gridView')[0]
)
BLANK_PAGE = Reply.html("<html><head></head><body></body></html>")
ANGULAR_SITE = Reply.html(
    '<!doctype html><html lang="en"><head><title>Government Resolutions</title><base href="/"></head>'
    '<body><app-root></app-root><script src="main.js" type="module"></script></body></html>'
)
FILE_NOT_FOUND = Reply.html("<html><body><h2>404 - File or directory not found.</h2></body></html>", 404)
NOT_A_PDF = Reply.html("<html><body>This document is not available.</body></html>")

# The Wayback Machine
SPN_LOGIN_REQUIRED = Reply.json({"message": "You need to be logged in to use Save Page Now."}, 401)
SPN_SESSION_LIMIT = spn_error("user-session-limit", "You have already reached the limit of active sessions.")
SPN_URL_CAP = spn_url_cap()
SPN_URL_CAP_HTML = too_many_requests(text="This URL has been already captured 5 times today")
SPN_DAILY_QUOTA = spn_daily_quota()
SPN_DAILY_BYTES = spn_error("max-daily-bandwidth", "You have reached your daily bandwidth limit.")
SPN_HOST_PAUSED = spn_error("host-crawling-paused", "Crawling this host is paused.")
SPN_NOT_FOUND = spn_error("not-found", "The server cannot find the requested resource (HTTP status=404).")
SPN_UNREACHABLE = spn_error("no-captures", "Could not capture this URL because it was unreachable.")
SPN_PENDING = spn_pending()
SPN_SAME_SNAPSHOT = spn_same_snapshot()
SPN_QUEUED = Reply.json(
    {
        "job_id": "spn2-queued",
        "message": "The capture will start in ~10 hours because our service is currently overloaded.",
    }
)

# archive.org
S3_SLOW_DOWN = s3_error(
    503, "SlowDown", "total_tasks_queued exceeds global_limit", "Please reduce your request rate."
)
S3_SPAM = s3_error(
    503,
    "SlowDown",
    f"Your upload of this item from username {ACCOUNT} appears to be spam.",
    "Please reduce your request rate.",
)
S3_BAD_CONTENT = s3_error(
    400, "BadContent", "Syntax error detected in pdf data", "Uploaded content is unacceptable."
)
S3_BAD_DIGEST = s3_error(
    400, "BadDigest", "", "The Content-MD5 you specified did not match what we received."
)
S3_BAD_ACCESS_KEY = s3_error(403, "InvalidAccessKeyId", "", "The access key does not exist in our records.")
S3_BAD_SECRET = s3_error(403, "SignatureDoesNotMatch", "", "The request signature does not match.")
S3_COLLECTION_DENIED = s3_error(
    403, "AccessDenied", "You lack sufficient privileges to write to those collections", "Access Denied"
)
S3_ITEM_DENIED = s3_error(
    403, "AccessDenied", "You lack sufficient privileges to write to this item.", "Access Denied"
)
S3_BUCKET_LOCK = s3_error(409, "OperationAborted", "Failed to get necessary short term bucket lock")
S3_INTERNAL_ERROR = s3_error(500, "InternalError", "", "We encountered an internal error. Please try again.")
PATCH_NO_CHANGES = Reply.json({"success": False, "error": "no changes to _meta.xml"}, 400)
