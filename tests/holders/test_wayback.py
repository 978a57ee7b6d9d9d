"""The Wayback stage, and the faults that people have reported of Save Page Now and CDX."""

from types import SimpleNamespace

import pytest

from gr_pipeline.errors import RecordFault, StopStage
from gr_pipeline.holders.clients import wayback_client
from gr_pipeline.ledger.record import State
from gr_pipeline.stages.workflow import Workflow
from tests.stand_ins import Reply, credentials, replies
from tests.support.rows import kinds


@pytest.fixture
def downloaded(me):
    def prepare(count=1):
        documents = me.publish(count)
        me.run("daily", "gr-site")
        return documents

    return prepare


def capture(me, mode="daily"):
    return me.run(mode, "wayback")


def attempts(me):
    return {record.attempts("wayback") for record in me.records.values()}


def about(gr):
    return lambda request: gr.code in request.form.get("url", "")


def test_an_existing_capture_is_reused_but_not_one_of_an_error_page(me, downloaded):
    held, missed = downloaded(2)
    me.box.wayback.add_capture(me.box.portal.url_of(held), timestamp="20240112102613")
    me.box.wayback.add_capture(me.box.portal.url_of(missed), b"gone", status="404", mimetype="text/html")
    capture(me)
    assert [request.form["url"] for request in me.box.wayback.requests_to("save")] == [
        me.record(missed).source_url
    ]
    row = me.record(held)
    assert (row.wayback.archive_time, row.wayback.archive_sha1) == ("2024-01-12 10:26:13", row.download.hash)


@pytest.mark.parametrize(("allowed", "peak"), [(1, 1), (3, 3), (12, 3)])
def test_captures_overlap_up_to_the_services_limit(me, downloaded, allowed, peak):
    downloaded(peak + 2)
    me.box.wayback.concurrency_limit, me.box.wayback.capture_seconds = allowed, 0.4
    assert capture(me).counters["wayback_captured"] == me.box.wayback.count("save") == peak + 2
    assert me.box.wayback.peak_jobs == peak


@pytest.mark.parametrize("route", ["user", "save"])
def test_bad_keys_stop_the_stage_after_one_request(me, downloaded, route):
    downloaded(5)
    me.box.wayback.fail(route, replies.SPN_LOGIN_REQUIRED, times=None)
    result = capture(me)
    assert (result.exit_code, kinds(result), me.box.wayback.count(route)) == (3, ["bad_keys"], 1)
    assert "IA_ACCESS_KEY and IA_SECRET_KEY" in result.errors[0].message
    assert credentials.SECRET_KEY not in result.model_dump_json()
    assert {record.state for record in me.records.values()} == {State.DOWNLOAD_SUCCESS}
    assert attempts(me) == {0}


def test_a_spent_quota_stops_the_stage_at_once(me, downloaded):
    downloaded(6)
    me.box.wayback.daily_quota = 2
    result = capture(me)
    assert (result.status, me.box.wayback.count("save")) == ("partial", 3)
    assert kinds(capture(me)) == ["daily_quota"]
    assert me.box.wayback.count("save") == 3


@pytest.mark.parametrize("reply", [replies.SPN_URL_CAP, replies.SPN_URL_CAP_HTML, replies.SPN_SAME_SNAPSHOT])
def test_one_urls_cap_defers_that_record_alone(me, downloaded, reply):
    capped, other = downloaded(2)
    me.box.wayback.fail("save", reply, when=about(capped))
    result = capture(me)
    assert (result.status, result.counters["wayback_deferred"], me.box.wayback.count("status")) == (
        "ok",
        1,
        1,
    )
    assert (me.record(capped).attempts("wayback"), me.record(other).wayback.ok) == (0, True)
    assert capture(me).counters["wayback_due"] == 0
    me.wait(days=1)
    assert capture(me).counters["wayback_captured"] == 1


