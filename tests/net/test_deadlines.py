"""Replies that never end: each has a deadline and a size limit, and the time budget ends any wait."""

import time

import pytest

from gr_pipeline.errors import Failure, ServiceFailure
from gr_pipeline.net.http import LEAST_DOWNLOAD_RATE, Deadline
from gr_pipeline.net.stop_signal import StopSignal
from tests.stand_ins import Reply
from tests.support.requests_of import call
from tests.support.rows import kinds
from tests.support.syncing import add_pdfs

DRIPS = {"body": Reply.dripping(0.02), "headers": Reply.dripping_headers(0.02)}


@pytest.mark.parametrize("drip", DRIPS)
@pytest.mark.parametrize("name", ["listing", "metadata", "download", "cdx", "repo_info", "commit"])
def test_a_drip_is_given_up_and_the_request_is_made_again(me, name, drip):
    me.env["GR_TIMEOUT_SECONDS"] = "0.5"
    request = call(me, name)
    request.service.fail(name, DRIPS[drip])
    assert request.make()


@pytest.mark.parametrize("drip", DRIPS)
@pytest.mark.parametrize("name", ["pdf", "put", "patch", "save"])
def test_a_drip_is_a_timeout(me, name, drip):
    me.env["GR_TIMEOUT_SECONDS"] = "0.3"
    request = call(me, name)
    request.service.fail(name, DRIPS[drip], times=None)
    with pytest.raises(ServiceFailure) as failure:
        request.make()
    assert (failure.value.code, request.service.count(name)) == ("timeout", 1)
    files = me.files()
    time.sleep(0.1)
    assert me.files() == files


def test_a_xet_commit_that_never_ends_is_given_up(me):
    me.env["GR_TIMEOUT_SECONDS"] = "0.2"
    add_pdfs(me, 1)
    me.box.hub.fail("xet_write_token", DRIPS["body"], times=None)
    assert "went on by LFS" in me.type("sync-hf", "--json").json["warnings"][0]


@pytest.mark.parametrize("drip", DRIPS)
def test_dripping_pdfs_keep_no_other_back(me, drip):
    me.env["GR_TIMEOUT_SECONDS"] = "0.5"
    me.publish(12)
    me.box.portal.fail("pdf", DRIPS[drip], times=4)  # more than are fetched at once
    result = me.run("daily", "gr-site")
    assert (set(kinds(result)), sum(row.download.ok for row in me.records.values())) == ({"timeout"}, 8)


def test_a_download_may_outlast_the_timeout_only_while_it_keeps_the_least_rate():
    def blocks():
        for size in [10**7, *[LEAST_DOWNLOAD_RATE] * 22, *[1] * 60]:
            time.sleep(0.05)
            yield b"x" * size

    taken = []
    with pytest.raises(ServiceFailure):
        taken.extend(map(len, Deadline(StopSignal(), 1).download(blocks())))
    assert 23 <= len(taken) < 50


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
    ("command", "service", "route", "drip"),
    [
        ("sync-hf", "hub", "repo_info", "body"),
        ("sync-hf --backend lfs", "hub", "lfs_put", "headers"),
        ("sync-hf --backend xet", "hub", "xet_write_token", "body"),
        ("adopt", "archive", "scrape", "body"),
        ("audit --remote", "hub", "paths_info", "body"),
        ("audit --remote", "archive", "metadata", "headers"),
    ],
)
def test_the_time_budget_ends_the_program(me, command, service, route, drip):
    me.publish(2)
    me.daily()
    service = getattr(me.box, service)
    service.requests.clear()
    service.fail(route, DRIPS[drip], times=None)
    me.shell(*command.split(), "--time-budget", "4s", timeout=60)
    assert time.monotonic() - service.requests_to(route)[0].time < 12


@pytest.mark.parametrize(("budget", "grace"), [(4, 2), (100, 10), (5 * 3600, 60)])
def test_the_grace_suits_the_budget(budget, grace):
    stop = StopSignal()
    with stop.during_run(budget):
        assert stop.grace == grace


@pytest.mark.slow
@pytest.mark.parametrize(("service", "route"), [("portal", "listing"), ("wayback", "cdx")])
def test_the_time_budget_ends_a_workflow(me, service, route):
    me.publish(1)
    service = getattr(me.box, service)
    service.fail(route, DRIPS["headers"], times=None)
    me.daily(time_budget="4s")
    assert time.monotonic() - service.requests_to(route)[0].time < 10
