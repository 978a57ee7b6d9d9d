"""A stand-in for the Federal Register's API."""

from tests.stand_ins.api_site import ApiSite, Entry
from tests.stand_ins.messages import Reply, Request


class FederalRegisterSite(ApiSite):
    """An empty reply has no `results`, and the link to the next page lacks `.json` and holds a cursor."""

    source, collection = "federal-register", "RULE"

    def path_of(self, entry: Entry) -> str:
        return f"/content/pkg/FR-{entry.day}/pdf/{entry.number}.pdf"

    def answer(self, request: Request) -> Reply:
        query, cursor = request.query, request.query.get("search_after_cursor", "after-0")
        if not cursor.startswith("after-"):
            return Reply.json({"status": 400, "message": "Invalid search_after_cursor token"}, 400)
        first, last = (query[f"conditions[publication_date][{end}]"] for end in ("gte", "lte"))
        of_type = self.entries if query["conditions[type][]"] == self.collection else []
        found = [entry for entry in of_type if first <= str(entry.day) <= last]
        if not found:
            return Reply.json({"description": "Documents", "count": 0})
        start = int(cursor.removeprefix("after-"))
        end = start + self.page_size
        rows = [
            {
                "document_number": f"{entry.day.year}-{entry.number:05}",
                "publication_date": str(entry.day),
                "title": entry.title,
                "pdf_url": self.url_of(entry),
            }
            for entry in sorted(found, key=lambda it: (it.day, it.number), reverse=True)[start:end]
        ]
        following = self.link(request, "/documents", search_after_cursor=f"after-{end}")
        more = {"next_page_url": following} if end < len(found) else {}
        return Reply.json({"count": len(found), "results": rows} | more)
