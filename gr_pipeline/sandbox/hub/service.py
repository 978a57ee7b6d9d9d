"""The Hub's routes and access rules."""

from functools import partial

from gr_pipeline.sandbox import credentials
from gr_pipeline.sandbox.hub import writes
from gr_pipeline.sandbox.hub.errors import error_reply, refusal
from gr_pipeline.sandbox.hub.repository import Repository, Tree, folders_in
from gr_pipeline.sandbox.hub.xet import XetStore
from gr_pipeline.sandbox.messages import Reply, Request
from gr_pipeline.sandbox.service import Handler, Route, Service

_DATASET = r"/datasets/(?P<repo>[^/]+/[^/]+)"
API = "/api" + _DATASET
REV = r"(?P<rev>[^/]+)"


class Hub(Service):
    """One public dataset with one branch, `main`."""

    xet_store = XetStore

    def __init__(self) -> None:
        self.repo_id, self.token, self.page_size = "sandbox/gr-archive", credentials.HF_TOKEN, 1000
        self._repository = Repository()
        self._xet = self.xet_store(self._repository, lambda: self.url)
        super().__init__([*self._hub_routes(), *self._xet.routes()])

    def _hub_routes(self) -> list[Route]:
        read, write, repository = self._reader, self._writer, self._repository
        return [
            Route("agent_harnesses", "GET", "/api/agent-harnesses", _always({"harnesses": {}})),
            Route("validate_yaml", "POST", "/api/validate-yaml", writes.validate_card),
            Route("auth_check", "GET", f"{API}/auth-check", read(_always({}))),
            Route("auth_check", "GET", f"{API}/auth-check/write", write(_always({}))),
            Route("repo_info", "GET", f"{API}(?:/revision/{REV})?", read(self._repo_info)),
            Route("tree", "GET", f"{API}/tree/{REV}(?:/(?P<path>.+))?", read(self._tree)),
            Route("paths_info", "POST", f"{API}/paths-info/{REV}", read(self._paths_info)),
            Route(
                "preupload", "POST", f"{API}/preupload/{REV}", write(partial(writes.preupload, repository))
            ),
            Route("commit", "POST", f"{API}/commit/{REV}", write(self._commit)),
            Route("xet_write_token", "GET", f"{API}/xet-write-token/{REV}", write(self._xet_token)),
            Route("lfs_batch", "POST", rf"{_DATASET}\.git/info/lfs/objects/batch", write(self._lfs_batch)),
            Route("lfs_put", "PUT", r"/lfs/objects/(?P<oid>\w+)", partial(writes.lfs_put, repository)),
            Route("lfs_verify", "POST", "/lfs/verify", write(partial(writes.lfs_verify, repository))),
            Route("resolve", "GET HEAD", f"{_DATASET}/resolve/{REV}/(?P<path>.+)", read(self._download)),
        ]

    def _reader(self, handler: Handler) -> Handler:
        return partial(self._guarded, handler, False)

    def _writer(self, handler: Handler) -> Handler:
        return partial(self._guarded, handler, True)

    def _guarded(self, handler: Handler, writing: bool, request: Request) -> Reply:
        sent = request.headers.get("authorization")
        if (writing or sent is not None) and not self._accepts(sent):
            raise refusal(401, "Invalid credentials in Authorization header")
        if request.args.get("repo", self.repo_id) != self.repo_id:
            raise refusal(404, "Repository not found", "RepoNotFound")
        return handler(request)

    def _accepts(self, authorization: str | None) -> bool:
        return authorization == f"Bearer {self.token}"

    def _not_found(self, request: Request) -> Reply:
        return error_reply(404, "the stand-in has no such route")

    def _revision(self, request: Request) -> tuple[str, Tree]:
        oid = self._repository.resolve(request.args.get("rev", "main"))
        return oid, self._repository.trees[oid]

    def _repo_info(self, request: Request) -> Reply:
        oid, tree = self._revision(request)
        info: dict[str, object] = {"id": self.repo_id, "sha": oid, "private": False}
        if "expand" not in request.query:
            info["siblings"] = [{"rfilename": path} for path in sorted(tree)]
        return Reply.json(info)

    def _tree(self, request: Request) -> Reply:
        _, tree = self._revision(request)
        folder, folders = request.args.get("path", "").strip("/"), folders_in(tree)
        if folder and folder not in folders:
            raise refusal(404, f"{folder} does not exist", "EntryNotFound")
        prefix = f"{folder}/" if folder else ""
        recursive = request.query.get("recursive", "").lower() in ("true", "1")
        inside = (path for path in (*folders, *tree) if path.startswith(prefix))
        paths = sorted(path for path in inside if recursive or "/" not in path[len(prefix) :])
        start = int(request.query.get("cursor", "0"))
        end, headers = start + self.page_size, {}
        if end < len(paths):
            headers["Link"] = f'<{self.url}{request.path}?recursive={recursive}&cursor={end}>; rel="next"'
        entries = [self._repository.describe(path, tree.get(path)) for path in paths[start:end]]
        return Reply.json(entries, headers=headers)

    def _paths_info(self, request: Request) -> Reply:
        _, tree = self._revision(request)
        folders = folders_in(tree)
        known = (path for path in request.form.every("paths") if path in tree or path in folders)
        return Reply.json([self._repository.describe(path, tree.get(path)) for path in known])

    def _commit(self, request: Request) -> Reply:
        message, added, deleted = writes.read_commit(self._repository, request)
        oid = self._store(message, added, deleted)
        return Reply.json({"commitOid": oid, "commitUrl": f"{self.url}/datasets/{self.repo_id}/commit/{oid}"})

    def _store(self, message: str, added: Tree, deleted: list[str]) -> str:
        return self._repository.commit(message, added, deleted)

    def _lfs_batch(self, request: Request) -> Reply:
        return writes.lfs_batch(self._repository, request, self.url)

    def _xet_token(self, request: Request) -> Reply:
        return self._xet.grant()

    def _download(self, request: Request) -> Reply:
        oid, tree = self._revision(request)
        blob = tree.get(request.args["path"])
        if blob is None:
            raise refusal(404, "Entry not found", "EntryNotFound")
        headers = {
            "Content-Type": "application/octet-stream",
            "X-Repo-Commit": oid,
            "ETag": f'"{blob.content_id}"',
        }
        return self._file_reply(request, blob.data, headers)


def _always(value: object) -> Handler:
    return lambda request: Reply.json(value)
