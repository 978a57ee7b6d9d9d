import re

import pytest

from gr_pipeline.ledger.checks import Quirk
from gr_pipeline.ledger.record import State
from tests.legacy.legacy import PORTAL, PREFIX, checkout, listed, uploaded
from tests.legacy.test_no_success_is_lost import split
from tests.support.clones import PLAIN_GIT, Remote
from tests.support.real_data import CHECKOUT

GUIDE = (CHECKOUT / "docs/moving-in.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_checklist_leads_from_a_fresh_clone_to_a_published_archive(me, box, tmp_path, monkeypatch):
    for name, value in PLAIN_GIT.items():
        monkeypatch.setenv(name, value)
    new, late, old, never_seen = me.publish(4)
    for document in (late, old):
        box.archive.add_item(PREFIX + document.code, {f"{document.code}.pdf": document.content})
    box.wayback.add_capture(PORTAL + old.path)
    checkout(me, "mahgetAllGR", merged_fetch=[listed(old)], archive=[uploaded(old)])
    checkout(me, "mahgetGR", merged_fetch=[listed(old)])
    split(me, old).rename(tmp_path / "mahgetNewGRs")
    remote = Remote(tmp_path, box)
    user, printed = remote.clone(), ""
    monkeypatch.chdir(user.root)

    for command in re.findall(r"^ *gr-pipeline (.+)", GUIDE, re.MULTILINE):
        if command.endswith("--uploads-stopped"):
            checkout(me, "mahgetGR", merged_fetch=[listed(old), listed(late), listed(new)])
        typed = user.type(*command.split())
        assert typed.code == 0, typed.out + typed.err
        printed += typed.out
    rehearsed, *uploads = (item for item, _ in box.archive.uploads)
    assert rehearsed.startswith("gr-pipeline-trial-")
    assert sorted(uploads) == [PREFIX + new.code, PREFIX + never_seen.code]
    assert all(item in printed for item in uploads)

    runner = remote.clone()
    assert runner.weekly().status == "ok"
    assert [row.state for row in runner.records.values()] == [State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL] * 4
    assert (len(box.archive.uploads), len(box.wayback.captures_of(PORTAL + old.path))) == (3, 1)


def test_the_guide_says_what_becomes_of_the_newest_program_and_its_dataset():
    assert "workflows of mahgetGR and of mahgetNewGRs" in GUIDE
    assert "Reuse `Orgpedia/mahGRs`" in GUIDE


def test_the_manual_explains_every_warning():
    assert [quirk for quirk in Quirk if f"| `{quirk}` |" not in GUIDE] == []
