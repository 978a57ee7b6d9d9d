import re

import pytest

from gr_pipeline.domain.checks import Quirk
from gr_pipeline.domain.record import State
from tests.legacy.legacy import PORTAL, PREFIX, checkout, listed, uploaded
from tests.support.real_data import CHECKOUT

GUIDE = (CHECKOUT / "docs/moving-in.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_guides_commands_in_order_preserve_every_gr_and_upload_nothing_twice(me):
    new, late, old, never_seen = me.publish(4)
    for document in (late, old):
        me.box.archive.add_item(PREFIX + document.code, {f"{document.code}.pdf": document.content})
    me.box.wayback.add_capture(PORTAL + old.path)
    checkout(me, "mahgetAllGR", merged_fetch=[listed(old)], archive=[uploaded(old)])
    checkout(me, "mahgetGR", merged_fetch=[listed(old)])
    commands = re.findall(r"^gr-pipeline (.+)", GUIDE, re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        if command.endswith("--uploads-stopped"):
            checkout(me, "mahgetGR", merged_fetch=[listed(old), listed(late), listed(new)])
        typed = me.shell(*command.split())
        assert typed.code == 0, typed.err
    made = [PREFIX + new.code, PREFIX + never_seen.code]
    assert sorted(item for item, _ in me.box.archive.uploads) == made
    assert all(item in typed.out for item in made)

    me.weekly()
    assert sorted(item for item, _ in me.box.archive.uploads) == made
    assert [row.state for row in me.records.values()] == [State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL] * 4
    assert len(me.box.wayback.captures_of(PORTAL + old.path)) == 1


def test_the_manual_explains_every_warning():
    tools = (CHECKOUT / "docs/ledger-tools.md").read_text(encoding="utf-8")
    assert [quirk for quirk in Quirk if f"| `{quirk}` |" not in tools] == []
