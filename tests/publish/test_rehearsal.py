"""The real workflow files' steps, each job in a fresh clone of a local remote, against the sandbox."""

import os
import signal
import subprocess
import threading
from datetime import timedelta

import pytest

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.holders import HOLDERS
from gr_pipeline.ledger.transitions import failed
from gr_pipeline.ledger.versions import verified_copies
from tests.sources.sites import CONTACT, EdgarSite, GovInfoSite
from tests.stand_ins.api_site import KEY
from tests.support.clones import PLAIN_GIT, Remote
from tests.support.monitor import Monitor
from tests.support.real_data import CHECKOUT
from tests.support.rows import inherited_upload, item_of, new_row, row_of
from tests.support.runner import Actions
from tests.support.syncing import under

pytestmark = pytest.mark.slow
YEAR = "import/grinfo/2026.jsonl"


@pytest.fixture
def remote(box, tmp_path):
    os.environ |= PLAIN_GIT
    names = ("Makefile", "pyproject.toml", "requirements.txt", ".gitignore")
    return Remote(tmp_path, box, {name: (CHECKOUT / name).read_text() for name in names})


@pytest.fixture
def actions(remote, box, github):
    return Actions(remote, box, github)


@pytest.fixture
def quick(actions):
    """Daily's rehearsal starts Prefect; the others save that time."""
    actions.extra_arguments = "--no-prefect"
    return actions


@pytest.fixture
def monitor(actions):
    with Monitor() as monitor:
        actions.values["secrets.GR_HEARTBEAT_URL"] = monitor.address
        yield monitor


def push_rows(remote, *records):
    lines = (it.to_line().decode() + "\n" for it in sorted(records, key=lambda it: it.unique_code))
    remote.someone_pushes({YEAR: "".join(lines)})


def failures(jobs):
    return {name: job.failed_steps for name, job in jobs.items() if job.failed_steps}


def failed_steps(jobs):
    return {name: list(steps) for name, steps in failures(jobs).items()}


def test_daily_commits_once_a_job_hands_pdfs_on_through_the_hub_and_survives_a_race(
    me, hub, remote, actions, monitor
):
    documents = me.publish(3, newest=me.clock.today())

    def race(job, step):
        if (job, step.get("id")) == ("wayback", "commit"):
            remote.someone_pushes({"docs/page.md": "Theirs"})

    actions.before_step = race
    jobs = actions.run("daily.yml")
    assert (list(jobs), failures(jobs)) == (["gr-site", "wayback", "archive", "check"], {})
    assert (monitor.heard, monitor.TOKEN in jobs["check"].summary) == (["good"], False)
    site, wayback, archive = (f"Record daily {job} (ok)" for job in ("gr-site", "wayback", "archive"))
    assert remote.subjects == [site, "Another change", wayback, archive]
    main = remote.clone()
    for document in documents:
        record = main.record(document)
        assert (record.state, record.download.on_hub) == ("ARCHIVE_UPLOADED_WITH_WAYBACK_URL", True)
        assert item_of(me, document).files[f"{document.code}.pdf"] == hub.files[record.lfs_path]
        assert document.code in remote.text("export/orgpedia_mahgetNewGR/GRs.json")
    assert me.box.portal.count("pdf") == len(documents)
    assert under("import/grinfo/2", hub.files) == under("import/grinfo/2", main.files())
    for name in ("gr-site", "wayback", "archive"):
        assert jobs[name].artifacts == {f"prefect-{name}-1": [".prefect/prefect.db"]}
        assert all(
            f"## {step}: ok" in jobs[name].summary for step in (f"job-{name}", "commit-push", "sync-hf")
        )


def test_a_partial_job_commits_syncs_and_shows_red_and_the_later_jobs_run(me, hub, remote, quick):
    documents = me.publish(2)
    remote.someone_pushes({YEAR: "".join(row_of(it).to_line().decode() + "\n" for it in documents[::-1])})
    me.box.wayback.fail("user", 401, times=None)
    jobs = quick.run("weekly.yml")
    assert (list(jobs)[2:], failed_steps(jobs)) == (["archive", "audit"], {"wayback": ["Capture on Wayback"]})
    assert remote.subjects[1:3] == ["Record weekly gr-site (ok)", "Record weekly wayback (partial)"]
    assert remote.subjects[-1] == "Record audit (ok)"
    assert ("## sync-hf: ok" in jobs["wayback"].summary, "## audit: ok" in jobs["audit"].summary) == (
        True,
        True,
    )


