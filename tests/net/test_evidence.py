"""After a surprise, the report alone shows what the service answered, and it holds no secret."""

import json
import os
import shutil
from pathlib import Path

import pytest

from gr_pipeline.checkup.doctor import Doctor
from gr_pipeline.errors import scrub, without_paths
from gr_pipeline.net.evidence import BODY_START, FOLDER, evidence_of
from gr_pipeline.result import Result
from gr_pipeline.workspace.run_files import PastRun
from tests.sources.sites import KEY, OpenStatesSite, keeping
from tests.stand_ins import Reply, credentials, replies
from tests.support.monitor import Monitor
from tests.support.rows import kinds
from tests.support.syncing import add_pdfs, sync

COOKIE, SIGNATURE, ADDRESS = "gingerbreadman", "c2lnbmVk0042", "clerk@example.org"
SECRETS = (credentials.ACCESS_KEY, credentials.SECRET_KEY, credentials.HF_TOKEN, credentials.ACCOUNT)
SECRETS += (KEY, COOKIE, SIGNATURE, ADDRESS)
SETS_COOKIE = {"Set-Cookie": f"visit={COOKIE}; Path=/", "X-Served-By": "edge-7"}


def report_of(me, result):
    """The report of a run that has failed, checked for what every report must and must not hold."""
    (path,) = {error.evidence for error in result.errors} - {""}
    run_id = Path(path).stem
    assert me.type("runs", run_id, "--report").code == 0
    report = (me.workspace.logs / f"report-{run_id}.txt").read_text()
    assert (me.root / path).read_text() in report
    assert [secret for secret in (*SECRETS, str(me.root)) if secret in report] == []
    assert all(f"{name} " in report for name in ("Python", "gr-pipeline", "httpx", "huggingface_hub"))
    return report


def shows(report, *texts):
    assert [text for text in texts if text not in report] == []


def block_pdfs(me, count=1, status=403):
    me.publish(count)
    page = f"<html><h1>Gate 9 is closed</h1>Your visit is {COOKIE}. Write to {ADDRESS}.</html>"
    me.box.portal.fail("pdf", Reply.html(page, status, SETS_COOKIE), times=None)
    return me.run("daily", "gr-site")


@pytest.mark.parametrize("status", [200, 403])
def test_a_firewall_page_for_a_pdf(me, status):
    report = report_of(me, block_pdfs(me, status=status))
    shows(report, "> GET http", f"< HTTP {status}", "x-served-by: edge-7", "Gate 9 is closed", "mode: daily")


def test_save_page_now_answers_in_a_new_shape(me):
    me.publish(1)
    echo = f"LOW {credentials.ACCESS_KEY}:{credentials.SECRET_KEY}"
    reply = {"ticket": {"number": 77}, "you": echo, "user": credentials.ACCOUNT, "poll_token": SIGNATURE}
    me.box.wayback.fail("save", Reply.json(reply, headers=SETS_COOKIE), times=None)
    result = me.daily()
    assert kinds(result) == ["no_job_id"]
    shows(report_of(me, result), "/save\n", '{"ticket": {"number": 77}', "> authorization: [hidden]")


def test_an_upload_is_redirected_and_then_refused_with_an_explanation(me):
    me.publish(1)
    agent = f"internetarchive/5.7 (Linux; N; en; {SIGNATURE})"
    body = f"Items now need a rights field. Agent: {agent}, <AWSAccessKeyId>{COOKIE}</AWSAccessKeyId>"
    me.box.archive.fail("put", Reply.redirect(f"/item/a.pdf?Expires=9&Signature={SIGNATURE}", 307))
    me.box.archive.fail("put", Reply(400, body.encode()), times=None)
    report = report_of(me, me.daily())
    shows(report, "> PUT ", "< HTTP 307", "Expires=9", "< HTTP 400", "Items now need a rights field")
    shows(report, "x-archive-meta00-collection: maharashtragr", "> user-agent: [hidden]")


