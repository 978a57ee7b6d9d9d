"""What the tests of the rules share."""

import shutil

from gr_pipeline import Status
from gr_pipeline.ledger.versions import verified_copies
from tests.support.rows import inherited_upload, kinds
from tests.support.syncing import sync


def day(me, mode="daily"):
    """A run on an empty runner and the sync of its PDFs, after which a day passes."""
    shutil.rmtree(me.workspace.lfs, ignore_errors=True)
    result = me.run(mode)
    for folder in (me.workspace.runs, me.workspace.html):  # sending them each day would double the cost
        shutil.rmtree(folder, ignore_errors=True)
    if any(me.workspace.lfs.glob("pdfs/**/*.pdf")):
        assert sync(me, ledger=False).status == "ok"
    me.wait(days=1)
    return result


def publish_today(me, count):
    today = me.clock.today()
    return me.publish(count, newest=today, per_day=count, seed=today.toordinal() % 1000)


def inherit(me, count):
    documents = me.publish(count, per_day=10)
    me.put(*(inherited_upload(me, gr) for gr in documents))
    return documents


def verified(me):
    return sorted(map(verified_copies, me.records.values()))


def alarms(me):
    return kinds(Status(me.context()).run(check=True))


def everything_held(me):
    in_items = [data for item in me.box.archive.items.values() for data in item.files.values()]
    return [*in_items, *me.box.hub.files.values()]
