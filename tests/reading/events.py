"""Steps that the tests of the change log share."""

from dataclasses import replace


def events(me):
    return [(change.kind, change.unique_code) for change in me.changes]


def next_month(me, **options):
    me.wait(days=31)
    return me.monthly(**options)


def ask_for_pdfs(me, **options):
    """The part of a weekly run that speaks to the portal."""
    return me.run("weekly", "gr-site", **options)


def relist(me, document, **changes):
    """Show the same file with other values."""
    changed = replace(document, **changes)
    me.box.portal.unlist(document)
    me.box.portal.publish(changed)
    return changed