def test_the_hubs_store_refuses_a_signed_address(me):
    add_pdfs(me, 2)
    link = f"https://store.invalid/a?X-Amz-Credential={COOKIE}&amp;X-Amz-Signature={SIGNATURE}"
    body = f"<Error><Code>RegionRetired</Code><Uri>{link}</Uri>{credentials.HF_TOKEN}</Error>"
    me.box.hub.fail("lfs_put", Reply(400, body.encode()), times=None)
    shows(report_of(me, sync(me)), "of sync-hf", "> PUT ", "/lfs/objects/", "< HTTP 400", "RegionRetired")


def test_another_source_renames_its_fields(me):
    with OpenStatesSite() as site:
        keeping(me, site)
        reply = {"bills_v4": [], "next": f"/bills?page=2&apikey={KEY}", "owner": ADDRESS}
        site.fail("api", Reply.json(reply, headers={"X-Renewed-Token": SIGNATURE}), times=None)
        result = me.daily()
    shows(report_of(me, result), '{"bills_v4": []', "/bills?page=2", "> x-api-key: [hidden]")


def test_the_portal_sends_visitors_to_a_login_that_hangs_up(me):
    me.publish(1)
    login = Reply.redirect(f"{replies.OUTAGE_PATH}?login=1&sid={SIGNATURE}").with_headers(SETS_COOKIE)
    me.box.portal.fail("listing", login, times=None)
    me.box.portal.fail("outage", Reply.dropped(), times=None)
    result = me.run("daily", "gr-site")
    shows(
        report_of(me, result), "< HTTP 302", "?login=1", "> cookie: [hidden]", "ended by RemoteProtocolError"
    )


def test_a_secret_is_not_left_in_part_where_a_body_is_cut(me):
    me.publish(1)
    start = 'token="' + "x" * (BODY_START - 20) + '" '
    me.box.portal.fail("pdf", Reply(403, (start + credentials.SECRET_KEY).encode()), times=None)
    assert credentials.SECRET_KEY[:8] not in report_of(me, me.run("daily", "gr-site"))


def test_a_run_keeps_three_failures_of_a_kind_and_old_runs_are_pruned(me):
    folder = me.root / FOLDER
    folder.mkdir(parents=True)
    for age in range(35):
        (folder / f"{age}.txt").touch()
        os.utime(folder / f"{age}.txt", (1000 - age, 1000 - age))
    result = block_pdfs(me, 5)
    assert {path.stem for path in folder.iterdir()} == {result.run_id, *map(str, range(29))}
    assert (me.root / evidence_of(result.run_id)).read_text().count("=== http_403") == 3


def test_evidence_stays_out_of_the_dataset_and_the_ledger(me):
    result = block_pdfs(me)
    assert str(result.errors[0]).endswith(f"(evidence: import/logs/evidence/{result.run_id}.txt)")
    assert sync(me).status == "ok"
    assert [path for path, content in me.files().items() if b"Gate 9" in content] == [
        result.errors[0].evidence
    ]
    assert not any(b"Gate 9" in content for content in me.box.hub.files.values())
    assert b"evidence" not in b"".join(me.ledger_bytes.values())


@pytest.mark.parametrize("skip", [0, 2], ids=["in a check", "in the trial's stage"])
def test_the_doctor_keeps_evidence_too(me, skip):
    me.publish(1, newest=me.clock.today())
    me.box.portal.fail("pdf", replies.FIREWALL_PAGE, times=None, skip=skip)
    shows(report_of(me, Doctor(me.context()).run(trial=True)), "of doctor", "Your support ID")


def test_a_bug_keeps_the_last_replies(me, monkeypatch):
    me.publish(1)
    monkeypatch.setattr("gr_pipeline.holders.wayback.client.capture_of", lambda *_: 1 / 0)
    assert me.type("daily", "--no-prefect").code == 1
    assert me.type("runs", "last", "--report").code == 0
    (report,) = me.workspace.logs.glob("report-*.txt")
    shows(report.read_text(), "=== ZeroDivisionError", "/save/status/", '"status": "success"')
    assert str(Path(__file__).parent) not in report.read_text()  # which the log's traceback names


def test_a_run_without_failures_and_a_dry_run_keep_none(me):
    me.publish(1)
    me.daily()
    assert sync(me).status == "ok"  # it asks for a manifest, which is not there yet
    me.box.portal.fail("listing", 500, times=None)
    assert me.daily(dry_run=True).errors
    assert not (me.root / FOLDER).exists()