def test_monthly_is_one_job_and_its_later_days_ask_and_commit_nothing(me, hub, remote, quick):
    me.publish(12)
    jobs = quick.run("monthly.yml")
    assert (list(jobs), failures(jobs), len(remote.clone().records)) == (["gr-site"], {}, 12)
    before = me.box.portal.count(), hub.head
    assert failures(quick.run("monthly.yml")) == {}
    assert ((me.box.portal.count(), hub.head), remote.subjects) == (before, ["Record monthly gr-site (ok)"])


def test_after_a_conflict_the_work_is_on_a_rescue_branch_and_only_lfs_is_synced(me, hub, remote, quick):
    (document,) = me.publish(1)
    del quick.values["vars.GR_ENABLED"]  # a run by hand does not need it
    quick.values["github.event_name"] = "workflow_dispatch"
    theirs = {YEAR: new_row("1").to_line().decode() + "\n"}
    quick.before_step = lambda _job, step: step.get("id") == "commit" and remote.someone_pushes(theirs)
    jobs = quick.run("monthly.yml")
    assert failed_steps(jobs) == {"gr-site": ["Validate, commit and push"]}
    assert (document.code in remote.text(YEAR, *remote.rescues), remote.subjects) == (
        True,
        ["Another change"],
    )
    assert (len(under("LFS/html/", hub.files)), under("import/", hub.files)) == (1, {})
    assert "import/grinfo" in jobs["gr-site"].artifacts["unsynced-gr-site-1"]


def test_what_a_failed_sync_left_is_sent_by_a_later_run_though_the_portal_has_withdrawn_it(
    me, hub, remote, quick, github
):
    document, _ = me.publish(2, newest=me.clock.today())
    hub.read_only = True
    quick.before_step = lambda job, step: (
        (job, step.get("id")) == ("gr-site", "sync") and me.box.portal.withdraw(document)
    )
    jobs = quick.run("daily.yml")
    assert failed_steps(jobs) == {
        name: ["Sync to Hugging Face"] for name in ("gr-site", "wayback", "archive")
    }
    assert item_of(me, document).files[f"{document.code}.pdf"] == document.content
    files = github.handed_over()[-1]
    assert {path.split("/")[1] for path in files} == {"pdfs", "text", "html", "runs", "captures"}

    hub.read_only, quick.before_step = False, lambda _job, _step: None
    github.fail("list", 403)  # the job works all the same, and leaves the files to the next
    jobs = quick.run("monthly.yml")
    assert failed_steps(jobs) == {"gr-site": ["Take over the files that earlier jobs could not sync"]}
    assert remote.subjects[-1] == "Record monthly gr-site (ok)"
    assert (failures(quick.run("monthly.yml")), github.handed_over()) == ({}, [])
    assert (files - hub.files.keys(), me.box.portal.count("pdf")) == (set(), 2)
    assert hub.files[remote.clone().record(document).lfs_path] == document.content


def test_a_cancel_reaches_the_program_and_what_was_finished_is_committed_and_synced(me, hub, remote, quick):
    me.publish(5)
    stuck, released, usual = threading.Event(), threading.Event(), quick.execute
    me.box.portal.on("pdf", lambda _: me.box.portal.count("pdf") > 2 and (stuck.set(), released.wait(60)))

    def cancel_the_crawl(command, **options):
        if "job-gr-site" not in command[-1]:
            return usual(command, **options)
        step = subprocess.Popen(command, **options)
        assert stuck.wait(60)
        for number in (signal.SIGINT, signal.SIGTERM):  # as GitHub does: to this process alone
            with pytest.raises(subprocess.TimeoutExpired):
                step.wait(1)
            step.send_signal(number)
        quick.cancelled = True
        return step.wait(10)

    quick.execute = cancel_the_crawl
    try:
        (site,) = quick.run("daily.yml").values()
    finally:
        released.set()
    assert (list(site.failed_steps), remote.subjects) == (
        ["Crawl and download"],
        ["Record daily gr-site (cancelled)"],
    )
    records = remote.clone().records.values()
    finished = {record.lfs_path for record in records if record.download.ok}
    assert (len(records), len(finished), under("LFS/pdfs/", hub.files).keys()) == (5, 2, finished)


def test_a_failure_in_one_of_dailys_jobs_reaches_the_monitor_once(me, hub, quick, monitor):
    me.publish(1, newest=me.clock.today())
    me.box.wayback.fail("user", 401, times=None)
    assert (list(failures(quick.run("daily.yml"))), monitor.heard) == (["wayback"], ["fail"])


def test_an_alarm_about_the_dataset_fails_the_check_and_reaches_the_monitor(me, hub, remote, quick, monitor):
    me.publish(1, newest=me.clock.today())
    earlier = remote.clone()
    earlier.wait(days=-4)
    earlier.daily()
    assert earlier.type("commit-push").code == 0
    me.box.portal.fail("pdf", 404, times=None)
    me.box.archive.fail("download", 404, times=None)
    me.box.wayback.fail("replay", 404, times=None)
    jobs = quick.run("daily.yml")
    assert ("not been seen on Hugging Face" in jobs["check"].summary, monitor.heard) == (True, ["fail"])


