"""What no client could know or prevent, and so is not held against the product."""

from collections.abc import Callable
from typing import NamedTuple


class Exemption(NamedTuple):
    reason: str
    covers: Callable  # a trial, a finding, and whether the schedules have run


EXEMPTIONS = []


def exempts(reason):
    return lambda covers: EXEMPTIONS.append(Exemption(reason, covers))


@exempts("A holder's acceptance is recorded as an unverified claim. Only a later run can find it untrue.")
def _(trial, finding, is_the_end):
    is_claim = finding.what in ("false upload", "false capture", "false link", "wrong link in an item")
    return is_claim and trial.way == "dropped" and not is_the_end


@exempts("A service that lags as a whole looks like one that has no news.")
def _(trial, finding, _is_the_end):
    return trial.way == "stale" and finding.what in ("silent trouble", "differs from the dataset")


@exempts("archive.org has no conditional upload, so a file that arrives just before ours is displaced.")
def _(trial, finding, is_the_end):
    is_overtaken = (trial.kind, trial.way) == ("archive.put.PUT", "rival")
    return is_overtaken and _follows_from_an_unseen_item(finding, is_the_end)


@exempts("An item that no row knows cannot be seen while archive.org shows the others and keeps denying it.")
def _(trial, finding, is_the_end):
    is_denied = (trial.kind, trial.way, trial.extent) == ("archive.metadata.GET", "stale", "always")
    return is_denied and finding.gr == "places taken" and _follows_from_an_unseen_item(finding, is_the_end)


def _follows_from_an_unseen_item(finding, is_the_end):
    """Its file must still be in its history. It ignores the link in our upload, which must be added later."""
    is_kept = finding.what == "replaced, and left only in the item's history"
    return is_kept or (finding.what == "false link" and not is_the_end)