def test_a_fresh_clone_shows_a_runs_mode_and_first_errors(me):
    result = block_pdfs(me, 2)
    shutil.rmtree(me.workspace.lfs)
    shutil.rmtree(me.workspace.logs)
    (row,) = me.type("runs", "--json").json["tables"]["runs"]
    assert (row["command"], row["mode"], row["first_error"]) == (
        "job-gr-site",
        "daily",
        "http_403. A later run tries again.",
    )
    shown = me.type("runs", "last", "--json")
    assert (shown.code, shown.json["errors"]) == (0, [result.errors[0].model_dump()])
    assert "artifact `evidence-" in me.type("runs", "last", "--report").err
    assert me.type("runs", "--report").code == 2


def test_the_history_names_no_path_of_this_machine(me):
    result = Result(command="import-pdfs")
    result.problem("/media/disk/grs/a.pdf", "file_error", f"{me.root}/LFS/a.pdf is {ADDRESS}'s")
    (error,) = PastRun.of(result, None, me.clock.now(), [], me.root).first_errors
    assert (error.subject, error.message) == (".../a.pdf", "./LFS/a.pdf is [hidden]'s")
    assert without_paths("see https://example.org/a/b", me.root) == "see https://example.org/a/b"


def test_verbose_logs_each_request_of_every_client(me):
    me.publish(1)
    typed = me.type("daily", "--no-prefect", "--verbose", "--json")
    services = (me.box.portal, me.box.wayback, me.box.archive, me.box.hub)
    assert typed.err.count(" -> HTTP ") == sum(service.count() for service in services)
    assert (typed.json["status"], " PUT http" in typed.err) == ("ok", True)
    assert " -> HTTP " not in me.type("daily", "--no-prefect").err


def test_verbose_leaves_out_the_monitors_address(me):
    with Monitor() as monitor:
        me.env["GR_HEARTBEAT_URL"] = monitor.address
        typed = me.type("heartbeat", "--verbose")
        assert (monitor.count(), monitor.url in typed.out + typed.err) == (1, False)


@pytest.mark.parametrize(
    "form",
    [
        '{"accessToken": "%s", "exp": 1}',
        json.dumps('{"secret":"%s"}'),
        "{'cookies': ['a=%s']}",
        "/a?b=1&sig=%s&c=2",
        "/login?next=/a?access_token%%3D%s",
        "/a?h=%s0123456789",
        "https://user:%s@example.org/",
        "access=%s&-target=metadata",
        "Authorization: Bearer %s",
        "LOW abcdefgh:%s",
        "The API key %s is not valid",
        "<s3:SessionToken>%s</s3:SessionToken>",
        '<input type="hidden" name="n" value="%s0123456789abcdef">',
        "/upload/%sAAAAAAAAAAAAAAAAAAAAAAAA/part",
        "eyJhbGciOiJIUzI1NiJ9.%s.c2ln",
        "%s%%40example.org",
    ],
)
def test_what_looks_like_a_secret_is_hidden(form):
    assert SIGNATURE not in scrub(form % SIGNATURE)


@pytest.mark.parametrize(
    "text",
    [
        "bad_keys: Wayback refuses the keys. Set IA_ACCESS_KEY and IA_SECRET_KEY",
        '{"status_ext": "error:user-session-limit", "job_id": "spn2-0a1b2c3d4e5f60718293a4b5c6d7e8f9"}',
        "/cdx?url=https%3A%2F%2Fexample.org%2F202601251234567890.pdf&limit=-10",
        f'{{"author": "Finance", "oid": "{"0a1b" * 16}", "digest": "{"AB27" * 8}"}}',
        "<Code>SignatureDoesNotMatch</Code>",
    ],
)
def test_what_explains_a_failure_is_not(text):
    assert scrub(text) == text


@pytest.mark.slow
def test_a_run_under_prefect_keeps_evidence_and_logs_its_requests(me):
    me.publish(1)
    me.box.portal.fail("pdf", replies.FIREWALL_PAGE, times=None)
    typed = me.shell("job-gr-site", "--verbose", "--json")
    assert typed.err.count(" -> HTTP ") == me.box.portal.count()
    shows(report_of(me, Result.model_validate(typed.json)), "Your support ID is: 1234567890")
