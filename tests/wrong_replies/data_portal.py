"""A CKAN portal that lists the world's documents, so that each has a licence of its own."""

from tests.sources.sites import CkanSite
from tests.stand_ins import Reply
from tests.wrong_replies.world import ITEM_PREFIX


class DataPortal(CkanSite):
    """Its files lie on the GR portal's stand-in, and are named as GRs are."""

    def __init__(self, world):
        super().__init__()
        self._world = world

    @property
    def files_url(self):
        return self._world.box.portal.url

    def config(self, *publish_to, hub_repo=""):
        text = super().config(*publish_to, hub_repo=hub_repo)
        return text.replace("org.example.made-up.", ITEM_PREFIX).replace('"made-up"', '"opensource"')

    def answer(self, _request):
        datasets = [self._dataset(gr) for gr in self._world.grs.values()]
        return Reply.json({"success": True, "result": {"count": len(datasets), "results": datasets}})

    def _dataset(self, gr):
        document = gr.document
        moment = f"{document.date}T10:00:00"
        resource = {"id": document.code, "url": self.files_url + document.path, "created": moment}
        licence = "cc-by" if gr.may_be_published else "other-closed"
        dataset = {"title": document.title, "license_id": licence, "metadata_modified": moment}
        return dataset | {"resources": [resource]}
