"""A stand-in for the artifacts of GitHub's REST API, and for the action that uploads them."""

import hashlib
import io
import zipfile
from itertools import count

from gr_pipeline.publish.hand_over import ARTIFACT_PREFIX, OUTBOX
from tests.stand_ins import Reply
from tests.stand_ins.service import Route, Service

TOKEN = "ghs_stand-in-token-for-one-job"
_API = "/repos/someone/archive/actions/artifacts"


class GitHub(Service):
    """A download is redirected to another origin, which must not get the token."""

    page_size = 2  # whatever is asked for

    def __init__(self):
        super().__init__(
            [
                Route("list", "GET", _API, self._guarded(self._list)),
                Route("zip", "GET", rf"{_API}/(?P<id>\d+)/zip", self._guarded(self._redirect)),
                Route("delete", "DELETE", rf"{_API}/(?P<id>\d+)", self._guarded(self._delete)),
                Route("blob", "GET", r"/(?P<id>\d+)", self._blob, "blobs"),
            ]
        )
        self.artifacts, self._zips, self._ids = {}, {}, count(1)

    def environment(self):
        """What every step gets. The token has to be passed to a step."""
        return {"GITHUB_ACTIONS": "true", "GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "someone/archive"}

    def upload(self, name, files, *, from_fork=False):
        packed, number = io.BytesIO(), next(self._ids)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        self._zips[number] = packed.getvalue()
        self.artifacts[number] = {
            "id": number,
            "name": name,
            "expired": False,
            "digest": f"sha256:{hashlib.sha256(packed.getvalue()).hexdigest()}",
            "workflow_run": {"repository_id": 1, "head_repository_id": 2 if from_fork else 1},
        }
        return self.artifacts[number]

    def upload_folder(self, name, folder):
        """As the action does with one folder: paths are relative to it, and an empty one gives nothing."""
        files = {
            it.relative_to(folder).as_posix(): it.read_bytes() for it in folder.rglob("*") if it.is_file()
        }
        return self.upload(name, files) if files else None

    def keep_outbox(self, root):
        """The step that follows `hand-over`."""
        return self.upload_folder(f"{ARTIFACT_PREFIX}job-1", root / OUTBOX)

    def handed_over(self):
        """The paths under LFS/ in each artifact that waits for a job."""
        waiting = (number for number, it in self.artifacts.items() if it["name"].startswith(ARTIFACT_PREFIX))
        names = (zipfile.ZipFile(io.BytesIO(self._zips[number])).namelist() for number in waiting)
        return [{name for name in some if name.startswith("LFS/")} for some in names]

    def _guarded(self, handler):
        def answer(request):
            if request.headers.get("authorization") != f"Bearer {TOKEN}":
                return Reply.json({"message": "Bad credentials"}, 401)
            if "id" in request.args and int(request.args["id"]) not in self.artifacts:
                return Reply.json({"message": "Not Found"}, 404)
            return handler(request)

        return answer

    def _list(self, request):
        start = (int(request.query["page"]) - 1) * self.page_size
        page = list(self.artifacts.values())[::-1][start : start + self.page_size]
        return Reply.json({"total_count": len(self.artifacts), "artifacts": page})

    def _redirect(self, request):
        if self.artifacts[int(request.args["id"])]["expired"]:
            return Reply.json({"message": "Artifact has expired"}, 410)
        return Reply.redirect(f"{self._listeners['blobs'].url}/{request.args['id']}")

    def _blob(self, request):
        if "authorization" in request.headers:
            return Reply(403)
        return Reply(200, self._zips[int(request.args["id"])], {"Content-Type": "application/zip"})

    def _delete(self, request):
        del self.artifacts[int(request.args["id"])]
        return Reply(204)
