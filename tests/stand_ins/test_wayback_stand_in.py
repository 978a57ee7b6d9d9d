from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.stand_ins import Sandbox, credentials, made_up_documents, replies

DOCUMENTS = made_up_documents(5)
URLS = [f"https://portal.invalid{document.path}" for document in DOCUMENTS]
HEADERS = {
    "Authorization": f"LOW {credentials.ACCESS_KEY}:{credentials.SECRET_KEY}",
    "Accept": "application/json",
}


@pytest.fixture
def clock():
    return SimpleNamespace(now=datetime(2026, 3, 2, 12, tzinfo=UTC))


@pytest.fixture
def wayback(clock):
    with Sandbox(now=lambda: clock.now) as box:
        box.portal.publish(*DOCUMENTS)
        box.wayback.abandon_seconds = 60
        yield box.wayback


@pytest.fixture
def api(http, wayback):
    def submit(url, **options):
        return http.post(f"{wayback.url}/save", data={"url": url, **options}, headers=HEADERS).json()

    def poll(job):
        return http.get(f"{wayback.url}/save/status/{job['job_id']}", headers=HEADERS).json()

    def cdx(url, **query):
        return http.get(
            f"{wayback.url}/cdx/search/cdx", params={"url": url, "output": "json", **query}
        ).json()

    return SimpleNamespace(submit=submit, poll=poll, cdx=cdx)


def test_a_capture_is_indexed_and_replayed(http, wayback, api):
    wayback.polls_until_done, wayback.cdx_lag = 2, True
    job = api.submit(URLS[0])
    assert api.poll(job)["status"] == "pending"
    assert api.poll(job)["timestamp"] == "20260302120000"
    assert api.cdx(URLS[0]) == []
    wayback.cdx_lag = False
    assert api.cdx(URLS[0].upper(), fl="original") == [["original"], [URLS[0]]]
    assert http.get(f"{wayback.url}/web/20260302120000id_/{URLS[0]}").content == DOCUMENTS[0].content


def test_keys_and_the_accept_header_are_required(http, wayback):
    def save(headers):
        return http.post(f"{wayback.url}/save", data={"url": URLS[0]}, headers=HEADERS | headers)

    assert save({"Authorization": "LOW a:b"}).status_code == 401
    assert save({"Accept": "*/*"}).text.startswith("<html>")


def test_missing_files_and_unknown_jobs(api):
    assert api.poll(api.submit("https://portal.invalid/gone.pdf"))["status_ext"] == "error:not-found"
    assert api.poll({"job_id": "spn2-expired"})["status"] == "pending"


def test_a_url_that_lost_its_encoding_and_a_query_that_drops_rows_are_refused(wayback, api, http):
    assert api.submit(URLS[0].replace("%20", " "))["status_ext"] == "error:invalid-url-syntax"
    assert http.get(f"{wayback.url}/cdx/search/cdx", params={"url": URLS[0], "page": 0}).status_code == 400


def test_three_jobs_at_once(api):
    jobs = [api.submit(url) for url in URLS[:4]]
    assert jobs[3]["status_ext"] == "error:user-session-limit"
    api.poll(jobs[0])
    assert api.submit(URLS[3])["job_id"]


def test_reuse_and_daily_caps_follow_the_clock(wayback, api, clock):
    wayback.daily_quota = 2
    api.poll(api.submit(URLS[0]))
    assert "already captured 1 times" in api.submit(URLS[0])["message"]
    api.poll(api.submit(URLS[1]))
    assert "captures per day" in api.submit(URLS[2])["message"]
    clock.now += timedelta(days=1)
    assert "same snapshot" in api.submit(URLS[0], if_not_archived_within="30d")["message"]
    assert api.submit(URLS[0])["job_id"]


def test_a_lost_reply_still_captures_and_a_failed_job_does_not(wayback, api):
    wayback.concurrency_limit = 1
    wayback.fail("save", replies.spn_error("celery"), applied=True)
    wayback.fail("status", replies.SPN_UNREACHABLE)
    api.submit(URLS[0])
    api.poll(api.submit(URLS[1]))
    assert [capture.url for capture in wayback.captures] == [URLS[0]]
    assert api.submit(URLS[2])["job_id"]


def test_filters_and_a_negative_limit(wayback, api):
    for year, status in (("2022", "200"), ("2023", "200"), ("2024", "404")):
        wayback.add_capture(URLS[0], timestamp=f"{year}0101000000", status=status)
    filters = ["statuscode:200", "!mimetype:text/.*"]
    assert api.cdx(URLS[0], filter=filters, limit=-1, fl="timestamp")[1:] == [["20230101000000"]]


@pytest.mark.parametrize(("columns", "expected"), [("urlkey,original", URLS), ("original", URLS[:2])])
def test_paging_skips_rows_without_urlkey(wayback, api, columns, expected):
    for url in reversed(URLS):
        wayback.add_capture(url)
    query, found = {"matchType": "prefix", "limit": 2, "showResumeKey": "true", "fl": columns}, []
    while [] in (rows := api.cdx("portal.invalid/Site/Upload/", **query)[1:]):
        found += rows[:-2]
        query["resumeKey"] = rows[-1][0]
    assert [row[-1] for row in found + rows] == expected


def test_a_page_in_place_of_the_pdf_is_captured_as_a_page(wayback, api):
    wayback.fetch = lambda _: replies.FIREWALL_PAGE.content
    assert api.poll(api.submit(URLS[0]))["status"] == "success"
    assert api.cdx(URLS[0], fl="mimetype,statuscode")[1:] == [["text/html", "200"]]