def test_one_urls_cap_is_answered_from_cdx_when_it_can_be(me, downloaded):
    (gr,) = downloaded()
    me.box.wayback.on("save", lambda request: me.box.wayback.add_capture(request.form["url"]))
    me.box.wayback.fail("save", replies.SPN_URL_CAP)
    capture(me)
    assert "20240112102613" in me.record(gr).wayback.url


def test_a_job_that_stays_pending_times_out_and_the_retry_asks_cdx(me, downloaded):
    (gr,) = downloaded()
    me.env["GR_CAPTURE_SECONDS"] = "0.3"
    me.box.wayback.fail("status", replies.SPN_PENDING, times=None, applied=True)
    assert (kinds(capture(me)), attempts(me)) == (["capture_timeout"], {0})
    polls = me.box.wayback.count("status")
    capture(me, "weekly")
    assert me.record(gr).wayback.ok
    assert (me.box.wayback.count("save"), me.box.wayback.count("status")) == (1, polls)


def test_unknown_codes_are_stored_as_received_and_ten_stop_the_stage(me, downloaded):
    downloaded(11)
    me.box.wayback.fail("save", replies.SPN_UNREACHABLE, times=None)
    assert (capture(me).status, me.box.wayback.count("save"), attempts(me)) == ("partial", 10, {0})
    assert sum(record.wayback.error.startswith("error:no-captures") for record in me.records.values()) == 10


def test_a_save_that_seemed_to_fail_is_found_without_a_second_submit(me, downloaded):
    (gr,) = downloaded()
    me.box.wayback.fail("save", 523, applied=True)
    assert (kinds(capture(me)), me.record(gr).state) == (["http_523"], State.WAYBACK_UPLOAD_FAILED)
    capture(me, "weekly")
    assert (me.record(gr).state, me.box.wayback.count("save")) == (State.WAYBACK_UPLOADED, 1)


def test_captures_queued_for_hours_are_deferred_and_a_series_stops_the_stage(me, downloaded):
    downloaded(11)
    me.box.wayback.fail("save", replies.SPN_QUEUED, times=None)
    result = capture(me)
    assert (result.status, result.counters["wayback_deferred"], attempts(me)) == ("partial", 10, {0})
    assert len({request.form["url"] for request in me.box.wayback.requests_to("save")}) == 10
    assert (me.box.wayback.count("save"), me.box.wayback.count("status")) == (10, 0)


def test_a_429_from_cdx_marks_no_record(me, downloaded):
    downloaded(4)
    me.box.wayback.fail("cdx", replies.too_many_requests())
    result = capture(me)
    assert (result.counters["wayback_captured"], kinds(result), me.box.wayback.count("save")) == (4, [], 4)


def test_a_429_from_cdx_holds_back_lookups_and_captures_for_a_minute(me, monkeypatch):
    me.env["GR_PACE"], now, lookups, held = "1", [0.0], [], []
    monkeypatch.setattr("gr_pipeline.net.pacing.time", SimpleNamespace(monotonic=lambda: now[0]))
    context = me.context()

    def sleep(seconds):
        if seconds > 0:
            held.append((seconds, wayback_client(context).is_held))
            now[0] += seconds

    monkeypatch.setattr(context.stop, "sleep", sleep)
    me.box.wayback.on("cdx", lambda _: lookups.append(now[0]))
    me.box.wayback.fail("cdx", replies.too_many_requests())
    for _ in range(2):
        wayback_client(context).find("https://portal.invalid/1.pdf")
    assert (lookups, held) == ([0, 60, 62.5], [(60, True), (2.5, False)])


@pytest.mark.parametrize("delay", [replies.too_many_requests(), Reply.slow(0.3)], ids=["429", "slow reply"])
def test_submits_that_were_kept_back_do_not_leave_together(me, downloaded, delay):
    """They would, if each took its turn first and waited afterwards."""
    downloaded(4)
    me.env["GR_PACE"], unused_turns = "0.005", []
    context, wayback = me.context(), me.box.wayback
    turns = context.limits.of(wayback.url, "submits").last_turns
    wayback.on("save", lambda _: unused_turns.append(len(turns) - wayback.count("save")))
    wayback.fail("save", delay)
    Workflow(context, "daily", "wayback").run()
    assert set(unused_turns) == {0}


