"""`doctor --trial` proves each service with one GR, and leaves only what it announced."""

import pytest

from gr_pipeline.checkup.doctor import Doctor
from tests.stand_ins import replies
from tests.stand_ins.messages import Reply
from tests.support.rows import row_of


@pytest.fixture
def documents(me):
    return me.publish(3, newest=me.clock.today())


def trial(me, **options):
    return Doctor(me.context()).run(trial=True, **options)


def with_verdict(result, verdict):
    return [row["check"] for row in result.tables["checks"] if row["verdict"] == verdict]


def test_it_passes_and_leaves_only_what_it_announced(me, box, documents):
    me.unset("GR_NO_EXTRACT")
    me.put(row_of(documents[1]))
    before = me.files()
    typed = me.type("doctor", "--trial", "--json")
    assert (typed.code, typed.json["counters"]) == (0, {"ok": 19, "off": 0, "failed": 0}), typed.out
    ((identifier, item),), (capture,) = box.archive.items.items(), box.wayback.captures
    (path,) = box.hub.commits[-1].added
    assert (item.metadata["collection"], len(box.archive.patches)) == ("test_collection", 1)
    assert capture.timestamp in item.metadata["wayback_url"]
    assert [*item.files.values(), bytes(box.hub.files[path])] == [documents[0].content] * 2
    assert path.startswith("LFS/runs/trial/") and not identifier.startswith("in.gov")
    assert me.files() == before
    first_line = typed.err.splitlines()[0]
    assert identifier in first_line and path in first_line
    assert typed.json["notes"][-1].startswith("Still unproved: that the account may add to maharashtragr")


def test_a_dry_run_only_says_what_would_stay(me, box, documents):
    assert "It leaves behind" in trial(me, dry_run=True).notes[0]
    assert (box.archive.items, box.wayback.captures, box.hub.commits, me.files()) == ({}, [], [], {})


def always(service, route, reply):
    return lambda me: getattr(me.box, service).fail(route, reply, times=None)


def blocked_after_one_pdf(me):
    me.box.portal.fail("pdf", replies.FIREWALL_PAGE, skip=1, times=None)


FAULTS = [
    ("pdf", always("portal", "pdf", replies.FIREWALL_PAGE), "this machine is blocked"),
    ("trial download", blocked_after_one_pdf, "another network"),
    ("keys", lambda me: me.env.update(IA_SECRET_KEY="wrong-key"), "IA_SECRET_KEY"),
    ("trial upload", always("archive", "put", replies.S3_BAD_SECRET), "account/s3.php"),
    ("trial commit", always("hub", "commit", 403), "HF_TOKEN"),
    ("trial capture", always("wayback", "save", replies.spn_error("blocked-url", "No.")), "info@archive.org"),
    ("trial item change", always("archive", "patch", 403), "account/s3.php"),
    (
        "trial capture checksum",
        always("wayback", "replay", Reply.edited(lambda body: body[::-1])),
        "other bytes",
    ),
]


@pytest.mark.parametrize(("step", "cause", "remedy"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_each_fault_fails_its_own_step_with_a_remedy(me, documents, step, cause, remedy):
    cause(me)
    result = trial(me)
    assert (result.exit_code, with_verdict(result, "failed")) == (1, [step])
    assert remedy in result.errors[0].message
    assert all(name in result.notes[1] for name in with_verdict(result, "skipped"))
    assert (me.ledger_bytes, me.workspace.history.exists()) == ({}, False)


def test_what_does_not_show_yet_is_named_as_unproved(me, box, documents):
    box.archive.ingest_lag = True
    box.wayback.fail("replay", 404, times=None)
    result = trial(me)
    unproved = ["trial item checksum", "trial capture checksum"]
    assert (result.status, with_verdict(result, "unproved")) == ("ok", unproved)
    assert all(name in result.notes[-1] for name in (*unproved, "trial item change"))


def test_each_trial_captures_another_gr_and_an_existing_capture_proves_nothing(me, box, documents):
    box.wayback.add_capture(box.portal.url_of(documents[0]))
    box.wayback.add_capture(box.portal.url_of(documents[2]))
    assert "trial capture" in with_verdict(trial(me), "ok")
    assert "trial capture" in with_verdict(trial(me), "unproved")
    assert len(box.wayback.captures) == 3
