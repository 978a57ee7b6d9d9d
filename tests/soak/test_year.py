"""A year in which nobody intervenes, and proof that the simulation notices a missing guard."""

import random
import time

import pytest

from tests.soak.simulation import Simulation
from tests.soak.weather import forecast

pytestmark = pytest.mark.slow


def test_nothing_false_is_claimed_no_trouble_is_silent_and_every_pdf_ends_with_three_copies(
    box, github, tmp_path, monkeypatch, pytestconfig
):
    days, seed = pytestconfig.getoption("soak_days"), pytestconfig.getoption("soak_seed")
    began = time.process_time()
    archive = Simulation(box, github, tmp_path, monkeypatch, seed, inherited=min(2 * days, 200))
    spells = forecast(days, random.Random(seed))
    first_days = [day for day in spells if day - 1 not in spells]
    archive.live(days, spells, busy_days=first_days[::3])
    archive.settle()
    report = archive.report() | {"CPU seconds": round(time.process_time() - began)}
    print("", *(f"{name}: {value}" for name, value in report.items()), sep="\n")
    assert archive.complaints == {}
    assert archive.needless_alarms <= 1 + days // 100  # stumbles and kills can hit one stage two days running
    assert days < 365 or report["median days to three verified copies"] <= 1  # a short run is mostly trouble


def a_notice_replaces_every_pdf(archive):
    archive.live(2, {1: "one notice for every PDF"}, busy_days=[1])


def a_row_is_lost(archive):
    archive.live(1, {0: "a row is lost before the commit"})


def uploads_fail(archive):
    archive.live(1, {0: "uploads fail"}, busy_days=[0])


def uploads_fail_on_quiet_days(archive):
    archive.live(2, dict.fromkeys((0, 1), "uploads fail"))


def a_copy_vanishes(archive):
    archive.live(2, {})
    archive.weather.is_calm = True
    archive.world.lose_a_copy(archive.rows, "archive.org")
    archive.audit()


def new_links_are_dead(archive):
    archive.live(3, dict.fromkeys((1, 2), "new links answer 404"))


GUARDS = [
    ("holders.vetting.Vetting.vet", False, a_notice_replaces_every_pdf, "false PDF"),
    ("publish.commit_push.may_publish", True, a_row_is_lost, "lost row"),
    ("run.blame.most_failed", False, uploads_fail, "silent trouble"),
    ("run.blame.is_witness", True, new_links_are_dead, "needless item"),
    ("reading.status.Outages.held_up", False, uploads_fail_on_quiet_days, "silent trouble"),
    ("holders.archive_org.holder.ItemHolder.to_check", [], a_copy_vanishes, "false copy"),
]


@pytest.mark.parametrize(("guard", "answer", "story", "complaint"), GUARDS)
def test_it_fails_without_a_guard(box, github, tmp_path, monkeypatch, guard, answer, story, complaint):
    monkeypatch.setattr(f"gr_pipeline.{guard}", lambda *_, **__: answer)
    story(archive := Simulation(box, github, tmp_path, monkeypatch, seed=1, inherited=6))
    assert [it for it in archive.complaints if it.startswith(complaint)]


@pytest.mark.parametrize("story", [story for _, _, story, _ in GUARDS])
def test_the_same_days_pass_with_the_guard(box, github, tmp_path, monkeypatch, story):
    story(archive := Simulation(box, github, tmp_path, monkeypatch, seed=1, inherited=6))
    assert archive.complaints == {}
