"""`status --check` rings on the second day of an outage, however few GRs it holds up."""

import pytest

from gr_pipeline.reading.status import Status
from tests.stand_ins import replies
from tests.support.rows import inherited_upload, kinds

OUTAGES = {
    "download": ("portal", "pdf", 503),
    "wayback": ("wayback", "save", replies.SPN_UNREACHABLE),
    "archive": ("archive", "put", replies.S3_INTERNAL_ERROR),
}


@pytest.fixture(autouse=True)
def no_dataset(me):
    me.unset("GR_HF_REPO")


def fail(me, stage, **options):
    service, route, reply = OUTAGES[stage]
    getattr(me.box, service).fail(route, reply, times=None, **options)


def check(me):
    return Status(me.context()).run(check=True)


def day(me, new=0):
    """Whether the alarm rings after the next daily run, which exits 0."""
    me.wait(days=1)
    me.publish(new, seed=len(me.box.portal.documents))
    assert me.daily().exit_code == 0
    return "stage_failing" in kinds(check(me))


@pytest.mark.parametrize("stage", OUTAGES)
def test_it_rings_on_the_second_day_and_stops_when_the_service_is_back(me, stage):
    day(me, new=1)
    fail(me, stage)
    assert (day(me, new=1), day(me)) == (False, True)
    assert [it.message.split()[1] for it in check(me).errors] == [stage]
    me.box.clear_faults()
    assert not day(me)


def test_one_failed_run_does_not_ring_as_time_passes_or_when_repeated_at_once(me):
    fail(me, "archive")
    day(me, new=1)
    me.daily()
    me.wait(days=3)
    assert kinds(check(me)) == []


def test_a_grs_own_404_does_not_ring(me):
    day(me, new=1)
    gr, _witness = me.publish(2, seed=9)
    me.box.portal.set_file(gr, None)
    assert [day(me) for _ in range(3)] == [False] * 3


def test_one_gr_that_always_fails_does_not_ring_over_a_weekend_if_another_has_worked(me):
    (gr,) = me.publish(1, seed=9)
    fail(me, "archive", when=lambda request: gr.code in request.path)
    assert [day(me, new) for new in (1, 0, 0)] == [False] * 3


def test_work_on_the_backlog_does_not_silence_it(me):
    (old,) = me.publish(1, seed=9)
    me.put(inherited_upload(me, old))
    fail(me, "archive")
    day(me, new=1)
    assert me.weekly().counters["archive_linked"] == 1
    assert day(me)


def test_a_success_under_a_clock_that_was_ahead_does_not_silence_it(me):
    me.wait(days=400)
    day(me, new=1)
    me.wait(days=-400)
    fail(me, "archive")
    assert (day(me, new=1), day(me)) == (False, True)
