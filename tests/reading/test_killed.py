"""A run saves the log, the ledger, the watchlist and the crawl state in turn, and may die in between."""

from contextlib import contextmanager

import pytest

from tests.reading.events import ask_for_pdfs, events, next_month, relist

SAVED_IN_TURN = ("ledger", "watchlist", "crawl_state")
at_every_moment = pytest.mark.parametrize("unsaved", SAVED_IN_TURN)


@contextmanager
def killed_before_saving(me, unsaved):
    """Put back this file and those that are saved after it."""
    places = [getattr(me.workspace, name) for name in SAVED_IN_TURN[SAVED_IN_TURN.index(unsaved) :]]
    files = [file for place in places for file in (place.iterdir() if place.is_dir() else [place])]
    before = {file: file.read_bytes() for file in files}
    yield
    for file, content in before.items():
        file.write_bytes(content)


@at_every_moment
def test_a_crawl_that_is_run_again_counts_one_absence_and_logs_each_event_once(me, kept, unsaved):
    me.box.portal.unlist(kept[0])
    next_month(me)
    me.box.portal.unlist(kept[1])
    me.box.portal.reupload(kept[2])
    relist(me, kept[3], title="Another title")
    with killed_before_saving(me, unsaved):
        next_month(me)
    me.monthly()
    assert events(me) == [("reuploaded", kept[2].code), ("edited", kept[3].code), ("unlisted", kept[0].code)]
    assert len(me.record(kept[2]).revisions) == 1


@at_every_moment
def test_a_withdrawal_and_a_return_are_not_logged_again(me, kept, unsaved):
    me.box.portal.withdraw(kept[0])
    next_month(me)
    with killed_before_saving(me, unsaved):
        ask_for_pdfs(me)
    ask_for_pdfs(me)
    me.box.portal.publish(kept[0])
    with killed_before_saving(me, unsaved):
        me.run("daily", "gr-site")
    me.run("daily", "gr-site")
    assert events(me) == [("withdrawn", kept[0].code), ("reappeared", kept[0].code)]


@at_every_moment
def test_a_reupload_that_was_only_half_saved_is_no_withdrawal(me, kept, unsaved):
    me.box.portal.unlist(kept[0])
    next_month(me)
    me.box.portal.publish(kept[0])
    me.box.portal.reupload(kept[0])
    with killed_before_saving(me, unsaved):
        me.run("daily", "gr-site")
    ask_for_pdfs(me)
    assert events(me) == [("reuploaded", kept[0].code)]
