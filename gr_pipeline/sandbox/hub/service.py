"""The Hub's routes, access rules and switches."""

from collections.abc import Mapping
from functools import partial

from gr_pipeline.sandbox import credentials
from gr_pipeline.sandbox.hub import writes
from gr_pipeline.sandbox.hub.errors import commit_quota_spent, error_reply, refusal
from gr_pipeline.sandbox.hub.repository import Blob, Commit, Repository, Tree, folders_in
from gr_pipeline.sandbox.hub.xet import XetStore
from gr_pipeline.sandbox.messages import Reply, Request, ranged
from gr_pipeline.sandbox.service import Handler, Predicate, Route, Service

MAX_FORM_FIELDS = 1000
_DATASET = r"/datasets/(?P<repo>[^/]+/[^/]+)"
_API = "/api" + _DATASET
_REV = r"(?P<rev>[^/]+)"


class Hub(Service):
    """One public dataset with one branch, `main`."""

    def __init__(
        self, repo_id: str = "sandbox/gr-archive", token: str = credentials.HF_TOKEN, page_size: int = 1000
    ) -> None:
        self.repo_id, self.token, self.page_size = repo_id, token, page_size
        self.reject_token = False  # 401 wherever the token is sent or needed
        self.read_only = False  # 403 on writes
        self.xet_unavailable = False  # 404 on the Xet token routes
        self.drop_paths: set[str] = set()  # a commit answers 200 but leaves these out
        self.corrupt_paths: set[str] = set()  # a commit answers 200 but stores other bytes
        self._repository = Repository()
        self._xet = XetStore(self._repository, lambda: self.url)
        super().__init__([*self._hub_routes(), *self._xet.routes()])

    def _hub_routes(self) -> list[Route]:
        read, write, repository = self._reader, self._writer, self._repository
        user = {"type": "user", "name": "tester", "auth": {"accessToken": {"role": "write"}}}
        return [
            Route("agent_harnesses", "GET", "/api/agent-harnesses", _always({"harnesses": {}})),
            Route("validate_yaml", "POST", "/api/validate-yaml", writes.validate_card),
            Route("whoami", "GET", "/api/whoami-v2", read(_always(user))),
            Route("create_repo", "POST", "/api/repos/create", write(self._create_repo)),
            Route("auth_check", "GET", f"{_API}/auth-check", read(_always({}))),
            Route("auth_check", "GET", f"{_API}/auth-check/write", write(_always({}))),
            Route("repo_info", "GET", f"{_API}(?:/revision/{_REV})?", read(self._repo_info)),
            Route("tree", "GET", f"{_API}/tree/{_REV}(?:/(?P<path>.+))?", read(self._tree)),
            Route("paths_info", "POST", f"{_API}/paths-info/{_REV}", read(self._paths_info)),
            Route(
                "preupload", "POST", f"{_API}/preupload/{_REV}", write(partial(writes.preupload, repository))
            ),
            Route("commit", "POST", f"{_API}/commit/{_REV}", write(self._commit)),
            Route("xet_write_token", "GET", f"{_API}/xet-write-token/{_REV}", write(self._xet_token)),
            Route("xet_read_token", "GET", f"{_API}/xet-read-token/{_REV}", read(self._xet_token)),
            Route("lfs_batch", "POST", rf"{_DATASET}\.git/info/lfs/objects/batch", write(self._lfs_batch)),
            Route("lfs_put", "PUT", r"/lfs/objects/(?P<oid>\w+)", partial(writes.lfs_put, repository)),
            Route("lfs_verify", "POST", "/lfs/verify", write(partial(writes.lfs_verify, repository))),
            Route("resolve", "GET HEAD", f"{_DATASET}/resolve/{_REV}/(?P<path>.+)", read(self._download)),
        ]

    @property
    def head(self) -> str:
        return self._repository.head

    @property
    def commits(self) -> list[Commit]:
        """Clients' commits and `seed` calls, oldest first."""
        return self._repository.commits

    @property
    def files(self) -> dict[str, bytes]:
        """A copy of the branch tip. Use `seed` to change it."""
        with self._lock:
            return {path: blob.data for path, blob in self._repository.tip.items()}

    @property
    def via(self) -> dict[str, str]:
        """How each file's content first arrived: "regular", "lfs" or "xet"."""
        with self._lock:
            return {path: blob.via for path, blob in self._repository.tip.items()}

    def seed(self, files: Mapping[str, bytes | None], message: str = "seed") -> str:
        """Commit as another writer would, without HTTP; None deletes. Returns the commit id."""
        repository = self._repository
        with self._lock:
            added: Tree = {}
            for path, data in files.items():
                if data is not None:
                    large = repository.is_large(path, len(data), data[:512])
                    added[path] = repository.store_large(data, "lfs") if large else Blob(data, "regular")
            return repository.commit(message, added, [path for path in files if path not in added])

    def lose(self, *paths: str) -> None:
        """Remove files from the branch, as another writer might."""
        self.seed(dict.fromkeys(paths), "lose files")

    def fail(
        self,
        route: str,
        reply: Reply | int,
        times: int | None = 1,
        skip: int = 0,
        when: Predicate | None = None,
        applied: bool = False,
        *,
        headers: Mapping[str, str] | None = None,
        message: str | None = None,
    ) -> None:
        """As for every service, but a bare status becomes an error in the Hub's own form."""
        if isinstance(reply, int):
            reply = error_reply(reply, message or f"stand-in fault on {route}")
        super().fail(route, reply.with_headers(headers or {}), times, skip, when, applied)

    def commit_quota(self, *, times: int | None = 1, skip: int = 0) -> None:
        """Answer 429 as the hourly commit quota does: the header shows requests still left."""
        self.fail("commit", commit_quota_spent(), times, skip)

    def fail_commit(self, *, times: int | None = 1, skip: int = 0, applied: bool = False) -> None:
        self.fail("commit", 500, times, skip, applied=applied)

    def _reader(self, handler: Handler) -> Handler:
        return partial(self._guarded, handler, False)

    def _writer(self, handler: Handler) -> Handler:
        return partial(self._guarded, handler, True)

    def _guarded(self, handler: Handler, writing: bool, request: Request) -> Reply:
        sent = request.headers.get("authorization")
        if (writing or sent is not None) and (self.reject_token or sent != f"Bearer {self.token}"):
            raise refusal(401, "Invalid credentials in Authorization header")
        if request.args.get("repo", self.repo_id) != self.repo_id:
            raise refusal(404, "Repository not found", "RepoNotFound")
        if writing and self.read_only:
            raise refusal(403, "this token cannot write")
        return handler(request)

    def _arrived(self, request: Request) -> None:
        if request.route == "lfs_put" and request.args["oid"] in self._repository.large_files:
            self.sent_twice[request.path] += 1

    def _not_found(self, request: Request) -> Reply:
        return error_reply(404, "the stand-in has no such route")

    def _revision(self, request: Request) -> tuple[str, Tree]:
        oid = self._repository.resolve(request.args.get("rev", "main"))
        return oid, self._repository.trees[oid]

    def _create_repo(self, request: Request) -> Reply:
        return Reply.json({"error": "already exists", "url": f"{self.url}/datasets/{self.repo_id}"}, 409)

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
        if request.body.count(b"&") >= MAX_FORM_FIELDS:
            raise refusal(413, "too many parameters")
        _, tree = self._revision(request)
        folders = folders_in(tree)
        known = (path for path in request.form.every("paths") if path in tree or path in folders)
        return Reply.json([self._repository.describe(path, tree.get(path)) for path in known])

    def _commit(self, request: Request) -> Reply:
        before = self._repository.tip
        oid = writes.commit(self._repository, request, self.drop_paths, self.corrupt_paths)
        after = self._repository.tip
        self.sent_twice.update(path for path in self.commits[-1].added if before.get(path) == after[path])
        return Reply.json({"commitOid": oid, "commitUrl": f"{self.url}/datasets/{self.repo_id}/commit/{oid}"})

    def _lfs_batch(self, request: Request) -> Reply:
        return writes.lfs_batch(self._repository, request, self.url)

    def _xet_token(self, request: Request) -> Reply:
        if self.xet_unavailable:
            raise refusal(404, "Xet is not available for this repo")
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
        if xet_hash := self._repository.xet_hashes.get(blob.content_id):
            headers["X-Xet-Hash"] = xet_hash
            headers["X-Xet-Refresh-Route"] = f"{self.url}/api/datasets/{self.repo_id}/xet-read-token/{oid}"
        return ranged(request, blob.data, headers)


def _always(value: object) -> Handler:
    return lambda request: Reply.json(value)
