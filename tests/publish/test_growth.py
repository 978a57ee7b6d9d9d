"""A warning comes before git or the dataset reaches a limit."""

import pytest

from gr_pipeline.publish.sync import SyncHub, history_warning
from gr_pipeline.run.validate import NEARLY_TOO_LARGE, Validate


@pytest.mark.parametrize(
    ("runs", "warnings"), [(0, 0), (1469, 0), (1470, 1), (1499, 1), (1500, 0), (2999, 1)]
)
def test_the_reminder_to_squash_comes_and_goes(runs, warnings):
    assert len(list(history_warning(runs))) == warnings


def test_a_sync_gives_that_reminder(me):
    me.weekly()
    me.workspace.history.write_bytes(me.workspace.history.read_bytes() * 1480)
    assert "about 2,960 commits" in SyncHub(me.context()).run("lfs", dry_run=True).warnings[0]


def test_an_export_that_nears_the_limit_of_github_is_named(me):
    me.workspace.export.mkdir(parents=True)
    with (me.workspace.export / "GRs.json").open("wb") as file:
        file.truncate(NEARLY_TOO_LARGE)
    (warning,) = Validate(me.context()).run().warnings
    assert "git lfs track export/orgpedia_mahgetNewGR/GRs.json" in warning
