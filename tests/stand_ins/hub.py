"""The Hub with its switches, its limits, downloads over Xet, and commits by other writers."""

from collections.abc import Mapping
from functools import partial

from gr_pipeline.sandbox.hub import service
from gr_pipeline.sandbox.hub.errors import error_reply, refusal
from gr_pipeline.sandbox.hub.repository import Blob, Commit, Tree
from gr_pipeline.sandbox.hub.service import API, REV
from gr_pipeline.sandbox.service import Handler, Route
from tests.stand_ins.messages import Reply, Request
from tests.stand_ins.service import Predicate, Service
from tests.stand_ins.xet import XetStore

MAX_FORM_FIELDS = 1000


class Hub(Service, service.Hub):
    xet_store = XetStore

    def __init__(self) -> None:
        super().__init__()
        self.reject_token = False  # 401 wherever the token is sent or needed
        self.read_only = False  # 403 on writes
        self.xet_unavailable = False  # 404 on the Xet token routes
        self.drop_paths: set[str] = set()  # a commit answers 200 but leaves these out
        self.corrupt_paths: set[str] = set()  # a commit answers 200 but stores other bytes

    def _more_routes(self) -> list[Route]:
        read, write = self._reader, self._writer
        user = {"type": "user", "name": "tester", "auth": {"accessToken": {"role": "write"}}}
        return [
            Route("whoami", "GET", "/api/whoami-v2", read(lambda _: Reply.json(user))),
            Route("create_repo", "POST", "/api/repos/create", write(self._create_repo)),
            Route("xet_read_token", "GET", f"{API}/xet-read-token/{REV}", read(self._xet_token)),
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

    def _accepts(self, authorization: str | None) -> bool:
        return not self.reject_token and super()._accepts(authorization)

    def _writer(self, handler: Handler) -> Handler:
        return super()._writer(partial(self._unless_read_only, handler))

    def _unless_read_only(self, handler: Handler, request: Request) -> Reply:
        if self.read_only:
            raise refusal(403, "this token cannot write")
        return handler(request)

    def _paths_info(self, request: Request) -> Reply:
        if request.body.count(b"&") >= MAX_FORM_FIELDS:
            raise refusal(413, "too many parameters")
        return super()._paths_info(request)

    def _store(self, message: str, added: Tree, deleted: list[str]) -> str:
        added = {path: blob for path, blob in added.items() if path not in self.drop_paths}
        for path in self.corrupt_paths & set(added):  # same size, other content
            added[path] = Blob(bytes(byte ^ 1 for byte in added[path].data), added[path].via)
        before = self._repository.tip
        oid = super()._store(message, added, deleted)
        self.sent_twice.update(path for path, blob in added.items() if before.get(path) == blob)
        return oid

    def _xet_token(self, request: Request) -> Reply:
        if self.xet_unavailable:
            raise refusal(404, "Xet is not available for this repo")
        return super()._xet_token(request)

    def _download(self, request: Request) -> Reply:
        reply = super()._download(request)
        oid, tree = self._revision(request)
        xet_hash = self._repository.xet_hashes.get(tree[request.args["path"]].content_id)
        if xet_hash is None or reply.status == 416:
            return reply
        refresh = f"{self.url}/api/datasets/{self.repo_id}/xet-read-token/{oid}"
        return reply.with_headers({"X-Xet-Hash": xet_hash, "X-Xet-Refresh-Route": refresh})


def rate_limited(reset: int) -> Reply:
    headers = {"RateLimit": f'"api";r=0;t={reset}', "RateLimit-Policy": '"fixed window";"api";q=1000;w=300'}
    return Reply.of(error_reply(429, "too many requests")).with_headers(headers)


def commit_quota_spent() -> Reply:
    """As on the real Hub, the header shows requests still left and a misleading wait."""
    message = "rate limit for repository commits (128 per hour); retry this action in about 1 hour"
    return Reply.of(error_reply(429, message)).with_headers({"RateLimit": '"api";r=949;t=271'})
