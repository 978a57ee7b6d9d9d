"""Failures slow a client down, and any later requests bring its pace back."""

from itertools import pairwise
from types import SimpleNamespace

import pytest

from gr_pipeline.errors import ServiceFailure
from gr_pipeline.workspace.partial import PartFile

URL = "https://portal.invalid/1.pdf"
CLIENTS = {
    "captures": ("wayback", "replay", f"/web/20240112102613id_/{URL}", "cdx", lambda it: it.find(URL)),
    "items": ("archive", "download", "{}/download/a/a.pdf", "metadata", lambda it: it.item("a")),
    "dataset": ("hub", "resolve", "a.pdf", "repo_info", lambda it: it.head()),
}


@pytest.mark.parametrize("name", CLIENTS)
def test_lookups_recover_from_a_failed_download(me, monkeypatch, name):
    service_name, download, address, lookup, look_up = CLIENTS[name]
    me.env["GR_PACE"], now, starts = "1", [0.0], []
    monkeypatch.setattr("gr_pipeline.net.pacing.time", SimpleNamespace(monotonic=lambda: now[0]))
    context, service = me.context(), getattr(me.box, service_name)
    monkeypatch.setattr(context.stop, "sleep", lambda seconds: now.insert(0, now[0] + max(seconds, 0)))
    client = getattr(context, name)
    service.fail(download, 500, times=None)
    with pytest.raises(ServiceFailure):
        client.fetch(address.format(service.url), PartFile(me.root / "a.pdf", "test"))
    service.on(lookup, lambda _: starts.append(now[0]))
    for _ in range(7):
        look_up(client)
    pauses = [later - earlier for earlier, later in pairwise(starts)]
    assert [pause / pauses[-1] for pause in pauses] == pytest.approx([16, 8, 4, 2, 1, 1])
