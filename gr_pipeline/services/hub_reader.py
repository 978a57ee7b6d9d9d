"""Reading the Hugging Face dataset over plain HTTP, so that its downloads resume like any other."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from gr_pipeline.domain.errors import Busy, ServiceFailure, StopStage
from gr_pipeline.services.files import FileHost
from gr_pipeline.services.http import network_failures, new_client, retry_after
from gr_pipeline.services.pacing import Pacer, StopSignal
from gr_pipeline.settings import Settings

PATHS_PER_REQUEST = 500
_SECONDS_BETWEEN_REQUESTS = 0.3  # the free plan allows 1,000 calls in five minutes


@dataclass(frozen=True)
class HubFile:
    size: int
    sha256: str | None  # the Hub gives none for a small file that is stored inline
    git_id: str = field(default="", compare=False)  # which only this can verify


class HubReader:
    def __init__(self, settings: Settings, stop: StopSignal) -> None:
        self._endpoint, self._repo = settings.hf_endpoint, settings.hf_repo
        self._client = new_client(self._endpoint, settings.timeout_seconds)
        token = settings.hf_token
        self._headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        self.pacer = Pacer(_SECONDS_BETWEEN_REQUESTS, settings.pace_for(self._endpoint), stop)
        self.files = FileHost(self._client, self.pacer, headers=self._headers)

    def look_up(self, paths: Sequence[str]) -> dict[str, HubFile]:
        """Those of `paths` that the dataset holds."""
        found: dict[str, HubFile] = {}
        for start in range(0, len(paths), PATHS_PER_REQUEST):
            batch = list(paths[start : start + PATHS_PER_REQUEST])
            found |= self.pacer.patiently(lambda batch=batch: self._look_up(batch))  # type: ignore[misc]
        return found

    def _look_up(self, paths: list[str]) -> dict[str, HubFile]:
        url = f"{self._endpoint}/api/datasets/{self._repo}/paths-info/main"
        with network_failures():
            response = self._client.post(
                url, data={"paths": paths}, headers=self._headers, follow_redirects=True
            )
        status = response.status_code
        if status == 429:
            raise Busy("http_429", "from Hugging Face", seconds=retry_after(response.headers))
        if status in (401, 403, 404):
            raise StopStage(
                "no_dataset", f"{self._repo} cannot be read ({status}). Check GR_HF_REPO and HF_TOKEN."
            )
        if status != 200:
            raise ServiceFailure(f"http_{status}", "from Hugging Face")
        try:
            return {
                entry["path"]: HubFile(entry["size"], (entry.get("lfs") or {}).get("oid"))
                for entry in json.loads(response.content)
                if entry["type"] == "file"
            }
        except (ValueError, TypeError, KeyError, AttributeError):
            raise ServiceFailure("unreadable_reply", "Hugging Face's reply is not a list of files") from None
