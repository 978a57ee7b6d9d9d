"""Failures slow a client down, and any later requests bring its pace back."""

from itertools import pairwise

import pytest

from gr_pipeline.errors import ServiceFailure
from gr_pipeline.holders.clients import archive_org_client, hub_client, wayback_client
from gr_pipeline.workspace.pdf_files import PartFile
from tests.net.clocks import PacingClock

URL = "https://portal.invalid/1.pdf"
CLIENTS = {
    wayback_client: ("wayback", "replay", f"/web/20240112102613id_/{URL}", "cdx", lambda it: it.find(URL)),
    archive_org_client: ("archive", "download", "{}/download/a/a.pdf", "metadata", lambda it: it.item("a")),
    hub_client: ("hub", "resolve", "a.pdf", "repo_info", lambda it: it.head()),
}


@pytest.mark.parametrize("client_of", CLIENTS)
def test_lookups_recover_from_a_failed_download(me, monkeypatch, client_of):
    service_name, download, address, lookup, look_up = CLIENTS[client_of]
    me.env["GR_PACE"], clock = "1", PacingClock(monkeypatch)
    context, service = me.context(), getattr(me.box, service_name)
    client = client_of(context)
    service.fail(download, 500, times=None)
    with pytest.raises(ServiceFailure):
        client.fetch(address.format(service.url), PartFile(me.root / "a.pdf", "test"))
    starts = clock.times_of(service, lookup)
    for _ in range(7):
        look_up(client)
    pauses = [later - earlier for earlier, later in pairwise(starts)]
    assert [pause / pauses[-1] for pause in pauses] == pytest.approx([16, 8, 4, 2, 1, 1])
