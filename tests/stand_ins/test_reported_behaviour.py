"""The services' reported normal state: random failures, limits and delays, on a simulated clock."""

from collections import Counter
from types import SimpleNamespace

import httpx
import pytest
from huggingface_hub import HfApi, errors

from tests.stand_ins import made_up_documents

DOCUMENTS = made_up_documents(10)
HOUR, DAY = 3600, 86_400


@pytest.fixture
def time(box):
    """The reported limits and delays without the failures, and the time by which they run."""
    simulated = SimpleNamespace(seconds=0)
    box.clock = lambda: simulated.seconds
    box.portal.publish(*DOCUMENTS)
    box.behave_as_reported()
    for service in box.services:
        service.clear_random_faults()
    return simulated


def outcomes(send, times):
    def outcome():
        try:
            reply = send()
        except httpx.RemoteProtocolError:
            return "dropped"
        return "outage" if "Offline" in reply.text else "5xx" if reply.is_server_error else reply.status_code

    return [outcome() for _ in range(times)]


def test_half_the_lookups_fail_and_the_seed_decides_which(box, client):
    def lookups(seed, count):
        box.behave_as_reported(seed, limits=False)
        box.clear_faults()
        return outcomes(lambda: client.cdx("portal.invalid/a.pdf"), count)

    first = lookups(1, 80)
    assert 30 <= first.count(200) <= 50
    assert set(first) == {200, 302, "5xx", "outage", "dropped"}
    assert lookups(1, 15) == first[:15] != lookups(2, 15)
    box.behave_perfectly()
    assert set(outcomes(lambda: client.cdx("portal.invalid/a.pdf"), 15)) == {200}


@pytest.mark.parametrize(
    ("service", "path"),
    [("archive", "/metadata/item"), ("wayback", "/save/status/system"), ("hub", "/api/whoami-v2")],
)
def test_one_read_in_ten_is_a_server_error(box, http, service, path):
    box.behave_as_reported(1)
    seen = Counter(outcomes(lambda: http.get(getattr(box, service).url + path), 100))
    assert 4 <= seen["5xx"] <= 17
    assert bool(seen["outage"] + seen[302]) == (service != "hub")


def test_the_eighth_capture_in_a_minute_must_wait(box, client, time):
    for document in DOCUMENTS[:7]:
        client.capture(document)
    time.seconds = 45
    refused = client.submit(DOCUMENTS[7])
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "15")
    time.seconds = 60
    assert client.capture(DOCUMENTS[7])["status"] == "success"
    assert box.limits_broken == {"captures a minute": 1}


def test_lookups_are_limited_only_when_they_come_too_fast(box, client, time):
    for _ in range(40):
        time.seconds += 2
        assert client.cdx("portal.invalid/a.pdf").status_code == 200
    assert client.cdx("portal.invalid/a.pdf").status_code == 429
    assert box.limits_broken == {"CDX lookups a minute": 1}


@pytest.mark.parametrize(
    ("switch", "limit"), [("daily_quota", "captures a day"), ("daily_bytes", "captured bytes a day")]
)
def test_a_daily_limit_ends_with_the_clocks_day(box, client, time, switch, limit):
    setattr(box.wayback, switch, 1)
    client.capture(DOCUMENTS[0])
    assert client.submit(DOCUMENTS[1]).json()["status"] == "error"
    time.seconds = DAY
    assert client.capture(DOCUMENTS[1])["status"] == "success"
    assert box.limits_broken == {limit: 1}


def test_the_hub_takes_so_many_commits_an_hour(box, time):
    def commit(data):
        api.upload_file(
            path_or_fileobj=data, path_in_repo="a.txt", repo_id=box.hub.repo_id, repo_type="dataset"
        )

    api = HfApi(endpoint=box.hub.url, token=box.hub.token)
    next(limit for limit in box.hub.limits if limit.name == "Hub commits an hour").most = 1
    commit(b"first")
    with pytest.raises(errors.HfHubHTTPError, match="rate limit for repository commits"):
        commit(b"second")
    time.seconds = HOUR
    commit(b"second")
    assert (box.hub.files, box.limits_broken) == ({"a.txt": b"second"}, {"Hub commits an hour": 1})


def test_each_upload_shows_a_quarter_of_an_hour_later(box, client, http, time):
    client.upload("item", "a.txt", b"a")
    time.seconds = 899
    client.upload("item", "b.txt", b"b")
    assert client.metadata("item").json() == {}
    assert http.get(f"{box.archive.url}/download/item/a.txt").status_code == 503
    time.seconds = 900
    assert client.files("item") == ["a.txt"]
    time.seconds = 1799
    assert client.files("item") == ["a.txt", "b.txt"]


def test_a_capture_shows_hours_later(box, client, time):
    url = client.capture(DOCUMENTS[0])["original_url"]
    time.seconds = 12 * HOUR
    assert client.cdx(url).json() == []
    time.seconds = DAY
    assert client.cdx(url).json()[1][2] == url


def test_the_scrape_api_ignores_the_cursor_when_given_a_count(box, client, time):
    for number in range(150):
        box.archive.add_item(f"item{number:03}")
    box.archive.scrape_page_size = 100
    first = client.scrape(count=100)
    assert client.scrape(count=100, cursor=first["cursor"]) == first
    assert client.scrape(cursor=first["cursor"])["count"] == 50


def test_only_the_same_bytes_in_the_same_place_count_as_sent_twice(box, client, http, time):
    commit = (
        '{"key": "header", "value": {"summary": "add"}}\n'
        '{"key": "file", "value": {"path": "a.txt", "content": "%s"}}'
    )
    for content in ("AAAA", "BBBB", "BBBB"):
        client.upload("item", "a.txt", content)
        box.portal.set_file(DOCUMENTS[0], content.encode())
        url = client.capture(DOCUMENTS[0])["original_url"]
        http.post(
            f"{box.hub.url}/api/datasets/{box.hub.repo_id}/commit/main",
            content=commit % content,
            headers={"Authorization": f"Bearer {box.hub.token}"},
        )
        time.seconds += DAY
    assert box.sent_twice == {"item/a.txt": 1, url: 1, "a.txt": 1}