def test_a_lookup_that_fails_cancels_no_capture(me, downloaded):
    downloaded()
    me.box.wayback.fail("cdx", Reply.html("<html>Temporarily offline</html>"), times=None)
    assert (kinds(capture(me)), me.box.wayback.count("save")) == ([], 1)


def test_a_cdx_scan_yields_every_row_once_and_a_repeated_key_is_an_error(me, monkeypatch):
    monkeypatch.setattr("gr_pipeline.holders.wayback.client.SCAN_PAGE_SIZE", 3)
    urls = [f"https://portal.invalid/{number}.pdf" for number in range(5)]
    for url in urls:
        me.box.wayback.add_capture(url)
    wayback = wayback_client(me.context())
    first, key = wayback.scan("portal.invalid/", None)
    second, end = wayback.scan("portal.invalid/", key)
    assert ([found.original for found in first + second], end) == (urls, None)
    assert all("urlkey" in request.query["fl"] for request in me.box.wayback.requests)
    fields = me.box.wayback.requests[0].query["fl"].split(",")
    me.box.wayback.fail("cdx", Reply.json([fields, [], [key]]))
    with pytest.raises(StopStage, match="resume_key_repeated"):
        wayback.scan("portal.invalid/", key)


def test_a_stored_link_survives_an_index_that_does_not_show_it_yet(me):
    (gr,) = me.publish(1)
    me.box.wayback.cdx_lag = True
    me.daily()
    link = me.record(gr).wayback.url
    me.weekly()
    assert me.record(gr).wayback.url == link != ""
    assert me.box.wayback.unknown == []  # the availability API is never asked


@pytest.mark.parametrize(
    ("route", "reply"),
    [
        ("save", replies.SPN_SESSION_LIMIT),
        ("save", replies.SPN_HOST_PAUSED),
        ("save", 429),
        ("status", 502),
        ("user", 502),
    ],
)
def test_a_busy_service_is_waited_for_within_the_same_attempt(me, downloaded, route, reply):
    downloaded()
    me.box.wayback.fail(route, reply, times=2)
    assert (capture(me).errors, len(me.box.wayback.captures), attempts(me)) == ([], 1, {1})


def test_a_captured_error_page_is_no_success(me, downloaded):
    (gr,) = downloaded()
    me.box.wayback.fail("status", Reply.edited(lambda body: body.replace(b'status": 200', b'status": 404')))
    (error,) = capture(me).errors
    assert ("captured_http_404" in error.message, me.record(gr).wayback.url) == (True, "")


def test_a_404_for_wayback_alone_spends_no_attempt(me, downloaded):
    downloaded()
    me.box.wayback.fail("status", replies.SPN_NOT_FOUND, times=None)
    for _ in range(3):
        assert kinds(capture(me, "weekly")) == ["wayback_shut_out"]
        me.wait(weeks=1)
    assert attempts(me) == {0}
    assert me.box.wayback.count("save") == 3


def test_captures_may_start_close_together_but_never_seven_in_a_minute(me, monkeypatch):
    me.env["GR_PACE"], now, starts = "1", [0.0], []
    monkeypatch.setattr("gr_pipeline.net.pacing.time", SimpleNamespace(monotonic=lambda: now[0]))
    context = me.context()
    monkeypatch.setattr(context.stop, "sleep", lambda seconds: now.insert(0, now[0] + max(seconds, 0)))
    me.box.wayback.on("save", lambda _: starts.append(now[0]))
    me.box.wayback.fail("save", replies.SPN_NOT_FOUND, times=None)
    for _ in range(8):
        with pytest.raises(RecordFault):
            wayback_client(context).capture("https://portal.invalid/1.pdf")
    assert starts == [0, 5, 10, 15, 20, 25, 60, 65]
