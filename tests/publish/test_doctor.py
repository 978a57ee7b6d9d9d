"""`doctor` finds each fault, names a remedy, and changes nothing."""

import os
from pathlib import Path

import pytest

from gr_pipeline.checkup.doctor import Doctor
from tests.stand_ins import replies
from tests.stand_ins.messages import Reply
from tests.support.syncing import write


@pytest.fixture(autouse=True)
def _portal_with_two_departments(me):
    me.publish(2, departments=("05", "07"))


def not_ok(me):
    rows = Doctor(me.context()).run().tables["checks"]
    return {row["check"]: (row["verdict"], row["finding"]) for row in rows if row["verdict"] != "ok"}


def test_a_sound_set_up_passes_and_nothing_is_written_anywhere(me, box):
    me.publish(24, departments=("05", "07"), seed=1)  # so that each has a second page
    places = (me.root, Path(os.environ["HF_HOME"]))
    before = [sorted(place.rglob("*")) for place in places]
    typed = me.type("doctor", "--json")
    assert (typed.code, typed.json["counters"]) == (0, {"ok": 11, "off": 0, "failed": 0})
    assert [sorted(place.rglob("*")) for place in places] == before
    sent = [request for service in (box.wayback, box.archive, box.hub) for request in service.requests]
    assert {(request.method, request.route) for request in sent} == {
        ("GET", route) for route in ("user", "cdx", "metadata", "auth_check")
    }
    assert (box.portal.violations, box.hub.token in typed.out) == ([], False)


FAULTS = {
    "ledger": (lambda me: write(me, "import/grinfo/2026.jsonl", b"{cut"), "validate"),
    "workspace": (lambda me: me.workspace.ledger.rmdir(), "gr-pipeline init"),
    "disk": (lambda me: me.env.update(GR_MAX_DOWNLOAD_MB="999999999"), "GR_MAX_DOWNLOAD_MB"),
    "portal": (lambda me: me.box.portal.stop(), "GR_PORTAL_URL"),
    "department": (lambda me: me.box.portal.withheld.update(("05", "07")), "GR_FRONT_LIST_ONLY"),
    "pdf": (lambda me: me.box.portal.fail("pdf", replies.FIREWALL_PAGE, times=None), "is blocked"),
    "cdx": (lambda me: me.box.wayback.fail("cdx", 503, times=None), "GR_WAYBACK_URL"),
    "keys": (lambda me: me.env.update(IA_SECRET_KEY="wrong-key"), "IA_SECRET_KEY"),
    "archive.org": (lambda me: me.box.archive.stop(), "GR_ARCHIVE_URL"),
    "dataset": (lambda me: setattr(me.box.hub, "read_only", True), "write access"),
}


@pytest.mark.parametrize("check", FAULTS)
def test_each_fault_fails_its_own_check_with_a_remedy(me, check):
    cause, remedy = FAULTS[check]
    cause(me)
    result = Doctor(me.context()).run()
    assert (result.exit_code, [error.subject for error in result.errors]) == (1, [check])
    assert remedy in result.errors[0].message


def test_a_withheld_listing_is_noticed_when_the_front_list_has_one_department(me, box):
    for document in box.portal.documents:
        if document.department == "07":
            box.portal.unlist(document)
    assert not_ok(me) == {}
    box.portal.withheld.update(("05", "07"))
    assert not_ok(me)["department"][0] == "failed"


def test_parts_that_are_not_set_up_are_off_and_are_not_contacted(me, box):
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY", "HF_TOKEN", "GR_HF_REPO")
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    box.portal.withheld.update(("05", "07"))
    verdicts = {check: verdict for check, (verdict, _) in not_ok(me).items()}
    assert verdicts == dict.fromkeys(("department", "keys", "cdx", "dataset"), "off")
    assert (box.hub.requests, box.wayback.requests) == ([], [])


def test_a_dataset_without_a_token_is_a_fault(me):
    me.unset("HF_TOKEN")
    assert not_ok(me)["dataset"][0] == "failed"


def test_one_missing_pdf_is_no_fault(me, box):
    box.portal.fail("pdf", 404)
    assert not_ok(me) == {}


def test_an_archive_that_denies_everything_fails(me, box):
    box.archive.fail("metadata", Reply.json({}), times=None)
    assert "does not describe the collection" in not_ok(me)["archive.org"][1]


def test_an_item_that_the_ledger_names_is_read(me, box):
    me.daily(limit=1)
    me.daily(limit=0)  # which verifies it
    (identifier,) = box.archive.items
    assert not_ok(me) == {}
    box.archive.items.clear()
    assert f"shows none of {identifier}" in not_ok(me)["archive.org"][1]
