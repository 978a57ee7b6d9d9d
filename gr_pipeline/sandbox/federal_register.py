"""The demo's Federal Register: one page of made-up rules, and their PDFs on a port of their own."""

from datetime import date, timedelta
from urllib.parse import urlsplit

from gr_pipeline.sandbox.box import Sandbox
from gr_pipeline.sandbox.documents import made_up_pdf
from gr_pipeline.sandbox.holders import COLLECTION
from gr_pipeline.sandbox.server import Reply, Request, Route, Service

_RULES = 7
_CONFIG = """source = "federal-register"
url = "{url}"
files_url = "{files_url}"
collections = ["RULE"]

[publish]
to = ["hub", "archive.org", "wayback"]
licence = "Made up"
credit = "Nobody"
hub_repo = "{hub_repo}"
item_prefix = "org.example.made-up."
item_collection = "{collection}"
including_personal_data = true
"""


class FederalRegister(Service):
    def __init__(self) -> None:
        super().__init__(
            [Route("api", "GET", "/.*", self._api), Route("file", "GET", "/.*", self._file, "files")]
        )
        self._rules: list[dict[str, str]] = []
        self._files: dict[str, bytes] = {}  # by path

    def show(self, box: Sandbox, today: date) -> str:
        """Publish a rule a day, and return the `archive.toml` that copies them to the sandbox."""
        files_url = self._listeners["files"].url
        for number in range(1, _RULES + 1):
            day, title = today - timedelta(days=number - 1), f"Made-up rule {number} on kite flying"
            path = f"/content/pkg/FR-{day}/pdf/{number}.pdf"
            self._files[path] = made_up_pdf(title)
            self._rules.append(
                {
                    "document_number": f"{day.year}-{number:05}",
                    "publication_date": str(day),
                    "title": title,
                    "pdf_url": files_url + path,
                }
            )
        box.wayback.fetch = lambda url: self._files.get(urlsplit(url).path)
        return _CONFIG.format(
            url=self.url, files_url=files_url, hub_repo=box.hub.repo_id, collection=COLLECTION
        )

    def _api(self, request: Request) -> Reply:
        first, last = (request.query[f"conditions[publication_date][{end}]"] for end in ("gte", "lte"))
        rules = [rule for rule in self._rules if first <= rule["publication_date"] <= last]
        return Reply.json({"count": len(rules), "results": rules})

    def _file(self, request: Request) -> Reply:
        if request.path not in self._files:
            return self._not_found(request)
        return Reply(200, self._files[request.path])


DEMOS = {"federal-register": FederalRegister}