def test_backfill_ignores_the_cap_and_what_the_audit_finds_is_mended_by_the_next_one(me, hub, remote, quick):
    documents = me.publish(2)
    push_rows(remote, *(inherited_upload(me, it) for it in documents))
    quick.values |= {"vars.GR_BACKFILL": "true", "vars.GR_MAX_DOWNLOAD_MB": "0"}
    jobs = quick.run("backfill.yml")
    assert (list(jobs), failures(jobs), remote.subjects[-1]) == (["backfill"], {}, "Record backfill (ok)")
    assert sorted(under("LFS/pdfs/", hub.files).values()) == sorted(it.content for it in documents)
    assert hub.files[YEAR].decode().strip() == remote.text(YEAR)

    del quick.values["vars.GR_MAX_DOWNLOAD_MB"]
    lost = remote.clone().record(documents[0])
    hub.lose(lost.lfs_path)
    jobs = quick.dispatch("maintenance.yml", task="audit", code=lost.unique_code)
    assert (list(jobs), failures(jobs), remote.subjects[-1]) == (["audit"], {}, "Record audit (ok)")
    assert (failures(quick.run("backfill.yml")), hub.files[lost.lfs_path]) == ({}, documents[0].content)


def test_what_is_typed_into_maintenance_stays_text(me, hub, remote, quick):
    typed = """it's "$HOME" $(PYTHON) `pwd`; * --json"""
    hit, other = (row_of(it) for it in me.publish(2))
    faults = ((hit, RecordFault("http_404", typed)), (other, RecordFault("http_404", "it's")))
    push_rows(remote, *(failed(row, "download", fault, me.context().now()) for row, fault in faults))
    jobs = quick.dispatch("maintenance.yml", task="requeue", error=typed, department="Finance Department")
    assert (list(jobs), failures(jobs)) == (["mend"], {})
    records = remote.clone().records
    assert [records[it.unique_code].attempts("download") for it in (hit, other)] == [0, 1]


def test_the_trial_runs_on_a_runner_and_commits_nothing_to_git(me, hub, remote, quick):
    me.publish(2)
    jobs = quick.dispatch("maintenance.yml", task="trial")
    assert (list(jobs), failures(jobs), remote.subjects) == (["doctor"], {}, [])
    assert (len(me.box.archive.patches), "Still unproved" in jobs["doctor"].summary) == (1, True)


def test_maintenance_checks_restarts_the_crawl_and_adopts(me, hub, remote, quick):
    first, *_ = me.publish(25)
    jobs = quick.dispatch("maintenance.yml")
    assert (list(jobs), failures(jobs), remote.subjects) == (["doctor"], {}, [])
    cut = remote.clone()
    cut.wait(hours=-1)  # times are stored in whole seconds, and the restart may begin within the same one
    cut.monthly(limit=22)
    assert cut.type("commit-push").code == 0
    jobs = quick.dispatch("maintenance.yml", task="restart-monthly")
    assert (list(jobs), failures(jobs)) == (["gr-site"], {})
    assert remote.clone().state.department("mahfin").monthly.started_at > cut.state.run.started_at
    me.box.wayback.add_capture(me.box.portal.url_of(first))
    jobs = quick.dispatch("maintenance.yml", task="adopt")
    assert (list(jobs), failures(jobs), remote.clone().record(first).wayback.ok) == (["mend"], {}, True)


@pytest.mark.parametrize(
    ("kind", "name", "secret"),
    [(GovInfoSite, "GOVINFO_API_KEY", KEY), (EdgarSite, "EDGAR_CONTACT", CONTACT)],
    ids=["a key", "a contact"],
)
def test_another_source_runs_on_its_secret(me, hub, remote, quick, kind, name, secret):
    with kind() as site:
        site.publish(2, me.clock.today() - timedelta(days=1))
        remote.someone_pushes({"archive.toml": site.publishing_to(me.box, *HOLDERS)})
        assert f"Set {name}" in quick.dispatch("maintenance.yml")["doctor"].summary
        quick.values[f"secrets.{name}"] = secret
        jobs = quick.dispatch("maintenance.yml") | quick.run("daily.yml")
        assert (len(jobs), failures(jobs), failures(quick.run("weekly.yml"))) == (5, {}, {})
    main = remote.clone()
    assert [verified_copies(record) for record in main.records.values()] == [3, 3]
    kept = [*main.files().values(), *hub.files.values(), *(job.summary.encode() for job in jobs.values())]
    assert not any(secret.encode() in bytes(text) for text in kept)
