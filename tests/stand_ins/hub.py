"""A stand-in for one Hugging Face dataset, over both Git LFS and Xet.

Reply shapes are those the real client accepts. Server policy (which files are large, the ignore rules,
limits, error wording) imitates public descriptions and is not the real Hub's.
"""

from collections.abc import Mapping
from functools import partial

from tests.stand_ins import credentials
from tests.stand_ins.hub_repository import (
    Blob,
    Commit,
    Repository,
    Tree,
    error_reply,
    folders_in,
    lfs_batch,
    lfs_put,
    lfs_verify,
    preupload,
    read_commit,
    refusal,
    validate_card,
)
from tests.stand_ins.messages import Reply, Request, ranged
from tests.stand_ins.service import Handler, Predicate, Route, Service
from tests.stand_ins.xet import XetStore

_DATASET = r"/datasets/(?P<repo>[^/]+/[^/]+)"
API = "/api" + _DATASET
REV = r"(?P<rev>[^/]+)"
MAX_FORM_FIELDS = 1000


class Hub(Service):
    """One public dataset with one branch, `main`."""

    def __init__(self) -> None:
        self.repo_id, self.token, self.page_size = "sandbox/gr-archive", credentials.HF_TOKEN, 1000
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
            Route("whoami", "GET", "/api/whoami-v2", read(lambda _: Reply.json(user))),
            Route("create_repo", "POST", "/api/repos/create", write(self._create_repo)),
            Route("xet_read_token", "GET", f"{API}/xet-read-token/{REV}", read(self._xet_token)),
            Route("agent_harnesses", "GET", "/api/agent-harnesses", _always({"harnesses": {}})),
            Route("validate_yaml", "POST", "/api/validate-yaml", validate_card),
            Route("auth_check", "GET", f"{API}/auth-check", read(_always({}))),
            Route("auth_check", "GET", f"{API}/auth-check/write", write(_always({}))),
            Route("repo_info", "GET", f"{API}(?:/revision/{REV})?", read(self._repo_info)),
            Route("tree", "GET", f"{API}/tree/{REV}(?:/(?P<path>.+))?", read(self._tree)),
            Route("paths_info", "POST", f"{API}/paths-info/{REV}", read(self._paths_info)),
            Route("preupload", "POST", f"{API}/preupload/{REV}", write(partial(preupload, repository))),
            Route("commit", "POST", f"{API}/commit/{REV}", write(self._commit)),
            Route("xet_write_token", "GET", f"{API}/xet-write-token/{REV}", write(self._xet_token)),
            Route("lfs_batch", "POST", rf"{_DATASET}\.git/info/lfs/objects/batch", write(self._lfs_batch)),
            Route("lfs_put", "PUT", r"/lfs/objects/(?P<oid>\w+)", partial(lfs_put, repository)),
            Route("lfs_verify", "POST", "/lfs/verify", write(partial(lfs_verify, repository))),
            Route("resolve", "GET HEAD", f"{_DATASET}/resolve/{REV}/(?P<path>.+)", read(self._download)),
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
        super().fail(route, Reply.of(reply).with_headers(headers or {}), times, skip, when, applied)

    def commit_quota(self, *, times: int | None = 1, skip: int = 0) -> None:
        """Answer 429 as the hourly commit quota does: the header shows requests still left."""
        self.fail("commit", commit_quota_spent(), times, skip)

    def fail_commit(self, *, times: int | None = 1, skip: int = 0, applied: bool = False) -> None:
        self.fail("commit", 500, times, skip, applied=applied)

    def _arrived(self, request: Request) -> None:
        if request.route == "lfs_put" and request.args["oid"] in self._repository.large_files:
            self.sent_twice[request.path] += 1

    def _create_repo(self, request: Request) -> Reply:
        return Reply.json({"error": "already exists", "url": f"{self.url}/datasets/{self.repo_id}"}, 409)

    def _reader(self, handler: Handler) -> Handler:
        return partial(self._guarded, handler, False)

    def _writer(self, handler: Handler) -> Handler:
        return partial(self._guarded, handler, True)

    def _guarded(self, handler: Handler, writing: bool, request: Request) -> Reply:
        sent = request.headers.get("authorization")
        if (writing or sent is not None) and (self.reject_token or sent != f"Bearer {self.token}"):
            raise refusal(401, "Invalid credentials in Authorization header")
        if request.args.get("repo", self.repo_id) != self.repo_id:
            raise refusal(404 if sent else 401, "Repository not found", "RepoNotFound")
        if writing and self.read_only:
            raise refusal(403, "this token cannot write")
        return handler(request)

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
        if request.body.count(b"&") >= MAX_FORM_FIELDS:
            raise refusal(413, "too many parameters")
        _, tree = self._revision(request)
        folders = folders_in(tree)
        known = (path for path in request.form.every("paths") if path in tree or path in folders)
        return Reply.json([self._repository.describe(path, tree.get(path)) for path in known])

    def _commit(self, request: Request) -> Reply:
        message, added, deleted = read_commit(self._repository, request)
        oid = self._store(message, added, deleted)
        return Reply.json({"commitOid": oid, "commitUrl": f"{self.url}/datasets/{self.repo_id}/commit/{oid}"})

    def _store(self, message: str, added: Tree, deleted: list[str]) -> str:
        added = {path: blob for path, blob in added.items() if path not in self.drop_paths}
        for path in self.corrupt_paths & set(added):  # same size, other content
            added[path] = Blob(bytes(byte ^ 1 for byte in added[path].data), added[path].via)
        before = self._repository.tip
        oid = self._repository.commit(message, added, deleted)
        self.sent_twice.update(path for path, blob in added.items() if before.get(path) == blob)
        return oid

    def _lfs_batch(self, request: Request) -> Reply:
        return lfs_batch(self._repository, request, self.url)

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
        xet_hash = self._repository.xet_hashes.get(blob.content_id)
        if xet_hash:
            refresh = f"{self.url}/api/datasets/{self.repo_id}/xet-read-token/{oid}"
            headers |= {"X-Xet-Hash": xet_hash, "X-Xet-Refresh-Route": refresh}
        return ranged(request, blob.data, headers)


def _always(value: object) -> Handler:
    return lambda request: Reply.json(value)


def rate_limited(reset: int) -> Reply:
    headers = {"RateLimit": f'"api";r=0;t={reset}', "RateLimit-Policy": '"fixed window";"api";q=1000;w=300'}
    return Reply.of(error_reply(429, "too many requests")).with_headers(headers)


def commit_quota_spent() -> Reply:
    """As on the real Hub, the header shows requests still left and a misleading wait."""
    message = "rate limit for repository commits (128 per hour); retry this action in about 1 hour"
    return Reply.of(error_reply(429, message)).with_headers({"RateLimit": '"api";r=949;t=271'})
