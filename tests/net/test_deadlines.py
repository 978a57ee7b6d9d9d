"""Replies that never end: each has a deadline and a size limit, and the time budget ends any wait."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from gr_pipeline.errors import Failure, ServiceFailure
from gr_pipeline.net.http import LEAST_DOWNLOAD_RATE, Deadline
from gr_pipeline.net.stop_signal import StopSignal
from tests.net.clocks import SkippingClock
from tests.stand_ins import Reply
from tests.support.archivist import PROGRAM
from tests.support.requests_of import call
from tests.support.rows import kinds
from tests.support.syncing import add_pdfs

DRIPS = {"body": Reply.dripping(0.02), "headers": Reply.dripping_headers(0.02)}
# The console script, with a clock that SIGUSR1 puts a day ahead.
WITH_SKIPPING_CLOCK = f"""
import runpy, signal, time
real, days = time.monotonic, []
time.monotonic = lambda: real() + 86_400 * len(days)
signal.signal(signal.SIGUSR1, lambda *_: days.append(1))
runpy.run_path({PROGRAM!r}, run_name="__main__")
"""


@pytest.fixture
def drip(monkeypatch):
    """Makes the next replies on a route drip without end. Soon after each has begun, time skips ahead."""
    clock = SkippingClock(monkeypatch)

    def start(service, route, part, times=1, seconds=1000):
        last = service.count(route) + times

        def skip_soon(_request):
            if service.count(route) <= last:
                threading.Timer(0.05, clock.skip, [seconds]).start()

        service.fail(route, DRIPS[part], times=times)
        service.on(route, skip_soon)

    return start


@pytest.mark.parametrize("part", DRIPS)
@pytest.mark.parametrize("name", ["listing", "metadata", "download", "cdx", "repo_info", "commit"])
def test_a_drip_is_given_up_and_the_request_is_made_again(me, drip, name, part):
    request = call(me, name)
    drip(request.service, name, part)
    assert request.make()


@pytest.mark.parametrize("part", DRIPS)
@pytest.mark.parametrize("name", ["pdf", "put", "patch", "save"])
def test_a_drip_is_a_timeout(me, drip, name, part):
    request = call(me, name)
    drip(request.service, name, part)
    with pytest.raises(ServiceFailure) as failure:
        request.make()
    assert (failure.value.code, request.service.count(name)) == ("timeout", 1)
    files = me.files()
    time.sleep(0.1)
    assert me.files() == files


def test_a_xet_commit_that_never_ends_is_given_up(me, drip):
    add_pdfs(me, 1)
    drip(me.box.hub, "xet_write_token", "body", times=10)
    assert "went on by LFS" in me.type("sync-hf", "--json").json["warnings"][0]


@pytest.mark.parametrize("part", DRIPS)
def test_dripping_pdfs_keep_no_other_back(me, drip, part):
    me.publish(6)
    drip(me.box.portal, "pdf", part, times=2)
    result = me.run("daily", "gr-site")
    assert (set(kinds(result)), sum(row.download.ok for row in me.records.values())) == ({"timeout"}, 4)


def test_a_download_may_outlast_the_timeout_only_while_it_keeps_the_least_rate(monkeypatch):
    clock = SkippingClock(monkeypatch)

    def blocks():
        for size in [10**8, *[LEAST_DOWNLOAD_RATE * 400] * 5, *[1] * 9]:
            clock.skip(400)
            yield b"x" * size

    taken = []
    with pytest.raises(ServiceFailure, match="under 5,000 bytes a second"):
        taken.extend(map(len, Deadline(StopSignal(), 1000).download(blocks())))
    assert taken.count(1) in (2, 3)  # the third is late, and may arrive before that is seen


@pytest.mark.parametrize("huge", [Reply.huge(1_200_000_000), Reply.huge()], ids=["declared", "endless"])
@pytest.mark.parametrize("name", ["metadata", "put", "cdx", "paths_info", "commit", "lfs_put"])
def test_a_huge_reply_is_refused_once(me, name, huge):
    request = call(me, name)
    request.service.fail(name, huge, times=None)
    with pytest.raises(Failure) as failure:
        request.make()
    assert (failure.value.code, request.service.count(name)) == ("reply_too_large", 1)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["xet_write_token", "cas_xorb", "cas_shard"])
def test_a_huge_reply_to_xet_is_given_up_and_the_files_go_by_lfs(me, route):
    pdfs = add_pdfs(me, 1)
    me.box.hub.fail(route, Reply.huge(2_000_000_000))
    typed = me.shell("sync-hf", "--json")
    assert (typed.code, "too large" in typed.json["warnings"][0]) == (0, True)
    assert pdfs.items() <= me.box.hub.files.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "service", "route", "part"),
    [
        ("sync-hf", "hub", "repo_info", "body"),
        ("sync-hf --backend lfs", "hub", "lfs_put", "headers"),
        ("sync-hf --backend xet", "hub", "xet_write_token", "body"),
        ("adopt", "archive", "scrape", "body"),
        ("audit --remote", "hub", "paths_info", "body"),
        ("audit --remote", "archive", "metadata", "headers"),
    ],
)
def test_the_time_budget_ends_the_program(me, command, service, route, part):
    me.publish(2)
    me.daily()
    me.env["GR_TIMEOUT_SECONDS"] = "1000000"  # so that nothing else can end it
    service, has_begun = getattr(me.box, service), threading.Event()
    service.fail(route, DRIPS[part], times=None)
    service.on(route, lambda _: has_begun.set())
    words = [sys.executable, "-c", WITH_SKIPPING_CLOCK, *command.split(), "--time-budget", "1h"]
    with subprocess.Popen(words, env=os.environ | me.env) as process:
        try:
            assert has_begun.wait(300)
            process.send_signal(signal.SIGUSR1)
            assert process.wait(300) >= 0
        finally:
            process.kill()


@pytest.mark.parametrize(("budget", "grace"), [(4, 2), (100, 10), (5 * 3600, 60)])
def test_the_grace_suits_the_budget(budget, grace):
    stop = StopSignal()
    with stop.during_run(budget):
        assert stop.grace == grace


@pytest.mark.parametrize(("service", "route"), [("portal", "listing"), ("wayback", "cdx")])
def test_the_time_budget_ends_a_workflow(me, drip, service, route):
    me.publish(1)
    me.env["GR_TIMEOUT_SECONDS"] = "1000000"  # so that nothing else can end it
    service = getattr(me.box, service)
    drip(service, route, "headers", seconds=86_400)
    me.daily(time_budget="1h")
    assert (service.count(route), me.box.archive.uploads) == (1, [])
