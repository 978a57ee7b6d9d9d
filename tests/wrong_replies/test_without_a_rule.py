"""Proof that the combinations notice a missing rule."""

import pytest

from tests.wrong_replies.rehearsal import Combination
from tests.wrong_replies.trial import Trial

pytestmark = pytest.mark.slow


def take_the_wanted_name(wanted, *_):
    return wanted


def believe_any_bytes(*_):
    return None


def believe_any_absence(_holder, ask, _absent_in):
    return ask()


def never_give_up_a_hash(fetcher, version):
    fetcher.ensure_local(version)
    return True


def permit_anything(*_):
    return True


# What is patched, with what, a combination that then fails, and what it finds.
# Without a free name, a last check refuses the upload: nothing is replaced, and our copy is never made.
RULES = {
    "write once, in an item": (
        "gr_pipeline.holders.archive_org.holder.free_name",
        take_the_wanted_name,
        Combination("daily", "archive.put.PUT", "lost", "always"),
        "no copy on archive.org",
    ),
    "write once, on the Hub": (
        "gr_pipeline.holders.hub.editor.free_name",
        take_the_wanted_name,
        Combination("sync-hf", "hub.commit.POST", "rival", "always"),
        "no copy on hub",
    ),
    "new bytes need a second opinion": (
        "gr_pipeline.holders.fetcher.PdfFetcher._get_second_opinion",
        believe_any_bytes,
        Combination("backfill", "archive.download.GET", "other", "always"),
        "wrong PDF in an item",
    ),
    "absence needs a witness": (
        "gr_pipeline.holders.base.Holder.witnessed",
        believe_any_absence,
        Combination("daily", "archive.metadata.GET", "empty", "always"),
        "replaced, and left only in the item's history",
    ),
    "bytes before claims": (
        "gr_pipeline.holders.fetcher.PdfFetcher.recover",
        never_give_up_a_hash,
        Combination("daily", "portal.pdf.GET", "5xx", "always"),
        "downloaded bytes are nowhere",
    ),
    "permission is checked when publishing": (
        "gr_pipeline.ledger.config.ArchiveConfig.permits",
        permit_anything,
        Combination("licences", "archive.put.PUT", "5xx", "always"),
        "published without permission",
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_a_combination_that_passes_fails_without(rehearsals, monkeypatch, rule):
    function, replacement, combination, expected = RULES[rule]
    rehearsal = rehearsals[combination.command]
    with_it = Trial(rehearsal, combination).run()
    assert not with_it.findings, with_it.report()
    monkeypatch.setattr(function, replacement)
    without_it = Trial(rehearsal, combination).run()
    assert expected in {finding.what for finding in without_it.findings}, without_it.report()
